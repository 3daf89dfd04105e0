"""What a method returns."""

from dataclasses import dataclass, field
from math import nan

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import Rule


@dataclass(frozen=True)
class Fit:
    """A fitted rule, and the estimate behind it.

    Parameters
    ----------
    rule : Rule or None
        None when there is nothing to predict with.
    difference : ndarray or None
        The estimate of θ₁ − θ₀: (p,), or (p, p) for a network, or (K, p) about the mean beyond two classes.
    penalty : float
        The number that was used, however it was chosen.
    status : str
        ``ok``, or the trouble: ``separated`` (the predictions count, the coefficients do not), ``not_converged``,
        ``unbounded``, ``singular`` or ``failed``.
    message : str
        The cause and the remedy, where the status is not ``ok``.
    details : dict
        Other numbers or arrays worth storing, such as ``kkt`` or each class's ``precisions``.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc import LinearRule
    >>> Fit(LinearRule(np.ones(2), 0.0), difference=np.ones(2)).status
    'ok'
    """

    rule: Rule | None
    difference: Floats | None = None
    penalty: float = nan
    status: str = "ok"
    message: str = ""
    details: dict[str, float | Floats] = field(default_factory=dict)
