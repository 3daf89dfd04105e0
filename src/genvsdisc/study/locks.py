"""Locks that die with their process, so that a killed job leaves none behind."""

import errno
import fcntl
from contextlib import AbstractContextManager
from pathlib import Path


class Locks(AbstractContextManager["Locks"]):
    """Numbered locks on a folder. They save repeated work; the store is safe without them."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / ".lock").open("ab")

    def take(self, number: int = 0, wait: bool = True) -> bool:
        """Whether to go ahead: the lock is ours, or the file system has no locks."""
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, number)
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

    def __exit__(self, *exception: object) -> None:
        self._file.close()
