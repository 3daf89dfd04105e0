"""A scenario's samples: drawn from their seeds, and checked against the generate stage's record."""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.models.model import Model, as_declared
from genvsdisc.models.sampling import Draws
from genvsdisc.settings.errors import InputError

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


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
    for remembering in (_build, _fresh_rows, _draws):
        remembering.cache_clear()


def fresh_rows(data: "Recipe", seed: int, shift: Mapping[str, Any] | None = None) -> FreshRows:
    """Drawn when first needed, and once for all of a job's estimators."""
    return _fresh_rows(data, seed, json.dumps(shift))


@lru_cache(maxsize=2)
def _fresh_rows(data: "Recipe", seed: int, shift: str) -> FreshRows:
    return FreshRows(model_of(data, seed, json.loads(shift)), stream_of(data, seed))


def stream_of(data: "Recipe", seed: int) -> list[int]:
    """The entropy of one seed's random numbers: the root seed, the scenario and the seed, and nothing else."""
    return [*_entropy([data.settings[key] for key in ("seed", "model", "p", "s", "params")]), seed]


def _entropy(named: list[Any]) -> list[int]:
    return list(struct.unpack("<4I", hashlib.sha256(json.dumps(named, sort_keys=True).encode()).digest()[:16]))


def checksum(sample: Sample) -> Floats:
    """A projection of the values, and their norm. Unlike a hash, it forgives the rounding of another CPU."""
    return _total(_by_row(sample.X), 1.0 if sample.weights is None else sample.weights / sample.weights.max())


def _by_row(X: Floats) -> Floats:
    """Each row's projection and sum of squares, (rows, 2)."""
    if np.isnan(squares := np.vecdot(X, X)).any():
        squares = np.vecdot(X := np.nan_to_num(X), X)
    return np.column_stack([np.vecdot(X, np.cos(np.arange(X.shape[1]))), squares])


def _total(by_row: Floats, weights: Floats | float = 1.0) -> Floats:
    return np.array([(np.cos(np.arange(len(by_row))) * weights) @ by_row[:, 0], np.sqrt(by_row[:, 1].sum())])


def record_checksums(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    draws = _Draws(recipe, seed)
    for n in sizes:
        projection, norm = draws.checksum(n, max(sizes))
        yield n, [{"projection": projection, "norm": norm}]


def record_samples(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    for n, sample in samples(recipe, seed, sizes, reader):
        yield n, [{"X": sample.X, "y": sample.y, "weights": sample.weights, "carries": sample.carries}]


def samples(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> Iterator[tuple[int, Sample]]:
    """The samples of a recipe whose ``data`` is upstream: those kept on disk if there are any, else redrawn."""
    data, kept = recipe.upstream["data"], recipe.shortcuts.get("samples")
    for n in sizes:
        if kept:
            projection, norm = checksum(sample := _stored(reader.record(kept, n, seed), data, seed))
        else:
            sample, (projection, norm) = _draws(data, seed).at(n, max(sizes))
        record = reader.record(data, n, seed)
        if not max(abs(projection - record["projection"]), abs(norm - record["norm"])) <= 1e-9 * record["norm"]:
            raise InputError(
                f"the sample of {data.settings['model']} with n = {n} and seed {seed} differs from the one first "
                "drawn. A model must take all its randomness from rng, and list under `depends` the files that its "
                "programs read. If this one does, draw afresh with --config recompute=generate."
            )
        yield n, sample


class _Draws:
    """One seed's samples. A job takes each size to all its estimators in turn, so the last one is kept for them."""

    def __init__(self, data: "Recipe", seed: int) -> None:
        self._source = Draws(model_of(data, seed), stream_of(data, seed), data.settings["draw"] == "statistics")
        self._last: tuple[int, Sample, Floats] | None = None
        self._by_row: tuple[int, list[Floats]] = 0, []

    def at(self, n: int, largest: int) -> tuple[Sample, Floats]:
        """With its checksum."""
        if self._last is None or self._last[0] != n:
            self._last = None
            sample = self._source.sample(n, largest)
            self._last = n, sample, self.checksum(n, largest, sample)
        return self._last[1:]

    def checksum(self, n: int, largest: int, drawn: Sample | None = None) -> Floats:
        """Nested samples share their rows' sums, so none has to be put together."""
        if not self._source.nested:
            return checksum(drawn or self._source.sample(n, largest))
        if largest > self._by_row[0]:
            self._by_row = largest, [_by_row(pool) for pool in self._source.pools(largest)]
        return _total(self._source.first_rows(self._by_row[1], n))


_draws = lru_cache(maxsize=1)(_Draws)


def _stored(record: dict[str, Any], data: "Recipe", seed: int) -> Sample:
    return Sample(
        record["X"], record["y"], record.get("weights"), model_of(data, seed).family, carries=record["carries"]
    )
