"""The tests behind a table's verdict. Each sets the best of some estimators against the best of others.

That allows for having chosen the best. The same test gives the winner and the causes of its lead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from genvsdisc.analysis.curves import Scenario, mean_test, moments
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.verdict.record import APPROACHES, LEVEL, Cause, Reason

# An estimator is out of contention when its own side's best beats it at this level.
CONTENTION = 0.01


@dataclass(frozen=True)
class Gap:
    """The loss of the first side's best estimator minus that of the second's, so that negative favours the first.

    ``first`` and ``second`` speak for the sides. ``low`` and ``high`` are NaN where there is too little to go on.
    """

    first: str
    second: str
    difference: float
    low: float
    high: float

    @property
    def leader(self) -> int | None:
        """The side that is significantly ahead: 0, 1 or None."""
        return 0 if self.high < 0 else 1 if self.low > 0 else None


class Contests:
    """A table study's tests in one metric. ``at`` is a place in its sizes, and −1 the largest."""

    def __init__(self, scenario: Scenario, metric: str) -> None:
        self.scenario, self.metric = scenario, scenario.definitions[metric]
        self.means = dict(zip(scenario.estimators, moments(scenario.values[metric])[0], strict=True))
        self.test = cache(partial(mean_test, scenario, metric))

    def ranked(self, labels: Sequence[str], at: int = -1) -> list[str]:
        """Return the estimators that have a value, best first."""
        known = [label for label in labels if np.isfinite(self.means[label][at])]
        return sorted(known, key=lambda label: self.metric.sign * self.means[label][at])

    def gap(self, first: Sequence[str], second: Sequence[str], at: int = -1, alpha: float = LEVEL) -> Gap | None:
        """Return the gap between two sides at the level ``alpha``, or None if they have no fits to pair.

        A side is ahead by at least as much as one of its estimators is ahead of every rival. Facing all rivals needs no
        allowance, since the truly best is among them. Having several tries does, so its contenders share ``alpha``.
        """
        first, second = self.ranked(first, at), self.ranked(second, at)
        if not first or not second:
            return None
        (a, high), (b, low) = self._bound(first, second, at, alpha), self._bound(second, first, at, alpha)
        difference = self.metric.sign * float(self.test(a, b).mean[at])
        return None if np.isnan(difference) else Gap(a, b, difference, -low, high)

    def _bound(self, own: list[str], rivals: list[str], at: int, alpha: float) -> tuple[str, float]:
        """Return who speaks for a ranked side, and the most by which the side's loss could exceed its rivals'."""
        tries = [label for label in own if not self.test(label, own[0]).p_value()[at] < CONTENTION]
        bounds = [np.max([self._excess(a, b, at, alpha / len(tries)) for b in rivals]) for a in tries]
        speaker = next((label for label, bound in zip(tries, bounds, strict=True) if bound < 0), tries[0])
        return speaker, float(np.minimum(np.fmin.reduce(bounds), 1 if self.metric.scale == "share" else np.inf))

    def _excess(self, a: str, b: str, at: int, alpha: float) -> float:
        return float(max(self.metric.sign * end[at] for end in self.test(a, b).interval(alpha)))

    def in_units(self, gap: Gap) -> list[float] | None:
        """Return a gap's interval as a difference in the metric itself."""
        ends = sorted(self.metric.sign * end for end in (gap.low, gap.high))
        return ends if np.isfinite(ends).all() else None


def reasons(contests: Contests, estimators: Sequence[EstimatorInfo]) -> Iterator[Reason]:
    """Test each cause at the largest training size, between estimators that differ in it and in little else."""
    for cause, (allowing, others) in _causes(contests, estimators).items():
        gap = contests.gap(others, allowing)
        if gap and cause == "fitting" and gap.difference < 0:
            # Neither way of fitting is the plain one, so the better is named first.
            gap = contests.gap(allowing, others)
        if gap:
            yield Reason(
                cause=cause,
                matters=gap.leader == 1,
                estimator=gap.second,
                versus=gap.first,
                gain=gap.difference,
                interval=[gap.low, gap.high] if contests.in_units(gap) else None,
            )


def _causes(contests: Contests, estimators: Sequence[EstimatorInfo]) -> dict[Cause, tuple[list[str], list[str]]]:
    """Return for each cause the estimators that allow for it, and those like them that do not."""
    kinds = {info.label: vars(info.traits) | {"approach": info.approach} for info in estimators if info.traits}

    def those(**wanted: object) -> list[str]:
        return [label for label, own in kinds.items() if all(own[key] == value for key, value in wanted.items())]

    normal, generative = partial(those, rule="linear", raw=False), partial(those, approach="generative", rule="linear")
    sides: dict[Cause, tuple[list[str], list[str]]] = {
        "correlation": (generative(raw=False, correlation=True), generative(raw=False, correlation=False)),
        "curvature": (those(rule="quadratic"), those(rule="linear")),
        "sparsity": (normal(sparse=True), normal(sparse=False)),
        "counts": (generative(raw=True), generative(raw=False)),
    }
    # The way of fitting is all that is left where both sides choose from the best kind of rule, the generative side may
    # allow for correlation, and neither selects features. A side with only selecting estimators fields those.
    if (ranked := contests.ranked(list(kinds))) and generative(
        rule=(rule := kinds[ranked[0]]["rule"]), correlation=True
    ):
        first, second = (those(approach=x, rule=rule, sparse=False) or those(approach=x, rule=rule) for x in APPROACHES)
        sides["fitting"] = first, second
    return sides
