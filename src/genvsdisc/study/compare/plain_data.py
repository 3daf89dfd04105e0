"""Dataclasses of numbers as a JSON layout and some arrays, and back. Reading runs no code that the data names."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from genvsdisc.core.lazy import load

# The keys and the classes' fields are part of the stored format. Only the paths may change.
_KINDS = {
    "linear rule": "rules.LinearRule",
    "quadratic rule": "rules.QuadraticRule",
    "centred quadratic rule": "rules.CentredQuadraticRule",
    "class quadratic rule": "rules.ClassQuadraticRule",
    "neutral linear rule": "methods.naive_bayes.NeutralLinearRule",
    "naive Bayes rule": "methods.naive_bayes.NaiveBayesRule",
    "presence rule": "methods.naive_bayes.PresenceRule",
    "rescaled rule": "methods.refit.RescaledRule",
    "evidence": "methods.naive_bayes.Evidence",
    "coding": "tables.preparation.Coding",
    "correction": "tables.correction.Correction",
    "size factors": "tables.correction.SizeFactors",
    "depth trend": "tables.correction.DepthTrend",
    "adjustment": "tables.adjustment.Adjustment",
    "covariate coding": "tables.adjustment.CovariateCoding",
    "design": "tables.table.Design",
    "template": "tables.table.Template",
    "extent": "tables.distribution.Extent",
    "imputer": "tables.distribution.Imputer",
    "calibration": "analysis.verdict.calibration.Calibration",
    "operating point": "analysis.verdict.calibration.OperatingPoint",
}
_NAMES = {f"genvsdisc.{path}": name for name, path in _KINDS.items()}
LAYOUT = "layout"


class NotPlainError(TypeError):
    """A value is not plain data. The argument is the import path of its class."""


def flatten(whole: object) -> dict[str, Any]:
    """Return ``LAYOUT``, which is text, and the arrays that it names, ``layout_0`` and so on."""
    arrays: dict[str, Any] = {}

    def lay_out(value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if isinstance(value, np.ndarray | np.generic | float) and np.asarray(value).dtype.kind in "bif":
            arrays[name := f"{LAYOUT}_{len(arrays)}"] = np.asarray(value)
            return {"array": name}
        if isinstance(value, list | tuple):
            return [lay_out(item) for item in value]
        if isinstance(value, dict):
            return {"pairs": lay_out(list(value.items()))}
        if (path := f"{type(value).__module__}.{type(value).__qualname__}") not in _NAMES:
            raise NotPlainError(path)
        return {"kind": _NAMES[path], "fields": {f.name: lay_out(getattr(value, f.name)) for f in fields(value)}}

    return {LAYOUT: json.dumps(lay_out(whole))} | arrays


def rebuild(flat: Mapping[str, Any]) -> Any:
    """Undo ``flatten``."""

    def build(layout: Any) -> Any:
        if isinstance(layout, list):
            return [build(item) for item in layout]
        if not isinstance(layout, dict):
            return layout
        if "array" in layout:
            array = np.asarray(flat[layout["array"]])
            return array if array.ndim else array.item()
        if "pairs" in layout:
            return dict(build(layout["pairs"]))
        kind = load(f"genvsdisc.{_KINDS[layout['kind']]}")
        return kind(**{name: build(value) for name, value in layout["fields"].items()})

    return build(json.loads(flat[LAYOUT]))
