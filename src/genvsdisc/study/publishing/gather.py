"""Collect a study's cells from the store into tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.estimator_info import EstimatorInfo, swept_options
from genvsdisc.core import metrics as columns
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.records import CacheChangedError, RecordReader
from genvsdisc.study.cache.store import CacheFile, Cells, Store
from genvsdisc.study.config.project import Estimator, Study
from genvsdisc.study.stages.fitting import DETAIL

if TYPE_CHECKING:
    from genvsdisc.study.planning.tasks import Task


@dataclass(frozen=True)
class Source:
    """One task of a study, and the cache files that meet it."""

    kind: str
    recipe: Recipe
    columns: dict[str, Any]
    estimator: str | None
    cache_files: dict[CacheFile, Cells]

    @property
    def first_sizes(self) -> set[int]:
        """Those of the first seed, which has them all."""
        return {n for cells in self.cache_files.values() for n in cells.get(0, ())}


def find_sources(tasks: "list[Task]", store: Store) -> list[Source]:
    sources = []
    for task in tasks:
        coverage, label = store.cover(task.recipe, task.cells), task.estimator.label if task.estimator else None
        if coverage.missing:
            raise CacheChangedError(f"A file in {store.folder(task.recipe)}")
        sources.append(Source(task.kind, task.recipe, task.scenario.columns, label, coverage.found))
    return sources


def estimator_infos(estimators: list[Estimator]) -> list[EstimatorInfo]:
    return [
        EstimatorInfo(
            x.label,
            x.method,
            x.approach,
            x.penalty.form,
            x.written_penalty,
            x.options | x.formulas,
            key=x.key,
            swept=x.swept,
        )
        for x in estimators
    ]


def gather(sources: list[Source], kind: str) -> pd.DataFrame:
    """Return the records of one kind, led by the cell's columns, in the order of scenario, n, seed and estimator."""
    scenarios: dict[str, list[Source]] = {}
    for source in sources:
        if source.kind == kind:
            scenarios.setdefault(repr(source.columns), []).append(source)
    parts = [(place, frame) for place, own in enumerate(scenarios.values()) for one in own for frame in _frames(one)]
    if not parts:
        return pd.DataFrame()
    rows = pd.concat([frame for _, frame in parts], ignore_index=True)
    places = np.repeat([place for place, _ in parts], [len(frame) for _, frame in parts])
    del parts  # with a million fits, each copy is a gigabyte
    return rows.take(np.lexsort((rows["seed"], rows["n"], places))).reset_index(drop=True)


def _frames(source: Source) -> Iterator[pd.DataFrame]:
    for file, cells in source.cache_files.items():
        reader = RecordReader(file)
        if not (wanted := reader.rows_of(cells)).any():
            continue
        named = source.columns | {"n": reader.n[wanted], "seed": reader.seed[wanted]}
        named |= {} if source.estimator is None else {"estimator": source.estimator}
        # A user's swept setting may share its name with one of the theory's constants, such as beta.
        taken = source.columns.keys() - columns.SCENARIO
        values = {
            f"{source.kind}_{name}" if name in taken else name: reader.column(name)[wanted]
            for name in reader.scalar_names
        }
        yield pd.DataFrame(named | values)


def metrics_table(sources: list[Source], study: Study, features: int | None) -> pd.DataFrame:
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
        own = [source for source in sources if source.recipe.settings.get("path") == metric.path]
        if len(added := gather(own, "added")):
            frame[metric.name] = added.get(metric.name, np.nan)
        names.append(metric.name)
    for name, values in swept_options(estimator_infos(study.estimators)).items():
        frame[name] = frame["estimator"].map(values)
        names.append(name)
    # A cache file may have a column only for cells that this study does not ask for.
    details = sorted(
        name for name in frame if name.startswith(DETAIL) and name not in names and frame[name].notna().any()
    )
    return frame.reindex(columns=[*columns.SCENARIO, *names, "message", *details])


def bounds_table(sources: list[Source], swept: list[str]) -> pd.DataFrame:
    """bounds.csv. The constants are sorted by name, since which cell first has one depends on the jobs."""
    frame = gather(sources, "bounds")
    leading = [*columns.SCENARIO, *swept, *columns.CELL, *columns.BOUNDS]
    leading += [name for name in columns.BOUND_NOTES if name in frame]
    return frame.reindex(columns=[*leading, *sorted(set(frame.columns) - set(leading))])
