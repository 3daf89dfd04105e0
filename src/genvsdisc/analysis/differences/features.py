"""Which features differ between the classes, and how steadily."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from genvsdisc.analysis.differences.feature_tests import FeatureTests, feature_tests
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.table import Table

COLUMNS = [
    "feature",
    "estimator",
    "class",
    "difference",
    "selection_frequency",
    "rank",
    "higher_in",
    "difference_sd",
    "sign_agreement",
    "mean_difference",
    "kind",
    "position",
    "resamples",
    "p_value",
    "q_value",
]


def rank_features(
    table: Table, differences: Mapping[str, Iterable[Floats | None]], tests: FeatureTests | None = None
) -> pd.DataFrame:
    """The rows of features.csv, each estimator's features in order of their mean difference over the resamples."""
    described = _describe(table, tests or feature_tests(table))
    parts = [_summarise(table, described, label, resamples) for label, resamples in differences.items()]
    columns = [name for name in COLUMNS if name != "class" or len(table.class_names) > 2]
    found = [part for part in parts if part is not None]
    return pd.concat(found, ignore_index=True)[columns] if found else pd.DataFrame(columns=columns)


def _describe(table: Table, tests: FeatureTests) -> pd.DataFrame:
    """What the whole table says of each feature, once for each class beyond two."""
    names, p = np.array(table.class_names, dtype=object), len(table.feature_names)
    frame = pd.DataFrame(table.X, copy=False)
    means = frame.groupby(table.y).mean().to_numpy()
    gaps = means[1:] - means[0] if len(names) == 2 else means - frame.mean().to_numpy()
    kinds = np.full(p, "numeric", dtype=object)
    for j, levels in table.levels.items():
        kinds[j] = f"{levels[1]} against {levels[0]}" if len(levels) == 2 else f"{len(levels)} levels"
    gaps[:, _unordered(table)] = np.nan
    if len(names) == 2:
        higher = np.where(np.abs(gaps[0]) > 0, names[(gaps[0] > 0).astype(int)], "")
    else:
        higher = np.where(np.abs(gaps).max(axis=0) > 0, names[np.nan_to_num(gaps).argmax(axis=0)], "")
    features = pd.DataFrame(
        {
            "feature": table.feature_names,
            "higher_in": higher,
            "kind": kinds,
            "position": np.arange(1, p + 1) if table.positions is None else table.positions,
            "p_value": tests.p_value,
            "q_value": tests.q_value,
        }
    )
    parts = [features.assign(mean_difference=gap, **{"class": name}) for gap, name in zip(gaps, names, strict=False)]
    return pd.concat(parts, ignore_index=True)


def _unordered(table: Table) -> list[int]:
    """Features with more than two levels: their difference has a size but no direction."""
    return [j for j, levels in table.levels.items() if len(levels) > 2]


def _summarise(
    table: Table, described: pd.DataFrame, label: str, resamples: Iterable[Floats | None]
) -> pd.DataFrame | None:
    usable = [np.atleast_2d(difference) for difference in resamples if difference is not None]
    if not usable:
        return None
    stacked = np.stack(usable)
    unordered = _unordered(table)
    stacked[..., unordered] = np.abs(stacked[..., unordered])
    mean = stacked.mean(axis=0)
    selected = (stacked != 0).sum(axis=0)
    agreement = (stacked * mean > 0).sum(axis=0) / np.where(selected > 0, selected, np.nan)
    agreement[:, unordered] = np.nan
    rank = np.argsort(np.argsort(-np.abs(mean).max(axis=0), kind="stable")) + 1
    summary = described.assign(
        estimator=label,
        difference=mean.ravel(),
        selection_frequency=selected.ravel() / len(usable),
        rank=np.tile(rank, len(mean)),
        difference_sd=stacked.std(axis=0, ddof=1).ravel() if len(usable) > 1 else np.nan,
        sign_agreement=agreement.ravel(),
        resamples=len(usable),
    )
    return summary.sort_values("rank", kind="stable")
