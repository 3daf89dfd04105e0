"""The checks that have to import a model, a method or a table. They run only for work that is new to the store."""

import inspect
from typing import Any

from genvsdisc.core.own_code import passing_imports
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.importing import import_object, users_code
from genvsdisc.study.config.project import Estimator, Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.config.validation import MisplacedError, at
from genvsdisc.study.planning.tasks import ONE_CELL, Task


def preflight(study: Study, pending: list[Task], store: Store) -> list[str]:
    """Raise what a job would otherwise meet, and return what was read from a table."""
    new = [task for task in pending if not store.folder(task.recipe).exists()]
    with at("studies", study.name), passing_imports():
        for label, estimator in {task.estimator.label: task.estimator for task in new if task.estimator}.items():
            with at("estimators", label):
                _check_own_method(estimator, study.config.estimators[label].penalty is not None)
        if isinstance(study.config, TableConfig):
            data = [task for task in pending if task.kind in ("table", "data", "edges")]
            due = data or [task for task in new if task.kind == "fits"]
            return _check_table(study, study.config, due[0], store) if due else []
        # A method that is new to a stored scenario has yet to be held against its statistics.
        sources = (task.recipe.upstream.get("data", task.recipe) for task in new if task.kind in ("data", "fits"))
        for source in dict.fromkeys(sources):
            _check_model(study, source.settings)
    return []


def _check_model(study: Study, settings: dict[str, Any]) -> None:
    kind = import_object(settings["path"])
    with at("params"), users_code(f"{settings['model']} with p = {settings['p']} and s = {settings['s']}"):
        model = kind(settings["p"], settings["s"], **settings["params"])
    if settings["model"] not in MODELS:
        from genvsdisc.evaluation.model_check import check_exact_error

        with at("model"), users_code(settings["model"]):
            check_exact_error(model)
    if settings["draw"] == "statistics":
        _check_statistics(study, settings["model"], model.statistics)


def _check_statistics(study: Study, model: str, statistics: str | None) -> None:
    """What an instance draws, which its settings may decide."""
    if statistics is None:
        raise MisplacedError(("draw",), f"the model {model} cannot draw sufficient statistics. Use rows.")
    for estimator in study.estimators:
        if estimator.built_in and statistics not in ("rows", *METHODS[estimator.method].statistics):
            raise MisplacedError(
                ("estimators", estimator.label),
                f"{estimator.method} cannot be fitted to the {statistics} alone. Use draw: rows.",
            )


def _check_own_method(estimator: Estimator, has_penalty: bool) -> None:
    if estimator.built_in:
        return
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
        names = [parameter.name for parameter in parameters]
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            for name in estimator.options.keys() - names:
                raise InputError(f"unknown setting {name!r}. {suggest(name, names)}")
        if is_class:
            method(**estimator.options)


def _check_table(study: Study, config: TableConfig, task: Task, store: Store) -> list[str]:
    from genvsdisc.study.cache.reading import CellReader
    from genvsdisc.study.config.table_checks import check_against_table
    from genvsdisc.tables.announcement import announcement
    from genvsdisc.tables.splits import check_train_sizes
    from genvsdisc.tables.table import Table

    # Another study of this run may be about to store the table.
    recipe = next(task.recipe.ancestry())
    if unread := bool(store.cover(recipe, ONE_CELL).missing):
        from genvsdisc.study.stages.generate_table import read

        with at("table"):
            table = read(recipe)
    else:
        table = Table.from_record(CellReader(store).record(recipe, 0, 0))
    with at("train_size"):
        check_train_sizes(table, study.sizes)
    check_against_table(study, config, table)
    return announcement(table, config.table.preparation()) if unread else []
