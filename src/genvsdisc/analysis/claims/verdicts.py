"""The paper's claims, and how pieces of evidence add up to a verdict on one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, NotRequired, TypedDict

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

# Each a claim, a verdict and a text; and for one that may lead the index, the same in plain words.
Pieces = Iterator[tuple[str, str, str] | tuple[str, str, str, str]]


class Evidence(TypedDict):
    """What one study says of one claim, as in headline.json. The index adds the study's name."""

    claim: str
    verdict: str
    evidence: str
    plain: NotRequired[str]
    study: NotRequired[str]


class Judgement(NamedTuple):
    claim: str
    statement: str
    verdict: str
    evidence: list[Evidence]


def outside(text: str, reason: str) -> tuple[str, str]:
    """The verdict and text of a result that does not count."""
    return OUTSIDE, f"{text} Not counted: {reason}."


def verdict_on_all(holds: Sequence[bool], fails: Sequence[bool]) -> str:
    """For a claim about every case, given in which cases it surely holds and in which it surely fails."""
    return CONTRADICTED if any(fails) else SUPPORTED if all(holds) else UNRESOLVED


def judged(evidence: Iterable[Evidence]) -> list[Judgement]:
    """Every claim with its evidence. One contradiction outweighs any support, and no evidence leaves it unresolved."""
    pieces = list(evidence)
    claims = []
    for claim, statement in CLAIMS.items():
        own = [piece for piece in pieces if piece["claim"] == claim]
        own.sort(key=lambda piece: (CONTRADICTED, SUPPORTED, UNRESOLVED, OUTSIDE).index(piece["verdict"]))
        verdicts = {piece["verdict"] for piece in own}
        verdict = next((word for word in (CONTRADICTED, SUPPORTED) if word in verdicts), UNRESOLVED)
        claims.append(Judgement(claim, statement, verdict, own))
    return claims
