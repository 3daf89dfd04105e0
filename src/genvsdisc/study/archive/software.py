"""This package, and the versions of all that it needs, as an archive holds them."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.libraries import is_local


def copy_package(workflow: Path, folder: Path) -> None:
    """Lay it out as an installation does, so that it runs from ``PYTHONPATH``."""
    unwanted = shutil.ignore_patterns("__pycache__", "packaged", ".*")
    packaged = shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=unwanted) / "packaged"
    for name in ("workflow", "profiles"):
        shutil.copytree(workflow / name, packaged / name, ignore=unwanted)
    shutil.copy(workflow / "Snakefile", packaged)
    installed = metadata.distribution(PACKAGE.name)
    about = folder / f"{PACKAGE.name}-{installed.version}.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(installed.read_text("METADATA") or "", encoding="utf-8")


def copy_libraries(libraries: Iterable[str], folder: Path) -> list[str]:
    """Return ``name==version`` for these, for what this package needs, and for what they need in turn.

    One that was installed from a folder or from git is copied instead: in an index, its name may be a stranger's.
    """
    pins, queue = dict[str, metadata.Distribution](), [PACKAGE.name, *libraries]
    while queue:
        # The list also holds Python, and optional imports that are absent.
        with suppress(metadata.PackageNotFoundError):
            found = metadata.distribution(queue.pop())
            if found.name not in pins:
                pins[found.name] = found
                needed = map(Requirement, found.requires or [])
                queue += [other.name for other in needed if not other.marker or other.marker.evaluate({"extra": ""})]
    del pins[PACKAGE.name]
    # Conda builds every package from a folder.
    local = [
        name for name, found in pins.items() if is_local(found) and "conda" not in (found.read_text("INSTALLER") or "")
    ]
    for name in local:
        for file in pins.pop(name).files or []:
            if not {"..", "__pycache__"} & set(file.parts):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(str(file.locate()), folder / file)
    return sorted((f"{name}=={found.version}" for name, found in pins.items()), key=str.lower)
