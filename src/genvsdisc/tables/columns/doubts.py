"""Signs that a table does not mean what it seems to. A doubt changes no value: it warns or refuses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from shlex import quote

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.features import Features
from genvsdisc.tables.columns.numerals import OTHER, read_number
from genvsdisc.tables.words import ERROR_CELLS, counted, listing, means_missing

# -9, 99, 998, 8888, -999.9 and their like.
CODE = re.compile(r"-[1789]|9|-?(?:9+[789]|77+|88+|9{2,}\.(?:9+|25))")
_DATE_WORD = re.compile(r"date|datum|fecha|dob|birth|(?:\b|_)(?:day|dt)(?:\b|_)", re.IGNORECASE)
_FEWEST_ROWS = 12
_WIDEST_LONG_TABLE = 40


def doubts(features: Features, y: Ints, subjects: Ints | None, options: TableOptions) -> Iterator[str]:
    """The warnings about the features as they were read, before any logarithm."""
    yield from _long_format(features, y, subjects, options)
    yield from _codes_for_missing(features)
    yield from _zeros_among_intensities(features, options)
    yield from _error_cells(features, options)
    yield from _stray_commas(features)
    yield from _serial_numbers(features, options)
    yield from _repeated_identifiers(features, subjects)
    yield from _label_over_again(features, y)
    yield from _flattening_offset(features, options)


def _undeclared(features: Features, among: Bools | bool = True) -> Iterator[tuple[int, Floats]]:
    """Each numeric column that --numeric does not vouch for, with its values."""
    for k in np.flatnonzero(features.numeric & among).tolist():
        if (j := features.columns[k]) not in features.declared:
            yield j, features.X[:, k]


def _titles(features: Features, columns: Iterable[int]) -> str:
    return listing(map(features.grid.title, columns))


def _long_format(features: Features, y: Ints, subjects: Ints | None, options: TableOptions) -> Iterator[str]:
    """A line for each sample and assay, either of which decides nearly all columns but the one of values."""
    grid, rows = features.grid, len(y)
    if grid.turned or len(grid.names) > _WIDEST_LONG_TABLE:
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
    """An extreme value far from the rest of its column, which is spelt like a code or repeats where others do not."""
    X, found = features.X, defaultdict(list)
    ends = np.stack([np.fmin.reduce(X), np.fmax.reduce(X)])
    coded = np.isin(ends, [value for value in np.unique(ends).tolist() if CODE.fullmatch(f"{value:.10g}")])
    repeated = (ends != 0) & ((ends[:, None] == X).sum(axis=1) > 2)
    for j, column in _undeclared(features, (coded | repeated).any(axis=0)):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        for end in {0, len(values) - 1} if len(values) > 2 else ():
            if _stands_apart(values, counts, end):
                found[values[end]].append((j, counts[end]))
    for value, columns in found.items():
        cells, reach = sum(count for _, count in columns), max(2, abs(value) // 50)
        # Among thousands of counts some are 999 by chance, and then about as many are 998 or 1,001.
        if value > 0 and cells <= 3 * ((abs(X - value) <= reach) & (value != X)).sum() / (2 * reach):
            continue
        title, code = features.grid.title(columns[0][0]), f"{value:.10g}"
        yield (
            f"{code} may be a code for a missing value: it lies far from the rest in {counted(cells, 'cell')} of "
            f"{_titles(features, (j for j, _ in columns))}, and was read as a number. If it is a code, add --missing "
            f"{code}, or --missing {quote(f'{title}={code}')} for one column; if not, add --numeric {quote(title)}."
        )


def _stands_apart(values: Floats, counts: Ints, end: int) -> bool:
    """``values`` are a column's distinct ones. The less a code is repeated or spelt like one, the wider its gap."""
    value, count = values[end], counts[end]
    coded = bool(CODE.fullmatch(f"{value:.10g}"))
    # A column may have several codes, such as -8 and -9.
    near = abs(values - value) <= (2 if coded and abs(value) > 1 else 0)
    rest = values[~near]
    if len(rest) < 2 or value == 0:
        return False
    gap, spread = abs(rest[:, None] - values[near]).min(), np.ptp(rest)
    if not coded:
        untied = len(values) >= max(_FEWEST_ROWS, (counts.sum() - count) / 2)
        return bool(count > 2 and untied and gap > 3 * spread)
    if value == -1:
        return bool(count > 1 and rest[0] > 0 and rest[-1] != 1 and gap > 3 * spread / len(rest))
    if value < 0 <= rest[0]:
        return bool(gap > 3 * spread / len(rest) or value < -90)
    if abs(value) < 10:
        return bool(count > 1 and gap >= spread)
    return bool(gap > (spread if count == 1 else spread / 3))


def _zeros_among_intensities(features: Features, options: TableOptions) -> Iterator[str]:
    """Zeros in a table that has no small values, as counts would."""
    X, numeric = features.X, features.numeric
    zeros = [j for j, _ in _undeclared(features, (X == 0).any(axis=0))]
    if not zeros or options.log_offset is not None or numeric.sum() < 3 or (X < 0).any():
        return
    floor, ceiling = np.quantile(positive, [0.01, 0.99]) if len(positive := X[(X > 0) & numeric]) else (0, 0)
    # The second test is for intensities that are logged already.
    if floor >= (100 if options.log else 1000) or 10 <= floor >= ceiling / 3:
        yield (
            f"zeros may mean 'not detected': {_titles(features, zeros)} had some, while nearly all other values are "
            f"above {floor:,.0f}. They were read as measurements. If they are missing, add --missing 0; if not, "
            f"{'give a --log-offset' if options.log else 'name the features with --numeric'}."
        )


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


def _stray_commas(features: Features) -> Iterator[str]:
    """A few cells such as 1,234 that lie among their neighbours only if they are read the other way."""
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
        yield (
            f"a number does not suit its neighbours: {'; '.join(found[:3])}. Correct such a cell, or name its "
            "text with --missing; if it was read rightly, name the feature with --numeric."
        )


def _serial_numbers(features: Features, options: TableOptions) -> Iterator[str]:
    grid, X = features.grid, features.X
    if grid.turned or len(X) < _FEWEST_ROWS:
        return
    others = X[:, 1:101]
    whole, highest = (others == others.round()).all(axis=0), others.max(axis=0)
    large_counts = 2 * (whole & (highest > 100)).sum() > len(whole) or (whole.all() and (highest > 1000).sum() > 2)
    rising, shaped, dates = [], [], []
    for j, column in _undeclared(features):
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
            yield (
                f"the numbers in {_titles(features, columns)} look like {what}, and were used as features. Leave such "
                f"a column out with --drop {quote(grid.title(columns[0]))}, or name a measurement with --numeric."
            )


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


def _repeated_identifiers(features: Features, subjects: Ints | None) -> Iterator[str]:
    for j in [j for j, kind in features.left_out.items() if subjects is None and kind.startswith("identifiers")]:
        given = [text for text in features.grid.texts(j) if not means_missing(text)]
        if (repeats := len(given) - len(set(given))) and len(set(given)) > 1:
            yield (
                f"{features.grid.title(j)!r} repeats itself in {counted(repeats, 'row')}. If such rows come from "
                "one subject, name the column with --group, or the errors will be too low."
            )


def _label_over_again(features: Features, y: Ints) -> Iterator[str]:
    """Features that have one value in each class, and another in some other class."""
    typical = features.X[np.unique(y, return_index=True)[1]]
    suspects = np.flatnonzero(np.ptp(typical, axis=0) > 0)
    for row, label in zip(features.X, y, strict=True):
        suspects = suspects[row[suspects] == typical[label, suspects]]
    if len(suspects) and len(y) > _FEWEST_ROWS:
        titles = _titles(features, (features.columns[k] for k in suspects))
        yield f"the label over again: {titles}. If so, leave it out with --drop."


def _flattening_offset(features: Features, options: TableOptions) -> Iterator[str]:
    X, numeric = features.X, features.numeric
    if not options.log or options.log_offset is not None or not ((X == 0) & numeric).any():
        return
    positive = X[(X > 0) & numeric]
    if len(positive) and (np.median(positive) < 0.1 or positive.min() < positive.max() <= 1):
        yield (
            f"--log adds 1 because of the zeros, and so hardly changes values as small as these, whose median is "
            f"{np.median(positive):.2g}. Add --log-offset {positive.min() / 2:.1g}, about half of the least above zero."
        )
