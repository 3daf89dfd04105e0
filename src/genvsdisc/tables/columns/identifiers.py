"""Telling the columns that describe rows from those that measure them."""

import re

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.tables.words import name_key

_THINGS = "sample|subject|subj|patient|participant|person|individual|specimen|donor|animal|mouse|case|record|row|obs"
_ID_NAME = re.compile(
    rf"(?:(?:{_THINGS}|observation)[ _.-]?(?:ids?|names?|no\.?|nr\.?|num|number|code|code number|#)?"
    r"|(?:.*[ _.-])?(?:id|identifier|barcode|accession)|id[ _.-]\D+"
    r"|name|index|idx|no\.?|nr\.?|#|mrn|seqn|eid|ptid|usubjid|subjid|unnamed: \d+|\.\.\.1|__index_level_\d+__)"
)
_SURE_ID_NAME = re.compile(r"sample|subject|patient|(?:.*[ _.-])?id$")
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


def could_identify(name: str, texts: list[str]) -> bool:
    """A few categories identify nothing. Nor do fractions, unless the name leaves no doubt: samples 1.1 and 1.2."""
    fractions = sum(bool(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", text)) for text in texts)
    few = len(set(texts)) <= 3 and len(texts) > 12
    return not few and (2 * fractions < len(texts) or bool(_SURE_ID_NAME.match(name_key(name))))


def numbers_rows(values: Floats, texts: list[str]) -> bool:
    """Whether whole numbers count the rows in some order, or are all different and padded with zeros."""
    if len(values) < _FEWEST_ROWS or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    counts = np.ptp(values) == len(values) - 1 and (values.min() <= 1 or (np.diff(values) == 1).all())
    return bool(counts) or any(re.fullmatch(r"0\d+", text) for text in texts)


def first_may_identify(X: Floats) -> bool:
    """Whether the first column's whole numbers rise throughout, or are long and distinct unlike its neighbours'."""

    def serial(values: Floats) -> bool:
        return not (values % 1).any() and values.min() >= 1000 and len(np.unique(values)) == len(values)

    first = X[:, 0]
    if len(first) < 2 * _FEWEST_ROWS or (first % 1).any():
        return False
    others = X[:, 1:101]
    counts = 2 * (~(others % 1).any(axis=0) & (others > 100).any(axis=0)).sum() > others.shape[1]
    return bool((np.diff(first) > 0).all()) or (serial(first) and first.max() < 10 * first.min() and not counts)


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
