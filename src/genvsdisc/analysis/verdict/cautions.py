"""What a reader should know before trusting a verdict: its ``warnings``.

Those of ``confounding`` say that the classes may differ for a reason other than the one meant, or that the scale hides
the answer. Its tests of the samples' descriptions and of missing values each have the level ``_LEVEL``.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from shlex import quote

import numpy as np
import pandas as pd
from scipy.stats import kruskal, random_table, rankdata, skew
from scipy.stats.contingency import crosstab, expected_freq

from genvsdisc.analysis.comparisons import USABLE
from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.verdict.classes import why_not_error
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import APPROACHES
from genvsdisc.analysis.wording import levels
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.dependence import rows_as_bytes
from genvsdisc.tables.grid import MOST_LEVELS
from genvsdisc.tables.labels import named_like_batch, read_covariate
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Design, Table
from genvsdisc.tables.words import counted, listing

_FEW_SUBJECTS = 10
_TROUBLE = {
    "separated": "separated the classes, so their predictions count and their infinite coefficients do not",
    "not_converged": "stopped short of the solver's tolerance, and are counted as they stood",
}
_LEVEL = 0.01
# In a large table, a weaker link than these is significant and does little harm.
_LEAST_CORRELATION = 0.15
_DRAWS = 9_999
_SKEWED = 2.0


def cautions(results: StudyResults, contests: Contests, table: Table) -> Iterator[str]:
    """Yield the warnings about the table as it was read, its classes, the fits, and the choice of estimators."""
    yield from table.warnings
    if results.metric == "error" and (reason := why_not_error(table.class_counts)):
        yield f"The error may mislead: {reason}. Judge by AUC (metric: auc, or --metric auc) or by balanced_error."
    subjects = subjects_of(table.sample())[1].sum(axis=0)
    if subjects.min() < _FEW_SUBJECTS:
        yield (
            f"The class {table.class_names[subjects.argmin()]!r} has only {counted(int(subjects.min()), table.unit)}, "
            "so every figure and interval is rough."
        )
    yield from _fits(results.metrics, contests)
    yield from _unmatched(results.estimators)


def _fits(metrics: pd.DataFrame, contests: Contests) -> Iterator[str]:
    for label, rows in metrics.groupby("estimator"):
        if len(failed := rows[~rows["status"].isin(USABLE)]):
            sizes = levels(failed["n"].tolist())
            yield (
                f"{len(failed):,} of the {len(rows):,} fits of {label} failed, with {sizes} training rows; failed "
                f"fits are left out. The first said: {str(failed['message'].iloc[0]).rstrip('.')}."
            )
        for status, trouble in _TROUBLE.items():
            if count := int((rows["status"] == status).sum()):
                yield f"{count:,} of the {len(rows):,} fits of {label} {trouble}."
        if len(failed) < len(rows) and np.isnan(contests.means[str(label)]).all():
            lacks = "probabilities" if contests.metric.needs == "probabilities" else "rule"
            yield f"{label} gives no {lacks}, so it has no {contests.metric.label} and no part in the verdict."


def _unmatched(estimators: Sequence[EstimatorInfo]) -> Iterator[str]:
    """Warn where the sides differ in more than their approach, unless one has a method of unknown traits."""
    generative, discriminative = ([info for info in estimators if info.approach == side] for side in APPROACHES)
    if not (generative and discriminative and all(info.rule for info in generative + discriminative)):
        return
    if not any(info.traits and info.traits.correlation for info in generative):
        yield (
            "No generative estimator here allows for correlated features, so a discriminative lead may show only that "
            "they are correlated. Add one with method: lda."
        )
    curved = [any(info.rule == "quadratic" for info in side) for side in (generative, discriminative)]
    if curved[0] != curved[1]:
        side, remedy = ("generative", "logistic with features: polynomial") if curved[0] else ("discriminative", "qda")
        yield f"Only the {side} side has a quadratic rule, so its lead may show only that one is needed. Add {remedy}."


def cautions_of_test_set(table: Table, test: Table) -> Iterator[str]:
    yield from (f"Test rows: {warning}" for warning in test.warnings)
    if lacking := [name for code, name in enumerate(table.class_names) if code not in test.y]:
        yield f"No test row is of the class {listing(lacking)}, so the test scores say nothing of it."
    if shared := sorted(set(table.subject_names or ()) & set(test.subject_names or ())):
        yield (
            f"The test rows share {counted(len(shared), 'subject')} with the training rows, so their scores may be too "
            f"good for new subjects: {listing(shared)}."
        )
    if table.sparse == test.sparse:
        known_rows = set(map(hash, rows_as_bytes(table.X)))
        copies = sum(hash(row) in known_rows for row in rows_as_bytes(test.X))
        # Where the training rows repeat one another, so will new ones.
        if copies / len(test.y) > 4 * (1 - len(known_rows) / len(table.y)):
            yield f"{copies:,} of the {len(test.y):,} test rows equal a training row, so their scores may be too good."


def confounding(table: Table) -> Iterator[str]:
    yield from _descriptions(table)
    if not table.sparse:
        yield from _missing_values(table)
        if not table.design.logged:
            yield from _skew(table)


def _q_values(table: Table, columns: Floats) -> Floats:
    names, design = list(map(str, range(columns.shape[1]))), Design(paired=table.design.paired)
    return feature_tests(
        replace(table, X=columns, feature_names=names, levels={}, design=design, covariates=None)
    ).q_value


def _descriptions(table: Table) -> Iterator[str]:
    """Test each description of the samples. A subject counts once in each of its classes, by its first row."""
    subjects, _ = subjects_of(table.sample())
    _, rows = np.unique(subjects * len(table.class_names) + table.y, return_index=True)
    columns = {}
    for name, texts in table.described.items():
        values, coded = read_covariate(name, texts)
        known = rows[~np.isnan(values[rows])]
        if 1 < len(np.unique(values[known])) <= (len(known) if coded is None else min(len(known) / 2, MOST_LEVELS)):
            columns[name] = values[known], np.unique(table.y[known], return_inverse=True)[1], coded is None
    for name, (values, y, numbers) in columns.items():
        flag, level = quote(name), _LEVEL / len(columns)
        if not y.any():
            continue
        harmless = "" if named_like_batch(name) else f" If it only follows from the class, add --drop {flag}."
        counts = np.zeros((0, 0)) if numbers else crosstab(values, y).count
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


def _how_well(counts: Floats) -> str:
    right, guessed = counts.max(axis=1).sum() / counts.sum(), counts.sum(axis=0).max() / counts.sum()
    return f": alone, it names that of {right:.0%} of the samples" if right > guessed + 0.05 else ""


def _linked(counts: Floats, level: float) -> bool:
    """Test Pearson's statistic against random tables with the same margins, if Cramér's V is large enough."""
    expected = expected_freq(counts)
    statistic, df = ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * (counts.shape[1] - 1)
    if statistic - df < _LEAST_CORRELATION**2 * counts.sum() * (min(counts.shape) - 1):
        return False
    tables = random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    batches = (tables.rvs(_DRAWS // 99) for _ in range(99))
    larger = sum((((drawn - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic - 1e-9).sum() for drawn in batches)
    return bool(larger == 0 or (larger + 1) / (_DRAWS + 1) <= level)


def _ranks_differ(values: Floats, y: Ints, level: float) -> bool:
    statistic, p_value = kruskal(*(values[y == code] for code in np.unique(y)))
    return statistic / (len(y) - 1) > _LEAST_CORRELATION**2 and p_value < level


def _missing_values(table: Table) -> Iterator[str]:
    """Test the count of gaps in each row, and each feature's gaps, at half of the level each."""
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


def _skew(table: Table) -> Iterator[str]:
    """Warn if most features are positive with a long tail, which logarithms shorten."""
    lowest, highest = table.extremes
    columns = np.flatnonzero(table.numeric & (highest > lowest))
    if not len(columns) or (lowest[columns] < 0).any():
        return
    X = table.X[:, columns[:: -(-len(columns) // 200)]]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    if not table.design.whole and (X == 0).mean() > 0.1:
        return
    before, after = (np.median(np.abs(skew(values))) for values in (X, np.log(X + (X == 0).any())))
    wide_range = len(columns) > 10 and (highest[columns] > 1000).mean() > 0.2
    if (before > _SKEWED or wide_range) and after < before / 2:
        yield (
            "Most features are positive with a long tail, as counts and intensities are. A few large values then "
            "decide the means and the networks, and the normal models are at a disadvantage, so the verdict may "
            "change with the scale. Add --log"
            + (", and --normalize if these are sequencing counts." if table.design.whole else ".")
        )
