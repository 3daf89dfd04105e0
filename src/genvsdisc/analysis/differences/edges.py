"""Which edges differ between two classes' networks.

Permuting the labels tests only whether the networks differ at all; ``edge_tests`` says where. Nothing that shapes the
permuted statistic looks at the labels: not the choice of features, the penalties or the edges' scales.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from genvsdisc.analysis.differences.edge_tests import edge_tests, no_tests
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, is_sparse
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


class Edge(TypedDict):
    """A row of edges.csv. The tests of an edge are the same for both estimators, except ``p_permutation``."""

    feature_a: str
    feature_b: str
    estimator: str
    difference: float
    selection_frequency: float
    p_adjusted: float
    correlation_first: float
    correlation_second: float
    status: str
    p_value: float
    q_value: float
    p_permutation: float
    unpenalised_difference: float
    unpenalised_se: float
    rows_first: int
    rows_second: int
    untested: str


class _Estimates(NamedTuple):
    """Arrays of (estimators, edges), and each estimator's status."""

    differences: Floats
    frequency: Floats
    p_permutation: Floats
    statuses: list[str]


def network_columns(table: Table, network: int, network_features: Sequence[str] = ()) -> Ints:
    """The named features, then those of the largest variance over all rows, in the table's order."""
    if len(table.class_names) != 2:
        raise InputError(f"--network compares two classes, not {len(table.class_names)}. Choose two with --classes.")
    for name, count in table.class_counts.items():
        if count < FEWEST_ROWS:
            raise InputError(f"the class {name!r} has {count} rows, and --network needs {FEWEST_ROWS}. Leave it out.")
    spread = np.less(*table.extremes) * table.numeric * moments(table.sample())[1]
    # Every missing value costs the network a row.
    for label in () if is_sparse(table.X) else (0, 1):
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
    """The rows that have all these features. Filling in means would weaken the links of the class that lacks more."""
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
) -> list[Edge]:
    """The rows of edges.csv: every pair of the network's features for each estimator, the largest first.

    The estimators always work on one pooled scale; without ``standardize`` the differences return to the table's units.
    """
    columns = network_columns(table, network, network_features)
    a, b = np.triu_indices(network, 1)
    complete = complete_rows(table, columns)
    rows = np.bincount(complete.y, minlength=2)
    if rows.min() < FEWEST_ROWS:
        nothing = np.full((2, len(a)), np.nan)
        found, correlations = _Estimates(nothing, nothing, nothing, ["too_few_rows"] * 2), nothing
        reason = f"only {rows.min()} rows of one class have all {network} features. Lower --network"
        tests, units = no_tests(network, reason), np.ones(len(a))
    else:
        X, scale = _residuals(complete.X, complete.y)
        found = _penalised(replace(complete, X=X), stream, permutations)
        correlations = np.array([_correlations(X[complete.y == label])[a, b] for label in (0, 1)])
        tests = edge_tests(replace(complete, X=complete.X / scale))
        units = np.ones(len(a)) if standardize else scale[a] * scale[b]
    differences = found.differences / units
    return [
        Edge(
            feature_a=table.feature_names[columns[a[edge]]],
            feature_b=table.feature_names[columns[b[edge]]],
            estimator=estimator,
            difference=float(differences[which, edge]),
            selection_frequency=float(found.frequency[which, edge]),
            p_adjusted=float(tests.p_adjusted[edge]),
            correlation_first=float(correlations[0, edge]),
            correlation_second=float(correlations[1, edge]),
            status=found.statuses[which],
            p_value=float(tests.p_value[edge]),
            q_value=float(tests.q_value[edge]),
            p_permutation=float(found.p_permutation[which, edge]),
            unpenalised_difference=float(tests.difference[edge] / units[edge]),
            unpenalised_se=float(tests.se[edge] / units[edge]),
            rows_first=int(rows[0]),
            rows_second=int(rows[1]),
            untested=tests.untested,
        )
        for which, estimator in enumerate(ESTIMATORS)
        for edge in np.lexsort((-found.frequency[which], -np.abs(differences[which])))
    ]


def _penalised(sample: Sample, stream: list[int], permutations: int) -> _Estimates:
    observed, statuses = _estimate(sample)
    shuffling, halving = (np.random.default_rng([*stream, part]) for part in (0, 1))
    noise = _edge_scales(sample.X)
    relabel = _relabelling(sample)
    largest = [_largest(_estimate(Sample(sample.X, relabel(shuffling)))[0] / noise) for _ in range(permutations)]
    p_permutation = _adjusted(np.abs(observed / noise), np.array([_largest(observed / noise), *largest]))
    halves = np.array([_estimate(sample.subset(_half(sample, halving)))[0] for _ in range(HALF_SAMPLES)])
    fitted = np.isfinite(halves).sum(axis=0)
    frequency = (np.abs(halves) > 0).sum(axis=0) / np.where(fitted > 0, fitted, np.nan)
    differences = _relaxed(sample, observed, seed=int(halving.integers(2**31)))
    return _Estimates(differences, frequency, p_permutation, statuses)


def _residuals(X: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Each class about its own mean, so that a shift is no edge, and both on one scale, which is also returned."""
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
    """(estimators, edges) differences of the precisions, NaN where a fit failed, and each fit's status."""
    rate = _rate(sample.p, sample.counts)
    fits = [
        fit_precisions(sample, Penalty(value=_THRESHOLD * rate), class_penalty=_CLASS_PENALTY * rate, tol=_TOLERANCE),
        fit_dtrace(sample, Penalty(value=_DTRACE_PENALTY * rate), tol=_TOLERANCE),
    ]
    return _edges(fits, sample.p), [fit.status for fit in fits]


def _relaxed(sample: Sample, selected: Floats, seed: int) -> Floats:
    """The selected edges' sizes at cross-validated penalties, where those shrink them less.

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
    """In proportion to the standard error of each entry of a precision matrix, from the pooled rows."""
    rows, features = X.shape
    ridge = _CLASS_PENALTY * _rate(features, np.array([rows / 2]))
    precision = np.linalg.inv(X.T @ X / rows + ridge * np.eye(features))
    diagonal = np.diag(precision)
    return np.sqrt(np.outer(diagonal, diagonal) + precision**2)[np.triu_indices(features, 1)]


def _largest(scaled: Floats) -> Floats:
    """Each estimator's largest edge. A failed fit has none to report, with real labels or shuffled ones."""
    return np.nan_to_num(np.abs(scaled)).max(axis=1)


def _adjusted(statistics: Floats, largest: Floats) -> Floats:
    """Westfall and Young's single step: over the edges by the maximum, then over the estimators by the least p.

    ``statistics`` is (estimators, edges); ``largest`` is (labellings, estimators), the real labels included.
    """

    def at_least(null: Floats, values: Floats) -> Ints:
        return len(null) - np.searchsorted(np.sort(null), values * (1 - 1e-9))

    rarest = np.sort(np.min([at_least(null, null) for null in largest.T], axis=0))
    counts = np.array([at_least(null, values) for null, values in zip(largest.T, statistics, strict=True)])
    return np.where(np.isnan(statistics), np.nan, np.searchsorted(rarest, counts, "right") / len(largest))


def _relabelling(sample: Sample) -> Callable[[np.random.Generator], Ints]:
    """Subjects of one class trade labels whole; a subject seen in both has its own two labels swapped, or not."""
    subjects, holds = subjects_of(sample)
    both = holds[:, 0] & holds[:, 1]

    def relabel(rng: np.random.Generator) -> Ints:
        drawn = np.empty(len(holds), dtype=np.int64)
        drawn[~both] = rng.permutation(holds[~both, 1])
        drawn[both] = rng.integers(2, size=both.sum())
        return np.where(both[subjects], sample.y ^ drawn[subjects], drawn[subjects])

    return relabel


def _half(sample: Sample, rng: np.random.Generator) -> Ints:
    """The rows of half the subjects, from each class and from those seen in both."""
    subjects, holds = subjects_of(sample)
    kinds = holds @ np.array([1, 2])
    members = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    chosen = np.concatenate([rng.permutation(part)[: (len(part) + 1) // 2] for part in members])
    return np.flatnonzero(np.isin(subjects, chosen))


def _correlations(X: Floats) -> Floats:
    norms = np.linalg.norm(X, axis=0)
    unit = X / np.where(norms > 0, norms, np.nan)
    return unit.T @ unit
