import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.covariance import graphical_lasso as reference

from genvsdisc.models.gmrf import GMRF
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.glasso import graphical_lasso, graphical_lasso_path, largest_penalty


def residual(S, precision, penalty):
    gap, bounds = np.linalg.inv(precision) - S, penalty * (1 - np.eye(len(S)))
    return np.where(precision != 0, np.abs(gap - bounds * np.sign(precision)), np.abs(gap) - bounds).max()


def assert_solves(S, fit, penalty, tol=1e-6):
    assert fit.status == "ok"
    np.testing.assert_array_equal(fit.precision, fit.precision.T)
    assert np.linalg.eigvalsh(fit.precision)[0] > 0
    assert residual(S, fit.precision, penalty) <= tol
    assert fit.kkt <= tol


def correlations(p, n, graph="chain", rho=0.4):
    return np.corrcoef(GMRF(p, 0, graph=graph, rho=rho).draw(0, n, np.random.default_rng(0)), rowvar=False)


@pytest.mark.parametrize("penalty", [0.05, 0.3])
def test_agrees_with_scikit_learn(penalty):
    S = correlations(15, 100) * np.outer(np.linspace(1, 2, 15), np.linspace(1, 2, 15))
    covariance, precision = reference(S, penalty, tol=1e-10, enet_tol=1e-12, max_iter=1000)
    fit = graphical_lasso(S, penalty, 1e-10)
    np.testing.assert_allclose(fit.precision, precision, atol=1e-7)
    np.testing.assert_allclose(fit.covariance, covariance, atol=1e-7)
    np.testing.assert_array_equal(fit.precision != 0, precision != 0)


def test_two_features_in_closed_form():
    fit = graphical_lasso([[2.0, -1.0], [-1.0, 3.0]], 0.25, 1e-13)
    np.testing.assert_allclose(fit.precision, np.linalg.inv([[2.0, -0.75], [-0.75, 3.0]]), atol=1e-13)


@pytest.mark.parametrize("penalty", [0.5, 0.1, 0.01, 1e-4])
def test_eight_rows_of_twenty_nearly_equal_features(penalty):
    rng = np.random.default_rng(0)
    S = np.cov(rng.normal(size=(8, 1)) + 0.1 * rng.normal(size=(8, 20)), rowvar=False, bias=True)
    assert_solves(S, graphical_lasso(S, penalty), penalty)


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(2, 60), st.sampled_from([1, 0.03, 0]), st.floats(-3, 0.5))
def test_solves_singular_and_collinear_problems(seed, p, n, noise, exponent):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + noise * rng.normal(size=(n, p))
    S = X.T @ X / n
    assert_solves(S, graphical_lasso(S, 10**exponent), 10**exponent)


@pytest.mark.parametrize(("p", "n", "penalty"), [(8, 10**5, 1e-5), (40, 100, 0.02), (220, 200, 0.17)])
def test_reaches_twelve_digits(p, n, penalty):
    S = correlations(p, n)
    assert_solves(S, graphical_lasso(S, penalty, 1e-12), penalty, 1e-12)


@pytest.mark.parametrize(("graph", "rho"), [("chain", 0.4), ("grid", 0.22), ("hub", 0.2)])
@pytest.mark.parametrize("tol", [1e-2, 1e-6])
def test_a_large_sparse_fit_never_understates_its_residual(graph, rho, tol):
    S = correlations(220, 200, graph, rho)
    fit = graphical_lasso(S, 0.17, tol)
    assert_solves(S, fit, 0.17, tol)
    assert residual(S, fit.precision, 0.17) <= fit.kkt * (1 + 1e-6)


def test_degree_has_no_cap():
    precision = np.eye(300)
    precision[0, 1:] = precision[1:, 0] = 0.05
    S = np.linalg.inv(precision)
    fit = graphical_lasso(S, 0.02)
    assert_solves(S, fit, 0.02)
    assert fit.precision[0].all()


@pytest.mark.parametrize("p", [20, 200])
def test_path_keeps_the_order_given(p):
    S, penalties = correlations(p, 300), [0.15, 2.0, 0.0, 0.3, 0.15]
    for fit, penalty in zip(graphical_lasso_path(S, penalties), penalties, strict=True):
        assert fit.penalty == penalty
        assert_solves(S, fit, penalty)
        np.testing.assert_allclose(fit.covariance, np.linalg.inv(fit.precision), atol=1e-6)


def test_largest_penalty_is_where_the_first_edge_enters():
    S = correlations(10, 50)
    empty, first = graphical_lasso_path(S, largest_penalty(S) * np.array([1, 0.999]))
    assert (np.count_nonzero(empty.precision), np.count_nonzero(first.precision)) == (10, 12)


@pytest.mark.parametrize("unit", [1e-16, 1e16])
def test_accuracy_does_not_depend_on_the_units(unit):
    S = correlations(12, 40)
    fit = graphical_lasso(unit * S, unit * 0.1)
    assert fit.converged
    assert residual(S, unit * fit.precision, 0.1) <= 1e-6


@pytest.mark.parametrize("p", [30, 200])
def test_stopping_early_says_so_and_stays_definite(p):
    S = correlations(p, 10)
    fit = graphical_lasso(S, 0.02, max_iter=1)
    assert (fit.status, fit.iterations) == ("not_converged", 1)
    assert np.linalg.eigvalsh(fit.precision)[0] > 0
    assert fit.kkt == pytest.approx(residual(S, fit.precision, 0.02), rel=1e-6)


def test_input_is_left_alone_in_any_layout():
    S = correlations(10, 50)
    expected = graphical_lasso(S, 0.1).precision
    for layout in (np.asfortranarray(S), np.repeat(S, 2, axis=1)[:, ::2], S.astype(np.float32)):
        before = layout.copy()
        np.testing.assert_allclose(graphical_lasso(layout, 0.1).precision, expected, atol=1e-5)
        np.testing.assert_array_equal(layout, before)


@pytest.mark.parametrize(
    ("S", "penalty", "cause"),
    [
        (np.ones((3, 2)), 0.1, "shape"),
        ([[1, np.nan], [np.nan, 1]], 0.1, "NaN"),
        ([[1, np.inf], [np.inf, 1]], 0.1, "infinity"),
        ([[1, 0.5], [0.1, 1]], 0.1, "not symmetric"),
        (np.diag([1, 0]), 0.1, "feature 1 has no variance"),
        (np.diag([1, -1]), 0.1, "negative variance"),
        ([[1, 2], [2, 1]], 0.1, "not positive semidefinite"),
        (correlations(6, 6), 0, "singular"),
        (np.eye(2), -1, "0 or more"),
        (np.eye(2), [0.1, 0.2], "one penalty"),
    ],
)
def test_bad_input_names_its_cause(S, penalty, cause):
    with pytest.raises(InputError, match=cause):
        graphical_lasso(S, penalty)
