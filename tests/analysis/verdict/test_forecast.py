"""The forecast's arithmetic. benchmarks/tables/forecasts.py judges it on real tables."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss, roc_auc_score

from genvsdisc.analysis.verdict.forecast import LearningCurve


def curve(auc=(0.72, 0.6, 0.82), optimism=0.15, **more):
    scores = {"auc": auc, "error": (0.33, 0.25, 0.42)}
    named = {name: dict(zip(("estimate", "low", "high"), own, strict=True)) for name, own in scores.items()}
    return LearningCurve(100, named, optimism, **more)


def test_other_metrics_follow_the_auc_as_on_simulated_normal_scores():
    rng = np.random.default_rng(0)
    y = rng.random(400_000) < 0.2
    chances = expit(1.3 * (rng.normal(size=len(y)) + 1.3 * y) - 1.3**2 / 2 + logit(0.2))
    model, auc = curve(prior=0.2, threshold=0.3), roc_auc_score(y, chances)
    wrong = (chances >= 0.3) != y
    truths = {"error": wrong.mean(), "balanced_error": (wrong[y].mean() + wrong[~y].mean()) / 2}
    for metric, truth in (truths | {"log_loss": log_loss(y, chances)}).items():
        assert model._binormal(metric, auc) == pytest.approx(truth, abs=0.003)


@pytest.mark.parametrize("metric", ["auc", "error"])
def test_the_rows_for_a_target_invert_the_forecast(metric):
    _, fourfold = curve().forecast(metric)
    needed = curve().rows_to(metric, fourfold["estimate"])
    assert fourfold["rows"] == 400 and fourfold["low"] < fourfold["estimate"] < fourfold["high"]
    assert needed["estimate"] == pytest.approx(400, rel=0.05) and needed["low"] == 100 and needed["high"] is None
    beyond = curve().rows_to(metric, 0.99 if metric == "auc" else 0.01)
    assert [beyond[key] for key in ("estimate", "low", "high")] == [None] * 3


def test_a_curve_levels_off_only_without_overfitting():
    sure = (0.85, 0.84, 0.86)
    assert curve(sure, 0.002).levelled_off("auc") and not curve(sure, 0.08).levelled_off("auc")
    # A perfect fit to the training rows leaves errors to lose, though little AUC.
    assert not curve((0.99, 0.97, 1.0), 0.01).levelled_off("error")
