"""Further metrics, users' own, and more than two classes."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from genvsdisc import LinearRule
from genvsdisc.evaluation.scores import scores
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import FreshRows, class_stream, draw_samples
from genvsdisc.settings.errors import InputError
from genvsdisc.study.stages.simulated_fits import _single_precision

OWN = """\
import numpy as np

def brier(fit, test, model):
    return np.mean((1 / (1 + np.exp(-fit.rule.decision(test.X))) - test.y) ** 2)

def hits(fit, test, model):
    return np.mean(fit.rule.decision(test.X[test.y == 1]) > 0)

hits.better = "higher"
"""
ESTIMATORS = {
    "lasso": {"method": "logistic", "penalty": 0.02},
    "nb": {"method": "sklearn.naive_bayes.GaussianNB"},
    "none": {"method": "logistic", "penalty": 9},
}
STUDY = {"model": "isotropic", "params": {"prior": 0.3}, "p": 4, "s": 2, "n": 50, "seeds": 6, "estimators": ESTIMATORS}


@pytest.mark.parametrize("scale", [0, 0.01, 1, 300])
def test_exact_scores_agree_with_scikit_learn_on_many_rows(scale):
    from sklearn import metrics

    model = Correlated(5, 3, rho=0.4, prior=0.2)
    rule = LinearRule(scale * np.array([1.0, 0.5, 0, -0.3, 0]), -0.4)
    (test,) = draw_samples(model, [100_000], [0])
    decision = rule.decision(test.X)
    chances = np.exp(-np.logaddexp(0, -decision))
    assert scores(rule, None, True, FreshRows(model, [1])) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(test.y, decision),
            "balanced_error": 1 - metrics.balanced_accuracy_score(test.y, decision > 0),
            "brier": metrics.brier_score_loss(test.y, chances),
            "log_loss": np.logaddexp(0, np.where(test.y, -decision, decision)).mean(),
        },
        rel=0.02,
    )


def test_sampled_scores_weigh_the_classes_by_their_prior():
    model = Isotropic(3, 2, prior=0.1)
    fresh = FreshRows(model, [0])
    exact = scores(model.bayes_rule, None, True, fresh)
    assert exact["auc"] == pytest.approx(norm.cdf(np.sqrt(2)))
    assert scores(None, fresh.decisions(model.bayes_rule), True, fresh) == pytest.approx(exact, rel=0.04)
    assert np.isnan(scores(model.bayes_rule, None, False, fresh)["log_loss"])


def test_stored_decisions_choose_the_same_class():
    assert (_single_precision(np.array([1e-60, -1e-60, 0, 1e300])) > 0).tolist() == [True, False, False, True]
    assert _single_precision(np.array([[5, 5 + 1e-9, 0], [5, 5, 0]])).argmax(axis=1).tolist() == [1, 0]


def test_a_metric_is_added_and_edited_without_a_fit(numbers):
    Path("added.py").write_text(OWN)
    built_in = numbers.run(STUDY | {"metrics": ["brier"]})
    study = STUDY | {"metrics": ["auc", "added.brier", "added.hits"]}
    assert (numbers.due(study), numbers.due(study, "metrics"), numbers.due(study, "added")) == (0, 0, 2 * 18)
    own = numbers.run(study)
    assert own["brier"].to_numpy() == pytest.approx(built_in["brier"], abs=0.006)
    assert not own["brier"].equals(built_in["brier"])
    assert {"auc", "brier", "hits"} <= set(numbers.table("summary")["metric"])
    # Predicting the larger class throughout finds no case, which is the worst here.
    duel = "metric == 'hits' and estimator == 'lasso' and versus == 'none'"
    assert numbers.table("findings").query(duel)["outcome"].tolist() == ["lasso", "always"]

    Path("added.py").write_text(OWN.replace("test.X[test.y == 1]", "test.X + 1"))
    assert numbers.due(study) == 0
    with pytest.raises(
        InputError, match=r"added.hits raised ValueError on line 7 .* decisions on test.X.* fits are kept"
    ):
        numbers.run(study)


def test_a_users_metric_sees_a_tables_held_out_rows(numbers):
    Path("on_table.py").write_text(
        "def wrong(fit, test, model):\n    assert model is None\n"
        "    return ((fit.rule.decision(test.X) > 0) != test.y).mean()\n"
    )
    table = {"path": "sklearn:breast_cancer", "label": "target"}
    estimators = {"nb": {"method": "naive_bayes"}, "lr": ESTIMATORS["lasso"]}
    study = {"table": table, "train_size": 40, "seeds": 3, "metric": "on_table.wrong", "estimators": estimators}
    metrics = numbers.run(study)
    assert metrics["wrong"].to_numpy() == pytest.approx(metrics["error"])


@pytest.mark.parametrize("model", [Isotropic(7, 5, classes=4), Correlated(7, 5, classes=4, truth_seed=3)])
def test_classes_lie_equally_far_apart_and_the_bayes_rule_is_their_posterior(model):
    covariance = np.eye(7) if model.covariances is None else model.covariances[0]
    gaps = (model.means[:, None] - model.means)[np.triu_indices(4, 1)]
    assert np.einsum("ij,ij->i", gaps, np.linalg.solve(covariance, gaps.T).T) == pytest.approx(4)
    assert np.ptp(model.difference, axis=0).astype(bool).sum() == 5
    (sample,) = draw_samples(model, [3], [0])
    densities = np.column_stack([multivariate_normal(mean, covariance).logpdf(sample.X) for mean in model.means])
    assert np.ptp(model.bayes_rule.decision(sample.X) - densities, axis=1) == pytest.approx(0, abs=1e-9)


def test_no_two_classes_share_a_stream():
    streams = [class_stream([1, 2, 3, 4, 0], label, test) for label in range(8) for test in (False, True)]
    assert streams[:4] == [[1, 2, 3, 4, 0, last] for last in (0, 2, 1, 3)]
    assert len({np.random.default_rng(stream).random() for stream in [*streams, [1, 2, 3, 4, 0, 4]]}) == 17


def test_the_softmax_and_lda_reach_the_bayes_error_of_three_classes(numbers):
    estimators = {"lda": {"method": "lda", "penalty": 0}, "softmax": {"method": "logistic", "penalty": 0}}
    study = STUDY | {"model": "correlated", "params": {"classes": 3}, "s": 3, "n": 3000, "seeds": 2}
    metrics = numbers.run(study | {"estimators": estimators, "metrics": ["log_loss"]})
    # A class is found where both of its margins, of correlation one half, stay above −1.
    least = 1 - multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]]).cdf([1, 1])
    assert (abs(metrics["error"] - least) < 4 * metrics["error_se"]).all()
    assert metrics["excess_error"].abs().max() < 0.003
    assert metrics["relative_l2_error"].max() < 0.1
    assert (metrics["recall"] == 1).all()
    assert (metrics["log_loss"] < np.log(3)).all()
