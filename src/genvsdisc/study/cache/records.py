"""Records as the columns of a cache file: plain arrays, no pickles, and mostly-zero arrays kept sparse.

A scalar field ``f`` is the array ``f``, with ``f:present`` where some record lacks it. An array field is
``f:shapes`` (JSON), ``f:values`` and ``f:indices``, with ``f:counts`` saying how many of each belong to each record.
In these names ``f`` is percent-encoded, so that a field may have any name.
"""

import hashlib
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from types import NoneType
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import Conditions, Recipe
from genvsdisc.study.cache.store import HEADER, CacheFile, Cells, Store

Record = dict[str, Any]
Computed = Iterator[tuple[int, list[Record]]]
"""What a stage yields for one seed: each size n with its records."""

# Enough for the estimators that a job takes side by side, and their data.
_MOST_OPEN = 20


class CacheChangedError(InputError):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} was damaged or removed during the run. Run the same command again to recompute it.")


@dataclass(frozen=True)
class _Packed:
    shape: tuple[int, ...]
    values: NDArray[Any]
    indices: NDArray[np.int64]


def _pack(array: NDArray[Any]) -> _Packed:
    flat = array.ravel()
    if flat.dtype.kind == "f" and np.count_nonzero(used := flat != 0) < flat.size / 2:
        indices = used.nonzero()[0]
        return _Packed(array.shape, flat[indices], indices)
    return _Packed(array.shape, flat.copy(), np.empty(0, np.int64))


def _unpack(packed: _Packed) -> Any:
    array = np.zeros(packed.shape, packed.values.dtype)
    array.reshape(-1)[packed.indices if len(packed.values) < array.size else slice(None)] = packed.values
    return array if packed.shape else array.item()


class RecordWriter:
    """Collects the records of finished cells for the next cache file, and the conditions under which they hold."""

    def __init__(self) -> None:
        self.cells: Cells = {}
        self.conditions = Conditions()
        self.array_bytes = 0
        self._records: list[Record] = []

    def add(self, n: int, seed: int, records: list[Record]) -> None:
        rows: list[Record] = [record | {"n": n, "seed": seed} for record in records]
        for row in rows:
            for name in [name for name, value in row.items() if isinstance(value, np.ndarray)]:
                row[name] = _pack(row[name])
                self.array_bytes += row[name].values.nbytes
        self._records += rows
        self.cells[seed] = self.cells.get(seed, frozenset()) | {n}

    def members(self) -> dict[str, bytes]:
        # An interruption can come between a cell's records and its entry in `cells`.
        records = [record for record in self._records if record["n"] in self.cells.get(record["seed"], ())]
        arrays: dict[str, NDArray[Any]] = {"n": np.empty(0, np.int64), "seed": np.empty(0, np.int64)}
        for name in dict.fromkeys(chain.from_iterable(records)):
            arrays |= _columns(_encoded(name), [record.get(name) for record in records])
        return {f"{name}.npy": _npy(array) for name, array in arrays.items()}


def _encoded(name: str) -> str:
    return quote(name, safe="", errors="backslashreplace")


def _columns(name: str, values: list[Any]) -> dict[str, NDArray[Any]]:
    given, kinds = values, set(map(type, values))
    columns: dict[str, NDArray[Any]] = {}
    if NoneType in kinds:
        given = [value for value in values if value is not None]
        columns[f"{name}:present"] = np.array([value is not None for value in values])
    if given and all(issubclass(kind, str | NoneType) for kind in kinds):
        levels = {text: code for code, text in enumerate(dict.fromkeys(given))}
        return columns | {
            name: np.array([levels[text] for text in given], np.int32),
            f"{name}:levels": _json([*levels]),
        }
    if _Packed not in kinds:
        return columns | {name: np.array(given)}
    packed = [value if isinstance(value, _Packed) else _pack(np.array(value)) for value in given]
    return columns | {
        f"{name}:shapes": _json([array.shape for array in packed]),
        f"{name}:counts": np.array([(len(array.values), len(array.indices)) for array in packed]),
        f"{name}:values": np.concatenate([array.values for array in packed]),
        f"{name}:indices": np.concatenate([array.indices for array in packed]),
    }


def _json(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _decoded(member: str) -> tuple[str, str]:
    name, _, part = member.partition(":")
    return unquote(name), part


class RecordReader:
    """The records of one cache file, checked against its checksum as they are read."""

    def __init__(self, file: CacheFile) -> None:
        try:
            content = file.path.read_bytes()
        except FileNotFoundError:
            raise CacheChangedError(file.path) from None
        if not hashlib.sha256(content).hexdigest().startswith(file.path.stem):
            raise CacheChangedError(file.path)
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            self._arrays = {_decoded(name): archive[name] for name in archive.files if name != HEADER}
        self.n, self.seed = self._arrays["n", ""], self._arrays["seed", ""]
        self._names = [*dict.fromkeys(name for name, _ in self._arrays)]
        for name in (name for name in self._names if (name, "levels") in self._arrays):
            levels = np.array(json.loads(self._arrays[name, "levels"].tobytes()), dtype=object)
            self._arrays[name, ""] = levels[self._arrays[name, ""]]

    def column(self, name: str) -> NDArray[Any]:
        """Return a scalar field of every record; NaN or None where one lacks it."""
        values = self._arrays[name, ""]
        if (present := self._arrays.get((name, "present"))) is None:
            return values
        filled = np.full(len(present), None if values.dtype == object else np.nan)
        filled[present] = values
        return filled

    @property
    def scalar_names(self) -> list[str]:
        return [name for name in self._names if (name, "") in self._arrays]

    def rows_of(self, cells: Cells) -> NDArray[np.bool_]:
        """Return which records belong to these cells."""
        return np.array(
            [n in cells.get(seed, ()) for n, seed in zip(self.n.tolist(), self.seed.tolist(), strict=True)], bool
        )

    def records(self, n: int, seed: int) -> list[Record]:
        return [
            {name: _unpack(value) if isinstance(value, _Packed) else value for name, value in record.items()}
            for record in self._by_cell.get((n, seed), ())
        ]

    def members(self, cells: Cells) -> dict[str, bytes]:
        """Return the contents of a cache file that holds only these cells."""
        writer = RecordWriter()
        for seed, sizes in cells.items():
            for n in sorted(sizes):
                writer.add(n, seed, self.records(n, seed))
        return writer.members()

    @cached_property
    def _by_cell(self) -> dict[tuple[int, int], list[Record]]:
        """The records by n and seed, with their arrays still packed."""
        records: list[Record] = [{} for _ in self.n]
        for name in self._names[2:]:
            present = self._arrays.get((name, "present"), np.ones(len(records), bool))
            for record, value in zip(compress(records, present), self._values(name), strict=True):
                record[name] = value
        cells: dict[tuple[int, int], list[Record]] = {}
        for n, seed, record in zip(self.n.tolist(), self.seed.tolist(), records, strict=True):
            cells.setdefault((n, seed), []).append(record)
        return cells

    def _values(self, name: str) -> list[Any]:
        """Return a field of the records that have it."""
        if (name, "") in self._arrays:
            return self._arrays[name, ""].tolist()
        ends = self._arrays[name, "counts"].cumsum(axis=0)[:-1]
        values = np.split(self._arrays[name, "values"], ends[:, 0])
        indices = np.split(self._arrays[name, "indices"], ends[:, 1])
        return list(map(_Packed, json.loads(self._arrays[name, "shapes"].tobytes()), values, indices))


class CellReader:
    """Keeps the last few cache files open, since jobs go through cells in order.

    ``files_read`` is for the caller to clear: what is made from a cache file inherits its conditions.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open: list[tuple[Recipe, CacheFile, RecordReader]] = []
        self.files_read: set[CacheFile] = set()

    def records(self, recipe: Recipe, n: int, seed: int) -> list[Record]:
        for index, (owner, file, reader) in enumerate(self._open):
            if owner is recipe and n in file.cells.get(seed, ()):
                self.files_read.add(file)
                self._open.insert(0, self._open.pop(index))
                return reader.records(n, seed)
        for file in self.store.cover(recipe, {seed: frozenset([n])}).found:
            self._open = [(recipe, file, RecordReader(file)), *self._open[: _MOST_OPEN - 1]]
            return self.records(recipe, n, seed)
        raise CacheChangedError(f"A file in {self.store.block_folder(recipe, seed)}")

    def record(self, recipe: Recipe, n: int, seed: int) -> Record:
        (record,) = self.records(recipe, n, seed)
        return record
