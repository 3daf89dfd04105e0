"""The comparison across tables, against SciPy's paired t test and under the null."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from genvsdisc.analysis.across_tables import across_tables, leading_rivals
from genvsdisc.analysis.wording import number
from genvsdisc.core.metrics import METRICS


def means_of(errors, families=None):
    """``errors`` is (tables, sizes, estimators)."""
    index = pd.MultiIndex.from_product(
        [range(len(errors)), [20, 80, 0.8][: errors.shape[1]], ["a", "b"]],
        names=["table", "train_size", "estimator"],
    )
    means = pd.DataFrame({"error": errors.ravel(), "auc": 1 - errors.ravel()}, index).reset_index()
    return means.assign(family=means["table"] if families is None else means["table"].map(families.__getitem__))


def test_it_is_the_paired_t_test_and_a_win_follows_the_metrics_direction():
    errors = np.random.default_rng(0).uniform(0.1, 0.4, (15, 3, 1)) + np.random.default_rng(1).normal(
        0, 0.01, (15, 3, 2)
    )
    errors[:, 0, 0] -= 0.05
    found = across_tables(means_of(errors), ["a", "b"], METRICS)
    rows, theirs = found.query("metric == 'error'"), ttest_rel(errors[..., 0], errors[..., 1])
    assert rows["train_size"].tolist() == [20, 80, 0.8]
    np.testing.assert_allclose(rows["p_value"], theirs.pvalue, rtol=1e-6)
    np.testing.assert_allclose(rows[["low", "high"]].T, theirs.confidence_interval(), atol=1e-9)
    assert rows["wins"].tolist() == (errors[..., 0] < errors[..., 1]).sum(axis=0).tolist()
    assert rows["p_adjusted"].iloc[0] == pytest.approx(3 * theirs.pvalue[0], rel=1e-6)
    assert found.query("train_size == 20")["winner"].tolist() == ["a", "a"]


def test_related_tables_count_once():
    errors = np.random.default_rng(0).uniform(0.1, 0.4, (4, 1, 2))
    once = across_tables(means_of(errors), ["a", "b"], METRICS)
    copies = across_tables(means_of(errors[[0, 0, 0, 1, 2, 3]], [0, 0, 0, 1, 2, 3]), ["a", "b"], METRICS)
    pd.testing.assert_frame_equal(once, copies)


def test_an_exact_tie_has_no_minus_sign_when_its_pair_is_turned_round(made_up):
    results = made_up({"a": "lasso", "b": "thresholded"}, lambda *_: {}, model="table")
    rows = across_tables(means_of(np.full((6, 1, 2), 0.2)), ["a", "b"], METRICS)
    (pair,) = leading_rivals(rows, results)
    assert pair["estimator"].item() == "b"
    assert [number(pair[name].item()) for name in ("mean_difference", "low", "high")] == ["0"] * 3


@pytest.mark.slow
def test_equal_estimators_seldom_get_a_winner():
    rng = np.random.default_rng(0)
    noises = (rng.standard_t(4, (12, 3, 2)) * rng.lognormal(-4, 0.7, (12, 1, 1)) for _ in range(300))
    runs = (across_tables(means_of(0.3 + noise).drop(columns="auc"), ["a", "b"], METRICS) for noise in noises)
    assert np.mean([run["winner"].notna().any() for run in runs]) <= 0.05
