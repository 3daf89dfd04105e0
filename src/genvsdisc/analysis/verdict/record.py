"""The shape of verdict.json. Every difference is generative minus discriminative, in the metric's own units."""

from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

Approach = Literal["generative", "discriminative"]
Cause = Literal["correlation", "curvature", "sparsity", "counts", "fitting"]

APPROACHES: tuple[Approach, Approach] = ("generative", "discriminative")
LEVEL = 0.05
# One of the ``differences``, by which the methods paragraph knows that the tests were moderated.
MODERATED = "With so few samples, each feature's variance is averaged with that of features with a similar mean."
# The metrics in which each class counts alike, however many rows it has.
BALANCED = ("auc", "balanced_error")


class Lead(TypedDict):
    """The contest between the approaches at one training size.

    ``generative`` and ``discriminative`` label the estimators that speak for them, whose ``difference`` it is.
    ``interval`` is for the gap between each approach's truly best estimator, and so allows for having chosen them.
    There is a ``winner`` if it excludes 0 and the leader beats guessing.
    """

    train_size: int
    winner: Approach | None
    generative: str
    discriminative: str
    difference: float
    interval: list[float] | None
    equivalent: bool


class Pair(Lead):
    """The contest at the largest training size among the estimators of one ``rule``: linear or quadratic."""

    rule: str


class Reason(TypedDict):
    """Whether allowing for a cause helps: the best estimator that does, against the best like it that does not.

    ``gain`` is positive where it helps. ``matters`` is a test that allows for the choice of the two.
    """

    cause: Cause
    matters: bool
    estimator: str
    versus: str
    gain: float
    interval: list[float] | None


class Crossing(TypedDict):
    """Where two learning curves last change order. It is ``clear`` if each side has a significant lead somewhere."""

    train_size: int
    between: list[int]
    below: Approach
    above: Approach
    clear: bool


class Threshold(TypedDict):
    """A row is called ``positive`` from this ``probability``. It is None where several classes simply compete."""

    positive: str
    probability: float | None


class Estimate(TypedDict):
    """A score and its 95% interval; None where the rows cannot give it."""

    estimate: float | None
    low: float | None
    high: float | None


class Forecast(Estimate):
    """The score that the model would have if the table had this many ``rows``."""

    rows: int


class RowsToTarget(TypedDict):
    """The rows that reach the ``target``, with a 95% interval; each is None where it is out of reach."""

    target: float
    estimate: int | None
    low: int | None
    high: int | None


class Recommended(TypedDict):
    """The model that ``predict`` applies, and how it will do. ``ties`` are the estimators that would do as well."""

    estimator: str
    positive: str
    threshold: float | None
    prevalence: float | None
    ties: list[str]
    error: Estimate
    balanced_error: Estimate
    auc: Estimate
    log_loss: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate


class ReferenceComparison(TypedDict):
    """The test of the boosted trees against an ``estimator``, whose ``mean`` is over the trees' splits."""

    metric: str
    estimator: str
    mean: float
    p_value: float | None
    winner: str | None


class Reference(TypedDict):
    """The boosted trees' means over the first ``splits`` at the largest size, with this many ``features``."""

    error: float | None
    balanced_error: float | None
    log_loss: float | None
    auc: float | None
    splits: int
    features: int
    comparison: ReferenceComparison | None


class Unlabelled(TypedDict):
    """The test of an ``estimator`` that learns from the ``rows`` without a class, ``versus`` the same without them."""

    rows: int
    estimator: str
    versus: str
    gain: float
    interval: list[float]


# A final model on the test set: each score of ``Recommended``, their 95% ``intervals``, ``rows`` and ``errors``.
TestScores = dict[str, Any]


class Verdict(TypedDict):
    """The content of verdict.json, whose keys docs/your-table.md describes.

    ``sentence`` has a line for each finding, the verdict itself first. ``deciding`` has the ``train_size``, the two
    labels under their approaches, and under each metric's name their means and their unadjusted test.
    """

    winner: Approach | None
    sentence: str
    warnings: list[str]
    metric: str
    better: Literal["lower", "higher"] | None
    margin: float
    equivalent: bool
    best: str | None
    recommended: Recommended | None
    reference: Reference | None
    unlabelled: Unlabelled | None
    forecast: list[Forecast]
    levelled_off: bool
    rows_to_target: RowsToTarget | None
    pairs: list[Pair]
    leads: list[Lead]
    reasons: list[Reason]
    rows_to_settle: None
    estimators: dict[str, dict[str, Any]]
    threshold: Threshold | None
    differences: list[str]
    networks_differ: float | None
    samples: int
    features: int
    classes: dict[str, int]
    train_size: int
    splits: int
    level: float
    majority_error: float
    deciding: dict[str, Any] | None
    beats_guessing: NotRequired[dict[Approach, bool]]
    crossing: Crossing | None
    test: dict[str, TestScores] | None
    final_fits: dict[str, str | None]


def known(value: float) -> float | None:
    """Return a number as JSON can hold it."""
    return float(value) if np.isfinite(value) else None
