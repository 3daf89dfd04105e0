"""Find and import what a config names. What a model or a metric declares is remembered, to spare the next check."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from genvsdisc.core.own_code import LoadedFile, passing_imports
from genvsdisc.core.scratch import remembered
from genvsdisc.core.source_code import closure, source_file
from genvsdisc.models.traits import ModelTraits, traits_of
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.key import digest, file_checksum, library_versions
from genvsdisc.study.config.validation import at


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Keep it from printing into our output, or ending the process."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {type(error).__name__}: {error}") from None


def import_object(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    with users_code(f"importing {module_name}"):
        module = import_module(module_name)
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}. {suggest(name, (n for n in dir(module) if n[0] != '_'))}")
    return getattr(module, name)


def model_traits(path: str, files: Iterable[Path]) -> ModelTraits:
    def declared(kind: Any) -> dict[str, Any]:
        from genvsdisc.models.model import Model

        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise InputError(f"{path} is not a model. Make it a subclass of genvsdisc.Model.")
        return asdict(traits_of(kind))

    return ModelTraits(**_remembered(path, declared, [*map(file_checksum, files)]))


def metric_direction(path: str) -> Literal["lower", "higher"]:
    def declared(function: Any) -> str:
        try:
            inspect.signature(function).bind("fit", "test", "model")
        except (TypeError, ValueError):
            raise InputError(f"{path} is not a metric. Write it as a function of (fit, test, model).") from None
        if (better := getattr(function, "better", "lower")) not in ("lower", "higher"):
            raise InputError(f"{path}.better is {better!r}. Set it to 'lower' or 'higher'.")
        return better

    return "higher" if _remembered(path, declared, "metric") == "higher" else "lower"


def _remembered(path: str, declared: Callable[[Any], Any], context: Any) -> Any:
    """What the object at an import path declares, without importing it if its code has been seen before."""
    reached = closure([path, path.rpartition(".")[0], ModelTraits.__module__])
    key = [path, reached.fingerprints, library_versions(reached.packages), context]
    loaded: list[LoadedFile] = []

    def ask() -> Any:
        with passing_imports() as files:
            found = import_object(path)
        loaded.extend(files)
        return declared(found)

    # The key would miss an edit to any other file.
    return remembered(
        "traits", digest(key, 32).encode(), ask, lambda: all(reached.files.get(f.module) == f.path for f in loaded)
    )


def import_path(path: str, kind: str, built_in: list[str], search: list[Path]) -> str:
    module, _, name = path.replace(":", ".").rpartition(".")
    if not module or not all(part.isidentifier() for part in [*module.split("."), name]):
        raise InputError(f"unknown {kind} {path!r}. {suggest(path, built_in)} Your own is written module.Name.")
    if find_spec(top := module.partition(".")[0]) is None:
        raise InputError(f"there is no module {top!r}. Put {top}.py beside the config, or install its package.")
    if source_file(top) is None and any((folder / f"{top}.py").is_file() for folder in search):
        raise InputError(f"Python has another module named {top!r}, which hides your {top}.py. Rename your file.")
    try:
        closure([module])
    except SyntaxError as error:
        raise InputError(f"{module}, or a file it imports, has an error on line {error.lineno}: {error.msg}.") from None
    return f"{module}.{name}"


def depends(paths: list[str], search: list[Path]) -> dict[str, Path]:
    with at("depends"):
        return {path: find_file(path, search) for path in paths}


def find_file(written: str, search: list[Path]) -> Path:
    found = {(folder / Path(written).expanduser()).absolute() for folder in search}
    existing = {path.resolve(): path for path in found if path.is_file()}
    if len(existing) > 1:
        raise InputError(f"{written} could be {' or '.join(sorted(map(str, existing)))}. Write the whole path.")
    if not existing:
        raise InputError(f"there is no file {written}. Give its path from the folder of the config.")
    return existing.popitem()[1]


def path_from(folder: Path, path: str) -> str:
    """Return how a config in this folder should name a file, so that the two can be moved together."""
    start, file = folder.resolve(), Path(path).parent.resolve() / Path(path).name
    # With nothing in common, they are likelier to be moved apart.
    if os.path.commonpath([start, file]) == start.anchor:
        return path
    return relative if (relative := os.path.relpath(file, start)).startswith("..") else f"./{relative}"
