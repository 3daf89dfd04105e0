"""Text as people type it: names, missing values and categories."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from genvsdisc.settings.errors import InputError, suggest

_MISSING = ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "?", ".", "missing")
# Among words, these may well be categories.
_MISSING_NUMBER = ("none", "nil", "-", "--", "–", "—", "..")
_LISTED = 8


def plain(text: str) -> str:
    """Without what does not show: spaces at the ends, doubled spaces, and other ways to encode the same letters."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\ufeff", "")).split())


def name_key(text: str) -> str:
    return plain(text).casefold()


def means_missing(text: str, among_numbers: bool = False) -> bool:
    key = name_key(text)
    return key in _MISSING or (among_numbers and key in _MISSING_NUMBER)


def find_name(wanted: str, names: Sequence[str]) -> list[int]:
    """Where a name stands: as written if it does, otherwise in any letter case."""
    key = name_key(wanted)
    exact = [index for index, name in enumerate(names) if name == wanted]
    return exact or [index for index, name in enumerate(names) if name_key(name) == key]


def require_name(wanted: str, names: Sequence[str], what: str, option: str) -> list[int]:
    if found := find_name(wanted, names):
        return found
    raise InputError(f"there is no {what} {wanted!r} for {option}. {suggest(wanted, filter(None, names))}")


def listing(items: Iterable[object]) -> str:
    """The first few, with text quoted so that odd characters show."""
    shown = [repr(item[:80]) if isinstance(item, str) else str(item) for item in items]
    more = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return ", ".join(shown[:_LISTED]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def common_spellings(values: Iterable[str], column: str, letter_case: str | None, notes: list[str]) -> dict[str, str]:
    """Each value's most common spelling, among those that differ only in spaces, letter case or a final stop."""
    spellings = defaultdict(list)
    for value, _ in Counter(values).most_common():
        key = plain(value) if letter_case == "keep" else name_key(value)
        spellings[re.sub(r"(?<=[^\W\d])\.$", "", key)].append(value)
    for key, alike in spellings.items():
        if len(alike) == 1:
            continue
        # Genotypes such as AA, Aa and aa are different categories.
        if letter_case is None and re.fullmatch(r"[a-z]\W?[a-z]", key) and key != "no" and _cases(alike) > 1:
            raise InputError(
                f"the column {column!r} has {listing(alike)}, which may be one category or several. "
                "Say which with --letter-case ignore or --letter-case keep."
            )
        notes.append(
            f"In {column!r}, {listing(alike[1:])} was read as {alike[0]!r} (--letter-case keep tells cases apart)."
        )
    return {value: alike[0] for alike in spellings.values() for value in alike}


def in_order(categories: Iterable[str]) -> list[str]:
    """Alphabetical in any letter case, with runs of digits compared as numbers."""

    def key(text: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name_key(text)), text

    return sorted(set(categories), key=key)


def _cases(spellings: list[str]) -> int:
    return len(set(map(plain, spellings)))
