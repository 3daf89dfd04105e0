"""The checks that have to import a model, a method or a table. They run only for work that is new to the store."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any

from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.project import Estimator, Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.config.validation import at
from genvsdisc.study.planning.tasks import ONE_CELL, Task


def preflight(study: Study, pending: list[Task], store: Store) -> list[str]:
    """Raise what a job would otherwise meet, and return what was read from a table."""
    new = [task for task in pending if not store.folder(task.recipe).exists()]
    with at("studies", study.name):
        for label, estimator in {task.estimator.label: task.estimator for task in new if task.estimator}.items():
            with at("estimators", label):
                _check_estimator(estimator, study.config.estimators[label].penalty is not None)
        if isinstance(study.config, TableConfig):
            data = [task for task in pending if task.kind in ("table", "data", "edges")]
            return _check_table(study, study.config, data[0], store) if data else []
        for task in new:
            if task.kind == "data":
                _check_model(task)
    return []


@contextmanager
def _users_code(what: str) -> Iterator[None]:
    """Keep it from printing into our output, ending the process, or changing where later plans find modules."""
    path = list(sys.path)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {type(error).__name__}: {error}") from None
    finally:
        sys.path[:] = path


def _load(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    with _users_code(f"importing {module_name}"):
        module = import_module(module_name)
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}. {suggest(name, (n for n in dir(module) if n[0] != '_'))}")
    return getattr(module, name)


def _check_model(task: Task) -> None:
    from genvsdisc.models.model import Model

    settings = task.recipe.settings
    with at("model"):
        kind = _load(settings["path"])
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise InputError(f"{settings['path']} is not a model. Make it a subclass of genvsdisc.Model.")
    with at("params"), _users_code(f"{settings['model']} with p = {settings['p']} and s = {settings['s']}"):
        model = kind(settings["p"], settings["s"], **settings["params"])
    if settings["model"] not in MODELS:
        from genvsdisc.evaluation.model_check import check_exact_error

        with at("model"), _users_code(settings["model"]):
            check_exact_error(model)
    if settings["draw"] == "statistics" and model.statistics is None:
        with at("draw"):
            raise InputError(f"{settings['model']} cannot draw sufficient statistics here. Use rows.")


def _check_estimator(estimator: Estimator, has_penalty: bool) -> None:
    if estimator.built_in and not estimator.options:
        return
    with at("method"):
        method = _load(estimator.path)
        is_class = isinstance(method, type)
        if not (hasattr(method, "fit") and hasattr(method, "predict") if is_class else callable(method)):
            raise InputError(f"{estimator.path} is neither a classifier's class nor a function (sample, penalty).")
    if is_class and has_penalty:
        with at("penalty"):
            raise InputError("a classifier named by import path takes no penalty. Put its settings under `options`.")
    with at("options"), _users_code(estimator.method):
        parameters = list(inspect.signature(method).parameters.values())[0 if is_class else 2 :]
        names = [parameter.name for parameter in parameters]
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            for name in estimator.options.keys() - names:
                raise InputError(f"unknown setting {name!r}. {suggest(name, names)}")
        if is_class:
            method(**estimator.options)
        elif estimator.built_in and (check := getattr(sys.modules[method.__module__], "check_options", None)):
            check(**estimator.defaults | estimator.options)


def _check_table(study: Study, config: TableConfig, task: Task, store: Store) -> list[str]:
    from genvsdisc.study.cache.reading import CellReader
    from genvsdisc.tables.announcement import announcement
    from genvsdisc.tables.splits import check_train_sizes
    from genvsdisc.tables.table import Table

    # Another study of this run may be about to store the table.
    recipe = task.recipe.upstream.get("table", task.recipe)
    if unread := bool(store.cover(recipe, ONE_CELL).missing):
        from genvsdisc.study.stages.generate_table import read

        with at("table"):
            table = read(recipe)
    else:
        table = Table.from_record(CellReader(store).record(recipe, 0, 0))
    with at("train_size"):
        check_train_sizes(table, study.sizes)
    return announcement(table, config.table.preparation()) if unread else []
