"""The paper's generative estimator for isotropic Gaussians: soft-threshold the difference of the class means."""

from math import expm1, log, log1p, sqrt
from statistics import NormalDist
from typing import Annotated

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.methods.declaration import (
    USUAL_PENALTIES,
    Check,
    Traits,
    is_positive,
    method,
)
from genvsdisc.methods.moments import (
    class_means,
    contrasts,
    degrees_of_freedom,
    discriminant_rules,
    overall_sd,
    row_weights,
    soft_threshold,
    threshold_grid,
    within_class_sd,
)
from genvsdisc.methods.tuning import tune

Sigma = Annotated[
    float | None,
    Check(
        lambda sigma: sigma is None or is_positive(sigma),
        "It is the noise's standard deviation: choose a positive number.",
    ),
]
_SIGMA_UNUSED = "standardize estimates each feature's noise level, so sigma has no use. Remove one of them."


@method(
    label="thresholded means",
    meaning="It compares the classes' means one feature at a time, and keeps only the large differences.",
    citation="Prasad et al. 2017",
    approach="generative",
    kind=Traits("linear", "normal", sparse=True, sparse_rows=True),
    penalties=(*USUAL_PENALTIES, "plugin"),
    statistics=("means", "counts"),
    conflict=lambda options: _SIGMA_UNUSED if options["sigma"] and options["standardize"] else None,
)
def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False, sigma: Sigma = None) -> Fit:
    """Fit w = ST(μ̂₁ − μ̂₀), with the boundary through the midpoint of the means and shifted by the prior log-odds.

    Beyond two classes, each mean's distance from the mean of the means is thresholded.

    Parameters
    ----------
    penalty : The threshold: a number, ``{"rate": c}``, ``"cv"`` or ``"plugin"``.
    standardize : Measure each feature in pooled within-class standard deviations. Without it they share one standard
        deviation, which the probabilities take to be 1 unless it is plainly not.
    sigma : The noise's standard deviation; None estimates it.
    """
    means, unit = _means_and_units(sample, standardize)
    noise = 1.0 if standardize else sigma or _noise_level(sample, means)
    variance = _variance(sample, noise)

    def path(rows: Sample, thresholds: Floats) -> list[Fit]:
        centres, units = (means, unit) if rows is sample else _means_and_units(rows, standardize)
        differences = soft_threshold(contrasts(centres) / units, thresholds[:, None, None]) / units
        rules = discriminant_rules(differences / variance, centres, rows.counts)
        return list(map(Fit, rules, differences[:, 0] if rows.classes == 2 else differences, thresholds.tolist()))

    if penalty.tuned:
        grid = threshold_grid(contrasts(means) / unit, fine=penalty.form == "oracle")
        return tune(sample, penalty, grid, path, rescale=1.0)
    threshold = _plugin(sample, penalty.level, standardize, noise) if penalty.form == "plugin" else penalty.value
    return path(sample, np.array([threshold]))[0]


def _variance(sample: Sample, noise: float) -> float:
    """Return the paper's 1, unless the noise level is off by a factor of 1.5 and about three of its standard errors."""
    allowed = log(1.5) + 2 / sqrt(degrees_of_freedom(sample))
    return noise**2 if noise > 0 and abs(log(noise)) > allowed else 1.0


def _means_and_units(sample: Sample, standardize: bool) -> tuple[Floats, Floats]:
    means, unit = class_means(sample), np.ones(sample.p)
    if standardize:
        unit = within_class_sd(sample, means)
        unit = unit if unit.all() else np.where(unit > 0, unit, overall_sd(sample))
        unit[unit == 0] = 1.0
    return means, unit


def _plugin(sample: Sample, level: float, standardize: bool, noise: float) -> float:
    """Return the threshold that the noise exceeds in some coordinate with chance ``level`` (Šidák)."""
    classes, inverse = sample.classes, 1 / sample.counts
    if classes == 2:
        variance, coordinates = inverse.sum(), sample.p
    else:
        variance, coordinates = (1 - 2 / classes) * inverse.max() + inverse.sum() / classes**2, classes * sample.p
    tail = -expm1(log1p(-level) / coordinates) / 2
    if standardize:
        # A feature over its own estimated spread is Student's t. SciPy is slow to load, and only this needs it.
        from scipy.special import stdtrit

        return -sqrt(variance) * float(stdtrit(degrees_of_freedom(sample), tail))
    return -noise * sqrt(variance) * NormalDist().inv_cdf(tail)


def _noise_level(sample: Sample, means: Floats) -> float:
    if sample.carries == "means":
        return sqrt(means.mean()) if sample.families == "poisson" else 1.0
    if not is_sparse(sample.X):
        # The rows' norms give it in half the time, unless that would cancel most digits.
        whole = row_weights(sample) @ np.vecdot(sample.X, sample.X)
        if (within := whole - sample.counts @ np.vecdot(means, means)) > 1e-4 * whole:
            return sqrt(within / (sample.p * degrees_of_freedom(sample)))
    return sqrt(np.mean(within_class_sd(sample, means) ** 2))
