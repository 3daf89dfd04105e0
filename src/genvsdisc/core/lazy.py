"""Imports that wait until first use, so that a job loads only what it needs."""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import Any


def load(path: str) -> Any:
    """Return the object at an import path such as ``sklearn.svm.LinearSVC``."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


@cache
def exports(package: str, init_file: str) -> dict[str, str]:
    """Return the import path behind each name that a package's ``__init__`` imports, for type checkers or for real."""
    imports = (node for node in ast.walk(ast.parse(Path(init_file).read_bytes())) if isinstance(node, ast.ImportFrom))
    return {
        alias.asname or alias.name: f"{resolve_name('.' * node.level + (node.module or ''), package)}.{alias.name}"
        for node in imports
        for alias in node.names
    }


def export_lazily(package: str, init_file: str) -> tuple[Callable[[str], Any], list[str]]:
    """Return a package's ``__getattr__`` and ``__all__``, for the names that it imports under ``if TYPE_CHECKING``."""

    def get(name: str) -> Any:
        if name not in exports(package, init_file):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return load(exports(package, init_file)[name])

    return get, sorted(exports(package, init_file).keys() - {"TYPE_CHECKING", "export_lazily"})
