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
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    if CachedKernel is None:
        announce(f"in every process: their cache does not work with Numba {numba.__version__}, so install 0.68")
        return cast(Function, numba.jit(**OPTIONS)(function))
    return cast(Function, CachedKernel(function, OPTIONS))
