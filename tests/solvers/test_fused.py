import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.covariance import graphical_lasso

from genvsdisc import FusedPrecisions, InputError
from genvsdisc.models.gmrf import GMRF
from genvsdisc.solvers.fused import FusedLasso


def draw(p, counts, seed=0):
    model, rng = GMRF(p, min(2, p - 1), rho=0.4), np.random.default_rng(seed)
    units = rng.uniform(0.5, 2, p)
    parts = [model.draw(label, n, rng) * units * (1 + 0.3 * label) for label, n in enumerate(counts)]
    return np.vstack(parts), np.repeat([0, 1], counts), [part.T @ part / len(part) for part in parts]


def duality_gap(S, share, precisions, penalty, class_penalty):
    """The duality gap over the size of Θ, and how far Θ⁻¹ is outside the bounds of the dual."""
    shares, off = np.array([1 - share, share]), 1 - np.eye(len(S[0]))
    U = shares[:, None, None] * (np.linalg.inv(precisions) - S)
    cost = class_penalty * np.abs(precisions * off).sum() + penalty * np.abs(precisions[1] - precisions[0]).sum()
    outside = max(
        (np.abs(U) - penalty - class_penalty * off).max(), (np.abs(U.sum(axis=0)) - 2 * class_penalty * off).max()
    )
    return (cost - np.vdot(U, precisions)) / np.abs(precisions).sum(), outside


@pytest.mark.parametrize(
    ("counts", "penalty", "class_penalty", "fuse_diagonal"),
    [((40, 25), 0.1, 0.05, True), ((40, 25), 0.1, 0.05, False), ((30, 5), 0.2, 0.0, True), ((4, 5), 0.05, 0.2, True)],
)
def test_agrees_with_a_general_convex_solver(counts, penalty, class_penalty, fuse_diagonal):
    X, y, S = draw(6, counts)
    T, off = [cp.Variable((6, 6), symmetric=True) for _ in S], 1 - np.eye(6)
    objective = penalty * cp.sum(cp.abs(cp.multiply(1 if fuse_diagonal else off, T[1] - T[0])))
    for n, covariance, precision in zip(counts, S, T, strict=True):
        objective += n / len(y) * (cp.trace(covariance @ precision) - cp.log_det(precision))
        objective += class_penalty * cp.sum(cp.abs(cp.multiply(off, precision)))
    cp.Problem(cp.Minimize(objective)).solve(cp.SCS, eps=1e-10)
    options = {"class_penalty": class_penalty, "fuse_diagonal": fuse_diagonal, "assume_centered": True, "tol": 1e-10}
    fitted = FusedPrecisions(penalty, **options).fit(X, y)
    np.testing.assert_allclose(fitted.precisions_, [T[0].value, T[1].value], atol=1e-6)
    np.testing.assert_array_equal(fitted.difference_ != 0, np.abs(T[1].value - T[0].value) > 1e-6)
    assert 0 < np.count_nonzero(fitted.difference_) < 36


def test_the_two_ends_are_scikit_learns_graphical_lasso():
    _, _, S = draw(10, (60, 20))
    lasso, tight = FusedLasso(*S, share=0.25), {"tol": 1e-10, "enet_tol": 1e-12, "max_iter": 1000}
    pooled = graphical_lasso(0.75 * S[0] + 0.25 * S[1], 2 * 0.1, **tight)[1]
    np.testing.assert_allclose(lasso.solve(100, 0.1, 1e-9).precisions, [pooled, pooled], atol=1e-6)
    apart = [graphical_lasso(S[0], 0.1 / 0.75, **tight)[1], graphical_lasso(S[1], 0.1 / 0.25, **tight)[1]]
    np.testing.assert_allclose(lasso.solve(0, 0.1, 1e-9).precisions, apart, atol=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 14), st.integers(2, 40), st.integers(2, 40))
def test_any_sequence_of_penalties_is_solved(seed, p, n0, n1):
    _, _, S = draw(p, (n0, n1), seed)
    lasso = FusedLasso(*S, n1 / (n0 + n1))
    for penalties in [(0.3, 0.1), (0.01, 0.02), (2.0, 0.01), (0.0, 0.3)]:
        fit = lasso.solve(*penalties)
        assert fit.status == "ok"
        assert np.linalg.eigvalsh(fit.precisions).min() > 0
        assert max(duality_gap(S, n1 / (n0 + n1), fit.precisions, *penalties)) <= fit.kkt + 1e-10 <= 1.001e-6


def test_the_certificate_fails_a_fit_that_stopped_early():
    _, _, S = draw(12, (50, 50))
    fit = FusedLasso(*S, max_iter=3).solve(0.1, 0.05)
    assert fit.status == "not_converged"
    assert fit.kkt >= max(duality_gap(S, 0.5, fit.precisions, 0.1, 0.05)) - 1e-12 > 1e-5


def test_too_few_rows_for_dense_networks_name_the_remedy():
    X, y, _ = draw(12, (5, 5))
    with pytest.raises(InputError, match=r"singular.*larger class_penalty"):
        FusedPrecisions(0.1, class_penalty=0).fit(X, y)


@pytest.mark.parametrize("class_penalty", ["auto", "rate", "likelihood", {"rate": 0.1}, 0])
def test_cross_validation_ends_in_the_exact_fit_at_its_choice(class_penalty):
    X, y, _ = draw(6, (150, 100))
    tuned = FusedPrecisions(class_penalty=class_penalty, standardize=True).fit(X, y)
    fixed = FusedPrecisions(tuned.penalty_, class_penalty=tuned.class_penalty_, standardize=True).fit(X, y)
    assert tuned.kkt_ <= 1e-6
    assert tuned.difference_[0, 1] < 0
    np.testing.assert_allclose(tuned.difference_, fixed.difference_, atol=1e-5)
