"""Compute a job's cells and store them, with a checkpoint every so often."""

from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from genvsdisc.study.cache.conditions import Conditions
from genvsdisc.study.cache.locks import locked
from genvsdisc.study.cache.machine import machine
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import RecordWriter
from genvsdisc.study.cache.store import Cells, Store, blocks, cells_from_json, count, union
from genvsdisc.study.execution.descriptions import ComputeJob
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.execution.runner import Cell, Runner

_LARGEST_PIECE_BYTES = 32e6
_PROGRESS_SECONDS = 1.0
_MOST_SIDE_BY_SIDE = 8
# Each is an open file, of which some systems allow 256.
_MOST_LOCKS = 200


def compute(job: ComputeJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> None:
    store = Store(Path(job["store"]))
    wanted: dict[Recipe, Cells] = {}
    for task in job["tasks"]:
        recipe = recipes[task["lineage"]]
        wanted[recipe] = union([wanted.get(recipe, {}), cells_from_json(task["cells"])])
    with Runner(CellReader(store), guard) as runner:
        worker = _Worker(runner, job["checkpoint_seconds"], progress)
        for group in _side_by_side(list(wanted)):
            for block in blocks(union(wanted[recipe] for recipe in group)):
                seeds, most = list(block), _MOST_LOCKS // len(group) if group[0].stage == "fit" else len(block)
                for some in (seeds[first : first + most] for first in range(0, len(seeds), most)):
                    shares = {recipe: {s: wanted[recipe][s] for s in some if s in wanted[recipe]} for recipe in group}
                    worker.compute({recipe: cells for recipe, cells in shares.items() if cells})
    progress.write_text(str(worker.done))


def _side_by_side(recipes: list[Recipe]) -> list[list[Recipe]]:
    """Those that go through one scenario's cells together, so that each sample is drawn once for all of them."""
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


@dataclass
class _Batch:
    """The cells of the next piece."""

    writer: RecordWriter = field(default_factory=RecordWriter)
    conditions: Conditions = field(default_factory=Conditions)


class _Worker:
    def __init__(self, runner: Runner, checkpoint_seconds: float, progress: Path) -> None:
        self.runner, self.checkpoint_seconds, self.progress = runner, checkpoint_seconds, progress
        self.store = runner.reader.store
        self.batches: dict[tuple[Recipe, bool, bool], _Batch] = {}
        self.done = 0
        self.saved_at = self.reported_at = monotonic()

    def compute(self, wanted: dict[Recipe, Cells]) -> None:
        """The cells lie in one block."""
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
        key = recipe, cell.failed, cell.retry
        batch = self.batches.get(key) or self.batches.setdefault(key, _Batch())
        batch.conditions |= cell.conditions
        batch.writer.add(cell.n, seed, cell.records)
        self.done += 1
        if monotonic() - self.reported_at > _PROGRESS_SECONDS:
            self.progress.write_text(str(self.done))
            self.reported_at = monotonic()
        if monotonic() - self.saved_at >= self.checkpoint_seconds or batch.writer.array_bytes > _LARGEST_PIECE_BYTES:
            self._save()

    def _save(self) -> None:
        if any(batch.writer.cells for batch in self.batches.values()):
            self.runner.check()
        for (recipe, failed, retry), batch in list(self.batches.items()):
            if cells := batch.writer.cells:
                about = machine() | batch.conditions.to_header() | {"failed": failed, "retry": retry}
                self.store.write(recipe, cells, batch.writer.members(), about)
                print(f"Stored {count(cells)} cells in {self.store.folder(recipe)}", flush=True)
            del self.batches[recipe, failed, retry]
        self.saved_at = monotonic()
