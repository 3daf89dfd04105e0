from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression

from genvsdisc import InputError, Penalty, Sample
from genvsdisc.evaluation.error import exact_error
from genvsdisc.methods import kliep, logistic, pseudolikelihood
from genvsdisc.models.ising import Ising
from genvsdisc.models.sampling import draw_samples
from genvsdisc.solvers.kliep import ratio_path
from genvsdisc.solvers.logistic.features import Features

MODEL = Ising(6, 2, graph="grid", coupling=0.4, prior=0.4)


def rows(n):
    return next(draw_samples(MODEL, [n], [0]))


def expanded(X, features):
    first, second = np.triu_indices(X.shape[1])
    return np.hstack([X] * (features != "quadratic") + [X[:, first] * X[:, second]] * (features != "linear"))


@pytest.mark.parametrize("centred", [True, False])
def test_the_pseudolikelihood_subtracts_scikit_learns_regressions(centred):
    sample, halves = rows(150), np.zeros((2, 6, 6))
    for label, node in np.ndindex(2, 6):
        X, rest = sample.X[sample.y == label], np.arange(6) != node
        peer = LogisticRegression(C=1 / (0.03 * len(X)), l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000)
        halves[label, node, rest] = peer.set_params(fit_intercept=not centred).fit(X[:, rest], X[:, node]).coef_[0] / 4
    couplings = halves + halves.transpose(0, 2, 1)
    gap = couplings[0] - couplings[1]
    fit = pseudolikelihood.fit(sample, Penalty(value=0.1), class_penalty=0.03, assume_centered=centred, tol=1e-10)
    np.testing.assert_allclose(fit.details["couplings"], couplings, atol=1e-7)
    np.testing.assert_allclose(fit.difference, np.sign(gap) * np.maximum(np.abs(gap) - 0.1, 0), atol=1e-7)
    assert fit.details["kkt"] <= 1e-10


def test_the_pseudolikelihood_reads_zeros_as_minus_ones_and_refuses_other_values():
    sample = rows(100)
    sample.X[sample.y == 0, 5] = 1.0
    bits = replace(sample, X=(sample.X + 1) / 2)
    of_spins, of_bits = (pseudolikelihood.fit(each, Penalty("cv", folds=2)).rule for each in (sample, bits))
    assert of_spins.matrix.any()
    np.testing.assert_allclose(of_bits.decision(bits.X), of_spins.decision(sample.X), atol=1e-9)
    with pytest.raises(InputError, match="all ±1, or all 0 and 1"):
        pseudolikelihood.fit(replace(sample, X=2 * sample.X), Penalty())


def test_a_node_that_the_rest_predict_is_separated():
    sample = rows(100)
    sample.X[:, 1] = sample.X[:, 0]
    assert pseudolikelihood.fit(sample, Penalty()).status == "separated"


@pytest.mark.parametrize("features", ["linear", "quadratic", "polynomial"])
def test_kliep_agrees_with_a_general_convex_solver(features):
    sample = rows(120)
    sample = replace(sample, X=sample.X * np.random.default_rng(0).uniform(0.5, 1.5, sample.X.shape))
    phi = expanded(sample.X, features)
    zero, w = phi[sample.y == 0], cp.Variable(phi.shape[1])
    log_mean = cp.log_sum_exp(zero @ w) - np.log(len(zero))
    cp.Problem(cp.Minimize(log_mean - phi[sample.y == 1].mean(axis=0) @ w + 0.05 * cp.norm1(w))).solve(
        cp.SCS, eps=1e-10
    )
    fit = kliep.fit(sample, Penalty(value=0.05), features=features, tol=1e-10)
    assert fit.difference.any()
    np.testing.assert_allclose(fit.rule.decision(sample.X), phi @ w.value - log_mean.value + np.log(4 / 6), atol=1e-6)


@pytest.mark.parametrize("n", [5, 15])
def test_kliep_is_unbounded_exactly_below_the_critical_penalty(n):
    sample = rows(n)
    phi = expanded(sample.X, "quadratic")
    gaps = (phi[sample.y == 0] - phi[sample.y == 1].mean(axis=0)).T
    # How near a weighting of class 0's rows can come to class 1's mean, in the largest coordinate.
    limits, last = np.column_stack([np.vstack([gaps, -gaps]), -np.ones(2 * len(gaps))]), np.eye(gaps.shape[1] + 1)[-1]
    critical = linprog(last, limits, np.zeros(len(limits)), [1 - last], [1]).fun
    above, below = (kliep.fit(sample, Penalty(value=c * critical), features="quadratic") for c in (1.02, 0.98))
    assert (above.status, below.status) == ("ok", "unbounded")
    assert "Use cv" in below.message


def test_klieps_certificate_fails_a_fit_that_stopped_early():
    X, target = rows(100).X, np.full(6, 0.5)
    (early,), _ = ratio_path(Features(X), np.full(200, 1 / 200), target, np.zeros(1), 1e-6, max_iter=1)
    assert early.status == "not_converged"
    assert early.kkt == pytest.approx(np.abs(np.exp(X @ early.coef - early.log_mean) @ X / 200 - target).max())


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (pseudolikelihood, {}),
        (kliep, {"features": "quadratic"}),
        (logistic, {"features": "quadratic"}),
        (logistic, {"features": "polynomial"}),
        (logistic, {"features": "polynomial", "standardize": True}),
    ],
)
def test_each_method_tends_to_the_true_difference_and_odds(method, options):
    many = rows(200_000)
    _, first, counts = np.unique((many.X > 0) @ 2 ** np.arange(6) + 64 * many.y, return_index=True, return_counts=True)
    sample = Sample(many.X[first], many.y[first], counts.astype(float), carries="counts")
    fit = method.fit(sample, Penalty(value=1e-3), **options, **{"class_penalty": 0} if not options else {})
    np.testing.assert_allclose(fit.difference, MODEL.difference, atol=0.04)
    np.testing.assert_allclose(fit.rule.decision(sample.X), MODEL.bayes_rule.decision(sample.X), atol=0.15)
    assert exact_error(MODEL, fit.rule) == pytest.approx(exact_error(MODEL, MODEL.bayes_rule), abs=0.002)
