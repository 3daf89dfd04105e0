"""The columns that describe a study's design: batches and covariates, and which rows are kept apart."""

import re
from collections.abc import Sequence

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.numerals import OTHER, decimal_mark, read_number, read_numbers
from genvsdisc.tables.columns.samples import Samples
from genvsdisc.tables.io.grid import as_text
from genvsdisc.tables.io.streams import check_levels
from genvsdisc.tables.words import counted, find_name, in_order, listing, means_missing, name_key, split_mark

_BATCH = re.compile(
    r"(?:.*[ _.-])?(?:batch|plate|lane|run|site|cent(?:er|re)|lab|hospital|cohort|scanner|flow_?cell|chip|operator)"
    r"(?:[ _.-]?(?:id|no|number|name))?"
)
_MOST_NUMBERED_LEVELS = 10
_TRAIN, _TEST = {"train", "training"}, {"test", "testing", "holdout", "hold-out"}
_VALIDATION = {"val", "valid", "validation", "dev"}
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}


def named_like_batch(name: str) -> bool:
    return bool(_BATCH.fullmatch(name_key(name)))


def read_covariate(name: str, texts: Sequence[str], numeric: bool | None = None) -> tuple[Floats, list[str] | None]:
    """Numbers, or level codes and their names. Batches are often numbered, so a few whole numbers are levels."""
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
    """The values of the columns to adjust for, and each one's levels."""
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
    """The column's cells. Numbers that have a separator are written anew with a decimal point."""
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


def kept_apart(samples: Samples, name: str, notes: list[str]) -> list[bool]:
    """Whether each row is a test row. Validation rows are, if no row is called test; otherwise they train."""
    grid, j = samples.column(name, "--split-column")
    marks = [name_key(text) for text in grid.texts(j)]
    train, test = (_TRAIN | _VALIDATION, _TEST) if _TEST & set(marks) else (_TRAIN, _VALIDATION)
    if set(marks) <= _YES | _NO and (word := re.search("train|test|hold", name_key(name))):
        train, test = (_YES, _NO) if word[0] == "train" else (_NO, _YES)
    if odd := [i for i, mark in enumerate(marks) if mark not in train | test]:
        raise InputError(
            f"{grid.place(odd[0], j)} holds {grid.texts(j)[odd[0]]!r}. For --split-column, write train or test."
        )
    apart = [mark in test for mark in marks]
    if all(apart) or not any(apart):
        raise InputError(
            f"{grid.title(j)!r} marks no row as {'train' if any(apart) else 'test'}. Check --split-column."
        )
    notes.append(f"{grid.title(j)!r} keeps {counted(sum(apart), 'row')} apart, to score the final fits on.")
    return apart
