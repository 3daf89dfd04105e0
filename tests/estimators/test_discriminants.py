import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from genvsdisc import InputError, LinearDiscriminant, NaiveBayes, QuadraticDiscriminant

BOTH = [LinearDiscriminant, QuadraticDiscriminant]


def table(rows=120, p=6, classes=2, seed=0):
    """Correlated features in unlike units; the classes differ in size, mean and spread."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % (classes + 1) % classes
    X = rng.normal(size=(rows, p)) + rng.normal(size=(rows, 1))
    X[:, 0] *= 1 + y
    return (X + 0.7 * rng.normal(size=(classes, p))[y]) * rng.uniform(0.1, 10, p), y


def residuals(X, y):
    return X - np.array([X[y == label].mean(axis=0) for label in np.unique(y)])[y]


def by_the_formula(X, y, new, shrinkage, pooling):
    pooled = np.cov(residuals(X, y).T, bias=True)
    scores = []
    for label in np.unique(y):
        own = (1 - pooling) * np.cov(X[y == label].T, bias=True) + pooling * pooled
        covariance = (1 - shrinkage) * own + shrinkage * np.diag(pooled.diagonal())
        law = multivariate_normal(X[y == label].mean(axis=0), covariance)
        scores.append(law.logpdf(new) + np.log(np.mean(y == label)))
    return softmax(np.transpose(scores), axis=1)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(LinearDiscriminant, LinearDiscriminantAnalysis), (QuadraticDiscriminant, QuadraticDiscriminantAnalysis)],
)
def test_without_shrinkage_they_are_scikit_learns(ours, theirs, classes):
    X, y = table(classes=classes)
    np.testing.assert_allclose(ours(0).fit(X, y).predict_proba(X), theirs().fit(X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("p", [6, 70])
@pytest.mark.parametrize("shrinkage", [0.05, 0.6])
def test_shrinkage_and_pooling_follow_the_formula(shrinkage, p, classes):
    (X, y), fresh = table(40, p, classes), np.random.default_rng(1)
    new = X.mean(axis=0) + 0.2 * X.std(axis=0) * fresh.normal(size=X.shape)
    for estimator, pooling in [
        (LinearDiscriminant(shrinkage), 1),
        *((QuadraticDiscriminant(shrinkage, pooling=pooling), pooling) for pooling in (0, 0.3, 1)),
    ]:
        expected = by_the_formula(X, y, new, shrinkage, pooling)
        np.testing.assert_allclose(estimator.fit(X, y).predict_proba(new), expected, rtol=1e-6, atol=1e-200)


@pytest.mark.parametrize("cls", BOTH)
def test_full_shrinkage_is_naive_bayes_also_with_constant_columns(cls):
    X, y = table(classes=3)
    X = np.column_stack([X, np.full(len(y), 0.1), 0.1 * y])
    np.testing.assert_allclose(cls(1).fit(X, y).predict_proba(X), NaiveBayes().fit(X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("p", [6, 300])
def test_the_plugin_is_ledoit_and_wolfs_for_the_standardised_residuals(p):
    X, y = table(60, p, classes=3)
    within = residuals(X, y)
    expected = ledoit_wolf_shrinkage(within / within.std(axis=0), assume_centered=True)
    assert 0.02 < expected < 0.9
    assert LinearDiscriminant("plugin").fit(X, y).penalty_ == pytest.approx(expected)
    assert QuadraticDiscriminant("plugin", pooling=1).fit(X, y).penalty_ == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("penalty", ["cv", "plugin"])
@pytest.mark.parametrize("cls", BOTH)
def test_tuning_shrinks_where_features_are_independent_and_not_where_they_are_correlated(cls, penalty):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    independent = rng.normal(size=(300, 80)) + 0.25 * y[:, None]
    correlated = rng.normal(size=(300, 8)) + 3 * rng.normal(size=(300, 1)) + np.outer(y, [1, -1, 0, 0, 0, 0, 0, 0])
    assert cls(penalty).fit(independent, y).penalty_ > 0.7
    assert cls(penalty).fit(correlated, y).penalty_ < 0.3


def test_lda_needs_no_square_matrix_of_the_features():
    X, y = table(100, 20_000)
    tracemalloc.start()
    fitted = LinearDiscriminant().fit(X[:80], y[:80])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes
    assert fitted.score(X[80:], y[80:]) == 1


def test_collinear_columns_change_nothing_without_shrinkage():
    X, y = table()
    doubled = np.column_stack([X, X[:, 0] - 2 * X[:, 1]])
    first, second = (LinearDiscriminant(0).fit(rows, y).predict_proba(rows) for rows in (X, doubled))
    np.testing.assert_allclose(second, first, atol=1e-9)


@pytest.mark.parametrize("cls", BOTH)
def test_what_cannot_be_fitted_is_refused(cls):
    with pytest.raises(InputError, match=r"singular.*penalty above 0"):
        cls(0).fit(*table(12, 30))
    with pytest.raises(InputError, match="from 0 to 1"):
        cls(1.5).fit(*table())


def test_qda_refuses_what_would_not_fit_in_memory():
    with pytest.raises(InputError, match="Use lda"):
        QuadraticDiscriminant().fit(*table(12, 5000))


@pytest.mark.parametrize("penalty", [0.5, "cv", "plugin"])
@pytest.mark.parametrize("cls", BOTH)
def test_tiny_and_constant_tables_get_a_finite_rule(cls, penalty):
    for X in (table(4, 3)[0], np.ones((4, 3)), np.ones((4, 9)), table(4, 1)[0]):
        assert np.isfinite(cls(penalty).fit(X, [0, 0, 1, 1]).decision_function(X + 1)).all()
