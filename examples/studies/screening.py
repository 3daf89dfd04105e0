"""A metric of your own: a function of the fit, fresh rows, and the model."""

import numpy as np


def sensitivity(fit, test, model):
    """The share of class 1 that scores above 95% of class 0."""
    scores = fit.rule.decision(test.X)
    return np.mean(scores[test.y == 1] > np.quantile(scores[test.y == 0], 0.95))


sensitivity.better = "higher"
