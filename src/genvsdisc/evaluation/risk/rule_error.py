"""The 0-1 error of a rule under a model: exact where there is a formula, and otherwise on fresh rows."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.evaluation.risk.exact_error import exact_error
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.rules import Rule


def rule_error(rule: Rule, fresh: FreshRows) -> tuple[float, float]:
    """The error and its standard error, which is 0 where it is exact."""
    exact = exact_error(fresh.model, rule)
    return sampled_error(fresh.decisions(rule), fresh) if exact is None else (float(exact), 0.0)


def sampled_error(decisions: Floats, fresh: FreshRows) -> tuple[float, float]:
    mistakes = fresh.mistakes(decisions)
    shares, rates = fresh.shares, mistakes.mean(axis=1)
    return float(shares @ rates), float(np.sqrt(shares**2 @ (rates * (1 - rates)) / mistakes.shape[1]))
