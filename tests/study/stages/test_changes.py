"""Heavy tails, corrupted rows and unlabelled rows."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import multivariate_t

from genvsdisc import InputError, LinearRule, Sample
from genvsdisc.evaluation.error import exact_error
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.study.stages.changes import corrupted, unlabelled_rows


def test_heavy_tails_keep_the_covariance_and_the_exact_error_is_that_of_scipys_draws():
    model, rng = Correlated(4, 2, rho=0.4, df=6, prior=0.3), np.random.default_rng(0)
    rule, covariance = LinearRule(np.array([1, 0.5, -0.3, 0]), -0.4), model.covariances[0]
    np.testing.assert_allclose(np.cov(model.draw(0, 400_000, rng).T), covariance, atol=0.02)
    theirs = [multivariate_t(mean, covariance * 4 / 6, 6, seed=rng).rvs(400_000) for mean in model.means]
    for rows in (theirs, [model.draw(label, 400_000, rng) for label in (0, 1)]):
        error = 0.7 * np.mean(rule.decision(rows[0]) > 0) + 0.3 * np.mean(rule.decision(rows[1]) <= 0)
        assert exact_error(model, rule) == pytest.approx(error, abs=0.0015)
    assert model.bayes_rule is None and Isotropic(4, 2, df=6).statistics is None
    with pytest.raises(InputError, match="above 2"):
        Isotropic(4, 2, df=2)


def test_shares_are_exact_on_average_nested_and_leave_every_class():
    sample = Sample(np.random.default_rng(0).normal(size=(15, 3)), np.arange(15) % 3)
    counts = []
    for seed in range(1000):
        few, many = (corrupted(sample, {"flip": share, "outliers": share}, [seed]) for share in (0.1, 0.9))
        flipped, replaced = few.y != sample.y, (few.X != sample.X).any(axis=1)
        assert (many.y[flipped] == few.y[flipped]).all() and (many.X[replaced] == few.X[replaced]).all()
        assert many.classes == 3 and many.counts.min() > 0
        counts.append([flipped.sum(), replaced.sum()])
    np.testing.assert_allclose(np.mean(counts, axis=0), 1.5, atol=0.05)


def test_outliers_are_ten_times_as_wide_and_of_each_features_kind():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(5, 2, 4000), rng.poisson(3, 4000), rng.choice([-1, 1], 4000), rng.integers(0, 3, 4000)]
    sample = Sample(X, np.arange(4000) % 2, families=("gaussian",) * 3 + ("categorical",))
    changed = corrupted(sample, {"outliers": 0.5}, [0])
    rows = changed.X[changed.X[:, 0] != X[:, 0]]
    assert rows[:, 0].std() == pytest.approx(20, rel=0.06) and (changed.y == sample.y).all()
    assert rows[:, 1].min() >= 0 and not (rows[:, 1] % 1).any()
    assert set(rows[:, 2]) == {-1, 1} and set(rows[:, 3]) == {0, 1, 2}
    sparse = corrupted(Sample(csr_array(X), sample.y, families=sample.families), {"outliers": 0.5}, [0])
    np.testing.assert_allclose(sparse.X.toarray(), changed.X)


def test_unlabelled_rows_mix_the_classes_by_the_prior_and_are_nested():
    model = Isotropic(2, 2, distance=20, centre=0, prior=0.2)
    rows = unlabelled_rows(model, 5000, [0])
    assert np.mean(rows[:, 0] > 0) == pytest.approx(0.2, abs=0.02)
    np.testing.assert_array_equal(unlabelled_rows(model, 100, [0]), rows[:100])
