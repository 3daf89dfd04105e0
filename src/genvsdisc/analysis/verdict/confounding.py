"""Warnings that the classes may differ for a reason other than the one meant, or that the scale hides the answer.

The tests of the samples' descriptions and of missing values each have the level ``_LEVEL``. The reader checks depth.
"""

from collections.abc import Iterator
from dataclasses import replace
from shlex import quote

import numpy as np
from scipy.stats import chi2, random_table, rankdata, skew

from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.grid import MOST_LEVELS
from genvsdisc.tables.labels import named_like_batch, read_covariate
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Design, Table
from genvsdisc.tables.words import listing

_LEVEL = 0.01
# In a large table, a weaker link than these is significant and does little harm.
_LEAST_CORRELATION = 0.15
_DRAWS = 9_999
_SKEWED = 2.0


def confounding(table: Table) -> Iterator[str]:
    yield from _descriptions(table)
    if not table.sparse:
        yield from _missing_values(table)
        if not table.design.logged:
            yield from _skew(table, of_counts=table.design.whole)


def _q_values(table: Table, columns: Floats) -> Floats:
    names, design = list(map(str, range(columns.shape[1]))), Design(paired=table.design.paired)
    return feature_tests(
        replace(table, X=columns, feature_names=names, levels={}, design=design, covariates=None)
    ).q_value


def _descriptions(table: Table) -> Iterator[str]:
    """Each subject counts once in each of its classes, by its first row there."""
    subjects, _ = subjects_of(table.sample())
    _, rows = np.unique(subjects * len(table.class_names) + table.y, return_index=True)
    columns = {}
    for name, texts in table.described.items():
        values, levels = read_covariate(name, texts)
        known = rows[~np.isnan(values[rows])]
        if 1 < len(np.unique(values[known])) <= (len(known) if levels is None else min(len(known) / 2, MOST_LEVELS)):
            columns[name] = values[known], np.unique(table.y[known], return_inverse=True)[1], levels is None
    for name, (values, y, numbers) in columns.items():
        flag, level = quote(name), _LEVEL / len(columns)
        if not y.any():
            continue
        harmless = "" if named_like_batch(name) else f" If it only follows from the class, add --drop {flag}."
        counts = np.zeros((0, 0)) if numbers else _crossed(values, y)
        pure = not numbers and ((counts > 0).sum(axis=1) == 1).all()
        if pure and (len(counts) == y.max() + 1 or _linked(counts, level)):
            yield (
                f"{name!r} is confounded with the class: each of its values occurs in one class only, so no analysis "
                f"can tell their effects apart. If it names subjects or their batches, add --group {flag}.{harmless}"
            )
        elif _ranks_differ(values, y, level) if numbers else _linked(counts, level):
            yield (
                f"{name!r} predicts the class{'' if numbers else _how_well(counts)}. If it is a batch or another "
                "confounder, the scores and the features that differ may be its doing. Add "
                f"--adjust {flag}.{harmless}"
            )


def _crossed(values: Floats, y: Ints) -> np.ndarray:
    codes = np.unique(values, return_inverse=True)[1]
    return np.bincount(codes * (y.max() + 1) + y, minlength=(codes.max() + 1) * (y.max() + 1)).reshape(-1, y.max() + 1)


def _how_well(counts: Floats) -> str:
    right, guessed = counts.max(axis=1).sum() / counts.sum(), counts.sum(axis=0).max() / counts.sum()
    return f": alone, it names that of {right:.0%} of the samples" if right > guessed + 0.05 else ""


def _linked(counts: Floats, level: float) -> bool:
    """Pearson's statistic against random tables with the same margins, if Cramér's V is large enough to matter."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic, freedom = ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * (counts.shape[1] - 1)
    if statistic - freedom < _LEAST_CORRELATION**2 * counts.sum() * (min(counts.shape) - 1):
        return False
    tables = random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    batches = (tables.rvs(_DRAWS // 99) for _ in range(99))
    larger = sum((((drawn - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic - 1e-9).sum() for drawn in batches)
    return bool(larger == 0 or (larger + 1) / (_DRAWS + 1) <= level)


def _ranks_differ(values: Floats, y: Ints, level: float) -> bool:
    """Kruskal and Wallis's test."""
    ranks = rankdata(values) - (len(y) + 1) / 2
    explained = (np.bincount(y, ranks) ** 2 / np.bincount(y)).sum() / (ranks**2).sum()
    return bool(explained > _LEAST_CORRELATION**2 and chi2.sf((len(y) - 1) * explained, y.max()) < level)


def _missing_values(table: Table) -> Iterator[str]:
    """By the count in each row, and feature by feature, at half of the level each."""
    absent = np.isnan(table.X)
    if not len(gapped := np.flatnonzero(absent.any(axis=0) & ~absent.all(axis=0))):
        return
    absent, members = 1.0 * absent[:, gapped], np.eye(len(table.class_names))[table.y]
    columns = np.column_stack([absent, absent.mean(axis=1)])
    means = members.T @ columns / members.sum(axis=0)[:, None]
    strong = members.mean(axis=0) @ (means - columns.mean(axis=0)) ** 2 > _LEAST_CORRELATION**2 * columns.var(axis=0)
    q_values = np.append(_q_values(table, absent), _q_values(table, rankdata(columns[:, -1:], axis=0)))
    if len(found := [j for j in np.argsort(q_values, kind="stable") if strong[j] and q_values[j] < _LEVEL / 2]):
        names = [table.feature_names[gapped[j]] for j in found if j < len(gapped)]
        shares = means[:, next(j for j in found if j < len(gapped) or not names)]
        most, least = (f"{shares[k]:.0%} in {table.class_names[k]!r}" for k in (shares.argmax(), shares.argmin()))
        what = f"{names[0]!r} is missing in" if names else "the features with gaps lack"
        yield (
            f"The pattern of missing values predicts the class: {what} {most}, and {least}. An estimator can learn "
            "that in place of the measurements. Unless new samples will have the same pattern, leave such features "
            f"out with --drop{f': {listing(names)}' if len(names) > 1 else ''}."
        )


def _skew(table: Table, *, of_counts: bool) -> Iterator[str]:
    """Most features are positive with a long tail, which logarithms shorten."""
    lowest, highest = table.extremes
    columns = np.flatnonzero(table.numeric & (highest > lowest))
    if not len(columns) or (lowest[columns] < 0).any():
        return
    X = table.X[:, columns[:: -(-len(columns) // 200)]]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    if not of_counts and (X == 0).mean() > 0.1:
        return
    before, after = (np.median(np.abs(skew(values))) for values in (X, np.log(X + (X == 0).any())))
    wide_range = len(columns) > 10 and (highest[columns] > 1000).mean() > 0.2
    if (before > _SKEWED or wide_range) and after < before / 2:
        yield (
            "Most features are positive with a long tail, as counts and intensities are. A few large values then "
            "decide the means and the networks, and the normal models are at a disadvantage, so the verdict may "
            f"change with the scale. Add --log{', and --normalize if these are sequencing counts' * of_counts}."
        )
