"""Sparse rows give what the same rows give with their zeros written out."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from genvsdisc import LinearDiscriminant, Logistic, NaiveBayes, ShrunkenCentroids, ThresholdedMeans
from genvsdisc.settings.errors import InputError


def counts(rows, p, classes, seed=0):
    """Mostly zeros, with an empty column, a constant one and a repeated row."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    rates = rng.gamma(0.5, 0.3, p) * np.where(np.arange(p) < 12, rng.gamma(1, 3, (classes, p)), 1)
    X = rng.poisson(rates[y]).astype(float)
    X[:, -1], X[:, -2], X[classes] = 0.0, 1.0, 0.0
    X[classes] = X[0]
    return X, y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        *(NaiveBayes(variances=variances) for variances in ("unit", "pooled", "per_class")),
        *(NaiveBayes(families=family) for family in ("poisson", "multinomial", {0: "categorical", 1: "poisson"})),
        *(cls(standardize=flag) for cls in (ThresholdedMeans, ShrunkenCentroids, Logistic) for flag in (False, True)),
        Logistic(0.05, l1_ratio=0.0),
        Logistic(0.05, features="polynomial"),
        LinearDiscriminant(0.5),
    ],
    ids=repr,
)
def test_the_dense_answer(estimator, weighted, classes):
    X, y = counts(120, 40, classes)
    weights = np.random.default_rng(1).uniform(0, 2, 120) * (np.arange(120) != 7) if weighted else None
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    found = clone(estimator).fit(sparse.coo_matrix(X.astype(int)), y, sample_weight=weights)
    assert found.penalty_ == pytest.approx(expected.penalty_)
    np.testing.assert_allclose(found.difference_, expected.difference_, atol=1e-4)
    np.testing.assert_allclose(found.predict_proba(sparse.csc_array(X)), expected.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("missing", [False, True])
def test_presence_and_missing_values(missing):
    X, y = counts(80, 30, 2)
    X = np.sign(X)
    X[3, 2] = np.nan if missing else 1.0
    fitted = [NaiveBayes(families="bernoulli").fit(rows, y).predict_proba(rows) for rows in (X, sparse.csr_array(X))]
    np.testing.assert_allclose(*fitted, atol=1e-12)


def test_entries_given_twice_add_up_and_the_callers_matrix_is_left_alone():
    X, y = counts(60, 20, 2)
    once = sparse.csr_array(X)
    twice = sparse.csr_array((np.repeat(once.data / 2, 2), np.repeat(once.indices, 2), 2 * once.indptr), X.shape)
    np.testing.assert_allclose(NaiveBayes().fit(twice, y).coef_, NaiveBayes().fit(X, y).coef_, atol=1e-12)
    assert twice.nnz == 2 * once.nnz


def test_a_method_that_needs_the_zeros_refuses_too_many():
    with pytest.raises(InputError, match=r"LinearDiscriminant cannot take sparse rows.*3\.2 GB"):
        LinearDiscriminant().fit(sparse.eye_array(20_000, format="csr"), np.arange(20_000) % 2)
