"""Telling the columns that describe rows from those that measure them."""

import re

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.tables.columns.documents import holds_sentences
from genvsdisc.tables.io.streams import MOST_LEVELS
from genvsdisc.tables.words import name_key

_THINGS = (
    "sample|subject|subj|patient|participant|person|individual|specimen|donor|animal|mouse|case|record|row|obs"
    "|observation"
)
_NUMBER = r"ids?|names?|no\.?|nr\.?|nbr|num|number|code|code number|key|#"
_ID_NAME = re.compile(
    rf"(?:{_THINGS})[ _.-]?(?:{_NUMBER})?|(?:.*[ _.-])?(?:id|identifier|barcode|accession)|id[ _.-]\D+"
    r"|name|index|idx|no\.?|nr\.?|#|mrn|seqn|eid|ptid|usubjid|subjid|unnamed: \d+|\.\.\.1|__index_level_\d+__"
)
_SURE_ID_NAME = re.compile(r"sample|subject|patient|(?:.*[ _.-])?id$")
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-](?:\d\d){1,2})(?:[ T][\d:.+Z-]+)?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
DATE_NAME = re.compile(rf"\d\d?[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d?|{_DATE.pattern}", re.IGNORECASE)
_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_MOST_PHRASES = 100
_FEWEST_ROWS = 6


def named_like_identifier(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def surely_named_so(name: str) -> bool:
    return named_like_identifier(name) and bool(_SURE_ID_NAME.match(name_key(name)))


def could_identify(name: str, texts: list[str], values: Floats, among_counts: bool) -> bool:
    """Whether the cells bear out a name such as ``case``. A few categories, fractions and counts identify nothing."""
    if len(set(texts)) <= 3 and len(texts) > 12:
        return False
    values = values[np.isfinite(values)]
    if 2 * len(values) <= len(texts):
        return True
    if np.mean(values == 0) > 1 / 3 and not _in_blocks(values):
        return False
    if np.mean(values % 1 > 0) >= 1 / 2 or 0 < np.min(values, where=values > 0, initial=1) < 1:
        # Samples may be numbered 1.1 and 1.2.
        return surely_named_so(name) and values.min() >= 1 and bool((values == values.round(2)).all())
    return not (among_counts and _like_counts(values))


def _like_counts(values: Floats) -> bool:
    """Counts are spread as Poisson's or lean towards zero. Subjects' numbers come in blocks or equally often."""
    repeats = np.unique(values, return_counts=True)[1]
    if _in_blocks(values) or repeats.min() == repeats.max() or len(repeats) > 0.8 * len(values):
        return False
    poisson = values.mean() / 4 <= values.var() <= 2 * values.mean()
    return bool(poisson or values.min() == 0 or np.median(values) < values.max() / 3)


def _in_blocks(values: Floats) -> bool:
    return len(np.unique(values)) > max(int(np.count_nonzero(np.diff(values))), 2)


def numbers_rows(values: Floats, texts: list[str]) -> bool:
    """Whether whole numbers count the rows in some order, or are all different and padded with zeros."""
    if len(values) < _FEWEST_ROWS or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    counts = np.ptp(values) == len(values) - 1 and (values.min() <= 1 or (np.diff(values) == 1).all())
    return bool(counts) or padded(texts)


def padded(texts: list[str]) -> bool:
    """Whether some numbers have leading zeros, as codes do and quantities do not."""
    return bool(re.search(r"(?m)^ *0\d+ *$", "\n".join(texts)))


def are_dates(texts: list[str]) -> bool:
    return any(texts) and all(_DATE.fullmatch(text) for text in texts if text)


def can_name_rows(name: str, texts: list[str]) -> bool:
    """Free text may be confidential, and names nothing. Under a heading such as ``name``, a few words do."""
    return not holds_sentences(texts, 5 if not name or named_like_identifier(name) else 2)


def unusable_words(words: list[str], rows: int) -> str | None:
    """What a column of text holds, if not categories."""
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
