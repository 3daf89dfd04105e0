"""The end of a child process that runs a user's method or command."""

import ctypes
import signal
import sys

from genvsdisc.settings.errors import InputError

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU)
_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """Call this in a child. If it hung, it would otherwise outlive a killed job, and keep its locks."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def how_it_ended(code: int, name: str) -> str:
    """Describe an exit status. A kill from outside raises, since it must not be cached as the method's failure."""
    if -code in _FROM_OUTSIDE:
        raise InputError(
            f"{name} was killed ({signal.Signals(-code).name}), perhaps for want of memory or at a wall-time limit. "
            "The finished cells are kept: run again."
        )
    return f"ended with the exit code {code}" if code >= 0 else f"crashed ({signal.strsignal(-code)})"
