"""Rough time and memory, to size jobs and to ask a cluster for resources. No number depends on them."""

import io
import zipfile
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from genvsdisc.study.cache.store import Cells, count
from genvsdisc.study.config.checks import cell_bytes
from genvsdisc.study.config.project import Scenario, Study
from genvsdisc.study.planning.tasks import Task

if TYPE_CHECKING:
    from genvsdisc.study.planning.jobs import Job

PUBLISHING = 10.0
# (seconds for each cell, seconds for each stored value of its sample)
_SECONDS = {
    "table": (2.0, 2e-7),
    "data": (1e-4, 2e-9),
    "samples": (1e-3, 2e-8),
    "metrics": (3e-4, 0.0),
    "added": (1e-2, 0.0),
    "bounds": (7e-4, 5e-9),
    "survey": (0.5, 0.0),
    "edges": (30.0, 0.0),
    "reference": (0.1, 3e-7),
    "test": (2.0, 2e-7),
    "fixed fit": (3e-4, 1.5e-9),
    "tuned fit": (2e-3, 1.5e-8),
    "user's fit": (1e-1, 1e-7),
}
_DRAW_SECONDS = 1.5e-8
_QUADRATIC_SLOWDOWN = _TABLE_SLOWDOWN = 10
_TABLE_SECONDS, _SCORING_SECONDS = 4e-3, 1e-8
_INTERPRETER_MB = 600
_SAMPLE_COPIES = 6
_THREADED_BYTES = 1e8
_MOST_RENDERERS = 4


def seconds(study: Study, task: Task, sizes: frozenset[int]) -> float:
    """Estimate the time for one seed, whose largest sample is drawn once and serves every size."""
    kind = task.kind
    if kind in ("fits", "final") and (estimator := task.estimator):
        tuned = estimator.parsed_penalty.form in ("cv", "oracle")
        kind = "user's fit" if not estimator.built_in else "tuned fit" if tuned else "fixed fit"
    per_cell, per_value = _SECONDS[kind]
    traits = task.scenario.population.traits
    slowdown = _QUADRATIC_SLOWDOWN if traits and traits.quadratic and task.kind == "fits" else 1
    values = [cell_bytes(task.scenario, n) / 8 for n in sizes]
    if not study.simulated and task.kind in ("fits", "final"):
        # Each fit also prepares its rows and predicts the others, and real features are harder than simulated ones.
        shares = [n / task.scenario.sizes[-1] or 1 for n in sizes]
        values = [
            _TABLE_SLOWDOWN * _packing(task.scenario) * whole * part for whole, part in zip(values, shares, strict=True)
        ]
        per_cell += _TABLE_SECONDS
    elif not study.simulated and kind == "metrics":
        per_value = _SCORING_SECONDS * _packing(task.scenario)
    drawing = _DRAW_SECONDS * max(values) if study.simulated and task.kind != "metrics" else 0.0
    return drawing + slowdown * (per_cell * len(values) + per_value * sum(values))


def total_seconds(study: Study, tasks: dict[Task, Cells]) -> float:
    per_seed = cache(partial(seconds, study))
    return sum(per_seed(task, sizes) for task, cells in tasks.items() for sizes in cells.values())


def minutes(job: "Job") -> float:
    """Estimate a job's time, with room for a slow node and for compiling the solvers."""
    if job.stage == "aggregate":
        return 10 + (10 + job.seconds + 1e-4 * _rows(job.tasks)) / 6
    return 10 + total_seconds(job.study, job.tasks) / 6


def megabytes(job: "Job") -> float:
    study, stage, tasks = job.study, job.stage, job.tasks
    sample = max(_largest_bytes(task, cells) * _packing(task.scenario) for task, cells in tasks.items()) / 1e6
    if stage == "aggregate":
        # It ranks a table's features, and has no need of a simulation's samples.
        return _INTERPRETER_MB + 5e-3 * _rows(tasks) + (0 if study.simulated else _SAMPLE_COPIES * sample)
    # Some methods' cross-validation keeps every fold's rows, to go down their paths together.
    penalties = [task.estimator.parsed_penalty for task in tasks if task.estimator and task.kind == "fits"]
    folds = max((penalty.folds for penalty in penalties if penalty.form == "cv"), default=0)
    return _INTERPRETER_MB + (_SAMPLE_COPIES + folds) * sample


def threads(job: "Job", cores: int, alone: bool) -> int:
    """Return the cores for a fit to a large sample, and for figures: a table's, or those of a study that runs alone."""
    if job.stage == "aggregate":
        return 1 if job.tables or (job.study.simulated and not alone) else min(cores, _MOST_RENDERERS)
    fits = (_largest_bytes(task, cells) for task, cells in job.tasks.items() if task.kind == "fits")
    return max(1, cores // job.parts) if max(fits, default=0) > _THREADED_BYTES else 1


def _rows(tasks: dict[Task, Cells]) -> int:
    return sum(count(cells) for task, cells in tasks.items() if task.kind == "metrics")


def _largest_bytes(task: Task, cells: Cells) -> float:
    return cell_bytes(task.scenario, max(map(max, set(cells.values()))))


def _packing(scenario: Scenario) -> float:
    """Return how many times larger a table is than its files suggest."""
    files = () if scenario.population.model else scenario.population.files.values()
    sizes = {path: path.stat().st_size for path in files}
    return max(1.0, sum(_text_bytes(*file) for file in sizes.items()) / max(sum(sizes.values()), 1))


@cache
def _text_bytes(path: Path, size: int) -> float:
    """Return the size of a table as plain text. ``size`` only tells the cache that the file has changed."""
    from genvsdisc.tables.grid import unpacked

    content = unpacked(path)
    if content.startswith(b"PAR1"):
        from pyarrow.parquet import read_metadata

        shape = read_metadata(io.BytesIO(content))
        return 2.0 * shape.num_rows * shape.num_columns
    if content.startswith(b"PK\x03\x04"):
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    if content.startswith(b"\x89HDF"):
        import h5py

        # An .h5ad file compresses its arrays one by one.
        with h5py.File(io.BytesIO(content)) as file:
            file.visit((names := list[str]()).append)
            arrays = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
            return sum((array.size or 0) * max(array.dtype.itemsize, 2) for array in arrays)
    return len(content)
