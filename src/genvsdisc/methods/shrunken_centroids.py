"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002): thresholded means for real data."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import Traits, method
from genvsdisc.methods.moments import class_means, overall_sd, soft_threshold, threshold_grid, within_class_sd
from genvsdisc.methods.tuning import MOSTLY_RESCALED, tune
from genvsdisc.rules import LinearRule


@method(
    label="nearest shrunken centroids",
    meaning="It shrinks each class's mean towards the overall mean, and gives a row the class of the nearest.",
    citation="Tibshirani et al. 2002",
    approach="generative",
    kind=Traits("linear", "normal", sparse=True, sparse_rows=True),
)
def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False) -> Fit:
    """Shrink each class mean towards the overall mean by ``penalty`` moderated standard errors.

    Parameters
    ----------
    penalty : The threshold, in moderated standard errors: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : Divide each feature by its standard deviation first, for features in different units.
    """
    whole = _Centroids(sample, standardize)
    if not penalty.tuned:
        return whole.fit(penalty.value)

    def path(rows: Sample, thresholds: Floats) -> list[Fit]:
        return list(map((whole if rows is sample else _Centroids(rows, standardize)).fit, thresholds.tolist()))

    return tune(
        sample, penalty, threshold_grid(whole.scores, fine=penalty.form == "oracle"), path, rescale=MOSTLY_RESCALED
    )


class _Centroids:
    """The centroids before shrinking.

    Class k's mean is ``centre + scores[k] * standard_errors[k]``; ``spread`` is s_j + s₀.
    """

    def __init__(self, sample: Sample, standardize: bool) -> None:
        means, self.priors = class_means(sample), sample.counts / sample.counts.sum()
        within, overall = within_class_sd(sample, means), overall_sd(sample)
        self.constant = np.count_nonzero(overall == 0)
        unit = np.where(overall > 0, overall, 1.0) if standardize else 1.0
        # s₀ is the median of the spreads that there are, since most genes may be constant.
        spreads = (within if within.any() else overall) / unit
        self.spread = within + unit * (np.median(spreads[spreads > 0]) if spreads.any() else 1.0)
        self.standard_errors = np.outer(np.sqrt((1 - self.priors) / sample.counts), self.spread)
        self.centre = means[0] + self.priors @ (means - means[0])
        self.scores = (means - self.centre) / self.standard_errors

    def fit(self, threshold: float) -> Fit:
        shifts = soft_threshold(self.scores, threshold) * self.standard_errors
        weights = shifts / self.spread**2
        intercepts = np.log(self.priors) - np.vecdot(weights, self.centre + shifts / 2)
        if len(weights) == 2:
            weights, intercepts = weights[1] - weights[0], intercepts[1] - intercepts[0]
        details = {"centroids": self.centre + shifts, "constant_features": self.constant}
        # The rule divides by (s + s₀)². The moderated standard deviation is half of that sum.
        return Fit(LinearRule(weights.T, intercepts), 4 * weights, threshold, details=details)
