"""A model of your own: subclass Model, and say how to draw each class."""

from dataclasses import dataclass

import numpy as np

from genvsdisc import Model


class Laplace(Model):
    """Independent heavy-tailed features, the first s of which are shifted by ``shift`` in class 1."""

    def __init__(self, p: int, s: int, *, shift: float = 1.0, prior: float = 0.5):
        super().__init__(p, s, prior=prior)
        self.centres = np.zeros((2, p))
        self.centres[1, :s] = shift
        # Optional: with the best possible rule, the study reports excess error too.
        self.bayes_rule = LaplaceRule(self.centres, self.prior_log_odds)

    def draw(self, label, rows, rng):
        return rng.laplace(self.centres[label], size=(rows, self.p))


@dataclass(frozen=True)
class LaplaceRule:
    """A rule is anything whose ``decision`` gives the log-odds of class 1."""

    centres: np.ndarray
    prior_log_odds: float

    def decision(self, X):
        return self.prior_log_odds + (np.abs(X - self.centres[0]) - np.abs(X - self.centres[1])).sum(axis=1)
