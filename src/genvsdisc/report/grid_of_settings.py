"""Which of a study's settings were chosen freely, and which only move with those."""

from collections.abc import Sequence

import pandas as pd

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import written


def follows(rows: pd.DataFrame, key: str, others: Sequence[str]) -> bool:
    """Whether rows that agree in the ``others`` agree in ``key``."""
    cases = set(zip(*(map(written, rows[name].tolist()) for name in (key, *others)), strict=True))
    return len(cases) == len({case[1:] for case in cases})


def chosen(analysis: Analysis) -> list[str]:
    """The varying settings, less those that follow from the others, as ``s: round(sqrt(p))`` does."""
    if analysis.results.parts:
        return ["table"]
    keys = list(analysis.varying)
    for key in reversed(analysis.varying):
        if follows(analysis.settings, key, others := [other for other in keys if other != key]):
            keys = others
    return keys


def by_levels(analysis: Analysis) -> list[str]:
    """The chosen settings, the one with most values last."""
    return sorted(chosen(analysis), key=lambda key: analysis.settings[key].nunique(dropna=False))


def has_curves(analysis: Analysis) -> bool:
    """Whether some scenario has several sizes."""
    return any(len(scenario.sizes) > 1 for scenario in analysis.scenarios)
