"""Two Ising models that differ in a few edges, with three exact ways to draw from them."""

from functools import cached_property
from math import isfinite
from typing import ClassVar, Literal

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.models.graphs import class_adjacencies
from genvsdisc.models.model import Model
from genvsdisc.rules import QuadraticRule
from genvsdisc.settings.errors import InputError

_LARGEST_COUPLING = 10.0
_BRIDGE_ROWS = 4096
MOST_LISTED = 20
# Sweeps within which a trial of the Gibbs sampler must forget its start, and within which every later draw must.
_TRIAL_SWEEPS, _MOST_SWEEPS = 2**8, 2**14


class Ising(Model):
    """Ising networks on p features that are −1 or 1, which differ in s edges.

    They have p(x) ∝ exp(Σ_{j<k} θ_jk x_j x_k). ``difference`` is θ₀ − θ₁, the D of the log-odds c − xᵀDx/2, as for a
    Gaussian network. Every draw is exact.

    Parameters
    ----------
    graph : the shape of the first class's network.
    coupling : the strength of each edge. A positive one makes neighbours agree.
    edge_factor : what the second class multiplies the s changed edges by; −1 flips their sign and 0 removes them.
    hub_size : the number of nodes in each star of a ``hub`` graph.
    mean_degree : the mean number of a node's neighbours in a ``random`` graph.
    graph_seed : the seed of a ``random`` graph, which stays the same throughout a study.

    Attributes
    ----------
    couplings : θ, (2, p, p).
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
        adjacencies = class_adjacencies(graph, p, s, edge_factor, hub_size, mean_degree, graph_seed)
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


def forest_parents(adjacency: Floats) -> Ints | None:
    """Return each node's parent, with a root as its own; None if the graph has a cycle."""
    parents = np.full(len(adjacency), -1)
    # A depth-first search, in which a node that no earlier tree has reached becomes a root.
    waiting = [(root, root) for root in reversed(range(len(adjacency)))]
    while waiting:
        node, parent = waiting.pop()
        if parents[node] < 0:
            parents[node] = parent
            waiting += [(child, node) for child in np.flatnonzero(adjacency[node]).tolist()]
    links = np.count_nonzero(parents != np.arange(len(parents)))
    return parents if 2 * links == np.count_nonzero(adjacency) else None


class ForestSpins:
    """A node's bond is its spin times its parent's, or a root's own spin. The bonds are independent.

    Attributes
    ----------
    agreement : the chance that each bond is +1.
    ancestry : (p, p); a spin is the product of the bonds in its row.
    """

    def __init__(self, theta: Floats, parents: Ints) -> None:
        nodes = np.arange(len(theta))
        strengths = theta[nodes, parents]
        self.agreement = (1 + np.tanh(strengths)) / 2
        self.log_partition = float(np.logaddexp(strengths, -strengths).sum())
        self.ancestry, above = np.eye(len(theta), dtype=bool), nodes
        while (parents[above] != above).any():
            above = parents[above]
            self.ancestry[nodes, above] = True

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        return _products(rng.random((rows, len(self.agreement))) >= self.agreement, self.ancestry)


class ListedSpins:
    """The chance of each of the 2^p states, in the order of ``product_sums``."""

    def __init__(self, theta: Floats) -> None:
        first, second = np.nonzero(np.triu(theta))
        self.ancestry = np.eye(len(theta), dtype=bool)
        energies = product_sums(self.ancestry[first] ^ self.ancestry[second], theta[first, second])
        odds = np.exp(energies - energies.max())
        self.chances, self.log_partition = odds / odds.sum(), float(np.log(odds.sum()) + energies.max())
        self._cumulative = np.cumsum(self.chances)[:-1]

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        states = np.searchsorted(self._cumulative, rng.random(rows), side="right")
        return 1.0 - 2.0 * _bits(states, len(self.ancestry))


class GibbsSpins:
    """A Gibbs sampler run from the past (Propp and Wilson 1996), from all starting states at once.

    A spin is 0 while it still depends on the start. Once none does, the draw is exact, with no burn-in to judge.
    """

    def __init__(self, theta: Floats) -> None:
        colours = np.full(len(theta), -1)
        for node, row in enumerate(theta):
            colours[node] = min(set(range(len(theta))) - set(colours[row != 0].tolist()))
        # Nodes of one colour share no edge, and are updated together.
        groups = [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]
        self.p, self.groups = len(theta), [(nodes, 2 * theta[nodes], 2 * np.abs(theta[nodes])) for nodes in groups]
        self.sweeps = 2
        self.sweeps = self._from_the_past(64, 0, _TRIAL_SWEEPS)[1]

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        return self._from_the_past(rows, int(rng.integers(2**63)), _MOST_SWEEPS)[0]

    def _from_the_past(self, rows: int, seed: int, most: int) -> tuple[Floats, int]:
        sweeps = self.sweeps
        while sweeps <= most:
            spins = np.zeros((self.p, rows))
            # An earlier start meets the same random numbers in the sweeps that it shares with a later one.
            for age in range(sweeps, 0, -1):
                noise, unsettled = np.random.default_rng([seed, age]).logistic(size=spins.shape), not spins.all()
                for nodes, pulls, strengths in self.groups:
                    lead, reach = pulls @ spins - noise[nodes], strengths @ (spins == 0) if unsettled else 0.0
                    spins[nodes] = 1.0 * (lead > reach) - (lead <= -reach)
            if spins.all():
                return np.ascontiguousarray(spins.T), sweeps
            sweeps *= 2
        raise InputError(
            f"the Gibbs sampler still depends on its start after {most} sweeps, so its draws could not be trusted. "
            f"Lower coupling or the graph's degree, or choose a chain, a hub, or p of at most {MOST_LISTED}."
        )


def product_sums(sets: Bools, coefficients: Floats) -> Floats:
    """Σ_m coefficients[m]·Π_{i in sets[m]} z_i for every z in {±1}^k. Bit i of the position is 1 where z_i is −1."""
    half = sets.shape[1] // 2
    low, high = (
        _products(_bits(np.arange(2 ** part.shape[1]), part.shape[1]), part) for part in np.hsplit(sets, [half])
    )
    return ((high * coefficients) @ low.T).ravel()


def _bits(numbers: Ints, count: int) -> Bools:
    return (numbers[:, None] >> np.arange(count)) & 1 == 1


def _products(negative: Bools, sets: Bools) -> Floats:
    """Return the product over each set, for each row of signs."""
    return 1.0 - 2.0 * ((negative.astype(np.float32) @ sets.T.astype(np.float32)).astype(np.int64) & 1)
