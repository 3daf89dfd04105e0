"""provenance.json: all that a study's published files came from."""

import json
import os
import subprocess
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from genvsdisc.analysis.results import StudyResults
from genvsdisc.core.provenance import Commit, PieceUsed, Provenance
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.study.cache.key import FORMAT
from genvsdisc.study.cache.store import count, machine, now
from genvsdisc.study.execution.job import Worker
from genvsdisc.study.publishing.folder import Publication, checksums
from genvsdisc.study.publishing.gather import Source


def provenance(worker: Worker, publication: Publication, sources: list[Source]) -> Provenance:
    study, store, recipes, files = publication.study, worker.store.root, worker.guard.recipes, publication.config_files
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
        "study": study.name,
        "created": now(),
        "version": metadata.version("genvsdisc"),
        "git": _git(Path(files[-1]).parent if files else Path()),
        # An installed copy may lie inside some other project's repository.
        "package_git": _git(PACKAGE if PACKAGE.parent.name == "src" else None),
        "directory": os.path.relpath(Path.cwd(), study.folder.resolve()),
        "overrides": publication.overrides,
        "config_files": files,
        "config": {"seed": publication.seed, "store": str(store), "studies": {study.name: study.resolved}},
        "metrics": list(map(asdict, study.metrics)),
        "libraries": _merged(recipe.libraries for recipe in recipes) | {"snakemake": metadata.version("snakemake")},
        "code": _merged(recipe.code for recipe in recipes),
        "inputs": {recipe.paths[role]: sha for recipe in stored for role, sha in recipe.inputs.items()},
        "pieces": pieces,
    }


def write_provenance(results: StudyResults, folder: Path) -> None:
    """Add the files' checksums, and what ``genvsdisc.load`` needs in order to draw as the report does."""
    traits, estimators = results.traits and asdict(results.traits), list(map(asdict, results.estimators))
    described = {"metric": results.metric, "estimators": estimators, "traits": traits}
    record = results.provenance | {"described": described, "published": checksums(folder)}
    (folder / "provenance.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")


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
