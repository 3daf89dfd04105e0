"""A study's estimators, with their sweeps written out and their options and penalties checked."""

import json
import math
import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from genvsdisc.core.arithmetic import expression
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import ModelTraits
from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.document import MisplacedError, at
from genvsdisc.study.config.importing import Signature, depends, import_path, read_signature
from genvsdisc.study.config.project import Estimator
from genvsdisc.study.config.schema import EstimatorConfig, SimulationConfig, TableConfig
from genvsdisc.study.config.sweeps import is_range, real_range

_MOST_SWEPT = 1000
# Nobody sees a command wait for input, so even without timeout_seconds a hang must end.
_COMMAND_SECONDS = 3600.0
_COMMAND_PATH = "genvsdisc.study.stages.command.fit_cells"


def read_estimators(
    study: SimulationConfig | TableConfig,
    model: ModelTraits | None,
    search: list[Path],
    taken: set[str],
    known: Collection[str] = (),
) -> list[Estimator]:
    """Return the study's estimators. Their options may be worked out from the ``known`` settings.

    A swept value's column has the option's name, with ``swept_`` before it where that is ``taken``.
    """
    taken = taken | {*getattr(study, "params", ())}
    estimators: dict[str, Estimator] = {}
    for key, written in sorted(study.estimators.items()):
        with at("estimators", key):
            if not key.strip():
                raise InputError("a label cannot be blank. Give the estimator a name.")
            for chosen in _combinations(written):
                shown = {name: _shown(value) for name, value in chosen.items()}
                label = f"{key} ({', '.join(f'{name}={text}' for name, (text, _) in shown.items())})" if shown else key
                if label in estimators:
                    raise InputError(f"two estimators have the label {label!r}. Rename one, or list the value once.")
                swept = {f"swept_{name}" if name in taken else name: value for name, (_, value) in shown.items()}
                one = _estimator(label, written, chosen, study, model, search, known)
                estimators[label] = replace(one, key=key, swept=swept)
    return list(estimators.values())


def at_point(estimator: Estimator, settings: Mapping[str, Any]) -> Estimator:
    """Return the estimator with its formulas worked out at one point."""
    penalty, method = estimator.parsed_penalty, METHODS.get(estimator.method)
    if estimator.formula:
        with at("estimators", estimator.key, "penalty"):
            penalty = replace(penalty, value=parse_penalty(expression(estimator.formula)(settings)).value)
            if method:
                method.check_penalty(penalty)
    with at("estimators", estimator.key, "options"):
        signature = _signature(estimator.method)
        worked_out = {name: signature.read(name, expression(x)(settings)) for name, x in estimator.formulas.items()}
        options = dict(sorted(signature.without_defaults(estimator.options | worked_out).items()))
        if method:
            method.check_options(options)
    return replace(estimator, parsed_penalty=penalty, options=options)


@cache
def _signature(method: str) -> Signature:
    # A user's code may be a class or a function, so its options are checked once it is imported.
    return read_signature(METHODS[method]) if method in METHODS else Signature({}, {}, closed=False)


def is_arithmetic(written: Any, known: Collection[str]) -> bool:
    """Text is arithmetic if it names the study's settings, and nothing else."""
    with suppress(InputError):
        return isinstance(written, str) and set() < expression(written).names <= set(known)
    return False


def _combinations(written: EstimatorConfig) -> Iterator[dict[str, Any]]:
    values = {}
    for name, listed in written.sweep.items():
        with at("sweep", name):
            if name in written.options or (name == "penalty" and written.penalty is not None):
                raise InputError(f"{name} is both set and swept. Remove one of them.")
            values[name] = _swept_values(listed)
    if (count := math.prod(map(len, values.values()))) > _MOST_SWEPT:
        raise MisplacedError(
            ("sweep",), f"it makes {count:,} estimators; the limit is {_MOST_SWEPT:,}. Use fewer values."
        )
    return (dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()))


def _swept_values(written: Any) -> list[Any]:
    if is_range(written):
        return real_range(written)
    if isinstance(written, dict) and list(written) in (["rate"], ["per_row"]):
        return [{form: value} for form, values in written.items() for value in _swept_values(values)]
    if not isinstance(written, list) or not written:
        raise InputError(f"{written!r} will not do. List the values, as in [0.2, 1], or give a range.")
    return written


def _shown(value: Any) -> tuple[str, Any]:
    """Return a swept value for a label, and for its column, where ``{rate: c}`` is the number c."""
    if isinstance(value, dict) and list(value) in (["rate"], ["per_row"]):
        ((form, size),) = value.items()
        return f"{form} {size}", size
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    return text, value if isinstance(value, int | float) else text


def _estimator(
    label: str,
    written: EstimatorConfig,
    swept: dict[str, Any],
    study: SimulationConfig | TableConfig,
    model: ModelTraits | None,
    search: list[Path],
    known: Collection[str],
) -> Estimator:
    method = METHODS.get(written.method)
    with at("method"):
        path = (
            method.path
            if method
            else _COMMAND_PATH
            if written.command
            else import_path(written.method, "method", list(METHODS), search)
        )
    signature = _signature(written.method)
    formulas = {
        name: x for name, x in (written.options | swept).items() if name != "penalty" and is_arithmetic(x, known)
    }
    chosen = {
        name: value for name, value in (model.implied_options if model else {}).items() if name in signature.types
    }
    for place, options in {"options": written.options, "sweep": swept}.items():
        with at(place):
            chosen |= {
                n: signature.read(n, value)
                for n, value in options.items()
                if (place, n) != ("sweep", "penalty") and n not in formulas
            }
            if method:
                method.check_options(chosen)
    default = method.default_penalty if method else 0.0
    written_penalty = swept.get("penalty", default if written.penalty is None else written.penalty)
    # A single word is the name of a form, perhaps misspelt.
    formula = (
        written_penalty if model and isinstance(written_penalty, str) and not written_penalty.isidentifier() else None
    )
    with at("sweep", "penalty") if "penalty" in swept else at("penalty"):
        penalty = parse_penalty(0 if formula and expression(formula) else written_penalty)
        if method:
            method.check_penalty(penalty)
        if penalty.form == "oracle" and (written.command or model is None):
            raise InputError("oracle needs the truth, which only a simulation has, and no command is told. Use cv.")
        if penalty.form == "cv" and getattr(study, "draw", "rows") == "statistics":
            raise InputError("cv needs rows to hold out. Use draw: rows, or another form of penalty.")
    if isinstance(study, SimulationConfig) and model is not None:
        penalty = replace(penalty, refit=model.quadratic if study.refit is None else study.refit)
    estimator = Estimator(
        label=label,
        method=written.method,
        path=path,
        built_in=method is not None,
        approach=written.approach or (method.approach if method else None),
        form=penalty.form,
        penalty=written_penalty,
        parsed_penalty=penalty,
        options=dict(sorted(signature.without_defaults(chosen).items())) | formulas,
        defaults=signature.defaults,
        files=depends(written.depends, search),
        timeout=written.timeout_seconds,
        formula=formula,
        formulas=formulas,
    )
    return _with_command(estimator, written, study, search[0]) if written.command else estimator


def _with_command(
    estimator: Estimator, written: EstimatorConfig, study: SimulationConfig | TableConfig, home: Path
) -> Estimator:
    """Add the command, which runs in the config's folder and depends on every file there that its words name."""
    if isinstance(study, SimulationConfig) and study.draw == "statistics":
        raise MisplacedError(("command",), "a command is given rows. Use draw: rows.")
    if taken := estimator.options.keys() & {"cell", "classes", "penalty", "folds", "seed"}:
        raise MisplacedError(
            ("options", min(taken)), "the command's cells.csv has this column already. Rename the option."
        )
    words = written.command or []
    # A program without a slash comes from the PATH.
    program = [word for word in words[:1] if "/" in word]
    named = [*program, *(name for word in words[1:] for name in (word, word.partition("=")[2]))]
    return replace(
        estimator,
        method=f"the command {shlex.join(words)}",
        files={name: home / name for name in named if os.path.isfile(home / name)} | estimator.files,
        timeout=estimator.timeout or _COMMAND_SECONDS,
        command=words,
        returns=written.returns,
    )
