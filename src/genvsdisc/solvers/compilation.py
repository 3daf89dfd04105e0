"""The decorator that makes a function a compiled kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from genvsdisc.solvers.cached_kernel import CachedKernel

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile a function with Numba when it is first called, once per installation.

    Numba's own ``cache=True`` would serve stale code after an edit to a callee in another file.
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
    return cast(Function, CachedKernel(function, options))
