import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

from genvsdisc.analysis.verdict.diagnostics import diagnose
from genvsdisc.analysis.verdict.predictions import HeldOut, row_noise
from genvsdisc.tables.table import Table


def table_of(y, groups=None):
    return Table(np.zeros((len(y), 1)), np.asarray(y, int), ["x"], list("abc"[: max(y) + 1]), groups=groups)


@pytest.mark.parametrize("copies", [1, 3])
def test_for_fixed_rules_the_rows_give_the_textbook_covariance_and_a_subject_counts_once(copies):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=50)
    decisions = y - 0.5 + rng.normal(size=(2, 50))
    subject = np.repeat(np.arange(50), copies)
    predictions = [[HeldOut(10, np.arange(len(subject)), decision[subject], True)] * 2 for decision in decisions]
    noise = row_noise(table_of(y[subject], subject), [10], predictions)
    assert noise.subjects == 50
    assert noise.covariance["error"][0] == pytest.approx(np.cov((decisions > 0) != y) / 50)


def calibrated(rng, rows):
    log_odds = rng.normal(-2, 1.5, rows)
    return log_odds, (rng.random(rows) < expit(log_odds)).astype(int)


@pytest.mark.parametrize("positive", [0, 1])
def test_rates_and_the_roc_curve_match_scikit_learn(positive):
    log_odds, y = calibrated(np.random.default_rng(0), 2000)
    log_odds, member = log_odds.round(), y == positive
    found = diagnose(table_of(y), positive, {"e": [HeldOut(10, np.arange(2000), log_odds, True)], "failed": []})
    called = expit(log_odds if positive else -log_odds) >= member.mean()
    assert found.threshold == {"positive": "ab"[positive], "probability": member.mean()}
    assert found.rates == {"e": pytest.approx((recall_score(member, called), recall_score(~member, ~called)))}
    area = np.trapezoid(found.roc["sensitivity"], found.roc["false_positive_rate"])
    assert area == pytest.approx(roc_auc_score(y, log_odds), abs=0.002)


def test_scores_that_are_not_probabilities_get_a_roc_curve_for_each_class_and_nothing_else():
    y = np.arange(30) % 3
    found = diagnose(table_of(y), 2, {"svm": [HeldOut(10, np.arange(30), np.eye(3)[y], False)]})
    assert set(found.roc["class"]) == set("abc") and (found.roc["sensitivity"] == 1).all()
    assert found.calibration.empty and not found.rates


def test_calibration_intervals_cover_however_often_the_splits_reuse_a_row():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        log_odds, y = calibrated(rng, 300)
        splits = [HeldOut(240, rows, log_odds[rows], True) for rows in (rng.permutation(300)[:60] for _ in range(30))]
        bins = diagnose(table_of(y), 1, {"e": splits}).calibration
        covered += list(bins["predicted"].between(bins["low"], bins["high"]))
    assert 0.92 < np.mean(covered) < 0.99
