import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, strategies as st

from genvsdisc.models.gmrf import GMRF
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers import dtrace
from genvsdisc.solvers.dtrace import dtrace_path, largest_penalty


def covariances(p, counts, seed=0, **settings):
    model, rng = GMRF(p, min(p - 1, 2), **settings), np.random.default_rng(seed)
    return [(X := model.draw(label, n, rng)).T @ X / n for label, n in enumerate(counts)]


def residual(S0, S1, D, penalty):
    gradient = (S0 @ D @ S1 + S1 @ D @ S0) / 2 - (S0 - S1)
    return np.where(D != 0, np.abs(gradient + penalty * np.sign(D)), np.abs(gradient) - penalty).max()


def smallest_bounded_penalty(S0, S1):
    """The loss is bounded exactly when some gradient lies within the penalty, which is a linear programme."""
    D = cp.Variable(S0.shape, symmetric=True)
    return cp.Problem(cp.Minimize(cp.max(cp.abs((S0 @ D @ S1 + S1 @ D @ S0) / 2 - (S0 - S1))))).solve(cp.CLARABEL)


@pytest.fixture(params=["factorising", "coordinate descent alone"])
def either_method(request, monkeypatch):
    if request.param == "factorising":
        monkeypatch.setattr(dtrace, "descend", lambda *arguments: arguments[-1] + 1)
    else:
        monkeypatch.setattr(dtrace, "LARGEST_FACTORED", 0)


@pytest.mark.parametrize("penalty", [0.02, 0.3])
def test_agrees_with_a_general_convex_solver(penalty, either_method):
    S0, S1 = covariances(7, (40, 25), rho=0.4)
    D = cp.Variable((7, 7), symmetric=True)
    loss = cp.sum_squares(np.linalg.cholesky(S0).T @ D @ np.linalg.cholesky(S1)) / 2 - cp.trace(D @ (S0 - S1))
    cp.Problem(cp.Minimize(loss + penalty * cp.sum(cp.abs(D)))).solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    path = dtrace_path(S0, S1, [penalty], 1e-10)
    assert path.status == ("ok",)
    np.testing.assert_allclose(path.differences[0], D.value, atol=1e-6)


def test_no_penalty_on_true_covariances_gives_the_true_difference():
    model = GMRF(20, 3, dense_rank=5)
    np.testing.assert_allclose(dtrace_path(*model.covariances, [0]).differences[0], model.difference, atol=1e-9)


@given(st.integers(0, 10**6), st.integers(1, 14), st.integers(2, 40), st.integers(2, 40))
def test_every_penalty_is_certified_or_unbounded(seed, p, n0, n1):
    S0, S1 = covariances(p, (n0, n1), seed)
    penalties = largest_penalty(S0, S1) * np.array([0.1, 1.0, 0.01, 0.5])
    path = dtrace_path(S0, S1, penalties)
    assert not path.differences[1].any()
    assert path.differences[3].any()
    for D, kkt, status, penalty in zip(path.differences, path.kkt, path.status, penalties, strict=True):
        if status == "unbounded":
            assert min(n0, n1) < p
            assert np.isnan(D).all()
        else:
            assert status == "ok"
            np.testing.assert_array_equal(D, D.T)
            assert max(residual(S0, S1, D, penalty), 0) == pytest.approx(kkt, abs=1e-9)
            assert kkt <= 1e-6


@pytest.mark.parametrize("counts", [(3, 3), (6, 5), (4, 30), (30, 7)])
def test_unbounded_exactly_below_the_critical_penalty(counts, either_method):
    S0, S1 = covariances(8, counts, rho=0.3)
    critical = smallest_bounded_penalty(S0, S1)
    path = dtrace_path(S0, S1, critical * np.array([1.1, 0.9, 0.0]))
    assert path.status == ("ok", "unbounded", "unbounded")
    assert 0.9 * critical < path.unbounded_below <= critical * (1 + 1e-6)
    assert dtrace_path(S0, S1, [0.0]).status == ("unbounded",)


def test_a_feature_repeated_in_both_classes_is_singular_but_bounded():
    repeated = np.ix_([0, 0, 1, 2, 3], [0, 0, 1, 2, 3])
    S0, S1 = (S[repeated] for S in covariances(4, (50, 50)))
    path = dtrace_path(S0, S1, [0.01, 0.0])
    assert path.status == ("ok", "ok")
    assert residual(S0, S1, path.differences[1], 0.0) <= 1e-6


def test_a_feature_constant_in_one_class_is_unbounded_below_its_variance():
    assert dtrace_path(np.diag([1.0, 0.0]), np.diag([1.0, 2.0]), [2.1, 1.9]).status == ("ok", "unbounded")


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_accuracy_does_not_depend_on_the_units(unit):
    S0, S1 = covariances(8, (30, 30))
    path = dtrace_path(unit * S0, unit * S1, [unit * 0.2])
    assert path.status == ("ok",)
    assert residual(S0, S1, unit * path.differences[0], 0.2) <= 1e-5


def test_stopping_early_says_so():
    S0, S1 = covariances(20, (50, 50))
    path = dtrace_path(S0, S1, [0.01], max_iter=1)
    assert path.status == ("not_converged",)
    assert path.kkt[0] == pytest.approx(residual(S0, S1, path.differences[0], 0.01))
    assert dtrace_path(S0, S1, [0.01, 0.1], max_entries=5).status == ("skipped", "ok")


@pytest.mark.parametrize(("S1", "cause"), [(np.eye(3), "same features"), ([[1, 2], [2, 1]], "S1 is not positive")])
def test_bad_input_names_its_cause(S1, cause):
    with pytest.raises(InputError, match=cause):
        dtrace_path(np.eye(2), S1, [0.1])
