"""Load config.yaml and check all that can be checked without running anything."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from genvsdisc.core.metrics import (
    CELL,
    METRICS,
    ON_REQUEST,
    RESERVED,
    SCENARIO,
    Kind,
    Metric,
    measurements,
    metrics_of,
    own_metric,
)
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError, require
from genvsdisc.settings.folders import INDEX_FILES, LOGS, RESULTS
from genvsdisc.study.cache.key import ALL_STAGES
from genvsdisc.study.config.checks import check_figures, check_size, check_target
from genvsdisc.study.config.document import (
    MisplacedError,
    at,
    located,
    read_document,
    validate,
)
from genvsdisc.study.config.estimators import read_estimators
from genvsdisc.study.config.importing import Signature, depends, find_file, import_path, metric_direction, read_model
from genvsdisc.study.config.project import Population, Project, Scenario, Study
from genvsdisc.study.config.scenarios import simulated_scenarios
from genvsdisc.study.config.schema import (
    AnyStudy,
    ProjectConfig,
    SimulationConfig,
    TableConfig,
    TablesConfig,
)
from genvsdisc.study.config.table_defaults import completed
from genvsdisc.tables.options import as_list

_SAFE_NAME = re.compile(r"\w[\w.+-]{0,79}")
_RULES = (*ALL_STAGES, "all", "index", "figure", "study_file", "settle_round", "export_coefficients", "export_sample")
_TAKEN_NAMES = (*_RULES, "store", "logs", *INDEX_FILES, "readme.md")


def load_project(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Project:
    """Load and check a project.

    Later files, and then ``overrides``, are merged over earlier ones. Users' modules become importable.
    """
    _refuse_another_checkout()
    files = [file.absolute() for file in files]
    document = read_document(files, overrides or {})
    search = list(dict.fromkeys([*(file.parent for file in reversed(files)), Path.cwd()]))
    sys.path += [str(folder) for folder in search if str(folder) not in sys.path]
    with located(document):
        values = document.values
        if isinstance(written := values.get("studies"), dict):
            values = values | {"studies": {name: _study_config(name, study) for name, study in written.items()}}
        config = validate(ProjectConfig, values)
        studies = {name: _study(name, study, search) for name, study in config.studies.items()}
        store = Path(config.store).expanduser()
        _check_folders(studies, store)
    return Project(
        config.seed, store, config.checkpoint_seconds, studies, files, dict(overrides or {}), search, document
    )


def _refuse_another_checkout() -> None:
    """Refuse to run inside a checkout whose code differs, since ``snakemake`` there would publish other numbers."""

    def content(package: Path) -> dict[Path, bytes]:
        files = [*package.rglob("[!.]*.py"), *package.glob("report/templates/[!.]*.*")]
        return {file.relative_to(package): file.read_bytes() for file in files}

    for folder in (Path.cwd(), *Path.cwd().parents):
        checkout = folder / "src" / PACKAGE.name
        if os.path.isdir(checkout) and not checkout.samefile(PACKAGE) and content(checkout) != content(PACKAGE):
            raise InputError(
                f"this command runs the genvsdisc in {PACKAGE}, but `snakemake` here runs the one in {checkout}, and "
                f"the two differ. Use the checkout's: pip install --editable {folder}. Or work in a folder outside it."
            )
        if PACKAGE.is_relative_to(folder):
            return


def _study_config(name: str, written: Any) -> AnyStudy:
    with at("studies", name):
        if not _SAFE_NAME.fullmatch(name) or name.lower() in _TAKEN_NAMES:
            raise InputError(
                f"{name!r} cannot name a study, whose name is a folder and a target. Use up to 80 letters, digits and "
                f"_ . + -, and none of: {', '.join(_TAKEN_NAMES)}. Free text goes in `title`."
            )
        if not isinstance(written, dict) or "table" not in written:
            return validate(SimulationConfig, written)
        if keys := sorted(written.keys() & SimulationConfig.model_fields.keys() - TableConfig.model_fields.keys()):
            raise MisplacedError((keys[0],), f"a table study has no {keys[0]!r}. Remove it; sizes go in `train_size`.")
        return validate(TablesConfig, written) if isinstance(written["table"], list) else validate(TableConfig, written)


def _study(name: str, config: AnyStudy, search: list[Path]) -> Study:
    with at("studies", name):
        metrics, metric = _metrics(config, search)
        taken = RESERVED | {added.name for added in metrics} | config.changes()[0].keys()
        if isinstance(config, SimulationConfig):
            models = [_model(model, config, search, taken) for model in as_list(config.model)]
            populations, scenarios = [model for model, _ in models], simulated_scenarios(config, models, taken)
        else:
            with at("target"):
                check_target(config.target, config.metric)
            scenarios = list(_tables(config, search, taken))
            populations = [scenario.population for scenario in scenarios]
        study = Study(name, config, populations, scenarios, metrics, metric, search[0])
        check_size(study)
        check_figures(study)
        if clashing := {metric.name for metric in metrics} & {*study.swept}:
            raise MisplacedError(("metrics",), f"{min(clashing)!r} is the name of a column already. Rename the metric.")
    return study


def _model(name: str, config: SimulationConfig, search: list[Path], taken: set[str]) -> tuple[Population, Signature]:
    files = depends(config.depends, search)
    with at("model"):
        path = MODELS.get(name) or import_path(name, "model", list(MODELS), search)
        traits, signature = read_model(path)
    estimators = read_estimators(config, traits, search, taken, {"p", "s", "n", *config.params, *signature.defaults})
    return Population(name, config, path, traits, files, estimators), signature


def _tables(study: TableConfig | TablesConfig, search: list[Path], taken: set[str]) -> Iterator[Scenario]:
    """Yield a scenario for each table and each change to its training rows."""
    several, varied = isinstance(study, TablesConfig), len(study.changes()) > 1
    alone = study.each() if isinstance(study, TablesConfig) else {"table": study}
    for index, (name, own) in enumerate(alone.items()):
        place = ("table", index) if several else ("table",)
        family = study.family(index) if isinstance(study, TablesConfig) else Path(own.table.path).name
        for changes in study.changes():
            with at(*place):
                files = {role: find_file(path, search) for role, path in own.table.all_files(search).items()}
                config, sizes, values = completed(own, files, changes.get("unlabelled", 0), skip=several)
            estimators = read_estimators(config, None, search, taken | {"table"})
            swept = [f"{key}-{value:g}" for key, value in changes.items() if varied]
            folder = "_".join([name, *swept] if several or not swept else swept)
            table = Population(folder, config, None, None, files, estimators, sizes, values, name, place, family)
            columns = {"model": "table"} | ({"table": name} if several else {}) | (changes if several or varied else {})
            fits = [(estimator, config.train_size) for estimator in estimators]
            yield Scenario(table, columns, {}, config.train_size, fits, changes=changes)


def _metrics(config: AnyStudy, search: list[Path]) -> tuple[list[Metric], str]:
    """Return the metrics that the study adds to the usual ones, and the name of the one that it goes by."""
    kind: Kind = "simulation" if isinstance(config, SimulationConfig) else "table"
    usual, added = {metric.name for metric in metrics_of(kind)}, dict[str, Metric]()

    def add(written: str) -> str:
        if written in ON_REQUEST:
            metric = METRICS[written]
        else:
            path = import_path(written, "metric", ON_REQUEST, search)
            metric = own_metric(path, metric_direction(path))
            if metric.name in {*SCENARIO, *CELL, *measurements(kind), "train_size", "limit_error", "message"}:
                raise InputError(f"{metric.name!r} is the name of a column already. Rename your function.")
        if metric.name not in usual and added.setdefault(metric.name, metric) != metric:
            raise InputError(f"two metrics would both be the column {metric.name!r}. Rename your function.")
        return metric.name

    with at("metrics"):
        for written in config.metrics:
            if written not in usual:
                add(written)
    with at("metric"):
        written = config.metric or "error"
        if not {".", ":"} & set(written):
            require([written], dict.fromkeys([*ON_REQUEST, *added]), f"a {kind} cannot be judged by")
        metric = written if written in added else add(written)
    return [added[name] for name in sorted(added)], metric


def _check_folders(studies: dict[str, Study], store: Path) -> None:
    owners: dict[str, str] = {}
    for name, study in studies.items():
        folder = study.folder.resolve()
        # Some file systems do not tell letter cases apart.
        if (other := owners.setdefault(str(folder).lower(), name)) != name:
            raise MisplacedError(("studies", name), f"its folder is that of the study {other!r}. Rename one of them.")
        if folder == RESULTS.resolve() or folder.is_relative_to(LOGS.resolve()):
            raise MisplacedError(("studies", name), f"the workflow itself writes to {study.folder}. Choose another.")
        if folder.is_relative_to(store.resolve()) or (
            store.resolve().is_relative_to(folder) and folder.parent == RESULTS.resolve()
        ):
            raise MisplacedError(("studies", name), f"its folder collides with the store, {store}. Move one of them.")
