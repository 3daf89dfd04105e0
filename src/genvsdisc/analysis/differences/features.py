"""Which features differ between the classes, and how steadily."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from genvsdisc.analysis.differences.feature_tests import FeatureTests, feature_tests
from genvsdisc.core.arrays import Floats
from genvsdisc.core.sparse_rows import dense, is_sparse
from genvsdisc.methods.moments import class_means
from genvsdisc.tables.adjustment import covariate_columns, regress_subjects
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
FOLD_CHANGE = "log2_fold_change"


def rank_features(
    table: Table, differences: Mapping[str, Iterable[Floats | None]], tests: FeatureTests | None = None
) -> pd.DataFrame:
    """The rows of features.csv, each estimator's features in order of their mean difference over the resamples."""
    return ranked(table, describe(table, tests or feature_tests(table)), differences)


def ranked(table: Table, described: pd.DataFrame, differences: Mapping[str, Iterable[Floats | None]]) -> pd.DataFrame:
    parts = [_summarise(table, described, label, resamples) for label, resamples in differences.items()]
    columns = [name for name in COLUMNS if name != "class" or len(table.class_names) > 2]
    columns += [FOLD_CHANGE] * table.design.logged
    found = [part for part in parts if part is not None]
    return pd.concat(found, ignore_index=True)[columns] if found else pd.DataFrame(columns=columns)


def _means(table: Table) -> tuple[Floats, Floats]:
    """Of each class, at equal covariates and within subjects if the design asks for that; and of all rows."""
    shares = np.bincount(table.y) / len(table.y)
    if is_sparse(table.X) and not table.design.modelled:
        means = class_means(table.sample())
        return means, shares @ means
    frame = pd.DataFrame(dense(table.X, "--paired"), copy=False)
    overall = frame.mean().to_numpy()
    if not table.design.modelled:
        return frame.groupby(table.y).mean().to_numpy(), overall
    covariates = covariate_columns(table.covariates, table.design, len(table.y))
    X = frame.to_numpy() - table.extremes[0]
    fitted = regress_subjects(X, table.y, covariates, table.groups, paired=table.design.paired)
    return np.where(fitted.leverage > 1e-9, overall + fitted.effects - shares @ fitted.effects, np.nan), overall


def describe(table: Table, tests: FeatureTests) -> pd.DataFrame:
    """What the whole table says of each feature, once for each class beyond two."""
    names, p = np.array(table.class_names, dtype=object), len(table.feature_names)
    means, overall = _means(table)
    gaps = means[1:] - means[0] if len(names) == 2 else means - overall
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
            "mean": overall,
            "position": np.arange(1, p + 1) if table.positions is None else table.positions,
            "p_value": tests.p_value,
            "q_value": tests.q_value,
        }
    )
    parts = [features.assign(mean_difference=gap, **{"class": name}) for gap, name in zip(gaps, names, strict=False)]
    described = pd.concat(parts, ignore_index=True)
    # Beyond two classes, a gap from the mean of all rows becomes one from the mean of the other classes' rows.
    others = 1 if len(names) == 2 else np.repeat(1 - np.bincount(table.y) / len(table.y), p)
    described[FOLD_CHANGE] = (described["mean_difference"] / others).where(described["kind"] == "numeric")
    return described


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
