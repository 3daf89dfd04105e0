"""What made the difference. Each cause is tested between estimators that differ in it, and in little else."""

from collections.abc import Iterator, Mapping
from typing import Any

from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import APPROACHES, Cause, Reason
from genvsdisc.methods.declaration import Traits


def reasons(contests: Contests, approaches: Mapping[str, str | None], traits: Mapping[str, Traits]) -> Iterator[Reason]:
    """One for each cause that the study's estimators can speak to, at the largest training size."""
    for cause, (allowing, others) in _sides(contests, approaches, traits).items():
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


def _sides(
    contests: Contests, approaches: Mapping[str, str | None], traits: Mapping[str, Traits]
) -> dict[Cause, tuple[list[str], list[str]]]:
    """For each cause, the estimators that allow for it and those like them that do not."""

    def having(approach: str | None = None, **wanted: object) -> list[str]:
        alike = [label for label, own in traits.items() if all(getattr(own, k) == v for k, v in wanted.items())]
        return [label for label in alike if approach in (None, approaches[label])]

    normal: dict[str, Any] = {"rule": "linear", "raw": False}
    sides: dict[Cause, tuple[list[str], list[str]]] = {
        "correlation": (
            having("generative", correlation=True, **normal),
            having("generative", correlation=False, **normal),
        ),
        "curvature": (having(rule="quadratic"), having(rule="linear")),
        "sparsity": (having(sparse=True, **normal), having(sparse=False, **normal)),
        "counts": (having("generative", rule="linear", raw=True), having("generative", **normal)),
    }
    # The way of fitting is all that is left where both sides choose from the best kind of rule, the generative side may
    # allow for correlation, and neither selects features. A side with only selecting estimators fields those.
    for best in contests.ranked(list(traits))[:1]:
        rule = traits[best].rule
        if having("generative", rule=rule, correlation=True):
            first, second = (having(side, rule=rule, sparse=False) or having(side, rule=rule) for side in APPROACHES)
            sides["fitting"] = first, second
    return sides
