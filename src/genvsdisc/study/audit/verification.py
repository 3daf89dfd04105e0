"""Recompute some cached cells, and compare."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from genvsdisc.core.lazy import load
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.records import Record
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Task

# Another CPU rounds differently, and a solver may then stop at another point within its tolerance.
_TOLERANCE = 1e-5
_NOT_REPRODUCIBLE = ("fit_seconds", "message", "detail_kkt", "n", "seed")


def verify_cells(plan: Plan, per_group: int, seed: int | None) -> tuple[int, list[str]]:
    """The number of cells recomputed, and a line for each problem."""
    parts = [(name, part) for name, study in plan.studies.items() for part in study.tasks]
    Guard(part.task.recipe for _, part in parts).begin()
    damaged = dict.fromkeys(piece.path for _, part in parts for piece in part.coverage.damaged)
    problems = [f"{path} is damaged. The next run replaces it." for path in damaged]
    groups: dict[tuple[str, str, str], list[tuple[Task, int, int]]] = {}
    for name, part in parts:
        task = part.task
        group = groups.setdefault((name, task.kind, task.estimator.label if task.estimator else ""), [])
        group += [(task, s, n) for cells in part.coverage.found.values() for s, sizes in cells.items() for n in sizes]
    if not any(groups.values()) and not problems:
        raise InputError("the cache holds no cell of this config, so there is nothing to verify. Run the workflow.")
    chance, reader, checked = random.Random(seed), CellReader(plan.store), 0
    for (name, kind, label), cells in groups.items():
        for task, cell_seed, n in chance.sample(cells, min(per_group, len(cells))):
            checked += 1
            if trouble := _recompute(task, cell_seed, n, reader):
                cell = ", ".join(f"{key} = {value}" for key, value in task.scenario.columns.items())
                problems.append(
                    f"{name}, {' of '.join(filter(None, [kind, label]))}, {cell}, n = {n}, seed = {cell_seed}: "
                    f"{trouble} To replace it, run the study with --config recompute={task.recipe.stage}"
                )
    return checked, problems


def _recompute(task: Task, seed: int, n: int, reader: CellReader) -> str:
    try:
        ((_, fresh),) = load(task.recipe.function)(task.recipe, seed, [n], reader)
    except InputError as error:
        return str(error)
    stored = reader.records(task.recipe, n, seed)
    if len(fresh) != len(stored):
        return f"{len(stored)} rows are cached and {len(fresh)} were recomputed."
    names = sorted({name for pair in zip(fresh, stored, strict=True) for name in _differing(*pair)})
    return f"the recomputed {', '.join(names)} did not match." if names else ""


def _differing(fresh: Record, stored: Record) -> Iterator[str]:
    return (
        name for name in (fresh | stored).keys() - _NOT_REPRODUCIBLE if not _same(fresh.get(name), stored.get(name))
    )


def _same(fresh: Any, stored: Any) -> bool:
    if fresh is None or stored is None or np.asarray(stored).dtype.kind != "f":
        return bool(np.array_equal(fresh, stored))
    scale = np.abs(stored).max(initial=0.0, where=np.isfinite(stored))
    return np.shape(fresh) == np.shape(stored) and np.allclose(fresh, stored, 0, _TOLERANCE * scale + 1e-12, True)
