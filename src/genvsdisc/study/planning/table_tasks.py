"""The tasks of one table."""

from collections.abc import Iterator
from typing import Any

from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.planning.defaults import TABLE, in_play
from genvsdisc.study.planning.recipes import ONE_CELL, Recipes, Task


def table_tasks(make: Recipes, study: Study, config: TableConfig, scenario: Scenario) -> Iterator[Task]:
    cells: Cells = dict.fromkeys(range(config.seeds), frozenset(scenario.sizes))
    reader = "generate_table.record_table"
    reading = in_play(config.table.reading(), TABLE, make.names(reader))
    table = make.recipe("generate", reader, reading, scenario.population.files, home=study.home)
    yield Task("table", table, ONE_CELL, scenario)
    data = make.recipe("generate", "splits.record_checksums", {"seed": make.seed}, table=table)
    yield Task("data", data, cells, scenario)
    for estimator in scenario.population.estimators:
        settings: dict[str, Any] = {"preparation": config.table.preparation() | _inputs(estimator)}
        fits = make.fits("fit_table.fit_cells", estimator, settings, {}, data=data)
        yield Task("fits", fits, cells, scenario, estimator)
        yield Task(
            "metrics", make.recipe("evaluate", "evaluate_table.measure", {}, fits=fits), cells, scenario, estimator
        )
        for path in (metric.path for metric in study.metrics if metric.path):
            own = make.recipe("evaluate", "evaluate_table.measure_own", {"path": path}, fits=fits)
            yield Task("added", own, cells, scenario, estimator)
    if config.table.network:
        settings = {"seed": make.seed, "network": config.table.network_settings()}
        yield Task("edges", make.recipe("fit", "fit_network.fit_edges", settings, table=table), ONE_CELL, scenario)


def _inputs(estimator: Estimator) -> dict[str, bool]:
    """How a method wants a table's columns."""
    traits = METHODS[estimator.method].traits(estimator.options) if estimator.built_in else None
    return {"mixed": estimator.mixed} | ({"raw": True} if traits and traits.raw else {})
