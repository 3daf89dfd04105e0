"""The model of the paper's Figure 2 (Prasad, Niculescu-Mizil and Ravikumar 2017, section 6)."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.directions import about_mean, directions
from genvsdisc.models.model import GaussianModel, radial, with_tails
from genvsdisc.rules import LinearRule


class Isotropic(GaussianModel):
    """Normal classes with independent features of variance 1, whose means differ equally in s of the p features.

    They are N(centre ∓ v, I), where v is constant on the first s coordinates.

    Parameters
    ----------
    distance : the size of the signal: the distance between the class means, in standard deviations.
    centre : the mean of every feature, midway between the classes.
    classes : the number of classes. Beyond two, each is raised on its share of the s features.
    truth_seed : the seed from which the s features, and the size of each one's difference, are drawn at random.
    df : the degrees of freedom of heavy tails: the classes are multivariate t, with the same covariance.
    """

    statistics = "means"
    theory = "means"

    def __init__(
        self,
        p: int,
        s: int,
        *,
        distance: float = 2.0,
        centre: float = 1.0,
        prior: float = 0.5,
        classes: int = 2,
        truth_seed: int | None = None,
        df: float | None = None,
    ) -> None:
        super().__init__(p, s, prior=prior, classes=classes)
        self.difference = difference = directions(p, s, classes, distance, None, truth_seed)
        self.means = centre + about_mean(difference)
        # The classes lie equally far from their centre, so no intercept favours one.
        self.bayes_rule = LinearRule(difference.T, self.prior_log_odds - centre * difference.sum(axis=-1))
        with_tails(self, df)

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return radial(self, rng.standard_normal((rows, self.p)), rng) + self.means[label]

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return rng.standard_normal((1, self.p)) / np.sqrt(rows) + self.means[label], np.array([float(rows)])
