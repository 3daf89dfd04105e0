"""The tasks of one table."""

from collections.abc import Iterator

from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.planning.defaults import TABLE, in_play
from genvsdisc.study.planning.recipes import ONE_CELL, Recipes, Task
from genvsdisc.tables.options import TEST_PATHS

_REFERENCE_SPLITS = 8


def table_tasks(make: Recipes, study: Study, config: TableConfig, scenario: Scenario) -> Iterator[Task]:
    cells: Cells = dict.fromkeys(range(config.seeds), frozenset(scenario.sizes))
    reader = "generate_table.record_table"
    reading = in_play(config.table.reading(), TABLE, make.names(reader))
    files = scenario.population.files
    own_files = {role: path for role, path in files.items() if role in TEST_PATHS}
    table = make.recipe("generate", reader, reading, own_files, home=study.home)
    yield Task("table", table, ONE_CELL, scenario)
    whole = {"table": table}
    if config.table.test or config.table.split_column:
        apart = {role: files[own] for role, own in TEST_PATHS.items() if own in files} if config.table.test else files
        settings = {name: value for name, value in reading.items() if name != "bundled"}
        whole["test"] = make.recipe("generate", "generate_table.record_test", settings, apart, table=table)
        yield Task("test", whole["test"], ONE_CELL, scenario)
    data = make.recipe("generate", "splits.record_checksums", {"seed": make.seed}, table=table)
    yield Task("data", data, cells, scenario)
    for estimator in scenario.population.estimators:
        settings = {"preparation": config.table.preparation() | _inputs(estimator)}
        fits = make.fits("fit_table.fit_cells", estimator, settings, {}, data=data)
        yield Task("fits", fits, cells, scenario, estimator)
        final = make.fits("fit_final.fit_all_rows", estimator, settings | {"seed": make.seed}, {}, **whole)
        yield Task("final", final, ONE_CELL, scenario, estimator)
        yield Task(
            "metrics", make.recipe("evaluate", "evaluate_table.measure", {}, fits=fits), cells, scenario, estimator
        )
        for path in (metric.path for metric in study.metrics if metric.path):
            own = make.recipe("evaluate", "evaluate_table.measure_own", {"path": path}, fits=fits)
            yield Task("added", own, cells, scenario, estimator)
    if config.reference:
        first: Cells = dict.fromkeys(range(min(config.seeds, _REFERENCE_SPLITS)), frozenset(scenario.sizes[-1:]))
        yield Task("reference", make.recipe("fit", "fit_reference.fit_cells", {}, data=data), first, scenario)
    if config.table.network:
        settings = {"seed": make.seed, "network": config.table.network_settings()}
        yield Task("edges", make.recipe("fit", "fit_network.fit_edges", settings, table=table), ONE_CELL, scenario)


def _inputs(estimator: Estimator) -> dict[str, bool]:
    """How a method wants a table's columns."""
    traits = METHODS[estimator.method].traits(estimator.options) if estimator.built_in else None
    wanted = {"raw": traits.raw, "sparse": traits.sparse_rows} if traits else {}
    return {"mixed": estimator.mixed} | {name: True for name in wanted if wanted[name]}
