"""Take things out of the store: cells to recompute, and files that no project reaches."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import time

from genvsdisc.study.cache.key import FORMAT, STAGES, Recipe, digest
from genvsdisc.study.cache.records import RecordReader
from genvsdisc.study.cache.store import Cells, Piece, Store, without, write_piece
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.history import History
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Planner

_ABANDONED_SECONDS = 3600


def discard(store: Store, requests: list[tuple[Recipe, Cells]]) -> None:
    """Remove these cells, and those computed from them in any lineage, whichever study or project made it."""
    pieces: dict[str, list[Piece]] = {}
    for piece in (Piece(path) for stage in STAGES for path in (store.root / stage).glob("*/*/*.npz")):
        if piece.header.get("format") == FORMAT:
            pieces.setdefault(piece.header["lineage"], []).append(piece)
    children: dict[str, list[str]] = {}
    for lineage, (piece, *_) in pieces.items():
        for parent in piece.header["recipe"]["upstream"].values():
            children.setdefault(parent, []).append(lineage)

    def remove_from(lineage: str, cells: Cells) -> None:
        # Downstream first, so that no interruption leaves a result without the cell that it came from.
        for child in children.get(lineage, []):
            remove_from(child, cells)
        pieces[lineage] = [kept for piece in pieces.get(lineage, []) if (kept := _without(piece, cells))]

    for recipe, cells in requests:
        remove_from(recipe.lineage, cells)


def _without(piece: Piece, cells: Cells) -> Piece | None:
    """Replace a piece by one that holds only its other cells."""
    kept = without(piece.cells, cells)
    if kept == piece.cells:
        return piece
    rest = None
    if kept and piece.intact:
        rest = Piece(write_piece(piece.path.parent, piece.header, kept, RecordReader(piece).members(kept)))
    piece.path.unlink(missing_ok=True)
    return rest


def _from_store(project: Project, paths: list[Path]) -> list[str]:
    """Relative to the store, so that a project which is moved along with it stays the same project."""
    return [os.path.relpath(path.resolve(), project.store.resolve()) for path in paths]


def _claim_file(project: Project) -> Path:
    identity = [_from_store(project, [Path.cwd(), *project.config_files]), project.overrides]
    return project.store / "projects" / f"{digest(identity)}.json"


def claim(plan: Plan) -> None:
    """Note the lineages that this project uses, so that another project's ``clean`` spares them."""
    project, path = plan.project, _claim_file(plan.project)
    tasks = (task for study in project.studies.values() for task in plan.planner.tasks(study))
    claimed = {"format": FORMAT, "configs": _from_store(project, project.config_files), "overrides": project.overrides}
    claimed["lineages"] = sorted({task.recipe.lineage for task in tasks})
    # A store that cannot be written to can still be published from.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(claimed))


def other_claims(project: Project) -> dict[str, set[str]]:
    """The lineages of each other config that has used this store. One that is gone may only have moved."""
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
    """Return the lineages from before an upgrade that ``adopt`` could still use, with the data that they came from."""
    history, planner = History(store := Store(project.store)), Planner(project.seed)
    tasks = (task for study in project.studies.values() for task in planner.tasks(study))
    lineages = [
        before.lineage
        for task in tasks
        for before, _ in history.adoptable(task.recipe, store.cover(task.recipe, task.cells).missing)
    ]
    for lineage in lineages:
        lineages += history.upstream(lineage).values()
    return set(lineages)


def unreached(project: Project, spared: set[str]) -> Iterator[Path]:
    """The store's files that give no cell of the config, outside the ``spared`` lineages."""
    store, planner = Store(project.store), Planner(project.seed)
    tasks = (task for study in project.studies.values() for task in planner.tasks(study))
    reached = {piece.path for task in tasks for piece in store.cover(task.recipe, task.cells).found}
    for stage in STAGES:
        for path in sorted((store.root / stage).glob("*-*/*-*/*")):
            if path.suffix == ".partial" and time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                yield path
            elif path.suffix == ".npz" and path not in reached and path.parent.parent.name not in spared:
                # What a later release stored is not ours to judge.
                yield from [path] if Piece(path).header.get("format", FORMAT) <= FORMAT else []


def remove(paths: list[Path]) -> None:
    """Delete files of the store, and the folders that they leave empty."""
    for path in paths:
        path.unlink(missing_ok=True)
        block, lineage = path.parent, path.parent.parent
        if not any(block.iterdir()):
            block.rmdir()
        if [entry.name for entry in lineage.iterdir()] in ([], [".lock"]):
            (lineage / ".lock").unlink(missing_ok=True)
            lineage.rmdir()
