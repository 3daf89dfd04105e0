"""The model of the paper's Figure 2 (Prasad, Niculescu-Mizil and Ravikumar 2017, section 6)."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import LinearRule
from genvsdisc.models.model import GaussianModel
from genvsdisc.settings.errors import InputError


class Isotropic(GaussianModel):
    """N(centre ∓ v, I), where v is constant on the first s coordinates and the means lie ``distance`` apart."""

    statistics = "means"
    theory = "means"

    def __init__(self, p: int, s: int, *, distance: float = 2.0, centre: float = 1.0, prior: float = 0.5) -> None:
        super().__init__(p, s, prior=prior)
        if distance < 0:
            raise InputError(f"distance is {distance}. It is the length of μ₁ − μ₀: choose 0 or more.")
        difference = np.zeros(p)
        difference[:s] = distance / np.sqrt(max(s, 1))
        self.difference = difference
        self.means = centre + np.outer([-0.5, 0.5], difference)
        self.bayes_rule = LinearRule(difference, self.prior_log_odds - centre * difference.sum())

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((rows, self.p)) + self.means[label]

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return rng.standard_normal((1, self.p)) / np.sqrt(rows) + self.means[label], np.array([float(rows)])
