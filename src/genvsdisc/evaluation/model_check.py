"""Hold a user's model to its own formula for the error."""

import numpy as np

from genvsdisc.evaluation.risk.exact_error import exact_error
from genvsdisc.evaluation.risk.rule_error import sampled_error
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError

_STANDARD_ERRORS = 6


def check_exact_error(model: Model) -> None:
    """A subclass that draws otherwise than its parent would silently inherit the parent's exact errors."""
    (pilot,) = draw_samples(model, [256], [0])
    means = np.array([np.nan_to_num(pilot.X[pilot.y == label]).mean(axis=0) for label in (0, 1)])
    weights = means[1] - means[0]
    fresh = FreshRows(model, [0])
    nearest = LinearRule(weights, -float(weights @ means.mean(axis=0))) if pilot.classes == 2 else None
    for rule in filter(None, [model.bayes_rule, nearest]):
        if (exact := exact_error(model, rule)) is not None:
            sampled, se = sampled_error(fresh.decisions(rule), fresh)
            if abs(exact - sampled) > _STANDARD_ERRORS * (se + 1 / fresh.rows_per_class):
                raise InputError(
                    f"{type(model).__name__}'s formula gives a rule the error {exact:.3f}, but on its own draws the "
                    f"rule errs {sampled:.3f}. If it is no longer the population that its parent class describes, "
                    "subclass genvsdisc.Model instead; if it defines error(rule), correct that."
                )
