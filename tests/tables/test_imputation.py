import numpy as np
import pytest

from genvsdisc.tables.distribution import learn_imputer
from genvsdisc.tables.table import Table


def table_of(X, levels=None):
    return Table(X, np.arange(len(X)) % 2, [f"x{j}" for j in range(X.shape[1])], ["a", "b"], levels or {})


def test_a_gap_gets_its_conditional_mean_and_nothing_else_changes():
    covariance = 0.8 ** np.abs(np.subtract.outer(range(4), range(4))) * np.outer([1, 2, 30, 4], [1, 2, 30, 4])
    X = np.c_[np.random.default_rng(0).multivariate_normal([5, 5, 5, 5], covariance, 50_000), np.arange(50_000) % 2]
    new = np.array([[6, np.nan, 50, np.nan, np.nan], [1, 2, 3, 4, 1]])
    filled = learn_imputer(table_of(X, {4: ["u", "v"]})).fill(new)
    exact = 5 + covariance[1::2, ::2] @ np.linalg.solve(covariance[::2, ::2], [1, 45])
    assert filled[0, [1, 3]] == pytest.approx(exact, abs=0.05)
    assert np.isnan(filled[0, 4]) and (filled[1] == new[1]).all() and np.isnan(new[0, 1])


def test_a_wide_table_is_filled_from_its_leading_components():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 3000)) + 0.3 * rng.normal(size=(100, 3000))
    imputer, blank = learn_imputer(table_of(X[:80])), rng.random((20, 3000)) < 0.5
    assert imputer.loadings.shape == (3000, 50)
    assert (imputer.fill(np.where(blank, np.nan, X[80:])) - X[80:])[blank].std() < 0.35
