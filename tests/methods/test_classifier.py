from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from genvsdisc.core.sample import Sample
from genvsdisc.methods.classifier import fit_classifier
from genvsdisc.rules import LinearRule, log_probabilities, predicted_classes
from genvsdisc.settings.errors import InputError


class Hesitant(LogisticRegression):
    """Has coefficients, and does not predict by them."""

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.8).astype(int)


class LabelsOnly:
    def fit(self, X, y):
        X[:] = 0

    def predict(self, X):
        return (X[:, 1] > X[:, 0]).astype(int)


@pytest.mark.parametrize(
    ("cls", "options", "classes", "linear", "calibrated"),
    [
        (LogisticRegression, {}, 2, True, 1),
        (LogisticRegression, {}, 3, True, 1),
        (LinearDiscriminantAnalysis, {}, 2, True, 1),
        (LinearSVC, {"fit_intercept": False}, 3, True, 0),
        (RidgeClassifier, {}, 2, True, 0),
        (SGDClassifier, {"loss": "modified_huber", "random_state": 1}, 2, True, 0),
        (SVC, {"kernel": "linear"}, 2, True, 0),
        (SVC, {"kernel": "linear"}, 3, False, 0),
        (SVC, {"decision_function_shape": "ovo"}, 4, False, 0),
        (KNeighborsClassifier, {"n_neighbors": 2}, 2, False, 1),
        (FixedThresholdClassifier, {"estimator": LogisticRegression(), "threshold": 0.9}, 2, False, 1),
        (Hesitant, {}, 2, False, 1),
        (LabelsOnly, {}, 2, False, 0),
    ],
)
def test_the_rule_predicts_what_the_classifier_does(shifted, cls, options, classes, linear, calibrated):
    sample, fresh = shifted([20] * classes), shifted([200] * classes, seed=1).X
    fit = fit_classifier(cls, sample, 0, options)
    assert sample.X.all()
    reference = cls(**options)
    reference.fit(sample.X, sample.y)
    np.testing.assert_array_equal(predicted_classes(fit.rule.decision(fresh)), reference.predict(fresh))
    assert isinstance(fit.rule, LinearRule) == (fit.difference is not None) == linear
    assert fit.details["calibrated"] == calibrated


def test_probabilities_carry_over_and_the_seed_decides_them(shifted):
    sample = shifted()

    def chances(seed, **options):
        fit = fit_classifier(RandomForestClassifier, sample, seed, {"n_estimators": 5, **options})
        return np.exp(log_probabilities(fit.rule.decision(sample.X)))

    reference = RandomForestClassifier(5, random_state=7).fit(sample.X, sample.y).predict_proba(sample.X)
    np.testing.assert_allclose(chances(7), reference, atol=1e-12)
    np.testing.assert_array_equal(chances(8, random_state=7), chances(7))
    assert not np.allclose(chances(8), reference)


def test_a_convergence_warning_becomes_the_status(shifted, recwarn):
    fit = fit_classifier(LogisticRegression, shifted(), 0, {"max_iter": 1})
    assert fit.status == "not_converged"
    assert "converge" in fit.message
    assert not recwarn


def test_weights_are_honoured_or_refused(shifted):
    sample = replace(shifted(), weights=1.0 + np.arange(80) % 3)
    repeated = shifted().subset(np.repeat(np.arange(80), 1 + np.arange(80) % 3))
    weighted, plain = (fit_classifier(RidgeClassifier, rows, 0, {}).difference for rows in (sample, repeated))
    np.testing.assert_allclose(weighted, plain)
    with pytest.raises(InputError, match="sample_weight"):
        fit_classifier(KNeighborsClassifier, sample, 0, {})


def test_an_unknown_option_is_named(shifted):
    with pytest.raises(InputError, match="colour"):
        fit_classifier(LinearSVC, shifted(), 0, {"colour": 1})


def test_a_classifier_that_predicts_other_labels_is_refused():
    class Signs:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.sign(X[:, 0])

    sample = Sample(np.array([[-1.0], [1.0]]), np.array([0, 1]))
    with pytest.raises(ValueError, match="class codes"):
        fit_classifier(Signs, sample, 0, {}).rule.decision(sample.X)
