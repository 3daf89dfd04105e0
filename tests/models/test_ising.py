from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import binom, chisquare

from genvsdisc.evaluation.error import exact_error
from genvsdisc.models import ising
from genvsdisc.models.ising import ForestSpins, GibbsSpins, Ising, ListedSpins
from genvsdisc.rules import LinearRule, QuadraticRule
from genvsdisc.settings.errors import InputError


def by_brute_force(model):
    """Every state, and its log-probability in each class."""
    states = np.array(list(product([-1.0, 1.0], repeat=model.p)))
    energies = np.einsum("ij,yjk,ik->yi", states, model.couplings, states) / 2
    return states, energies - logsumexp(energies, axis=1, keepdims=True)


@pytest.mark.parametrize(("graph", "p", "s"), [("chain", 64, 16), ("hub", 40, 16), ("chain", 200, 75)])
def test_flipped_edges_of_a_tree_have_the_binomial_bayes_error(graph, p, s):
    model, agreeing = Ising(p, s, graph=graph, coupling=0.25), binom(s, expit(0.5))
    expected = agreeing.cdf((s - 1) // 2) + agreeing.pmf(s / 2) / 2
    assert exact_error(model, model.bayes_rule) == pytest.approx(expected, abs=1e-12)
    assert s != 16 or round(expected, 6) == 0.163659


@pytest.mark.parametrize(("graph", "law"), [("hub", ForestSpins), ("grid", ListedSpins), ("grid", GibbsSpins)])
def test_draws_and_odds_follow_the_enumerated_law(graph, law, monkeypatch):
    if law is GibbsSpins:
        monkeypatch.setattr(ising, "MOST_LISTED", 0)
    model = Ising(6, 2, graph=graph, coupling=0.5, hub_size=4, edge_factor=-0.5, prior=0.3)
    assert isinstance(model.spins[0], law)
    states, logs = by_brute_force(model)
    for label in (0, 1):
        X = model.draw(label, 60_000, np.random.default_rng(label))
        counts = np.bincount((X > 0) @ 2 ** np.arange(5, -1, -1), minlength=64)
        assert chisquare(counts, 60_000 * np.exp(logs[label])).pvalue > 0.001
    odds = logs[1] - logs[0] + np.log(0.3 / 0.7)
    np.testing.assert_allclose(model.bayes_rule.decision(states), odds, atol=0.05 if law is GibbsSpins else 1e-12)


@pytest.mark.parametrize("graph", ["chain", "hub", "grid", "random"])
@pytest.mark.parametrize("density", [0, 0.03, 0.1, 1])
def test_a_rules_error_is_the_sum_over_all_states(graph, density):
    model, rng = Ising(11, 3, graph=graph, coupling=0.4, hub_size=4, prior=0.4), np.random.default_rng(1)
    states, logs = by_brute_force(model)
    matrix, weights = (rng.normal(size=shape) * (rng.random(shape) < density) for shape in ((11, 11), 11))
    for rule in (
        QuadraticRule(matrix, 0.1),
        QuadraticRule(matrix + model.difference, 0.1, weights),
        LinearRule(weights, 0.2),
    ):
        says_one = np.exp(logs) @ (rule.decision(states) > 0)
        assert exact_error(model, rule) == pytest.approx(0.6 * says_one[0] + 0.4 * (1 - says_one[1]), abs=1e-12)


def test_large_tangled_cases_are_left_to_fresh_rows():
    grid = Ising(25, 2, graph="grid")
    assert exact_error(grid, QuadraticRule(grid.difference, 0.0)) is None
    assert exact_error(Ising(30, 2), QuadraticRule(np.eye(30, k=1) + np.eye(30, k=2), 0.0)) is None


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"coupling": 0}, "other than 0"), ({"graph": "grid", "coupling": 1.5}, "depends on its start.*Lower coupling")],
)
def test_bad_settings_name_their_cause(params, cause):
    with pytest.raises(InputError, match=cause):
        Ising(36, 2, **params)
