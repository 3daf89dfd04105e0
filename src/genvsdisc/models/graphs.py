"""The graphs of the network models."""

from math import ceil, isfinite, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError, require

GRAPHS = ("chain", "grid", "hub", "random")


def class_adjacencies(
    graph: str, p: int, s: int, edge_factor: float, hub_size: int, mean_degree: float, graph_seed: int
) -> Floats:
    """Return both classes' adjacency matrices, of which the second has ``edge_factor`` on s edges."""
    if graph_seed < 0:
        raise InputError(f"graph_seed is {graph_seed}. Choose a whole number, 0 or more.")
    if not isfinite(edge_factor) or edge_factor == 1:
        raise InputError(f"edge_factor is {edge_factor}. Choose a finite number other than 1; for no change, s: 0.")
    edges = graph_edges(graph, p, hub_size=hub_size, mean_degree=mean_degree, seed=graph_seed)
    if not 0 <= s <= len(edges):
        raise InputError(
            f"s is {s}, but this {graph} graph with p = {p} has {len(edges)} edges to change. "
            f"Choose s from 0 to {len(edges)}, or a larger graph."
        )
    # The changed edges are evenly spaced from the first.
    changed = edges[np.arange(s) * (len(edges) + 1) // max(s, 1)]
    upper = np.zeros((2, p, p))
    upper[:, edges[:, 0], edges[:, 1]] = 1.0
    upper[1, changed[:, 0], changed[:, 1]] += edge_factor - 1
    return upper + upper.mT


def graph_edges(graph: str, p: int, *, hub_size: int, mean_degree: float, seed: int) -> Ints:
    """Return the edges (j, k) with j < k, in lexicographic order, as an (edges, 2) array."""
    require([graph], GRAPHS, "unknown graph")
    if graph == "chain":
        pairs = [(j, j + 1) for j in range(p - 1)]
    elif graph == "grid":
        width = ceil(sqrt(p))
        pairs = [(j, j + 1) for j in range(p - 1) if (j + 1) % width] + [(j, j + width) for j in range(p - width)]
    elif graph == "hub":
        if hub_size < 2:
            raise InputError(f"hub_size is {hub_size}. It counts a hub and its leaves: choose 2 or more.")
        pairs = [(j - j % hub_size, j) for j in range(p) if j % hub_size]
    else:
        pairs = _random_pairs(p, mean_degree, seed)
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)


def _random_pairs(p: int, mean_degree: float, seed: int) -> list[tuple[int, int]]:
    """Uniform among graphs with this many edges. For one seed, a denser graph contains the sparser ones."""
    if not 0 <= mean_degree <= p - 1:
        raise InputError(f"mean_degree is {mean_degree}. With p = {p}, choose a value from 0 to {p - 1}.")
    first, second = np.triu_indices(p, 1)
    chosen = np.random.default_rng([seed, 1]).permutation(len(first))[: round(p * mean_degree / 2)]
    return list(zip(first[chosen].tolist(), second[chosen].tolist(), strict=True))
