"""provenance.json: all that a study's published files came from."""

import os
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from genvsdisc.core.provenance import Commit, PieceUsed, Provenance
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.machine import machine
from genvsdisc.study.cache.recipe import FORMAT, Recipe
from genvsdisc.study.cache.store import count, now
from genvsdisc.study.execution.descriptions import AggregateJob
from genvsdisc.study.publishing.gather import Source


def provenance(job: AggregateJob, recipes: list[Recipe], sources: list[Source]) -> Provenance:
    study, store = job["study"], Path(job["store"])
    stored = [recipe for recipe in recipes if recipe.stage != "aggregate"]
    pieces: list[PieceUsed] = [
        {
            "file": str(piece.path.relative_to(store)),
            "stage": source.recipe.stage,
            "kind": source.kind,
            "scenario": source.columns,
            "estimator": source.estimator,
            "cells": count(cells),
            "sha256": piece.checksum,
            **piece.origin,
        }
        for source in sources
        for piece, cells in source.pieces.items()
    ]
    return {
        "blas": machine()["blas"],
        "platform": machine()["platform"],
        "format": FORMAT,
        "study": study["name"],
        "created": now(),
        "version": metadata.version("genvsdisc"),
        "git": _git(Path(study["config_files"][-1]).parent if study["config_files"] else Path()),
        # An installed copy may lie inside some other project's repository.
        "package_git": _git(PACKAGE if PACKAGE.parent.name == "src" else None),
        "directory": os.path.relpath(Path.cwd(), Path(study["folder"]).resolve()),
        "overrides": study["overrides"],
        "config_files": study["config_files"],
        "config": {"seed": study["seed"], "store": job["store"], "studies": {study["name"]: study["config"]}},
        "metrics": study["metrics"],
        "libraries": _merged(recipe.libraries for recipe in recipes) | {"snakemake": metadata.version("snakemake")},
        "code": _merged(recipe.code for recipe in recipes),
        "inputs": {recipe.paths[role]: sha for recipe in stored for role, sha in recipe.inputs.items()},
        "pieces": pieces,
    }


def _merged(parts: Any) -> dict[str, str]:
    return dict(sorted(pair for part in parts for pair in part.items()))


def _git(folder: Path | None) -> Commit:
    def ask(*question: str) -> str:
        command = ["git", "--no-optional-locks", *question]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()

    try:
        if folder is not None:
            return {"commit": ask("rev-parse", "HEAD"), "dirty": bool(ask("status", "--porcelain"))}
    except (OSError, subprocess.CalledProcessError):
        pass
    return {"commit": None, "dirty": None}
