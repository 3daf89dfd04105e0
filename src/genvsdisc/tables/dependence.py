"""Rows that are not independent, judged by their values: the rows of one subject, and rows in time order.

A random split puts such rows on both sides, so that a classifier seems to learn the class when it has only learnt the
subject. Both checks go by the features' ranks less their class means, so a table that is sorted by class is ordinary.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from shlex import quote
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import are_dates, holds_sentences, named_like_identifier
from genvsdisc.tables.features import Features
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import TRAINING_SUBJECTS
from genvsdisc.tables.sample_sheet import all_numerals
from genvsdisc.tables.samples import Samples
from genvsdisc.tables.table import WARNING, Table
from genvsdisc.tables.words import counted, in_order, listing, means_missing, name_key

_MOST_FEATURES, _MOST_CELLS, _MOST_NUMBERED = 200, 2_000_000, 50
# Many subjects are at least this many, of which none has more than this share of the rows.
_MANY, _LARGEST_SHARE = 10, 0.2
_FEWEST_NAMED, _MOST_VISITS = 6, 20
# The evidence that is asked for: a z-score, and a probability.
_Z, _CHANCE = 4.0, 1e-4
# The intraclass correlation from which rows are alike.
_ALIKE = 0.5
# The lag-1 autocorrelations that give a warning and a refusal. They inflate a mean's variance 2.3 and 3.4 times.
_SUSPECT, _DEPENDENT = 0.4, 0.55
_INSIST = "If the rows are independent, add --group none."

Kind = Literal["identifiers", "words", "numbers"]
# A row's chance goes by this many of its rarest values: over many correlated features the product would be too small.
_TELLING_VALUES = 16
_MARGIN = 4


class Column(NamedTuple):
    """A column that may name subjects or give the rows' order. ``feature`` is its index, if it is one."""

    title: str
    texts: list[str]
    kind: Kind
    feature: int | None = None
    dropped: bool = False


class _Clusters(NamedTuple):
    """How alike the rows are that share a column's value.

    Attributes
    ----------
    correlation : the intraclass correlation of the other features; 0 unless it is significant.
    nested : whether each value occurs in one class only, beyond chance.
    linked : whether rows agree in their class much more often if they share a value.
    fewest : the number of values in the class that has the fewest.
    """

    column: Column
    codes: Ints
    correlation: float
    nested: bool
    linked: bool
    fewest: int


def columns_to_check(samples: Samples, features: Features, options: TableOptions) -> list[Column]:
    """Return the columns of words or whole numbers, but for those whose use the user has given."""
    beside = samples.plain or samples.grid.turned or features.grid.sparse
    given = [options.label, options.text, options.split_column, *options.adjust, *options.categorical, *options.numeric]
    columns = []
    for grid in [samples.described] if beside else [samples.described, samples.grid]:
        own = grid.names is features.grid.names
        index, left_out = ({j: k for k, j in enumerate(features.columns)}, features.left_out) if own else ({}, {})
        numeric = [j for j, k in index.items() if features.numeric[k]]
        # A wide table has its identifiers at one end.
        skipped = {*grid.find_all(given), *(numeric[5:-5] if len(numeric) > _MOST_NUMBERED else ())}
        dropped = grid.find_all(options.drop)
        for j, name in enumerate(grid.names):
            if j in skipped or (j in index and (features.X[:, index[j]] % 1 > 0).any()):
                continue
            texts, holds = grid.texts(j), left_out.get(j, "")
            named = holds.startswith(("identifiers", "row numbers", "the index"))
            named |= j not in index and named_like_identifier(name)
            numbers = j in numeric or (j not in index and all_numerals(texts) and not are_dates(texts))
            kind: Kind = "identifiers" if named else "numbers" if numbers else "words"
            if not (holds.endswith("free text") and holds_sentences(texts, 4)):
                columns.append(Column(grid.title(j), texts, kind, index.get(j), j in dropped))
    return columns


def find_subjects(table: Table, columns: Sequence[Column], notes: list[str]) -> tuple[Column, Ints] | None:
    """Return the column that plainly names subjects, with a code for each row.

    Without one, refuse a column that only may, and rows that depend on their neighbours.
    """
    features, ranks = _ranks(table)
    residuals = _residuals(ranks, table.y, np.ones((len(ranks), 1)))
    found = [_clusters(column, table.y, residuals, features != column.feature) for column in columns]
    repeating = [clusters for clusters in found if clusters is not None]
    if plain := list(filter(_plainly_subjects, repeating)):

        def rank(clusters: _Clusters) -> tuple[bool, int]:
            return not (clusters.nested or clusters.correlation), get_args(Kind).index(clusters.column.kind)

        best = min(plain, key=lambda clusters: (rank(clusters), clusters.codes.max()))
        for other in plain:
            crossed = len(set(zip(other.codes, best.codes, strict=True))) > other.codes.max() + 1
            if crossed and rank(other) == rank(best) and not rank(best)[0]:
                raise InputError(
                    f"rows are alike if they share {best.column.title!r}, and also if they share "
                    f"{other.column.title!r}. Name the column of subjects with --group. {_INSIST}"
                )
        notes.append(
            f"{best.column.title!r} was taken to name {counted(best.codes.max() + 1, 'subject')}, so it is no feature, "
            f"and each one's rows stay together in every split and test. {_INSIST}"
        )
        return best.column, best.codes
    if possible := list(filter(_perhaps_subjects, repeating)):
        raise InputError(_refusal(max(possible, key=lambda clusters: clusters.correlation)))
    if named := [clusters.column.title for clusters in repeating if clusters.column.kind == "identifiers"]:
        notes.append(
            f"{WARNING}values repeat in {listing(named)}. If they name subjects, add --group {quote(named[0])}."
        )
    _check_order(table, columns, features, ranks, notes)
    return None


def _many(clusters: _Clusters) -> bool:
    sizes = np.bincount(clusters.codes)
    return len(sizes) >= _MANY and sizes.max() <= _LARGEST_SHARE * sizes.sum()


def _plainly_subjects(clusters: _Clusters) -> bool:
    column, sizes = clusters.column, np.bincount(clusters.codes)
    if clusters.fewest <= TRAINING_SUBJECTS or (column.kind == "numbers" and column.feature is not None):
        return False
    if column.kind == "identifiers":
        return clusters.nested or (len(sizes) >= _FEWEST_NAMED and sizes.max() < sizes.sum() / 2)
    visits = clusters.correlation >= _ALIKE and sizes.mean() <= _MOST_VISITS
    return _many(clusters) and (visits or (clusters.nested and clusters.correlation > 0))


def _perhaps_subjects(clusters: _Clusters) -> bool:
    column, sizes = clusters.column, np.bincount(clusters.codes)
    if column.dropped or clusters.fewest < 2:
        return False
    leaks = _many(clusters) and clusters.linked and clusters.correlation >= _ALIKE
    if column.kind == "numbers" and column.feature is not None:
        # A measurement that parts the classes has its ties in one class too.
        odd = clusters.linked or clusters.correlation > 0 or sizes.min() == sizes.max()
        return leaks or (_many(clusters) and clusters.nested and odd)
    if clusters.nested:
        return column.feature is not None or clusters.correlation > 0
    return leaks


def _refusal(clusters: _Clusters) -> str:
    column, name = clusters.column, quote(clusters.column.title)
    signs = compress(["have one class", "have similar features"], [clusters.nested, clusters.correlation > 0])
    remedy = f"If it names subjects, add --group {name}."
    if clusters.fewest <= TRAINING_SUBJECTS:
        remedy = f"If it names subjects, there are too few for --group: each class needs {TRAINING_SUBJECTS + 1}."
    flag = "--drop" if column.feature is None else "--numeric" if column.kind == "numbers" else "--categorical"
    return (
        f"rows that share one of the {clusters.codes.max() + 1:,} values of {column.title!r} {' and '.join(signs)}, as "
        f"one subject's rows do, and random splits would make the errors too low. {remedy} If not, add {flag} {name}."
    )


def _clusters(column: Column, y: Ints, residuals: Floats, others: Bools) -> _Clusters | None:
    """Compare pairs of rows that share a value with pairs of neighbouring values, which a measurement makes alike."""
    key = {text: name_key(text) for text in set(column.texts) if not means_missing(text)}
    code = {name: index for index, name in enumerate(in_order(key.values()))}
    codes = np.array([code[key[text]] if text in key else -1 for text in column.texts])
    rng = np.random.default_rng(0)
    rows = np.lexsort((rng.random(len(y)), codes))[(codes < 0).sum() :]
    tied, starts = np.diff(codes[rows]) == 0, np.searchsorted(codes[rows], np.arange(len(code) + 1))
    if len(code) < 2 or tied.sum() <= (0 if column.kind == "identifiers" else len(y) / 5):
        return None
    first, same = rows[:-1][tied], rows[1:][tied]
    following = (codes[first] + 1) % len(code)
    other = rows[rng.integers(starts[following], starts[following + 1])]
    near, far = ((residuals[first] - residuals[second]) ** 2 @ others for second in (same, other))
    # Copies of a row stay together anyway.
    gaps, far = (far - near)[near > 0], far[near > 0]
    alike = len(gaps) >= _MANY and gaps.mean() * np.sqrt(len(gaps)) > _Z * gaps.std()
    agreeing, by_chance = np.mean(y[first] == y[same]), ((np.bincount(y) / len(y)) ** 2).sum()
    nested = agreeing == 1 and len(code) > y.max() + 1 and by_chance ** (len(gaps) or len(first)) < _CHANCE
    linked = agreeing - np.mean(y[first] == y[other]) > (1 - by_chance) / 3
    # A row without a value is a subject of its own.
    codes[codes < 0] = len(code) + np.arange((codes < 0).sum())
    fewest = min(len(np.unique(codes[y == label])) for label in np.unique(y))
    return _Clusters(
        column, codes, float(gaps.mean() / far.mean()) if alike else 0.0, bool(nested), bool(linked), fewest
    )


def _ranks(table: Table) -> tuple[Ints, Floats]:
    """Return some features that vary, and their ranks. A missing value has none."""
    width = min(_MOST_FEATURES, max(_MOST_CELLS // len(table.y), 10))
    if table.sparse:
        features = np.argsort(-np.bincount(table.X.indices), kind="stable")[:width]
    else:
        features = np.flatnonzero(np.less(*table.extremes))
        features = features[:: len(features) // width + 1]
    ranks = table.X[:, features].toarray() if table.sparse else table.X[:, features]
    for column in ranks.T:
        ordered = np.sort(column)
        column[:] = np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right") + 0 * column
    return features, ranks / 2


def _residuals(ranks: Floats, y: Ints, Z: Floats) -> Floats:
    """Return the standardised residuals of a regression on ``Z`` in each class. A gap takes the class's mean."""
    residuals = np.empty_like(ranks)
    for rows in (y == label for label in np.unique(y)):
        known = ~np.isnan(ranks[rows])
        centred = known * np.nan_to_num(ranks[rows] - np.nansum(ranks[rows], axis=0) / np.maximum(known.sum(axis=0), 1))
        residuals[rows] = centred - Z[rows] @ np.linalg.lstsq(Z[rows], centred)[0]
    deviations = residuals.std(axis=0)
    return residuals / np.where(deviations > 1e-6, deviations, np.inf)


def _check_order(table: Table, columns: Sequence[Column], features: Ints, ranks: Floats, notes: list[str]) -> None:
    """Refuse rows that resemble their neighbours in class and features, in the file or by a column of times."""
    measured = table.numeric[features] & np.array([len(np.unique(column)) >= _MANY for column in ranks.T], bool)
    if not measured.any():
        return
    for what, order in _orders(columns, len(ranks)):
        correlations = _autocorrelations(ranks[order], table.y[order])[measured]
        usual, noise = np.quantile(correlations, 0.75), 3 / np.sqrt(len(order))
        cause = f"{what}, neighbouring rows share their class and have similar values"
        remedy = f"Name each subject or long stretch of time in a column, and give that with --group. {_INSIST}"
        if usual > max(_DEPENDENT, noise):
            raise InputError(
                f"{cause} (autocorrelation {usual:.2f}), as in a time series or repeated measurements. Random splits "
                f"would make the errors too low, and features would seem to differ. {remedy}"
            )
        least = max(_SUSPECT, noise)
        if len(few := features[measured][correlations > (least if usual > least else max(0.8, 2 * noise))]):
            notes.append(f"{WARNING}{cause} of {listing(table.feature_names[j] for j in few)}. {remedy}")
            return


def _orders(columns: Sequence[Column], rows: int) -> Iterator[tuple[str, Ints]]:
    yield "in the file's order", np.arange(rows)
    for title, texts, kind, *_ in columns:
        if are_dates(texts):
            import pandas as pd

            day_first = any(re.match(r"(1[3-9]|[23]\d)\D", text) for text in texts)
            times = pd.to_datetime(texts, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
            yield f"in the order of {title!r}", np.argsort(times.asi8, kind="stable")
        elif kind == "identifiers" and all(map(str.isdecimal, texts)):
            yield f"in the order of {title!r}", np.argsort(np.array(texts, float), kind="stable")


def _autocorrelations(ranks: Floats, y: Ints) -> Floats:
    """Return the lag-1 autocorrelation of each feature's residual times the centred class indicator.

    That is what inflates the variance of a difference between classes; a drift does no harm if the classes are mixed.
    The trend in a feature by which the table was sorted is taken out first. Equal neighbours do not count, since
    copies stay together anyway.
    """
    by_class = np.argsort(y, kind="stable")
    steps = np.diff(ranks[by_class], axis=0)[np.diff(y[by_class]) == 0]
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    keys = np.nan_to_num(ranks[:, np.minimum(ups, downs) <= (ups + downs) / 20][:, :3]) / len(y)
    residuals = _residuals(ranks, y, np.column_stack([np.ones(len(y)), keys, keys**2]))
    classes = np.eye(y.max() + 1)[y] - np.bincount(y) / len(y)
    products = (classes[1:] * classes[:-1]).sum(axis=1) @ (residuals[1:] * residuals[:-1] * (ranks[1:] != ranks[:-1]))
    return products / np.maximum((classes**2).sum(axis=1) @ residuals**2, 1e-9)


def group_copies(X: Any, y: Ints, subjects: Ints | None, notes: list[str]) -> Ints | None:
    """Return groups that hold each subject's rows and each row's copies.

    In a discrete table a new sample may well equal an old one, and to keep such rows together would overstate the
    error. So rows are copies only if chance explains neither them nor the number of repeats in the table.
    """
    first: dict[tuple[int, int], int] = {}
    original = np.array([first.setdefault((y[i], hash(row)), i) for i, row in enumerate(rows_as_bytes(X))])
    sizes = np.bincount(original, minlength=len(y))
    if len(first) == len(y):
        return subjects
    chance = _chance_of_a_twin(X, y)
    copies = (original != np.arange(len(y))) & (chance < 1 / 2)
    # Unlike copying, chance also makes twins of different classes, however the features depend on one another.
    across_classes = len(first) - len({row for _, row in first})
    if (sizes > 1).sum() <= _MARGIN * (chance[sizes > 0].sum() + across_classes) or not copies.any():
        repeats = counted(len(y) - len(first), "row")
        notes.append(f"{repeats} equalled an earlier row, as happens by chance with so few values, and stayed in.")
        return subjects
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    notes.append(f"{counted(int(copies.sum()), 'row')} copied an earlier row. Copies stay together in every split.")
    groups = np.arange(len(y)) if subjects is None else subjects
    links = coo_array((copies[copies], (groups[copies], groups[original[copies]])), shape=(len(y), len(y)))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def rows_as_bytes(X: Any) -> Iterator[bytes]:
    if isinstance(X, np.ndarray):
        return (row.tobytes() for row in X)
    return (X.indices[start:end].tobytes() + X.data[start:end].tobytes() for start, end in pairwise(X.indptr))


def _chance_of_a_twin(X: Any, y: Ints) -> Floats:
    """Return the chance that another row of the class equals each row, were the features independent."""
    from scipy.sparse import csr_array

    chance = np.empty(len(y))
    for label in np.unique(y):
        rows = X[y == label]
        if isinstance(rows, np.ndarray):
            # Each value becomes a stored entry. A sparse row's zeros are its commonest values, and are left out.
            rows = csr_array(np.unique(rows, return_inverse=True)[1].reshape(rows.shape) + 1)
        _, entry, counts = np.unique(rows.indices + 1j * rows.data, return_inverse=True, return_counts=True)
        shares = np.split(counts[entry] / rows.shape[0], rows.indptr[1:-1])
        chance[y == label] = [-np.expm1(-len(shares) * np.sort(row)[:_TELLING_VALUES].prod()) for row in shares]
    return chance
