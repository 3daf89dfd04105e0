"""The true loss of a candidate, by which ``penalty: oracle`` chooses."""

from collections.abc import Callable
from math import inf

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.evaluation.risk.rule_error import rule_error
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.settings.errors import InputError


def judge(target: str, fresh: FreshRows) -> Callable[[Fit], float]:
    truth = fresh.model.difference

    def error(fit: Fit) -> float:
        return inf if fit.rule is None else rule_error(fit.rule, fresh)[0]

    def l2_error(fit: Fit) -> float:
        if fit.difference is None or fit.status == "separated":
            return inf
        if truth is None or truth.shape != fit.difference.shape:
            raise InputError("this model has no true difference of the estimate's shape. Use {oracle: error}.")
        return float(np.linalg.norm(fit.difference - truth))

    return error if target == "error" else l2_error
