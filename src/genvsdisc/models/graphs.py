"""The graphs of the Gaussian Markov random field."""

from math import ceil, sqrt

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError, suggest

GRAPHS = ("chain", "grid", "hub", "random")


def graph_edges(graph: str, p: int, *, hub_size: int, mean_degree: float, seed: int) -> Ints:
    """The edges (j, k) with j < k, in lexicographic order, as an (edges, 2) array."""
    if graph == "chain":
        pairs = [(j, j + 1) for j in range(p - 1)]
    elif graph == "grid":
        width = ceil(sqrt(p))
        pairs = [(j, j + 1) for j in range(p - 1) if (j + 1) % width] + [(j, j + width) for j in range(p - width)]
    elif graph == "hub":
        if hub_size < 2:
            raise InputError(f"hub_size is {hub_size}. It counts a hub and its leaves: choose 2 or more.")
        pairs = [(j - j % hub_size, j) for j in range(p) if j % hub_size]
    elif graph == "random":
        pairs = _random_pairs(p, mean_degree, seed)
    else:
        raise InputError(f"unknown graph {graph!r}. {suggest(graph, GRAPHS)}")
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)


def _random_pairs(p: int, mean_degree: float, seed: int) -> list[tuple[int, int]]:
    """Uniform among graphs with this many edges. For one seed, a denser graph contains the sparser ones."""
    if not 0 <= mean_degree <= p - 1:
        raise InputError(f"mean_degree is {mean_degree}. With p = {p}, choose a value from 0 to {p - 1}.")
    first, second = np.triu_indices(p, 1)
    chosen = np.random.default_rng([seed, 1]).permutation(len(first))[: round(p * mean_degree / 2)]
    return list(zip(first[chosen].tolist(), second[chosen].tolist(), strict=True))


def spread_edges(edges: Ints, count: int) -> Ints:
    """``count`` of the edges, evenly spaced from the first."""
    return edges[np.arange(count) * (len(edges) + 1) // max(count, 1)]
