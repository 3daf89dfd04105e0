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
from genvsdisc.study.cache.store import Cells, Store, blocks, cells_from_json, count
from genvsdisc.study.execution.descriptions import ComputeJob
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.execution.runner import Cell, Runner

_LARGEST_PIECE_BYTES = 64e6
_PROGRESS_SECONDS = 1.0


def compute(job: ComputeJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> None:
    store = Store(Path(job["store"]))
    with Runner(CellReader(store), guard) as runner:
        worker = _Worker(runner, job["checkpoint_seconds"], progress)
        for task in job["tasks"]:
            for block in blocks(cells_from_json(task["cells"])):
                worker.compute_block(recipes[task["lineage"]], block)
    progress.write_text(str(worker.done))


@dataclass
class _Batch:
    """The cells of the next piece."""

    writer: RecordWriter = field(default_factory=RecordWriter)
    conditions: Conditions = field(default_factory=Conditions)


class _Worker:
    def __init__(self, runner: Runner, checkpoint_seconds: float, progress: Path) -> None:
        self.runner, self.checkpoint_seconds, self.progress = runner, checkpoint_seconds, progress
        self.store = runner.reader.store
        self.batches: dict[bool, _Batch] = {}
        self.done = 0
        self.saved_at = self.reported_at = monotonic()

    def compute_block(self, recipe: Recipe, cells: Cells) -> None:
        # Another job may be at work on the same cells: wait for it, and take what it made.
        # Only fits are worth a lock for each seed.
        seeds = cells if recipe.stage == "fit" else [min(cells)]
        with locked(*(self.store.folder(recipe) / f".{seed}.lock" for seed in seeds)):
            missing = self.store.cover(recipe, cells).missing
            self.done += count(cells) - count(missing)
            self.runner.foresee(recipe, missing)
            try:
                for seed, sizes in missing.items():
                    for cell in self.runner.cells(recipe, seed, sorted(sizes)):
                        self._add(recipe, seed, cell)
            finally:
                self._save(recipe)

    def _add(self, recipe: Recipe, seed: int, cell: Cell) -> None:
        # Failures are kept apart, so that they alone can be made again.
        batch = self.batches.get(cell.failed) or self.batches.setdefault(cell.failed, _Batch())
        batch.conditions |= cell.conditions
        batch.writer.add(cell.n, seed, cell.records)
        self.done += 1
        if monotonic() - self.reported_at > _PROGRESS_SECONDS:
            self.progress.write_text(str(self.done))
            self.reported_at = monotonic()
        if monotonic() - self.saved_at >= self.checkpoint_seconds or batch.writer.array_bytes > _LARGEST_PIECE_BYTES:
            self._save(recipe)

    def _save(self, recipe: Recipe) -> None:
        for failed, batch in list(self.batches.items()):
            if cells := batch.writer.cells:
                self.runner.guard.check()
                about = machine() | batch.conditions.to_header() | {"failed": failed}
                self.store.write(recipe, cells, batch.writer.members(), about)
                print(f"Stored {count(cells)} cells in {self.store.folder(recipe)}", flush=True)
            del self.batches[failed]
        self.saved_at = monotonic()
