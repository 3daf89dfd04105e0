"""Who wins a simulation, as the record from which its answer is written."""

import pytest

from genvsdisc.analysis.contests import contest, leading_pairs, leads
from genvsdisc.analysis.study import Analysis

DUEL = {"gen": "thresholded", "disc": "lasso"}
FIELD = dict.fromkeys(["a1", "a2", "a3", "a4"], "thresholded") | dict.fromkeys(["b1", "b2", "b3"], "lasso")


def reversal(label, n, p, s):
    return {"error": 0.2 if (label == "gen") == {1: True, 2: n <= 100, 3: False}[s] else 0.3}


def test_a_reversal_has_a_crossing_or_a_setting_that_divides_the_wins(made_up):
    found = contest(Analysis(made_up(DUEL, reversal, s=(1, 2, 3))), "error")
    assert found.winners.value_counts().to_dict() == {"gen": 8, "disc": 7} and found.divide is None
    (crossing,) = found.crossings.itertuples()
    assert (crossing.estimator, crossing.versus, crossing.place) == ("disc", "gen", "s = 2")
    assert crossing.estimate == pytest.approx(141, abs=2)
    key, wins = contest(Analysis(made_up(DUEL, reversal, s=(1, 3))), "error").divide
    assert (key, set(wins["gen"]), set(wins["disc"])) == ("s", {1}, {3})


def test_the_widest_gap_leaves_out_the_points_with_no_winner(made_up):
    results = made_up(DUEL, lambda label, *_: {"error": 0.2 if label == "gen" else 0.25}, n=(25, 50))
    results.metrics.loc[results.metrics.eval("n == 25 and estimator == 'disc'"), "error"] = [0.0, 0.7] * 6
    found = contest(Analysis(results), "error")
    assert found.winners.isna().tolist() == [True, False] and found.widest["n"] == 50


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_an_approach_wins_only_against_the_best_of_the_other(made_up, metric):
    def curves(label, *_):
        error = {"means": 0.3, "weak": 0.4, "strong": 0.2}[label]
        return {"error": error, "auc": 1 - error}

    results = made_up({"means": "thresholded", "weak": "lasso", "strong": "lasso_cv"}, curves)
    found = contest(Analysis(results), metric)
    assert found.winners.tolist() == ["the discriminative approach"] * 5
    assert (found.widest["estimator_a"], found.widest["estimator_b"]) == ("strong", "means")
    assert found.widest["mean_a"] == pytest.approx(curves("strong")[metric], rel=0.02)


def test_estimators_of_one_approach_must_beat_all_the_others(made_up):
    def curves(label, n, p, s):
        return {"error": {"a": 0.2, "b": 0.2 if n == 25 else 0.3, "c": 0.4}[label]}

    winners = leads(Analysis(made_up(dict.fromkeys("abc", "lasso"), curves, n=(25, 50))), "error")["winner"]
    assert winners.fillna("none").tolist() == ["none", "a"]


def test_the_best_pair_leads_and_a_winner_at_small_sizes_is_never_left_out(made_up):
    def curves(label, n, p, s):
        return {"error": {"a1": 0.1 if n == 25 else 0.45, "a4": 0.3, "b3": 0.2}.get(label, 0.4)}

    assert leading_pairs(Analysis(made_up(FIELD, curves)), "error", 1) == [("a4", "b3"), ("a1", "b3")]
