"""Two Ising models that differ in a few edges."""

from functools import cached_property
from math import isfinite
from typing import ClassVar, Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.graphs import class_adjacencies
from genvsdisc.models.model import Model
from genvsdisc.models.spins import MOST_LISTED, ForestSpins, GibbsSpins, ListedSpins, forest_parents
from genvsdisc.rules import QuadraticRule
from genvsdisc.settings.errors import InputError

_LARGEST_COUPLING = 10.0
_BRIDGE_ROWS = 4096


class Ising(Model):
    """p(x) ∝ exp(Σ_{j<k} θ_jk x_j x_k) on ±1, where θ is ``coupling`` on a graph and the classes differ in s edges.

    ``difference`` is θ₀ − θ₁, the D of the log-odds c − xᵀDx/2, as for a Gaussian network. Every draw is exact.

    Parameters
    ----------
    graph : the edges of class 0.
    coupling : θ on each edge. A positive one makes neighbours agree.
    edge_factor : what class 1 multiplies the s changed edges by; −1 flips their sign and 0 removes them.
    hub_size : nodes in each star of a ``hub`` graph.
    mean_degree : of a ``random`` graph.
    graph_seed : for the ``random`` graph, which stays the same for every seed of a study.

    Attributes
    ----------
    couplings : θ, (2, p, p).
    changed_edges : (s, 2).
    spins : the law of each class.
    """

    quadratic = True
    implied_options: ClassVar = {"features": "quadratic", "assume_centered": True}
    holds_matrices = True
    difference: Floats

    def __init__(
        self,
        p: int,
        s: int,
        *,
        graph: Literal["chain", "grid", "hub", "random"] = "chain",
        coupling: float = 0.25,
        edge_factor: float = -1.0,
        hub_size: int = 20,
        mean_degree: float = 3.0,
        graph_seed: int = 0,
        prior: float = 0.5,
    ) -> None:
        super().__init__(p, s, prior=prior)
        adjacencies, self.changed_edges = class_adjacencies(graph, p, s, edge_factor, hub_size, mean_degree, graph_seed)
        if not (isfinite(coupling) and 0 < abs(coupling) * max(1, abs(edge_factor)) <= _LARGEST_COUPLING):
            raise InputError(
                f"coupling is {coupling}. Choose a number other than 0 that is within ±{_LARGEST_COUPLING:g}, also "
                "when multiplied by edge_factor."
            )
        self.couplings = coupling * adjacencies
        self.difference = self.couplings[0] - self.couplings[1]
        self.spins: list[ForestSpins] | list[ListedSpins] | list[GibbsSpins]
        if (parents := forest_parents(adjacencies[0])) is not None:
            self.spins = [ForestSpins(theta, parents) for theta in self.couplings]
        elif p <= MOST_LISTED:
            self.spins = [ListedSpins(theta) for theta in self.couplings]
        else:
            self.spins = [GibbsSpins(theta) for theta in self.couplings]

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return self.spins[label].draw(rows, rng)

    @cached_property
    def bayes_rule(self) -> QuadraticRule:  # type: ignore[override]
        zero, one = self.spins
        if isinstance(zero, GibbsSpins) or isinstance(one, GibbsSpins):
            return QuadraticRule(self.difference, self.prior_log_odds + self._bridge())
        return QuadraticRule(self.difference, self.prior_log_odds + zero.log_partition - one.log_partition)

    def _bridge(self) -> float:
        """log(Z₀/Z₁) by Bennett's method: the intercept at which the true odds make the classes equally common."""
        rows = np.vstack([self.draw(label, _BRIDGE_ROWS, np.random.default_rng(label)) for label in (0, 1)])
        scores = QuadraticRule(self.difference, 0.0).decision(rows)
        low, high = -scores.max(), -scores.min()
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (low, middle) if np.tanh((scores + middle) / 2).mean() > 0 else (middle, high)
        return float(middle)
