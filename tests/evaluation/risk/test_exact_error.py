from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from genvsdisc.evaluation.error import exact_error
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.model import Model
from genvsdisc.models.product import Bernoulli, Poisson
from genvsdisc.rules import LinearRule, QuadraticRule


def error_on_the_integers(model, weights, intercept):
    """For whole-number weights the law of w·x is a product of polynomials."""
    values = np.arange(2 if isinstance(model, Bernoulli) else 26)
    law, chances = stats.bernoulli if isinstance(model, Bernoulli) else stats.poisson, []
    for means in model.means:
        masses, lowest = np.ones(1), 0
        for weight, marginal in zip(weights, law.pmf(values, means[:, None]), strict=True):
            offsets = weight * values - (weight * values).min()
            grown = np.zeros(len(masses) + offsets.max())
            for offset, mass in zip(offsets, marginal, strict=True):
                grown[offset : offset + len(masses)] += mass * masses
            masses, lowest = grown, lowest + (weight * values).min()
        chances.append(masses[lowest + np.arange(len(masses)) + intercept > 0].sum())
    return (1 - model.prior) * chances[0] + model.prior * (1 - chances[1])


@pytest.mark.parametrize("cls", [Isotropic, Correlated, Bernoulli, Poisson])
def test_it_agrees_with_monte_carlo(cls):
    rng, model = np.random.default_rng(0), cls(30, 6, prior=0.3)
    weights = model.difference + 0.15 * rng.normal(size=30)
    rule = LinearRule(weights, -0.4 - weights @ model.means.mean(axis=0))
    rates = [np.mean((rule.decision(model.draw(label, 100_000, rng)) > 0) != label) for label in (0, 1)]
    assert exact_error(model, rule) == pytest.approx(
        0.7 * rates[0] + 0.3 * rates[1], abs=4 * np.sqrt(0.58 * 0.25 / 1e5)
    )


def test_few_binary_features_are_enumerated():
    model, rule = Bernoulli(10, 4, rate=0.3, prior=0.6), LinearRule(np.random.default_rng(0).normal(size=10), 0.1)
    cells = np.array(list(product([0.0, 1.0], repeat=10)))
    chances = [stats.bernoulli.pmf(cells, means).prod(axis=1) @ (rule.decision(cells) > 0) for means in model.means]
    assert exact_error(model, rule) == pytest.approx(0.4 * chances[0] + 0.6 * (1 - chances[1]), abs=1e-13)


@pytest.mark.parametrize("offset", [0, 0.01, 0.5], ids=["tie", "nearly a tie", "between atoms"])
@pytest.mark.parametrize(
    ("model", "largest"),
    [
        (Bernoulli(20, 5, prior=0.3), 1),
        (Bernoulli(300, 20, prior=0.3), 6),
        (Bernoulli(40, 5, prior=0.3), 4000),
        (Bernoulli(60, 5, rate=0.02, prior=0.3), 300),
        (Poisson(4, 2, prior=0.3), 3),
        (Poisson(40, 5, prior=0.3), 5),
        (Poisson(12, 5, prior=0.3), 900),
        (Poisson(12, 5, rate=0.05, prior=0.3), 200),
    ],
)
def test_atoms_and_ties_on_a_lattice(model, largest, offset):
    weights = np.random.default_rng(1).integers(-largest, largest + 1, model.p)
    weights[: model.s] = np.abs(weights[: model.s])
    intercept = offset - round(weights @ model.means.mean(axis=0))
    found = exact_error(model, LinearRule(weights / 7, intercept / 7))
    assert found == pytest.approx(error_on_the_integers(model, weights, intercept), abs=1e-4)


def test_large_counts():
    model = Poisson(2, 1, rate=1e4, effect=0.02)
    chances = [stats.skellam.sf(0, *means) for means in model.means]
    found = exact_error(model, LinearRule(np.array([1.0, -1.0]), 0.0))
    assert found == pytest.approx((chances[0] + 1 - chances[1]) / 2, abs=1e-9)


@pytest.mark.parametrize("cls", [Model, Isotropic, Poisson])
@pytest.mark.parametrize(("intercept", "error"), [(-1.0, 0.2), (0.0, 0.2), (1.0, 0.8)])
def test_a_constant_rule_errs_on_one_whole_class(cls, intercept, error):
    assert exact_error(cls(3, 1, prior=0.2), LinearRule(np.zeros(3), intercept)) == pytest.approx(error)


def test_the_scale_of_a_rule_is_irrelevant():
    model = Isotropic(4, 2, centre=0.0)
    assert exact_error(model, LinearRule(1e-200 * model.difference, 0.0)) == pytest.approx(stats.norm.sf(1))


def test_a_models_own_formula_comes_first():
    model = Isotropic(3, 1)
    model.error = lambda rule: 0.25 if rule is model.bayes_rule else None
    assert exact_error(model, model.bayes_rule) == 0.25
    assert exact_error(model, LinearRule(np.zeros(3), 0.0)) == 0.5


def test_without_a_formula_there_is_no_number():
    assert exact_error(Model(3, 1), LinearRule(np.ones(3), 0.0)) is None
    assert exact_error(Bernoulli(3, 1), QuadraticRule(np.eye(3), 1.0)) is None
    assert exact_error(Isotropic(3, 1), SimpleNamespace(decision=np.sum)) is None
    assert exact_error(Isotropic(3, 1), LinearRule(np.full(3, np.nan), 0.0)) is None
