"""Users' own code as Python loads it: always from its source, and with a note of every file."""

import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import invalidate_caches
from importlib.machinery import ExtensionFileLoader, PathFinder, SourceFileLoader, SourcelessFileLoader
from pathlib import Path
from types import CodeType
from typing import Any
from zipimport import zipimporter

from genvsdisc.core.scratch import remembered
from genvsdisc.core.source_code import PACKAGE, fingerprint

_STANDARD = Path(sysconfig.get_path("stdlib"))
_COMPILED = ((ExtensionFileLoader, "create_module"), (SourcelessFileLoader, "get_code"), (zipimporter, "get_code"))


@dataclass(frozen=True)
class LoadedFile:
    module: str
    path: Path
    fingerprint: str


_watchers: list[Callable[[LoadedFile], None]] = []


def file_fingerprint(path: Path | None) -> str | None:
    """Of source, less its comments, or of any other file. None where there is nothing to run."""
    try:
        return None if path is None else _fingerprint(path, path.read_bytes())
    except OSError:
        return None


def _fingerprint(path: Path, content: bytes) -> str:
    with suppress(SyntaxError, ValueError):
        if path.suffix == ".py":
            return fingerprint(content)
    return hashlib.sha256(content).hexdigest()[:16]


def locate(module: str, folders: Sequence[str]) -> Path | None:
    """The file that an import from these folders would load, found without running anything."""
    spec = None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or [])
    return Path(spec.origin) if spec and spec.origin else None


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.is_relative_to(_STANDARD)


def _placed(code: CodeType, path: str) -> CodeType:
    """The same source may have been compiled in another checkout."""
    if code.co_filename == path:
        return code
    inner = tuple(_placed(value, path) if isinstance(value, CodeType) else value for value in code.co_consts)
    return code.replace(co_filename=path, co_consts=inner)


@contextmanager
def watching_imports(notice: Callable[[LoadedFile], None]) -> Iterator[None]:
    """Report each file of the user's before it runs, however it was found.

    The loaders are watched, since ``sys.modules`` lacks a module that is loaded from its path.
    """
    cached_code = SourceFileLoader.get_code

    def note(module: str, path: Path, content: bytes) -> None:
        if not path.is_relative_to(PACKAGE):
            for watcher in _watchers:
                watcher(LoadedFile(module, path, _fingerprint(path, content)))

    def code_from_source(loader: SourceFileLoader, module: str) -> CodeType | None:
        if _is_installed(path := Path(loader.path).absolute()):
            return cached_code(loader, module)
        # Python trusts cached bytecode after an edit that keeps the file's size and its time to the second.
        note(module, path, source := path.read_bytes())
        if not path.is_relative_to(PACKAGE):
            return loader.source_to_code(source, loader.path)
        return _placed(remembered("bytecode", source, lambda: loader.source_to_code(source, loader.path)), loader.path)

    def noting(original: Callable[..., Any]) -> Callable[..., Any]:
        def load(loader: Any, wanted: Any) -> Any:
            if not _is_installed(path := Path(getattr(loader, "archive", None) or loader.path).absolute()):
                note(getattr(wanted, "name", wanted), path, path.read_bytes())
            return original(loader, wanted)

        return load

    originals = [(kind, name, getattr(kind, name)) for kind, name in [(SourceFileLoader, "get_code"), *_COMPILED]]
    for kind, name, original in [] if _watchers else originals:
        setattr(kind, name, code_from_source if kind is SourceFileLoader else noting(original))
    _watchers.append(notice)
    try:
        yield
    finally:
        _watchers.remove(notice)
        for kind, name, original in originals:
            setattr(kind, name, original)


@contextmanager
def passing_imports() -> Iterator[list[LoadedFile]]:
    """Forget the user's modules afterwards, and what they did to the path, so that a later plan sees an edit."""
    path, before = list(sys.path), set(sys.modules)
    loaded: list[LoadedFile] = []
    invalidate_caches()
    try:
        with watching_imports(loaded.append):
            yield loaded
    finally:
        sys.path[:] = path
        packages = {file.module.partition(".")[0] for file in loaded} - {PACKAGE.name}
        for module in set(sys.modules) - before:
            if module.partition(".")[0] in packages:
                del sys.modules[module]
