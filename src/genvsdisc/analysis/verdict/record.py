"""The shape of verdict.json. Every difference is generative minus discriminative, in the metric's own units."""

from typing import Literal, NotRequired, TypedDict

Approach = Literal["generative", "discriminative"]
Cause = Literal["correlation", "curvature", "sparsity", "counts", "fitting"]

APPROACHES: tuple[Approach, Approach] = ("generative", "discriminative")
LEVEL = 0.05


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


class Difference(TypedDict):
    """One metric of two estimators: their means, and the test of their difference, not adjusted for any other."""

    generative: float | None
    discriminative: float | None
    difference: float | None
    se: float | None
    interval: list[float] | None
    p_value: float | None
    splits: int


class Threshold(TypedDict):
    """A row is called ``positive`` when that class has at least this ``probability``, its share of the table."""

    positive: str
    probability: float


class TestScores(TypedDict):
    """A final fit on the rows kept apart. ``intervals`` has a 95% one for each metric."""

    error: float | None
    balanced_error: float | None
    log_loss: float | None
    auc: float | None
    sensitivity: float | None
    specificity: float | None
    rows: int
    errors: int
    intervals: dict[str, list[float] | None]


# ``train_size``, the two labels under their approaches, and a Difference under each metric's name.
Evidence = dict[str, int | str | Difference]
# ``approach``, ``rule``, ``family``, the mean of each metric, ``sensitivity`` and ``specificity``.
EstimatorSummary = dict[str, str | float | None]


class Verdict(TypedDict):
    """docs/your-table.md describes each key. ``sentence`` has a line for each finding, the verdict itself first."""

    winner: Approach | None
    sentence: str
    warnings: list[str]
    metric: str
    better: Literal["lower", "higher"] | None
    margin: float
    equivalent: bool
    best: str | None
    pairs: list[Pair]
    leads: list[Lead]
    reasons: list[Reason]
    rows_to_settle: int | None
    estimators: dict[str, EstimatorSummary]
    threshold: Threshold | None
    differences: list[str]
    networks_differ: float | None
    samples: int
    features: int
    classes: dict[str, int]
    train_size: int
    level: float
    majority_error: float
    deciding: Evidence | None
    beats_guessing: NotRequired[dict[Approach, bool]]
    crossing: Crossing | None
    evidence: list[Evidence]
    test: dict[str, TestScores] | None
    final_fits: dict[str, str | None]
