"""A method of your own: a function from a sample and a penalty to a fit."""

from functools import partial

import numpy as np

from genvsdisc import Fit, LinearRule, Penalty, Sample
from genvsdisc.methods.tuning import tune


def thresholded_quantiles(sample: Sample, penalty: Penalty, *, quantile: float = 0.5) -> Fit:
    """Keep the features whose class medians, or other quantiles, differ by more than the penalty."""
    path = partial(fit_each, quantile=quantile)
    if penalty.form in ("cv", "oracle"):
        return tune(sample, penalty, np.linspace(2, 0, 21), path, rescale=1.0)
    return path(sample, [penalty.value])[0]


def fit_each(sample, thresholds, quantile):
    centres = np.array([np.quantile(sample.X[sample.y == label], quantile, axis=0) for label in (0, 1)])
    gap = centres[1] - centres[0]
    prior_log_odds = np.log(sample.counts[1] / sample.counts[0])
    fits = []
    for threshold in thresholds:
        weights = np.where(np.abs(gap) > threshold, gap, 0.0)
        rule = LinearRule(weights, prior_log_odds - weights @ centres.mean(axis=0))
        fits.append(Fit(rule, difference=weights, penalty=threshold))
    return fits
