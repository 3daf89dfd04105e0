"""The last stage: a study's cells become its tables, figures, report and provenance."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from genvsdisc.analysis.claims import with_non_minimisers
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import Network, StudyResults
from genvsdisc.analysis.verdict.classes import default_metric
from genvsdisc.core.lazy import load
from genvsdisc.core.metrics import Metric
from genvsdisc.models.traits import ModelTraits, traits_of
from genvsdisc.report.publish import write_study
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.folders import LOGS
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.columns import SCENARIO
from genvsdisc.study.execution.descriptions import AggregateJob, Outcome, StudyDescription
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.publishing.folder import checksums, pieces_key, publishing, read_published
from genvsdisc.study.publishing.gather import Source, bounds_table, find_sources, gather, metrics_table
from genvsdisc.study.publishing.index_page import write_index_page
from genvsdisc.study.publishing.provenance import provenance
from genvsdisc.study.stages.draws import model_of
from genvsdisc.tables.table import Table

_MOST_NETWORKS = 6


def aggregate(job: AggregateJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> Outcome:
    study, reader = job["study"], CellReader(Store(Path(job["store"])))
    config = study["config"]
    sources = find_sources(job["tasks"], recipes, reader.store)
    described = StudyResults(
        name=study["name"],
        title=config["title"] or study["name"],
        model=", ".join(dict.fromkeys(source.columns["model"] for source in sources)),
        params={name: value for name, value in config.get("params", {}).items() if name not in study["swept"]},
        swept=study["swept"],
        estimators=[EstimatorInfo(**estimator) for estimator in study["estimators"]],
        metrics=pd.DataFrame(),
        target_error=config["target_error"],
        metric=study["metric"],
        margin=config["margin"],
        provenance=provenance(job, list(recipes.values()), sources),
        added=[Metric(**metric) for metric in study["metrics"]],
        looks=len(study["looks"]),
    )
    kind = _simulation if "model" in config else _several_tables if study["tables"] else _table
    results = kind(described, study, sources, reader)
    pieces = pieces_key(piece for source in sources for piece in source.pieces)
    folder = Path(study["folder"])
    lines: list[str] = []
    inputs = [path for recipe in recipes.values() for path in recipe.paths.values()]
    with publishing(
        folder, study["key"], pieces, lines.append, inputs=inputs, ours=config["output"] is None
    ) as staging:
        for name, part in results.parts.items():
            write_study(part, staging / name)
        headline = write_study(results, staging)
        record = results.provenance | {"described": _described(results), "published": checksums(staging)}
        (staging / "provenance.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
        guard.check()
    if results.name in job["index"]["studies"]:
        # Whatever the run's target, the index must not go on showing this study's earlier findings.
        write_index_page(job["index"], guard, lines.append, writer=results.name)
    warnings = [f"{results.name}: {warning}" for warning in headline["warnings"]]
    lines.append(f"Published {results.name}: {(folder / 'report.html').absolute()}")
    return Outcome([folder / name for name in read_published(folder)["files"]], lines, warnings)


def _described(results: StudyResults) -> dict[str, Any]:
    """What ``genvsdisc.load`` needs, beside the tables, to draw as the report does."""
    traits = results.traits and asdict(results.traits)
    return {"metric": results.metric, "estimators": list(map(asdict, results.estimators)), "traits": traits}


def _simulation(
    results: StudyResults, study: StudyDescription, sources: list[Source], reader: CellReader
) -> StudyResults:
    metrics = metrics_table(sources, study, None)
    _refuse_total_failure(metrics, sources)
    traits, bounds = _shared_traits(sources), bounds_table(sources, study["swept"])
    return replace(
        results,
        metrics=with_non_minimisers(metrics, bounds, study["swept"]),
        bounds=bounds,
        tables=_survey_tables(sources),
        networks=_networks(sources, reader) if traits.quadratic else [],
        traits=traits,
    )


def _table(results: StudyResults, study: StudyDescription, sources: list[Source], reader: CellReader) -> StudyResults:
    # Its tests load scipy.stats, which takes a second.
    from genvsdisc.study.publishing.table_results import with_table

    table = Table.from_record(reader.record(sources[0].recipe, 0, 0))
    metrics = metrics_table(sources, study, table.X.shape[1])
    _refuse_total_failure(metrics, sources)
    metric = study["metric"] if study["config"]["metric"] else default_metric(table)
    return with_table(replace(results, metrics=metrics, metric=metric), table, sources, reader, study["config"])


def _several_tables(
    results: StudyResults, study: StudyDescription, sources: list[Source], reader: CellReader
) -> StudyResults:
    """Each is analysed as if alone, and all their metrics make the study's."""
    parts = {}
    for name, config in study["tables"].items():
        alone = replace(results, title=f"{results.title}: {name}", swept=[])
        own = [source for source in sources if source.columns["table"] == name]
        parts[name] = _table(alone, study | {"config": config, "swept": []}, own, reader)
    metrics = pd.concat([part.metrics for part in parts.values()], ignore_index=True)
    metrics.insert(len(SCENARIO), "table", [name for name, part in parts.items() for _ in range(len(part.metrics))])
    # Where no metric is named, one table with a rare class makes the error unfit for the study as a whole.
    metric = "auc" if any(part.metric == "auc" for part in parts.values()) else results.metric
    return replace(
        results, metrics=metrics, metric=metric, parts=parts, estimators=next(iter(parts.values())).estimators
    )


def _shared_traits(sources: list[Source]) -> ModelTraits:
    """The paper speaks of two classes, tested on the population that they were learnt from."""
    data = {source.recipe.settings["path"]: source.recipe for source in sources if source.kind == "data"}
    each = [asdict(traits_of(load(path))) for path in data]
    shared = ModelTraits(**{name: value for name, value in each[0].items() if all(o[name] == value for o in each)})
    settings = [source.recipe.settings for source in sources]
    beyond = any("shift" in given or "classes" in given.get("params", ()) for given in settings)
    return replace(shared, theory=None) if beyond else shared


def _refuse_total_failure(metrics: pd.DataFrame, sources: list[Source]) -> None:
    for label, rows in metrics.groupby("estimator"):
        if (rows["status"] == "failed").all():
            fits = next(source for source in sources if source.kind == "fits" and source.estimator == label)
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
    return next((log for log in logs if fits.lineage.encode() in log.read_bytes()), None)


def _survey_tables(sources: list[Source]) -> dict[str, pd.DataFrame]:
    rows = gather(sources, "survey")
    groups = rows.groupby("table") if len(rows) else []
    return {name: part.drop(columns="table").dropna(axis=1, how="all").reset_index(drop=True) for name, part in groups}


def _networks(sources: list[Source], reader: CellReader) -> list[Network]:
    """The first seed at the largest n, for a few scenarios spread over the sweep."""
    scenarios = [source for source in sources if source.kind == "data"]
    networks = []
    for data in scenarios[:: -(-len(scenarios) // _MOST_NETWORKS)]:
        truth, n = model_of(data.recipe, 0).difference, max(data.first_sizes)
        fits = [s for s in sources if s.kind == "fits" and s.columns == data.columns and n in s.first_sizes]
        estimates = {str(fit.estimator): reader.record(fit.recipe, n, 0).get("difference") for fit in fits}
        matrices = {label: found for label, found in estimates.items() if found is not None and found.ndim == 2}
        if truth is not None:
            networks.append(Network(data.columns | {"n": n, "seed": 0}, truth, matrices))
    return networks
