import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from genvsdisc.evaluation.held_out import held_out_metrics, row_values


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=90)
    scores = rng.normal(size=(90, classes)) + np.eye(classes)[y]
    if classes == 2:
        scores = np.column_stack([np.zeros(90), (scores[:, 1] - scores[:, 0]).round()])
    chances, predicted = softmax(scores, axis=1), scores.argmax(axis=1)
    assert held_out_metrics(scores[:, 1] if classes == 2 else scores, y, True) == pytest.approx(
        {
            "error": 1 - metrics.accuracy_score(y, predicted),
            "balanced_error": 1 - metrics.balanced_accuracy_score(y, predicted),
            "log_loss": metrics.log_loss(y, chances),
            "brier": metrics.brier_score_loss(y, chances),
            "auc": metrics.roc_auc_score(y, chances[:, 1] if classes == 2 else chances, multi_class="ovr"),
        }
    )


def test_what_cannot_be_measured_is_empty():
    y = np.array([0, 1])
    assert np.isnan(held_out_metrics(np.array([-1.0, 1]), y, False)["log_loss"])
    assert np.isnan(held_out_metrics(np.array([-1.0, 1]), np.array([1, 1]), True)["auc"])
    assert np.isnan(held_out_metrics(np.array([np.nan, 1]), y, True)["error"])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["error", "balanced_error", "log_loss", "auc"])
def test_a_row_s_value_is_its_jackknife_pseudo_value(name, classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 300, p=[0.8, 0.2] if classes == 2 else [0.6, 0.2, 0.2])
    scores = rng.normal(size=(300, classes)) + np.eye(classes)[y]
    decision = scores[:, 1] - scores[:, 0] if classes == 2 else scores
    without = [held_out_metrics(np.delete(decision, i, 0), np.delete(y, i), True)[name] for i in range(0, 300, 10)]
    whole = held_out_metrics(decision, y, True)[name]
    influence = row_values(decision, y, True)[name][::10] - whole
    assert influence == pytest.approx(299 * (whole - np.array(without)), rel=0.03, abs=0.01)
