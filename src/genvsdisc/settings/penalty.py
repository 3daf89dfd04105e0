"""The forms that a penalty takes, in a config and in the classifiers alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from genvsdisc.core.rates import resolved

if TYPE_CHECKING:
    from genvsdisc.core.fit import Fit

FORMS = ("number", "rate", "per_row", "cv", "plugin", "oracle")
CV_LOSSES = ("log_loss", "error")
ORACLE_TARGETS = ("error", "l2_error")
MOST_FOLDS = 100_000


@dataclass(frozen=True)
class Penalty:
    """How a method is to choose its penalty. A method sees ``rate`` and ``per_row`` already turned into a number.

    Parameters
    ----------
    form : str
        ``number``, ``cv``, ``plugin`` or ``oracle``; before it is resolved, also ``rate`` or ``per_row``.
    value : float
        The number, or the constant c of ``rate`` and ``per_row``.
    folds, loss : int or str
        For ``cv``.
    level : float
        For ``plugin``, the chance δ that some null coordinate survives.
    target : str
        For ``oracle``, the metric that it minimises.
    seed : int
        For the folds, and anything else random in the method.
    refit : bool
        Whether the rule will get a refitted slope and intercept, so that tuning should judge it that way.
    judge : callable or None
        For ``oracle``, a candidate's true loss.

    Examples
    --------
    >>> Penalty("per_row", 1.0).resolved(p=10, n=50).value
    0.01
    """

    form: str = "number"
    value: float = 0.0
    folds: int = 5
    loss: str = "log_loss"
    level: float = 0.05
    target: str = "error"
    seed: int = 0
    refit: bool = False
    judge: "Callable[[Fit], float] | None" = None

    def resolved(self, p: int, n: float, classes: int = 2) -> "Penalty":
        """With c·√(log p / n) or c / rows worked out, for p features and n rows per class."""
        return resolved(self, p, n, classes)
