"""Data checks: signs that a table does not mean what it seems to.

Good evidence that the result would be wrong is refused, with the flag that settles it. Weak evidence gives a warning.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from shlex import quote

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import OTHER, read_number
from genvsdisc.tables.features import Features
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.words import ERROR_CELLS, counted, listing

# -9, 99, 998, 8888, -999.9 and their like.
CODE = re.compile(r"-[1789]|9|-?(?:9+[789]|77+|88+|9{2,}\.(?:9+|25))")
_DATE_WORD = re.compile(r"date|datum|fecha|dob|birth|(?:\b|_)(?:day|dt)(?:\b|_)", re.IGNORECASE)
_FEWEST_ROWS = 12
_FEWEST_INTENSITIES = 5
_WEAK, _GOOD = 1, 2
_WIDE = 40


def check_features(features: Features, y: Ints, subjects: Ints | None, options: TableOptions) -> Iterator[str]:
    """Check the features as they were read, before any logarithm, and give the warnings."""
    _refuse_stray_commas(features)
    yield from _long_format(features, y, subjects, options)
    yield from _codes_for_missing(features)
    yield from _zeros_for_missing(features, options)
    yield from _error_cells(features, options)
    yield from _serial_numbers(features, y, options)
    yield from _label_over_again(features, y)
    _refuse_flattening_offset(features, options)


def _undeclared(features: Features, among: Bools | bool = True) -> Iterator[tuple[int, Floats]]:
    """Yield each numeric column that --numeric does not vouch for, with its values."""
    for k in np.flatnonzero(features.numeric & among).tolist():
        if (j := features.columns[k]) not in features.declared:
            yield j, features.X[:, k]


def _long_format(features: Features, y: Ints, subjects: Ints | None, options: TableOptions) -> Iterator[str]:
    """Refuse a table with a line for each sample and assay, or warn of one if the subjects are named."""
    grid, rows = features.grid, len(y)
    if grid.turned or len(grid.names) > _WIDE:
        return
    worded = {*features.left_out, *(features.columns[k] for k in features.levels)} - features.declared
    keys = {grid.title(j): np.unique(grid.texts(j), return_inverse=True)[1] for j in sorted(worded)}
    keys |= {} if subjects is None else {str(options.group): subjects}
    keys = {name: key for name, key in keys.items() if 3 <= key.max() + 1 <= rows / 3}

    def decides(key: Ints, values: Floats | Ints) -> bool:
        return np.array_equal(values[np.unique(key, return_index=True)[1]][key], values, equal_nan=True)

    for (index, sample), (across, assay) in permutations(keys.items(), 2):
        samples, assays = sample.max() + 1, assay.max() + 1
        if not (0.7 * samples * assays <= rows == len(np.unique(sample * assays + assay)) and decides(sample, y)):
            continue
        free = [
            k for k, column in enumerate(features.X.T) if not decides(sample, column) and not decides(assay, column)
        ]
        values = [grid.title(features.columns[k]) for k in free if k not in features.levels]
        # Many assays come with a column or two of quality checks.
        if values and len(free) <= (1 if assays < 20 else 4):
            message = (
                f"the table is long: each {index!r} has a line for each {across!r}. Make it wide with pandas: "
                f"frame.pivot(index={[index, options.label]}, columns={across!r}, values={values[0]!r}).to_csv("
                f"'wide.csv'). If each line is a sample after all, add --categorical {quote(across)}."
            )
            if subjects is None:
                raise InputError(message)
            yield message
            return


def _codes_for_missing(features: Features) -> Iterator[str]:
    """Refuse or warn of an extreme value that is spelt like a code, or repeats where others do not."""
    X, found = features.X, defaultdict(list)
    ends = np.stack([np.fmin.reduce(X), np.fmax.reduce(X)])
    coded = np.isin(ends, [value for value in np.unique(ends).tolist() if CODE.fullmatch(f"{value:.10g}")])
    repeated = (ends != 0) & ((ends[:, None] == X).sum(axis=1) > 2)
    for j, column in _undeclared(features, (coded | repeated).any(axis=0)):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        for end in {0, len(values) - 1} if len(values) > 2 else ():
            if evidence := _evidence_of_code(values, counts, end):
                found[values[end]].append((evidence, features.grid.title(j), counts[end]))
    weak = []
    for value, columns in found.items():
        evidence, titles, counts = zip(*sorted(columns, reverse=True), strict=True)
        if message := code_message(X, value, sum(counts), titles):
            if evidence[0] == _GOOD:
                raise InputError(message)
            weak.append(message)
    yield from weak[:1]


def code_message(X: Floats, value: float, cells: int, titles: Sequence[str]) -> str | None:
    """Return what to say of a value that lies far from the rest of some columns; None if it may do so by chance."""
    # Among thousands of measurements some are 999 or −9, and then about as many are 998 or −10.
    reach = max(2, abs(value) // 50)
    nearby = (abs(X - value) <= reach) & (value != X)
    if nearby.any(axis=0).sum() > 3 and cells <= 3 * nearby.sum() / (2 * reach):
        return None
    title, code = titles[0], f"{value:.10g}"
    return (
        f"{code} may be a code for a missing value: it lies far from the rest in {counted(cells, 'cell')} of "
        f"{listing(titles)}. If it is a code, add --missing {code}, or --missing {quote(f'{title}={code}')} for one "
        f"column; if not, add --numeric {quote(title)}."
    )


def _evidence_of_code(values: Floats, counts: Ints, end: int) -> int:
    """Return the evidence that an ``end`` of a column's distinct ``values`` is a code.

    The less a code is repeated or spelt like one, the wider its gap must be.
    """
    value, count = values[end], counts[end]
    coded = bool(CODE.fullmatch(f"{value:.10g}"))
    # A column may have several codes, such as -8 and -9.
    near = abs(values - value) <= (2 if coded and abs(value) > 1 else 0)
    rest = values[~near]
    if len(rest) < 2 or value == 0 or (coded and 0 < value < rest[0]):
        return 0
    gap, spread = abs(rest[:, None] - values[near]).min(), np.ptp(rest)
    spaced = gap > 3 * spread / len(rest)
    if not coded:
        untied = len(values) >= max(_FEWEST_ROWS, (counts.sum() - count) / 2)
        return _GOOD if count > 2 and untied and gap > 3 * spread else 0
    if value == -1:
        apart = count > 1 and rest[0] > 0 and rest[-1] != 1 and spaced
    elif value < 0 <= rest[0]:
        apart = spaced or value < -90
    elif abs(value) < 10:
        apart = count > 1 and gap >= spread
    else:
        apart = gap > max(spread if count == 1 else spread / 3, 3)
    if not apart:
        return 0
    # The end of a long tail lies far from the rest by nature, and may well be capped at 99999.
    long_tail = value > 0 and np.median(np.repeat(rest, counts[~near])) - rest[0] < spread / 10
    good = gap > 3 * spread or value < -90 <= 0 <= rest[0]
    good |= count > 1 and not long_tail and gap >= spread / (10 if value < 0 <= rest[0] else 3)
    return _GOOD if good and counts.sum() >= _FEWEST_ROWS else _WEAK


def _zeros_for_missing(features: Features, options: TableOptions) -> Iterator[str]:
    """Refuse zeros in a table that has no small values. Warn of a spike at zero far below a column's values."""
    X, numeric = features.X, features.numeric
    zeros = dict(_undeclared(features, (X == 0).any(axis=0) & ~(X < 0).any(axis=0)))
    if not zeros or options.log_offset is not None:
        return
    floor, ceiling = np.quantile(positive, [0.01, 0.99]) if len(positive := X[(X > 0) & numeric]) else (0, 0)
    # The second test is for intensities that are logged already.
    intensities = floor >= (100 if options.log else 1000) or 10 <= floor >= ceiling / 3
    if intensities and len(zeros) >= _FEWEST_INTENSITIES:
        raise InputError(
            f"zeros may mean 'not detected': {features.grid.titles(zeros)} have some, while nearly all other values "
            f"are above {floor:,.0f}. If they are missing, add --missing 0; if not, "
            f"{'give a --log-offset' if options.log else 'name the features with --numeric'}."
        )
    # In a wide table some features look so by chance.
    if spikes := list(zeros) if intensities else _spikes(zeros) if numeric.sum() <= _WIDE else []:
        title = features.grid.title(spikes[0])
        yield (
            f"zeros lie far below the other values of {features.grid.titles(spikes)}, and were read as measurements. "
            f"If they mean 'not measured', add --missing {quote(f'{title}=0')} for each; "
            f"if not, --numeric {quote(title)}."
        )


def _spikes(columns: dict[int, Floats]) -> list[int]:
    """Return the columns with a spike at zero, unless most of those that are zero in the very same rows have none."""
    rows = {j: (column == 0).tobytes() for j, column in columns.items()}
    spiked = {j: _spike_at_zero(column) for j, column in columns.items()}
    return [j for j in columns if spiked[j] and np.mean([spiked[k] for k in columns if rows[k] == rows[j]]) >= 0.5]


def _spike_at_zero(column: Floats) -> bool:
    """Return whether zeros repeat, while the other values thin out well before they reach zero."""
    positive = column[column > 0]
    if (column == 0).sum() < 3 or len(distinct := np.unique(positive)) < 2 * _FEWEST_ROWS:
        return False
    low, quartile = np.quantile(positive, [0.05, 0.25])
    return bool(low > quartile - low and distinct[0] > 3 * np.median(np.diff(distinct)))


def _error_cells(features: Features, options: TableOptions) -> Iterator[str]:
    grid, found = features.grid, defaultdict(list)
    for j in np.array(features.columns)[np.isnan(features.X).any(axis=0)].tolist():
        texts = grid.texts(j)
        for error in sorted(ERROR_CELLS.intersection(texts).difference(grid.missing_marks(j, options.missing))):
            found[error].append(grid.place(texts.index(error), j))
    for error, places in found.items():
        yield (
            f"a formula failed with {error} at {places[0]}, and every such cell was read as a missing value. "
            f"Mend the formula, or accept that with --missing {quote(error)}."
        )


def _refuse_stray_commas(features: Features) -> None:
    """Refuse a few cells such as 1,234 that lie among their neighbours only if they are read the other way."""
    grid, mark, found = features.grid, features.mark, []
    for j, values in _undeclared(features):
        texts = grid.written(j)
        joined = "".join(texts)
        for sign in {",", OTHER[mark]}:
            if not 0 < joined.count(sign) <= len(texts) / 4:
                continue
            marked = np.array([sign in text for text in texts])
            rest = abs(values[~marked & (abs(values) > 0)])
            if len(rest) < (3 if (rest % 1).any() else 20):
                continue
            for i in np.flatnonzero(marked & ~np.isnan(values)).tolist():
                other = abs(read_number(texts[i], OTHER[mark]) or 0)
                if rest.min() / 3 < other < 3 * rest.max() and not rest.min() / 30 < abs(values[i]) < 30 * rest.max():
                    found.append(f"{grid.place(i, j)} holds {texts[i]!r}, read as {values[i]:g} but likelier {other:g}")
    if found:
        raise InputError(
            f"a number does not suit its neighbours: {'; '.join(found[:3])}. Correct such a cell, or name its "
            "text with --missing; if it is right, name the feature with --numeric."
        )


def _serial_numbers(features: Features, y: Ints, options: TableOptions) -> Iterator[str]:
    grid, X = features.grid, features.X
    if grid.turned or len(X) < _FEWEST_ROWS:
        return
    others = X[:, 1:101]
    whole, highest = (others == others.round()).all(axis=0), others.max(axis=0)
    large_counts = 2 * (whole & (highest > 100)).sum() > len(whole) or (whole.all() and (highest > 1000).sum() > 2)
    undeclared = dict(_undeclared(features))
    rising, shaped, dates = [], [], []
    for j, column in undeclared.items():
        values = column[~np.isnan(column)]
        if len(values) < _FEWEST_ROWS or not np.ptp(values):
            continue
        # A spreadsheet counts days from 1900, so these are the years from 1913 to 2064.
        if values.min() > 5000 and values.max() < 60_000 and _DATE_WORD.search(grid.names[j]):
            dates.append(j)
        elif not (values % 1).any():
            first = j == features.columns[0] and not (options.id_column or options.samples)
            if (np.diff(values) > 0).all() or (np.diff(values) < 0).all():
                rising.append(j)
            elif not large_counts and _spread_like_serials(values, first):
                shaped.append(j)
    # Identifiers are few: many such columns are measurements of one kind.
    serials = [j for found in (rising, shaped) if len(found) <= 3 for j in found]
    j = features.columns[0]
    if j in serials and len(set(X[:, 0])) == len(X) and not (options.id_column or options.samples):
        raise InputError(
            f"{grid.column_place(j)} ({grid.title(j)!r}) holds whole numbers that are all different, as "
            "identifiers are. Say what it is with --id-column or --numeric."
        )
    for columns, what in ((dates, "a spreadsheet's dates"), (serials, "serial numbers or a spreadsheet's dates")):
        if columns:
            message = (
                f"the numbers in {grid.titles(columns)} look like {what}, and count as features. Leave "
                f"such a column out with --drop {quote(grid.title(columns[0]))}, or name a measurement with --numeric."
            )
            if any(_runs_of_one_class(y[np.argsort(undeclared[j], kind="stable")]) for j in columns if j not in shaped):
                raise InputError(f"{message} As it is, they give the class away.")
            yield message


def _runs_of_one_class(y: Ints) -> bool:
    """Return whether the class changes from row to row less than half as often as chance would have it."""
    return bool(2 * np.mean(y[1:] != y[:-1]) < 1 - ((np.bincount(y) / len(y)) ** 2).sum())


def _spread_like_serials(values: Floats, first: bool) -> bool:
    rows, distinct, low, high = len(values), len(np.unique(values)), values.min(), values.max()
    # Measurements this close together would tie: the expected number of ties is above 7.
    if distinct == rows and (rows * (rows - 1) > 14 * (high - low + 1) or (first and 1000 <= low > high / 10)):
        return True
    if low < 10_000 or distinct < rows / 4 or not (values % 10).any():
        return False
    # Measurements thin out towards their ends; serial numbers fill a narrow range, or all numbers of one length.
    even = values.std() > (high - low) / 4.2
    one_length = len(str(int(low))) == len(str(int(high))) >= 6 and high > 5 * low and np.median(values) > 0.45 * high
    return bool(even and (high < 1.1 * low or one_length))


def _label_over_again(features: Features, y: Ints) -> Iterator[str]:
    """Refuse or warn of features that have one value in each class, and another in some other class."""
    typical = features.X[np.unique(y, return_index=True)[1]]
    # Row by row the candidates dwindle at once, and no copy of the table is made.
    matching = np.flatnonzero(np.ptp(typical, axis=0) > 0)
    for row, label in zip(features.X, y, strict=True):
        matching = matching[row[matching] == typical[label, matching]]
    suspects = [k for k in matching if features.columns[k] not in features.declared]
    if suspects and len(y) > _FEWEST_ROWS:
        message = (
            f"the label over again: {features.grid.titles(features.columns[k] for k in suspects)}. If so, leave it out "
            "with --drop; if it is known before the class is, name it with --numeric or --categorical."
        )
        # In a wide table of few rows, some feature may match the classes by chance.
        chance = np.log(features.X.shape[1]) + np.bincount(y) @ np.log(np.bincount(y) / len(y))
        if chance < np.log(1e-4) and any(len(set(typical[:, k])) == len(typical) for k in suspects):
            raise InputError(f"a feature is {message}")
        yield message


def _refuse_flattening_offset(features: Features, options: TableOptions) -> None:
    X, numeric = features.X, features.numeric
    if not options.log or options.log_offset is not None or not ((X == 0) & numeric).any():
        return
    positive = X[(X > 0) & numeric]
    if len(positive) and (np.median(positive) < 0.1 or positive.min() < positive.max() <= 1):
        raise InputError(
            f"--log would add 1 because of the zeros, and hardly change values as small as these, whose median is "
            f"{np.median(positive):.2g}. Add --log-offset {positive.min() / 2:.1g}, about half of the least above zero."
        )
