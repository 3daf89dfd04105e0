"""Fingerprints of code, taken without running it: a module and all it imports, less comments and docstrings."""

import ast
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from genvsdisc.core.lazy import exports, load
from genvsdisc.core.scratch import remembered

PACKAGE = Path(__file__).parents[1]
SETTINGS = PACKAGE / "settings"
# The folder with the Snakefile: inside an installed package, or at the top of a checkout.
WORKFLOW = PACKAGE / "packaged" if (PACKAGE / "packaged").is_dir() else PACKAGE.parents[1]
SCRIPTS = WORKFLOW / "workflow" / "scripts"
# A function of a stage's script is named like a module of its own, as in genvsdisc.scripts.fit.table.
IN_SCRIPTS = f"{PACKAGE.name}.scripts."
_THIS_FILE = hashlib.sha256(Path(__file__).read_bytes()).digest()
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Closure:
    """The source files that some modules can reach, by module name, and the installed packages that they import.

    ``settings/`` is passed through and left out. It holds declarations and messages, and a key holds their values.
    """

    files: dict[str, Path]
    packages: frozenset[str]

    @property
    def fingerprints(self) -> dict[str, str]:
        return {name: fingerprint(source_of(name, path)) for name, path in sorted(self.files.items())}

    @property
    def names(self) -> frozenset[str]:
        """The attributes and string constants in the files. A setting that is not among them is never read."""
        return frozenset().union(*(_analyse(source_of(name, path)).names for name, path in self.files.items()))


class _Source(NamedTuple):
    fingerprint: str
    imports: tuple[tuple[int, str], ...]
    names: frozenset[str]


def code_fingerprint(module: str) -> str:
    """Return one hash of a module and of the source that it imports."""
    return hashlib.sha256(repr(closure([module]).fingerprints).encode()).hexdigest()[:20]


def fingerprint(source: bytes) -> str:
    """Return a hash of source code that comments, docstrings and layout do not change."""
    return _analyse(source).fingerprint


class Visit(NamedTuple):
    """What one dotted name adds to a closure: a source file or an installed package, and further names."""

    file: Path | None
    package: str | None
    leads_to: list[str]


def visit(name: str) -> Visit:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return Visit(None, None, [])
    parents = [name.rpartition(".")[0]] if top != PACKAGE.name and "." in name else []
    if _source_root(top) is None:
        return Visit(None, top, parents)
    if (path := source_file(name)) is None:
        return Visit(None, None, [*_exported(name), *parents])
    if _only_exports(path):
        return Visit(None, None, parents)
    declares = name.startswith(f"{PACKAGE.name}.{SETTINGS.name}.")
    return Visit(None if declares else path, None, [*_imports(name, path), *parents])


def closure(modules: Iterable[str], look: Callable[[str], Visit] = visit) -> Closure:
    """Follow every import statement, those inside functions too, through this package and the user's own files.

    For many closures at one moment, ``look`` may be a cached ``visit``.
    """
    seen: dict[str, Visit] = {}
    queue = list(modules)
    while queue:
        if (name := queue.pop()) not in seen:
            seen[name] = look(name)
            queue += seen[name].leads_to
    files = {name: found.file for name, found in seen.items() if found.file}
    return Closure(files, frozenset(found.package for found in seen.values() if found.package))


def source_file(module: str) -> Path | None:
    """Where a module of this package or of the user's lies. None for an installed library, or for no module."""
    top, *rest = module.split(".")
    if module.startswith(IN_SCRIPTS):
        return SCRIPTS / f"{rest[1]}.py" if len(rest) == 3 else None
    if (root := _source_root(top)) is None:
        return None
    stem = os.path.join(root, *rest)
    return next((Path(path) for path in (f"{stem}/__init__.py", f"{stem}.py") if os.path.isfile(path)), None)


def source_of(module: str, path: Path) -> bytes:
    """Return a module's source. That of a script's function leaves out the script's other functions and its start."""
    if not module.startswith(IN_SCRIPTS):
        return path.read_bytes()
    tree, name = ast.parse(path.read_bytes()), module.rpartition(".")[2]
    others = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name != name and n.name[0] != "_"]
    tree.body = [n for n in tree.body if n not in others and not ast.unparse(n).startswith("if __name__")]
    return ast.unparse(tree).encode()


@cache
def load_function(path: str) -> Any:
    """Return the function at an import path, which may be one in a stage's script."""
    if not path.startswith(IN_SCRIPTS):
        return load(path)
    file, names = SCRIPTS / f"{path.split('.')[2]}.py", {"__name__": path}
    exec(compile(file.read_bytes(), file, "exec"), names)
    return names[path.rpartition(".")[2]]


def _source_root(top: str) -> Path | None:
    if top in sys.stdlib_module_names:
        return None
    return PACKAGE if top == PACKAGE.name else _find_root(top, tuple(sys.path))


@cache
def _find_root(top: str, search: tuple[str, ...]) -> Path | None:
    """``search`` only tells the cache that the path has changed. Editable installs are found too, as source."""
    try:
        spec = find_spec(top)
    except ValueError:  # __main__, or a module made at run time
        return None
    if spec is None or not (spec.submodule_search_locations or (spec.origin or "").endswith(".py")):
        return None
    root = Path(next(iter(spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")])))
    return None if root.parent.name in ("site-packages", "dist-packages") else root


def _only_exports(path: Path) -> bool:
    # Left out, or a new export would change every key.
    return path.name == "__init__.py" and path.is_relative_to(PACKAGE)


def _exported(name: str) -> list[str]:
    """Return the modules behind a name that one of our packages exports; ``*`` stands for all of them."""
    parent, _, attribute = name.rpartition(".")
    path = source_file(parent) if parent else None
    if path is None or not _only_exports(path):
        return []
    paths = [target for exported, target in exports(parent, str(path)).items() if attribute in (exported, "*")]
    # `import genvsdisc` in a user's method must not bring the whole workflow into its key.
    paths = [target for target in paths if attribute != "*" or not target.startswith(f"{PACKAGE.name}.api.")]
    return [*paths, *(target.rpartition(".")[0] for target in paths)]


def _imports(module: str, path: Path) -> Iterator[str]:
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    for level, name in _analyse(source_of(module, path)).imports:
        yield ".".join([*package[: len(package) - level + 1], name]) if level else name


@cache
def _analyse(source: bytes) -> _Source:
    return _Source(*remembered("sources", _THIS_FILE + source, lambda: tuple(_analysed(source))))


def _analysed(source: bytes) -> _Source:
    tree = ast.parse(source)
    imports = tuple(_strip_and_list_imports(tree))
    attributes = (node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    names = frozenset(filter(str.isidentifier, [*attributes, *texts]))
    return _Source(hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], imports, names)


def _strip_and_list_imports(node: ast.AST) -> Iterator[tuple[int, str]]:
    """Remove docstrings in place, and yield (relative level, dotted name) for whatever may be a module."""
    if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
        del node.body[0]
    if isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
        node.body = []
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield from ((0, alias.name), (0, f"{alias.name}.*"))
            if alias.name.startswith(f"{PACKAGE.name}.") and not alias.asname:
                yield 0, f"{PACKAGE.name}.*"
    if isinstance(node, ast.ImportFrom):
        if node.module:
            yield node.level, node.module
        yield from ((node.level, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names)
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _strip_and_list_imports(child)
