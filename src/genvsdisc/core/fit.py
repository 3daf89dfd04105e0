"""What a method returns."""

from dataclasses import dataclass, field
from math import nan

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import Rule


@dataclass(frozen=True)
class Fit:
    """A fitted rule, and the estimate behind it.

    Attributes
    ----------
    rule : None when there is nothing to predict with.
    difference : the estimate of θ₁ − θ₀: (p,), or (p, p) for a network, or (K, p) about the mean beyond two classes.
    penalty : the number that was used, however it was chosen.
    status : ``ok``, or the trouble: ``separated`` (the predictions count, the coefficients do not),
        ``not_converged``, ``unbounded``, ``singular`` or ``failed``.
    message : the cause and the remedy, where the status is not ``ok``.
    details : other numbers or arrays worth storing, such as ``kkt`` or each class's ``precisions``.
    """

    rule: Rule | None
    difference: Floats | None = None
    penalty: float = nan
    status: str = "ok"
    message: str = ""
    details: dict[str, float | Floats] = field(default_factory=dict)
