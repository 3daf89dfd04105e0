import re

import numpy as np
import pytest
from scipy import stats

from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.graphs import GRAPHS
from genvsdisc.settings.errors import InputError


def test_defaults_give_the_chain_and_the_dense_design():
    chain = np.eye(40) + 0.48 * (np.eye(40, k=1) + np.eye(40, k=-1))
    flipped = chain.copy()
    for j in (0, 10, 20, 30):
        flipped[j, j + 1] = flipped[j + 1, j] = -0.48
    U = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 10)))[0]
    for rank, shared in ((0, 0), (10, 30 * U @ U.T)):
        model = GMRF(40, 4, dense_rank=rank)
        np.testing.assert_allclose(model.precisions, [chain + shared, flipped + shared], atol=1e-13)
        np.testing.assert_array_equal(model.difference, flipped - chain)


@pytest.mark.parametrize("graph", GRAPHS)
def test_bayes_rule_is_the_log_density_ratio(graph):
    model = GMRF(12, 3, graph=graph, edge_factor=0.2, dense_rank=2, prior=0.3)
    X = np.random.default_rng(0).normal(size=(20, 12))
    zero, one = (stats.multivariate_normal(cov=np.linalg.inv(T)).logpdf(X) for T in model.precisions)
    np.testing.assert_allclose(model.bayes_rule.decision(X), one - zero + np.log(3 / 7), atol=1e-9)


@pytest.mark.parametrize(("graph", "edges", "degree"), [("chain", 24, 2), ("grid", 40, 4), ("hub", 23, 19)])
def test_graphs_have_their_shape(graph, edges, degree):
    linked = (GMRF(25, 0, graph=graph).precisions[0] - np.eye(25)) != 0
    assert (linked.sum() // 2, linked.sum(axis=0).max()) == (edges, degree)


def test_random_graph_depends_on_its_seed_alone():
    first, again, other = (GMRF(20, s, graph="random", graph_seed=seed) for s, seed in ((1, 0), (5, 0), (1, 1)))
    np.testing.assert_array_equal(first.precisions[0], again.precisions[0])
    assert ((first.precisions[0] != 0) != (other.precisions[0] != 0)).any()
    assert np.count_nonzero(np.triu(first.precisions[0], 1)) == 30


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_possible_s_changes_that_many_edges(graph):
    edges = np.count_nonzero(np.triu(GMRF(9, 0, graph=graph).precisions[0], 1))
    for s in range(edges + 1):
        assert np.count_nonzero(GMRF(9, s, graph=graph).difference) == 2 * s
    with pytest.raises(InputError, match=f"from 0 to {edges}"):
        GMRF(9, edges + 1, graph=graph)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("dense_rank", [0, 5])
def test_refusal_names_the_exact_range(graph, dense_rank):
    settings = {"graph": graph, "dense_rank": dense_rank}
    with pytest.raises(InputError, match="not positive definite") as refusal:
        GMRF(16, 2, rho=5.0, **settings)
    for limit in map(float, re.search(r"between (\S+) and (\S+)\.$", str(refusal.value)).groups()):
        assert np.linalg.eigvalsh(GMRF(16, 2, rho=limit, **settings).precisions).min() > 0
        with pytest.raises(InputError):
            GMRF(16, 2, rho=1.002 * limit, **settings)


@pytest.mark.parametrize(
    "setting",
    [
        {"graph": "ring"},
        {"rho": np.nan},
        {"dense_rank": 9},
        {"dense_strength": -1.0},
        {"edge_factor": 1.0},
        {"graph_seed": -1},
        {"graph": "hub", "hub_size": 1},
        {"graph": "random", "mean_degree": 8.0},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=list(setting)[-1]):
        GMRF(8, 1, **setting)


def test_rows_have_the_inverse_precision_as_covariance():
    model = GMRF(5, 2, rho=0.4)
    X = model.draw(1, 200_000, np.random.default_rng(0))
    np.testing.assert_allclose(X.T @ X / len(X), np.linalg.inv(model.precisions[1]), atol=0.03)


@pytest.mark.parametrize("n", [2, 5, 30, 10**12])
def test_statistics_are_wishart(n):
    model, rng = GMRF(5, 2, rho=0.4), np.random.default_rng(0)
    direction = np.array([1.0, -2.0, 0.5, 0.0, 3.0])
    draws = [model.draw_statistics(1, n, rng) for _ in range(2000)]
    forms = [weights @ (X @ direction) ** 2 for X, weights in draws]
    variance = direction @ np.linalg.solve(model.precisions[1], direction)
    assert stats.kstest(np.array(forms) / variance, stats.chi2(n).cdf).pvalue > 1e-3
    assert draws[0][1].sum() == pytest.approx(n)
    assert np.linalg.matrix_rank(draws[0][0]) == min(n, 5)
