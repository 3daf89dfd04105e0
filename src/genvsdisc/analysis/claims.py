"""The paper's claims, how evidence adds up to a verdict on one, and where the premises of its theorems hold."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

# A config's check reads this module, and must not wait for pandas.
if TYPE_CHECKING:
    import pandas as pd

SUPPORTED, CONTRADICTED, UNRESOLVED = "supported", "contradicted", "unresolved"
# A result outside a claim's premises is listed beside it, and never counted.
OUTSIDE = "outside"

CLAIMS = {
    "generative_always_better": "On isotropic Gaussians the thresholded generative estimator is always better.",
    "generative_burn_in": "Sparsity does not affect the generative burn-in, as the flat start of a learning curve.",
    "discriminative_burn_in": "The discriminative burn-in, as the flat start of a learning curve, grows with s.",
    "generative_rate_onset": "Sparsity does not affect the generative burn-in, as the n from which its rate holds.",
    "discriminative_rate_onset": "The discriminative burn-in, as the n from which its rate holds, grows with s.",
    "generative_linf_sparsity": "Sparsity does not affect the ℓ∞ error of the difference of means.",
    "generative_linf_rate": "Past its burn-in, the generative ℓ∞ error falls like √(log p / n).",
    "generative_l2_rate": "Past its burn-in, the thresholded generative ℓ2 error falls like √(s log p / n).",
    "discriminative_linf_rate": "Past its burn-in, the discriminative ℓ∞ error falls like √(log p / n).",
    "discriminative_l2_rate": "Past its burn-in, the discriminative ℓ2 error falls like √(s log p / n).",
    "thresholding_repairs_l2": "Thresholding repairs the generative estimator's ℓ2 error in high dimensions.",
    "sparse_networks": "Sparse networks favour the generative fit.",
    "dense_networks": "Dense networks with a sparse difference favour the discriminative fit.",
    "degree_networks": "A higher degree d costs the generative fit more than the discriminative one.",
    "wrong_model_overtaken": "A wrong generative model is overtaken as n grows.",
}
# The figure that decides each claim.
FIGURES = {
    **dict.fromkeys(CLAIMS, "l2_error"),
    **dict.fromkeys(("generative_always_better", "wrong_model_overtaken"), "paired_error"),
    **dict.fromkeys(("generative_burn_in", "discriminative_burn_in"), "error"),
    **{claim: "linf_error" for claim in CLAIMS if "linf" in claim},
    **{claim: "paired_relative_l2_error" for claim in CLAIMS if "networks" in claim},
}

# The share of seeds in which a premise has to hold, from some n onwards, for it to have begun there.
BEGUN = 0.9
STATEMENTS = {
    "theorem1": "Theorem 1",
    "theorem2": "Theorem 2 as printed",
    "theorem2_repaired": "Theorem 2 as repaired",
    "certificate": "the certificate",
    "lemma4": "Lemma 4",
    "excess_risk": "our conjectured bound on excess risk",
}
# The rows of separability.csv, by ``loss`` and ``steps``.
LOSSES = {
    ("isotropic", "support"): "the isotropic loss",
    ("logistic", "support"): "the logistic loss",
    ("gmrf", "support"): "a chain network",
    ("gmrf", "all"): "a network with every pair free",
}
MET = ("held", "violated")


class Evidence(TypedDict):
    """What one study says of one claim, as in headline.json, with the figure that shows it."""

    claim: str
    verdict: str
    evidence: str
    figure: NotRequired[str]
    study: NotRequired[str]


class Judgement(NamedTuple):
    """A claim with its verdict, and its evidence with the deciding piece first."""

    claim: str
    statement: str
    verdict: str
    evidence: list[Evidence]


def weigh(
    claim: str, text: str, holds: Iterable[bool], fails: Iterable[bool], objection: str | None = None
) -> Evidence:
    """Judge a claim about every case, given the cases in which it significantly holds and significantly fails.

    With an ``objection``, the result lies outside the claim's premises and does not count.
    """
    if objection:
        return Evidence(claim=claim, verdict=OUTSIDE, evidence=f"{text} Not counted: {objection}.")
    verdict = CONTRADICTED if any(fails) else SUPPORTED if all(holds) else UNRESOLVED
    return Evidence(claim=claim, verdict=verdict, evidence=text)


def judged(evidence: list[Evidence]) -> list[Judgement]:
    """Judge every claim. One contradiction outweighs any support, and no evidence leaves a claim unresolved."""
    pieces = sorted(evidence, key=lambda piece: (CONTRADICTED, SUPPORTED, UNRESOLVED, OUTSIDE).index(piece["verdict"]))
    claims = []
    for claim, statement in CLAIMS.items():
        own = [piece for piece in pieces if piece["claim"] == claim]
        verdict = next((piece["verdict"] for piece in own if piece["verdict"] != OUTSIDE), UNRESOLVED)
        claims.append(Judgement(claim, statement, verdict, own))
    return claims


def premises_begin(rows: "pd.DataFrame", column: str = "state") -> float | None:
    """Return the smallest n from which one statement's premises hold in nearly every seed, or None."""
    shares = rows[column].isin(MET).groupby(rows["n"]).mean()
    begun = shares[::-1].cummin() >= BEGUN
    return float(begun.index[begun].min()) if begun.any() else None


def with_non_minimisers(metrics: "pd.DataFrame", bounds: "pd.DataFrame", swept: list[str]) -> "pd.DataFrame":
    """Give the status ``not_a_minimiser``, with its reason, to each fit that a check found to be none."""
    if (found := bounds[bounds["state"] == "not_a_minimiser"]).empty:
        return metrics
    fit = list(dict.fromkeys(["p", "s", *swept, "n", "seed", "estimator"]))
    reasons = metrics[fit].merge(found.drop_duplicates(fit)[[*fit, "reason"]], "left")["reason"]
    marked, reasons = reasons.notna().to_numpy(), reasons.to_numpy()
    return metrics.assign(
        status=metrics["status"].astype(object).mask(marked, "not_a_minimiser"),
        message=metrics["message"].astype(object).mask(marked, reasons),
    )
