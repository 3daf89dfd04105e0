"""Read a penalty as it is written, in a config and in the classifiers alike."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.penalty import CV_LOSSES, FORMS, MOST_FOLDS, ORACLE_TARGETS, Penalty

_REMEDY = "Write a number (0 is maximum likelihood), {rate: c}, {per_row: c}, cv, plugin or oracle."


def parse_penalty(written: object) -> Penalty:
    """Read a penalty as users write it, such as ``0.05``, ``{"rate": 1}`` or ``{"cv": {"folds": 10}}``."""
    if isinstance(written, Penalty):
        return written
    if isinstance(written, str):
        written = {written: None}
    if not isinstance(written, Mapping):
        return Penalty("number", _size(written))
    if len(written) != 1:
        raise InputError(f"a penalty has one form, not {dict(written)!r}. {_REMEDY}")
    ((form, setting),) = written.items()
    if form in ("rate", "per_row"):
        return Penalty(form, _size(setting))
    if form == "cv":
        return _cross_validated({} if setting is None else setting)
    if form == "plugin":
        if setting is not None and not (isinstance(setting, float) and 0 < setting < 1):
            raise InputError(f"the plug-in level is {setting!r}. Write a chance between 0 and 1: {{plugin: 0.05}}.")
        return Penalty(form, level=setting or Penalty.level)
    if form == "oracle":
        return Penalty(form, target=_choice(setting or Penalty.target, ORACLE_TARGETS, "oracle target"))
    raise InputError(f"{form!r} is not a form of penalty. {suggest(form, FORMS[1:])} {_REMEDY}")


def _size(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"a penalty must be a finite number, 0 or more, not {value!r}. {_REMEDY}")
    return float(value)


def _choice(word: Any, choices: tuple[str, ...], what: str) -> str:
    if word not in choices:
        raise InputError(f"unknown {what} {word!r}. {suggest(word, choices)}")
    return str(word)


def _cross_validated(settings: object) -> Penalty:
    if not isinstance(settings, Mapping):
        raise InputError(f"cv takes settings, not {settings!r}. Write cv alone, or {{cv: {{folds: 10, loss: error}}}}.")
    for key in settings:
        _choice(key, ("folds", "loss"), "cv setting")
    folds = settings.get("folds", Penalty.folds)
    if not isinstance(folds, Real) or not 2 <= float(folds) <= MOST_FOLDS or float(folds) % 1:
        raise InputError(f"cv needs a whole number of folds, 2 or more and at most {MOST_FOLDS:,}, not {folds!r}.")
    loss = _choice(settings.get("loss", Penalty.loss), CV_LOSSES, "cv loss")
    return Penalty("cv", folds=int(float(folds)), loss=loss)
