"""Child processes: sharing work among them, and how they end."""

import atexit
import ctypes
import gc
import signal
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

from genvsdisc.settings.errors import InputError

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU)
_PR_SET_PDEATHSIG = 1
_inherited: list[Callable[[], Any]] = []


def collect_seldom() -> None:
    """Imports and figures make many lasting objects. Walking through them again and again takes a tenth of a run."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def end_with_parent() -> None:
    """Call this in a child. If it hung, it would otherwise outlive a killed job, and keep its locks."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def forked_map(function: Callable[[Any], Any], items: Iterable[Any], cores: int) -> list[Any]:
    """Map on several cores. The children inherit the items, which therefore need not be picklable."""
    if cores == 1:
        return list(map(function, items))
    _inherited[:] = [partial(function, item) for item in items]
    with ProcessPoolExecutor(cores, get_context("fork"), end_with_parent) as pool:
        return list(pool.map(_call_inherited, range(len(_inherited))))


def _call_inherited(index: int) -> Any:
    return _inherited[index]()


def how_it_ended(code: int, name: str) -> str:
    """Describe an exit status. A kill from outside raises, since it must not be cached as the method's failure."""
    if -code in _FROM_OUTSIDE:
        raise InputError(
            f"{name} was killed ({signal.Signals(-code).name}), perhaps for want of memory or at a wall-time limit. "
            "The finished cells are kept: run again."
        )
    return f"ended with the exit code {code}" if code >= 0 else f"crashed ({signal.strsignal(-code)})"
