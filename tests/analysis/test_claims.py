"""Each verdict follows the numbers: reversed results flip it, and labels play no part."""

from dataclasses import replace

import numpy as np
import pytest

from genvsdisc.analysis.claims import CLAIMS, judged, with_non_minimisers
from genvsdisc.analysis.evidence import evidence
from genvsdisc.analysis.study import Analysis

# The labels mislead on purpose.
GEN, DISC = "logistic", "generative"
DUEL = {DISC: "lasso", GEN: "thresholded"}
SPARSITIES = {"estimators": DUEL, "s": (4, 16)}
NETWORKS = {"estimators": {GEN: "precisions", DISC: "lasso_cv"}, "model": "gmrf", "sweep": {"dense_rank": [0, 10]}}
# Of these, s = 4 at distance 1 and s = 64 at distance 4 have coefficients of one size.
ONSETS = {"estimators": DUEL, "s": (4, 64), "sweep": {"distance": [1.0, 4.0]}, "n": [25 * 2**k for k in range(12)]}
DEGREES = NETWORKS | {"p": (40,), "params": {"graph": "hub", "rho": 0.1}, "sweep": {"hub_size": [2, 20]}}


def ahead(leads):
    return {"error": 0.2 if leads else 0.3, "l2_error": 1.0 if leads else 2.0}


def flat_until(n, end):
    return {"error": 0.6 if n <= end else 0.2}


def at_rate_from(n, onset, power=0.5):
    """Before the onset the error is constant, at a power of 0.5, or else falls from far above the rate."""
    return {"error": 0.2, "precision": 1.0, "l2_error": n**-0.5 * min(n / onset, 1) ** power}


def overtaking(true, label, n, gap=0.05):
    limit = {"limit_error": 0.15 + gap * (label == GEN)}
    return ahead(((label == DISC) == (n > 100)) == true) | limit


def at_rate(n, s, exponent):
    settled = {"error": 0.2, "recall": 1.0, "relative_l2_error": 0.05}
    return settled | {"linf_error": n**exponent, "l2_error": np.sqrt(s) * n**exponent}


# For each claim, a design and its true curves in a world where the claim holds (true=True) or is reversed.
WORLDS = {
    "generative_always_better": ({"estimators": DUEL}, lambda true, label, n, s: ahead((label == GEN) == true)),
    "generative_burn_in": (SPARSITIES, lambda true, label, n, s: flat_until(n, 0 if true else 15 * s)),
    "discriminative_burn_in": (
        SPARSITIES | {"n": range(50, 300, 10)},
        lambda true, label, n, s: flat_until(n, 15 * s if true else 70),
    ),
    "generative_rate_onset": (
        ONSETS,
        lambda true, label, n, s, distance: at_rate_from(n, 200 if true else 30 * s, -0.5),
    ),
    "discriminative_rate_onset": (ONSETS, lambda true, label, n, s, distance: at_rate_from(n, 50 * s if true else 200)),
    "degree_networks": (
        DEGREES,
        lambda true, label, n, s, hub_size: ahead(hub_size == 2 or (label == GEN) != true),
    ),
    "generative_linf_sparsity": (
        SPARSITIES | {"estimators": {GEN: "raw"}},
        lambda true, label, n, s: {"error": 0.2, "linf_error": (1 if true else s) / np.sqrt(n)},
    ),
    **dict.fromkeys(
        [claim for claim in CLAIMS if claim.endswith("_rate")],
        (SPARSITIES, lambda true, label, n, s: at_rate(n, s, -0.5 if true else -0.2)),
    ),
    "thresholding_repairs_l2": (
        {"estimators": {"raw": "thresholded", "sparse": "raw"}},
        lambda true, label, n, s: ahead((label == "raw") == true),
    ),
    "dense_networks": (
        NETWORKS,
        lambda true, label, n, s, dense_rank: ahead(((label == GEN) != bool(dense_rank)) == true),
    ),
    "wrong_model_overtaken": (
        {"estimators": {GEN: "bayes", DISC: "lasso"}, "model": "correlated", "p": (2,), "n": (25, 100, 800)},
        lambda true, label, n, s: overtaking(true, label, n),
    ),
}
WORLDS["sparse_networks"] = WORLDS["dense_networks"]


def world(made_up, claim, true, **changes):
    design, curves = WORLDS[claim]
    return exact(made_up(curves=lambda label, n, p, s, **swept: curves(true, label, n, s, **swept), **design | changes))


def exact(results):
    """Limits carry no noise."""
    if "limit_error" in results.metrics:
        limits = results.metrics.groupby("estimator")["limit_error"].transform("mean")
        results.metrics["limit_error"] = limits.where(results.metrics["estimator"] == GEN, 0.15)
    return results


def pieces(results, claim):
    return [(piece["verdict"], piece["evidence"]) for piece in evidence(Analysis(results)) if piece["claim"] == claim]


def with_estimator(results, label, **fields):
    return replace(results, estimators=[replace(i, **fields) if i.label == label else i for i in results.estimators])


def verdicts(results):
    return {claim.claim: claim.verdict for claim in judged(evidence(Analysis(results)))}


@pytest.mark.parametrize("claim", CLAIMS)
def test_reversed_results_flip_the_verdict_and_one_seed_settles_nothing(made_up, claim):
    assert verdicts(world(made_up, claim, True))[claim] == "supported"
    assert verdicts(world(made_up, claim, False))[claim] == "contradicted"
    assert verdicts(world(made_up, claim, True, seeds=1))[claim] == "unresolved"


def test_one_lost_cell_contradicts_always_and_one_close_cell_leaves_it_open(made_up):
    def verdict(error_at_50):
        results = made_up(
            DUEL, lambda label, n, p, s: {"error": 0.3 if label == DISC else {50: error_at_50}.get(n, 0.2)}
        )
        return verdicts(results)["generative_always_better"]

    assert [verdict(0.2), verdict(0.3), verdict(0.4)] == ["supported", "unresolved", "contradicted"]


def test_a_tuned_estimator_is_no_evidence_against_an_untuned_one(made_up):
    results = made_up({GEN: "thresholded", DISC: "lasso_cv"}, lambda label, n, p, s: ahead(label == DISC))
    assert verdicts(results)["generative_always_better"] == "unresolved"


def test_a_rate_is_not_judged_during_the_burn_in_nor_passed_with_the_wrong_power_of_s(made_up):
    far = made_up(DUEL, lambda label, n, p, s: at_rate(n, s, -0.2) | {"relative_l2_error": 0.5})
    assert verdicts(far)["discriminative_l2_rate"] == "unresolved"
    plateau = made_up(DUEL, lambda label, n, p, s: at_rate(n, s, 0) | {"recall": 0.1})
    assert verdicts(plateau)["generative_l2_rate"] == "unresolved"
    assert (
        verdicts(made_up(DUEL, lambda label, n, p, s: at_rate(n, s**2, -0.5), s=(4, 64)))["generative_l2_rate"]
        == "unresolved"
    )


def test_penalties_that_the_theory_does_not_cover_are_no_evidence(made_up):
    def changed(claim, **fields):
        results = world(made_up, claim, False)
        return verdicts(replace(results, estimators=[replace(info, **fields) for info in results.estimators]))[claim]

    assert changed("discriminative_l2_rate", options={"l1_ratio": 0.0}) == "unresolved"
    assert changed("dense_networks", form="rate", penalty={"rate": 40}) == "unresolved"
    networks = made_up({GEN: "thresholded"}, lambda label, n, p, s: at_rate(n, s, 0), model="gmrf")
    for class_penalty, expected in ((0.003, "unresolved"), ("rate", "contradicted")):
        info = replace(
            networks.estimators[0], method="thresholded_precisions", options={"class_penalty": class_penalty}
        )
        assert verdicts(replace(networks, estimators=[info]))["generative_l2_rate"] == expected


def test_a_consistent_generative_fit_is_not_the_wrong_model(made_up):
    results = world(made_up, "wrong_model_overtaken", False)
    results.metrics["limit_error"] = 0.15
    assert pieces(results, "wrong_model_overtaken") == []


def test_a_wrong_model_that_costs_little_may_lead_at_every_size_studied(made_up):
    """As naive Bayes does on a chain of correlations."""
    design, _ = WORLDS["wrong_model_overtaken"]
    results = exact(made_up(curves=lambda label, n, p, s: overtaking(False, label, n, 0.01), **design))
    assert [verdict for verdict, _ in pieces(results, "wrong_model_overtaken")] == ["outside"]


def test_a_loss_outside_the_premises_is_listed_and_not_counted(made_up):
    lost = world(made_up, "generative_always_better", False)
    for results in (with_estimator(lost, DISC, penalty={"rate": 0.25}), replace(lost, params={"prior": 0.1})):
        assert [verdict for verdict, _ in pieces(results, "generative_always_better")] == ["outside"]
        assert verdicts(results)["generative_always_better"] == "unresolved"


def test_needing_more_rows_for_a_target_error_is_no_burn_in(made_up):
    results = made_up(curves=lambda label, n, p, s: {"error": 0.15 + 0.3 * s / (s + n / 10)}, **SPARSITIES)
    sparse, dense = Analysis(results).found("burn_in", estimator=GEN)["estimate"]
    assert dense > 3 * sparse
    assert verdicts(results)["generative_burn_in"] == "supported"


def test_a_study_that_starts_late_cannot_show_that_there_is_no_burn_in(made_up):
    assert verdicts(world(made_up, "generative_burn_in", True, n=(800, 1600)))["generative_burn_in"] == "unresolved"


def test_an_error_below_its_rate_does_not_contradict_an_upper_bound(made_up):
    results = made_up(curves=lambda label, n, p, s, distance: at_rate_from(n, 50 * s), **ONSETS)
    assert verdicts(results)["generative_rate_onset"] == "unresolved"


def test_shrinking_coefficients_are_no_evidence_on_the_onset(made_up):
    results = world(made_up, "generative_rate_onset", False, sweep={"distance": [2.0]})
    assert [verdict for verdict, _ in pieces(results, "generative_rate_onset")] == ["outside"]


def test_a_rate_needs_more_than_one_setting(made_up):
    assert verdicts(world(made_up, "discriminative_l2_rate", True, s=(4,)))["discriminative_l2_rate"] == "unresolved"


@pytest.mark.parametrize(
    ("label", "method", "words"), [(DISC, "dtrace", "D-trace"), (GEN, "fused_precisions", "fused")]
)
def test_other_network_estimators_are_listed_with_the_reason(made_up, label, method, words):
    results = with_estimator(world(made_up, "dense_networks", False), label, method=method)
    ((verdict, text),) = pieces(results, "dense_networks")
    assert verdict == "outside" and words in text.partition("Not counted")[2]


def test_a_hub_that_joins_every_node_is_a_dense_network(made_up):
    results = world(made_up, "degree_networks", True, sweep={"hub_size": [40]})
    assert pieces(results, "dense_networks") and not pieces(results, "sparse_networks")


def test_only_a_fit_that_minimises_nothing_gets_that_status(made_up):
    metrics = world(made_up, "dense_networks", True, seeds=2).metrics
    bounds = metrics.assign(state="held", reason="")
    bounds.loc[5, ["state", "reason"]] = "not_a_minimiser", "lower tol"
    marked = with_non_minimisers(metrics, bounds.loc[bounds.index.repeat(2)], ["dense_rank"])
    assert marked.loc[marked["status"] != "ok", ["status", "message"]].to_dict("index") == {
        5: {"status": "not_a_minimiser", "message": "lower tol"}
    }
