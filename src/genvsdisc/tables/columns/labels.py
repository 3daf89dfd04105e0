"""The classes and subjects of the rows."""

from collections import Counter
from shlex import quote

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.doubts import CODE
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.words import (
    BLANK,
    common_spellings,
    counted,
    find_levels,
    find_name,
    in_order,
    is_one_of,
    listing,
    means_missing,
    name_key,
    not_stated,
    plain,
    require_name,
)

MOST_CLASSES = 50
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_TICKS = {"x", "×", "✓", "✔", "√", "☑", "✗", "*", "+", "1", "y", "yes", "true", "checked"}
# A word for missing that labels this many rows could be split as a class.
_CLASS_SIZE = 3


def read_labels(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> tuple[list[bool], Ints, list[str]]:
    """Which rows to keep, their class codes, and the classes' names."""
    title, texts = grid.title(column), grid.texts(column)
    if len(marks := set(map(name_key, texts))) == 2 and "" in marks and marks & _TICKS:
        notes.append(f"{title!r} holds ticks and blanks, which are the two classes.")
        texts = [text or BLANK for text in texts]
    unlabelled = _words_for_no_label(grid, column, texts, options, notes)
    if lost := [i for i, text in enumerate(texts) if text in unlabelled]:
        places = ", ".join(map(grid.row_place, lost[:8])) + (" and more" if len(lost) > 8 else "")
        notes.append(f"Warning: left out {counted(len(lost), 'row')} with no class in {title!r}: {places}.")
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
    """A class such as -9 or 99, beside words or far from the other numbers."""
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
    doubtful = [text for text in counts if text not in unlabelled and (means_missing(text) or not_stated(text))]
    certain = {name_key(text) for text in counts if text not in unlabelled and text not in doubtful}
    for text in doubtful:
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
    """A code for each row's subject. Names that differ only in case are one subject: that can leak nothing."""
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
