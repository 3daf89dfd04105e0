"""Timing at a fixed accuracy, and the tables of results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

RESIDUAL = 1e-6
"""The KKT residual that every solver must reach, as computed by the benchmark."""


class Skipped(Exception):
    """Why a peer or a workload could not be run."""


@dataclass
class Row:
    """Seconds for us and for each peer. The ratio is taken against the fastest of ``against``."""

    ours: float
    residual: float
    peers: dict[str, float | Skipped]
    against: Sequence[str]
    at_least: float
    aim: float
    note: str = ""


@dataclass
class Figure:
    """A measurement that has no peer."""

    text: str


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def best_of(run: Callable[[], float], first: float | None = None, budget: float = 1.0) -> float:
    """The shortest of up to 30 runs: at least three, unless they take seconds each."""
    times = [run() if first is None else first]
    while len(times) < 30 and sum(times) < (2.5 * budget if len(times) < 3 else budget):
        times.append(run())
    return min(times)


def time_ours(function: Callable[[], Any]) -> tuple[float, Any]:
    """The best time of a call whose kernels are loaded, and its result."""
    result = function()
    return best_of(lambda: timed(function)[0]), result


def time_peer(
    run: Callable[[float], float],
    residual: Callable[[], float],
    start: float,
    goal: float = RESIDUAL,
    budget: float = 1.0,
) -> float:
    """The best time at the loosest power of ten that meets the residual, searching from the tolerance ``start``.

    ``run(tolerance)`` returns seconds, and ``residual()`` judges the latest run.
    """
    tolerance, seconds = start, run(start)
    if residual() <= goal:
        while tolerance < 0.1:
            looser = run(tolerance * 10)
            if not residual() <= goal:
                break
            tolerance, seconds = tolerance * 10, looser
    else:
        while not (reached := residual()) <= goal:
            if tolerance < 1e-17:
                raise Skipped(f"its residual stopped at {reached:.1e}")
            tolerance /= 10
            seconds = run(tolerance)
    return best_of(lambda: run(tolerance), seconds, budget)


def attempt(measure: Callable[..., float], *arguments: Any) -> float | Skipped:
    try:
        return measure(*arguments)
    except Skipped as reason:
        return reason


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:,.0f}"


def table_line(name: str, row: Row) -> str:
    times = {peer: seconds for peer, seconds in row.peers.items() if not isinstance(seconds, Skipped)}
    rival = min((peer for peer in row.against if peer in times), key=times.__getitem__, default=None)
    ratio = times[rival] / row.ours if rival else 0.0
    if not row.residual <= RESIDUAL:
        verdict = "**residual missed**"
    elif rival is None:
        verdict = "no peer ran"
    else:
        verdict = "aim met" if ratio >= row.aim else "met" if ratio >= row.at_least else "**short**"
    cells = (
        name,
        milliseconds(row.ours),
        f"{row.residual:.1e}",
        f"{rival} {milliseconds(times[rival])}" if rival else "",
        f"{ratio:.1f}×" if rival else "",
        f"{row.at_least:g}×, {row.aim:g}×",
        verdict,
        ", ".join(f"{peer} {milliseconds(seconds)}" for peer, seconds in times.items() if peer != rival),
    )
    return f"| {' | '.join(cells)} |"


def tables(results: dict[str, Row | Figure | Skipped]) -> str:
    rows = {name: result for name, result in results.items() if isinstance(result, Row)}
    figures = [f"| {name} | {result.text} |" for name, result in results.items() if isinstance(result, Figure)]
    missing = [f"- {name}: {result}" for name, result in results.items() if isinstance(result, Skipped)]
    for name, row in rows.items():
        missing += [f"- {peer} on {name}: {why}" for peer, why in row.peers.items() if isinstance(why, Skipped)]
    parts = []
    if rows:
        head = "| Workload | Ours | Residual | Against | Ratio | At least, aim | Result | Other peers |"
        parts.append([head, "|---" * 8 + "|", *(table_line(name, row) for name, row in rows.items())])
    parts += [[f"{name}: {row.note}"] for name, row in rows.items() if row.note]
    if figures:
        parts.append(["| Measurement | Result |", "|---|---|", *figures])
    if missing:
        parts.append(["Not run:", "", *missing])
    return "\n\n".join("\n".join(part) for part in parts)
