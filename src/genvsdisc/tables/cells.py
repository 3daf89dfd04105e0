"""What a column's cells hold: numbers as they are written, identifiers, or documents."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.sparse_rows import as_rows
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.grid import MOST_LEVELS, Grid, check_entries
from genvsdisc.tables.table import FEWEST_DOCUMENTS
from genvsdisc.tables.words import counted, means_missing, name_key, plain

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
_THINGS = (
    "sample|subject|subj|patient|participant|person|individual|specimen|donor|animal|mouse|case|record|row|obs"
    "|observation"
)
_NUMBER_WORDS = r"ids?|names?|no\.?|nr\.?|nbr|num|number|code|code number|key|#"
_ID_NAME = re.compile(
    rf"(?:{_THINGS})[ _.-]?(?:{_NUMBER_WORDS})?|(?:.*[ _.-])?(?:id|identifier|barcode|accession)|id[ _.-]\D+"
    r"|name|index|idx|no\.?|nr\.?|#|mrn|seqn|eid|ptid|usubjid|subjid|unnamed: \d+|\.\.\.1|__index_level_\d+__"
)
_CLEAR_ID_NAME = re.compile(r"sample|subject|patient|(?:.*[ _.-])?id$")
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-](?:\d\d){1,2})(?:[ T][\d:.+Z-]+)?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
DATE_NAME = re.compile(rf"\d\d?[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d?|{_DATE.pattern}", re.IGNORECASE)
_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_MOST_PHRASES = 100
_FEWEST_ROWS = 6
# Words are letters, digits, and the marks and joiners inside them. Python's own \w stops at a vowel sign.
_BETWEEN_WORDS = r"[^\pL\pM\pN_\x{200c}\x{200d}][^\pL\pN_]*"
# Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{5}")


def read_number(text: str, mark: str) -> float | None:
    text = plain(text).replace("−", "-")
    if match := _NUMBER[mark].fullmatch(text):
        return float((text.replace(match[1], "") if match[1] else text).replace(",", "."))
    return float(text) if text.lower().lstrip("+-") in ("inf", "infinity") else None


def read_numbers(grid: Grid, j: int, mark: str, asked: Sequence[str]) -> tuple[Floats, Bools]:
    """Return the values, NaN where there is none, and which cells hold a word that is neither a number nor missing."""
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
        with suppress(ValueError):
            return np.array([nan if text in ("", "NA") else float(text) for text in pointed]), words
    numbers = {text: read_number(text, mark) for text in set(texts)}
    worded = {
        text for text in numbers if numbers[text] is None and not means_missing(text, missing, among_numbers=True)
    }
    return np.array([numbers[text] for text in texts], float), np.array([text in worded for text in texts])


def decimal_mark(grid: Grid, columns: Sequence[int], notes: list[str], flags: str = RETYPING) -> str:
    """Return the mark that the table's own numbers prove. 1,234 and 1.234 prove nothing."""
    proof: dict[str, str] = {}
    ambiguous: dict[str, str] = {}
    unproved = list(OTHER)
    for j in columns:
        texts = grid.written(j)
        joined = "".join(texts)
        for sign in [sign for sign in unproved if sign in joined]:
            for i, text in enumerate(texts):
                marks = [mark for mark in OTHER if sign in text and read_number(text, mark) is not None]
                if len(marks) == 1:
                    proof.setdefault(marks[0], f"{text!r} at {grid.place(i, j)}")
                    unproved.remove(sign)
                    break
                if marks and sign not in ambiguous:
                    ambiguous[sign] = f"{text!r} at {grid.place(i, j)}"
    if len(proof) == 2:
        raise InputError(
            f"{proof['.']} has a decimal point, but {proof[',']} has a decimal comma. Mend one of them; "
            f"if it is no number, name its column with {flags}."
        )
    # Semicolons go with the languages that write thousands with a point.
    unsettled = ambiguous.get(",") or (ambiguous.get(".") if grid.delimiter == ";" else None)
    if unsettled and not proof and (grid.numbers is None or not (grid.numbers % 1 > 0).any()):
        raise InputError(f"{unsettled} may be a fraction or thousands. Say which with --decimal . or --decimal ,")
    mark = next(iter(proof), ".")
    if mark == ",":
        notes.append(f"Numbers have a decimal comma, as in {proof[mark]}.")
    if OTHER[mark] in ambiguous:
        notes.append(f"Numbers such as {ambiguous[OTHER[mark]]} were read as thousands.")
    return mark


def named_like_identifier(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def clearly_named_as_identifier(name: str) -> bool:
    return named_like_identifier(name) and bool(_CLEAR_ID_NAME.match(name_key(name)))


def could_identify(name: str, texts: list[str], values: Floats, among_counts: bool) -> bool:
    """Return whether the cells bear out a name such as ``case``.

    A few categories, fractions and counts identify nothing.
    """
    if len(set(texts)) <= 3 and len(texts) > 12:
        return False
    values = values[np.isfinite(values)]
    if 2 * len(values) <= len(texts):
        return True
    if np.mean(values == 0) > 1 / 3 and not _in_blocks(values):
        return False
    if np.mean(values % 1 > 0) >= 1 / 2 or 0 < np.min(values, where=values > 0, initial=1) < 1:
        # Samples may be numbered 1.1 and 1.2.
        return clearly_named_as_identifier(name) and values.min() >= 1 and bool((values == values.round(2)).all())
    return not (among_counts and _like_counts(values))


def _like_counts(values: Floats) -> bool:
    """Return whether whole numbers look like counts.

    Counts are spread as Poisson's or skewed to the right. Subjects' numbers come in blocks or equally often.
    """
    repeats = np.unique(values, return_counts=True)[1]
    if _in_blocks(values) or repeats.min() == repeats.max() or len(repeats) > 0.8 * len(values):
        return False
    poisson = values.mean() / 4 <= values.var() <= 2 * values.mean()
    return bool(poisson or values.min() == 0 or np.median(values) < values.max() / 3)


def _in_blocks(values: Floats) -> bool:
    return len(np.unique(values)) > max(int(np.count_nonzero(np.diff(values))), 2)


def numbers_rows(values: Floats) -> bool:
    """Return whether the values are whole numbers, with none missing, that count the rows in some order."""
    if len(values) < _FEWEST_ROWS or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    return bool(np.ptp(values) == len(values) - 1 and (values.min() <= 1 or (np.diff(values) == 1).all()))


def are_dates(texts: list[str]) -> bool:
    return any(texts) and all(_DATE.fullmatch(text) for text in texts if text)


def can_name_rows(name: str, texts: list[str]) -> bool:
    """Return whether a column may name the rows.

    Free text may be confidential, and names nothing. Under a heading such as ``name``, a few words do.
    """
    return not holds_sentences(texts, 5 if not name or named_like_identifier(name) else 2)


def unusable_words(words: list[str], rows: int) -> str | None:
    """Return what a column of text holds, if not categories."""
    distinct = set(words)
    if are_dates(words):
        return "dates"
    if set(map(name_key, distinct)) <= _PARTS:
        return "an earlier split"
    if len(distinct) == 1 and len(words) == rows:
        return "one word throughout"
    mostly_new = len(distinct) == rows or (len(distinct) >= _FEWEST_ROWS and 2 * len(distinct) >= len(words))
    if mostly_new or len(distinct) > MOST_LEVELS or (len(distinct) > _MOST_PHRASES and holds_sentences(words, 5)):
        return "identifiers or free text"
    return None


def word_counts(texts: Sequence[str], vocabulary: Sequence[str] | None = None) -> tuple[Any, list[str]]:
    """Return a ``csr_array`` with a row for each text, and its columns' words: those given, or all that occur."""
    import pyarrow.compute
    from sklearn.feature_extraction.text import CountVectorizer

    normal = ["" if means_missing(text) else unicodedata.normalize("NFKC", text).lower() for text in texts]
    pieces = pyarrow.compute.split_pattern_regex(pyarrow.array(normal, pyarrow.large_string()), _BETWEEN_WORDS)
    vectoriser = CountVectorizer(
        analyzer=lambda words: filter(None, words.as_py()), vocabulary=vocabulary, dtype=np.float64
    )
    return as_rows(vectoriser.fit_transform(pieces)), vectoriser.get_feature_names_out().tolist()


def read_documents(grid: Grid, column: int, drop: Sequence[str], notes: list[str]) -> tuple[Any, list[str]]:
    try:
        X, words = word_counts(grid.texts(column))
    except ValueError:
        raise InputError(f"the column {grid.title(column)!r} has no words. Check --text.") from None
    check_entries(X.shape, X.nnz)
    # A word of one document, such as a record number, can be no feature, and must not be stored.
    shared = np.bincount(X.indices) >= FEWEST_DOCUMENTS
    unspaced = sum(bool(_UNSPACED.search(words[j])) for j in np.flatnonzero(~shared))
    if not shared.any() or 2 * unspaced > X.nnz:
        raise InputError(
            f"{'few words are' if shared.any() else 'no word is'} in two documents of {grid.title(column)!r}. "
            + ("Their script has no spaces: put spaces between the words first." if unspaced else "Check --text.")
        )
    shared |= np.isin(words, list(map(name_key, drop))) if drop else False
    X, words = X[:, shared], [words[j] for j in np.flatnonzero(shared)]
    notes.append(
        f"The features are the counts of the words in {grid.title(column)!r}, in lower case. A word is a run of "
        f"letters or digits, and counts if {FEWEST_DOCUMENTS} of a split's training documents have it."
    )
    if empty := int((np.diff(X.indptr) == 0).sum()):
        notes.append(f"{counted(empty, 'document')} had no words that another has, and stayed in.")
    return X, words


def holds_sentences(texts: Sequence[str], words: int = 2) -> bool:
    """Return whether a column is free text, in which many cells have that many words. ``Sample 12`` has one."""
    given = [text for text in texts if text]
    lengths = (sum(word[0].isalpha() for word in text.split()) + len(_UNSPACED.findall(text)) for text in given)
    return 4 * sum(length >= words for length in lengths) > len(given)
