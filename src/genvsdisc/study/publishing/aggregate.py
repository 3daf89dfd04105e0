"""The last stage: a study's cells become its tables, figures, report and provenance."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from genvsdisc.analysis.results import EstimatorInfo, Network, StudyResults
from genvsdisc.core.lazy import load
from genvsdisc.models.traits import traits_of
from genvsdisc.report.publish import write_study
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.store import Store
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.publishing.folder import checksums, pieces_key, publishing
from genvsdisc.study.publishing.gather import Source, bounds_table, find_sources, gather, metrics_table
from genvsdisc.study.publishing.provenance import provenance
from genvsdisc.study.publishing.table_results import with_table
from genvsdisc.study.stages.draws import model_of
from genvsdisc.tables.table import Table

_MOST_NETWORKS = 6


def aggregate(job: dict[str, Any], recipes: dict[str, Recipe], guard: Guard, progress: Path) -> None:
    study, reader = job["study"], CellReader(Store(Path(job["store"])))
    config = study["config"]
    sources = find_sources(job["tasks"], recipes, reader.store)
    tables = [Table.from_record(reader.record(source.recipe, 0, 0)) for source in sources if source.kind == "table"]
    results = StudyResults(
        name=study["name"],
        title=config["title"] or study["name"],
        model=config.get("model", "table"),
        params={name: value for name, value in config.get("params", {}).items() if name not in study["swept"]},
        swept=study["swept"],
        estimators=[EstimatorInfo(**estimator) for estimator in study["estimators"]],
        metrics=metrics_table(sources, study["swept"], tables[0].X.shape[1] if tables else None),
        target_error=config["target_error"],
        metric=config["metric"],
        margin=config["margin"],
        provenance=provenance(job, list(recipes.values()), sources),
    )
    _refuse_total_failure(results.metrics)
    if tables:
        results = with_table(results, tables[0], sources, reader, config)
    else:
        traits = traits_of(load(sources[0].recipe.settings["path"]))
        networks = _networks(sources, reader, config["n"][-1]) if traits.quadratic else []
        bounds = bounds_table(sources, study["swept"])
        results = replace(results, bounds=bounds, tables=_survey_tables(sources), networks=networks, traits=traits)
    pieces = pieces_key(piece for source in sources for piece in source.pieces)
    with publishing(Path(study["folder"]), study["key"], pieces, ours=config["output"] is None) as staging:
        write_study(results, staging)
        record = results.provenance | {"published": checksums(staging)}
        (staging / "provenance.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
        guard.check()
    print(f"Published {results.name}: {Path(study['folder'], 'report.html').absolute()}", file=sys.stderr)


def _refuse_total_failure(metrics: pd.DataFrame) -> None:
    for label, rows in metrics.groupby("estimator"):
        if (rows["status"] == "failed").all():
            raise InputError(
                f"the estimator {label!r} failed on every cell, first with {rows['message'].iloc[0]} "
                "(the fit job's log has the traceback). Mend it or remove it. If the cause lay outside its code and "
                "options, try again with --config recompute=fit."
            )


def _survey_tables(sources: list[Source]) -> dict[str, pd.DataFrame]:
    rows = gather(sources, "survey")
    groups = rows.groupby("table") if len(rows) else []
    return {name: part.drop(columns="table").dropna(axis=1, how="all").reset_index(drop=True) for name, part in groups}


def _networks(sources: list[Source], reader: CellReader, n: int) -> list[Network]:
    """The first seed at the largest n, for a few scenarios spread over the sweep."""
    scenarios = [source for source in sources if source.kind == "data"]
    networks = []
    for data in scenarios[:: -(-len(scenarios) // _MOST_NETWORKS)]:
        truth = model_of(data.recipe).difference
        fits = [source for source in sources if source.kind == "fits" and source.columns == data.columns]
        estimates = {str(fit.estimator): reader.record(fit.recipe, n, 0).get("difference") for fit in fits}
        matrices = {label: found for label, found in estimates.items() if found is not None and found.ndim == 2}
        if truth is not None:
            networks.append(Network(data.columns | {"n": n, "seed": 0}, truth, matrices))
    return networks
