import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.tables.table import Table

TABLE = Table(np.zeros((1000, 2)), np.arange(1000) % 2, ["u", "v"], ["a", "b"])
NOISE = np.tile([-1.0, 1.0], 10)


def judge(errors, balanced=None):
    """``errors`` maps (label, train size) to one error per split. Labels that start with g are generative."""
    rows = [
        {"estimator": label, "train_size": size, "train_rows": size, "test_rows": 1000 - size, "seed": seed}
        | {"error": error, "balanced_error": balanced or error, "log_loss": np.nan, "auc": 1 - error}
        for (label, size), values in errors.items()
        for seed, error in enumerate(values)
    ]
    approaches = {label: "generative" if label[0] == "g" else "discriminative" for label, _ in errors}
    return json.loads(json.dumps(verdict(pd.DataFrame(rows), approaches, TABLE), allow_nan=False))


def with_p(p_value):
    """Errors whose corrected test against a steady 0.3 has this p-value, at 800 training rows."""
    se = np.std(0.02 * NOISE, ddof=1) * np.sqrt(1 / 20 + 200 / 800)
    return 0.3 - stats.t.isf(p_value / 2, 19) * se + 0.02 * NOISE


STEADY = np.full(20, 0.3)


@pytest.mark.parametrize(("p_value", "winner"), [(0.04, "generative"), (0.06, None)])
def test_the_corrected_t_test_decides(p_value, winner):
    result = judge({("g", 800): with_p(p_value), ("d", 800): STEADY})
    assert stats.ttest_rel(with_p(p_value), STEADY).pvalue < 0.001
    assert result["deciding"]["error"]["p_value"] == pytest.approx(p_value)
    assert result["winner"] == winner
    assert (result["samples"], result["features"], result["classes"]) == (1000, 2, {"a": 500, "b": 500})


def test_more_estimators_buy_no_more_chances():
    assert judge({("d1", 800): with_p(0.04), ("d2", 800): STEADY, ("g", 800): STEADY})["winner"] is None
    assert judge({("d1", 800): with_p(0.02), ("d2", 800): STEADY, ("g", 800): STEADY})["winner"] == "discriminative"


def test_the_best_of_several_winners_is_the_one_named():
    result = judge({("d1", 800): STEADY - 0.1, ("d2", 800): STEADY - 0.2, ("g", 800): STEADY})
    assert result["deciding"]["discriminative"] == "d2"


def test_beating_the_weaker_rival_is_not_enough():
    assert judge({("g", 800): with_p(0.001), ("d1", 800): STEADY, ("d2", 800): with_p(0.002)[::-1]})["winner"] is None


def test_no_winner_is_named_among_guessers():
    result = judge({("g", 800): STEADY + 0.15, ("d", 800): STEADY}, balanced=0.5)
    assert result["winner"] is None and "guessing" in result["sentence"]


def test_splits_that_agree_on_one_row_prove_nothing():
    assert judge({("g", 800): STEADY - 0.001, ("d", 800): STEADY})["winner"] is None


def test_the_crossing_is_interpolated_in_log_size():
    curves = {("g", 50): STEADY - 0.1, ("g", 800): STEADY + 0.1, ("d", 50): STEADY, ("d", 800): STEADY}
    expected = {"train_size": 200, "between": [50, 800], "below": "generative", "above": "discriminative"}
    assert judge(curves)["crossing"] == expected | {"clear": True}
    assert judge(curves | {("g", 50): STEADY + 0.1})["crossing"] is None


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ({("g", 800): STEADY}, "no discriminative estimator"),
        ({("g", 800): STEADY, ("d", 800): STEADY * np.nan}, "failed"),
        ({("g", 800): STEADY, ("d", 800): [np.nan, *STEADY[1:]]}, "1 of the 20 splits"),
        ({("g", 800): [0.1], ("d", 800): [0.4]}, "one split"),
    ],
)
def test_missing_evidence_is_said(errors, words):
    result = judge(errors)
    assert result["winner"] is None and words in result["sentence"]
