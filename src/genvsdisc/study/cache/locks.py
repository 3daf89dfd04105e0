"""Locks that die with their process, so that a killed job leaves none behind."""

import fcntl
from contextlib import AbstractContextManager, suppress
from pathlib import Path


class Locks(AbstractContextManager["Locks"]):
    """Numbered locks on a folder. They save repeated work; the store is safe without them."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / ".lock").open("ab")

    def take(self, number: int = 0) -> None:
        """Wait for the lock, or go ahead without it where the file system has none."""
        with suppress(OSError):
            fcntl.lockf(self._file, fcntl.LOCK_EX, 1, number)

    def __exit__(self, *exception: object) -> None:
        self._file.close()
