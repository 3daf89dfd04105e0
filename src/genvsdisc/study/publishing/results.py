"""From a study's cached cells to the results that its report is made from, and to provenance.json."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, fields, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from genvsdisc.analysis.across_tables import across_tables, table_means
from genvsdisc.analysis.claims import with_non_minimisers
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import Network, StudyResults
from genvsdisc.analysis.verdict.classes import default_metric
from genvsdisc.core.lazy import load
from genvsdisc.core.metrics import SCENARIO
from genvsdisc.core.provenance import Commit, FileUsed, Provenance
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.models.registry import ModelTraits
from genvsdisc.report.glossary import documented
from genvsdisc.report.publish import write_study
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.folders import LOGS
from genvsdisc.study.cache.key import FORMAT, Recipe
from genvsdisc.study.cache.records import CellReader
from genvsdisc.study.cache.store import count, machine, now
from genvsdisc.study.config.importing import read_signature
from genvsdisc.study.config.project import Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.execution.job import Worker
from genvsdisc.study.publishing.folder import Publication, checksums
from genvsdisc.study.publishing.gather import Sources, bounds_table, find_sources, gather, metrics_table
from genvsdisc.study.stages.draws import model_of
from genvsdisc.tables.table import Table

_MOST_NETWORKS = 6


class Gathered:
    """A study's cached cells, and the record of where they came from."""

    def __init__(self, worker: Worker, publication: Publication) -> None:
        self.study, self.reader = publication.study, CellReader(worker.store)
        self.sources = find_sources(publication.tasks, worker.store)
        self.record = provenance(worker, publication, self.sources)
        study, config = self.study, self.study.resolved
        self._shared = StudyResults(
            name=study.name,
            title=config["title"] or study.name,
            model=", ".join(dict.fromkeys(scenario.columns["model"] for scenario in study.scenarios)),
            params={name: value for name, value in config.get("params", {}).items() if name not in study.swept},
            swept=study.swept,
            estimators=list(study.estimators),
            metrics=pd.DataFrame(),
            target_error=config["target_error"],
            metric=study.metric,
            margin=config["margin"],
            target=config.get("target"),
            provenance=self.record,
            added=study.metrics,
            looks=len(study.looks),
            many_tables=study.many_tables,
        )

    def results(self, handover: Path, staging: Path) -> StudyResults:
        """Return the study's results. The files of each of several tables go into a folder of ``staging``."""
        study, results = self.study, self._shared
        if study.simulated:
            return _simulation(results, study, self.sources, self.reader)
        if not study.in_parts:
            return _table(results, study, self.sources, self.reader)
        parts: dict[str, StudyResults] = {}
        for name in (table.name for table in study.populations):
            if not (handover / f"{name}.pickle").exists():
                self.write_table(name, handover)
            parts[name] = pickle.loads((kept := handover / f"{name}.pickle").read_bytes())
            kept.unlink()
            shutil.move(handover / name, staging / name)
        metrics = pd.concat([part.metrics.assign(**part.setting) for part in parts.values()], ignore_index=True)
        metrics = metrics[list(dict.fromkeys([*SCENARIO, *study.swept, *metrics]))]
        # Where no metric is named, one table with a rare class makes the error unfit for the study as a whole.
        metric = "auc" if any(part.metric == "auc" for part in parts.values()) else results.metric
        estimators = {info.label: info for part in reversed(parts.values()) for info in part.estimators}
        ordered = [estimators[info.label] for info in results.estimators]
        results = replace(results, metrics=metrics, metric=metric, parts=parts, estimators=ordered)
        if "table" not in study.swept:
            return results
        means, labels = table_means(results), [info.label for info in ordered]
        changes = [name for name in study.swept if name != "table"]
        each = means.groupby(changes) if changes else [((), means)]
        across = pd.concat(
            [
                across_tables(own, labels, results.definitions).assign(**dict(zip(changes, key, strict=True)))
                for key, own in each
            ],
            ignore_index=True,
        )
        return replace(results, tables={"across_tables": across, "table_means": means})

    def write_table(self, name: str, handover: Path) -> None:
        """Write the files of one of several tables into ``handover``, and after them its results."""
        (scenario,) = (scenario for scenario in self.study.scenarios if scenario.population.name == name)
        alone = replace(
            self._shared,
            title=f"{self._shared.title}: {name}",
            swept=[],
            sizes=scenario.population.sizes,
            family=scenario.population.family,
            setting={name: scenario.columns[name] for name in self.study.swept},
        )
        own = {task: files for task, files in self.sources.items() if task.scenario is scenario}
        write_study(part := _table(alone, self.study, own, self.reader), handover / name)
        (handover / f"{name}.pickle").write_bytes(pickle.dumps(replace(part, provenance={}, files={})))


def _simulation(results: StudyResults, study: Study, sources: Sources, reader: CellReader) -> StudyResults:
    metrics = metrics_table(sources, study, None)
    _refuse_total_failure(metrics, sources)
    traits, bounds = _shared_traits(sources), bounds_table(sources, study.swept)
    return replace(
        results,
        metrics=with_non_minimisers(metrics, bounds, study.swept),
        bounds=bounds,
        tables=_survey_tables(sources),
        networks=_networks(sources, reader) if traits.quadratic else [],
        traits=traits,
        **_declared(study),
    )


def _table(results: StudyResults, study: Study, sources: Sources, reader: CellReader) -> StudyResults:
    # Its tests load scipy.stats, which takes a second.
    from genvsdisc.study.publishing.table_results import with_table

    (read,) = (task for task in sources if task.kind == "table")
    config, estimators = read.scenario.population.config, read.scenario.population.estimators
    assert isinstance(config, TableConfig)
    table = Table.from_record(reader.record(read.recipe, 0, 0))
    metrics = metrics_table(sources, study, table.X.shape[1])
    _refuse_total_failure(metrics, sources)
    metric = study.metric if config.metric else default_metric(table)
    changes = {name: value for name, value in read.scenario.changes.items() if value}
    results = replace(results, estimators=list(estimators), metrics=metrics, metric=metric, params=changes)
    return with_table(results, table, sources, reader, config)


def _declared(study: Study) -> dict[str, Any]:
    """Return the models' ``defaults``, and the ``meanings`` that their docstrings give to them and their settings."""
    defaults, meanings = dict[str, Any](), dict[str, str]()
    for name, path in {each.population.name: str(each.population.model) for each in study.scenarios}.items():
        model = load(path)
        defaults = read_signature(model).defaults | defaults
        summary = " ".join((model.__doc__ or "").partition("\n\n")[0].split())
        meanings = documented(model.__mro__) | ({name: summary} if summary else {}) | meanings
    return {"defaults": defaults, "meanings": meanings}


def _shared_traits(sources: Sources) -> ModelTraits:
    """Return what all the models declare. The theory needs two classes, light tails, and clean rows."""
    each = [vars(task.scenario.population.traits) for task in sources if task.kind == "data"]
    shared = ModelTraits(**{name: value for name, value in each[0].items() if all(o[name] == value for o in each)})
    settings = [task.recipe.settings for task in sources]
    beyond = any(
        {"shift", "changes"} & {*given} or {"classes", "df"} & {*given.get("params", ())} for given in settings
    )
    return replace(shared, theory=None) if beyond else shared


def _refuse_total_failure(metrics: pd.DataFrame, sources: Sources) -> None:
    for label, rows in metrics.groupby("estimator"):
        if (rows["status"] == "failed").all():
            fits = next(task for task in sources if task.kind == "fits" and task.label == label)
            log = _log_of(fits.recipe)
            where = f"The traceback is in {log}. " if log else ""
            raise InputError(
                f"the estimator {label!r} failed on every cell, first with {rows['message'].iloc[0]}\n{where}"
                "`genvsdisc debug` makes one fit in the foreground. Mend the estimator or remove it. If the cause lay "
                "outside its code and options, try again with --config recompute=failed."
            )


def _log_of(fits: Recipe) -> Path | None:
    """Failures are cached, so the job that stored them may belong to an earlier run."""
    logs = sorted(LOGS.glob("*/fit/*.log"), reverse=True)
    return next((log for log in logs if fits.key.encode() in log.read_bytes()), None)


def _survey_tables(sources: Sources) -> dict[str, pd.DataFrame]:
    rows = gather(sources, "survey")
    groups = rows.groupby("table") if len(rows) else []
    return {name: part.drop(columns="table").dropna(axis=1, how="all").reset_index(drop=True) for name, part in groups}


def _networks(sources: Sources, reader: CellReader) -> list[Network]:
    """Return the first seed at the largest n, for a few scenarios spread over the sweep."""
    scenarios = [task for task in sources if task.kind == "data"]
    networks = []
    for data in scenarios[:: -(-len(scenarios) // _MOST_NETWORKS)]:
        truth, n = model_of(data.recipe, 0).difference, max(data.cells[0])
        fits = [t for t in sources if t.kind == "fits" and t.scenario is data.scenario and n in t.cells[0]]
        estimates = {fit.label: reader.record(fit.recipe, n, 0).get("difference") for fit in fits}
        matrices = {label: found for label, found in estimates.items() if found is not None and found.ndim == 2}
        if truth is not None:
            networks.append(Network(data.scenario.columns | {"n": n, "seed": 0}, truth, matrices))
    return networks


def provenance(worker: Worker, publication: Publication, sources: Sources) -> Provenance:
    study, store, guard, files = publication.study, worker.store.root, worker.guard, publication.config_files
    stored = [recipe for recipe in guard.recipes if recipe.stage != "aggregate"]
    cache_files: list[FileUsed] = [
        {
            "file": str(file.path.relative_to(store)),
            "stage": task.recipe.stage,
            "kind": task.kind,
            "scenario": task.scenario.columns,
            "estimator": task.label or None,
            "cells": count(cells),
            "sha256": file.checksum,
            **file.origin,
        }
        for task in sources
        for file, cells in sources[task].items()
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
        "program": _program(),
        "overrides": publication.overrides,
        "config_files": files,
        "config": {"seed": publication.seed, "store": str(store), "studies": {study.name: study.resolved}},
        "metrics": list(map(asdict, study.metrics)),
        "libraries": dict(sorted(guard.libraries.items())) | {"snakemake": metadata.version("snakemake")},
        "code": dict(sorted(guard.code.items())),
        "inputs": {recipe.paths[role]: sha for recipe in stored for role, sha in recipe.inputs.items()},
        "pieces": cache_files,
    }


def write_provenance(results: StudyResults, folder: Path) -> None:
    """Add the files' checksums, and what ``genvsdisc.load`` needs in order to draw as the report does."""
    traits = results.traits and asdict(results.traits)
    estimators = [{key.name: getattr(info, key.name) for key in fields(EstimatorInfo)} for info in results.estimators]
    described = {"metric": results.metric, "estimators": estimators, "traits": traits}
    record = results.provenance | {"described": described, "published": checksums(folder)}
    (folder / "provenance.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")


def _program() -> list[str]:
    """Return the words that start genvsdisc from the project's folder, in a shell with no active environment."""
    script = Path(sys.executable).with_name("genvsdisc")
    if not script.is_file():
        return [sys.executable, "-m", "genvsdisc"]
    if script.parent in map(Path, ("/usr/bin", "/usr/local/bin")):
        return [script.name]
    return [str(script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script)]


def _git(folder: Path | None) -> Commit:
    def ask(*question: str) -> str:
        command = ["git", "--no-optional-locks", *question]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()

    with suppress(OSError, subprocess.CalledProcessError):
        if folder is not None:
            return {"commit": ask("rev-parse", "HEAD"), "dirty": bool(ask("status", "--porcelain"))}
    return {"commit": None, "dirty": None}
