"""A fit as a stored record, and back."""

from typing import Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.rules import LinearRule, QuadraticRule

DETAIL = "detail_"


def scalar_details(fit: Fit) -> dict[str, float]:
    return {DETAIL + name: value for name, value in fit.details.items() if isinstance(value, float)}


def fit_to_record(fit: Fit) -> dict[str, Any]:
    """The estimate and the details, with the rule if it is linear or quadratic."""
    numbers: dict[str, Any] = {"difference": fit.difference} | {DETAIL + k: v for k, v in fit.details.items()}
    if isinstance(fit.rule, LinearRule | QuadraticRule):
        numbers |= {f"rule_{name}": value for name, value in vars(fit.rule).items()}
    arrays = {name: np.asarray(value, np.float64) for name, value in numbers.items() if value is not None}
    return {name: array if array.ndim else float(array) for name, array in arrays.items()}


def fit_from_record(record: dict[str, Any]) -> Fit:
    parts = {name.removeprefix("rule_"): value for name, value in record.items() if name.startswith("rule_")}
    rule = (QuadraticRule if "matrix" in parts else LinearRule)(**parts) if parts else None
    details = {name.removeprefix(DETAIL): value for name, value in record.items() if name.startswith(DETAIL)}
    return Fit(rule, record.get("difference"), record["penalty"], record["status"], record["message"], details)
