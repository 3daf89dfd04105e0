"""Take things out of the store: cells to recompute, and files that no project reaches."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from time import time

from genvsdisc.study.needs import Cookbook
from genvsdisc.study.plan import Plan
from genvsdisc.study.project import Project
from genvsdisc.study.recipe import FORMAT, STAGES, Recipe, digest
from genvsdisc.study.store import Cells, Piece, Store

_ABANDONED_SECONDS = 3600


def discard(store: Store, recipe: Recipe, cells: Cells) -> None:
    """Remove these cells, and keep the others that share their pieces."""
    from genvsdisc.study.records import RecordReader, RecordWriter

    for piece in store.pieces(recipe, cells):
        kept = {seed: sizes - cells.get(seed, set()) for seed, sizes in piece.cells.items()}
        if kept == piece.cells:
            continue
        if any(kept.values()) and piece.intact:
            reader, writer = RecordReader(piece), RecordWriter()
            for seed, sizes in kept.items():
                for n in sizes:
                    writer.add(n, seed, reader.records(n, seed))
            store.write(recipe, writer.cells, writer.members(), piece.header)
        piece.path.unlink(missing_ok=True)


def _from_store(project: Project, paths: list[Path]) -> list[str]:
    """Relative to the store, so that a project which is moved along with it stays the same project."""
    return [os.path.relpath(path.resolve(), project.store.resolve()) for path in paths]


def _claim_file(project: Project) -> Path:
    return project.store / "projects" / f"{digest(_from_store(project, [Path.cwd(), *project.config_files]))}.json"


def claim(plan: Plan) -> None:
    """Note the lineages that this project uses, so that another project's ``clean`` spares them."""
    needs = (need for study in plan.project.studies.values() for need in plan.cookbook.needs(study))
    path = _claim_file(plan.project)
    path.parent.mkdir(parents=True, exist_ok=True)
    configs = _from_store(plan.project, plan.project.config_files)
    lineages = sorted({need.recipe.lineage for need in needs})
    path.write_text(json.dumps({"format": FORMAT, "configs": configs, "lineages": lineages}))


def other_claims(project: Project) -> dict[str, set[str]]:
    """The lineages of each other config that has used this store and still exists."""
    claims: dict[str, set[str]] = {}
    for path in set(project.store.glob("projects/*.json")) - {_claim_file(project)}:
        try:
            claimed = json.loads(path.read_text())
            configs = [(project.store / config).resolve() for config in claimed["configs"]]
            if all(config.exists() for config in configs):
                claims.setdefault(", ".join(map(str, configs)), set()).update(claimed["lineages"])
        except (ValueError, KeyError, TypeError):
            continue  # its project writes it again at the next run
    return claims


def unreached(project: Project, spared: set[str]) -> Iterator[Path]:
    """The store's files that give no cell of the config, outside the ``spared`` lineages."""
    store, cookbook = Store(project.store), Cookbook(project.seed)
    needs = (need for study in project.studies.values() for need in cookbook.needs(study))
    reached = {piece.path for need in needs for piece in store.cover(need.recipe, need.cells).found}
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
