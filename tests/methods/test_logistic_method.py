from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from genvsdisc import Logistic
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.error import exact_error
from genvsdisc.methods import logistic
from genvsdisc.methods.tuning import MOSTLY_RESCALED, tune
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import log_probabilities
from genvsdisc.settings.errors import InputError


@pytest.mark.parametrize("sizes", [(30, 50), (20, 30, 25)])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_a_standardised_fit_is_scikit_learns_in_the_original_units(shifted, sizes, l1_ratio):
    sample = shifted(sizes)
    sample = replace(sample, X=sample.X * np.geomspace(1e-3, 1e3, 6))
    scaled = StandardScaler().fit_transform(sample.X)
    reference = LogisticRegression(
        C=1 / (0.03 * sum(sizes)), l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=10**5, random_state=0
    ).fit(scaled, sample.y)
    fit = logistic.fit(sample, Penalty(value=0.03), l1_ratio=l1_ratio, standardize=True, tol=1e-10)
    chances = np.exp(log_probabilities(fit.rule.decision(sample.X)))
    np.testing.assert_allclose(chances, reference.predict_proba(scaled), atol=1e-6)
    np.testing.assert_allclose(fit.difference * sample.X.std(axis=0), reference.coef_.squeeze(), atol=1e-6)
    assert fit.details["kkt"] <= 1e-10


@pytest.mark.parametrize("standardize", [False, True])
def test_quadratic_features_are_the_linear_fit_on_the_products(standardize):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 4)) * [1, 2, 0.5, 1]
    X[:, 1] += 2 * y * X[:, 0]
    scaled = X / X.std(axis=0) if standardize else X
    rows, columns = np.triu_indices(4)
    products = scaled[:, rows] * scaled[:, columns]
    linear = logistic.fit(Sample(products, y), Penalty(value=0.02), tol=1e-10)
    fit = logistic.fit(Sample(X, y), Penalty(value=0.02), features="quadratic", standardize=standardize, tol=1e-10)
    np.testing.assert_allclose(fit.rule.decision(X), linear.rule.decision(products), atol=1e-6)
    assert fit.difference[0, 1] == fit.difference[1, 0] < 0


@pytest.mark.slow
@pytest.mark.parametrize("l1_ratio", [0.0, 0.3, 1.0])
@pytest.mark.parametrize(("sizes", "p", "unit"), [((60, 40), 8, 1e3), ((15, 20), 150, 1.0), ((20, 15, 20), 30, 0.01)])
def test_the_short_search_finds_what_an_exhaustive_one_does(shifted, sizes, p, unit, l1_ratio):
    sample = shifted(sizes, p)
    sample = replace(sample, X=unit * sample.X)

    def path(train, penalties):
        return [logistic.fit(train, Penalty(value=value), l1_ratio=l1_ratio) for value in penalties]

    lean = logistic.fit(sample, Penalty("cv"), l1_ratio=l1_ratio)
    grid = lean.penalty * np.geomspace(30, 1 / 30, 21)
    exhaustive = tune(sample, Penalty("cv"), grid, path, rescale=MOSTLY_RESCALED if l1_ratio else 0.0)
    assert lean.details["cv_loss"] == pytest.approx(exhaustive.details["cv_loss"], rel=0.02)
    assert lean.status == "ok"
    assert lean.details["kkt"] <= 1e-6


def test_cross_validation_is_as_good_as_a_separate_implementations():
    model = Isotropic(512, 16)
    samples = (next(draw_samples(model, [100], [seed])) for seed in range(20))
    errors = [exact_error(model, logistic.fit(sample, Penalty("cv")).rule) for sample in samples]
    assert np.mean(errors) < 0.232 + 3 * np.std(errors) / np.sqrt(20)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_constant_features_cross_validate_to_the_base_rate(l1_ratio):
    fit = logistic.fit(Sample(np.full((12, 2), 0.1), np.repeat([0, 1], [8, 4])), Penalty("cv"), l1_ratio=l1_ratio)
    assert fit.rule.decision(np.full((1, 2), 0.1)) == pytest.approx(np.log(0.5), abs=1e-5)


@pytest.mark.parametrize("options", [{"l1_ratio": 1.5}, {"tol": 0.0}, {"features": "cubic"}, {"features": "quadratic"}])
def test_unusable_options_are_named(shifted, options):
    with pytest.raises(InputError, match=next(iter(options))):
        logistic.fit(shifted((5, 5, 5)), Penalty(value=0.1), **options)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("sizes", "p"), [((30, 50), 4), ((30, 20, 25), 4), ((10, 8, 9), 8)])
def test_polynomial_features_are_scikit_learns(shifted, sizes, p, standardize):
    sample = shifted(sizes, p)
    X, y = sample.X - 2, sample.y
    steps = [StandardScaler()] * standardize + [PolynomialFeatures(2, include_bias=False)]
    reference = LogisticRegression(C=1 / (0.05 * len(y)), solver="newton-cg", tol=1e-11)
    expected = make_pipeline(*steps, reference).fit(X, y).predict_proba(X)
    ours = Logistic(0.05, l1_ratio=0, features="polynomial", standardize=standardize, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), expected, atol=1e-6)
    scores = PolynomialFeatures(2, include_bias=False).fit_transform(X) @ ours.coef_.T + ours.intercept_
    np.testing.assert_allclose(scores.squeeze(), ours.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("sizes", [(30, 50), (30, 20, 25)])
@pytest.mark.parametrize("p", [4, 50])
def test_the_polynomial_lasso_is_the_lasso_on_the_formed_products(shifted, sizes, p):
    sample = shifted(sizes, p)
    X, y = sample.X - 3, sample.y
    formed = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    ours, plain = Logistic(0.08, features="polynomial", tol=1e-9).fit(X, y), Logistic(0.08, tol=1e-9).fit(formed, y)
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(formed), atol=1e-6)
    used = PolynomialFeatures(2, include_bias=False).fit(X).powers_[plain.get_support()].any(axis=0)
    np.testing.assert_array_equal(ours.get_support(), used)
