"""Numbers as they are written, with either decimal mark and any grouping of thousands."""

import re
from collections.abc import Iterator, Sequence
from math import nan

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.words import means_missing, plain

OTHER = {".": ",", ",": "."}
# What settles a column of training rows that is not numbers after all.
RETYPING = "--categorical or --drop"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in OTHER.items()
}


def read_number(text: str, mark: str) -> float | None:
    text = plain(text).replace("−", "-")
    if match := _NUMBER[mark].fullmatch(text):
        return float((text.replace(match[1], "") if match[1] else text).replace(",", "."))
    return float(text) if text.lower().lstrip("+-") in ("inf", "infinity") else None


def read_numbers(grid: Grid, j: int, mark: str, asked: Sequence[str]) -> tuple[Floats, Bools]:
    """The values, NaN where there is none, and which cells hold a word that is neither a number nor missing."""
    missing = grid.missing_marks(j, asked)
    values, words = _read_texts(grid.written(j), mark, missing)
    if (stored := grid.stored(j)) is not None:
        values = np.where(np.isnan(stored), values, stored)
    for spelling in missing:
        # The mark may have been given for a file with the other decimal mark.
        if (code := read_number(spelling, mark) or read_number(spelling, OTHER[mark])) is not None:
            # A file may store -999.9 in single precision.
            values[(values == code) | (stored is not None and abs(code) < 1e38 and values == np.float32(code))] = nan
    return values, words


def _read_texts(texts: list[str], mark: str, missing: Sequence[str]) -> tuple[Floats, Bools]:
    values, words = np.full(len(texts), nan), np.zeros(len(texts), dtype=bool)
    if not any(texts):
        return values, words
    joined = "\n".join(texts)
    # Python's own float would take 1_2 for twelve.
    if "_" not in joined and OTHER[mark] not in joined and joined.count("\n") < len(texts):
        pointed = texts if mark == "." else joined.replace(",", ".").split("\n")
        try:
            gaps = "" in texts or "NA" in joined
            values[:] = (
                [nan if text in ("", "NA") else float(text) for text in pointed] if gaps else list(map(float, pointed))
            )
            return values, words
        except ValueError:
            pass
    known = {text: _read_cell(text, mark, missing) for text in set(texts)}
    words[:] = [known[text] is None for text in texts]
    values[:] = [nan if (value := known[text]) is None else value for text in texts]
    return values, words


def _read_cell(text: str, mark: str, missing: Sequence[str]) -> float | None:
    number = read_number(text, mark)
    return nan if number is None and means_missing(text, missing, among_numbers=True) else number


def decimal_mark(grid: Grid, columns: Sequence[int], notes: list[str], flags: str = RETYPING) -> str:
    """The mark that the table's own numbers prove. 1,234 and 1.234 prove nothing."""
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    unproved = list(OTHER)
    for i, j, sign, text in _marked_cells(grid, columns, unproved):
        marks = [mark for mark in OTHER if read_number(text, mark) is not None]
        if len(marks) == 1:
            proof.setdefault(marks[0], f"{text!r} at {grid.place(i, j)}")
            unproved.remove(sign)
        elif marks and sign not in doubt:
            doubt[sign] = f"{text!r} at {grid.place(i, j)}"
    if len(proof) == 2:
        raise InputError(
            f"{proof['.']} has a decimal point, but {proof[',']} has a decimal comma. Mend one of them; "
            f"if it is no number, name its column with {flags}."
        )
    # Semicolons go with the languages that write thousands with a point.
    unsettled = doubt.get(",") or (doubt.get(".") if grid.delimiter == ";" else None)
    if unsettled and not proof and (grid.numbers is None or not (grid.numbers % 1 > 0).any()):
        raise InputError(f"{unsettled} may be a fraction or thousands. Say which with --decimal . or --decimal ,")
    mark = next(iter(proof), ".")
    if mark == ",":
        notes.append(f"Numbers have a decimal comma, as in {proof[mark]}.")
    if OTHER[mark] in doubt:
        notes.append(f"Numbers such as {doubt[OTHER[mark]]} were read as thousands.")
    return mark


def _marked_cells(grid: Grid, columns: Sequence[int], signs: list[str]) -> Iterator[tuple[int, int, str, str]]:
    """The cells that hold one of the signs. The caller removes a sign once it has seen enough of it."""
    for j in columns:
        texts = grid.written(j)
        joined = "".join(texts)
        for sign in [sign for sign in signs if sign in joined]:
            yield from ((i, j, sign, text) for i, text in enumerate(texts) if sign in text and sign in signs)
