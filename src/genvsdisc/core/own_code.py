"""Users' own code as Python loads it: always from its source, and with a note of every file that it runs or reads."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.machinery import ExtensionFileLoader, PathFinder, SourceFileLoader, SourcelessFileLoader
from pathlib import Path
from types import CodeType, FrameType
from typing import Any
from zipimport import zipimporter

from genvsdisc.core.scratch import remembered
from genvsdisc.core.source_code import PACKAGE, SCRIPTS, fingerprint

_STANDARD = Path(sysconfig.get_path("stdlib"))
_COMPILED = ((ExtensionFileLoader, "create_module"), (SourcelessFileLoader, "get_code"), (zipimporter, "get_code"))
# What stands for a module's name where a file was opened: by a path from the working directory, or by a whole path.
RELATIVE, ABSOLUTE = "cwd:", "config:"
# The fingerprints of a file that is not there, and of one that the code wrote itself, which is no input.
ABSENT, WRITTEN = "absent", "written"
# Python's audit events that name a file, with the place of its path among their arguments.
_READING = {"open": 0, "ctypes.dlopen": 0, "sqlite3.connect": 0}
_WRITING = {"tempfile.mkdtemp": 0, "os.remove": 0, "os.rename": 1}
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
# What a library reads as it is imported, a traceback's lines and Numba's cache are no input either.
_HOUSEKEEPING = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "linecache", "numba.")
# These call a user's method, which may be installed like any library, and open nothing themselves.
_CALLERS = (f"{PACKAGE.name}.study.stages.fitting", f"{PACKAGE.name}.methods.classifier")


@dataclass(frozen=True)
class LoadedFile:
    module: str
    path: Path
    fingerprint: str

    @property
    def opened(self) -> bool:
        return self.module in (RELATIVE, ABSOLUTE)


class LoadedFiles(set[LoadedFile]):
    """The files that some code has run or read, less those that it wrote."""

    def note(self, file: LoadedFile) -> None:
        if file.fingerprint == WRITTEN:
            self.difference_update([other for other in self if other.opened and other.path == file.path])
        else:
            self.add(file)


_watchers: list[Callable[[LoadedFile], None]] = []
_written: set[Path] = set()


def file_fingerprint(path: Path | None) -> str:
    """Return a hash of source code, less its comments, or of any other file."""
    try:
        if path is None or not path.is_file():
            return ABSENT
        with path.open("rb") as file:
            if path.suffix == ".py":
                return _fingerprint(path, file.read())
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ABSENT


def _fingerprint(path: Path, content: bytes) -> str:
    with suppress(SyntaxError, ValueError):
        if path.suffix == ".py":
            return fingerprint(content)
    return hashlib.sha256(content).hexdigest()[:16]


def current_fingerprint(path: Path) -> str:
    """Return the same, reading a file again only if it has changed, since a method may open it for every cell."""
    with suppress(OSError):
        stat = path.stat()
        return _fingerprint_at(path, stat.st_ctime_ns, stat.st_size)
    return ABSENT


_fingerprint_at = lru_cache(maxsize=4096)(lambda path, *version: file_fingerprint(path))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Report a file that the user's code is about to open, by itself or through a library."""
    if (event not in _READING and event not in _WRITING) or not _watchers:
        return
    name = arguments[(_READING | _WRITING)[event]]
    if not isinstance(name, str | bytes | os.PathLike) or not _is_for_user(sys._getframe().f_back):
        return
    path = Path(os.path.abspath(name := os.fsdecode(name)))
    if _is_installed(path) or path.is_relative_to(PACKAGE) or str(path).startswith(_SYSTEM):
        return
    # A temporary file is opened by its folder's name, and rmtree names a file from a folder's descriptor.
    if path.is_dir() or (event.startswith("os.") and arguments[-1] != -1):
        return
    if event in _WRITING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC)):
        _written.add(path)
        mark = WRITTEN
    elif _written.isdisjoint([path, *path.parents]) and (path.is_file() or (event == "open" and not path.exists())):
        mark = current_fingerprint(path)
    else:
        return
    for watcher in _watchers:
        watcher(LoadedFile(ABSOLUTE if os.path.isabs(name) else RELATIVE, path, mark))


_start_auditing = cache(lambda: sys.addaudithook(_audit))


def _is_for_user(frame: FrameType | None) -> bool:
    """Return whether the nearest caller outside the libraries is the user's code, and not this package."""
    while frame:
        module, file = str(frame.f_globals.get("__name__")), Path(frame.f_code.co_filename)
        if module.startswith(_HOUSEKEEPING) or file.is_relative_to(PACKAGE) or file.parent == SCRIPTS:
            return module in _CALLERS
        if not _is_installed(file) and not file.name.startswith("<frozen"):
            return True
        frame = frame.f_back
    # A thread that was handed a library's function.
    return True


def locate(module: str, folders: Sequence[str]) -> Path | None:
    """Return the file that an import from these folders would load, found without running anything."""
    spec = None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or [])
    return Path(spec.origin) if spec and spec.origin else None


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.is_relative_to(_STANDARD)


@contextmanager
def watching_imports(notice: Callable[[LoadedFile], None]) -> Iterator[None]:
    """Report each file of the user's before it runs or is read, however it was found.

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
        return remembered("bytecode", bytes(path) + source, lambda: loader.source_to_code(source, loader.path))

    def noting(original: Callable[..., Any]) -> Callable[..., Any]:
        def load(loader: Any, wanted: Any) -> Any:
            if not _is_installed(path := Path(getattr(loader, "archive", None) or loader.path).absolute()):
                note(getattr(wanted, "name", wanted), path, path.read_bytes())
            return original(loader, wanted)

        return load

    originals = [(kind, name, getattr(kind, name)) for kind, name in [(SourceFileLoader, "get_code"), *_COMPILED]]
    for kind, name, original in [] if _watchers else originals:
        setattr(kind, name, code_from_source if kind is SourceFileLoader else noting(original))
    _start_auditing()
    _watchers.append(notice)
    try:
        yield
    finally:
        _watchers.remove(notice)
        if not _watchers:
            _written.clear()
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
