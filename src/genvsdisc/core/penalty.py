"""The forms that a penalty takes, in a config and in the classifiers alike."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

from genvsdisc.settings.errors import InputError, require, suggest

if TYPE_CHECKING:
    from genvsdisc.core.fit import Fit

_FORMS = ("rate", "per_row", "cv", "plugin", "oracle")
_MOST_FOLDS = 100_000
_REMEDY = "Write a number (0 is maximum likelihood), {rate: c}, {per_row: c}, cv, plugin or oracle."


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

    @property
    def tuned(self) -> bool:
        """Whether the penalty is chosen among candidates, by cross-validation or by the oracle."""
        return self.form in ("cv", "oracle")

    def resolved(self, p: int, n: float, classes: int = 2) -> "Penalty":
        """Return the penalty with c·√(log p / n) or c / rows worked out, for p features and n rows per class."""
        if self.form == "rate":
            return replace(self, form="number", value=self.value * math.sqrt(math.log(p) / n))
        if self.form == "per_row":
            return replace(self, form="number", value=self.value / (n * classes))
        return self


def parse_penalty(written: object) -> Penalty:
    """Read a penalty as users write it, such as ``0.05``, ``{"rate": 1}`` or ``{"cv": {"folds": 10}}``."""
    if isinstance(written, Penalty):
        return written
    if isinstance(written, str):
        written = {written: None}
    if not isinstance(written, Mapping):
        return Penalty("number", _size(written))
    if len(written) != 1:
        raise InputError(f"a penalty has one form, not {dict(written)!r}. {_REMEDY}")
    ((form, setting),) = written.items()
    if form in ("rate", "per_row"):
        return Penalty(form, _size(setting))
    if form == "cv":
        return _cross_validated({} if setting is None else setting)
    if form == "plugin":
        if setting is not None and not (isinstance(setting, float) and 0 < setting < 1):
            raise InputError(f"the plug-in level is {setting!r}. Write a chance between 0 and 1: {{plugin: 0.05}}.")
        return Penalty(form, level=setting or Penalty.level)
    if form == "oracle":
        target = setting or Penalty.target
        require([target], ("error", "l2_error"), "unknown oracle target")
        return Penalty(form, target=target)
    raise InputError(f"{form!r} is not a form of penalty. {suggest(form, _FORMS)} {_REMEDY}")


def _size(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"a penalty must be a finite number, 0 or more, not {value!r}. {_REMEDY}")
    return float(value)


def _cross_validated(settings: object) -> Penalty:
    if not isinstance(settings, Mapping):
        raise InputError(f"cv takes settings, not {settings!r}. Write cv alone, or {{cv: {{folds: 10, loss: error}}}}.")
    require(settings, ("folds", "loss"), "unknown cv setting")
    folds = settings.get("folds", Penalty.folds)
    if not isinstance(folds, Real) or not 2 <= float(folds) <= _MOST_FOLDS or float(folds) % 1:
        raise InputError(f"cv needs a whole number of folds, 2 or more and at most {_MOST_FOLDS:,}, not {folds!r}.")
    loss = settings.get("loss", Penalty.loss)
    require([loss], ("log_loss", "error"), "unknown cv loss")
    return Penalty("cv", folds=int(float(folds)), loss=loss)
