"""A folder of published files, and the checklist that says what they were made from and that they are whole."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.locks import locked
from genvsdisc.study.cache.recipe import FORMAT, digest, file_checksum
from genvsdisc.study.cache.store import Piece

PUBLISHED = ".published.json"


def pieces_key(pieces: Iterable[Piece]) -> str:
    return digest(sorted({piece.path.stem for piece in pieces}), 32)


def read_published(folder: Path) -> dict[str, Any]:
    """The ``key``, ``pieces`` and checksums of ``files`` of what was last published here."""
    try:
        published = json.loads((folder / PUBLISHED).read_bytes())
        files = {name: checksum for name, checksum in published["files"].items() if _inside(folder, name)}
        return {"key": published["key"], "pieces": published["pieces"], "files": files}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {"key": None, "pieces": None, "files": {}}


def _inside(folder: Path, name: str) -> bool:
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())


def is_published(folder: Path, key: str, pieces: str | None = None) -> bool:
    published = read_published(folder)
    return (
        published["key"] == key and pieces in (None, published["pieces"]) and is_unaltered(folder, *published["files"])
    )


def is_unaltered(folder: Path, *names: str) -> bool:
    published = read_published(folder)["files"]
    return all((folder / name).is_file() and file_checksum(folder / name) == published[name] for name in names)


def checksums(folder: Path) -> dict[str, str]:
    return {str(path.relative_to(folder)): file_checksum(path) for path in sorted(folder.rglob("*")) if path.is_file()}


@contextmanager
def publishing(folder: Path, key: str, pieces: str, *, ours: bool = True) -> Iterator[Path]:
    """Give an empty folder to write in, then put its files in place of those last published.

    Old and new files never stand together, and the checklist names whatever an interruption may leave. In a folder that
    is not ``ours`` alone, a file that we did not publish is never replaced.
    """
    with locked(folder / ".lock"):
        staging = folder / ".staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        try:
            yield staging
            files, old = checksums(staging), read_published(folder)["files"]
            if not ours and (taken := [name for name in files if name not in old and (folder / name).exists()]):
                raise InputError(
                    f"{folder.absolute() / taken[0]} is not ours to replace. Move it, or choose another folder."
                )
            (staging / PUBLISHED).write_text(
                json.dumps({"format": FORMAT, "key": key, "pieces": pieces, "files": files})
            )
            for name in old:
                (folder / name).unlink(missing_ok=True)
            for name in [PUBLISHED, *files]:
                (folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
