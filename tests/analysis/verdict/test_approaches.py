import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.study.publishing.table_results import on_table
from genvsdisc.tables.table import Table

TABLE = Table(np.zeros((1000, 2)), np.arange(1000) % 2, ["u", "v"], ["a", "b"])
NOISE = np.tile([-1.0, 1.0], 10)
BUILT_IN = {
    "g naive": ("naive_bayes", {}),
    "g lda": ("lda", {}),
    "g qda": ("qda", {}),
    "d ridge": ("logistic", {"l1_ratio": 0}),
    "d lasso": ("logistic", {}),
    "d products": ("logistic", {"features": "polynomial"}),
}


def judge(errors, balanced=None, table=TABLE, **question):
    """``errors`` maps (label, train size) to one error per split. Labels that start with g are generative."""
    rows = [
        {"estimator": label, "n": size, "train_rows": size, "test_rows": 1000 - size, "seed": seed, "status": "ok"}
        | {"error": error, "balanced_error": balanced or error, "log_loss": np.nan, "auc": 1 - error}
        for (label, size), values in errors.items()
        for seed, error in enumerate(values)
    ]
    infos = []
    for label in dict.fromkeys(label for label, _ in errors):
        method, options = BUILT_IN.get(label, ("mine.fit", {}))
        approach = "generative" if label[0] == "g" else "discriminative"
        infos.append(on_table(EstimatorInfo(label, method, approach, "cv", "cv", options), table))
    results = StudyResults("s", "s", "table", {}, [], infos, pd.DataFrame(rows), **question)
    return json.loads(json.dumps(verdict(results, table), allow_nan=False))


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
    assert result["winner"] is None and not any(result["beats_guessing"].values())


def test_splits_that_agree_on_one_row_prove_nothing():
    assert judge({("g", 800): STEADY - 0.001, ("d", 800): STEADY})["winner"] is None


def test_the_crossing_is_interpolated_in_log_size():
    curves = {("g", 50): STEADY - 0.1, ("g", 800): STEADY + 0.1, ("d", 50): STEADY, ("d", 800): STEADY}
    expected = {"train_size": 200, "between": [50, 800], "below": "generative", "above": "discriminative"}
    assert [lead["winner"] for lead in judge(curves)["leads"]] == ["generative", "discriminative"]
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


def test_an_estimator_that_is_clearly_worse_costs_its_side_nothing():
    curves = {("g1", 800): with_p(0.04), ("g2", 800): STEADY + 0.1, ("d", 800): STEADY}
    assert judge(curves)["winner"] == "generative"


def test_a_higher_auc_wins_and_differences_keep_its_sign():
    result = judge({("g", 800): STEADY, ("d", 800): with_p(0.001)}, metric="auc")
    (lead,) = result["leads"]
    assert (result["winner"], result["best"], result["metric"]) == ("discriminative", "d", "auc")
    assert lead["interval"][0] < lead["difference"] < lead["interval"][1] < 0
    assert result["estimators"]["g"]["auc"] == pytest.approx(0.7)


@pytest.mark.parametrize(("stretch", "equivalent"), [(1.01, True), (0.99, False)])
def test_equivalence_is_the_90_percent_interval_inside_the_margin(stretch, equivalent):
    reach = 0.002 + stats.t.ppf(0.95, 19) * np.std(0.02 * NOISE, ddof=1) * np.sqrt(1 / 20 + 200 / 800)
    result = judge({("g", 800): STEADY + 0.002 + 0.02 * NOISE, ("d", 800): STEADY}, margin=stretch * reach)
    assert (result["winner"], result["equivalent"]) == (None, equivalent)


def test_the_error_is_warned_of_where_a_class_is_rare():
    rare = Table(TABLE.X, (np.arange(1000) < 100).astype(int), ["u", "v"], ["no", "yes"])
    curves = {("g", 800): STEADY - 0.19, ("d", 800): STEADY - 0.2}
    by_error, by_auc = (judge(curves, 0.5, rare, metric=metric) for metric in ("error", "auc"))
    assert "'yes' is rare (10.0%" in by_error["warnings"][0]
    assert not by_auc["warnings"] and all(by_auc["beats_guessing"].values())


@pytest.mark.parametrize(
    ("better", "causes", "linear", "quadratic"),
    [
        ([], [], None, None),
        (["g lda", "g qda", "d ridge", "d lasso", "d products"], ["correlation"], None, None),
        (["g qda", "d products"], ["curvature"], None, None),
        (["g qda"], ["curvature", "fitting"], None, "generative"),
        (["d lasso"], ["sparsity"], "discriminative", None),
        (["d ridge", "d lasso"], ["fitting"], "discriminative", None),
    ],
)
def test_each_pair_has_its_winner_and_the_cause_is_named(better, causes, linear, quadratic):
    result = judge({(label, 800): STEADY - 0.1 * (label in better) for label in BUILT_IN})
    assert [reason["cause"] for reason in result["reasons"] if reason["matters"]] == causes
    assert {pair["rule"]: pair["winner"] for pair in result["pairs"]} == {"linear": linear, "quadratic": quadratic}
    assert not result["warnings"]


@pytest.mark.parametrize(("other", "remedy"), [("g naive", "lda"), ("g qda", "polynomial")])
def test_an_unmatched_pair_is_warned_of(other, remedy):
    (warning,) = judge({(label, 800): STEADY for label in (other, "d ridge")})["warnings"]
    assert remedy in warning
