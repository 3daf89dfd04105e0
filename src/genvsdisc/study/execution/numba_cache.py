"""A cache for users' own Numba functions that belongs to the code which runs.

Numba looks only at the file that defines a function, so beside that file it would miss an edit to a callee elsewhere.
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from genvsdisc.core.own_code import file_fingerprint
from genvsdisc.core.scratch import cache_folder
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.recipe import Recipe, digest


class NumbaCache:
    """Points Numba at a folder named by the recipes' code, and by the other files that earlier jobs of it loaded."""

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
