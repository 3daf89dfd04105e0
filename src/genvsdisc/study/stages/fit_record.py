"""A fit as a stored record, and back."""

from typing import Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, QuadraticRule

_DETAIL = "detail_"


def fit_to_record(fit: Fit) -> dict[str, Any]:
    """The estimate and the details, with the rule if it is linear or quadratic."""
    numbers: dict[str, Any] = {"difference": fit.difference} | {_DETAIL + k: v for k, v in fit.details.items()}
    if isinstance(fit.rule, LinearRule | QuadraticRule):
        numbers |= {f"rule_{name}": value for name, value in vars(fit.rule).items()}
    arrays = {name: np.asarray(value, np.float64) for name, value in numbers.items() if value is not None}
    if any(not np.isfinite(array).all() for name, array in arrays.items() if name.startswith("rule_")):
        raise ValueError("the fitted rule has coefficients that are not finite")
    return {name: array if array.ndim else float(array) for name, array in arrays.items()}


def fit_from_record(record: dict[str, Any]) -> Fit:
    parts = {name.removeprefix("rule_"): value for name, value in record.items() if name.startswith("rule_")}
    rule = (QuadraticRule if "matrix" in parts else LinearRule)(**parts) if parts else None
    details = {name.removeprefix(_DETAIL): value for name, value in record.items() if name.startswith(_DETAIL)}
    return Fit(rule, record.get("difference"), record["penalty"], record["status"], record["message"], details)


def outcome(record: dict[str, Any]) -> dict[str, Any]:
    """The columns that metrics.csv takes from the fit stage."""
    return {name: record[name] for name in ("status", "penalty", "fit_seconds", "message")}
