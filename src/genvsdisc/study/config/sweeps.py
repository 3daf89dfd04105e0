"""A value, a list or a range, read as a sorted list of whole numbers."""

import math
from collections.abc import Callable
from typing import Any

from genvsdisc.settings.errors import InputError, suggest

MOST_POINTS = 10_000
_RANGE_KEYS = ("from", "to", "step", "factor", "points")
_RANGE_FORMS = (
    "Write {from, to, step} for a linear range; {from, to, factor} or {from, to, points} for a geometric one."
)


def whole(least: int) -> Callable[[Any], int]:
    """A reader of one whole number, ``least`` or more."""

    def read(value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or not least <= value < 2**61:
            raise InputError(f"{value!r} will not do. Write a whole number, {least} or more.")
        return int(value)

    return read


def sweep(least: int) -> Callable[[Any], list[int]]:
    """A reader of a value, a list or a range of whole numbers, ``least`` or more."""

    def read(written: Any) -> list[int]:
        if isinstance(written, dict):
            return _range(written, whole(least))
        if written == []:
            raise InputError("the list is empty. Give at least one value.")
        return sorted({whole(least)(value) for value in (written if isinstance(written, list) else [written])})

    return read


def sweep_schema(least: int) -> dict[str, Any]:
    number = {"type": "number", "minimum": least}
    ranged = {
        "type": "object",
        "properties": {key: {"type": "number"} for key in _RANGE_KEYS},
        "required": ["from", "to"],
        "additionalProperties": False,
    }
    return {"anyOf": [number, {"type": "array", "items": number, "minItems": 1}, ranged]}


def _range(written: dict[str, Any], read_end: Callable[[Any], int]) -> list[int]:
    for key in written:
        if key not in _RANGE_KEYS:
            raise InputError(f"a range has no key {key!r}. {suggest(key, _RANGE_KEYS)}")
    if len(written) != 3 or not {"from", "to"} <= set(written):
        raise InputError(f"this range is incomplete or has two spacings. {_RANGE_FORMS}")
    first, last = read_end(written["from"]), read_end(written["to"])
    if last < first:
        raise InputError(f"the range from {first} to {last} is empty. Swap its ends.")
    if "step" in written:
        step = whole(1)(written["step"])
        return [first + step * index for index in _indices((last - first) // step + 1)]
    if first == 0:
        raise InputError("a geometric range cannot start at 0. Start at 1, or write a list.")
    if "points" in written:
        count = whole(2)(written["points"])
        return sorted(
            {round(first * (last / first) ** (index / (count - 1))) for index in _indices(count)[:-1]} | {last}
        )
    factor = written["factor"]
    if not isinstance(factor, int | float) or not 1 < factor < math.inf:
        raise InputError(f"the factor is {factor!r}. Write a number above 1.")
    count = math.floor(math.log(last / first) / math.log(factor) + 1e-9) + 1
    return sorted({round(first * factor**index) for index in _indices(count)})


def _indices(count: int) -> range:
    if count > MOST_POINTS:
        raise InputError(f"this range has {count:,} values; the limit is {MOST_POINTS:,}. Space them more widely.")
    return range(count)
