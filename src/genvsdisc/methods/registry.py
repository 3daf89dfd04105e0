"""The built-in methods. Entries hold import paths, so that none enters another's cache key.

Settings are read from the source of each signature without importing it: they are keyword-only, with a literal
default and an annotation made of bool, int, float, str, None, Literal, list and dict.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

_FIXED = ("number", "rate", "per_row")
_TUNED = (*_FIXED, "cv", "oracle")
_SHRINKAGE = ("number", "cv", "plugin", "oracle")
_FAMILY_WORDS = {"auto": "normal", "gaussian": "normal", "bernoulli": "Bernoulli", "poisson": "Poisson"}


@dataclass(frozen=True)
class Traits:
    """What a method is, given its options.

    Attributes
    ----------
    rule : the shape of the boundary that it can draw.
    family : what a generative method takes a table's numeric features for, in words for a page.
    raw : it needs values that are neither centred nor scaled, such as counts.
    correlation : it allows for correlated features.
    sparse : its penalty selects features.
    sparse_rows : it takes a sparse matrix as it is. Any other method is given ``core.sparse_rows.dense(X)``.
    """

    rule: Literal["linear", "quadratic"] = "linear"
    family: str | None = None
    raw: bool = False
    correlation: bool = False
    sparse: bool = False
    sparse_rows: bool = False


@dataclass(frozen=True)
class MethodEntry:
    """What is known of a method without importing it.

    Attributes
    ----------
    statistics : the draws that it can fit besides rows.
    mixed : it takes level codes and NaN as such.
    traits : of the options as written, where defaults may be left out. Those of a user's method are None.
    """

    path: str
    approach: str
    penalties: tuple[str, ...]
    statistics: tuple[str, ...]
    default_penalty: float | str = "cv"
    mixed: bool = False
    largest_penalty: float = inf
    traits: Callable[[Mapping[str, Any]], Traits | None] = lambda _: None


def _logistic(options: Mapping[str, Any]) -> Traits:
    linear = options.get("features", "linear") == "linear"
    selects = options.get("l1_ratio", 1) > 0
    return Traits("linear" if linear else "quadratic", correlation=True, sparse=selects, sparse_rows=linear)


def _kliep(options: Mapping[str, Any]) -> Traits:
    return Traits(_logistic(options).rule, correlation=True, sparse=True)


def _naive_bayes(options: Mapping[str, Any]) -> Traits:
    family = options.get("families", "auto")
    normal = family in ("auto", "gaussian")
    curved = normal and options.get("variances") == "per_class"
    return Traits(
        "quadratic" if curved else "linear", _FAMILY_WORDS.get(family, family), raw=not normal, sparse_rows=True
    )


METHODS = {
    "thresholded_means": MethodEntry(
        "genvsdisc.methods.thresholded_means.fit",
        "generative",
        (*_TUNED, "plugin"),
        ("means", "counts"),
        traits=lambda _: Traits("linear", "normal", sparse=True, sparse_rows=True),
    ),
    "logistic": MethodEntry("genvsdisc.methods.logistic.fit", "discriminative", _TUNED, ("counts",), traits=_logistic),
    "naive_bayes": MethodEntry(
        "genvsdisc.methods.naive_bayes.fit",
        "generative",
        ("number",),
        ("means", "counts"),
        default_penalty=1.0,
        mixed=True,
        traits=_naive_bayes,
    ),
    "shrunken_centroids": MethodEntry(
        "genvsdisc.methods.shrunken_centroids.fit",
        "generative",
        _TUNED,
        ("counts",),
        traits=lambda _: Traits("linear", "normal", sparse=True, sparse_rows=True),
    ),
    "thresholded_precisions": MethodEntry(
        "genvsdisc.methods.thresholded_precisions.fit",
        "generative",
        (*_TUNED, "plugin"),
        ("scatter", "counts"),
        traits=lambda _: Traits("quadratic", "normal", correlation=True, sparse=True),
    ),
    "fused_precisions": MethodEntry(
        "genvsdisc.methods.networks.fused_precisions.fit",
        "generative",
        _TUNED,
        ("scatter", "counts"),
        traits=lambda _: Traits("quadratic", "normal", correlation=True, sparse=True),
    ),
    "dtrace": MethodEntry(
        "genvsdisc.methods.dtrace.fit",
        "discriminative",
        _TUNED,
        ("scatter", "counts"),
        traits=lambda _: Traits("quadratic", correlation=True, sparse=True),
    ),
    "pseudolikelihood": MethodEntry(
        "genvsdisc.methods.networks.pseudolikelihood.fit",
        "generative",
        _TUNED,
        ("counts",),
        traits=lambda _: Traits("quadratic", "Bernoulli", raw=True, correlation=True, sparse=True),
    ),
    "kliep": MethodEntry("genvsdisc.methods.networks.kliep.fit", "discriminative", _TUNED, ("counts",), traits=_kliep),
    "lda": MethodEntry(
        "genvsdisc.methods.lda.fit",
        "generative",
        _SHRINKAGE,
        ("counts",),
        largest_penalty=1.0,
        traits=lambda _: Traits("linear", "normal", correlation=True),
    ),
    "sparse_lda": MethodEntry(
        "genvsdisc.methods.sparse_lda.fit",
        "discriminative",
        _TUNED,
        ("counts",),
        traits=lambda _: Traits("linear", correlation=True, sparse=True),
    ),
    "qda": MethodEntry(
        "genvsdisc.methods.qda.fit",
        "generative",
        _SHRINKAGE,
        ("counts",),
        largest_penalty=1.0,
        traits=lambda _: Traits("quadratic", "normal", correlation=True),
    ),
}
