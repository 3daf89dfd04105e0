"""Every generative estimator against every discriminative one, at each size and in each metric, with no adjustment."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.paired import mean_test
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import APPROACHES, LEVEL, Crossing, Difference, Evidence


def known(value: float) -> float | None:
    """A number as JSON can hold it."""
    return float(value) if np.isfinite(value) else None


def evidence(scenario: Scenario, generative: Sequence[str], discriminative: Sequence[str]) -> list[Evidence]:
    pairs = list(product(generative, discriminative))
    tests = {pair: {name: _differences(scenario, name, *pair) for name in scenario.values} for pair in pairs}
    return [
        {"train_size": size, "generative": pair[0], "discriminative": pair[1]}
        | {name: by_size[at] for name, by_size in tests[pair].items()}
        for at, size in enumerate(scenario.sizes.tolist())
        for pair in pairs
    ]


def _differences(scenario: Scenario, metric: str, generative: str, discriminative: str) -> list[Difference]:
    test = mean_test(scenario, metric, generative, discriminative)
    values = scenario.values[metric][[scenario.estimators.index(label) for label in (generative, discriminative)]]
    means = moments(np.where(np.isnan(values).any(axis=0), np.nan, values))[0]
    ends, p_values = np.transpose(test.interval(LEVEL)), test.p_value()
    return [
        Difference(
            generative=known(means[0, at]),
            discriminative=known(means[1, at]),
            difference=known(test.mean[at]),
            se=known(test.se[at]),
            interval=ends[at].tolist() if np.isfinite(ends[at]).all() else None,
            p_value=known(p_values[at]),
            splits=int(test.count[at]),
        )
        for at in range(len(scenario.sizes))
    ]


def crossing(contests: Contests, generative: str, discriminative: str) -> Crossing | None:
    """Where the two estimators' means last change order, interpolated in log size."""
    test = contests.test(generative, discriminative)
    apart = np.abs(test.mean) > 0
    sizes, excess = contests.scenario.sizes[apart].tolist(), contests.metric.sign * test.mean[apart]
    changes = np.flatnonzero(excess[:-1] * excess[1:] < 0)
    if not len(changes):
        return None
    after = int(changes[-1]) + 1
    (low, high), (first, second) = sizes[after - 1 : after + 1], excess[after - 1 : after + 1]
    leads = np.sign(excess) * (test.p_value()[apart] < LEVEL)
    return Crossing(
        train_size=round(low * (high / low) ** (first / (first - second))),
        between=[low, high],
        below=APPROACHES[int(first > 0)],
        above=APPROACHES[int(second > 0)],
        clear=np.sign(first) in leads[:after] and np.sign(second) in leads[after:],
    )
