"""Cache keys: a recipe is all that decides some cells' numbers, and its hash names them in the store.

What only a running job can find out, such as the files that a user's code opens, is recorded as its conditions.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from genvsdisc.core.own_code import ABSOLUTE, RELATIVE, LoadedFile, file_fingerprint, locate
from genvsdisc.core.provenance import Header, RecipeRecord
from genvsdisc.core.source_code import PACKAGE, SETTINGS

FORMAT = 1
STAGES = ("generate", "fit", "evaluate")
ALL_STAGES = (*STAGES, "aggregate")
ABSENT, UNKNOWN = "absent", "unknown"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "PyYAML"}
# Packages whose arithmetic another one uses without our importing them.
_BENEATH = {"numba": ("llvmlite", "scipy", "numpy"), "sklearn": ("scipy", "numpy"), "scipy": ("numpy",)}
# They check settings or find and lock files, and compute nothing.
_NOT_NUMERICAL = ("pydantic", "pydantic_core", "filelock", "platformdirs")
_PYTHON = "{}.{}".format(*sys.version_info)


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True, eq=False)
class Recipe:
    """
    Attributes
    ----------
    function : the import path of ``function(recipe, seed, sizes, upstream)``, which yields ``(n, records)``.
    code, libraries, inputs : module fingerprints, versions, and checksums of files by their role.
    upstream : the recipes whose cells it reads, by role.
    paths, shortcuts : where the input files lie, and recipes that only save time.
    home, timeout : the config's folder, and the seconds that a fit may take. A cache file's conditions use these.
    stored_as : an earlier cache key, whose cache files are to be read in place of this one's.

    From ``paths`` on, none is part of the cache key.
    """

    stage: str
    function: str
    settings: dict[str, Any]
    code: dict[str, str]
    libraries: dict[str, str]
    inputs: dict[str, str] = field(default_factory=dict)
    upstream: dict[str, "Recipe"] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    shortcuts: dict[str, "Recipe"] = field(default_factory=dict)
    home: str = "."
    timeout: float | None = None
    stored_as: str | None = None

    @cached_property
    def request(self) -> str:
        """What was asked for, whatever the code and files that answer it."""
        # As text, since a method is handed a mapping in the order in which it was written.
        settings = json.dumps(sorted(self.settings.items()))
        return digest([self.function, settings, {role: other.request for role, other in self.upstream.items()}])

    @cached_property
    def key(self) -> str:
        upstream = {role: other.key for role, other in self.upstream.items()}
        return self.stored_as or f"{self.request}-{digest([FORMAT, self.code, self.libraries, self.inputs, upstream])}"

    @property
    def sources(self) -> dict[str, "Recipe"]:
        return self.upstream | self.shortcuts

    @property
    def table_options(self) -> dict[str, Any]:
        """The options of a recipe that reads a table."""
        return {"path" if name == "bundled" else name: value for name, value in self.settings.items()} | self.paths

    def ancestry(self) -> Iterator["Recipe"]:
        """Yield every recipe that it reads from, and then itself."""
        for other in self.sources.values():
            yield from other.ancestry()
        yield self

    def describe(self) -> RecipeRecord:
        return {
            "stage": self.stage,
            "function": self.function,
            "settings": self.settings,
            "code": self.code,
            "libraries": self.libraries,
            "inputs": self.inputs,
            "upstream": {role: other.key for role, other in self.upstream.items()},
        }


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    names = {name for package in packages for name in (package, *_BENEATH.get(package, ()))} - set(_NOT_NUMERICAL)
    versions = dict(pair for name in names for pair in _versions(name))
    return dict(sorted(versions.items())) | {"python": _PYTHON}


def current_version(name: str) -> str:
    """Return the version here and now of one entry of ``library_versions``."""
    return _PYTHON if name == "python" else _versions(name)[0][1]


@cache
def _versions(package: str) -> tuple[tuple[str, str], ...]:
    try:
        return (_version(_DISTRIBUTIONS.get(package, package)),)
    except metadata.PackageNotFoundError:
        owners = metadata.packages_distributions().get(package, []) if find_spec(package) else []
        return tuple(map(_version, owners)) or ((package, UNKNOWN if find_spec(package) else ABSENT),)


def is_local(distribution: metadata.Distribution) -> bool:
    """Return whether it was installed from a folder or from git."""
    return any(kind in (distribution.read_text("direct_url.json") or "") for kind in ("dir_info", "vcs_info"))


def _version(name: str) -> tuple[str, str]:
    distribution = metadata.distribution(name)
    version = distribution.version
    # Such a package can change and keep its number.
    if is_local(distribution):
        sources = sorted(
            line for line in (distribution.read_text("RECORD") or "").splitlines() if re.search(r"\.(py|so),", line)
        )
        version += "+" + hashlib.sha256("".join(sources).encode()).hexdigest()[:8]
    return name, version


@dataclass(frozen=True)
class Conditions:
    """
    Attributes
    ----------
    loaded : each file that ran or was read and that the cache key does not name, with its fingerprint. Code goes by its
        module's name if a plain import finds it, and otherwise by its path from the config's folder, with a slash.
        A file that was opened goes by its path, after ``cwd:`` or ``config:`` for the folder that this starts from.
    timeout : the time limit that stopped a fit, which might finish within a longer one.
    """

    loaded: frozenset[tuple[str, str]] = frozenset()
    timeout: float | None = None

    def __or__(self, other: "Conditions") -> "Conditions":
        return Conditions(self.loaded | other.loaded, min(filter(None, [self.timeout, other.timeout]), default=None))

    def to_header(self) -> Header:
        return {"loaded": sorted(self.loaded), "timeout": self.timeout}

    @classmethod
    def from_header(cls, header: Header) -> "Conditions":
        return cls(frozenset((name, mark) for name, mark in header.get("loaded", [])), header.get("timeout"))


@cache
def conditions_of_failure() -> Conditions:
    """Return the fingerprints of ``settings/``, which can decide only that a fit fails, and in what words."""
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
        """Return each condition that has ceased to hold, in words."""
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
