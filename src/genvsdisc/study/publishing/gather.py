"""Collect a study's cells from the store into tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from genvsdisc.analysis.estimator_info import swept_options
from genvsdisc.core import metrics as columns
from genvsdisc.study.cache.records import CacheChangedError, RecordReader
from genvsdisc.study.cache.store import CacheFile, Cells, Store
from genvsdisc.study.config.project import Study
from genvsdisc.study.stages.fitting import DETAIL

if TYPE_CHECKING:
    from genvsdisc.study.planning.tasks import Task

Sources: TypeAlias = "dict[Task, dict[CacheFile, Cells]]"
"""A study's tasks, each with the cache files that meet it."""


def find_sources(tasks: "list[Task]", store: Store) -> Sources:
    sources = {}
    for task in tasks:
        if (coverage := store.cover(task.recipe, task.cells)).missing:
            raise CacheChangedError(f"A file in {store.folder(task.recipe)}")
        sources[task] = coverage.found
    return sources


def gather(sources: Sources, kind: str) -> pd.DataFrame:
    """Return the records of one kind, led by the cell's columns, in the order of scenario, n, seed and estimator."""
    # A scenario's tasks follow one another, so any of their places will do.
    order = {task.scenario: place for place, task in enumerate(sources)}
    tasks = (task for task in sources if task.kind == kind)
    parts = [(order[task.scenario], frame) for task in tasks for frame in _frames(task, sources[task])]
    if not parts:
        return pd.DataFrame()
    rows = pd.concat([frame for _, frame in parts], ignore_index=True)
    places = np.repeat([place for place, _ in parts], [len(frame) for _, frame in parts])
    del parts  # with a million fits, each copy is a gigabyte
    return rows.take(np.lexsort((rows["seed"], rows["n"], places))).reset_index(drop=True)


def _frames(task: "Task", files: dict[CacheFile, Cells]) -> Iterator[pd.DataFrame]:
    for file, cells in files.items():
        reader = RecordReader(file)
        if not (wanted := reader.rows_of(cells)).any():
            continue
        named = task.scenario.columns | {"n": reader.n[wanted], "seed": reader.seed[wanted]}
        named |= {"estimator": task.label} if task.estimator else {}
        # A user's swept setting may share its name with one of the theory's constants, such as beta.
        taken = task.scenario.columns.keys() - columns.SCENARIO
        values = {
            f"{task.kind}_{name}" if name in taken else name: reader.column(name)[wanted]
            for name in reader.scalar_names
        }
        yield pd.DataFrame(named | values)


def metrics_table(sources: Sources, study: Study, features: int | None) -> pd.DataFrame:
    """metrics.csv. ``features`` is a table's p, and None for a simulation."""
    frame, swept = gather(sources, "metrics"), study.swept if features is None else []
    if features is None:
        limit = ["limit_error"] if "limit_error" in frame else []
        names = [*swept, *columns.CELL, *columns.measurements("simulation"), *limit]
    else:
        frame = frame.assign(p=features, train_size=frame["n"])
        names = [*swept, "train_size", *columns.CELL, *columns.measurements("table")]
    for metric in study.metrics:
        # Each of these tasks has the cells of its estimator's metrics, so its rows come in the same order.
        own = {task: files for task, files in sources.items() if task.recipe.settings.get("path") == metric.path}
        if len(added := gather(own, "added")):
            frame[metric.name] = added.get(metric.name, np.nan)
        names.append(metric.name)
    for name, values in swept_options(list(study.estimators)).items():
        frame[name] = frame["estimator"].map(values)
        names.append(name)
    # A cache file may have a column only for cells that this study does not ask for.
    details = sorted(
        name for name in frame if name.startswith(DETAIL) and name not in names and frame[name].notna().any()
    )
    return frame.reindex(columns=[*columns.SCENARIO, *names, "message", *details])


def bounds_table(sources: Sources, swept: list[str]) -> pd.DataFrame:
    """bounds.csv. The constants are sorted by name, since which cell first has one depends on the jobs."""
    frame = gather(sources, "bounds")
    leading = [*columns.SCENARIO, *swept, *columns.CELL, *columns.BOUNDS]
    leading += [name for name in columns.BOUND_NOTES if name in frame]
    return frame.reindex(columns=[*leading, *sorted(set(frame.columns) - set(leading))])
