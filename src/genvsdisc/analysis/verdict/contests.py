"""The best of one set of estimators against the best of another, allowing for having chosen them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.paired import MeanTest, mean_test
from genvsdisc.analysis.verdict.record import LEVEL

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
        """0 or 1: the side that is surely ahead."""
        return 0 if self.high < 0 else 1 if self.low > 0 else None


class Contests:
    """A table study's tests in one metric. ``at`` is a place in its sizes, and −1 the largest."""

    def __init__(self, scenario: Scenario, metric: str) -> None:
        self.scenario, self.metric = scenario, scenario.definitions[metric]
        self.means = dict(zip(scenario.estimators, moments(scenario.values[metric])[0], strict=True))
        self.test = cache(self._test)

    def _test(self, a: str, b: str | None = None) -> MeanTest:
        return mean_test(self.scenario, self.metric.name, a, b)

    def ranked(self, labels: Sequence[str], at: int = -1) -> list[str]:
        """Those that have a value, best first."""
        known = [label for label in labels if np.isfinite(self.means[label][at])]
        return sorted(known, key=lambda label: self.metric.sign * self.means[label][at])

    def contenders(self, labels: Sequence[str], at: int = -1, level: float = CONTENTION) -> list[str]:
        """The best, and then those that are not clearly worse."""
        best, *rest = self.ranked(labels, at)
        return [best, *(label for label in rest if not self.test(label, best).p_value()[at] < level)]

    def gap(self, first: Sequence[str], second: Sequence[str], at: int = -1, alpha: float = LEVEL) -> Gap | None:
        """With an interval that misses with chance ``alpha`` at most; None if the sides have no fits to pair.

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
        """Who speaks for a side, and the most by which the side's loss could exceed its rivals'."""
        tries = self.contenders(own, at)
        bounds = [np.max([self._excess(a, b, at, alpha / len(tries)) for b in rivals]) for a in tries]
        speaker = next((label for label, bound in zip(tries, bounds, strict=True) if bound < 0), tries[0])
        return speaker, float(np.minimum(np.fmin.reduce(bounds), 1 if self.metric.scale == "share" else np.inf))

    def _excess(self, a: str, b: str, at: int, alpha: float) -> float:
        return float(max(self.metric.sign * end[at] for end in self.test(a, b).interval(alpha)))

    def equivalent(self, first: Sequence[str], second: Sequence[str], margin: float, at: int, alpha: float) -> bool:
        """By two one-sided tests: the interval that misses with twice that chance lies inside ± margin."""
        gap = self.gap(first, second, at, 2 * alpha)
        return bool(gap and -margin < gap.low and gap.high < margin)

    def in_units(self, gap: Gap) -> list[float] | None:
        """A gap's interval as a difference in the metric itself."""
        ends = sorted(self.metric.sign * end for end in (gap.low, gap.high))
        return ends if np.isfinite(ends).all() else None
