"""Take things out of the store: cells to recompute, and files that no project reaches."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import time

from genvsdisc.study.cache.key import FORMAT, STAGES, Recipe, digest
from genvsdisc.study.cache.records import RecordReader
from genvsdisc.study.cache.store import CacheFile, Cells, Store, without, write_cache_file
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.history import History
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Planner

_ABANDONED_SECONDS = 3600


def discard(store: Store, requests: list[tuple[Recipe, Cells]]) -> None:
    """Remove these cells, and those computed from them in any cache key, whichever study or project made it."""
    children: dict[str, list[str]] = {}
    for cache_key, header in History(store).headers.items():
        for parent in header["recipe"]["upstream"].values():
            children.setdefault(parent, []).append(cache_key)

    def remove_from(cache_key: str, cells: Cells) -> None:
        # Downstream first, so that no interruption leaves a result without the cell that it came from.
        for child in children.get(cache_key, []):
            remove_from(child, cells)
        for path in [path for stage in STAGES for path in (store.root / stage / cache_key).glob("*/*.npz")]:
            _remove_cells(CacheFile(path), cells)

    for recipe, cells in requests:
        remove_from(recipe.key, cells)


def _remove_cells(file: CacheFile, cells: Cells) -> None:
    """Replace a cache file by one that holds only its other cells."""
    if file.header.get("format") == FORMAT and (kept := without(file.cells, cells)) != file.cells:
        if kept and file.intact:
            write_cache_file(file.path.parent, file.header, kept, RecordReader(file).members(kept))
        file.path.unlink(missing_ok=True)


def _from_store(project: Project, paths: list[Path]) -> list[str]:
    """Return paths relative to the store, so that a project which moves along with it stays the same project."""
    return [os.path.relpath(path.resolve(), project.store.resolve()) for path in paths]


def _claim_file(project: Project) -> Path:
    identity = [_from_store(project, [Path.cwd(), *project.config_files]), project.overrides]
    return project.store / "projects" / f"{digest(identity)}.json"


def claim(plan: Plan) -> None:
    """Note the cache keys that this project uses, so that another project's ``clean`` spares them."""
    project, path = plan.project, _claim_file(plan.project)
    tasks = (task for study in project.studies.values() for task in plan.planner.tasks(study))
    claimed = {"format": FORMAT, "configs": _from_store(project, project.config_files), "overrides": project.overrides}
    claimed["lineages"] = sorted({task.recipe.key for task in tasks})
    # A store that cannot be written to can still be published from.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(claimed))


def other_claims(project: Project) -> dict[str, set[str]]:
    """Return the cache keys of each other config that has used this store. One that is gone may only have moved."""
    claims: dict[str, set[str]] = {}
    for path in set(project.store.glob("projects/*.json")) - {_claim_file(project)}:
        # A damaged claim is written again at its project's next run.
        with suppress(ValueError, KeyError, TypeError):
            claimed = json.loads(path.read_text())
            names = [str((project.store / config).resolve()) for config in claimed["configs"]]
            names += [f"--config {key}={value}" for key, value in claimed["overrides"].items()]
            claims.setdefault(" ".join(names), set()).update(claimed["lineages"])
    return claims


def adoptable(project: Project) -> set[str]:
    """Return the cache keys from before an upgrade that ``adopt`` could still use, and those of their data."""
    history, planner = History(store := Store(project.store)), Planner(project.seed)
    tasks = (task for study in project.studies.values() for task in planner.tasks(study))
    cache_keys = [
        before.key
        for task in tasks
        for before in history.adoptable(task.recipe, store.cover(task.recipe, task.cells).missing)
    ]
    for cache_key in cache_keys:
        cache_keys += history.upstream(cache_key).values()
    return set(cache_keys)


def unreached(project: Project, spared: set[str]) -> Iterator[Path]:
    """Yield the store's files that give no cell of the config, outside the ``spared`` cache keys."""
    store, planner = Store(project.store), Planner(project.seed)
    tasks = (task for study in project.studies.values() for task in planner.tasks(study))
    reached = {file.path for task in tasks for file in store.cover(task.recipe, task.cells).found}
    for stage in STAGES:
        for path in sorted((store.root / stage).glob("*-*/*-*/*")):
            if path.suffix == ".partial" and time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                yield path
            # What a later release stored is not ours to judge.
            unused = path.suffix == ".npz" and path not in reached and path.parent.parent.name not in spared
            if unused and CacheFile(path).header.get("format", FORMAT) <= FORMAT:
                yield path


def remove(paths: list[Path]) -> None:
    """Delete files of the store, and the folders that they leave empty."""
    for path in paths:
        path.unlink(missing_ok=True)
        block, cache_key = path.parent, path.parent.parent
        if not any(block.iterdir()):
            block.rmdir()
        if [entry.name for entry in cache_key.iterdir()] in ([], [".lock"]):
            (cache_key / ".lock").unlink(missing_ok=True)
            cache_key.rmdir()
