"""Independent features from one exponential family: the models under which naive Bayes is right."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.model import Model
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError

_LARGEST_EFFECT = 30.0
_LARGEST_MEAN = 1e6
_MOST_CELLS = 2**20


class ProductModel(Model):
    """Feature j of class y has density h(x) exp(θ_yj x − A(θ_yj)), with θ = base ∓ effect / 2 on the first s.

    A subclass passes A as ``log_partition``, which works entry by entry, and sets ``means``.

    Attributes
    ----------
    natural : θ, (2, p).
    means : A'(θ), (2, p).
    """

    theory = "independent"
    means: Floats

    def __init__(
        self, p: int, s: int, log_partition: Callable[[Floats], Floats], *, base: float, effect: float, prior: float
    ) -> None:
        super().__init__(p, s, prior=prior)
        if not abs(effect) <= _LARGEST_EFFECT:
            raise InputError(
                f"effect is {effect}. It is a difference on the log scale: choose a value within ±{_LARGEST_EFFECT:g}."
            )
        difference = np.zeros(p)
        difference[:s] = effect
        self.difference = difference
        self.natural = base + np.outer([-0.5, 0.5], difference)
        partitions = log_partition(self.natural)
        self.bayes_rule = LinearRule(difference, self.prior_log_odds + float((partitions[0] - partitions[1]).sum()))


class Bernoulli(ProductModel):
    """Classes with p independent features that are 0 or 1, of which s differ.

    Parameters
    ----------
    effect : the size of the signal: the log odds ratio of each feature that differs.
    rate : the chance that any other feature is 1.
    """

    family = "bernoulli"
    statistics = "counts"

    def __init__(self, p: int, s: int, *, effect: float = 1.0, rate: float = 0.5, prior: float = 0.5) -> None:
        if not 0 < rate < 1:
            raise InputError(f"rate is {rate}. It is the chance that a feature is 1: choose a value between 0 and 1.")
        super().__init__(p, s, partial(np.logaddexp, 0.0), base=math.log(rate / (1 - rate)), effect=effect, prior=prior)
        self.means = 1 / (1 + np.exp(-self.natural))

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return (rng.random((rows, self.p)) < self.means[label]).astype(np.float64)

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The distinct rows and their counts, by splitting every occupied cell on one feature after another."""
        if min(rows, 2**self.p) > _MOST_CELLS:
            raise InputError(
                f"{rows} rows of {self.p} binary features fall in too many cells to count. "
                f"Choose p of at most {_MOST_CELLS.bit_length() - 1}, or a smaller n."
            )
        cells, counts = np.zeros((1, self.p), dtype=bool), np.array([rows])
        for column, chance in enumerate(self.means[label]):
            ones = rng.binomial(counts, chance)
            divided = (ones > 0) & (ones < counts)
            zeros, zero_counts = cells[divided], (counts - ones)[divided]
            cells[:, column] = ones > 0
            counts = np.where(ones > 0, ones, counts)
            if divided.any():
                cells, counts = np.concatenate([cells, zeros]), np.concatenate([counts, zero_counts])
        return cells.astype(np.float64), counts.astype(np.float64)


class Poisson(ProductModel):
    """Classes with p independent Poisson counts, of which s differ.

    Parameters
    ----------
    effect : the size of the signal: the logarithm of the ratio of the means, for each feature that differs.
    rate : the mean of any other feature.
    """

    family = "poisson"
    statistics = "means"

    def __init__(self, p: int, s: int, *, effect: float = 0.5, rate: float = 2.0, prior: float = 0.5) -> None:
        if not rate > 0:
            raise InputError(f"rate is {rate}. It is the mean of a count: choose a positive number.")
        super().__init__(p, s, np.exp, base=math.log(rate), effect=effect, prior=prior)
        self.means = np.exp(self.natural)
        if self.means.max() > _LARGEST_MEAN:
            raise InputError(f"a mean count is {self.means.max():.3g}, above {_LARGEST_MEAN:g}. Lower rate or effect.")

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return rng.poisson(self.means[label], (rows, self.p)).astype(np.float64)

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return rng.poisson(rows * self.means[label], (1, self.p)) / rows, np.array([float(rows)])
