"""Make sure that the code which runs is the code that the plan named."""

import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from genvsdisc.core.source_code import fingerprint, source_file
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.libraries import ABSENT, current_version
from genvsdisc.study.cache.recipe import Recipe, file_checksum

_REMEDY = "so this job stored nothing under the old key. Run the same command again."


class Guard:
    def __init__(self, recipes: Iterable[Recipe]) -> None:
        recipes = list(recipes)
        self._code = {module: mark for recipe in recipes for module, mark in recipe.code.items()}
        self._inputs = {recipe.paths[role]: sha for recipe in recipes for role, sha in recipe.inputs.items()}
        self._libraries = {name: version for recipe in recipes for name, version in recipe.libraries.items()}
        self._checked: dict[str, tuple[int, int]] = {}

    def begin(self) -> None:
        """Check, and from here on import the guarded modules from their source."""
        for name, version in self._libraries.items():
            if (found := current_version(name)) != version:
                raise InputError(f"the plan has {name} {version} and this job has {found}, {_REMEDY}")
        self.check()
        sys.meta_path.insert(0, _SourceOnly(self._code))

    def check(self) -> None:
        """Raise if a module or an input file is no longer what the plan saw."""
        for module, mark in self._code.items():
            try:
                path = source_file(module)
                same = path is not None and fingerprint(path.read_bytes()) == mark
            except SyntaxError:
                same = False
            if not same:
                raise InputError(f"{module} was edited during the run, {_REMEDY}")
        for name, version in self._libraries.items():
            if version == ABSENT and (file := getattr(sys.modules.get(name), "__file__", None)):
                raise InputError(
                    f"{file} was found only through a change to sys.path, so an edit to it would go unnoticed. "
                    "Import it from beside the config, as in `from lib import helper`, or set PYTHONPATH."
                )
        for name, sha in self._inputs.items():
            stat = Path(name).stat() if Path(name).is_file() else None
            seen = stat and (stat.st_ctime_ns, stat.st_size)
            if seen is None or (self._checked.get(name) != seen and file_checksum(Path(name)) != sha):
                raise InputError(f"{name} changed during the run, {_REMEDY}")
            self._checked[name] = seen


class _SourceLoader(SourceFileLoader):
    # Python trusts cached bytecode after an edit that keeps the file's size and its time to the second.
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceOnly:
    def __init__(self, modules: Iterable[str]) -> None:
        self._modules = set(modules)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._modules else None
        if spec is not None and spec.origin:
            spec.loader = _SourceLoader(name, spec.origin)
        return spec
