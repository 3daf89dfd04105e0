"""Load config.yaml and check all that can be checked without running anything."""

import json
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from genvsdisc.core.source_code import closure, source_file
from genvsdisc.methods.registry import METHODS, MethodEntry
from genvsdisc.methods.tuning.penalty_forms import parse_penalty
from genvsdisc.models.registry import MODELS
from genvsdisc.models.traits import ModelTraits
from genvsdisc.settings.errors import InputError, brief, suggest
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import FORMS, Penalty
from genvsdisc.study.config.columns import RESERVED
from genvsdisc.study.config.importing import model_traits
from genvsdisc.study.config.limits import check_count, check_memory
from genvsdisc.study.config.project import INDEX_FILES, LOGS, RESULTS, Estimator, Project, Scenario, Study
from genvsdisc.study.config.schema import EstimatorConfig, ProjectConfig, SimulationConfig, TableConfig
from genvsdisc.study.config.signatures import Signature, read_signature
from genvsdisc.study.config.validation import MisplacedError, at, validate
from genvsdisc.study.config.yaml_file import Document, read_yaml

_SAFE_NAME = re.compile(r"\w[\w.+-]{0,79}")
_RULES = ("all", "generate", "fit", "evaluate", "aggregate", "index", "figure", "study_file", "aggregate_elsewhere")
_TAKEN_NAMES = (*_RULES, "store", "logs", *INDEX_FILES, "readme.md")


def load_project(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Project:
    """Later files, and then ``overrides``, are merged over earlier ones. Users' modules become importable."""
    files = [file.absolute() for file in files]
    document = Document()
    for part in [*map(read_yaml, files), Document(dict(overrides or {}))]:
        document = Document(_merged(document.values, part.values), document.origins | part.origins)
    # These only hold YAML anchors.
    document.values = {key: value for key, value in document.values.items() if not key.startswith("x-")}
    search = list(dict.fromkeys([*(file.parent for file in reversed(files)), Path.cwd()]))
    sys.path += [str(folder) for folder in search if str(folder) not in sys.path]
    with located(document):
        written = document.values.get("studies")
        configs = (
            {name: _study_config(name, study) for name, study in written.items()} if isinstance(written, dict) else None
        )
        config = validate(ProjectConfig, document.values | ({"studies": configs} if configs else {}))
        studies = {name: _study(name, study, search) for name, study in config.studies.items()}
        store = Path(config.store).expanduser()
        _check_folders(studies, store)
    return Project(
        config.seed, store, config.checkpoint_seconds, studies, files, dict(overrides or {}), search, document
    )


@contextmanager
def located(document: Document) -> Iterator[None]:
    """Begin an error's message with the file, line and key that it is about."""
    try:
        yield
    except MisplacedError as error:
        raise InputError(f"{brief(document.locate(error.place))}: {brief(str(error))}") from None


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, Mapping):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return update


def _study_config(name: str, written: Any) -> SimulationConfig | TableConfig:
    with at("studies", name):
        if not _SAFE_NAME.fullmatch(name) or name.lower() in _TAKEN_NAMES:
            raise InputError(
                f"{name!r} cannot name a study, whose name is a folder and a target. Use up to 80 letters, digits and "
                f"_ . + -, and none of: {', '.join(_TAKEN_NAMES)}. Free text goes in `title`."
            )
        if not isinstance(written, dict) or "table" not in written:
            return validate(SimulationConfig, written)
        for key in written.keys() & SimulationConfig.model_fields.keys() - TableConfig.model_fields.keys():
            raise MisplacedError((key,), f"a table study has no {key!r}. Remove it; sizes go in `train_size`.")
        return validate(TableConfig, written)


def _study(name: str, config: SimulationConfig | TableConfig, search: list[Path]) -> Study:
    with at("studies", name):
        if isinstance(config, TableConfig):
            path, model, sizes = None, None, config.train_size
            scenarios = [Scenario({"model": "table"}, {})]
            check_count(1, len(sizes), config.seeds, len(config.estimators))
            with at("table"):
                files = {role: _find_file(path, search) for role, path in config.table.files(search).items()}
        else:
            files = _depends(config.depends, search)
            with at("model"):
                path = MODELS.get(config.model) or _import_path(config.model, "model", list(MODELS), search)
                model = model_traits(path, files.values())
            sizes, scenarios = config.n, _scenarios(config, path, model)
        estimators = [
            _estimator(label, written, config, model, search) for label, written in sorted(config.estimators.items())
        ]
        study = Study(name, config, path, model, scenarios, sizes, estimators, files, search[0])
        check_memory(study)
    return study


def _scenarios(config: SimulationConfig, path: str, model: ModelTraits) -> list[Scenario]:
    if not model.quadratic and config.s[-1] > config.p[0]:
        raise MisplacedError(
            ("s",), f"s = {config.s[-1]} exceeds p = {config.p[0]}. At most p features can differ: lower s, or raise p."
        )
    if config.draw == "statistics" and config.refit and model.statistics != "counts":
        raise MisplacedError(("refit",), "the refit needs rows to regress on. Use draw: rows, or leave refit out.")
    signature = read_signature(path)
    with at("params"):
        grid = {name: _values(name, written, signature) for name, written in sorted(config.params.items())}
    swept = [name for name in grid if _is_sweep(name, config.params[name], signature)]
    count = math.prod(map(len, [config.p, config.s, *grid.values()]))
    check_count(count, len(config.n), config.seeds, len(config.estimators))
    scenarios = []
    for p, s, *values in product(config.p, config.s, *grid.values()):
        params = dict(zip(grid, values, strict=True))
        columns = {"model": config.model, "p": p, "s": s} | {name: _as_column(params[name]) for name in swept}
        scenarios.append(Scenario(columns, signature.without_defaults(params)))
    return scenarios


def _is_sweep(name: str, written: Any, signature: Signature) -> bool:
    """A list is swept, unless the setting is declared to be a list itself."""
    return isinstance(written, list) and not signature.declares(name, written)


def _values(name: str, written: Any, signature: Signature) -> list[Any]:
    if not _is_sweep(name, written, signature):
        return [signature.read(name, written)]
    if not written:
        raise MisplacedError((name,), "the list is empty. Give at least one value.")
    values = {_as_column(value): value for value in (signature.read(name, value) for value in written)}
    if name in RESERVED:
        raise MisplacedError((name,), f"a swept setting becomes a column, and {name!r} is one already. Rename it.")
    order = sorted(values, key=lambda value: (0, value) if isinstance(value, int | float) else (1, str(value)))
    return [values[column] for column in order]


def _as_column(value: Any) -> Any:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value


def _estimator(
    label: str,
    written: EstimatorConfig,
    study: SimulationConfig | TableConfig,
    model: ModelTraits | None,
    search: list[Path],
) -> Estimator:
    with at("estimators", label):
        if not label.strip():
            raise InputError("a label cannot be blank. Give the estimator a name.")
        built_in = written.method in METHODS
        with at("method"):
            entry = METHODS.get(written.method) or MethodEntry(
                _import_path(written.method, "method", list(METHODS), search), "", FORMS, (), default_penalty=0.0
            )
        # A user's code may be a class or a function, so its options are checked once it is imported.
        signature = read_signature(entry.path) if built_in else Signature({}, {}, closed=False)
        chosen = {
            name: value for name, value in (model.implied_options if model else {}).items() if name in signature.types
        }
        with at("options"):
            chosen |= {name: signature.read(name, value) for name, value in written.options.items()}
            if built_in:
                check_options(**signature.defaults | chosen)
        written_penalty = entry.default_penalty if written.penalty is None else written.penalty
        with at("penalty"):
            penalty = parse_penalty(written_penalty)
            _check_penalty(penalty, written.method, entry, study)
        if isinstance(study, SimulationConfig) and model is not None:
            penalty = replace(penalty, refit=model.quadratic if study.refit is None else study.refit)
        return Estimator(
            label=label,
            method=written.method,
            path=entry.path,
            built_in=built_in,
            approach=written.approach or entry.approach or None,
            mixed=entry.mixed,
            written_penalty=written_penalty,
            penalty=penalty,
            options=dict(sorted(signature.without_defaults(chosen).items())),
            defaults=signature.defaults,
            files=_depends(written.depends, search),
            timeout=written.timeout_seconds,
        )


def _check_penalty(penalty: Penalty, method: str, entry: MethodEntry, study: SimulationConfig | TableConfig) -> None:
    if penalty.form not in entry.penalties:
        raise InputError(f"{method} cannot take the penalty {penalty.form}. It takes: {', '.join(entry.penalties)}.")
    if penalty.form == "number" and penalty.value > entry.largest_penalty:
        raise InputError(f"{method} takes a penalty from 0 to {entry.largest_penalty:g}. Lower it, or use cv.")
    if isinstance(study, TableConfig):
        if penalty.form == "oracle":
            raise InputError("oracle needs the truth, which only a simulation has. Use cv.")
    elif penalty.form == "cv" and study.draw == "statistics":
        raise InputError("cv needs rows to hold out. Use draw: rows, or another form of penalty.")


def _import_path(path: str, kind: str, built_in: list[str], search: list[Path]) -> str:
    module, _, name = path.replace(":", ".").rpartition(".")
    if not module or not all(part.isidentifier() for part in [*module.split("."), name]):
        raise InputError(f"unknown {kind} {path!r}. {suggest(path, built_in)} Your own is written module.Name.")
    if find_spec(top := module.partition(".")[0]) is None:
        raise InputError(f"there is no module {top!r}. Put {top}.py beside the config, or install its package.")
    if source_file(top) is None and any((folder / f"{top}.py").is_file() for folder in search):
        raise InputError(f"Python has another module named {top!r}, which hides your {top}.py. Rename your file.")
    try:
        closure([module])
    except SyntaxError as error:
        raise InputError(f"{module}, or a file it imports, has an error on line {error.lineno}: {error.msg}.") from None
    return f"{module}.{name}"


def _depends(paths: list[str], search: list[Path]) -> dict[str, Path]:
    with at("depends"):
        return {path: _find_file(path, search) for path in paths}


def _find_file(written: str, search: list[Path]) -> Path:
    found = {(folder / Path(written).expanduser()).absolute() for folder in search}
    existing = {path.resolve(): path for path in found if path.is_file()}
    if len(existing) > 1:
        raise InputError(f"{written} could be {' or '.join(sorted(map(str, existing)))}. Write the whole path.")
    if not existing:
        raise InputError(f"there is no file {written}. Give its path from the folder of the config.")
    return existing.popitem()[1]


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
