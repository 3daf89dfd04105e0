"""What a job is told, as JSON, so that it needs neither the config nor the plan; and what it gives back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict


class TaskDescription(TypedDict):
    kind: str
    lineage: str
    cells: list[dict[str, list[int]]]
    columns: dict[str, Any]
    estimator: str | None


class EstimatorDescription(TypedDict):
    label: str
    method: str
    approach: str | None
    form: str
    penalty: Any
    options: dict[str, Any]
    key: str
    swept: dict[str, Any]


class StudyDescription(TypedDict):
    """``key`` hashes all that decides the published files, and ``config`` is the study's, written out.

    ``metrics`` are those that it adds. Where it lists several ``tables``, each has the config that it would have alone.
    """

    name: str
    folder: str
    key: str
    config: dict[str, Any]
    seed: int
    config_files: list[str]
    overrides: dict[str, Any]
    swept: list[str]
    estimators: list[EstimatorDescription]
    metrics: list[dict[str, Any]]
    metric: str
    looks: list[int]
    tables: dict[str, dict[str, Any]]


class IndexDescription(TypedDict):
    """The lineage of the code that writes the index, and the key under which each study belongs on it."""

    lineage: str
    studies: dict[str, str]


class JobDescription(TypedDict):
    """``function(job, recipes, guard, progress_file)`` does the work, and returns an ``Outcome``."""

    function: str
    store: str
    search: list[str]
    recipes: dict[str, Any]


class ComputeJob(JobDescription):
    checkpoint_seconds: float
    tasks: list[TaskDescription]


class IndexJob(JobDescription):
    index: IndexDescription


class AggregateJob(IndexJob):
    study: StudyDescription
    tasks: list[TaskDescription]


class Outcome(NamedTuple):
    """The ``files`` that hold a job's work, ``lines`` for the terminal, and ``warnings`` for the end of the run."""

    files: list[Path]
    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
