"""Learning from unlabelled rows: the likelihood never falls, and the answer is that of other software."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logsumexp
from scipy.stats import bernoulli, multivariate_normal, norm, poisson
from sklearn.mixture import GaussianMixture

from genvsdisc import LinearDiscriminant, NaiveBayes, Penalty, Sample
from genvsdisc.methods import lda, naive_bayes
from genvsdisc.methods.em import with_unlabelled


def log_densities(family, rows, X):
    """Of X in each class, with the class's share, at the maximum likelihood estimate from weighted rows."""
    members = (rows.y == np.arange(2)[:, None]) * rows.weights
    means = members @ rows.X / members.sum(axis=1, keepdims=True)
    residuals = rows.X - means[rows.y]
    pooled = (residuals.T * rows.weights) @ residuals / rows.weights.sum()
    each = {
        "gaussian": lambda mean: norm.logpdf(X, mean, np.sqrt(np.diag(pooled))).sum(axis=1),
        "lda": lambda mean: multivariate_normal.logpdf(X, mean, pooled),
        "bernoulli": lambda mean: bernoulli.logpmf(X, mean).sum(axis=1),
        "poisson": lambda mean: poisson.logpmf(X, mean).sum(axis=1),
        "multinomial": lambda mean: X @ np.log(mean / mean.sum()),
        "categorical": lambda mean: bernoulli.logpmf(X, mean).sum(axis=1),
    }[family]
    return np.log(members.sum(axis=1) / members.sum()) + np.transpose([each(mean) for mean in means])


@pytest.mark.parametrize("family", ["gaussian", "lda", "bernoulli", "poisson", "multinomial", "categorical"])
def test_the_likelihood_never_falls(family):
    rng, y = np.random.default_rng(0), np.arange(430) % 2
    X = rng.normal(size=(430, 4)) + 0.5 * rng.normal(size=(430, 1)) + np.outer(y, [1.5, -1, 1, 0])
    if family not in ("gaussian", "lda"):
        X = X > 0.3 if family in ("bernoulli", "categorical") else rng.poisson(np.exp(X / 2))
    X, seen = X.astype(float), []
    sample = Sample(X[:30], y[:30], families=family.replace("lda", "gaussian"), unlabelled=X[30:])
    method = partial(lda.fit if family == "lda" else naive_bayes.fit, penalty=Penalty("number", 0.0))
    last = with_unlabelled(method(sample), lambda rows: seen.append(rows) or method(rows), sample)
    logs = [log_densities(family, rows, X) for rows in seen]
    likelihoods = [own[np.arange(30), y[:30]].sum() + logsumexp(own[30:], axis=1).sum() for own in logs]
    assert (
        last.details["em_steps"] == len(seen) > 3
        and np.diff(likelihoods).min() > -1e-8
        and likelihoods[-1] > likelihoods[0]
    )
    np.testing.assert_allclose(last.rule.decision(X), logs[-1][:, 1] - logs[-1][:, 0], atol=1e-7)


def test_with_few_labels_lda_is_scikit_learns_tied_mixture():
    rng = np.random.default_rng(0)
    y = np.r_[np.arange(10) % 2, rng.random(20_000) < 0.3].astype(int)
    X = rng.normal(size=(len(y), 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]] + np.outer(y, [3, 0, 1])
    ours = LinearDiscriminant(penalty=0, semi_supervised=True).fit(X, np.where(np.arange(len(y)) < 10, y, -1))
    theirs = GaussianMixture(2, covariance_type="tied", means_init=[[0, 0, 0], [3, 0, 1]], tol=1e-8, random_state=0)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.fit(X).predict_proba(X), atol=0.01)


def test_minus_one_is_no_label_only_on_request_and_sparse_rows_agree():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.poisson(np.where(y[:, None], [2, 1, 0.3], [0.3, 1, 2])).astype(float)
    labels = np.where(np.arange(200) < 6, np.array(["no", "yes"], object)[y], -1)
    dense, sparse = (NaiveBayes(families="multinomial", semi_supervised=True).fit(x, labels) for x in (X, csr_array(X)))
    assert dense.classes_.tolist() == ["no", "yes"] and dense.details_["em_steps"] > 1
    np.testing.assert_allclose(dense.coef_, sparse.coef_)
    assert NaiveBayes().fit(X, 2 * y - 1).classes_.tolist() == [-1, 1]
    assert replace(Sample(X, y), X=X[:, :2]).unlabelled.shape == (0, 2)
