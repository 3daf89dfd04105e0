"""Each verdict follows the numbers: reversed results flip it, and labels play no part."""

from dataclasses import replace

import numpy as np
import pytest

from genvsdisc.analysis.claims.evidence import evidence
from genvsdisc.analysis.claims.verdicts import CLAIMS, judged
from genvsdisc.analysis.study import Analysis

# The labels mislead on purpose.
GEN, DISC = "logistic", "generative"
DUEL = {DISC: "lasso", GEN: "thresholded"}
SPARSITIES = {"estimators": DUEL, "s": (4, 16)}
NETWORKS = {"estimators": {GEN: "precisions", DISC: "lasso_cv"}, "model": "gmrf", "sweep": {"dense_rank": [0, 10]}}


def ahead(leads):
    return {"error": 0.2 if leads else 0.3, "l2_error": 1.0 if leads else 2.0}


def burning_in_at(n, burn_in):
    return {"error": 0.15 + 0.09 * burn_in / n}


def at_rate(n, s, exponent):
    settled = {"error": 0.2, "recall": 1.0, "relative_l2_error": 0.05}
    return settled | {"linf_error": n**exponent, "l2_error": np.sqrt(s) * n**exponent}


# For each claim, a design and its true curves in a world where the claim holds (true=True) or is reversed.
WORLDS = {
    "generative_always_better": ({"estimators": DUEL}, lambda true, label, n, s: ahead((label == GEN) == true)),
    "generative_burn_in": (SPARSITIES, lambda true, label, n, s: burning_in_at(n, 70 if true else 15 * s)),
    "discriminative_burn_in": (SPARSITIES, lambda true, label, n, s: burning_in_at(n, 15 * s if true else 70)),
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
        {"estimators": {GEN: "bayes", DISC: "lasso"}, "model": "correlated"},
        lambda true, label, n, s: ahead(((label == DISC) == (n > 100)) == true),
    ),
}
WORLDS["sparse_networks"] = WORLDS["dense_networks"]


def world(made_up, claim, true, **changes):
    design, curves = WORLDS[claim]
    return made_up(curves=lambda label, n, p, s, **swept: curves(true, label, n, s, **swept), **design | changes)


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


def test_discriminant_analysis_is_not_the_wrong_model(made_up):
    results = world(made_up, "wrong_model_overtaken", False)
    lda = replace(results.estimators[0], method="lda")
    assert verdicts(replace(results, estimators=[lda, results.estimators[1]]))["wrong_model_overtaken"] == "unresolved"
