"""Compute a cell again, and hold it against what is stored."""

from typing import Any

import numpy as np

from genvsdisc.core.lazy import load
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import CacheChangedError, Record
from genvsdisc.study.cache.store import Store
from genvsdisc.study.stages.fit_record import DETAIL

# Another CPU rounds differently, and a solver may then stop at another point within its tolerance.
TOLERANCE = 1e-5
_NOT_REPRODUCIBLE = ("fit_seconds", "message", "detail_kkt", "n", "seed")


class RecomputingReader(CellReader):
    """Computes what the store lacks, and stores nothing."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._made: dict[tuple[str, int, int], list[Record]] = {}

    def records(self, recipe: Recipe, n: int, seed: int) -> list[Record]:
        key = recipe.lineage, n, seed
        if key not in self._made:
            try:
                return super().records(recipe, n, seed)
            except CacheChangedError:
                ((_, self._made[key]),) = load(recipe.function)(recipe, seed, [n], self)
        return self._made[key]


def differing(fresh: list[Record], stored: list[Record], stage: str) -> list[str]:
    """The fields that do not match."""
    if len(fresh) != len(stored):
        return ["number of rows"]
    return sorted(
        {
            name
            for new, old in zip(fresh, stored, strict=True)
            for name in (new | old).keys() - _NOT_REPRODUCIBLE
            if not _same(new.get(name), old.get(name)) and (name in old or not _is_optional(name, stage))
        }
    )


def _is_optional(name: str, stage: str) -> bool:
    """An older fit may lack a detail or the moments of its scores, and an older table a design, and be as right."""
    return name.startswith((DETAIL, "centre", "spread")) if stage == "fit" else name == "design"


def _same(fresh: Any, stored: Any) -> bool:
    if fresh is None or stored is None or np.asarray(stored).dtype.kind != "f" or isinstance(fresh, str):
        return bool(np.array_equal(fresh, stored))
    scale = np.abs(stored).max(initial=0.0, where=np.isfinite(stored))
    return np.shape(fresh) == np.shape(stored) and np.allclose(fresh, stored, 0, TOLERANCE * scale + 1e-12, True)
