"""Learning from rows without a class by expectation-maximisation (Nigam, McCallum, Thrun and Mitchell 2000)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import stacked
from genvsdisc.methods.moments import row_weights
from genvsdisc.rules import log_probabilities

_MOST_STEPS = 300
# It has converged when no row's probabilities move by more than this.
_TOLERANCE = 1e-3


def with_unlabelled(fit: Fit, refit: Callable[[Sample], Fit], sample: Sample) -> Fit:
    """Go on from the ``fit`` to the labelled rows. Return the last step's fit, with the number of steps as a detail.

    An unlabelled row enters once for each class, with that class's probability as its weight.
    """
    classes, rows = sample.classes, sample.unlabelled.shape[0]
    if not rows:
        return fit
    X = stacked([sample.X, *[sample.unlabelled] * classes])
    y, chances = np.concatenate([sample.y, np.repeat(np.arange(classes), rows)]), np.full((rows, classes), np.inf)
    steps = 0
    while fit.rule is not None and steps < _MOST_STEPS:
        previous, chances = chances, np.exp(log_probabilities(fit.rule.decision(sample.unlabelled)))
        if np.abs(chances - previous).max() < _TOLERANCE:
            break
        weights = np.concatenate([row_weights(sample), np.maximum(chances.T.ravel(), 1e-12)])
        fit = refit(Sample(X, y, weights, sample.families))
        steps += 1
    if steps == _MOST_STEPS and fit.status == "ok":
        fit = replace(fit, status="not_converged", message=f"EM was stopped after {steps} steps.")
    return replace(fit, details=fit.details | {"em_steps": float(steps)})
