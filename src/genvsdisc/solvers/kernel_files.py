"""Waiting for a kernel that another job is compiling, and saying why a fit is slow to start."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

# Seconds after which a job stops waiting for another's compilation, and compiles for itself.
_PATIENCE = 300


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for the lock on a file. It only saves work, so where there are no locks, go on without."""
    from filelock import FileLock  # Slow to load, and only a compilation needs it.

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            # A soft lock would outlive a job that was killed.
            stack.enter_context(FileLock(f"{file}.lock", _PATIENCE, fallback_to_soft=False))
        yield


@cache
def announce(fate: str) -> None:
    message = f"genvsdisc: compiling the kernels that this fit needs, in up to 15 s or so ({fate})"
    print(message, file=sys.stderr, flush=True)
