"""Numbers, intervals and lists as readers see them: the one vocabulary of verdicts, claims, pages and figures."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from genvsdisc.core.arrays import Floats
from genvsdisc.tables.words import counted


def capitalised(text: str) -> str:
    """With a capital, unless it starts with a symbol such as ℓ."""
    return text[0].upper() + text[1:] if text[:1].isascii() and text else text


def written(value: Any) -> str:
    """A setting as a user would write it."""
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "none"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def rounded(value: Any) -> str:
    """A setting, without the many digits that arithmetic may have given it."""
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
    """With more places where rounding would make it none or all."""
    share = float(share)
    if math.isnan(share):
        return "–"
    while places < 4 and 0 < share < 1 and round(100 * share, places) in (0, 100):
        places += 1
    return f"{100 * share:.{places}f}%"


def to_precision(mean: float, se: float) -> tuple[str, str]:
    """A mean and its standard error, to the error's second digit, in ASCII. One that is unknown is empty."""
    if not math.isfinite(mean):
        return "" if math.isnan(mean) else str(mean), ""
    if not se > 1e-12 * abs(mean):
        return f"{mean:.4g}", "" if math.isnan(se) else "0"
    places = max(0, 1 - math.floor(math.log10(se)))
    return (f"{mean:.{places}f}", f"{se:.{places}f}") if places <= 6 else (f"{mean:.4g}", f"{se:.1e}")


def with_error(mean: float, se: float) -> str:
    value, error = to_precision(mean, se)
    return (f"{value} ({error})" if error else value or "–").replace("-", "−")


def span(low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"{number(low)} to {number(high)}"


def extent(values: pd.Series | Floats, digits: int = 3) -> str:
    """Their span, or one number if its ends look alike."""
    return " to ".join(dict.fromkeys(number(end, digits) for end in (values.min(), values.max())))


def with_interval(row: Any) -> str:
    """A finding's estimate and interval, or the side on which it leaves the sizes studied."""
    if row.outcome == "below_range":
        return f"at most {number(row.n_from)}"
    if row.outcome == "above_range":
        return f"over {number(row.n_to)}"
    if math.isnan(row.low):
        return number(row.estimate)
    low = f"under {number(row.n_from)}" if row.low == 0 and row.finding in ("burn_in", "crossing") else number(row.low)
    high = f"over {number(row.n_to)}" if math.isinf(row.high) else number(row.high)
    return f"{number(row.estimate)} ({low} to {high})"


def listed(items: Sequence[str], most: int = 4, last: str = "and") -> str:
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else list(items)
    joint = "; " if any(", " in item for item in shown) else ", "
    return shown[0] if len(shown) == 1 else f"{joint.join(shown[:-1])} {last} {shown[-1]}"


def tally(rows: pd.DataFrame, a: str, b: str) -> str:
    """Such as ``a beats b in 40 of 48 points and is too close to call in 8``."""
    wins = [(label, int((rows["winner"] == label).sum())) for label in (a, b)]
    (leader, most), (other, fewer) = sorted(wins, key=lambda entry: -entry[1])
    close, points = len(rows) - most - fewer, counted(len(rows), "point")
    every = {1: "the one point", 2: "both points"}.get(len(rows), f"all {points}")
    if not most:
        return f"{a} against {b} is too close to call in {every}"
    if most == len(rows):
        return f"{leader} beats {other} in {every}"
    rest = [f"loses in {fewer}"] * bool(fewer) + [f"is too close to call in {close}"] * bool(close)
    return listed([f"{leader} beats {other} in {most} of {points}", *rest])
