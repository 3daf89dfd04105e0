import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Lasso

from genvsdisc import InputError, SparseDiscriminant
from genvsdisc.solvers.sparse_lda import direction_path


def problem(rows, p, seed=0):
    rng, y = np.random.default_rng(seed), (np.arange(rows) % 3 == 0).astype(int)
    X = (rng.normal(size=(rows, p)) + 0.7 * rng.normal(size=(rows, 1))) * rng.uniform(0.5, 2, p)
    X[:, :3] += 1.5 * y[:, None]
    means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    return X, y, (X - means[y]) / np.sqrt(rows), means[1] - means[0]


@pytest.mark.parametrize(("rows", "p", "penalty"), [(90, 12, 0.3), (45, 120, 0.9)])
def test_agrees_with_a_general_convex_solver(rows, p, penalty):
    X, y, Z, gap = problem(rows, p)
    w = cp.Variable(p)
    objective = cp.sum_squares(Z @ w) / 2 - gap @ w + penalty * cp.norm1(w)
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    fitted = SparseDiscriminant(penalty, tol=1e-10).fit(X, y)
    assert 2 < fitted.get_support().sum() < p
    np.testing.assert_allclose(fitted.coef_[0], w.value, atol=1e-6)
    assert fitted.kkt_ <= 1e-10


def test_it_has_the_directions_of_a_lasso_on_the_labels():
    X, y, _, gap = problem(45, 120)
    lasso = Lasso(0.03, tol=1e-13, max_iter=100_000).fit(X, y).coef_
    factor = y.var() * (1 - gap @ lasso)
    np.testing.assert_allclose(
        SparseDiscriminant(0.03 / factor, tol=1e-10).fit(X, y).coef_[0], lasso / factor, atol=1e-6
    )


@pytest.mark.parametrize("rows", [slice(20, None), slice(70, None)], ids=["three classes", "two"])
def test_without_a_penalty_it_is_linear_discriminant_analysis(rows):
    X, y = (part[rows] for part in load_iris(return_X_y=True))
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(SparseDiscriminant(0, tol=1e-10).fit(X, y).predict_proba(X), expected, atol=1e-7)


@pytest.mark.parametrize(("rows", "p"), [(6, 8), (30, 40), (30, 300)])
def test_unbounded_exactly_below_the_critical_penalty(rows, p):
    X, y, Z, gap = problem(rows, p)
    # The largest gᵀv with Zv = 0 and ‖v‖₁ ≤ 1.
    critical = -linprog(np.r_[-gap, gap], np.ones((1, 2 * p)), [1], np.hstack([Z, -Z]), np.zeros(rows)).fun
    assert SparseDiscriminant(1.01 * critical).fit(X, y).status_ == "ok"
    with pytest.raises(InputError, match=r"unbounded below.*Use cv"):
        SparseDiscriminant(0.99 * critical).fit(X, y)
    assert SparseDiscriminant().fit(X, y).penalty_ > critical


def test_a_repeated_feature_is_singular_but_bounded():
    X, y, *_ = problem(60, 5)
    once, twice = (SparseDiscriminant(0).fit(rows, y).decision_function(rows) for rows in (X, X[:, [0, 0, 1, 2, 3, 4]]))
    np.testing.assert_allclose(twice, once, atol=1e-4)


def test_the_certificate_fails_a_fit_that_stopped_early():
    _, _, Z, gap = problem(200, 100)
    Z /= np.linalg.norm(Z, axis=0)
    (early,), _ = direction_path(Z, gap, np.ones(100), np.array([0.01]), 1e-6, max_iter=1)
    assert early.status == "not_converged"
    assert early.kkt == pytest.approx(np.abs(Z.T @ Z @ early.coef - gap).max() - 0.01, abs=0.021)
    assert early.kkt > 0.05
