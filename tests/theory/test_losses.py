import tracemalloc
from math import e, inf, sqrt

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax

from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import QuadraticRule
from genvsdisc.settings.errors import InputError
from genvsdisc.theory import (
    BernoulliLoss,
    ExponentialFamilyLoss,
    GMRFLoss,
    IsotropicLoss,
    LogisticLoss,
    Loss,
    PoissonLoss,
    QuadraticLogisticLoss,
    Separability,
    attained_constant,
    minimise,
)
from genvsdisc.theory.losses.logistic import SOURCES
from genvsdisc.theory.losses.problems import logistic_problem

seeds = st.integers(0, 2**32 - 1)


def figure2(p, s, n):
    model = Isotropic(p, s)
    return logistic_problem(model, next(draw_samples(model, [n], [0])))


def test_derivatives_agree_with_differences_of_the_value(random_problem):
    loss, truth = random_problem(1)
    step = 1e-5 * loss.admissible(np.random.default_rng(0).normal(size=len(truth)))
    assert (loss.value(truth + step) - loss.value(truth - step)) / 2 == pytest.approx(loss.gradient(truth) @ step, 1e-6)
    change = (loss.gradient(truth + step) - loss.gradient(truth - step)) / 2
    np.testing.assert_allclose(loss.hessian(truth) @ step, change, atol=1e-12)
    np.testing.assert_allclose(loss.hessian_product(truth, step), change, atol=1e-12)


@given(seeds, st.sampled_from([0.0, 1.0]))
def test_shortcuts_give_the_curvature_of_the_whole_hessian(random_problem, seed, penalty):
    loss, truth = random_problem(seed)
    support, hessian = loss.support(truth, penalty), loss.hessian(truth)
    inverse = np.linalg.inv(hessian[np.ix_(support, support)])
    leak = np.abs(np.delete(hessian[:, support], support, axis=0) @ inverse)
    found = loss.curvature(truth, support)
    assert found.kappa == pytest.approx(np.abs(inverse).sum(axis=1).max(initial=0))
    assert found.psi == pytest.approx(1 - leak.sum(axis=1).max(initial=0))
    penalised = leak[:, ~np.isin(support, loss.unpenalised)]
    assert found.penalised_incoherence == pytest.approx(penalised.sum(axis=1).max(initial=0))
    best_curvature, best_constants = loss.optimistic(truth, support)
    constants = loss.separability(truth, support)
    assert best_curvature.kappa <= found.kappa * (1 + 1e-12)
    assert best_constants.beta >= constants.beta * (1 - 1e-12)
    assert best_constants.gamma >= constants.gamma


@given(seeds, st.sampled_from([0.0, 1.0]))
def test_no_remainder_exceeds_its_lemma(random_problem, seed, penalty):
    loss, truth = random_problem(seed)
    support = loss.support(truth, penalty)
    constants = loss.separability(truth, support)
    radius = min(constants.gamma, 4)
    found = attained_constant(loss, truth, support, radius=radius, starts=2, seed=seed)
    assert found.inverse_beta <= 1 / constants.beta
    assert np.abs(found.step).max() <= radius
    assert not np.delete(found.step, support).any()


@pytest.mark.parametrize(
    ("p", "rho", "expected"),
    [
        (8, 0.1, (1.2499, 1.4158, 0.7878, 0.11382, 0.08890)),
        (32, 0.1, (1.2500, 1.4158, 0.7878, 0.11378, 0.08889)),
        (8, 0.2, (1.6628, 1.8440, 0.5390, 0.04833, 0.06682)),
        (32, 0.2, (1.6667, 1.8440, 0.5390, 0.04800, 0.06667)),
        (8, 0.3, (2.4588, 2.2480, 0.2228, 0.01495, 0.04519)),
    ],
)
def test_constants_of_a_chain(chain, p, rho, expected):
    truth, loss = chain(p, rho).ravel(), GMRFLoss(np.eye(p))
    curvature, constants = loss.curvature(truth, loss.support(truth)), loss.separability(truth, loss.support(truth))
    assert (loss.covariance_norm(truth), curvature.kappa, curvature.psi) == pytest.approx(expected[:3], abs=5e-5)
    assert (constants.beta, constants.gamma) == pytest.approx(expected[3:], abs=5e-6)


@pytest.mark.parametrize(("rho", "holds"), [(0.353, True), (0.354, False)])
def test_a_strong_chain_breaks_a2(chain, rho, holds):
    truth, loss = chain(16, rho).ravel(), GMRFLoss(np.eye(16))
    assert loss.curvature(truth, loss.support(truth)).a2 == holds


@pytest.mark.parametrize(("rho", "share"), [(0, 1.0), (0.1, 0.77), (0.2, 0.64), (0.4, 0.41)])
def test_lemma3_is_nearly_attained(chain, rho, share):
    truth, loss = chain(8, rho).ravel(), GMRFLoss(np.eye(8))
    constants = loss.separability(truth, loss.support(truth))
    found = attained_constant(loss, truth, loss.support(truth), radius=constants.gamma)
    assert found.inverse_beta * constants.beta == pytest.approx(share, abs=0.01)


def test_the_gmrf_hessian_is_never_formed(chain):
    p = 80
    truth, loss = chain(p, 0.15).ravel(), GMRFLoss(np.eye(p))
    tracemalloc.start()
    for penalty in (0, 1):
        loss.curvature(truth, loss.support(truth, penalty))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * p**4 / 50


@pytest.mark.parametrize(
    ("s", "expected"),
    [(2, (233, 0.674, 0.377, 0.149)), (4, (557, 1.14, 0.494, 0.196)), (16, (3481, 10.0, 1.79, 0.393))],
)
def test_logistic_constants_on_figure2(s, expected):
    """The reference is another draw, and Lemma 1's constant is a product of two sample maxima."""
    problem = figure2(512, s, 200)
    loss, truth, support = problem.loss, problem.truth, problem.loss.support(problem.truth)
    lemma, scaled, row, gram = (1 / loss.separability(truth, support, source).beta for source in SOURCES)
    attained = attained_constant(loss, truth, support, radius=4).inverse_beta
    assert attained < gram <= row <= scaled == pytest.approx(lemma / (12 * sqrt(3)))
    assert lemma == pytest.approx(expected[0], rel=0.3)
    assert (row, gram, attained) == pytest.approx(expected[1:], rel=0.15)


def test_centring_rescues_the_constants():
    centred = figure2(32, 4, 20_000)
    raw = LogisticLoss(np.column_stack([centred.loss.X, np.ones(40_000)]), centred.loss.y, intercept=False)
    raw.unpenalised = (32,)
    raw_truth = np.append(centred.truth[:-1], -4.0)
    assert raw.value(raw_truth) == pytest.approx(centred.loss.value(centred.truth))
    good, bad = (
        centred.loss.curvature(centred.truth, raw.support(raw_truth)),
        raw.curvature(raw_truth, raw.support(raw_truth)),
    )
    assert (good.kappa, bad.kappa) == pytest.approx((15.3, 129.6), rel=0.03)
    assert good.a2 and not bad.a2
    assert good.penalised_incoherence == pytest.approx(bad.penalised_incoherence)


def test_quadratic_coordinates_are_the_rule():
    rng = np.random.default_rng(0)
    X, y, half = rng.normal(size=(30, 4)), np.arange(30) % 2, rng.normal(size=(4, 4))
    scores, loss = QuadraticRule(half + half.T, 0.7).decision(X), QuadraticLogisticLoss(X, y)
    assert loss.value(loss.parameter(half + half.T, 0.7)) == pytest.approx(
        np.mean(np.logaddexp(0, scores) - y * scores)
    )


def test_product_constants_are_sharp():
    everything, steepest = np.arange(2), np.array([0, np.log(2 + sqrt(3))])
    bernoulli, poisson, rates = BernoulliLoss([0.5, 0.5]), PoissonLoss([1, 1]), np.log([0.5, 3])
    assert bernoulli.separability(steepest, everything) == Separability(2, 12 * sqrt(3), inf, "product")
    assert bernoulli.curvature(steepest, everything).kappa == pytest.approx(6)
    assert attained_constant(bernoulli, steepest).inverse_beta == pytest.approx(1 / (12 * sqrt(3)), rel=1e-3)
    assert 1 / poisson.separability(rates, everything).beta == pytest.approx(3 * (e - 2))
    assert poisson.curvature(rates, everything).kappa == pytest.approx(2)
    assert attained_constant(poisson, rates).inverse_beta == pytest.approx(3 * (e - 2))
    assert attained_constant(IsotropicLoss([1e6, 0.1]), [1e6, 0.3]).inverse_beta == 0


def test_a_family_from_its_log_partition_alone():
    shares = np.array([0.2, 0.3, 0.1])
    loss = ExponentialFamilyLoss(lambda theta: logsumexp(np.append(theta, 0)), shares)
    theta = np.array([0.3, -0.2, 0.5])
    chances = softmax(np.append(theta, 0))[:3]
    np.testing.assert_allclose(loss.gradient(theta), approx_fprime(theta, loss.value), atol=1e-6)
    np.testing.assert_allclose(loss.hessian(theta), np.diag(chances) - np.outer(chances, chances), atol=1e-8)
    np.testing.assert_allclose(minimise(loss, theta), np.log(shares / 0.4), atol=1e-9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Separability(1, 1), "α above 1"),
        (lambda: LogisticLoss([[1.0], [2.0]], [1, 2]), "0 and 1"),
        (lambda: LogisticLoss([[np.nan], [2.0]], [1, 0]), "not finite"),
        (lambda: LogisticLoss([1.0, 2.0], [1, 0]), "matrix"),
        (lambda: LogisticLoss([[1.0], [2.0]], [1, 0]).gradient(np.zeros(1)), "loss.parameter"),
        (lambda: GMRFLoss(np.ones(3)), "square"),
        (lambda: GMRFLoss(np.eye(2)).separability(np.ones(4), np.arange(4)), "positive definite"),
        (lambda: attained_constant(Loss(), [1.0], radius=inf), "radius"),
    ],
)
def test_bad_input_names_the_cause(call, words):
    with pytest.raises(InputError, match=words):
        call()
