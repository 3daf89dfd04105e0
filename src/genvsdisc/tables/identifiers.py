"""Telling the columns that describe rows from those that measure them."""

import re

import numpy as np

from genvsdisc.arrays import Floats
from genvsdisc.tables.words import name_key

_THINGS = "sample|subject|subj|patient|participant|person|individual|specimen|donor|animal|mouse|case|record|row|obs"
_ID_NAME = re.compile(
    rf"(?:(?:{_THINGS}|observation)[ _.-]?(?:ids?|names?|no\.?|nr\.?|num|number|code|code number|#)?"
    r"|(?:.*[ _.-])?(?:id|identifier|barcode|accession)|id[ _.-]\D+"
    r"|index|idx|no\.?|nr\.?|#|mrn|seqn|eid|ptid|usubjid|subjid|unnamed: \d+|\.\.\.1|__index_level_\d+__)"
)
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-](?:\d\d){1,2})(?:[ T][\d:.+Z-]+)?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE_NAME = re.compile(rf"\d\d?[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d?|{_DATE.pattern}", re.IGNORECASE)
_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_MOST_LEVELS = 100
_FEWEST_ROWS = 6


def named_like_identifier(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def named_like_date(name: str) -> bool:
    return bool(_DATE_NAME.fullmatch(name))


def could_identify(texts: list[str]) -> bool:
    """Fractions identify nothing, nor do a few categories, whatever their column is called."""
    fractions = sum(bool(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", text)) for text in texts)
    few = len(set(texts)) <= 3 and len(texts) > 12
    return 2 * fractions < len(texts) and not few


def numbers_rows(values: Floats, texts: list[str]) -> bool:
    """Whether whole numbers count the rows in some order, or are all different and padded with zeros."""
    if len(values) < _FEWEST_ROWS or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    counts = np.ptp(values) == len(values) - 1 and (values.min() <= 1 or (np.diff(values) == 1).all())
    return bool(counts) or any(re.fullmatch(r"0\d+", text) for text in texts)


def rises_throughout(values: Floats) -> bool:
    return len(values) >= 2 * _FEWEST_ROWS and not (values % 1).any() and bool((np.diff(values) > 0).all())


def unusable_words(words: list[str], rows: int) -> str | None:
    """What a column of text holds, if not categories."""
    distinct = set(words)
    if all(_DATE.fullmatch(word) for word in distinct):
        return "dates"
    if set(map(name_key, distinct)) <= _PARTS:
        return "an earlier split"
    if len(distinct) == 1 and len(words) == rows:
        return "one word throughout"
    mostly_new = len(distinct) == rows or (len(distinct) >= _FEWEST_ROWS and 2 * len(distinct) >= len(words))
    if mostly_new or len(distinct) > _MOST_LEVELS:
        return "identifiers or free text"
    return None
