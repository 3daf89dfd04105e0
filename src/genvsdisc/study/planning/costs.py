"""Rough time and memory, to size jobs and to ask a cluster for resources. No number depends on them."""

from genvsdisc.study.config.limits import cell_bytes
from genvsdisc.study.config.project import Study
from genvsdisc.study.planning.tasks import Task

# (seconds for each cell, seconds for each stored value of its sample)
_SECONDS = {
    "table": (2.0, 2e-7),
    "data": (1e-4, 2e-9),
    "samples": (1e-3, 2e-8),
    "metrics": (3e-4, 0.0),
    "bounds": (7e-4, 5e-9),
    "survey": (0.5, 0.0),
    "edges": (30.0, 0.0),
    "fixed fit": (3e-4, 3e-9),
    "tuned fit": (1e-2, 1e-7),
    "user's fit": (1e-1, 1e-7),
}
_DRAW_SECONDS = 1.5e-8
_QUADRATIC_SLOWDOWN = 10
_INTERPRETER_MB = 600
_SAMPLE_COPIES = 6
_THREADED_BYTES = 1e8


def seconds(study: Study, task: Task, sizes: frozenset[int]) -> float:
    """For one seed, whose largest sample is drawn once and serves every size."""
    kind = task.kind
    if kind == "fits" and (estimator := task.estimator):
        tuned = estimator.penalty.form in ("cv", "oracle")
        kind = "user's fit" if not estimator.built_in else "tuned fit" if tuned else "fixed fit"
    per_cell, per_value = _SECONDS[kind]
    slowdown = _QUADRATIC_SLOWDOWN if study.quadratic and task.kind == "fits" else 1
    values = [cell_bytes(study, task.scenario, n) / 8 for n in sizes]
    drawing = _DRAW_SECONDS * max(values) if study.model and task.kind != "metrics" else 0.0
    return drawing + slowdown * (per_cell * len(values) + per_value * sum(values))


def cell_megabytes(study: Study, task: Task, n: int) -> float:
    penalty = task.estimator.penalty if task.estimator and task.kind == "fits" else None
    # Cross-validation keeps every fold's rows, to go down their paths together.
    copies = _SAMPLE_COPIES + (penalty.folds if penalty and penalty.form == "cv" else 0)
    return _INTERPRETER_MB + copies * cell_bytes(study, task.scenario, n) / 1e6


def gains_from_threads(study: Study, task: Task, n: int) -> bool:
    return task.kind == "fits" and cell_bytes(study, task.scenario, n) > _THREADED_BYTES


def aggregate_seconds(rows: int) -> float:
    return 10 + 1e-4 * rows


def aggregate_megabytes(rows: int) -> float:
    return _INTERPRETER_MB + 5e-3 * rows
