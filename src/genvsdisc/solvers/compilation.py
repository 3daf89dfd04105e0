"""How kernels are compiled and cached.

Numba's own cache looks only at the file that defines a function, so it serves stale code after an edit to a callee
elsewhere. Here a kernel's key is the code of its module and of all that the module imports.
"""

import gc
import hashlib
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from genvsdisc.core.source_code import code_fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# Numba's settings that change the machine code.
SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")


def kernel(function: Function) -> Function:
    """Compile a function with Numba when it is first called, once per installation."""
    disabled = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
    return function if disabled else cast(Function, Kernel(function))


class Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(OPTIONS))
        self._cache = KernelCache(function)

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """What other kernels call: a twin that has neither a Python wrapper nor machine code of its own."""
        options = OPTIONS | {"no_cpython_wrapper": True}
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
            self.held.enter_context(locked(file.with_name(f"{file.name}.lock")))
            payload = read(file)
        if file is None or payload is None:
            announce()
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


def read(file: Path) -> bytes | None:
    """What ``write`` stored, or None if the file is absent or damaged."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    return content[32:] if hashlib.sha256(content[32:]).digest() == content[:32] else None


def write(file: Path, payload: bytes) -> None:
    partial = file.with_name(f"{file.name}.{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(file)
    except OSError:  # A full disk costs the next job a compilation, and this one nothing.
        with suppress(OSError):
            partial.unlink()


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for a lock that the system releases if its holder is killed. Where there are no locks, go on without."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(stack.enter_context(file.open("a")), fcntl.LOCK_EX)
        yield


@cache
def cache_folder() -> Path | None:
    """The first that can be written of NUMBA_CACHE_DIR, the user's cache, and a private temporary folder."""
    for base in (os.environ.get("NUMBA_CACHE_DIR"), os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")):
        if base and not base.startswith("~"):
            folder = Path(base, "genvsdisc", "kernels").absolute()
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    with suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir(), f"genvsdisc-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # The files are run as code, so a folder that someone else could have filled is never used.
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return folder
    return None


@cache
def announce() -> None:
    folder = cache_folder()
    fate = f"once, into {folder}" if folder else "for this process only: set NUMBA_CACHE_DIR to a folder you can write"
    print(
        f"genvsdisc: compiling the kernels that this fit needs, in up to 15 s or so ({fate})",
        file=sys.stderr,
        flush=True,
    )
