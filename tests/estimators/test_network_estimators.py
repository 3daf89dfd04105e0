import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.utils.estimator_checks import check_estimator

from genvsdisc import DTrace, FusedPrecisions, InputError, ThresholdedPrecisions
from genvsdisc.models.gmrf import GMRF

both = pytest.mark.parametrize("Estimator", [ThresholdedPrecisions, DTrace, FusedPrecisions])


def rows(counts, shift=0.0, seed=0):
    model, rng = GMRF(6, 2, rho=0.4), np.random.default_rng(seed)
    X = np.vstack([model.draw(label, n, rng) + label * shift for label, n in enumerate(counts)])
    return X, np.repeat([0, 1], counts)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        ThresholdedPrecisions(),
        ThresholdedPrecisions("plugin", standardize=True),
        DTrace(),
        DTrace(0.1, refit=True),
        FusedPrecisions(0.05),
    ],
    ids=repr,
)
def test_is_a_scikit_learn_classifier(estimator):
    check_estimator(estimator)


def test_no_penalty_is_quadratic_discriminant_analysis():
    X, y = rows((60, 90), shift=0.7)
    X = 3 * X + 10
    zero, one = (multivariate_normal(X[y == k].mean(axis=0), np.cov(X[y == k].T, bias=True)).logpdf(X) for k in (0, 1))
    for standardize in (False, True):
        fitted = ThresholdedPrecisions(0, standardize=standardize).fit(X, y)
        np.testing.assert_allclose(fitted.decision_function(X), one - zero + np.log(1.5), atol=1e-8)


@both
@pytest.mark.parametrize("assume_centered", [False, True])
def test_no_penalty_subtracts_the_inverse_covariances(Estimator, assume_centered):
    X, y = rows((50, 70), shift=1.0)
    parts = [X[y == k] - (not assume_centered) * X[y == k].mean(axis=0) for k in (0, 1)]
    zero, one = (np.linalg.inv(part.T @ part / len(part)) for part in parts)
    fitted = Estimator(0, assume_centered=assume_centered).fit(X, np.array(["a", "b"])[y])
    np.testing.assert_allclose(fitted.difference_, one - zero, atol=1e-9)


@both
def test_predictions_use_the_means_and_ignore_the_origin(Estimator):
    (X, y), (fresh, labels) = rows((150, 150), shift=1.5), rows((1000, 1000), shift=1.5, seed=1)
    fitted, moved = Estimator(0.2).fit(X, y), Estimator(0.2).fit(X + 100, y)
    assert fitted.score(fresh, labels) > 0.95
    np.testing.assert_allclose(moved.decision_function(fresh + 100), fitted.decision_function(fresh), atol=1e-6)


@both
def test_distant_means_do_not_hide_the_difference_from_cross_validation(Estimator):
    near, far = (Estimator("cv").fit(*rows((150, 150), shift=shift)) for shift in (0.0, 20.0))
    assert far.difference_[0, 1] < 0
    np.testing.assert_allclose(far.difference_, near.difference_, atol=1e-5)


@both
@pytest.mark.parametrize("unit", [0.001, 1000, np.array([1e-3, 1, 1e3, 7])])
def test_standardized_edges_do_not_depend_on_the_units(Estimator, unit):
    X = np.random.default_rng(0).normal(size=(80, 4))
    X[:40, 1] += X[:40, 0]
    y = np.repeat([0, 1], 40)
    penalty = 0.3 / 4 if Estimator is FusedPrecisions else 0.3
    plain, scaled = (Estimator(penalty, standardize=True).fit(data, y) for data in (X, X * unit))
    assert plain.difference_[0, 1] > 0
    np.testing.assert_array_equal(scaled.difference_ != 0, plain.difference_ != 0)
    np.testing.assert_allclose(scaled.decision_function(X * unit), plain.decision_function(X), atol=1e-5)


@both
def test_standardizing_keeps_a_difference_in_variance(Estimator):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    X[1000:, 0] *= 2
    fitted = Estimator(0.01, standardize=True).fit(X, np.repeat([0, 1], 1000))
    assert fitted.difference_[0, 0] == pytest.approx(1 / 4 - 1, abs=0.15)


def test_fewer_rows_than_features_with_strong_correlation():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(8, 1)) + 0.1 * rng.normal(size=(8, 20)) for _ in range(2)])
    y = np.repeat([0, 1], 8)
    fitted = ThresholdedPrecisions(0.01, class_penalty=0.01).fit(X, y)
    assert np.linalg.eigvalsh(fitted.precisions_).min() > 0
    assert fitted.kkt_ <= 1e-6
    with pytest.raises(ValueError, match=r"unbounded below .* larger penalty"):
        DTrace(1e-4).fit(X, y)


@both
def test_the_oracle_is_refused_without_a_true_model(Estimator):
    with pytest.raises(InputError, match="needs the true model"):
        Estimator("oracle").fit(*rows((40, 40)))
