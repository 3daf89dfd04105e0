"""A test for each edge: is this entry of the precision matrix the same in both classes, whatever else differs?

Penalised estimates have no usable distribution, so the test rests on each class's unpenalised, unbiased one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from genvsdisc.analysis.differences.freedom import satterthwaite
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.tables.preparation import subjects_of

# A class needs more rows than the features and this many, or its inverse covariance has no variance to speak of.
SPARE_ROWS = 4
FEWEST_SUBJECTS = 3
# The jackknife leaves out batches of subjects where one kind has more than this.
_MOST_BATCHES = 100
_COLLINEAR = 1e-10


class UntestableError(Exception):
    """Why no edge has a p-value."""


@dataclass(frozen=True)
class EdgeTests:
    """One value for each edge of the upper triangle. All are NaN where ``untested`` gives a reason."""

    difference: Floats
    se: Floats
    p_value: Floats
    p_adjusted: Floats
    q_value: Floats
    untested: str = ""


def edge_tests(sample: Sample) -> EdgeTests:
    """Test Θ₁ − Θ₀ on complete rows. ``p_adjusted`` is Holm's, and ``q_value`` is Benjamini and Hochberg's."""
    try:
        first, second = (_precision(sample.X[sample.y == label]) for label in (0, 1))
        difference = second - first
        variance = sum(_variance(sample.X[sample.y == label]) for label in (0, 1))
        freedom = np.full(len(difference), np.inf)
        if sample.groups is not None and len(np.unique(sample.groups)) < len(sample.y):
            bias, between_subjects, freedom = _jackknife(sample, (first, second))
            difference, variance = difference - bias, np.maximum(variance, between_subjects)
    except UntestableError as reason:
        return no_tests(sample.p, str(reason))
    se = np.sqrt(variance)
    p_value = 2 * stdtr(freedom, -np.abs(difference) / se)
    return EdgeTests(difference, se, p_value, holm(p_value), false_discovery_control(p_value))


def no_tests(features: int, reason: str) -> EdgeTests:
    nothing = np.full(features * (features - 1) // 2, np.nan)
    return EdgeTests(nothing, nothing, nothing, nothing, nothing, reason)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _inverse_scatter(X: Floats) -> Floats:
    rows, features = X.shape
    if rows <= features + SPARE_ROWS:
        raise UntestableError(
            f"a test on {features} features needs {features + SPARE_ROWS + 1} complete rows in each class, and one "
            f"has {rows}. Lower --network"
        )
    centred = X - X.mean(axis=0)
    scatter = centred.T @ centred
    norms = np.sqrt(np.outer(np.diag(scatter), np.diag(scatter)))
    if (np.ptp(X, axis=0) == 0).any() or np.linalg.eigvalsh(scatter / norms)[0] < _COLLINEAR:
        raise UntestableError(
            "within a class, a feature is constant or is a weighted sum of the others. Leave it out with --drop"
        )
    return np.linalg.inv(scatter / norms) / norms


def _precision(X: Floats) -> Floats:
    """The edges of the inverse covariance, scaled to be unbiased for normal rows."""
    rows, features = X.shape
    return (rows - features - 2) * _inverse_scatter(X)[np.triu_indices(features, 1)]


def _variance(X: Floats) -> Floats:
    """The inverse Wishart's variance, raised where the rows' fourth moments are larger than normal ones."""
    rows, features = X.shape
    upper, spare = np.triu_indices(features, 1), rows - 1 - features
    inverse = _inverse_scatter(X)
    edges, diagonals = inverse[upper] ** 2, np.outer(np.diag(inverse), np.diag(inverse))[upper]
    normal = (spare - 1) ** 2 * ((spare + 1) * edges + (spare - 1) * diagonals) / (spare * (spare - 3))

    centred = X - X.mean(axis=0)
    u = centred @ inverse
    distances = rows * (u * centred).sum(axis=1)
    mardia = np.mean(distances**2) / (features * (features + 2) * (rows - 1) / (rows + 1))
    products = (rows * ((u**2).T @ u**2)[upper] - edges) / (diagonals + edges)
    return normal * np.maximum(products, max(mardia, 1))


def _jackknife(sample: Sample, precisions: tuple[Floats, Floats]) -> tuple[Floats, Floats, Floats]:
    """The difference's bias, its variance and that variance's degrees of freedom, from leaving out each subject.

    Rows of one subject count for less than independent ones, which biases an inverse as well as making it noisier.
    """
    batches, holds = _batches(sample)
    if holds.sum(axis=0).min() < FEWEST_SUBJECTS:
        raise UntestableError(f"a test needs complete rows from {FEWEST_SUBJECTS} subjects in each class")
    bias, pulls = np.zeros(len(precisions[0])), np.zeros((len(holds), len(precisions[0])))
    for label, sign in ((0, -1), (1, 1)):
        X, own = sample.X[sample.y == label], batches[sample.y == label]
        try:
            without = np.array([_precision(X[own != batch]) for batch in np.unique(own)])
        except UntestableError as reason:
            raise UntestableError(f"each subject is left out in turn, and then {reason}") from None
        count, centre = len(without), without.mean(axis=0)
        bias += sign * (count - 1) * (centre - precisions[label])
        pulls[np.unique(own)] += sign * (without - centre) * np.sqrt((count - 1) / count)
    parts = pulls.T**2
    planned = satterthwaite((holds / holds.sum(axis=0) ** 2).sum(axis=1)[None], holds, holds[None])
    # A subject's pull is a product of its values, whose square varies far more than a normal one's: hence the half.
    return bias, parts.sum(axis=1), np.minimum(satterthwaite(parts, holds, holds[None]), planned) / 2


def _batches(sample: Sample) -> tuple[Ints, Bools]:
    """Each row's batch of subjects, and the classes that each batch holds. A batch's subjects hold the same ones."""
    subjects, holds = subjects_of(sample)
    kinds, batches = holds @ np.array([1, 2]), np.empty(len(holds), dtype=np.int64)
    for kind in np.unique(kinds):
        batches[kinds == kind] = kind * _MOST_BATCHES + np.arange((kinds == kind).sum()) % _MOST_BATCHES
    return subjects_of(Sample(sample.X, sample.y, groups=batches[subjects]))
