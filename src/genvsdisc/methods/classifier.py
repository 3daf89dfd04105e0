"""Any scikit-learn classifier as a method."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense
from genvsdisc.rules import LinearRule, Rule, log_probabilities, predicted_classes
from genvsdisc.settings.errors import InputError

_SMALLEST_PROBABILITY = 1e-15
_PROBE_ROWS = 200


@dataclass(frozen=True)
class ClassifierRule:
    """A fitted classifier's probabilities, or else its scores, made to choose what its ``predict`` does."""

    classifier: Any
    classes: int

    def decision(self, X: Floats) -> Floats:
        predicted = np.asarray(self.classifier.predict(X)).ravel()
        if not np.isin(predicted, range(self.classes)).all():
            raise ValueError(f"predict must return the class codes that fit was given, 0 to {self.classes - 1}")
        chosen = predicted.astype(np.int64)
        scores = self._scores(X)
        # Votes, ties and separately calibrated probabilities can all disagree with predict.
        wrong = np.flatnonzero(scores.argmax(axis=1) != chosen)
        top = scores[wrong].max(axis=1)
        scores[wrong, chosen[wrong]] = top + 1e-9 * (1 + np.abs(top))
        return scores[:, 1] - scores[:, 0] if self.classes == 2 else scores

    def _scores(self, X: Floats) -> Floats:
        if hasattr(self.classifier, "predict_proba"):
            probabilities = np.asarray(self.classifier.predict_proba(X), dtype=np.float64)
            return np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))
        if hasattr(self.classifier, "decision_function"):
            scores = np.array(self.classifier.decision_function(X), dtype=np.float64).reshape(len(X), -1)
            if self.classes == 2 and scores.shape[1] == 1:
                return np.column_stack([np.zeros(len(X)), scores])
            if scores.shape[1] == self.classes:
                return scores
        return np.zeros((len(X), self.classes))


def fit_classifier(cls: type, sample: Sample, seed: int, options: Mapping[str, Any]) -> Fit:
    """Fit ``cls(**options)``. ``details["calibrated"]`` is 0 where the rule's decisions are not log-odds.

    A classifier whose ``coef_`` and ``intercept_`` reproduce its predictions gets a linear rule, and so exact errors.
    """
    classifier = _build(cls, seed, options)
    complaint = _fit_and_listen(classifier, sample)
    rule: Rule = ClassifierRule(classifier, sample.classes)
    calibrated = hasattr(classifier, "predict_proba")
    difference = None
    if (linear := _stated_rule(classifier, sample)) is not None:
        probes = _probes(sample.X, seed)
        decision = linear.decision(probes)
        if _reproduces(classifier, probes, decision):
            difference = linear.weights.T
            same_odds = calibrated and np.allclose(
                np.exp(log_probabilities(decision)), classifier.predict_proba(probes), rtol=0, atol=1e-6
            )
            if same_odds or not calibrated or sample.classes == 2:
                rule, calibrated = linear, same_odds
    status = "not_converged" if complaint else "ok"
    return Fit(rule, difference, status=status, message=complaint, details={"calibrated": float(calibrated)})


def _build(cls: type, seed: int, options: Mapping[str, Any]) -> Any:
    try:
        classifier = cls(**options)
    except TypeError as error:
        raise InputError(f"{cls.__name__} cannot be built from its options: {error}. Correct the options.") from error
    if hasattr(classifier, "get_params"):
        unseeded = [
            name
            for name, value in classifier.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        classifier.set_params(**dict.fromkeys(unseeded, int(seed) % 2**32))
    return classifier


def _fit_and_listen(classifier: Any, sample: Sample) -> str:
    """Fit, and return what the classifier said if it did not converge."""
    from sklearn.exceptions import ConvergenceWarning

    name = type(classifier).__name__
    if sample.carries in ("means", "scatter"):
        raise InputError(f"{name} needs rows, not sufficient statistics. Use draw: rows.")
    if sample.weights is not None and "sample_weight" not in signature(classifier.fit).parameters:
        raise InputError(f"{name} takes no sample_weight, so it cannot fit weighted rows. Use draw: rows.")
    weights = {} if sample.weights is None else {"sample_weight": sample.weights}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        # Every estimator is given the same rows, and some classifiers write to theirs.
        classifier.fit(sample.X.copy(), sample.y, **weights)
    complaint = ""
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            complaint = complaint or " ".join(str(warning.message).split("\n\n")[0].split()) or "did not converge"
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return complaint


def _stated_rule(classifier: Any, sample: Sample) -> LinearRule | None:
    coef, intercept = getattr(classifier, "coef_", None), getattr(classifier, "intercept_", None)
    if coef is None or intercept is None:
        return None
    weights = np.atleast_2d(np.asarray(dense(coef, "coef_"), dtype=np.float64))
    intercepts = np.asarray(intercept, dtype=np.float64).ravel()
    rows = 1 if sample.classes == 2 else sample.classes
    if weights.shape != (rows, sample.p) or len(intercepts) not in (1, rows):
        return None
    return (
        LinearRule(weights[0], intercepts.item()) if rows == 1 else LinearRule(weights.T, intercepts + np.zeros(rows))
    )


def _probes(X: Floats, seed: int) -> Floats:
    """Return training rows, and new rows made of their values. Any two rules may agree on rows that both separate."""
    rng = np.random.default_rng(seed)
    mixed = np.take_along_axis(X, rng.integers(len(X), size=(_PROBE_ROWS, X.shape[1])), axis=0)
    return np.concatenate([X[rng.permutation(len(X))[:_PROBE_ROWS]], mixed])


def _reproduces(classifier: Any, probes: Floats, decision: Floats) -> bool:
    if not np.array_equal(predicted_classes(decision), classifier.predict(probes)):
        return False
    if not hasattr(classifier, "decision_function"):
        return True
    scores = np.asarray(classifier.decision_function(probes))
    return scores.shape == decision.shape and np.allclose(scores, decision, atol=1e-6 * np.abs(decision).max())
