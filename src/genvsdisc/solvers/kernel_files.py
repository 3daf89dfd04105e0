"""Where compiled kernels are kept, and how they are written, read and waited for."""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir

# Seconds after which a job stops waiting for another's compilation, and compiles for itself.
_PATIENCE = 300


def read(file: Path) -> bytes | None:
    """What ``write`` stored, or None if the file is absent or damaged."""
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
    except OSError:  # A full disk costs the next job a compilation, and this one nothing.
        with suppress(OSError):
            partial.unlink()


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for the lock on a file. It only saves work, so where there are no locks, go on without."""
    from filelock import FileLock  # Slow to load, and only a compilation needs it.

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(f"{file}.lock", _PATIENCE))
        yield


@cache
def cache_folder() -> Path | None:
    """The first that can be written of the chosen folder, the user's cache, and a private temporary folder."""
    # A job points NUMBA_CACHE_DIR elsewhere for users' own functions, after copying it to our variable, empty or not.
    chosen = os.environ.get("GENVSDISC_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR"))
    for base in (chosen, user_cache_dir()):
        if base and not base.startswith("~"):
            folder = Path(base, "genvsdisc", "kernels").absolute()
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    with suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir(), f"genvsdisc-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # The files are run as code, so a folder that someone else could have filled is never used.
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return folder
    return None


@cache
def announce(fate: str) -> None:
    message = f"genvsdisc: compiling the kernels that this fit needs, in up to 15 s or so ({fate})"
    print(message, file=sys.stderr, flush=True)
