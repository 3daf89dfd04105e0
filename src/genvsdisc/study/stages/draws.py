"""A scenario's samples: drawn from their seeds, and checked against the generate stage's record."""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import Model, as_declared
from genvsdisc.models.sampling import Draws, FreshRows
from genvsdisc.settings.errors import InputError
from genvsdisc.study.stages.changes import corrupted, unlabelled_rows

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader


def model_of(data: "Recipe", seed: int, shift: Mapping[str, Any] | None = None) -> Model:
    settings = data.settings
    fresh = {name: _entropy([settings["seed"], name, seed])[0] for name in settings.get("per_seed", ())}
    params = settings["params"] | fresh | dict(shift or {})
    return _build(json.dumps([settings["path"], settings["p"], settings["s"], params]))


@lru_cache(maxsize=2)
def _build(arguments: str) -> Model:
    path, p, s, params = json.loads(arguments)
    return as_declared(load(path)(p, s, **params))


def forget_models() -> None:
    for remembering in (_build, _fresh_rows, _draws, draw):
        remembering.cache_clear()


def fresh_rows(fits: "Recipe", seed: int, shifted: bool = True) -> FreshRows:
    """Return a seed's test rows, which are drawn when first needed, and once for all of a job's estimators."""
    return _fresh_rows(fits.upstream["data"], seed, json.dumps(fits.settings.get("shift") if shifted else None))


@lru_cache(maxsize=2)
def _fresh_rows(data: "Recipe", seed: int, shift: str) -> FreshRows:
    return FreshRows(model_of(data, seed, json.loads(shift)), stream_of(data, seed))


def stream_of(data: "Recipe", seed: int) -> list[int]:
    """Return the entropy of one seed's random numbers: the root seed, the scenario and the seed, and nothing else."""
    return [*_entropy([data.settings[key] for key in ("seed", "model", "p", "s", "params")]), seed]


def _entropy(named: list[Any]) -> list[int]:
    return list(struct.unpack("<4I", hashlib.sha256(json.dumps(named, sort_keys=True).encode()).digest()[:16]))


def checksum(sample: Sample) -> Floats:
    """Return a projection of the values, and their norm. Unlike a hash, it forgives the rounding of another CPU."""
    if np.isnan(squares := np.vdot(X := sample.X, X)):
        squares = np.vdot(X := np.nan_to_num(X), X)
    weights = np.cos(np.arange(len(X))) * (1.0 if sample.weights is None else sample.weights / sample.weights.max())
    return np.array([weights @ (X @ np.cos(np.arange(sample.p))), np.sqrt(squares)])


@lru_cache(maxsize=1)
def draw(data: "Recipe", seed: int, n: int, largest: int) -> tuple[Sample, Floats]:
    """Return a sample and its checksum. The last is kept, since a job takes it to all its estimators in turn."""
    sample = _draws(data, seed).sample(n, largest)
    return sample, checksum(sample)


@lru_cache(maxsize=1)
def _draws(data: "Recipe", seed: int) -> Draws:
    return Draws(model_of(data, seed), stream_of(data, seed), data.settings["draw"] == "statistics")


def samples(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> Iterator[tuple[int, Sample]]:
    """Yield the samples of the ``data`` upstream of a recipe: kept on disk or redrawn, and changed as it says."""
    data, kept = recipe.upstream["data"], recipe.shortcuts.get("samples")
    for n in sizes:
        if kept:
            own = reader.record(kept, n, seed)
            sample = Sample(own["X"], own["y"], own.get("weights"), model_of(data, seed).family, carries=own["carries"])
            projection, norm = checksum(sample)
        else:
            sample, (projection, norm) = draw(data, seed, n, max(sizes))
        record = reader.record(data, n, seed)
        if not max(abs(projection - record["projection"]), abs(norm - record["norm"])) <= 1e-9 * record["norm"]:
            raise InputError(
                f"the sample of {data.settings['model']} with n = {n} and seed {seed} differs from the one first "
                "drawn. A model must take all its randomness from rng, and list under `depends` the files that its "
                "programs read. If this one does, draw afresh with --config recompute=generate."
            )
        changes, stream = recipe.settings.get("changes", {}), stream_of(data, seed)
        if rows := changes.get("unlabelled"):
            sample = replace(sample, unlabelled=unlabelled_rows(model_of(data, seed), rows, stream))
        yield n, corrupted(sample, changes, stream)
