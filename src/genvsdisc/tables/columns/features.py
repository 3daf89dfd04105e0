"""Columns of text into features: numbers, categories, or neither."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns import identifiers
from genvsdisc.tables.columns.numerals import decimal_mark, read_numbers
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.words import common_spellings, counted, in_order, listing, means_missing, require_name

_QUANTITY = re.compile(
    r"[<>≤≥~$€£¥] ?-?[\d.,' ]+|[-+]?[\d.,' ]+ ?[%€°].?|[-+]?[\d.,]+ [^\d ]{1,8}|[-+]?\d+[.,]\d+\D{1,8}"
)


@dataclass(frozen=True)
class Features:
    X: Floats
    names: list[str]
    levels: dict[int, list[str]]
    positions: Ints


def read_features(grid: Grid, reserved: set[int], options: TableOptions, notes: list[str]) -> Features:
    """Every column but the ``reserved`` ones becomes a feature, or is named in the notes with the reason why not."""
    dropped, categorical, numeric = (
        {j for name in getattr(options, option) for j in require_name(name, grid.names, "feature", f"--{option}")}
        for option in ("drop", "categorical", "numeric")
    )
    if dropped:
        notes.append(f"Dropped as asked: {listing(map(grid.title, sorted(dropped)))}.")
    reserved, declared = reserved | dropped, categorical | numeric
    candidates = [j for j in range(len(grid.names)) if j not in reserved]
    named = {j for j in candidates if j not in declared and _is_named_identifier(grid, j)}
    mark = options.decimal or decimal_mark(
        grid, [j for j in candidates if j not in named and j not in categorical], notes
    )

    X = np.empty((len(grid.rows), len(candidates)))
    kept: list[int] = []
    levels: dict[int, list[str]] = {}
    left_out: dict[str, list[int]] = defaultdict(list)
    for j in candidates:
        values, words = read_numbers(grid.column(j), mark, options.missing)
        if reason := "identifiers" if j in named else None if j in declared else _unusable(grid, j, values, words):
            left_out[reason].append(j)
            continue
        if j in categorical or (words.any() and j not in numeric and _are_categories(grid, j, values, words)):
            values, levels[len(kept)] = _code_categories(grid, j, options, notes)
        elif (stray := words | np.isinf(values)).any():
            raise _stray_word(grid, int(stray.argmax()), j)
        X[:, len(kept)] = values
        kept.append(j)

    _note_left_out(grid, left_out, options, notes)
    if not kept:
        raise InputError(f"no feature is left. {' '.join(notes)} Check --delimiter and --drop.")
    X = np.ascontiguousarray(X[:, : len(kept)])
    undeclared_first = kept[0] == candidates[0] and kept[0] not in declared and 0 not in levels
    if undeclared_first and not (options.id_column or options.samples) and identifiers.first_may_identify(X):
        raise InputError(
            f"{grid.column_place(kept[0])} ({grid.title(kept[0])!r}) holds whole numbers that are all different, as "
            "identifiers are. Say what it is with --id-column or --numeric."
        )
    if options.log:
        _take_logs(X, grid, kept, levels, options.log_offset, notes)
    return Features(X, _distinct_names(grid, kept, notes), levels, grid.column_places[kept])


def _is_named_identifier(grid: Grid, j: int) -> bool:
    name = grid.names[j]
    if grid.turned or not (identifiers.named_like_identifier(name) or (j == 0 and not name)):
        return False
    return not name or identifiers.could_identify(name, grid.texts(j))


def _unusable(grid: Grid, j: int, values: Floats, words: Bools) -> str | None:
    """What a column holds, if it is no feature."""
    numbers = int((~np.isnan(values)).sum())
    if not numbers and not words.any():
        return "no values"
    if np.isinf(values).any():
        return None
    if not words.any():
        if grid.turned or numbers < len(values) or (values % 1).any():
            return None
        return "row numbers" if identifiers.numbers_rows(values, grid.texts(j)) else None
    texts = [text for text, word in zip(grid.texts(j), words, strict=True) if word]
    if numbers > len(texts) / 4 or sum(bool(_QUANTITY.fullmatch(text)) for text in texts) > len(texts) / 2:
        return None
    return identifiers.unusable_words(texts, len(values))


def _are_categories(grid: Grid, j: int, values: Floats, words: Bools) -> bool:
    """Words with at most a number or two among them, as in stages 0, I and II; not numbers with their units."""
    numbers = values[~np.isnan(values)]
    quantities = {text for text in grid.texts(j) if _QUANTITY.fullmatch(text)}
    return len(numbers) < words.sum() and len(np.unique(numbers)) + len(quantities) <= 2


def _stray_word(grid: Grid, i: int, j: int) -> InputError:
    return InputError(
        f"{grid.place(i, j)} holds {grid.texts(j)[i][:80]!r}, which is not a finite number. Correct the cell, or name "
        "its text with --missing if there is no value; or name the feature with --categorical or --drop."
    )


def _code_categories(grid: Grid, j: int, options: TableOptions, notes: list[str]) -> tuple[Floats, list[str]]:
    texts = grid.texts(j)
    absent = {text for text in set(texts) if means_missing(text) or text in options.missing}
    spelling = common_spellings((t for t in texts if t not in absent), grid.title(j), options.letter_case, notes)
    levels = in_order(spelling.values())
    code = {level: float(index) for index, level in enumerate(levels)}
    return np.array([np.nan if text in absent else code[spelling[text]] for text in texts]), levels


def _note_left_out(grid: Grid, left_out: dict[str, list[int]], options: TableOptions, notes: list[str]) -> None:
    for reason, columns in left_out.items():
        remedy = (
            ""
            if reason in ("no values", "one word throughout")
            else " (--numeric or --categorical makes one a feature)"
        )
        notes.append(f"Left out for holding {reason}: {listing(map(grid.title, columns))}{remedy}.")
        for j in columns if reason.startswith("identifiers") and options.group is None else ():
            given = [text for text in grid.texts(j) if not means_missing(text)]
            if repeats := len(given) - len(set(given)):
                notes.append(
                    f"Warning: {grid.title(j)!r} repeats itself in {counted(repeats, 'row')}. If such rows come from "
                    "one subject, name the column with --group, or the errors will be too low."
                )


def _take_logs(
    X: Floats, grid: Grid, kept: list[int], levels: dict[int, list[str]], offset: float | None, notes: list[str]
) -> None:
    numeric = ~np.isin(np.arange(len(kept)), list(levels))
    if offset is None:
        offset = float(((X == 0) & numeric).any() and not (X < 0).any())
    if (outside := (-offset >= X) & numeric).any():
        i, j = divmod(int(np.where(outside, X, np.inf).argmin()), len(kept))
        raise InputError(
            f"{grid.place(i, kept[j])} holds {X[i, j]:g}, which has no logarithm. "
            "Leave out --log if the table is logged already, or raise --log-offset."
        )
    np.add(X, offset, out=X, where=numeric)
    np.log2(X, out=X, where=numeric)
    notes.append(f"Numeric features were replaced by log2({f'x + {offset:g}' if offset else 'x'}).")


def _distinct_names(grid: Grid, kept: list[int], notes: list[str]) -> list[str]:
    counts = Counter(grid.names[j] for j in kept)
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        notes.append(f"Warning: duplicate feature names, each kept with its position: {listing(repeated)}.")
    if "" in counts:
        notes.append(f"Warning: {counted(counts[''], 'feature')} had no name and took that of the position.")
    if dates := [name for name in counts if identifiers.named_like_date(name)]:
        notes.append(
            f"Warning: feature names that look like dates, kept as written: {listing(dates)}. "
            "A spreadsheet may have made them from gene symbols."
        )
    return [
        f"{grid.names[j]} ({grid.column_place(j)})" if grid.names[j] and counts[grid.names[j]] > 1 else grid.title(j)
        for j in kept
    ]
