"""Two Gaussian Markov random fields that differ in a few edges."""

from math import floor, isfinite, log10, sqrt
from typing import ClassVar, Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.graphs import class_adjacencies
from genvsdisc.models.model import GaussianModel
from genvsdisc.rules import QuadraticRule
from genvsdisc.settings.errors import InputError

# The default rho, as a share of the value at which the graph stops being positive definite.
DEFAULT_COUPLING = 0.96
SMALLEST_EIGENVALUE = 1e-10


class GMRF(GaussianModel):
    """Gaussian networks (Markov random fields) on p features with means of zero, which differ in s edges.

    They are N(0, Θ⁻¹) with Θ = I + rho·A + dense_strength·UUᵀ. A is the graph, and U has random orthonormal columns.

    Parameters
    ----------
    graph : the shape of the first class's network.
    rho : the strength of each edge, as an entry of the precision matrix. By default it is a strong one that suits the
        graph: 0.48 on a chain, 0.24 on a grid.
    edge_factor : what the second class multiplies the s changed edges by; −1 flips their sign and 0 removes them.
    dense_rank : the rank of a dense part that both networks share. At 0 the networks are sparse.
    dense_strength : the size of the dense part, as its eigenvalues.
    hub_size : the number of nodes in each star of a ``hub`` graph.
    mean_degree : the mean number of a node's neighbours in a ``random`` graph.
    graph_seed : the seed of the dense part and of a ``random`` graph, which stay the same throughout a study.

    Attributes
    ----------
    precisions : (2, p, p).
    """

    statistics = "scatter"
    quadratic = True
    implied_options: ClassVar = {"features": "quadratic", "assume_centered": True}
    holds_matrices = True
    theory = "networks"
    difference: Floats
    covariances: tuple[Floats, Floats]

    def __init__(
        self,
        p: int,
        s: int,
        *,
        graph: Literal["chain", "grid", "hub", "random"] = "chain",
        rho: float | None = None,
        edge_factor: float = -1.0,
        dense_rank: int = 0,
        dense_strength: float = 30.0,
        hub_size: int = 20,
        mean_degree: float = 3.0,
        graph_seed: int = 0,
        prior: float = 0.5,
    ) -> None:
        super().__init__(p, s, prior=prior)
        adjacencies = class_adjacencies(graph, p, s, edge_factor, hub_size, mean_degree, graph_seed)
        shared = np.eye(p) + _dense_part(p, dense_rank, dense_strength, graph_seed)
        self.rho = _default_rho(graph, adjacencies[0]) if rho is None else rho
        self.precisions = shared + self.rho * adjacencies
        if not isfinite(self.rho) or np.linalg.eigvalsh(self.precisions).min() < SMALLEST_EIGENVALUE:
            low, high = _admissible_rho(shared, adjacencies)
            raise InputError(
                f"rho is {self.rho:g}, so the precision matrices of this {graph} graph (p = {p}, s = {s}) are not "
                f"positive definite. Choose rho between {low:g} and {high:g}."
            )

        # With Θ = LLᵀ, the rows z L⁻¹ have covariance Θ⁻¹.
        factors = np.linalg.cholesky(self.precisions)
        self._roots = np.linalg.inv(factors)
        self.covariances = (self._roots[0].T @ self._roots[0], self._roots[1].T @ self._roots[1])
        self.means = np.zeros((2, p))
        self.difference = self.rho * (adjacencies[1] - adjacencies[0]) + 0.0
        half_log_dets = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        self.bayes_rule = QuadraticRule(self.difference, self.prior_log_odds + float(np.diff(half_log_dets)[0]))

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((rows, self.p)) @ self._roots[label]

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Bartlett's factor of a Wishart matrix: min(rows, p) weighted rows with the scatter of ``rows`` real ones."""
        rank = min(rows, self.p)
        factor = np.triu(rng.standard_normal((rank, self.p)), 1)
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(float(rows) - np.arange(rank))))
        weight = rows / rank
        return factor @ self._roots[label] / sqrt(weight), np.full(rank, weight)


def _dense_part(p: int, rank: int, strength: float, seed: int) -> Floats:
    if not 0 <= rank <= p:
        raise InputError(f"dense_rank is {rank}. With p = {p}, choose a rank from 0 to {p}.")
    if not 0 <= strength < np.inf:
        raise InputError(f"dense_strength is {strength}. Choose a finite number, 0 or more.")
    directions = np.linalg.qr(np.random.default_rng(seed).standard_normal((p, rank)))[0]
    return strength * (directions @ directions.T)


def _default_rho(graph: str, adjacency: Floats) -> float:
    # Chains and grids take the radius of the infinite lattice, so that sweeping p leaves rho alone.
    radius = {"chain": 2.0, "grid": 4.0}.get(graph) or max(float(np.linalg.eigvalsh(adjacency)[-1]), 1.0)
    return DEFAULT_COUPLING / radius


def _admissible_rho(shared: Floats, adjacencies: Floats) -> tuple[float, float]:
    """Return the range that keeps shared + rho·A positive definite in both classes, rounded inwards to four digits."""
    whitening = np.linalg.inv(np.linalg.cholesky(shared))
    eigenvalues = np.linalg.eigvalsh(whitening @ adjacencies @ whitening.T)

    def limit(eigenvalue: float) -> float:
        if eigenvalue <= 0:
            return np.inf
        unit = 10.0 ** (floor(-log10(eigenvalue)) - 3)
        return floor((1 - 1e-8) / eigenvalue / unit) * unit

    return -limit(eigenvalues.max()), limit(-eigenvalues.min())
