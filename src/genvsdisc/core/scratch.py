"""The user's cache folder: what only saves time, such as compiled code. Each file is named by all that decides it."""

import hashlib
import marshal
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir


@cache
def cache_folder(kind: str) -> Path | None:
    """Return the first that can be written of the chosen folder, the user's cache, and a private temporary folder."""
    # A job points NUMBA_CACHE_DIR elsewhere for users' own functions, after copying it to our variable, empty or not.
    chosen = os.environ.get("GENVSDISC_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR"))
    for base in (chosen, user_cache_dir()):
        if base and not base.startswith("~"):
            folder = Path(base, "genvsdisc", kind).absolute()
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    with suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir(), f"genvsdisc-{kind}-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # The files are run as code, so a folder that someone else could have filled is never used.
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return folder
    return None


@contextmanager
def locked(*paths: Path, seconds: float = -1) -> Iterator[None]:
    """Wait for each lock in turn. They only save repeated work, so go ahead without locks, or after ``seconds``."""
    from filelock import FileLock  # Slow to load, and a fit from Python seldom needs it.

    with ExitStack() as held:
        for path in paths:
            with suppress(OSError, NotImplementedError):
                # A soft lock would outlive a job that was killed on another node.
                held.enter_context(FileLock(path, seconds, fallback_to_soft=False))
                # Or the store would keep a file for every seed.
                held.callback(path.unlink, missing_ok=True)
        yield


def read(file: Path) -> bytes | None:
    """Return what ``write`` stored, or None if the file is absent or damaged."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    return content[32:] if hashlib.sha256(content[32:]).digest() == content[:32] else None


def write(file: Path, payload: bytes) -> None:
    partial = file.with_name(f"{file.name}.{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(file)
    except OSError:  # A full disk costs the next job some time, and this one nothing.
        with suppress(OSError):
            partial.unlink()


def remembered(kind: str, key: bytes, make: Callable[[], Any]) -> Any:
    """Plain data or code, as this Python made it from the same ``key`` before."""
    folder = cache_folder(kind)
    file = folder and folder / hashlib.sha256(f"{sys.version} {sys.flags.optimize}".encode() + key).hexdigest()[:32]
    if file and (stored := read(file)) is not None:
        return marshal.loads(stored)
    value = make()
    if file:
        with suppress(ValueError):  # not plain
            write(file, marshal.dumps(value))
    return value
