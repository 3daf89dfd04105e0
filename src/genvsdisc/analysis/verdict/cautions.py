"""What a reader should know before trusting a verdict: its ``warnings``."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from genvsdisc.analysis.summary import USABLE
from genvsdisc.analysis.verdict.classes import why_not_error
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.wording import listed
from genvsdisc.methods.declaration import Traits
from genvsdisc.tables.dependence import rows_as_bytes
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted, listing

_FEW_SUBJECTS = 10
_TROUBLE = {
    "separated": "separated the classes, so their predictions count and their infinite coefficients do not",
    "not_converged": "stopped short of the solver's tolerance, and are counted as they stood",
}


def cautions(
    metrics: pd.DataFrame,
    contests: Contests,
    approaches: Mapping[str, str | None],
    traits: Mapping[str, Traits],
    table: Table,
) -> Iterator[str]:
    yield from table.warnings
    yield from _classes(table, contests.metric.name)
    if "status" in metrics:
        yield from _fits(metrics, contests)
    yield from _unmatched(approaches, traits)


def _classes(table: Table, metric: str) -> Iterator[str]:
    if metric == "error" and (reason := why_not_error(table.class_counts)):
        yield f"The error may mislead: {reason}. Judge by AUC (metric: auc, or --metric auc) or by balanced_error."
    subjects = subjects_of(table.sample())[1].sum(axis=0)
    if subjects.min() < _FEW_SUBJECTS:
        yield (
            f"The class {table.class_names[subjects.argmin()]!r} has only {counted(int(subjects.min()), table.unit)}, "
            "so every figure and interval is rough."
        )


def _fits(metrics: pd.DataFrame, contests: Contests) -> Iterator[str]:
    for label, rows in metrics.groupby("estimator"):
        if len(failed := rows[~rows["status"].isin(USABLE)]):
            sizes = listed([f"{size:,}" for size in sorted(set(failed["train_size"]))], 6)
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


def _unmatched(approaches: Mapping[str, str | None], traits: Mapping[str, Traits]) -> Iterator[str]:
    """Where the sides differ in more than their approach. Nothing is said if a side has a method of unknown traits."""
    generative, discriminative = (
        [traits.get(label) for label in approaches if approaches[label] == side]
        for side in ("generative", "discriminative")
    )
    if not generative or not discriminative or None in generative + discriminative:
        return
    if not any(own.correlation for own in generative if own):
        yield (
            "No generative estimator here allows for correlated features, so a discriminative lead may show only that "
            "they are correlated. Add one with method: lda."
        )
    curved = [any(own.rule == "quadratic" for own in side if own) for side in (generative, discriminative)]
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
