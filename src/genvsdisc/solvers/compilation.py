"""The decorator that makes a function a compiled kernel, and the cache of machine code on disk.

Numba's own cache looks only at the file that defines a function, so it serves stale code after an edit to a callee
elsewhere. Here a kernel's key is the code of its module and of all that the module imports. This module alone uses
Numba's internals, so pyproject.toml bounds its version.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from genvsdisc.core.scratch import cache_folder, locked, read, write
from genvsdisc.core.source_code import code_fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
# Numba's settings that change the machine code.
SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")
# Seconds after which a job stops waiting for another's compilation, and compiles for itself.
PATIENCE = 300

module_fingerprint = cache(code_fingerprint)


def kernel(function: Function) -> Function:
    """Compile a function with Numba when it is first called, once per installation.

    A kernel makes no array and returns none, so it needs no reference counts. They are most of the code that Numba
    writes, and without them it compiles in half the time.
    """
    return function if numba.config.DISABLE_JIT else cast(Function, CachedKernel(function))  # type: ignore[attr-defined]


class CachedKernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(OPTIONS), pipeline_class=KernelCompiler)
        self._cache = KernelCache(function)

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """Other kernels call a twin that has neither a Python wrapper nor machine code of its own."""
        options = OPTIONS | {"no_cpython_wrapper": True}
        self.twin = CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=CalleeCompiler)
        return types.Dispatcher(self.twin)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, self._cache.held:
            return super().compile(signature)


class CalleeLibrary(JITCodeLibrary):
    """A library that hands its code to callers unoptimised, and is linked only when the outermost kernel asks.

    Numba copies a callee into each caller and optimises the whole again, so a short function five calls deep would be
    optimised and assembled six times.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        """Only the variables that hold Numba's environments are assembled, since it sets them at once."""
        self.code = self._final_module
        variables = (str(variable) for variable in self.code.global_variables if variable.linkage.name == "common")
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        reached = [self]
        for library in reached:
            if isinstance(library, CalleeLibrary):
                reached += [other for other in dict.fromkeys(library._linking_libraries) if other not in reached]
        whole = self.code.clone()
        # The linker drops those of Numba's own functions that nothing calls yet, so they come last.
        for library in sorted(reached[1:], key=lambda library: not isinstance(library, CalleeLibrary)):
            ours = isinstance(library, CalleeLibrary)
            whole.link_in(library.code if ours else library._get_module_for_linking(), preserve=True)
        for function in whole.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        return whole


class KernelLibrary(JITCodeLibrary):
    """A library that optimises once, where Numba makes three passes to remove reference counts that a kernel lacks.

    Loops are vectorised but not unrolled: that halves the code, and leaves fewer entries to the scalar remainder.
    """

    _optimize_functions = CalleeLibrary._optimize_functions

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(min(int(numba.config.OPT), 2))  # type: ignore[attr-defined]
        options.loop_vectorization = bool(numba.config.LOOP_VECTORIZE)  # type: ignore[attr-defined]
        options.loop_interleaving = options.loop_unrolling = False
        builder = llvm.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(Compiler):
    library: type = KernelLibrary

    def compile_extra(self, function: Callable[..., Any]) -> CompileResult:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        if self.library is KernelLibrary:
            self.state.library.enable_object_caching()
        return super().compile_extra(function)


class CalleeCompiler(KernelCompiler):
    library = CalleeLibrary


class KernelCache(NullCache):
    """The cache has one file per kernel, signature and machine, written whole or not at all."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        # Taken at import: by the first call, the file may no longer hold the code that was loaded.
        self.code = module_fingerprint(function.__module__)
        self.held = ExitStack()

    def file(self, signature: Any, codegen: Any) -> Path | None:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name, None) for name in SETTINGS]
        key = repr((self.code, str(signature), codegen.magic_tuple(), versions, settings))
        folder = cache_folder("kernels")
        return folder and folder / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        """On a miss, the lock stays held until the kernel is compiled and saved, so that other jobs wait for it."""
        file = self.file(signature, context.codegen())
        if file is not None and (payload := read(file)) is None:
            self.held.enter_context(locked(file.with_name(f"{file.name}.lock"), seconds=PATIENCE))
            payload = read(file)
        if file is None or payload is None:
            announce(file and file.parent)
            return None
        # Numba would refresh the whole context here, importing half a second of modules that only compiling needs.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self.file(signature, result.codegen)
        if file is not None and not result.library.has_dynamic_globals:
            write(file, serialize.dumps(result._reduce()))


@cache
def announce(folder: Path | None) -> None:
    """Say, once, why this fit is slow to start."""
    fate = (
        f"once, into {folder}" if folder else "for this process only: set GENVSDISC_CACHE_DIR to a folder you can write"
    )
    print(
        f"genvsdisc: compiling the kernels that this fit needs, in up to 15 s or so ({fate})",
        file=sys.stderr,
        flush=True,
    )
