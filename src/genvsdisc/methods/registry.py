"""The built-in methods. Entries hold import paths, so that none enters another's cache key.

Settings are read from the source of each signature without importing it: they are keyword-only, with a literal
default and an annotation made of bool, int, float, str, None, Literal, list and dict.
"""

from dataclasses import dataclass

_FIXED = ("number", "rate", "per_row")
_TUNED = (*_FIXED, "cv", "oracle")


@dataclass(frozen=True)
class MethodEntry:
    """``statistics`` are the draws it can fit besides rows; ``mixed`` means it takes level codes and NaN as such."""

    path: str
    approach: str
    penalties: tuple[str, ...]
    statistics: tuple[str, ...]
    default_penalty: float | str = "cv"
    mixed: bool = False


METHODS = {
    "thresholded_means": MethodEntry(
        "genvsdisc.methods.thresholded_means.fit", "generative", (*_TUNED, "plugin"), ("means", "counts")
    ),
    "logistic": MethodEntry("genvsdisc.methods.logistic.fit", "discriminative", _TUNED, ("counts",)),
    "naive_bayes": MethodEntry(
        "genvsdisc.methods.naive_bayes.fit", "generative", ("number",), ("means", "counts"), 1.0, mixed=True
    ),
    "shrunken_centroids": MethodEntry("genvsdisc.methods.shrunken_centroids.fit", "generative", _TUNED, ("counts",)),
    "thresholded_precisions": MethodEntry(
        "genvsdisc.methods.thresholded_precisions.fit", "generative", (*_TUNED, "plugin"), ("scatter", "counts")
    ),
    "dtrace": MethodEntry("genvsdisc.methods.dtrace.fit", "discriminative", _TUNED, ("scatter", "counts")),
}
