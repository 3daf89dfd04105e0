"""Columns of cells into features: numbers, categories, or neither."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from shlex import quote
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import (
    DATE_NAME,
    RETYPING,
    clearly_named_as_identifier,
    could_identify,
    decimal_mark,
    holds_sentences,
    named_like_identifier,
    numbers_rows,
    read_documents,
    read_number,
    read_numbers,
    unusable_words,
)
from genvsdisc.tables.formats import matrix_grid
from genvsdisc.tables.grid import CATEGORIES, Grid, check_levels
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.words import (
    BLANK,
    common_spellings,
    counted,
    in_order,
    listing,
    means_missing,
    name_key,
    require_name,
)

_QUANTITY = re.compile(
    r"(?:[<>]=?|[≤≥~$€£¥]) ?-?[\d.,' ]+|[-+]?[\d.,' ]+ ?[%€°].?|[-+]?[\d.,]+ [^\d ]{1,8}|[-+]?\d+[.,]\d+\D{1,8}"
)
_CENSORED = re.compile(r"(?:([<≤])|[>≥])=? ?(.+)")


@dataclass(frozen=True)
class Features:
    """The features of a grid.

    Attributes
    ----------
    columns : the grid's column behind each column of ``X``.
    left_out : what each other column holds, unless it was reserved or dropped.
    declared : the columns whose type the user gave.
    mark : the decimal mark.
    """

    grid: Grid
    X: Any
    columns: list[int]
    levels: dict[int, list[str]]
    left_out: dict[int, str]
    declared: set[int]
    mark: str

    @cached_property
    def numeric(self) -> Bools:
        return ~np.isin(np.arange(len(self.columns)), list(self.levels))


def read_features(grid: Grid, reserved: set[int], options: TableOptions, notes: list[str]) -> Features:
    """Read every column but the ``reserved`` ones as a feature, or note why it is none."""
    dropped = _dropped_columns(grid, options.drop, notes)
    categorical = _columns(grid, options.categorical, "--categorical")
    numeric = _columns(grid, options.numeric, "--numeric")
    reserved, declared = reserved | dropped, categorical | numeric
    candidates = [j for j in range(len(grid.names)) if j not in reserved]
    typed = {j: grid.kinds[grid.names[j]] for j in candidates if grid.names[j] in grid.kinds and j not in declared}
    named = {j for j in candidates if j not in declared and not grid.turned and _named_like_identifier(grid, j)}
    # Sample 1.1 and the category 1,2 say nothing of the decimal mark.
    no_proof = {*typed, *categorical, *(j for j in named if clearly_named_as_identifier(grid.names[j] or "id"))}
    mark = options.decimal or decimal_mark(grid, [j for j in candidates if j not in no_proof], notes)
    among_counts = bool(named) and _mostly_counts(grid, [j for j in candidates if j not in named][:100], mark)

    X = np.empty((len(grid.rows), len(candidates)))
    kept: list[int] = []
    levels: dict[int, list[str]] = {}
    left_out = {j: kind for j, kind in typed.items() if kind != CATEGORIES}
    for j in candidates:
        if j in left_out:
            continue
        values, words = read_numbers(grid, j, mark, options.missing)
        coded = j in typed or (j not in declared and _are_codes(grid, j, values, words))
        if coded:
            # Categories are words, even those that are spelt as numbers.
            values, words = np.full(len(values), np.nan), words | ~np.isnan(values)
        name = grid.names[j]
        if j in named and (not name or could_identify(name, grid.texts(j), values, among_counts)):
            left_out[j] = "identifiers"
        elif j not in declared and (reason := _unusable(grid, j, values, words)):
            left_out[j] = reason
        else:
            if j in categorical or coded or (j not in numeric and _are_categories(grid, j, values, words)):
                levels[len(kept)] = []
            elif words.any() or np.isinf(values).any():
                read_censored(grid, j, values, words, mark, options.censored, notes)
            X[:, len(kept)] = values
            kept.append(j)
    if levels:
        gapped = [j for k, j in enumerate(kept) if k not in levels and np.isnan(X[:, k]).any()]
        marks = _marks_in_use(grid, gapped + [j for j, kind in left_out.items() if kind == "no values"])
        for k in levels:
            X[:, k], levels[k] = _code_categories(grid, kept[k], marks, options, notes)

    for reason in dict.fromkeys(left_out.values()):
        titles = grid.titles(j for j in sorted(left_out) if left_out[j] == reason)
        remedy = "" if reason.startswith(("no ", "one ")) else " (--numeric or --categorical makes one a feature)"
        notes.append(f"Left out for holding {reason}: {titles}{remedy}.")
    free = [j for j, kind in sorted(left_out.items()) if kind.endswith("free text") and holds_sentences(grid.texts(j))]
    if free:
        hint = f"{grid.title(free[0])!r} holds free text. To count its words, add --text {quote(grid.title(free[0]))}."
        if not kept:
            raise InputError(f"no feature is left, but {hint}")
        notes.append(hint)
    if not kept:
        raise InputError(f"no feature is left. {' '.join(notes)} Check --delimiter and --drop.")
    return Features(grid, np.ascontiguousarray(X[:, : len(kept)]), kept, levels, left_out, declared, mark)


def read_sparse_features(grid: Grid, reserved: set[int], options: TableOptions, notes: list[str]) -> Features:
    """Return the columns of a sparse matrix, or the words of a column of documents, less those that are dropped."""
    drop = options.drop
    if options.text is not None:
        if (column := grid.find(options.text, "--text")) in reserved:
            raise InputError(f"--text names {grid.title(column)!r}, which has another use. Name the documents' column.")
        drop = [name for name in drop if name not in grid.names]
        counts, words = read_documents(grid, column, drop, notes)
        if others := [j for j in range(len(grid.names)) if j != column and j not in reserved]:
            notes.append(f"Beside the words, no column is a feature: {grid.titles(others)}.")
        grid = matrix_grid(counts, words, [])
    kept = sorted(set(range(len(grid.names))) - _dropped_columns(grid, drop, notes))
    if not kept:
        raise InputError("no feature is left. Check --drop.")
    # A large matrix is copied only if some of it is left out.
    X = grid.numbers if len(grid.rows) == grid.numbers.shape[0] else grid.numbers[grid.rows]
    return Features(grid, X if len(kept) == X.shape[1] else X[:, kept], kept, {}, {}, set(), ".")


def _columns(grid: Grid, names: list[str], flag: str) -> set[int]:
    return {j for name in names for j in require_name(name, grid.names, "feature", flag)}


def _dropped_columns(grid: Grid, names: list[str], notes: list[str]) -> set[int]:
    if dropped := _columns(grid, names, "--drop"):
        notes.append(f"Dropped as asked: {grid.titles(sorted(dropped))}.")
    return dropped


def _named_like_identifier(grid: Grid, j: int) -> bool:
    return named_like_identifier(grid.names[j]) or (j == 0 and not grid.names[j])


def _mostly_counts(grid: Grid, columns: list[int], mark: str) -> bool:
    numbers = [values for values, words in (read_numbers(grid, j, mark, ()) for j in columns) if not words.any()]
    return sum(bool((values == abs(values).round()).all()) for values in numbers) >= 0.8 * len(numbers)


def _are_codes(grid: Grid, j: int, values: Floats, words: Bools) -> bool:
    """Return whether some of a column's whole numbers have leading zeros, as codes do and quantities do not."""
    if grid.turned or words.any() or (values != np.floor(values))[~np.isnan(values)].any():
        return False
    return bool(re.search(r"(?m)^ *0\d+ *$", "\n".join(grid.written(j))))


def _marks_in_use(grid: Grid, columns: list[int]) -> set[str]:
    """Return the marks such as [Not Available] that stand for a missing number, and so for a missing category too."""
    keys = {name_key(text) for j in columns for text in set(grid.written(j)) if not text[-1:].isdigit()}
    return {key for key in keys if means_missing(key, among_numbers=True)} - {"none", "nil", "nat"}


def _unusable(grid: Grid, j: int, values: Floats, words: Bools) -> str | None:
    """Return what a column holds, if it is no feature."""
    numbers = int((~np.isnan(values)).sum())
    if not numbers and not words.any():
        return "no values"
    if np.isinf(values).any():
        return None
    if not words.any():
        return "row numbers" if not grid.turned and numbers_rows(values) else None
    texts = [text for text, word in zip(grid.texts(j), words, strict=True) if word]
    if numbers > len(texts) / 4 or sum(bool(_QUANTITY.fullmatch(text)) for text in texts) > len(texts) / 2:
        return None
    return unusable_words(texts, len(values))


def _are_categories(grid: Grid, j: int, values: Floats, words: Bools) -> bool:
    """Return whether a column holds ones and blanks, or words with a number or two, as in stages 0, I and II."""
    numbers = values[~np.isnan(values)]
    if not words.any():
        return not grid.turned and len(numbers) < len(values) and (numbers == 1).all() and "" in grid.texts(j)
    quantities = {text for text in grid.texts(j) if _QUANTITY.fullmatch(text)}
    below_limit = len(numbers) > 0 and any(map(_CENSORED.match, quantities)) and (numbers % 1).any()
    return len(numbers) < words.sum() and len(np.unique(numbers)) + len(quantities) <= 2 and not below_limit


def read_censored(
    grid: Grid,
    j: int,
    values: Floats,
    words: Bools,
    mark: str,
    censored: str | None,
    notes: list[str],
    flags: str = RETYPING,
) -> None:
    """Put values such as <1.5 among the numbers, as ``censored`` says. Any other word is refused."""
    texts, read = grid.texts(j), {}
    for i in np.flatnonzero(words | np.isinf(values)).tolist():
        found = f"{grid.place(i, j)} holds {texts[i][:80]!r}"
        match = _CENSORED.fullmatch(texts[i])
        if not match:
            raise InputError(
                f"{found}, which is not a finite number. Correct the cell, or name its text with --missing if there "
                f"is no value; or name the feature with {flags}."
            )
        limit = read_number(match[2], mark)
        if censored is None or limit is None or np.isinf(limit):
            raise InputError(
                f"{found}, a value beyond what could be measured. Where x is a number, --censored half reads <x as "
                f"half of x, and --censored limit as x; both read >x as x. If these are ranges, use {flags}."
            )
        values[i] = read[texts[i]] = limit / 2 if match[1] and censored == "half" and limit > 0 else limit
    stated = ", ".join(f"{text!r} as {value:g}" for text, value in list(read.items())[:8])
    notes.append(f"In {grid.title(j)!r}, --censored read {counted(int(words.sum()), 'value')}: {stated}.")


def _code_categories(
    grid: Grid, j: int, marks: set[str], options: TableOptions, notes: list[str]
) -> tuple[Floats, list[str]]:
    texts, missing = grid.texts(j), grid.missing_marks(j, options.missing)
    # Beside +, a dash is a result.
    marks = {mark for mark in marks if len(mark) > 3} if "+" in texts else marks
    absent = {text for text in set(texts) if means_missing(text, missing) or name_key(text) in marks}
    given = (text for text in texts if text not in absent)
    spelling = common_spellings(given, grid.title(j), options.letter_case, notes, codes=True)
    levels = in_order(spelling.values())
    check_levels(grid.title(j), len(levels), len(texts))
    if len(levels) == 1 and "" in absent and "" not in missing:
        levels, spelling[""] = [BLANK, *levels], BLANK
    code = {level: float(index) for index, level in enumerate(levels)}
    return np.array([code[spelling[text]] if text in spelling else np.nan for text in texts]), levels


def take_logs(features: Features, offset: float | None, notes: list[str]) -> float:
    """Replace the numeric features by their logarithms, and return the offset that was added first."""
    X, numeric = features.X, features.numeric
    if is_sparse(X):
        if offset not in (None, 1):
            raise InputError(
                "a sparse table keeps its zeros only if 1 is added before the log. Leave out --log-offset."
            )
        if (X.data < 0).any():
            raise InputError(f"the table holds {X.data.min():g}, so it is not of counts. Leave out --log.")
        offset, X.data = 1.0, np.log2(X.data + 1)
    else:
        offset = float(((X == 0) & numeric).any() and not (X < 0).any()) if offset is None else offset
        if (outside := (-offset >= X) & numeric).any():
            i, k = divmod(int(np.where(outside, X, np.inf).argmin()), X.shape[1])
            raise InputError(
                f"{features.grid.place(i, features.columns[k])} holds {X[i, k]:g}, which has no logarithm. Name a code "
                "with --missing, leave out --log if the table is logged already, or raise --log-offset."
            )
        np.add(X, offset, out=X, where=numeric)
        np.log2(X, out=X, where=numeric)
    notes.append(f"Numeric features were replaced by log2({f'x + {offset:g}' if offset else 'x'}).")
    return offset


def distinct_names(grid: Grid, kept: list[int], notes: list[str]) -> list[str]:
    counts = Counter(grid.names[j] for j in kept)
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        notes.append(f"Warning: duplicate feature names, each kept with its position: {listing(repeated)}.")
    if "" in counts:
        notes.append(f"Warning: {counted(counts[''], 'feature')} had no name and took that of the position.")
    if dates := [name for name in counts if DATE_NAME.fullmatch(name)]:
        notes.append(
            f"Warning: feature names that look like dates, kept as written: {listing(dates)}. "
            "A spreadsheet may have made them from gene symbols."
        )
    return [
        f"{grid.names[j]} ({grid.column_place(j)})" if grid.names[j] and counts[grid.names[j]] > 1 else grid.title(j)
        for j in kept
    ]
