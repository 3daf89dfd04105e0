"""Text as people type it: names, missing values and categories."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from genvsdisc.settings.errors import InputError, suggest

ERROR_CELLS = {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"}
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "?", ".", "missing"}
_MISSING |= {"#null!", "._", *(f".{letter}" for letter in ascii_lowercase)}  # SPSS, SAS and Stata
_MISSING |= {error.lower() for error in ERROR_CELLS}
# Among words, these may well be categories.
_MISSING_NUMBER = {"none", "nil", "nat", "-", "--", "---", "–", "—", "n.a", "1.#ind", "-1.#ind", "1.#qnan", "<null>"}
_MISSING_NUMBER |= {"..", "...", ":", "(x)", "(na)", "'--"}  # The World Bank, the UN, Eurostat, the US Census and GDC
NOT_STATED = {  # TCGA and the sequence archives
    form.format(word)
    for word in ("applicable", "available", "collected", "evaluated", "provided", "reported")
    for form in ("not {}", "[not {}]", "missing: not {}")
}
_MISSING_NUMBER |= NOT_STATED
_TRUTH = {"true": "1", "false": "0"}
BLANK = "(blank)"


def plain(text: str) -> str:
    """Return text without what does not show: extra spaces, and other ways to encode the same letters."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\ufeff", "")).split())


def name_key(text: str, keep_case: bool = False) -> str:
    """Return what spellings of one name share. A column that once had a gap writes 1 as 1.0."""
    key = plain(text) if keep_case else plain(text).casefold()
    return re.sub(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", key) if key.endswith("0") else key


def feature_key(name: str) -> str:
    """Return what a feature's names in two files share: not its position, nor the version of an Ensembl identifier."""
    return name_key(re.sub(r" \((?:column|line) \d+\)$|(?<=\d{11})\.\d+$", "", name))


def means_missing(text: str, marks: Sequence[str] = (), among_numbers: bool = False) -> bool:
    key = name_key(text)
    return key in _MISSING or (among_numbers and key in _MISSING_NUMBER) or is_one_of(text, marks)


def split_mark(mark: str) -> tuple[str | None, str]:
    """Return the column and the mark in ``age=99``. The column is None for a mark that holds throughout the table."""
    column, _, value = mark.rpartition("=")
    return (column.strip(), value.strip()) if re.search(r"\w", column) else (None, mark)


def code_key(text: str) -> str:
    """Return what the spellings of one number share, such as 001, 1 and 1.0. Other text stays as it is."""
    if not (match := re.fullmatch(r"(-?)0*(\d+)(?:\.(\d*?)0*|,(\d{0,2}?)0?)?", text.strip())):
        return _TRUTH.get(text.casefold(), text)
    return f"{match[1]}{match[2]}.{match[3] or match[4] or ''}".removesuffix(".")


def find_levels(texts: Iterable[str], levels: Sequence[str], letter_case: str | None = None) -> list[int]:
    """Return each text's level: as written, or else the only one that is spelt alike. It is −1 where there is none."""

    def key(text: str) -> str:
        return code_key(name_key(text, keep_case=letter_case == "keep").removesuffix("."))

    alike = defaultdict(list)
    for code, level in enumerate(levels):
        alike[key(level)].append(code)
    known = {"" if level == BLANK else level: code for code, level in enumerate(levels)}
    for text in set(texts := list(texts)) - known.keys():
        known[text] = codes[0] if len(codes := alike[key(text)]) == 1 else -1
    return [known[text] for text in texts]


def is_one_of(text: str, marks: Sequence[str]) -> bool:
    return any(name_key(text, keep_case=True) == name_key(mark, keep_case=True) for mark in marks)


def find_name(wanted: str, names: Sequence[str]) -> list[int]:
    """Return where a name stands: as written if it does, otherwise in any letter case."""
    key = name_key(wanted)
    exact = [index for index, name in enumerate(names) if name == wanted]
    return exact or [index for index, name in enumerate(names) if name_key(name) == key]


def require_name(wanted: str, names: Sequence[str], what: str, option: str) -> list[int]:
    if found := find_name(wanted, names):
        return found
    raise InputError(f"there is no {what} {wanted!r} for {option}. {suggest(wanted, filter(None, names))}")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Return the first few, with text quoted so that odd characters show."""
    shown = [repr(item[:80]) if isinstance(item, str) else str(item) for item in items]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def common_spellings(
    values: Iterable[str], column: str, letter_case: str | None, notes: list[str], *, codes: bool = False
) -> dict[str, str]:
    """Return each value's commonest spelling, among those that differ in spaces, letter case, a final stop or .0.

    Among ``codes``, leading zeros make no difference either.
    """
    spellings = defaultdict(list)
    for value, _ in Counter(values).most_common():
        key = name_key(value, keep_case=letter_case == "keep")
        key = code_key(key) if codes and key.isdecimal() else key
        spellings[re.sub(r"(?<=[^\W\d])\.$", "", key)].append(value)
    for key, alike in spellings.items():
        if len(alike) == 1:
            continue
        # Genotypes such as AA, Aa and aa are different categories.
        genotype = re.fullmatch(r"[a-z]\W?[a-z]", key) and key != "no"
        if letter_case is None and genotype and len(set(map(plain, alike))) > 1:
            raise InputError(
                f"the column {column!r} has {listing(alike)}, which may be one category or several. "
                "Say which with --letter-case ignore or --letter-case keep."
            )
        remedy = " (--letter-case keep tells cases apart)" if key.islower() else ""
        notes.append(f"In {column!r}, {listing(alike[1:])} was read as {alike[0]!r}{remedy}.")
    return {value: alike[0] for alike in spellings.values() for value in alike}


def in_order(categories: Iterable[str]) -> list[str]:
    """Return the categories alphabetically in any letter case, with runs of digits compared as numbers."""

    def key(text: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name_key(text)), text

    return sorted(set(categories), key=key)
