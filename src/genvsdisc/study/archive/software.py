"""This package, and the versions of all that it needs, as an archive holds them."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from genvsdisc.core.source_code import PACKAGE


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


def pinned(libraries: Iterable[str]) -> list[str]:
    """``name==version`` for these, for what this package needs, and for what they need in turn."""
    pins, queue = {}, [PACKAGE.name, *libraries]
    while queue:
        # The list also holds Python, and optional imports that are absent.
        with suppress(metadata.PackageNotFoundError):
            found = metadata.distribution(queue.pop())
            if found.name not in pins:
                pins[found.name] = found.version
                needed = map(Requirement, found.requires or [])
                queue += [other.name for other in needed if not other.marker or other.marker.evaluate({"extra": ""})]
    return sorted((f"{name}=={version}" for name, version in pins.items() if name != PACKAGE.name), key=str.lower)
