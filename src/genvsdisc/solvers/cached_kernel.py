"""Kernels that are cached on disk. This module alone uses Numba's internals, and fails to import without them.

Numba's own cache looks only at the file that defines a function, so it serves stale code after an edit to a callee
elsewhere. Here a kernel's key is the code of its module and of all that the module imports.
"""

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from genvsdisc.core.source_code import code_fingerprint
from genvsdisc.solvers.kernel_files import announce, cache_folder, locked, read, write

if not (
    all(hasattr(CompileResult, name) for name in ("_reduce", "_rebuild"))
    and all(hasattr(JITCodeLibrary, name) for name in ("_optimize_final_module", "has_dynamic_globals"))
    and all(hasattr(CPUDispatcher, name) for name in ("_numba_type_", "compile"))
    and all(hasattr(NullCache, name) for name in ("load_overload", "save_overload"))
    and hasattr(Compiler, "compile_extra")
    and hasattr(JITCPUCodegen, "magic_tuple")
    and hasattr(rtsys, "initialize")
    and hasattr(serialize, "dumps")
):
    raise ImportError(f"Numba {numba.__version__} lacks what the kernel cache builds on")

# Numba's settings that change the machine code.
SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")
_NOWHERE = "for this process only: set GENVSDISC_CACHE_DIR to a folder you can write"


class CachedKernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options | {"no_cfunc_wrapper": True})
        self._cache = KernelCache(function)

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """What other kernels call: a twin that has neither a Python wrapper nor machine code of its own."""
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self.twin = CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=CalleeCompiler)
        return types.Dispatcher(self.twin)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, self._cache.held:
            return super().compile(signature)


class CalleeLibrary(JITCodeLibrary):
    """Hands its code to callers unoptimised.

    Numba copies a callee into each caller and optimises the whole again, so a short function five calls deep would be
    optimised and assembled six times. Once, in the outermost kernel, halves the time to compile.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in ((self._shared_module, "linkonce_odr"), (self._final_module, "internal")):
            for function in module.functions:
                if not function.is_declaration and function.linkage.name not in ("internal", "private"):
                    function.linkage = linkage
        super()._optimize_final_module()  # Quick: it starts by dropping internal functions that nothing calls.


class CalleeCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> CompileResult:
        self.state.library = CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class KernelCache(NullCache):
    """One file per kernel, signature and machine, written whole or not at all."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        # Taken at import: by the first call, the file may no longer hold the code that was loaded.
        self.code = module_fingerprint(function.__module__)
        self.held = ExitStack()

    def file(self, signature: Any, codegen: Any) -> Path | None:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name, None) for name in SETTINGS]
        key = repr((self.code, str(signature), codegen.magic_tuple(), versions, settings))
        folder = cache_folder()
        return folder and folder / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        """On a miss, the lock stays held until the kernel is compiled and saved, so that other jobs wait for it."""
        file = self.file(signature, context.codegen())
        if file is not None and (payload := read(file)) is None:
            self.held.enter_context(locked(file))
            payload = read(file)
        if file is None or payload is None:
            announce(f"once, into {file.parent}" if file else _NOWHERE)
            if gc.isenabled():  # Compiling makes millions of objects, and collecting among them is wasted time.
                gc.disable()
                self.held.callback(gc.enable)
            return None
        # Numba would refresh the whole context here, importing half a second of modules that only compiling needs.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self.file(signature, result.codegen)
        if file is not None and not result.library.has_dynamic_globals:
            write(file, serialize.dumps(result._reduce()))


module_fingerprint = cache(code_fingerprint)
