"""Find and import what a config names, and read the settings that it takes."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from genvsdisc.core.own_code import passing_imports
from genvsdisc.core.source_code import closure, source_file
from genvsdisc.models.registry import ModelTraits, traits_of
from genvsdisc.settings.errors import InputError, require, suggest
from genvsdisc.study.config.document import at, describe

_SCALARS = (bool, int, float, str, NoneType)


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


def imported(path: str) -> Any:
    """Return the object at an import path, and forget the user's modules, so that a later plan sees an edit."""
    with passing_imports():
        return import_object(path)


def import_object(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    with users_code(f"importing {module_name}"):
        module = import_module(module_name)
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}. {suggest(name, (n for n in dir(module) if n[0] != '_'))}")
    return getattr(module, name)


def read_model(path: str) -> tuple[ModelTraits, "Signature"]:
    """Return what a model's class declares, and its settings."""
    from genvsdisc.models.model import Model

    if not (isinstance(kind := imported(path), type) and issubclass(kind, Model)):
        raise InputError(f"{path} is not a model. Make it a subclass of genvsdisc.Model.")
    # The settings seed the draws, so a class without a constructor of its own keeps them as they were written.
    return traits_of(kind), read_signature(kind) if "__init__" in vars(kind) else Signature({}, {}, closed=False)


def metric_direction(path: str) -> Literal["lower", "higher"]:
    function = imported(path)
    try:
        inspect.signature(function).bind("fit", "test", "model")
    except (TypeError, ValueError):
        raise InputError(f"{path} is not a metric. Write it as a function of (fit, test, model).") from None
    better: Any = getattr(function, "better", "lower")
    if better not in ("lower", "higher"):
        raise InputError(f"{path}.better is {better!r}. Set it to 'lower' or 'higher'.")
    return better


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


@dataclass(frozen=True)
class Signature:
    """The settings of a model or method. If it is ``closed``, any other name is a mistake."""

    types: dict[str, Any]
    defaults: dict[str, Any]
    closed: bool

    def read(self, name: str, value: Any) -> Any:
        """Return the value in the setting's own type, so that 4 and 4.0 are one setting."""
        with at(name):
            if self.closed:
                require([name], self.types, "unknown setting")
            try:
                return TypeAdapter(self.types.get(name, Any)).validate_python(value)
            except ValidationError as failure:
                remedies = (describe(error, []).removeprefix(f"{value!r} will not do. ") for error in failure.errors())
                raise InputError(f"{value!r} will not do. {' Or: '.join(remedies)}") from None

    def declares(self, name: str, value: Any) -> bool:
        """Return whether the setting has an annotation, and the value fits it."""
        try:
            self.read(name, value)
        except InputError:
            return False
        return self.types.get(name, Any) is not Any

    def without_defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return the settings that differ from their defaults.

        A default that is spelt out names the same cell as one that is left out.
        """
        return {name: value for name, value in settings.items() if (name, value) not in self.defaults.items()}


def read_signature(function: Callable[..., Any]) -> Signature:
    """Return the settings after the first two arguments: (p, s) of a model, or (sample, penalty) of a method."""
    signature = inspect.signature(function)
    # An annotation that is text may name something which is imported only for type checkers.
    with suppress(Exception):
        signature = inspect.signature(function, eval_str=True)
    parameters = list(signature.parameters.values())
    settings = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)][2:]
    return Signature(
        {one.name: one.annotation if _is_plain(one.annotation) else Any for one in settings},
        {one.name: one.default for one in settings if type(one.default) in _SCALARS},
        closed=all(one.kind is not one.VAR_KEYWORD for one in parameters),
    )


def _is_plain(kind: Any) -> bool:
    """Return whether a config can hold a value of this type."""
    if get_origin(kind) in (list, dict, Union, UnionType):
        return all(map(_is_plain, get_args(kind)))
    return (
        kind in (*_SCALARS, list, dict)
        or get_origin(kind) is Literal
        or (get_origin(kind) is Annotated and _is_plain(kind.__origin__))
    )
