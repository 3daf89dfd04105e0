"""Compute cached cells again: to compare them with what is stored, or to watch one fit in the foreground."""

import faulthandler
import json
import random
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from genvsdisc.core.source_code import load_function
from genvsdisc.settings.errors import InputError, require, say
from genvsdisc.study.audit.export import find_cell
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.records import CacheChangedError, CellReader, Record
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.project import Project
from genvsdisc.study.execution.compute import Runner
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Task
from genvsdisc.study.publishing.folder import is_unaltered, read_published
from genvsdisc.study.stages.fitting import DETAIL

# Another CPU rounds differently, and a solver may then stop at another point within its tolerance.
TOLERANCE = 1e-5
_NOT_REPRODUCIBLE = ("fit_seconds", "message", "detail_kkt", "n", "seed")


class RecomputingReader(CellReader):
    """Computes what the store lacks, and stores nothing."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._made: dict[tuple[str, int, int], list[Record]] = {}

    def records(self, recipe: Recipe, n: int, seed: int) -> list[Record]:
        key = recipe.key, n, seed
        if key not in self._made:
            try:
                return super().records(recipe, n, seed)
            except CacheChangedError:
                ((_, self._made[key]),) = load_function(recipe.function)(recipe, seed, [n], self)
        return self._made[key]


def differing(fresh: list[Record], stored: list[Record], stage: str) -> list[str]:
    """Return the fields that do not match."""
    if len(fresh) != len(stored):
        return ["number of rows"]
    return sorted(
        {
            name
            for new, old in zip(fresh, stored, strict=True)
            for name in (new | old).keys() - _NOT_REPRODUCIBLE
            if not _same(new.get(name), old.get(name)) and (name in old or not _is_optional(name, stage))
        }
    )


def _is_optional(name: str, stage: str) -> bool:
    """An older fit may lack a detail or the moments of its scores, and an older table a design, and be as right."""
    return name.startswith((DETAIL, "centre", "spread", "training_auc")) if stage == "fit" else name == "design"


def _same(fresh: Any, stored: Any) -> bool:
    if fresh is None or stored is None or np.asarray(stored).dtype.kind != "f" or isinstance(fresh, str):
        return bool(np.array_equal(fresh, stored))
    scale = np.abs(stored).max(initial=0.0, where=np.isfinite(stored))
    return np.shape(fresh) == np.shape(stored) and np.allclose(fresh, stored, 0, TOLERANCE * scale + 1e-12, True)


def verify_cells(plan: Plan, per_group: int, seed: int | None) -> tuple[int, list[str]]:
    """Return the number of cells recomputed, and a line for each problem."""
    parts = [(name, part) for name, study in plan.studies.items() for part in study.tasks]
    guard = Guard(part.task.recipe for _, part in parts)
    guard.begin()
    damaged = dict.fromkeys(file.path for _, part in parts for file in part.coverage.damaged)
    problems = [f"{path} is damaged. The next run replaces it." for path in damaged]
    for folder in (planned.study.folder for planned in plan.studies.values()):
        altered = (name for name in read_published(folder)["files"] if not is_unaltered(folder, name))
        problems += [f"{folder / name} is not as it was published. The next run restores it." for name in altered]
    groups: dict[tuple[str, str, str], list[tuple[Task, int, int]]] = {}
    for name, part in parts:
        task = part.task
        group = groups.setdefault((name, task.kind, task.label), [])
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
    """Yield a line for each table or verdict that differs from its namesake in ``others/<study>``, as in an archive."""
    for name, planned in plan.studies.items():
        if not planned.up_to_date:
            raise InputError(f"{name} is not up to date, so there is nothing to compare. Run it first.")
        theirs = others / name
        if not any(theirs.glob("*.parquet")):
            raise InputError(f"{theirs} holds no published tables. Name the folder above the studies' folders.")
        # Its own list shows what has gone missing, and leaves out the files of users' rules.
        listing = theirs / "provenance.json"
        found = (str(path.relative_to(theirs)) for path in sorted(theirs.rglob("*")))
        for file in json.loads(listing.read_bytes())["published"] if listing.is_file() else found:
            compared = file.endswith((".parquet", ".csv", "verdict.json"))
            if compared and (trouble := _trouble(planned.study.folder / file, theirs / file)):
                yield f"{planned.study.folder / file} differs from {theirs / file}: {trouble}."


def _trouble(ours: Path, theirs: Path) -> str:
    import pandas as pd

    if not ours.is_file() or not theirs.is_file():
        return "one of the two is missing"
    if ours.read_bytes() == theirs.read_bytes():
        return ""
    read: Any = {".parquet": pd.read_parquet, ".csv": pd.read_csv, ".json": lambda path: json.loads(path.read_bytes())}
    try:
        new, old = map(read[ours.suffix], (ours, theirs))
    except ValueError:
        return "one of the two cannot be read"
    if ours.suffix != ".json":
        if len(new) != len(old):
            return f"it has {len(new)} rows for {len(old)}"
        old = old[[name for name in old if name not in ("fit_seconds", "message") and not name.startswith(DETAIL)]]
    names = [name for name in old if name not in new or not _agree(new[name], old[name])]
    return f"in {', '.join(names)}" if names else ""


def _agree(new: Any, old: Any) -> bool:
    """Compare two columns, or two values of JSON. A later release may add keys."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and _agree(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(_agree, new, old))
    if {np.asarray(side).dtype.kind for side in (new, old) if not isinstance(side, list)} in ({"f"}, {"f", "i"}):
        return bool(np.allclose(new, old, TOLERANCE, TOLERANCE / 10, equal_nan=True))
    return bool(new.equals(old) if hasattr(new, "equals") else new == old)


def debug_fit(project: Project, name: str | None, label: str | None, chosen: dict[str, str]) -> bool:
    """Say how the fit went, and return whether it did not fail."""
    plan, cell, fits = find_cell(project, name, chosen)
    seed = cell["seed"]
    by_label = {task.label: task for task in fits}
    if label is None and len(by_label) > 1:
        raise InputError(f"choose one with --estimator: {', '.join(by_label)}.")
    if label is not None:
        require([label], by_label, "there is no estimator")
    task = fits[0] if label is None else by_label[label]
    say(f"Making one of the {task}, n = {cell['n']}, seed = {seed}. If it hangs, Ctrl-C shows where.")
    Guard([task.recipe]).begin()
    faulthandler.enable(2)
    faulthandler.register(signal.SIGINT, 2, chain=True)
    try:
        ((_, (record,)),) = load_function(task.recipe.function)(
            task.recipe, seed, [cell["n"]], RecomputingReader(plan.store)
        )
    except SystemExit:
        traceback.print_exc(file=sys.stdout)
        record = {"status": "failed", "message": "the method called sys.exit"}
    say(*(f"{key}: {value}" for key, value in record.items() if isinstance(value, str | float) and value != ""))
    return record["status"] != "failed"
