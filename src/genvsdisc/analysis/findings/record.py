"""One row of findings.csv."""

from typing import Literal, NotRequired, TypedDict

Kind = Literal["burn_in", "crossing", "exponent", "constant", "collapse"]


class Finding(TypedDict):
    """An estimate with its 95% interval, measured over the sizes ``n_from`` to ``n_to``."""

    finding: Kind
    metric: str
    estimator: str
    outcome: str
    estimate: float
    low: float
    high: float
    n_from: NotRequired[int]
    n_to: NotRequired[int]
    versus: NotRequired[str]
    target: NotRequired[float]
    axis: NotRequired[str]
