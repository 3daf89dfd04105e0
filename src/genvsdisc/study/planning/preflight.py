"""The checks that have to import a model, a method or a table. They run only for work that is new to the store."""

import inspect

from genvsdisc.core.own_code import passing_imports
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.document import MisplacedError, at
from genvsdisc.study.config.importing import import_object, users_code
from genvsdisc.study.config.project import Estimator, Population, Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig
from genvsdisc.study.planning.tasks import ONE_CELL, Task


def preflight(study: Study, pending: list[Task], store: Store) -> list[str]:
    """Raise what a job would otherwise meet, and return what was read from a table."""
    new = [task for task in pending if not store.folder(task.recipe).exists()]
    notes = []
    with at("studies", study.name), passing_imports():
        for estimator in {task.estimator.label: task.estimator for task in new if task.estimator}.values():
            if estimator.built_in:
                continue
            written = study.config.estimators[estimator.key]
            with at("estimators", estimator.key):
                _check_own_method(estimator, written.penalty is not None or "penalty" in written.sweep)
        # A method that is new to a stored scenario has yet to be held against its statistics, or its table.
        due = [task for task in pending if task.kind in ("table", "data", "edges") and not study.simulated]
        due += [task for task in new if task.kind in ("data", "fits")]
        for scenario, task in reversed({task.scenario: task for task in reversed(due)}.items()):
            if isinstance(config := scenario.population.config, TableConfig):
                notes += _check_table(study, config, task, store)
            else:
                _check_model(scenario, config)
    return notes


def _check_model(scenario: Scenario, config: SimulationConfig) -> None:
    population, p, s = scenario.population, scenario.columns["p"], scenario.columns["s"]
    kind, params = import_object(str(population.model)), dict.fromkeys(scenario.per_seed, 0) | scenario.params
    with at("params"), users_code(f"{population.name} with p = {p} and s = {s}"):
        model = kind(p, s, **params)
    with at("shift"), users_code(f"{population.name} with p = {p} and s = {s}"):
        if scenario.shift and len(kind(p, s, **params | scenario.shift).class_shares) != len(model.class_shares):
            raise InputError("the test rows must have the classes of the training rows. Shift another setting.")
    if population.name not in MODELS:
        from genvsdisc.evaluation.error import check_exact_error
        from genvsdisc.models.model import as_declared

        with at("model"), users_code(population.name):
            check_exact_error(model := as_declared(model))
    if config.draw == "statistics":
        _check_statistics(population, model.statistics)


def _check_statistics(model: Population, statistics: str | None) -> None:
    """Refuse methods that cannot be fitted to the sufficient statistics that the model draws."""
    if statistics is None:
        raise MisplacedError(("draw",), f"the model {model.name} cannot draw sufficient statistics. Use rows.")
    for estimator in model.estimators:
        if estimator.built_in and statistics not in ("rows", *METHODS[estimator.method].statistics):
            raise MisplacedError(
                ("estimators", estimator.key),
                f"{estimator.method} cannot be fitted to the {statistics} alone. Use draw: rows.",
            )


def _check_own_method(estimator: Estimator, has_penalty: bool) -> None:
    with at("method"):
        method = import_object(estimator.path)
        is_class = isinstance(method, type)
        if not (hasattr(method, "fit") and hasattr(method, "predict") if is_class else callable(method)):
            raise InputError(f"{estimator.path} is neither a classifier's class nor a function (sample, penalty).")
    if is_class and has_penalty:
        with at("penalty"):
            raise InputError("a classifier named by import path takes no penalty. Put its settings under `options`.")
    with at("options"), users_code(estimator.method):
        parameters = list(inspect.signature(method).parameters.values())[0 if is_class else 2 :]
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            require(sorted(estimator.options), (parameter.name for parameter in parameters), "unknown setting")
        if is_class:
            method(**estimator.options)


def _check_table(study: Study, config: TableConfig, task: Task, store: Store) -> list[str]:
    from genvsdisc.study.cache.records import CellReader
    from genvsdisc.study.config.checks import check_against_table
    from genvsdisc.tables.preparation import check_train_sizes, train_size_range
    from genvsdisc.tables.table import Table, announcement

    # Another study of this run may be about to store the table.
    recipe = next(task.recipe.ancestry())
    if unread := bool(store.cover(recipe, ONE_CELL).missing):
        from genvsdisc.tables.options import TableOptions
        from genvsdisc.tables.reading import read_table

        with at(*task.scenario.population.place):
            table = read_table(TableOptions.model_validate(recipe.table_options))
    else:
        table = Table.from_record(CellReader(store).record(recipe, 0, 0))
    with at("train_size"):
        check_train_sizes(table, config.train_size)
    if (further := task.scenario.changes.get("unlabelled", 0)) > (
        left := train_size_range(table)[1] - config.train_size[-1]
    ):
        raise MisplacedError(("unlabelled",), f"{further:,} rows would leave none to test. Choose at most {left:,}.")
    check_against_table(config, task.scenario.population.estimators, table)
    if not unread:
        return []
    # Each of many tables has a page that says the rest.
    name = task.scenario.population.name
    return [f"{name}: {table.notes[0]}"] if study.in_parts else announcement(table, config.table.preparation())
