"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002): thresholded means for real data."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import class_means, overall_sd, within_class_sd
from genvsdisc.methods.moments.soft_threshold import soft_threshold, threshold_grid
from genvsdisc.methods.tuning.search import MOSTLY_RESCALED, tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.penalty import Penalty


@dataclass(frozen=True)
class _Centroids:
    """Class k's mean is ``centre + scores[k] * standard_errors[k]``; ``spread`` is s_j + s₀."""

    centre: Floats
    scores: Floats
    standard_errors: Floats
    spread: Floats
    constant: int


def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False) -> Fit:
    """Shrink each class mean towards the overall mean by ``penalty`` moderated standard errors.

    Parameters
    ----------
    standardize : divide each feature by its standard deviation first, for features in different units.
    """
    path = partial(_path, standardize=standardize)
    if penalty.form == "plugin":
        raise InputError("shrunken centroids have no plug-in threshold. Use cv or a number.")
    if penalty.form in ("cv", "oracle"):
        grid = threshold_grid(_centroids(sample, standardize).scores, fine=penalty.form == "oracle")
        return tune(sample, penalty, grid, path, rescale=MOSTLY_RESCALED)
    return path(sample, np.array([penalty.value]))[0]


def _centroids(sample: Sample, standardize: bool) -> _Centroids:
    means, shares = class_means(sample), sample.counts / sample.counts.sum()
    within, overall = within_class_sd(sample, means), overall_sd(sample)
    varies = overall > 0
    unit = np.where(varies, overall, 1.0) if standardize else np.ones(sample.p)
    # s₀ is the median of the spreads that there are, since most genes may be constant.
    spreads = (within / unit)[within > 0] if within.any() else (overall / unit)[varies]
    spread = within + unit * (np.median(spreads) if len(spreads) else 1.0)
    standard_errors = np.outer(np.sqrt((1 - shares) / sample.counts), spread)
    centre = means[0] + shares @ (means - means[0])
    return _Centroids(centre, (means - centre) / standard_errors, standard_errors, spread, int((~varies).sum()))


def _path(sample: Sample, thresholds: Floats, standardize: bool) -> list[Fit]:
    raw = _centroids(sample, standardize)
    log_priors = np.log(sample.counts / sample.counts.sum())
    fits = []
    for threshold in thresholds:
        shifts = soft_threshold(raw.scores, threshold) * raw.standard_errors
        weights = shifts / raw.spread**2
        intercepts = log_priors - (weights * (raw.centre + shifts / 2)).sum(axis=1)
        if sample.classes == 2:
            weights, intercepts = weights[1] - weights[0], intercepts[1] - intercepts[0]
        details: dict[str, float | Floats] = {"centroids": raw.centre + shifts, "constant_features": raw.constant}
        # The rule divides by (s + s₀)². The moderated standard deviation is half of that sum.
        fits.append(Fit(LinearRule(weights.T, intercepts), 4 * weights, float(threshold), details=details))
    return fits
