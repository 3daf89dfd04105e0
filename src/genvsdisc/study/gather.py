"""Collect a study's cells from the store into tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.study.recipe import Recipe
from genvsdisc.study.records import CacheChangedError, RecordReader
from genvsdisc.study.store import Cells, Piece, Store, cells_from_json

_ESTIMATION = ["linf_error", "l2_error", "true_positives", "false_positives"]
_FIXED_METRICS = ["status", "penalty", "error", "excess_error", *_ESTIMATION, "fit_seconds"]
_SIMULATION_METRICS = ["bayes_error", "error_se", "relative_l2_error", "precision", "recall", "exact_support"]
_TABLE_METRICS = ["balanced_error", "log_loss", "auc", "train_rows", "test_rows", "selected"]
_BOUNDS = ["statement", "state", "observed", "bound"]


@dataclass(frozen=True)
class Source:
    """One need of a study, and the pieces that meet it."""

    kind: str
    recipe: Recipe
    columns: dict[str, Any]
    estimator: str | None
    pieces: dict[Piece, Cells]


def find_sources(tasks: list[dict[str, Any]], recipes: dict[str, Recipe], store: Store) -> list[Source]:
    sources = []
    for task in tasks:
        recipe = recipes[task["lineage"]]
        coverage = store.cover(recipe, cells_from_json(task["cells"]))
        if coverage.missing:
            raise CacheChangedError(f"A file in {store.folder(recipe)}")
        sources.append(Source(task["kind"], recipe, task["columns"], task["estimator"], coverage.found))
    return sources


def gather(sources: list[Source], kind: str) -> pd.DataFrame:
    """The records of one kind, led by the cell's columns, in the order of scenario, n, seed and estimator."""
    scenarios: dict[str, list[Source]] = {}
    for source in sources:
        if source.kind == kind:
            scenarios.setdefault(repr(source.columns), []).append(source)
    frames = []
    for members in scenarios.values():
        if parts := [frame for source in members for frame in _frames(source) if len(frame)]:
            frames.append(pd.concat(parts).sort_values(["n", "seed"], kind="stable"))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _frames(source: Source) -> Iterator[pd.DataFrame]:
    for piece, cells in source.pieces.items():
        reader = RecordReader(piece)
        wanted = [n in cells.get(seed, ()) for n, seed in zip(reader.n.tolist(), reader.seed.tolist(), strict=True)]
        named = source.columns | {"n": reader.n, "seed": reader.seed}
        named |= {} if source.estimator is None else {"estimator": source.estimator}
        yield pd.DataFrame(named | {name: reader.column(name) for name in reader.scalar_names})[np.array(wanted, bool)]


def metrics_table(sources: list[Source], swept: list[str], features: int | None) -> pd.DataFrame:
    """metrics.csv. ``features`` is a table's p, and None for a simulation."""
    frame = gather(sources, "metrics")
    if features is None:
        columns = [*swept, "n", "seed", "estimator", *_FIXED_METRICS, *_SIMULATION_METRICS]
        columns += ["limit_error"] if "limit_error" in frame else []
    else:
        frame = frame.assign(p=features, train_size=frame["n"])
        columns = ["n", "train_size", "seed", "estimator", *_FIXED_METRICS, *_TABLE_METRICS]
    return frame.reindex(columns=["model", "p", "s", *columns, "message"])


def bounds_table(sources: list[Source], swept: list[str]) -> pd.DataFrame:
    """bounds.csv. The constants are sorted by name, since which cell first has one depends on the jobs."""
    frame = gather(sources, "bounds")
    leading = ["model", "p", "s", *swept, "n", "seed", "estimator", *_BOUNDS]
    return frame.reindex(columns=[*leading, *sorted(set(frame.columns) - set(leading))])
