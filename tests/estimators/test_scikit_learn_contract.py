import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from genvsdisc import (
    DTrace,
    LinearDiscriminant,
    Logistic,
    NaiveBayes,
    QuadraticDiscriminant,
    ShrunkenCentroids,
    SparseDiscriminant,
    ThresholdedMeans,
    ThresholdedPrecisions,
)
from genvsdisc.settings.errors import InputError

CLASSES = [ThresholdedMeans, Logistic, NaiveBayes, ShrunkenCentroids, LinearDiscriminant]


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 4)), columns=list("abcd"))
    y = pd.Series(["well", "ill", "well"] * 30)
    X["b"] += 3 * (y == "ill")
    return X, y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        *(cls() for cls in CLASSES),
        Logistic(0.01, features="quadratic"),
        Logistic(0.01, features="polynomial"),
        NaiveBayes(variances="per_class"),
        NaiveBayes(families="multinomial"),
        QuadraticDiscriminant(),
        SparseDiscriminant(),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    counts = estimator.__sklearn_tags__().input_tags.positive_only
    excused = {"check_decision_proba_consistency": "it ignores the tag, and fits negative values"} if counts else None
    check_estimator(estimator, expected_failed_checks=excused)
    if getattr(estimator, "features", "linear") == "linear":
        check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("cls", CLASSES[:4])
def test_a_grid_search_over_a_pipeline_takes_a_dataframe_and_text_labels(cls, table):
    grid = {f"{cls.__name__.lower()}__penalty": [100.0, 0.05]}
    search = GridSearchCV(make_pipeline(StandardScaler(), cls()), grid, cv=3, error_score="raise").fit(*table)
    best = search.best_estimator_[-1]
    assert search.best_score_ > 0.85
    assert best.classes_.tolist() == ["ill", "well"]
    assert best.difference_.argmin() == 1
    assert (best.penalty_, best.status_) == (best.penalty, "ok")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("cls", CLASSES)
def test_coefficients_are_shaped_as_in_scikit_learn(cls, classes, table):
    X, y = table[0].to_numpy(), np.arange(90) % classes
    fitted = cls(0.01).fit(X, y)
    assert fitted.coef_.shape == (1 if classes == 2 else 3, 4)
    assert fitted.difference_.shape == ((4,) if classes == 2 else (3, 4))
    gap = X @ fitted.coef_.T + fitted.intercept_ - fitted.decision_function(X).reshape(90, -1)
    np.testing.assert_allclose(gap if classes == 2 else np.diff(gap), 0, atol=1e-10)


@pytest.mark.parametrize(("penalty", "number"), [({"rate": 2}, 2 * np.sqrt(np.log(4) / 45)), ({"per_row": 9}, 0.1)])
def test_the_penalty_that_was_used_is_reported(penalty, number, table):
    assert ThresholdedMeans(penalty).fit(*table).penalty_ == pytest.approx(number)


@pytest.mark.parametrize("estimator", [ThresholdedMeans(0.2), Logistic(0.02), ShrunkenCentroids(1.0)], ids=repr)
def test_standardising_removes_the_units(estimator, table):
    (X, y), units = table, np.array([1e-4, 1e3, 1, 50])
    first, second = (clone(estimator).set_params(standardize=True).fit(rows, y) for rows in (X, X * units + 7))
    np.testing.assert_allclose(second.predict_proba(X * units + 7), first.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(second.difference_ * units, first.difference_, atol=1e-4)


def test_the_refit_changes_the_rule_and_not_the_estimate(table):
    plain, refitted = (Logistic(0.2, refit=refit).fit(*table) for refit in (False, True))
    np.testing.assert_array_equal(refitted.difference_, plain.difference_)
    assert refitted.coef_[0, 1] < 2 * plain.coef_[0, 1] < 0


def test_groups_keep_copies_of_a_row_from_vouching_for_each_other():
    X, y = np.repeat(np.random.default_rng(0).normal(size=(30, 200)), 4, axis=0), np.repeat(np.arange(30) % 2, 4)
    leaky, grouped = ThresholdedMeans().fit(X, y), ThresholdedMeans().fit(X, y, groups=np.arange(120) // 4)
    assert leaky.details_["cv_loss"] < 0.3 < 0.55 < grouped.details_["cv_loss"]


def test_separation_is_reported_and_the_predictions_kept():
    X, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    with pytest.warns(ConvergenceWarning, match="separated"):
        fitted = Logistic(0).fit(X, y)
    assert fitted.status_ == "separated"
    assert fitted.predict(X).tolist() == y


def test_the_intercept_is_free():
    X, y = np.tile([[-1], [1]], (10, 1)), np.arange(20) < 4
    np.testing.assert_allclose(Logistic(1 / (0.1 * 20)).fit(X, y).predict_proba(X)[:, 1], 0.2, atol=1e-6)


def test_quadratic_coefficients_go_with_the_products(table):
    X, y = table[0].to_numpy(), table[1]
    fitted, (rows, columns) = Logistic(0.01, features="quadratic").fit(X, y), np.triu_indices(4)
    assert fitted.difference_.shape == (4, 4)
    products = X[:, rows] * X[:, columns]
    np.testing.assert_allclose(products @ fitted.coef_[0] + fitted.intercept_, fitted.decision_function(X))


@pytest.mark.parametrize("estimator", [Logistic("plugin"), Logistic("oracle"), NaiveBayes("cv"), ThresholdedMeans(-1)])
def test_a_penalty_that_cannot_be_used_is_refused(estimator, table):
    with pytest.raises(InputError, match="penalty"):
        estimator.fit(*table)


EVERY_CLASS = [*CLASSES, QuadraticDiscriminant, ThresholdedPrecisions, DTrace]


@pytest.mark.parametrize("cls", EVERY_CLASS)
def test_features_can_be_selected_and_eliminated(cls, table):
    for selector in (SelectFromModel(cls(), max_features=1), RFE(cls(), n_features_to_select=1)):
        assert selector.fit(*table).get_feature_names_out().tolist() == ["b"]


def test_polynomial_features_are_selected_by_their_importances(table):
    selector = RFE(Logistic(features="polynomial"), n_features_to_select=1, importance_getter="feature_importances_")
    assert selector.fit(*table).get_feature_names_out().tolist() == ["b"]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_polynomials_importances_count_each_slope_once(classes):
    y = np.arange(300) % classes
    X = np.random.default_rng(0).normal(size=(300, 3)) + np.outer(y, [1, 0, 0])
    fitted = Logistic(0.02, features="polynomial", standardize=True).fit(X, y)
    squares = (np.vstack([fitted.difference_.reshape(-1, 3), fitted.details_["slopes"]]) ** 2).sum(axis=0)
    np.testing.assert_allclose(fitted.feature_importances_**2, squares)


def test_weights_are_scikit_learns(table):
    (X, y), weights = table, np.random.default_rng(1).uniform(0, 3, 90).round(1)
    theirs = LogisticRegression(C=2, tol=1e-10).fit(X, y, sample_weight=weights)
    ours = Logistic({"per_row": 0.5}, l1_ratio=0).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    with pytest.raises(InputError, match="negative"):
        ours.fit(X, y, sample_weight=weights - 1)


def test_groups_and_weights_must_be_named(table):
    with pytest.raises(TypeError):
        ThresholdedMeans().fit(*table, np.arange(90) // 9)


def test_a_constructor_follows_its_methods_declaration():
    options = {"l1_ratio": 1.0, "features": "linear", "standardize": False, "tol": 1e-6}
    assert Logistic().get_params() == options | {"penalty": "cv", "refit": False, "cv": None, "random_state": 0}
    options = {"families": "auto", "variances": "pooled", "semi_supervised": False}
    assert NaiveBayes(2.0).get_params() == options | {"penalty": 2.0}
    with pytest.raises(TypeError, match="standardise"):
        Logistic(standardise=True)


def test_a_subclass_may_inherit_the_constructor_or_write_its_own(table):
    class Same(Logistic):
        pass

    class Ridge(Logistic):
        def __init__(self, penalty=0.1):
            super().__init__(penalty, l1_ratio=0.0)

    assert clone(Same(0.1, l1_ratio=0.0)).fit(*table).coef_ == pytest.approx(clone(Ridge()).fit(*table).coef_)


def test_given_folds_are_the_ones_used(table):
    (X, y), folds = table, KFold(3)
    tuned = LinearDiscriminant({"cv": {"loss": "error"}}, cv=folds).fit(X, y)
    accuracy = cross_val_score(LinearDiscriminant(tuned.penalty_), X, y, cv=folds).mean()
    assert tuned.details_["cv_loss"] == pytest.approx(1 - accuracy)
    assert accuracy < 1


def test_a_class_of_one_row_is_named_under_cross_validation(table):
    with pytest.warns(UserWarning, match="the class 'rare' has only one row"):
        Logistic().fit(table[0], ["rare", *table[1][1:]])
