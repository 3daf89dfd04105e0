"""Variances that borrow from the other features: the empirical Bayes method of limma, with a trend in the mean."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import digamma, fdtrc, polygamma

from genvsdisc.core.arrays import Floats

# Beyond this the prior is as good as exact.
_MOST_FREEDOM = 1e6


class Prior(NamedTuple):
    """The true variances are ``variance`` (one for each feature) times ``freedom`` over a χ² with that freedom."""

    variance: Floats
    freedom: float


def fit_prior(variances: Floats, freedom: Floats, means: Floats) -> Prior:
    """Match the mean and the variance of the logarithms, about a natural spline with four knots."""
    logs = np.log(variances) - digamma(freedom / 2) + np.log(freedom / 2)
    # The variance of counts and intensities goes with a power of their mean.
    level = np.log(means) if (means > 0).all() else means
    knots = np.unique(np.quantile(level, [0, 1 / 3, 2 / 3, 1]))
    basis = np.ones((len(level), 1))
    # Centred features have means that differ by rounding alone.
    if np.ptp(means) > 1e-8 * np.sqrt(np.median(variances)):
        basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(level)
    trend = basis @ np.linalg.lstsq(basis, logs)[0]
    excess = ((logs - trend) ** 2).sum() / (len(logs) - basis.shape[1]) - polygamma(1, freedom / 2).mean()
    half = _MOST_FREEDOM / 2
    if excess > polygamma(1, half):
        half = brentq(lambda x: polygamma(1, x) - excess, 1e-6, half)
    return Prior(np.exp(trend + digamma(half) - np.log(half)), 2 * half)


def moderate(variances: Floats, freedom: Floats, prior: Prior) -> tuple[Floats, Floats]:
    """Each variance averaged with the prior's, and the degrees of freedom that it gains.

    A variance too large to have come from the prior is left alone, since shrinking it would make a false finding.
    """
    belongs = fdtrc(freedom, prior.freedom, variances / prior.variance) > 1 / len(variances)
    gained = np.where(belongs, min(prior.freedom, freedom.sum()), 0.0)
    return (freedom * variances + gained * prior.variance) / (freedom + gained), gained
