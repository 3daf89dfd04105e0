"""Which edges differ between two classes' networks: penalised estimates, and two kinds of test.

Permuting the labels tests only whether the networks differ at all. Nothing that shapes the permuted statistic looks at
the labels: not the choice of features, the penalties or the edges' scales.

``edge_tests`` says where they differ: is this entry of the precision matrix the same in both classes, whatever else
differs? Penalised estimates have no usable distribution, so that test rests on each class's unpenalised, unbiased one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from genvsdisc.analysis.curves import holm
from genvsdisc.analysis.differences.feature_tests import satterthwaite
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense
from genvsdisc.methods.dtrace import fit as fit_dtrace
from genvsdisc.methods.thresholded_precisions import fit as fit_precisions
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.preparation import moments, subjects_of
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import require_name

ESTIMATORS = ("thresholded precisions", "D-trace")
HALF_SAMPLES = 100
FEWEST_ROWS = 6
# Multiples of √(log K / n), on features of unit pooled variance.
_CLASS_PENALTY, _THRESHOLD, _DTRACE_PENALTY = 0.5, 2.0, 2.0
_TOLERANCE = 1e-4
# A class needs more rows than the features and this many, or its inverse covariance has no variance to speak of.
SPARE_ROWS = 4
FEWEST_SUBJECTS = 3
# The jackknife leaves out batches of subjects where one kind has more than this.
_MOST_BATCHES = 100
_COLLINEAR = 1e-10


def network_columns(table: Table, network: int, network_features: Sequence[str] = ()) -> Ints:
    """Choose the named features, then those of the largest variance over all rows, in the table's order."""
    if len(table.class_names) != 2:
        raise InputError(f"--network compares two classes, not {len(table.class_names)}. Choose two with --classes.")
    for name, count in table.class_counts.items():
        if count < FEWEST_ROWS:
            raise InputError(f"the class {name!r} has {count} rows, and --network needs {FEWEST_ROWS}. Leave it out.")
    spread = np.less(*table.extremes) * table.numeric * moments(table.sample())[1]
    # Every missing value costs the network a row.
    if not table.sparse:
        for label in (0, 1):
            spread[np.isnan(table.X)[table.y == label].mean(axis=0) > 0.2] = 0
    usable = np.flatnonzero(spread)
    needs = "numeric, not constant, and at most a fifth missing in each class"
    if len(usable) < network:
        raise InputError(f"--network is {network}, but only {len(usable)} features are {needs}. Lower it.")
    for name in network_features:
        j = require_name(name, table.feature_names, "feature", "--network-features")[0]
        if not spread[j]:
            raise InputError(f"a network's features must be {needs}, and {name!r} is not. Leave it out.")
        spread[j] = np.inf
    return np.sort(np.argsort(-spread, kind="stable")[:network])


def complete_rows(table: Table, columns: Ints) -> Sample:
    """Return the rows that have all these features. Filling in means would weaken one class's links more."""
    sample = Sample(dense(table.X[:, columns], "--network"), table.y, groups=table.groups)
    return sample.subset(np.flatnonzero(~np.isnan(sample.X).any(axis=1)))


def differing_edges(
    table: Table,
    *,
    stream: list[int],
    network: int,
    network_features: Sequence[str] = (),
    permutations: int = 999,
    standardize: bool = True,
) -> list[dict[str, Any]]:
    """Return the rows of edges.csv: every pair of the network's features for each estimator, largest first.

    The estimators always work on one pooled scale; without ``standardize`` the differences return to the table's units.
    Each row also carries ``p_permutation``, which is published as the verdict's ``networks_differ``.
    """
    columns = network_columns(table, network, network_features)
    a, b = np.triu_indices(network, 1)
    complete = complete_rows(table, columns)
    rows = np.bincount(complete.y, minlength=2)
    if rows.min() < FEWEST_ROWS:
        nothing = np.full((2, len(a)), np.nan)
        differences = frequency = correlations = nothing
        p_permutation, statuses = np.nan, ["too_few_rows"] * 2
        reason = f"only {rows.min()} rows of one class have all {network} features. Lower --network"
        tests, units = EdgeTests(untested=reason), np.ones(len(a))
    else:
        X, scale = _residuals(complete.X, complete.y)
        differences, frequency, p_permutation, statuses = _penalised(replace(complete, X=X), stream, permutations)
        with np.errstate(invalid="ignore"):
            correlations = np.array([np.corrcoef(X[complete.y == label].T)[a, b] for label in (0, 1)])
        tests = edge_tests(replace(complete, X=complete.X / scale))
        units = np.ones(len(a)) if standardize else scale[a] * scale[b]
    differences, names = differences / units, np.array(table.feature_names)[columns]
    values: dict[str, Any] = {
        "feature_a": names[a],
        "feature_b": names[b],
        "estimator": np.c_[list(ESTIMATORS)],
        "difference": differences,
        "selection_frequency": frequency,
        "p_adjusted": tests.p_adjusted,
        "correlation_first": correlations[0],
        "correlation_second": correlations[1],
        "status": np.c_[statuses],
        "p_value": tests.p_value,
        "q_value": tests.q_value,
        "p_permutation": p_permutation,
        "unpenalised_difference": tests.difference / units,
        "unpenalised_se": tests.se / units,
        "rows_first": rows[0],
        "rows_second": rows[1],
        "untested": tests.untested,
    }
    records = np.rec.fromarrays(np.broadcast_arrays(*values.values()))
    ordered = np.take_along_axis(records, np.lexsort((-frequency, -np.abs(differences))), axis=1)
    return [dict(zip(values, record, strict=True)) for record in ordered.ravel().tolist()]


def _penalised(sample: Sample, stream: list[int], permutations: int) -> tuple[Floats, Floats, float, list[str]]:
    """Return the differences and their selection frequencies, the whole network's p-value, and each fit's status."""
    observed, statuses = _estimate(sample)
    shuffling, halving = (np.random.default_rng([*stream, part]) for part in (0, 1))
    noise = _edge_scales(sample.X)
    scaled = (_estimate(Sample(sample.X, y))[0] / noise for y in _labellings(sample, shuffling, permutations))
    # The largest edge of a failed fit is 0, with real labels or shuffled ones.
    largest = np.array([np.nan_to_num(np.abs(edges)).max(axis=1) for edges in scaled])
    p_permutation = np.nan if np.isnan(observed).all() else _least_p(largest)
    halves = np.array([_estimate(sample.subset(_half(sample, halving)))[0] for _ in range(HALF_SAMPLES)])
    fitted = np.isfinite(halves).sum(axis=0)
    frequency = (np.abs(halves) > 0).sum(axis=0) / np.where(fitted > 0, fitted, np.nan)
    differences = _relaxed(sample, observed, seed=int(halving.integers(2**31)))
    return differences, frequency, p_permutation, statuses


def _residuals(X: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Centre each class, so that a shift is no edge, and put both on one scale, which is also returned."""
    residuals = np.empty_like(X)
    for label in (0, 1):
        part = X[y == label] - X[y == label].min(axis=0)
        # Centring shrinks a small class more than a large one, which a permutation would take for a difference.
        residuals[y == label] = (part - part.mean(axis=0)) * math.sqrt(len(part) / (len(part) - 1))
    scale = residuals.std(axis=0)
    scale[scale == 0] = 1
    return residuals / scale, scale


def _rate(features: int, counts: Floats) -> float:
    return math.sqrt(math.log(features) * np.mean(1 / counts))


def _estimate(sample: Sample) -> tuple[Floats, list[str]]:
    """Return the differences of the precisions, (estimators, edges) and NaN for a failed fit, and the statuses."""
    rate = _rate(sample.p, sample.counts)
    fits = [
        fit_precisions(sample, Penalty(value=_THRESHOLD * rate), class_penalty=_CLASS_PENALTY * rate, tol=_TOLERANCE),
        fit_dtrace(sample, Penalty(value=_DTRACE_PENALTY * rate), tol=_TOLERANCE),
    ]
    return _edges(fits, sample.p), [fit.status for fit in fits]


def _relaxed(sample: Sample, selected: Floats, seed: int) -> Floats:
    """Return the selected edges' sizes at cross-validated penalties, where those shrink them less.

    A penalty that keeps false edges out flattens the edge between two nearly collinear features most of all.
    """
    if not (np.abs(selected) > 0).any():
        return selected.copy()
    fits = [
        fit_precisions(sample, Penalty(seed=seed), class_penalty="likelihood", tol=_TOLERANCE),
        fit_dtrace(sample, Penalty("cv", seed=seed), tol=_TOLERANCE),
    ]
    tuned = _edges(fits, sample.p)
    return np.where(tuned * np.sign(selected) > np.abs(selected), tuned, selected)


def _edges(fits: list[Fit], features: int) -> Floats:
    upper = np.triu_indices(features, 1)
    failed = np.full(len(upper[0]), np.nan)
    return np.array([failed if fit.difference is None or fit.status != "ok" else fit.difference[upper] for fit in fits])


def _edge_scales(X: Floats) -> Floats:
    """Return numbers in proportion to the standard errors of a precision matrix, from the pooled rows."""
    rows, features = X.shape
    ridge = _CLASS_PENALTY * _rate(features, np.array([rows / 2]))
    precision = np.linalg.inv(X.T @ X / rows + ridge * np.eye(features))
    diagonal = np.diag(precision)
    return np.sqrt(np.outer(diagonal, diagonal) + precision**2)[np.triu_indices(features, 1)]


def _least_p(largest: Floats) -> float:
    """Return Westfall and Young's p-value of the smaller of the two estimators' own permutation p-values.

    ``largest`` is (labellings, estimators), with the real labels first.
    """
    ranks = np.max([np.searchsorted(np.sort(null), null * (1 - 1e-9)) for null in largest.T], axis=0)
    return np.mean(ranks >= ranks[0])


def _labellings(sample: Sample, rng: np.random.Generator, permutations: int) -> Iterator[Ints]:
    """Yield the real labels, then shuffles. Subjects of one class trade labels whole; one in both swaps them or not."""
    yield sample.y
    subjects, holds = subjects_of(sample)
    both = holds[:, 0] & holds[:, 1]
    for _ in range(permutations):
        drawn = np.empty(len(holds), dtype=np.int64)
        drawn[~both] = rng.permutation(holds[~both, 1])
        drawn[both] = rng.integers(2, size=both.sum())
        yield np.where(both[subjects], sample.y ^ drawn[subjects], drawn[subjects])


def _half(sample: Sample, rng: np.random.Generator) -> Ints:
    """Draw the rows of half the subjects, from each class and from those seen in both."""
    subjects, holds = subjects_of(sample)
    kinds = holds @ np.array([1, 2])
    members = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    chosen = np.concatenate([rng.permutation(part)[: (len(part) + 1) // 2] for part in members])
    return np.flatnonzero(np.isin(subjects, chosen))


class UntestableError(Exception):
    """No edge has a p-value, for the reason in the message."""


@dataclass(frozen=True)
class EdgeTests:
    """The tests of the edges of the upper triangle. All values are NaN where ``untested`` gives a reason."""

    difference: Floats | float = np.nan
    se: Floats | float = np.nan
    p_value: Floats | float = np.nan
    p_adjusted: Floats | float = np.nan
    q_value: Floats | float = np.nan
    untested: str = ""


def edge_tests(sample: Sample) -> EdgeTests:
    """Test Θ₁ − Θ₀ on complete rows. ``p_adjusted`` is Holm's, and ``q_value`` is Benjamini and Hochberg's."""
    try:
        first, second = (_precision(sample.X[sample.y == label]) for label in (0, 1))
        difference = second - first
        variance = sum(_variance(sample.X[sample.y == label]) for label in (0, 1))
        df = np.full(len(difference), np.inf)
        if sample.groups is not None and len(np.unique(sample.groups)) < len(sample.y):
            bias, between_subjects, df = _jackknife(sample, (first, second))
            difference, variance = difference - bias, np.maximum(variance, between_subjects)
    except UntestableError as reason:
        return EdgeTests(untested=str(reason))
    se = np.sqrt(variance)
    p_value = 2 * stdtr(df, -np.abs(difference) / se)
    return EdgeTests(difference, se, p_value, holm(p_value), false_discovery_control(p_value))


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
    """Return the edges of the inverse covariance, scaled to be unbiased for normal rows."""
    rows, features = X.shape
    return (rows - features - 2) * _inverse_scatter(X)[np.triu_indices(features, 1)]


def _variance(X: Floats) -> Floats:
    """Return the inverse Wishart's variance, raised where the rows' fourth moments exceed normal ones."""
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
    """Return the difference's bias, its variance and that variance's degrees of freedom, over the subjects.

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
    """Return each row's batch of subjects, and the classes that each batch holds. Its subjects hold the same."""
    subjects, holds = subjects_of(sample)
    kinds, batches = holds @ np.array([1, 2]), np.empty(len(holds), dtype=np.int64)
    for kind in np.unique(kinds):
        batches[kinds == kind] = kind * _MOST_BATCHES + np.arange((kinds == kind).sum()) % _MOST_BATCHES
    return subjects_of(Sample(sample.X, sample.y, groups=batches[subjects]))
