"""The final fits' scores on the rows kept apart, with intervals for new rows like them.

A subject counts once in the intervals, however many rows it has, which errs on the safe side.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, gammaincinv, ndtri

from genvsdisc.analysis.verdict.evidence import known
from genvsdisc.analysis.verdict.record import LEVEL, TestScores
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.rules import log_probabilities
from genvsdisc.evaluation.held_out import row_values
from genvsdisc.tables.columns.copies import rows_as_bytes
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted, listing

# That of a row whose class was given a probability of about a third.
_LEAST_UNSEEN_LOSS = 1.0


def scores_apart(test: Table, decision: Floats, calibrated: bool, positive: int, threshold: float) -> TestScores:
    """A row is called ``positive`` where that class's probability reaches the ``threshold``."""
    y, subjects = test.y, np.arange(len(test.y)) if test.groups is None else test.groups
    values = row_values(decision, y, calibrated)
    means = {name: float(values[name].mean()) for name in ("error", "balanced_error", "log_loss", "auc")}
    sizes = np.array([len(set(subjects[y == label])) for label in np.unique(y)])
    intervals = {
        "error": _share(means["error"], len(set(subjects))),
        # A mean of the classes' shares varies as one share of this many rows would.
        "balanced_error": _share(means["balanced_error"], len(sizes) ** 2 / (1 / sizes).sum()),
        "log_loss": _positive_mean(values["log_loss"], subjects),
        "auc": _area(means["auc"], sizes),
    }
    called = np.exp(log_probabilities(np.clip(decision, -1e300, 1e300))[:, positive]) >= threshold
    for name, rows, right in (("sensitivity", y == positive, called), ("specificity", y != positive, ~called)):
        means[name] = float(right[rows].mean()) if calibrated and rows.any() else np.nan
        intervals[name] = _share(means[name], len(set(subjects[rows])))
    return TestScores(
        **{name: known(mean) for name, mean in means.items()},  # type: ignore[typeddict-item]
        rows=len(y),
        errors=int(values["error"].sum()),
        intervals=intervals,
    )


def _share(share: float, rows: float) -> list[float] | None:
    """Clopper and Pearson's interval."""
    if np.isnan(share):
        return None
    hits, misses = share * rows, (1 - share) * rows
    low = betaincinv(hits, misses + 1, LEVEL / 2) if hits > 1e-9 else 0
    return [float(low), float(betaincinv(hits + 1, misses, 1 - LEVEL / 2) if misses > 1e-9 else 1)]


def _area(auc: float, sizes: Ints) -> list[float] | None:
    """Newcombe's score interval, with Hanley and McNeil's variance. It has a width also where the AUC is 1."""
    if np.isnan(auc):
        return None
    reach, others = ndtri(1 - LEVEL / 2), sizes.sum() - sizes

    def excess(area: float) -> float:
        shape = 1 + (sizes.sum() / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return float(abs(area - auc) - reach * np.sqrt(area * (1 - area) * shape / (sizes * others)).mean())

    inside = float(np.clip(auc, 1e-9, 1 - 1e-9))
    return [float(brentq(excess, end, inside)) if excess(end) > 1e-9 else end for end in (0.0, 1.0)]


def _positive_mean(losses: Floats, subjects: Ints) -> list[float] | None:
    """Fay and Feuer's gamma interval. A few rows carry most of a loss, so its upper end allows for one more of them."""
    if not (mean := losses.mean()) < 1e100:
        return None
    codes = np.unique(subjects, return_inverse=True)[1]
    variance = (np.bincount(codes, losses - mean) ** 2).sum() / len(losses) ** 2
    unseen = max(np.bincount(codes, losses).max(), _LEAST_UNSEEN_LOSS) / len(losses)
    ends = ((mean, variance, LEVEL / 2), (mean + unseen, variance + unseen**2, 1 - LEVEL / 2))
    return [float(v / m * gammaincinv(m**2 / v, tail)) if v > 0 else 0.0 for m, v, tail in ends]


def cautions_apart(table: Table, test: Table) -> Iterator[str]:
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
