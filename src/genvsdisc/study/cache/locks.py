"""Locks that die with their process, so that a killed job leaves none to clear."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock


@contextmanager
def locked(*paths: Path) -> Iterator[None]:
    """Wait for each lock in turn. They only save repeated work, so a file system without locks goes ahead."""
    with ExitStack() as held:
        for path in paths:
            with suppress(OSError, NotImplementedError):
                # A soft lock would outlive a job that was killed on another node.
                held.enter_context(FileLock(path, fallback_to_soft=False))
                # Or the store would keep a file for every seed.
                held.callback(path.unlink, missing_ok=True)
        yield
