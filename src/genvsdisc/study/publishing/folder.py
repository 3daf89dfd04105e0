"""A folder of published files, and the checklist that says what they were made from and that they are whole.

Nothing here overwrites a file that genvsdisc did not write as it stands: such a file is set aside, or refused.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import yaml

from genvsdisc.core.scratch import cache_folder, locked
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import FORMAT, digest, file_checksum
from genvsdisc.study.cache.store import CacheFile

if TYPE_CHECKING:
    from genvsdisc.study.config.project import Study
    from genvsdisc.study.planning.tasks import Task

PUBLISHED = ".published.json"


@dataclass(frozen=True)
class Index:
    """The cache key of the code that writes the index, and the key under which each study belongs on it."""

    key: str
    studies: dict[str, str]


@dataclass(frozen=True)
class Publication:
    """What a study is published from. ``key`` hashes all that decides its files, beside the cells of its ``tasks``."""

    study: "Study"
    key: str
    tasks: "list[Task]"
    index: Index
    seed: int
    config_files: list[str]
    overrides: dict[str, Any]


class Checklist(TypedDict):
    """What was last published in a folder: hashes of its config and code and of its cache files, and each file's."""

    key: str | None
    pieces: str | None
    files: dict[str, str]


def files_key(files: Iterable[CacheFile]) -> str:
    return digest(sorted({file.path.stem for file in files}), 32)


def read_published(folder: Path) -> Checklist:
    try:
        published = json.loads((folder / PUBLISHED).read_bytes())
        inside = cache(lambda parent: (folder / parent).resolve().is_relative_to(folder.resolve()))
        files = {name: checksum for name, checksum in published["files"].items() if inside(Path(name).parent)}
        return {"key": published["key"], "pieces": published["pieces"], "files": files}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {"key": None, "pieces": None, "files": {}}


def is_published(folder: Path, key: str, files: str) -> bool:
    published = read_published(folder)
    return published["key"] == key and published["pieces"] == files and is_unaltered(folder, *published["files"])


def is_unaltered(folder: Path, *names: str) -> bool:
    published = read_published(folder)["files"]
    return all((folder / name).is_file() and file_checksum(folder / name) == published[name] for name in names)


def checksums(folder: Path) -> dict[str, str]:
    return {str(path.relative_to(folder)): file_checksum(path) for path in sorted(folder.rglob("*")) if path.is_file()}


@contextmanager
def publishing(
    folder: Path,
    key: str,
    cache_files: str,
    say: Callable[[str], None],
    *,
    inputs: Iterable[str] = (),
    ours: bool = True,
    writer: str = "",
) -> Iterator[Path]:
    """Give an empty folder to write in, then put its files in place of those last published.

    Old and new files never stand together, and the checklist names whatever an interruption may leave. An edited file
    is set aside. So is one that we did not publish, but in a folder that is not ``ours`` alone that is refused.
    ``writer`` keeps apart the jobs of one run that publish in one folder, where the file system has no locks.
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
            present = {name: file_checksum(folder / name) for name in old | files if (folder / name).is_file()}
            if used := {Path(path).resolve() for path in inputs} & {(folder / name).resolve() for name in present}:
                raise InputError(f"the results would replace the input {min(used)}. Move it, or choose another folder.")
            for name, checksum in present.items():
                if checksum not in (old.get(name), files.get(name)):
                    say(_set_aside(folder / name))
            (staging / PUBLISHED).write_text(
                json.dumps({"format": FORMAT, "key": key, "pieces": cache_files, "files": files})
            )
            # A file that stays the same stays in place, for whoever is reading it.
            for name, _ in old.items() - files.items():
                (folder / name).unlink(missing_ok=True)
            for name in [PUBLISHED, *files]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _set_aside(path: Path) -> str:
    """Rename a file, and return a sentence that says so."""
    names = (path.with_stem(f"{path.stem}.edited{f'-{number}' if number > 1 else ''}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    return f"{path.absolute()} was not as genvsdisc wrote it, so it is kept as {kept.name}."


def write_config(path: Path, heading: str, config: Any, say: Callable[[str], None]) -> None:
    """Write a config that a command has made, after setting aside one that the user has edited."""
    text = f"# {heading}\n{yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.read_bytes() != text.encode():
            if _is_foreign(path):
                say(_set_aside(path))
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write to {path.parent} ({error.strerror}). Choose another folder.") from None
    _note_written(path)


@contextmanager
def writing_output(path: Path, inputs: Iterable[str | Path | None]) -> Iterator[None]:
    """Guard the writing of an ``--out`` file, which may replace only an earlier one that is unedited and no input."""
    if path.resolve() in {Path(other).resolve() for other in inputs if other} or _is_foreign(path):
        raise InputError(
            f"this would overwrite {path}, which is an input or was not written by this command as it stands. "
            "Move it, or choose another file with --out."
        )
    yield
    _note_written(path)


def _is_foreign(path: Path) -> bool:
    """Our files without a checklist are known by their checksums, which the user's cache folder holds."""
    written = cache_folder("written")
    return path.is_file() and path.stat().st_size > 0 and not (written and (written / file_checksum(path)).exists())


def _note_written(path: Path) -> None:
    if (written := cache_folder("written")) and path.is_file():
        with suppress(OSError):
            (written / file_checksum(path)).touch()
