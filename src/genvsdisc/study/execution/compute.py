"""Compute a job's cells and store them, with a checkpoint every so often."""

from itertools import groupby
from pathlib import Path
from time import monotonic

from genvsdisc.core.lazy import load
from genvsdisc.study.cache.locks import locked
from genvsdisc.study.cache.machine import machine
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import RecordWriter
from genvsdisc.study.cache.store import BLOCK_SEEDS, Cells, Store, cells_from_json, count
from genvsdisc.study.execution.descriptions import ComputeJob
from genvsdisc.study.execution.guard import Guard

_LARGEST_PIECE_BYTES = 64e6
_PROGRESS_SECONDS = 1.0


def compute(job: ComputeJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> None:
    worker = _Worker(Store(Path(job["store"])), guard, job["checkpoint_seconds"], progress)
    for task in job["tasks"]:
        cells = cells_from_json(task["cells"])
        for _, seeds in groupby(cells, key=lambda seed: seed // BLOCK_SEEDS):
            worker.compute_block(recipes[task["lineage"]], {seed: cells[seed] for seed in seeds})
    progress.write_text(str(worker.done))


class _Worker:
    def __init__(self, store: Store, guard: Guard, checkpoint_seconds: float, progress: Path) -> None:
        self.store, self.guard, self.checkpoint_seconds, self.progress = store, guard, checkpoint_seconds, progress
        self.reader, self.writer = CellReader(store), RecordWriter()
        self.done = 0
        self.saved_at = self.reported_at = monotonic()

    def compute_block(self, recipe: Recipe, cells: Cells) -> None:
        function = load(recipe.function)
        # Another job may be at work on the same cells: wait for it, and take what it made.
        # Only fits are worth a lock for each seed.
        seeds = cells if recipe.stage == "fit" else [min(cells)]
        with locked(*(self.store.folder(recipe) / f".{seed}.lock" for seed in seeds)):
            missing = self.store.cover(recipe, cells).missing
            self.done += count(cells) - count(missing)
            try:
                for seed, sizes in missing.items():
                    for n, records in function(recipe, seed, sorted(sizes), self.reader):
                        self.writer.add(n, seed, records)
                        self._finished_cell(recipe)
            finally:
                self._save(recipe)

    def _finished_cell(self, recipe: Recipe) -> None:
        self.done += 1
        if monotonic() - self.reported_at > _PROGRESS_SECONDS:
            self.progress.write_text(str(self.done))
            self.reported_at = monotonic()
        if monotonic() - self.saved_at >= self.checkpoint_seconds or self.writer.array_bytes > _LARGEST_PIECE_BYTES:
            self._save(recipe)

    def _save(self, recipe: Recipe) -> None:
        if self.writer.cells:
            self.guard.check()
            self.store.write(recipe, self.writer.cells, self.writer.members(), machine())
            print(f"Stored {count(self.writer.cells)} cells in {self.store.folder(recipe)}", flush=True)
        self.writer, self.saved_at = RecordWriter(), monotonic()
