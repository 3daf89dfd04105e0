"""Separation is reported exactly when the unpenalised loss has no minimum."""

import numpy as np
import pytest
from scipy.optimize import linprog

from genvsdisc.solvers import logistic_path


def has_positive_null_combination(X, y, classes):
    """The minimum exists if positive weights on the (row, rival class) pairs make their score vectors cancel."""
    rows = np.column_stack((np.ones(len(X)), X))
    unit = np.eye(classes)
    pairs = [
        np.kron(unit[own] - unit[k], x) for x, own in zip(rows, y, strict=True) for k in range(classes) if k != own
    ]
    A = np.array(pairs).T
    return linprog(np.zeros(len(pairs)), A_eq=A, b_eq=np.zeros(len(A)), bounds=(1, None)).status == 0


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8, 1e-12])
@pytest.mark.parametrize(
    ("x", "status"),
    [([-2, -1, 1, 2], "separated"), ([-2, 0, 0, 2], "separated"), ([-2, 1e-3, -1e-3, 2], "ok"), ([1, 1, 1, 1], "ok")],
)
def test_complete_and_partial_separation_at_any_tolerance(x, status, tol):
    path = logistic_path(np.array(x)[:, None], [0, 0, 1, 1], [0.1, 0], tol)
    assert path.status == ("ok", status)


def test_a_separated_fit_still_predicts():
    X, y = np.random.default_rng(0).normal(size=(20, 50)), np.arange(20) % 2
    path = logistic_path(X, y, 0)
    assert path.status == ("separated",)
    np.testing.assert_array_equal(X @ path.coefs[0] + path.intercepts[0] > 0, y)


def test_more_features_than_rows_need_not_separate():
    X = np.tile(np.random.default_rng(0).normal(size=(5, 50)), (2, 1))
    assert logistic_path(X, np.arange(10) // 5, 0).status == ("ok",)


def test_rows_without_weight_and_a_fixed_intercept_count():
    X, y = [[1.0], [2], [3], [4]], [0, 1, 0, 1]
    assert logistic_path(X, y, 0).status == ("ok",)
    assert logistic_path(X, y, 0, weights=[1, 0, 1, 1]).status == ("separated",)
    assert logistic_path(X, y, 0, weights=[1, 0, 1, 1], fit_intercept=False).status == ("ok",)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("binary", [False, True])
def test_agrees_with_a_linear_program(classes, binary):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(50):
        y = np.arange(rng.integers(8, 40)) % classes
        X = rng.normal(size=(len(y), 4)) + 0.8 * y[:, None]
        X = (X > 1).astype(float) if binary else X
        X = np.column_stack((X, X[:, 0] + X[:, 1]))
        expected = "ok" if has_positive_null_combination(X, y, classes) else "separated"
        assert logistic_path(X, y, 0).status == (expected,)
        seen.add(expected)
    assert seen == {"ok", "separated"}
