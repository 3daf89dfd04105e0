"""The decorator that makes a function a compiled kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from genvsdisc.solvers.kernel_files import announce

try:
    from genvsdisc.solvers.cached_kernel import CachedKernel
except ImportError:
    CachedKernel = None  # type: ignore[assignment, misc]

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile a function with Numba when it is first called, once per installation.

    The cache builds on Numba's internals. Without them each process compiles in memory: Numba's own ``cache=True``
    would serve stale code after an edit to a callee in another file.
    """
    return _compiled(function, OPTIONS)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no array and returns none, and calls only others like it.

    It needs no reference counts, which are most of the code that Numba writes, and so compiles in half the time.
    """
    return _compiled(function, OPTIONS | {"_nrt": False})


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    if CachedKernel is None:
        announce(f"in every process: their cache does not work with Numba {numba.__version__}, so install 0.68")
        return cast(Function, numba.jit(**options)(function))
    return cast(Function, CachedKernel(function, options))
