"""How kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with Numba, once per installation."""
    return cast(Function, njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")(function))
