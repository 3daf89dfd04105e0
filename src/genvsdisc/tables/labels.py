"""The columns that describe the rows: classes, subjects, covariates and the test set."""

import re
from collections import Counter
from collections.abc import Sequence
from shlex import quote

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import OTHER, decimal_mark, read_number, read_numbers
from genvsdisc.tables.data_checks import CODE
from genvsdisc.tables.grid import Grid, as_text, check_levels
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.samples import Samples
from genvsdisc.tables.words import (
    BLANK,
    NOT_STATED,
    common_spellings,
    counted,
    find_levels,
    find_name,
    in_order,
    is_one_of,
    listing,
    means_missing,
    name_key,
    plain,
    require_name,
    split_mark,
)

MOST_CLASSES = 50
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_TICKS = {"x", "×", "✓", "✔", "√", "☑", "✗", "*", "+", "1", "y", "yes", "true", "checked"}
# A word for missing that labels this many rows could be split as a class.
_CLASS_SIZE = 3
_BATCH = re.compile(
    r"(?:.*[ _.-])?(?:batch|plate|lane|run|site|cent(?:er|re)|lab|hospital|cohort|scanner|flow_?cell|chip|operator)"
    r"(?:[ _.-]?(?:id|no|number|name))?"
)
_MOST_NUMBERED_LEVELS = 10
_TRAIN, _TEST = {"train", "training"}, {"test", "testing", "holdout", "hold-out"}
_VALIDATION = {"val", "valid", "validation", "dev"}
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}
NO_CLASS = "with no class"


def read_labels(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> tuple[list[bool], Ints, list[str]]:
    """Return which rows to keep, their class codes, and the classes' names."""
    title, texts = grid.title(column), grid.texts(column)
    if len(marks := set(map(name_key, texts))) == 2 and "" in marks and marks & _TICKS:
        notes.append(f"{title!r} holds ticks and blanks, which are the two classes.")
        texts = [text or BLANK for text in texts]
    unlabelled = _words_for_no_label(grid, column, texts, options, notes)
    if lost := [i for i, text in enumerate(texts) if text in unlabelled]:
        places = ", ".join(map(grid.row_place, lost[:8])) + (" and more" if len(lost) > 8 else "")
        notes.append(f"Warning: left out {counted(len(lost), 'row')} {NO_CLASS} in {title!r}: {places}.")
    spelling = common_spellings((text for text in texts if text not in unlabelled), title, options.letter_case, notes)
    found = in_order(spelling.values())
    if levels := grid.orders.get(grid.names[column]):
        place = dict(zip(found, find_levels(found, levels), strict=True))
        found.sort(key=place.__getitem__)
    names = [found[require_name(name, found, "class", "--classes")[0]] for name in options.classes] or found
    if others := [name for name in found if name not in names]:
        notes.append(f"Left out the classes that --classes does not name: {listing(others)}.")
    if len(set(names)) < 2:
        held = f"only one class, {names[0]!r}" if names else "no class"
        raise InputError(f"the column {title!r} has {held}, and a comparison needs two. Check --label.")
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"the column {title!r} has {len(names):,} different values, such as {listing(names[:3])}, and the limit is "
            f"{MOST_CLASSES} classes. Name a column of classes with --label, or choose some with --classes."
        )
    if not options.classes and len(names) > 2 and (odd := _code_among_classes(names)):
        raise InputError(
            f"{odd} in {title!r} may be a code for having no class. If so, add --missing {quote(f'{title}={odd}')}; "
            "if not, list the --classes."
        )
    code = {name: index for index, name in enumerate(dict.fromkeys(names))}
    codes = np.array([code.get(spelling.get(text, ""), -1) for text in texts])
    return (codes >= 0).tolist(), codes[codes >= 0], list(code)


def _code_among_classes(names: list[str]) -> str | None:
    """Return a class such as -9 or 99, beside words or far from the other numbers."""
    numbers = {name: float(key) for name in names if (key := name_key(name)).removeprefix("-").isdecimal()}
    codes = [name for name, number in numbers.items() if abs(number) > 1 and CODE.fullmatch(name_key(name))]
    highest = max((abs(number) for name, number in numbers.items() if name not in codes), default=0)
    return next((name for name in codes if abs(numbers[name]) > 2 * highest), None)


def _words_for_no_label(grid: Grid, column: int, texts: list[str], options: TableOptions, notes: list[str]) -> set[str]:
    counts, marks = Counter(texts), grid.missing_marks(column, options.missing)
    unlabelled = {"", *(text for text in counts if is_one_of(text, marks))}
    if len(set(map(name_key, counts.keys() - unlabelled))) < 2:
        # --missing 0 is about the features where the classes are 0 and 1.
        unlabelled = {text for text in unlabelled if name_key(text) != "0"}
    if name_key(texts[-1]) in _SUMMARIES and counts[texts[-1]] == 1:
        unlabelled.add(texts[-1])
    alone = [i for i, text in enumerate(texts) if counts[text] == 1][:MOST_CLASSES]
    unlabelled |= {texts[i] for i in alone if _is_footnote(grid, i)}
    labels = [text for text in counts if text not in unlabelled]
    unclear = [text for text in labels if means_missing(text) or name_key(text) in NOT_STATED]
    certain = {name_key(text) for text in labels if text not in unclear}
    for text in unclear:
        if find_name(text, options.classes):
            continue
        if counts[text] < _CLASS_SIZE or options.classes:
            unlabelled.add(text)
        elif len(certain) < 2:
            notes.append(f"Warning: {text!r} was read as a class, since there would be no second class without it.")
        else:
            raise InputError(
                f"the label {text!r}, first at {grid.place(texts.index(text), column)}, may be a class or mean that "
                f"there is none. Leave its {counts[text]} rows out with --missing {text!r}, or list the --classes."
            )
    return unlabelled


def _is_footnote(grid: Grid, i: int) -> bool:
    stored = 0 if grid.numbers is None else (~np.isnan(grid.numbers[grid.rows[i]])).sum()
    return stored + sum(bool(text.strip()) for text in grid.cells[grid.rows[i]].tolist()) == 1


def read_groups(grid: Grid, column: int, notes: list[str]) -> Ints:
    """Return a code for each row's subject. Names that differ only in case are one subject: that can leak nothing."""
    texts = grid.texts(column)
    if "" in texts:
        raise InputError(f"{grid.place(texts.index(''), column)} names no subject. Fill it in, or leave out --group.")
    code: dict[str, int] = {}
    groups = np.array([code.setdefault(name_key(text), len(code)) for text in texts])
    merged = len(set(map(plain, texts))) > len(code)
    notes.append(
        f"{grid.title(column)!r} names {counted(len(code), 'subject')}{', however spelt' if merged else ''}; "
        "each one's rows stay together in every split."
    )
    return groups


def named_like_batch(name: str) -> bool:
    return bool(_BATCH.fullmatch(name_key(name)))


def read_covariate(name: str, texts: Sequence[str], numeric: bool | None = None) -> tuple[Floats, list[str] | None]:
    """Return numbers, or level codes and their names. Batches are often numbered, so a few whole numbers are levels."""
    given = {text for text in set(texts) if not means_missing(text)}
    for mark in () if numeric is False else OTHER:
        numbers = {text: read_number(text, mark) for text in given if not means_missing(text, among_numbers=True)}
        if numbers and None not in numbers.values():
            values = np.array([numbers.get(text, np.nan) for text in texts], float)
            values[np.isinf(values)] = np.nan
            few = len(given) <= (
                len(texts) / 2 if named_like_batch(name) else min(len(texts) / 3, _MOST_NUMBERED_LEVELS)
            )
            if numeric or not few or (values % 1 > 0).any():
                return values, None
            break
    spelling = {name_key(text): text for text in in_order(given)}
    code = {key: index for index, key in enumerate(spelling)}
    return np.array([code.get(name_key(text), np.nan) for text in texts], float), list(spelling.values())


def read_covariates(
    samples: Samples, options: TableOptions, notes: list[str]
) -> tuple[Floats | None, dict[str, list[str] | None]]:
    """Return the values of the columns to adjust for, and each one's levels."""
    columns, found = [], {}
    for name in dict.fromkeys(options.adjust):
        numeric = True if find_name(name, options.numeric) else False if find_name(name, options.categorical) else None
        values, levels = read_covariate(name, covariate_texts(samples, name, options), numeric)
        if levels is not None and (numeric or len(levels) > len(values) / 2):
            raise InputError(
                f"{name!r} is not all numbers, and has {len(levels)} values in {len(values)} rows, such as "
                f"{listing(levels[-3:])}. Correct the words among the numbers, or leave it out of --adjust."
            )
        check_levels(name, len(levels or ()), len(values))
        if np.isnan(values).any():
            raise InputError(f"{name!r} lacks a number in some row. Fill it in, or leave it out of --adjust.")
        kind = "a number (--categorical reads it as levels)" if levels is None else counted(len(levels), "level")
        notes.append(f"{name!r}, read as {kind}, is regressed out of the numeric features on the training rows.")
        columns.append(values)
        found[name] = levels
    return np.column_stack(columns) if columns else None, found


def covariate_texts(samples: Samples, name: str, options: TableOptions) -> list[str]:
    """Return the column's cells. Numbers that have a separator are written anew with a decimal point."""
    grid, j = samples.column(name, "--adjust")
    texts, marks = grid.texts(j), grid.missing_marks(j, options.missing)
    # --missing 0 is about the features where batches are numbered from 0.
    own = grid.missing_marks(j, [mark for mark in options.missing if split_mark(mark)[0]])
    marks = [mark for mark in marks if mark != "0" or mark in own]
    if gaps := [i for i, text in enumerate(texts) if means_missing(text, marks)]:
        raise InputError(f"{grid.place(gaps[0], j)} has no value to adjust for. Fill it in, or remove the row.")
    if find_name(name, options.categorical) or all(read_numbers(grid, j, mark, ())[1].any() for mark in OTHER):
        return texts
    # A sample sheet may have another decimal mark than its table.
    mark: str = options.decimal or ""
    if not mark or grid.names is not samples.grid.names:
        try:
            mark = decimal_mark(grid, [j], [])
        except InputError:
            mark = mark or decimal_mark(grid, range(len(grid.names)), [])
    values, words = read_numbers(grid, j, mark, ())
    return [
        text if word or text.isdecimal() else as_text(x)
        for text, x, word in zip(texts, values.tolist(), words, strict=True)
    ]


def in_test_set(samples: Samples, name: str, notes: list[str]) -> list[bool]:
    """Return whether each row is a test row. Validation rows are, if no row is called test; otherwise they train."""
    grid, j = samples.column(name, "--split-column")
    marks = [name_key(text) for text in grid.texts(j)]
    train, test = (_TRAIN | _VALIDATION, _TEST) if _TEST & set(marks) else (_TRAIN, _VALIDATION)
    if set(marks) <= _YES | _NO and (word := re.search("train|test|hold", name_key(name))):
        train, test = (_YES, _NO) if word[0] == "train" else (_NO, _YES)
    if odd := [i for i, mark in enumerate(marks) if mark not in train | test]:
        raise InputError(
            f"{grid.place(odd[0], j)} holds {grid.texts(j)[odd[0]]!r}. For --split-column, write train or test."
        )
    tested = [mark in test for mark in marks]
    if all(tested) or not any(tested):
        raise InputError(
            f"{grid.title(j)!r} marks no row as {'train' if any(tested) else 'test'}. Check --split-column."
        )
    notes.append(f"{grid.title(j)!r} puts {counted(sum(tested), 'row')} in the test set, to score the final fits on.")
    return tested
