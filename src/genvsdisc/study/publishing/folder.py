"""A folder of published files, and the checklist that says what they were made from and that they are whole."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypedDict

from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.locks import locked
from genvsdisc.study.cache.recipe import FORMAT, digest, file_checksum
from genvsdisc.study.cache.store import Piece

PUBLISHED = ".published.json"


class Checklist(TypedDict):
    """What was last published in a folder: hashes of its config and code and of its pieces, and each file's."""

    key: str | None
    pieces: str | None
    files: dict[str, str]


def pieces_key(pieces: Iterable[Piece]) -> str:
    return digest(sorted({piece.path.stem for piece in pieces}), 32)


def read_published(folder: Path) -> Checklist:
    try:
        published = json.loads((folder / PUBLISHED).read_bytes())
        inside = cache(lambda parent: (folder / parent).resolve().is_relative_to(folder.resolve()))
        files = {name: checksum for name, checksum in published["files"].items() if inside(Path(name).parent)}
        return {"key": published["key"], "pieces": published["pieces"], "files": files}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {"key": None, "pieces": None, "files": {}}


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
def publishing(folder: Path, key: str, pieces: str, *, ours: bool = True, writer: str = "") -> Iterator[Path]:
    """Give an empty folder to write in, then put its files in place of those last published.

    Old and new files never stand together, and the checklist names whatever an interruption may leave. In a folder that
    is not ``ours`` alone, a file that we did not publish is never replaced. ``writer`` keeps apart
    the jobs of one run that publish in one folder, where the file system has no locks.
    """
    with locked(folder / ".lock"):
        staging = folder / f".staging{writer}"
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
            # A file that stays the same stays in place, for whoever is reading it.
            for name, _ in old.items() - files.items():
                (folder / name).unlink(missing_ok=True)
            for name in [PUBLISHED, *files]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
