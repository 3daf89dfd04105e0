"""Recompute some cached cells, and compare."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.recomputing import TOLERANCE, differing
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.execution.runner import Runner
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.recipes import Task
from genvsdisc.study.stages.fit_record import DETAIL


def verify_cells(plan: Plan, per_group: int, seed: int | None) -> tuple[int, list[str]]:
    """The number of cells recomputed, and a line for each problem."""
    parts = [(name, part) for name, study in plan.studies.items() for part in study.tasks]
    guard = Guard(part.task.recipe for _, part in parts)
    guard.begin()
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
    for (name, _, _), cells in groups.items():
        with Runner(reader, guard) as runner:
            for task, cell_seed, n in chance.sample(cells, min(per_group, len(cells))):
                checked += 1
                if trouble := _recompute(task, cell_seed, n, runner):
                    problems.append(
                        f"{name}, {task}, n = {n}, seed = {cell_seed}: "
                        f"{trouble} To replace it, run the study with --config recompute={task.recipe.stage}"
                    )
    return checked, problems


def _recompute(task: Task, seed: int, n: int, runner: Runner) -> str:
    try:
        (cell,) = runner.cells(task.recipe, seed, [n])
    except InputError as error:
        return str(error)
    names = differing(cell.records, runner.reader.records(task.recipe, n, seed), task.recipe.stage)
    return f"the recomputed {', '.join(names)} did not match." if names else ""


def compare_published(plan: Plan, others: Path) -> Iterator[str]:
    """A line for each table that differs from its namesake in ``others/<study>``, as in an archive."""
    for name, planned in plan.studies.items():
        if not planned.up_to_date:
            raise InputError(f"{name} is not up to date, so there is nothing to compare. Run it first.")
        if not (tables := sorted((others / name).glob("*.parquet"))):
            raise InputError(f"{others / name} holds no published tables. Name the folder above the studies' folders.")
        for path in tables:
            ours = planned.study.folder / path.name
            if trouble := _table_trouble(ours, path) if ours.exists() else "it is not published here":
                yield f"{ours} differs from {path}: {trouble}."


def _table_trouble(ours: Path, theirs: Path) -> str:
    import pandas as pd

    new, old = pd.read_parquet(ours), pd.read_parquet(theirs)
    if len(new) != len(old):
        return f"it has {len(new)} rows for {len(old)}"

    def same(name: str) -> bool:
        if name not in new or not new[name].dtype.kind == old[name].dtype.kind == "f":
            return name in new and new[name].equals(old[name])
        return bool(np.allclose(new[name], old[name], TOLERANCE, TOLERANCE / 10, equal_nan=True))

    compared = [name for name in old if name not in ("fit_seconds", "message") and not name.startswith(DETAIL)]
    names = [name for name in compared if not same(name)]
    return f"in {', '.join(names)}" if names else ""
