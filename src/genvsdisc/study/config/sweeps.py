"""A value, a list or a range, read as a sorted list of numbers. Any of them may be arithmetic on other settings."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from genvsdisc.core.arithmetic import expression
from genvsdisc.settings.errors import InputError, require
from genvsdisc.tables.options import as_list

MOST_POINTS = 10_000
_RANGE_KEYS = ("from", "to", "step", "factor", "points")
_RANGE_FORMS = (
    "Write {from, to, step} for a linear range; {from, to, factor} or {from, to, points} for a geometric one."
)


def whole(value: Any, least: int) -> int:
    """Read one whole number, ``least`` or more."""
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or not least <= value < 2**61:
        raise InputError(f"{value!r} will not do. Write a whole number, {least} or more.")
    return int(value)


def names_in(written: Any) -> set[str]:
    """Return the settings that a value, a list or a range is worked out from."""
    parts = written.values() if isinstance(written, dict) else as_list(written)
    return {name for part in parts if isinstance(part, str) for name in expression(part).names}


def sweep(least: int) -> Callable[[Any], Any]:
    """Return a reader of whole numbers, ``least`` or more. What depends on other settings stays as it was written."""
    return lambda written: written if names_in(written) else whole_numbers(written, least, {})


def whole_numbers(written: Any, least: int, settings: Mapping[str, Any]) -> list[int]:
    def read(value: Any, least: int = least) -> int:
        if not isinstance(value, str):
            return whole(value, least)
        number = expression(value)(settings)
        if isinstance(number, bool) or number % 1 or number < least:
            given = "".join(f" at {name} = {settings[name]}" for name in sorted(expression(value).names)[:1])
            raise InputError(
                f"{value!r} is {number}{given}, and must be a whole number, {least} or more. "
                f"Write max({least}, round({value}))."
            )
        return int(number)

    if isinstance(written, dict):
        return sorted({round(value) for value in _range(written, read, lambda step: read(step, 1))})
    if written == []:
        raise InputError("the list is empty. Give at least one value.")
    return sorted({read(value) for value in as_list(written)})


def rows_or_shares(written: Any) -> list[float]:
    """Read a table's training sizes: numbers of rows, and then shares of the table."""
    parts = sorted({size for size in as_list(written) if isinstance(size, float) and 0 < size < 1})
    rows = [size for size in as_list(written) if size not in parts] if parts else written
    return [*(whole_numbers(rows, 1, {}) if rows or not parts else []), *parts]


def shares(written: Any) -> list[float]:
    values: list[Any] = real_range(written) if is_range(written) else as_list(written)
    if not values or not all(type(value) in (int, float) and 0 <= value < 1 for value in values):
        raise InputError(f"{written!r} will not do. Write a share from 0 to below 1, such as 0.1, or a list of them.")
    return sorted(set(map(float, values)))


def is_range(written: Any) -> bool:
    return isinstance(written, dict) and "from" in written


def real_range(written: dict[str, Any]) -> list[float]:
    def read(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise InputError(f"{value!r} will not do. Write a number, 0 or more.")
        return value

    values = dict.fromkeys(float(f"{value:.6g}") for value in _range(written, read, read))
    return [int(value) if value.is_integer() else value for value in values]


def sweep_schema(least: int) -> dict[str, Any]:
    number = {"type": ["number", "string"], "minimum": least}
    ranged = {
        "type": "object",
        "properties": {key: {"type": ["number", "string"]} for key in _RANGE_KEYS},
        "required": ["from", "to"],
        "additionalProperties": False,
    }
    return {"anyOf": [number, {"type": "array", "items": number, "minItems": 1}, ranged]}


def _range(written: dict[str, Any], read_end: Callable[[Any], float], read_step: Callable[[Any], float]) -> list[float]:
    require(written, _RANGE_KEYS, "a range has no key")
    if len(written) != 3 or not {"from", "to"} <= set(written):
        raise InputError(f"this range is incomplete or has two spacings. {_RANGE_FORMS}")
    first, last = read_end(written["from"]), read_end(written["to"])
    if last < first:
        raise InputError(f"the range from {first} to {last} is empty. Swap its ends.")
    if "step" in written:
        if not (step := read_step(written["step"])):
            raise InputError("the step is 0. Write a larger one.")
        return [first + step * index for index in _indices((last - first) / step)]
    if first == 0:
        raise InputError("a geometric range cannot start at 0. Start above it, or write a list.")
    if "points" in written:
        steps = whole(written["points"], 2) - 1
        return [*(first * (last / first) ** (index / steps) for index in _indices(steps)[:-1]), last]
    factor = written["factor"]
    if not isinstance(factor, int | float) or not 1 < factor < math.inf:
        raise InputError(f"the factor is {factor!r}. Write a number above 1.")
    return [first * factor**index for index in _indices(math.log(last / first) / math.log(factor))]


def _indices(steps: float) -> range:
    if steps >= MOST_POINTS:
        raise InputError(
            f"this range has {steps + 1:,.0f} values; the limit is {MOST_POINTS:,}. Space them more widely."
        )
    return range(math.floor(steps + 1e-9) + 1)
