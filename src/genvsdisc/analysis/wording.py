"""Numbers, intervals and lists as readers see them: the one vocabulary of verdicts, claims, pages and figures."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from genvsdisc.core.arrays import Floats


def capitalised(text: str) -> str:
    """Start the text with a capital, unless it starts with a symbol such as ℓ."""
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def written(value: Any) -> str:
    """Write a setting as a user would."""
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "none"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def rounded(value: Any) -> str:
    """Write a setting without the many digits that arithmetic may have given it."""
    return written(float(f"{value:.4g}") if isinstance(value, float) and abs(value) < 1e3 else value)


def number(value: Any, digits: int = 3) -> str:
    value = float(value)
    if math.isnan(value):
        return "–"
    if abs(value) >= 1e5:
        value = float(f"{value:.{digits}g}")
    text = f"{value:,.0f}" if 10**digits <= abs(value) + 0.5 < 1e12 else f"{value:.{digits}g}"
    return text.replace("inf", "∞").replace("-", "−")


def percent(share: Any, places: int = 1) -> str:
    """Write a share as a percentage, with more places where rounding would make it none or all."""
    share = float(share)
    if math.isnan(share):
        return "–"
    while places < 4 and 0 < share < 1 and round(100 * share, places) in (0, 100):
        places += 1
    return f"{100 * share:.{places}f}%"


def with_error(mean: float, se: float) -> str:
    """Write ``mean (se)`` to the standard error's second digit, in ASCII. What is unknown is left out."""
    if not (math.isfinite(mean) and math.isfinite(se)):
        return "" if math.isnan(mean) else f"{mean:.4g}"
    if se <= 1e-12 * abs(mean):
        return f"{mean:.4g} (0)"
    places = max(0, 1 - math.floor(math.log10(se)))
    return f"{mean:.{places}f} ({se:.{places}f})" if places <= 6 else f"{mean:.4g} ({se:.1e})"


def span(low: float, high: float, digits: int = 3) -> str:
    return "–" if math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def extent(values: pd.Series | Floats, digits: int = 3) -> str:
    """Write the range of the values, or one number if its ends look alike."""
    return " to ".join(dict.fromkeys(number(end, digits) for end in (values.min(), values.max())))


def with_interval(row: Mapping[str, Any]) -> str:
    """Write a finding's estimate and interval, or the side on which it leaves the sizes studied."""
    if row.get("outcome") == "below_range":
        return f"at most {number(row['n_from'])}"
    if row.get("outcome") == "above_range":
        return f"over {number(row['n_to'])}"
    return number(row["estimate"]) + ("" if math.isnan(row["low"]) else f" ({span(row['low'], row['high'])})")


def listed(items: Iterable[str], most: int = 99, last: str = "and") -> str:
    """Join the first ``most`` items as in a sentence, and count the rest."""
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    joint = "; " if any(", " in item for item in shown) else ", "
    return shown[0] if len(shown) == 1 else f"{joint.join(shown[:-1])} {last} {shown[-1]}"


def levels(values: Iterable[Any]) -> str:
    """Write a setting's values: all of a few, or the range of many numbers."""
    found = list({repr(value): value for value in values}.values())  # A value may be a list.
    if not all(type(value) in (int, float) for value in found):
        return listed(map(written, found), 8, "or")
    texts = [f"{value:,}" if isinstance(value, int) else rounded(value) for value in sorted(found)]
    return listed(texts, last="or") if len(texts) <= 4 else f"{texts[0]} to {texts[-1]}"


def with_levels(rows: pd.DataFrame) -> pd.Series:
    """Return the signature's features by name. The difference of a two-level category is in the share of one level."""
    return rows["feature"] + ((" = " + rows["level"]).where(rows["level"] != "", "") if "level" in rows else "")
