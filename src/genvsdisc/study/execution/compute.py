"""Compute a job's cells and store them, with a checkpoint every so often."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import reduce
from importlib import import_module
from itertools import groupby
from math import nan
from operator import or_
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from genvsdisc.core.lazy import load
from genvsdisc.core.scratch import locked
from genvsdisc.core.source_code import PACKAGE, load_function
from genvsdisc.study.cache.key import Conditions, Recipe, conditions_of_failure
from genvsdisc.study.cache.records import CellReader, Record, RecordWriter
from genvsdisc.study.cache.store import BLOCK_SEEDS, CacheFile, Cells, count, machine, union
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.execution.isolation import ChildEndedError, Isolated
from genvsdisc.study.execution.job import Worker

_MOST_UNSAVED_BYTES = 32e6
_PROGRESS_SECONDS = 1.0
_MOST_SIDE_BY_SIDE = 8
# Each is an open file, of which some systems allow 256.
_MOST_LOCKS = 200


def _import(recipe: Recipe, package: str) -> None:
    """Import the modules of one of our packages that a fit's code can reach."""
    for name in recipe.code if recipe.stage == "fit" else ():
        if name.startswith(f"{PACKAGE.name}.{package}."):
            import_module(name)


class Cell(NamedTuple):
    n: int
    records: list[Record]
    conditions: Conditions

    @property
    def failed(self) -> bool:
        return any(record.get("status") == "failed" for record in self.records)

    @property
    def retry(self) -> bool:
        return any("retry" in record for record in self.records)


class Runner(AbstractContextManager["Runner"]):
    """A user's method, or one with a time limit, runs in a second process, so that its crash costs one row."""

    def __init__(self, reader: CellReader, guard: Guard) -> None:
        self.reader, self.guard = reader, guard
        self._child = Isolated(self._cells_in_child)
        self._recipes: dict[str, Recipe] = {}

    def __exit__(self, *exception: object) -> None:
        self._child.stop()

    def check(self) -> None:
        self.guard.check(self._child.loaded)

    def foresee(self, recipe: Recipe, cells: Cells) -> None:
        """Say which cells will be asked for, in this order, so that a command can be called once for many."""
        if "command" in recipe.settings:
            load(f"{recipe.function.rpartition('.')[0]}.foresee")(recipe, cells)

    def cells(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        apart = recipe.stage == "fit" and ("adapter" in recipe.settings or recipe.timeout is not None)
        # Methods import their solvers on first use, which must not count in the first fit's time.
        _import(recipe, "solvers")
        by_command = "command" in recipe.settings
        make = self._cells_apart if apart and not by_command else self._cells_here
        for cell in make(recipe, seed, sizes):
            conditions = cell.conditions | conditions_of_failure() if cell.failed else cell.conditions
            if by_command and any("timed_out" in record for record in cell.records):
                conditions |= Conditions(timeout=recipe.timeout)
            if files := self.guard.beyond_key(recipe, self.guard.loaded | self._child.loaded):
                conditions |= self.reader.store.files.conditions(files, recipe.home)
            yield Cell(cell.n, cell.records, conditions)

    def _cells_here(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        # Other recipes' cells are computed between these, with the same reader.
        self.reader.files_read = read = set[CacheFile]()
        for n, records in load_function(recipe.function)(recipe, seed, sizes, self.reader):
            yield Cell(n, records, reduce(or_, (file.conditions for file in read), Conditions()))
            self.reader.files_read = read

    def _cells_in_child(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        # Imports are not timed, and the stages remember a table by its recipe, of which each message has a copy.
        import_module(recipe.settings["path"].rpartition(".")[0])
        _import(recipe, "study.stages")
        return self._cells_here(self._recipes.setdefault(recipe.key, recipe), seed, sizes)

    def _cells_apart(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        remaining, name = list(sizes), f"{recipe.settings['path']}, at seed {seed},"
        while remaining:
            try:
                for cell in self._child.run((recipe, seed, list(remaining)), recipe.timeout, name):
                    remaining.remove(cell.n)
                    yield cell
            except ChildEndedError as ending:
                n = remaining.pop(0)
                print(f"{name} with n = {n}, {ending}", flush=True)
                row = {"status": "failed", "message": f"the method {ending}", "penalty": nan, "fit_seconds": nan}
                yield Cell(n, [row], Conditions(timeout=recipe.timeout if ending.timed_out else None))


def fill_store(worker: Worker, tasks: list[tuple[Recipe, Cells]], checkpoint_seconds: float) -> list[Path]:
    """Compute those of a job's cells that the store lacks, and return the cache files that hold them all."""
    wanted: dict[Recipe, Cells] = {}
    for recipe, cells in tasks:
        coverage = worker.store.cover(recipe, cells)
        for file in coverage.damaged:
            worker.notes.append(f"Replaced the damaged cache file {file.path}")
            file.path.unlink(missing_ok=True)
        if coverage.missing:
            wanted[recipe] = coverage.missing
    total = sum(map(count, wanted.values()))
    with Runner(CellReader(worker.store), worker.guard) as runner:
        filler = _Filler(runner, checkpoint_seconds, lambda done: worker.progress(done / total))
        for group in _side_by_side(list(wanted)):
            for _, block in groupby(sorted(union(wanted[recipe] for recipe in group)), lambda s: s // BLOCK_SEEDS):
                seeds, most = list(block), _MOST_LOCKS // len(group) if group[0].stage == "fit" else BLOCK_SEEDS
                for some in (seeds[first : first + most] for first in range(0, len(seeds), most)):
                    shares = {recipe: {s: wanted[recipe][s] for s in some if s in wanted[recipe]} for recipe in group}
                    filler.compute({recipe: cells for recipe, cells in shares.items() if cells})
    return [file.path for recipe, cells in tasks for file in worker.store.cover(recipe, cells).found]


def _side_by_side(recipes: list[Recipe]) -> list[list[Recipe]]:
    """Return those that go through one scenario's cells together, so that each sample is drawn once for all of them."""
    groups: dict[object, list[Recipe]] = {}
    counted: dict[Recipe, dict[Recipe, int]] = {}
    for recipe in recipes:
        fits = recipe.upstream.get("fits", recipe)
        # A user's method has the job's second process to itself.
        apart = recipe.stage == "fit" and (recipe.timeout is not None or {"adapter", "command"} & set(recipe.settings))
        if apart or "penalty" not in fits.settings or "data" not in fits.upstream:
            groups[recipe] = [recipe]
        else:
            places = counted.setdefault(data := fits.upstream["data"], {})
            groups.setdefault((data, places.setdefault(fits, len(places)) // _MOST_SIDE_BY_SIDE), []).append(recipe)
    return list(groups.values())


class _Filler:
    def __init__(self, runner: Runner, checkpoint_seconds: float, progress: Callable[[int], object]) -> None:
        self.runner, self.checkpoint_seconds, self.progress = runner, checkpoint_seconds, progress
        self.store = runner.reader.store
        self.writers: dict[tuple[Recipe, bool, bool], RecordWriter] = defaultdict(RecordWriter)
        self.done = 0
        self.saved_at = self.reported_at = monotonic()

    def compute(self, wanted: dict[Recipe, Cells]) -> None:
        """Compute and store some cells, which lie in one block of seeds."""
        # Another job may be at work on the same cells: wait for it, and take what it made.
        # Only fits are worth a lock for each seed.
        locks = [
            self.store.folder(recipe) / f".{seed}.lock"
            for recipe, cells in wanted.items()
            for seed in (cells if recipe.stage == "fit" else [min(cells)])
        ]
        with locked(*sorted(locks)):
            missing = {recipe: self.store.cover(recipe, cells).missing for recipe, cells in wanted.items()}
            for recipe, cells in missing.items():
                self.done += count(wanted[recipe]) - count(cells)
                self.runner.foresee(recipe, cells)
            try:
                for seed in sorted(union(missing.values())):
                    self._compute_seed(seed, {r: cells[seed] for r, cells in missing.items() if seed in cells})
            finally:
                self._save()

    def _compute_seed(self, seed: int, wanted: dict[Recipe, frozenset[int]]) -> None:
        cells = {recipe: self.runner.cells(recipe, seed, sorted(sizes)) for recipe, sizes in wanted.items()}
        for n in sorted(frozenset().union(*wanted.values())):
            for recipe in (recipe for recipe, sizes in wanted.items() if n in sizes):
                self._add(recipe, seed, next(cells[recipe]))
        # A second process waits to be told that its last cell has arrived.
        for rest in cells.values():
            next(rest, None)

    def _add(self, recipe: Recipe, seed: int, cell: Cell) -> None:
        # Failures are kept apart, so that they alone can be made again.
        writer = self.writers[recipe, cell.failed, cell.retry]
        writer.conditions |= cell.conditions
        writer.add(cell.n, seed, cell.records)
        self.done += 1
        if monotonic() - self.reported_at > _PROGRESS_SECONDS:
            self.progress(self.done)
            self.reported_at = monotonic()
        unsaved = sum(own.array_bytes for own in self.writers.values())
        if monotonic() - self.saved_at >= self.checkpoint_seconds or unsaved > _MOST_UNSAVED_BYTES:
            self._save()

    def _save(self) -> None:
        if any(writer.cells for writer in self.writers.values()):
            self.runner.check()
        for (recipe, failed, retry), writer in list(self.writers.items()):
            if cells := writer.cells:
                about = machine() | writer.conditions.to_header() | {"failed": failed, "retry": retry}
                self.store.write(recipe, cells, writer.members(), about)
                print(f"Stored {count(cells)} cells in {self.store.folder(recipe)}", flush=True)
            del self.writers[recipe, failed, retry]
        self.saved_at = monotonic()
