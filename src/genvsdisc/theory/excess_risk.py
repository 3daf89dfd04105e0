"""The excess 0-1 error of a linear rule between two equally likely isotropic Gaussians."""

from math import erf, sqrt

from genvsdisc.core.arrays import Floats
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.checks import Check, state_of, within


def excess_risk_constant(distance: float) -> float:
    """The conjectured C = (2Φ(δ) − 1)/(4δ²), for means 2δ apart. A vanishing rule that points backwards attains it.

    Parameters
    ----------
    distance : float
        2δ, the distance between the means.

    Returns
    -------
    float
        C.

    Examples
    --------
    >>> round(excess_risk_constant(2.0), 4)
    0.1707
    """
    if not distance > 0:
        raise InputError(f"the means lie {distance} apart. The excess-risk bound needs them to differ.")
    return erf(distance / (2 * sqrt(2))) / distance**2


def check_excess_risk(means: Floats, rule: LinearRule, excess_error: float) -> Check:
    """excess ≤ C (‖w − w*‖² + (w·m + b)²). Taking the offset at the midpoint m keeps C free of p.

    Parameters
    ----------
    means : ndarray
        The true means of the two isotropic classes, (2, p).
    rule : LinearRule
        The fitted rule.
    excess_error : float
        The rule's 0-1 error less the Bayes error.

    Returns
    -------
    Check
        For the statement ``excess_risk``.

    Examples
    --------
    >>> import numpy as np
    >>> check_excess_risk(np.array([[-1.0], [1.0]]), LinearRule(np.array([1.0]), 0.0), 0.0).state
    'held'
    """
    best = means[1] - means[0]
    constant, gap = excess_risk_constant(sqrt(best @ best)), rule.weights - best
    offset = float(rule.weights @ (means[0] + means[1]) / 2 + rule.intercept)
    bound = constant * (float(gap @ gap) + offset**2)
    state = state_of("", within(excess_error, bound))
    return Check("excess_risk", state, excess_error, bound, proved=0, excess_constant=constant, source="conjectured")
