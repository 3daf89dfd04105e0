"""The paper's generative estimator for isotropic Gaussians: soft-threshold the difference of the class means."""

from functools import partial
from math import expm1, log, log1p, sqrt
from statistics import NormalDist

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import class_means, class_means_under, noise_level, overall_sd, within_class_sd
from genvsdisc.methods.moments.soft_threshold import soft_threshold, threshold_grid
from genvsdisc.methods.tuning.folds import Fold
from genvsdisc.methods.tuning.search import Decisions, tune, with_reference
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty


def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False, sigma: float | None = None) -> Fit:
    """w = ST(μ̂₁ − μ̂₀), with the boundary through the midpoint of the means and shifted by the prior log-odds.

    Beyond two classes, each mean's distance from the mean of the means is thresholded. The rule divides w by the
    noise's variance, which it takes to be 1 unless the features are plainly in other units.

    Parameters
    ----------
    standardize : measure each feature in pooled within-class standard deviations.
    sigma : the noise's standard deviation; None estimates it.
    """
    check_options(standardize=standardize, sigma=sigma)
    means, unit = _means_and_units(sample, standardize)
    noise = 1.0 if standardize else sigma or _noise_level(sample, means)
    variance = _variance(sample, noise)

    def path(rows: Sample, thresholds: Floats) -> list[Fit]:
        moments = (means, unit) if rows is sample else _means_and_units(rows, standardize)
        return _fits(*moments, rows.counts, thresholds, variance)

    if penalty.form in ("cv", "oracle"):
        grid = threshold_grid(_contrasts(means) / unit, fine=penalty.form == "oracle")
        together = None if standardize else partial(_all_folds, sample, variance)
        return tune(sample, penalty, grid, path, rescale=1.0, all_folds=together)
    threshold = _plugin(sample, penalty.level, standardize, noise) if penalty.form == "plugin" else penalty.value
    return path(sample, np.array([threshold]))[0]


def _variance(sample: Sample, noise: float) -> float:
    """The paper's 1, unless the noise level is off by a factor of 1.5 and about three of its standard errors."""
    allowed = log(1.5) + 2 / sqrt(max(sample.counts.sum() - sample.classes, 1.0))
    return noise**2 if noise > 0 and abs(log(noise)) > allowed else 1.0


def _means_and_units(sample: Sample, standardize: bool) -> tuple[Floats, Floats]:
    means, unit = class_means(sample), np.ones(sample.p)
    if standardize:
        unit = within_class_sd(sample, means)
        if not unit.all():
            unit = np.where(unit > 0, unit, overall_sd(sample))
            unit[unit == 0] = 1.0
    return means, unit


def _contrasts(means: Floats) -> Floats:
    """What is thresholded: one row for two classes, and K for more."""
    offsets = means - means[0]
    return offsets[1:] if len(means) == 2 else offsets - offsets.mean(axis=0)


def _rules(
    means: Floats, counts: Floats, unit: Floats | None, thresholds: Floats, variance: float
) -> tuple[Floats, Floats]:
    """The thresholded differences, (scores, thresholds, p), and the rules' intercepts, (scores, thresholds)."""
    prior, midpoints = np.log(counts / counts.sum()), means.sum(axis=0, keepdims=True) / len(means)
    prior, midpoints = (prior[1:] - prior[0], midpoints) if len(means) == 2 else (prior, (means + midpoints) / 2)
    contrasts = _contrasts(means) if unit is None else _contrasts(means) / unit
    weights = soft_threshold(contrasts[:, None], thresholds[:, None])
    if unit is not None:
        weights /= unit
    return weights, prior[:, None] - np.vecdot(weights, midpoints[:, None]) / variance


def _fits(means: Floats, unit: Floats, counts: Floats, thresholds: Floats, variance: float) -> list[Fit]:
    weights, intercepts = _rules(means, counts, unit, thresholds, variance)
    by_threshold = (weights[0], intercepts[0]) if len(counts) == 2 else (weights.swapaxes(0, 1), intercepts.T)
    return [
        Fit(LinearRule(w.T / variance, b), w, float(threshold))
        for w, b, threshold in zip(*by_threshold, thresholds, strict=True)
    ]


def _all_folds(sample: Sample, variance: float, folds: list[Fold]) -> Decisions:
    """One pass over the rows gives every fold's means."""
    all_means, all_counts = class_means_under(sample, np.array([train.weighting(sample) for train, _ in folds]))

    def decisions(thresholds: Floats) -> Floats:
        parts = []
        for (_, held), means, counts in zip(folds, all_means, all_counts, strict=True):
            weights, intercepts = _rules(means, counts, None, thresholds, variance)
            scores = weights.reshape(-1, sample.p) @ sample.X[held.rows].T
            parts.append(scores.reshape(*intercepts.shape, -1) / variance + intercepts[..., None])
        return with_reference(np.concatenate(parts, axis=2))

    return decisions


def _plugin(sample: Sample, level: float, standardize: bool, noise: float) -> float:
    """The threshold that the noise exceeds in some coordinate with chance ``level`` (Šidák)."""
    classes, inverse = sample.classes, 1 / sample.counts
    if classes == 2:
        variance, coordinates = inverse.sum(), sample.p
    else:
        variance, coordinates = (1 - 2 / classes) * inverse.max() + inverse.sum() / classes**2, classes * sample.p
    tail = -expm1(log1p(-level) / coordinates) / 2
    if standardize:
        # A feature over its own estimated spread is Student's t. SciPy is slow to load, and only this needs it.
        from scipy.special import stdtrit

        return -sqrt(variance) * float(stdtrit(max(sample.counts.sum() - classes, 1.0), tail))
    return -noise * sqrt(variance) * NormalDist().inv_cdf(tail)


def _noise_level(sample: Sample, means: Floats) -> float:
    if sample.carries == "means":
        return sqrt(means.mean()) if sample.families == "poisson" else 1.0
    return noise_level(sample, means)
