"""What only a job can know of its cells, and so is not in their lineage. A piece counts while all of it holds."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from genvsdisc.core.own_code import ABSOLUTE, RELATIVE, LoadedFile, file_fingerprint, locate
from genvsdisc.core.provenance import Header
from genvsdisc.core.source_code import PACKAGE, SETTINGS
from genvsdisc.study.cache.recipe import Recipe


@dataclass(frozen=True)
class Conditions:
    """
    Attributes
    ----------
    loaded : each file that ran or was read and that the lineage does not name, with its fingerprint. Code goes by its
        module's name if a plain import finds it, and otherwise by its path from the config's folder, with a slash.
        A file that was opened goes by its path, after ``cwd:`` or ``config:`` for the folder that this starts from.
    timeout : the time limit that stopped a fit, which might finish within a longer one.
    """

    loaded: frozenset[tuple[str, str]] = frozenset()
    timeout: float | None = None

    def __or__(self, other: "Conditions") -> "Conditions":
        if not other.loaded and other.timeout is None:
            return self
        return Conditions(self.loaded | other.loaded, min(filter(None, [self.timeout, other.timeout]), default=None))

    def to_header(self) -> Header:
        return {"loaded": sorted(self.loaded), "timeout": self.timeout}

    @classmethod
    def from_header(cls, header: Header) -> "Conditions":
        return cls(frozenset((name, mark) for name, mark in header.get("loaded", [])), header.get("timeout"))


@cache
def conditions_of_failure() -> Conditions:
    """The one thing in a fit that ``settings/`` can decide is that it fails, and in what words."""
    files = (path for path in SETTINGS.glob("*.py") if path.stem != "__init__")
    return Conditions(frozenset((f"{PACKAGE.name}.settings.{path.stem}", file_fingerprint(path)) for path in files))


class Files:
    """Names loaded files and finds them again, on the import path as it is before a user's code can change it."""

    def __init__(self) -> None:
        self._folders = [*sys.path, str(PACKAGE.parent)]
        self._cwd = os.getcwd()
        self.path = cache(self._path)
        self._fingerprint = cache(file_fingerprint)

    def conditions(self, files: Iterable[LoadedFile], home: str) -> Conditions:
        return Conditions(frozenset((self._name(file, home), file.fingerprint) for file in files))

    def broken(self, conditions: Conditions, recipe: Recipe) -> list[str]:
        """Each condition that has ceased to hold, in words."""
        paths = ((name, self.path(name, recipe.home), mark) for name, mark in sorted(conditions.loaded))
        broken = [f"{path or name} changed" for name, path, mark in paths if self._fingerprint(path) != mark]
        if conditions.timeout is not None and (recipe.timeout is None or recipe.timeout > conditions.timeout):
            broken.append("timeout_seconds was raised")
        return broken

    def _name(self, file: LoadedFile, home: str) -> str:
        if file.opened:
            return file.module + os.path.relpath(file.path, self._cwd if file.module == RELATIVE else home)
        if "/" not in file.module and self.path(file.module, home) == file.path.resolve():
            return file.module
        return os.path.join(".", os.path.relpath(file.path, home))

    def _path(self, name: str, home: str) -> Path | None:
        if name.startswith((RELATIVE, ABSOLUTE)):
            name = os.path.join(self._cwd if name.startswith(RELATIVE) else home, name.partition(":")[2])
        path = Path(os.path.normpath(Path(home, name))) if "/" in name else locate(name, self._folders)
        return path and path.resolve()
