import numpy as np
import pytest
from scipy import stats

from genvsdisc.evaluation.quadratic_error import chi_square_sum_tail, quadratic_rule_error
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.rules import QuadraticRule


@pytest.mark.parametrize("rank", [1, 2, 3, 10, 50, 512])
def test_tail_of_chi_square(rank):
    for x in [0.0, 1e-9, *stats.chi2.ppf([1e-3, 0.3, 0.9, 1 - 1e-7], rank), 1e7]:
        assert chi_square_sum_tail(np.full(rank, 3.0), 3 * x) == pytest.approx(stats.chi2.sf(x, rank), abs=1e-9)


@pytest.mark.parametrize(("top", "bottom"), [(1, 1), (1, 2), (3, 1), (20, 60)])
@pytest.mark.parametrize("ratio", [1e-6, 0.5, 2.0, 1e4])
def test_tail_of_f(top, bottom, ratio):
    weights = np.repeat([1 / top, -ratio / bottom], [top, bottom])
    assert chi_square_sum_tail(weights, 0.0) == pytest.approx(stats.f.sf(ratio, top, bottom), abs=1e-10)


@pytest.mark.parametrize("x", [-30.0, -1.0, 0.0, 0.1, 7.0])
def test_tail_of_laplace(x):
    expected = stats.laplace.sf(x, scale=2)
    assert chi_square_sum_tail(np.array([1.0, 1.0, -1.0, -1.0]), x) == pytest.approx(expected, abs=1e-12)


def test_rank_one_rule_in_closed_form():
    model, v = GMRF(6, 2, prior=0.3), np.arange(6.0) - 2
    inside = [stats.chi2.cdf(2 * 9.0 / (v @ S @ v), 1) for S in model.covariances]
    expected = 0.7 * inside[0] + 0.3 * (1 - inside[1])
    assert quadratic_rule_error(model, QuadraticRule(np.outer(v, v), 9.0)) == pytest.approx(expected, abs=1e-12)


def test_agrees_with_counting_errors():
    model, rng = GMRF(10, 3, dense_rank=2, prior=0.4), np.random.default_rng(0)
    rule = QuadraticRule(model.difference + 0.1 * rng.normal(size=(10, 10)), 0.3)
    says_one = [np.mean(rule.decision(model.draw(label, 200_000, rng)) > 0) for label in (0, 1)]
    assert quadratic_rule_error(model, rule) == pytest.approx(0.6 * says_one[0] + 0.4 * (1 - says_one[1]), abs=3e-3)


@pytest.mark.parametrize(("rank", "error"), [(0, 0.0538), (10, 0.1720)])
def test_bayes_errors_of_the_shipped_designs(rank, error):
    model = GMRF(40, 4, dense_rank=rank)
    assert quadratic_rule_error(model, model.bayes_rule) == pytest.approx(error, abs=5e-5)


@pytest.mark.parametrize(("intercept", "error"), [(1.0, 0.7), (0.0, 0.3), (-1.0, 0.3)])
def test_a_constant_rule_misses_one_class(intercept, error):
    assert quadratic_rule_error(GMRF(4, 1, prior=0.3), QuadraticRule(np.zeros((4, 4)), intercept)) == error


def test_no_formula_with_means_or_a_linear_term():
    assert quadratic_rule_error(Isotropic(4, 1), QuadraticRule(np.eye(4), 1.0)) is None
    assert quadratic_rule_error(GMRF(4, 1), QuadraticRule(np.eye(4), 1.0, np.ones(4))) is None
