"""Learning from rows without a class by expectation-maximisation (Nigam, McCallum, Thrun and Mitchell 2000)."""

from collections.abc import Callable, Iterator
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


def em_steps(fit: Fit, refit: Callable[[Sample], Fit], sample: Sample) -> Iterator[Fit]:
    """Yield the fit after each step, starting from the ``fit`` to the labelled rows.

    An unlabelled row enters once for each class, with that class's probability as its weight.
    """
    classes, rows = sample.classes, sample.unlabelled.shape[0]
    X = stacked([sample.X, *[sample.unlabelled] * classes])
    y, chances = np.concatenate([sample.y, np.repeat(np.arange(classes), rows)]), np.full((rows, classes), np.inf)
    while fit.rule is not None:
        previous, chances = chances, np.exp(log_probabilities(fit.rule.decision(sample.unlabelled)))
        if np.abs(chances - previous).max() < _TOLERANCE:
            return
        weights = np.concatenate([row_weights(sample), np.maximum(chances.T.ravel(), 1e-12)])
        yield (fit := refit(Sample(X, y, weights, sample.families)))


def with_unlabelled(fit: Fit, refit: Callable[[Sample], Fit], sample: Sample) -> Fit:
    """Return the last step's fit, with the number of steps as a detail."""
    if not sample.unlabelled.shape[0]:
        return fit
    steps, last = 0, fit
    for steps, last in zip(range(1, _MOST_STEPS + 1), em_steps(fit, refit, sample), strict=False):  # noqa: B007
        pass
    if steps == _MOST_STEPS and last.status == "ok":
        last = replace(last, status="not_converged", message=f"EM was stopped after {steps} steps.")
    return replace(last, details=last.details | {"em_steps": float(steps)})
