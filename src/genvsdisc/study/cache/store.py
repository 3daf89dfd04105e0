"""The cache on disk: ``<store>/<stage>/<cache key>/<block of seeds>/<checksum>.npz``.

A cache file holds some cells of one recipe, never changes, and is named by its own checksum. So a reader can tell any
damage, and writers need not agree with one another.
"""

import errno
import json
import os
import platform
import re
import socket
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import cast
from uuid import uuid4

import numpy as np

from genvsdisc.core.provenance import Header, Origin
from genvsdisc.study.cache.key import FORMAT, Conditions, Files, Recipe, file_checksum

BLOCK_SEEDS = 100
HEADER = "header.json"
_NAME_LENGTH = 32

Cells = dict[int, frozenset[int]]
"""The sizes n, by seed."""


def count(cells: Cells) -> int:
    return sum(map(len, cells.values()))


def union(parts: Iterable[Cells]) -> Cells:
    cells: Cells = {}
    for part in parts:
        cells |= {seed: sizes | cells[seed] if seed in cells else sizes for seed, sizes in part.items()}
    return cells


def without(cells: Cells, others: Cells) -> Cells:
    return {seed: rest for seed, sizes in cells.items() if (rest := sizes - others[seed] if seed in others else sizes)}


def shared(cells: Cells, others: Cells) -> Cells:
    return {seed: both for seed, sizes in cells.items() if (both := sizes & others.get(seed, set()))}


def cells_to_json(cells: Cells) -> list[dict[str, list[int]]]:
    seeds: dict[frozenset[int], list[int]] = {}
    for seed, sizes in sorted(cells.items()):
        seeds.setdefault(sizes, []).append(seed)
    return [{"n": sorted(sizes), "seeds": members} for sizes, members in seeds.items()]


def now() -> str:
    return datetime.now(UTC).isoformat()


@dataclass(eq=False)
class CacheFile:
    path: Path

    @cached_property
    def header(self) -> Header:
        """Empty when it cannot be read, or when the cache file was moved here from another cache key."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                header: Header = json.loads(archive.read(HEADER))
            return header if header["lineage"] == self.path.parent.parent.name else {}
        except Exception as error:  # a damaged archive can raise nearly anything
            if getattr(error, "errno", None) not in (None, errno.EINVAL, errno.ENOENT):
                raise  # the file system's trouble, which is no reason to delete a cache file
            return {}

    @cached_property
    def cells(self) -> Cells:
        groups = [(group["seeds"], frozenset(group["n"])) for group in self.header.get("cells", [])]
        return dict(sorted((seed, sizes) for seeds, sizes in groups for seed in seeds))

    @property
    def origin(self) -> Origin:
        return cast(Origin, {key: value for key, value in self.header.items() if key in Origin.__annotations__})

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.from_header(self.header)

    @cached_property
    def checksum(self) -> str:
        try:
            return file_checksum(self.path)
        except FileNotFoundError:
            return ""

    @property
    def intact(self) -> bool:
        return bool(self.header) and self.checksum[:_NAME_LENGTH] == self.path.stem


@dataclass(frozen=True)
class Coverage:
    """Which cache file gives which of the cells that were asked for. ``outdated`` says why others would not do."""

    found: dict[CacheFile, Cells]
    missing: Cells
    damaged: list[CacheFile]
    outdated: list[str]


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = Files()
        self._opened: dict[Path, CacheFile] = {}

    def folder(self, recipe: Recipe) -> Path:
        return self.root / recipe.stage / recipe.key

    def block_folder(self, recipe: Recipe, seed: int) -> Path:
        first = seed - seed % BLOCK_SEEDS
        return self.folder(recipe) / f"{first}-{first + BLOCK_SEEDS - 1}"

    def cache_files(self, recipe: Recipe, seeds: Iterable[int]) -> list[CacheFile]:
        """Return the files in these seeds' blocks, oldest first, so that a cell computed twice keeps one value."""
        blocks = {seed - seed % BLOCK_SEEDS for seed in seeds}
        paths = [path for first in blocks for path in self.block_folder(recipe, first).glob("*.npz")]
        files = [self._opened.setdefault(path, CacheFile(path)) for path in paths]
        return sorted(files, key=lambda file: (file.header.get("created", ""), file.path))

    def cover(self, recipe: Recipe, wanted: Cells) -> Coverage:
        missing, found, damaged = dict(wanted), {}, []
        outdated: list[str] = []
        for file in self.cache_files(recipe, wanted):
            given = shared(file.cells, missing)
            if not file.header or (given and not file.intact):
                damaged.append(file)
            elif given and (broken := self.files.broken(file.conditions, recipe)):
                outdated = broken
            elif given:
                found[file] = given
                missing |= {seed: missing[seed] - sizes for seed, sizes in given.items()}
        return Coverage(found, {seed: sizes for seed, sizes in missing.items() if sizes}, damaged, outdated)

    def write(self, recipe: Recipe, cells: Cells, members: Mapping[str, bytes], about: Header) -> None:
        """Add a cache file, whole or not at all. Its cells lie in one block."""
        header: Header = {"format": FORMAT, "created": now(), "host": socket.gethostname(), **about}
        header |= {"lineage": recipe.key, "recipe": recipe.describe()}
        self._opened.pop(write_cache_file(self.block_folder(recipe, min(cells)), header, cells, members), None)


def write_cache_file(folder: Path, header: Header, cells: Cells, members: Mapping[str, bytes]) -> Path:
    described = json.dumps(header | {"cells": cells_to_json(cells)}).encode()
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{uuid4().hex}.partial"
    try:
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                for name, content in {HEADER: described, **members}.items():
                    archive.writestr(zipfile.ZipInfo(name), content)
            file.flush()
            os.fsync(file.fileno())
        return partial.replace(folder / f"{file_checksum(partial)[:_NAME_LENGTH]}.npz")
    finally:
        partial.unlink(missing_ok=True)


@cache
def machine() -> Header:
    """Return what, beside the code and its libraries, can move the last digits of a result."""
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return {
        "blas": f"{blas.get('name', 'unknown')} {blas.get('version', '')}".strip(),
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "cpu": _cpu(),
        "release": metadata.version("genvsdisc"),
    }


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
