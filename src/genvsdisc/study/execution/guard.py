"""Make sure that the code which runs is the code that the plan named, and note any other that runs."""

import os
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from genvsdisc.core.own_code import (
    WRITTEN,
    LoadedFile,
    LoadedFiles,
    current_fingerprint,
    file_fingerprint,
    watching_imports,
)
from genvsdisc.core.scratch import cache_folder
from genvsdisc.core.source_code import PACKAGE, fingerprint, source_file, source_of
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import Recipe, current_version, digest, file_checksum

_REMEDY = "so this job stored nothing under the old key. Run the same command again."
_FOR_THE_PROCESS = ExitStack()


class Guard:
    def __init__(self, recipes: Iterable[Recipe]) -> None:
        self.recipes = recipes = list(dict.fromkeys(source for last in recipes for source in last.ancestry()))
        self.code = {module: mark for recipe in recipes for module, mark in recipe.code.items()}
        # Found now, since a user's code may change the path.
        self._files = {module: source_file(module) for module in self.code}
        self._inputs = {recipe.paths[role]: sha for recipe in recipes for role, sha in recipe.inputs.items()}
        self.libraries = {name: version for recipe in recipes for name, version in recipe.libraries.items()}
        self._checked: dict[str, tuple[int, int]] = {}
        self.loaded = LoadedFiles()

    def begin(self) -> None:
        """Check, and from here on watch what is imported or opened."""
        for name, version in self.libraries.items():
            if (found := current_version(name)) != version:
                raise InputError(f"the plan has {name} {version} and this job has {found}, {_REMEDY}")
        self.check()
        numba_cache = NumbaCache(self.recipes)

        def notice(file: LoadedFile) -> None:
            self.loaded.note(file)
            if file.fingerprint != WRITTEN and self._files.get(file.module) != file.path:
                numba_cache.note(file.path)

        _FOR_THE_PROCESS.enter_context(watching_imports(notice))

    def check(self, others: Iterable[LoadedFile] = ()) -> None:
        """Raise if a file is no longer what the plan saw, or what the code read. ``others`` are a second process's."""
        for file in (*self.loaded, *others):
            if file.opened and current_fingerprint(file.path) != file.fingerprint:
                raise InputError(
                    f"{file.path} changed after your code read it, {_REMEDY} If a program that your code starts "
                    "writes that file, have it write in a tempfile.TemporaryDirectory."
                )
        for module, mark in self.code.items():
            if _fingerprint(module, self._files[module]) != mark:
                raise InputError(f"{module} was edited during the run, {_REMEDY}")
        for name, sha in self._inputs.items():
            stat = Path(name).stat() if Path(name).is_file() else None
            seen = stat and (stat.st_ctime_ns, stat.st_size)
            if seen is None or (self._checked.get(name) != seen and file_checksum(Path(name)) != sha):
                raise InputError(f"{name} changed during the run, {_REMEDY}")
            self._checked[name] = seen

    def beyond_key(self, recipe: Recipe, files: set[LoadedFile]) -> list[LoadedFile]:
        named = {pair for source in recipe.ancestry() for pair in source.code.items()} if files else set()
        return [
            file
            for file in files
            if (file.module, file.fingerprint) not in named or self._files[file.module] != file.path
        ]


def _fingerprint(module: str, path: Path | None) -> str:
    with suppress(OSError, SyntaxError, ValueError):
        return fingerprint(source_of(module, path)) if path else ""
    return ""


class NumbaCache:
    """A cache folder for users' own Numba functions, named by their code and the files that earlier jobs of it loaded.

    Numba looks only at the file that defines a function, so beside that file it would miss an edit to a callee.
    """

    def __init__(self, recipes: list[Recipe]) -> None:
        named = [recipe for recipe in recipes if "path" in recipe.settings]
        own = [recipe for recipe in named if not recipe.settings["path"].startswith(f"{PACKAGE.name}.")]
        key = digest(sorted({digest([recipe.code, recipe.libraries, recipe.inputs]) for recipe in own}), 24)
        # Our own kernels stay where they are.
        os.environ.setdefault("GENVSDISC_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR", ""))
        self._scratch = None if (base := cache_folder("own")) else tempfile.TemporaryDirectory()
        self._others = Path(self._scratch.name if self._scratch else str(base), key, "files")
        if not own:
            return
        try:
            self._others.parent.mkdir(parents=True, exist_ok=True)
            self._others.touch()
            marks = {name: file_fingerprint(Path(name)) for name in self._others.read_text().splitlines()}
            folder = str(self._others.with_name(digest(marks)))
        except OSError:
            self._scratch = tempfile.TemporaryDirectory()
            folder = self._scratch.name
        os.environ["NUMBA_CACHE_DIR"] = folder
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()

    def note(self, path: Path) -> None:
        """Called before the file runs. Later jobs then choose a folder by its content too."""
        with suppress(OSError):
            if str(path) not in self._others.read_text().splitlines():
                with self._others.open("a") as others:
                    others.write(f"{path}\n")
