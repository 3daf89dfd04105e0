"""The rows of features.csv, signature.csv and heat_map.csv: which features differ between the classes."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from genvsdisc.analysis.differences.feature_tests import FeatureTests
from genvsdisc.core.arrays import Floats
from genvsdisc.core.sparse_rows import dense
from genvsdisc.methods.moments import class_means
from genvsdisc.tables.adjustment import covariate_columns, regress, regress_subjects
from genvsdisc.tables.preparation import moments
from genvsdisc.tables.table import Table

COLUMNS = [
    "feature",
    "estimator",
    "class",
    "difference",
    "selection_frequency",
    "rank",
    "higher_in",
    "lower_in",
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
_MAP_FEATURES = 30
_MAP_ROWS = 240


def rank_features(table: Table, described: pd.DataFrame, differences: Mapping[str, list[Floats]]) -> pd.DataFrame:
    """Return the rows of features.csv: each estimator's features, in order of their mean difference over the splits."""
    columns = [name for name in COLUMNS if name not in ("class", "lower_in") or len(table.class_names) > 2]
    if table.design.logged:
        columns.append(FOLD_CHANGE)
    parts = [_summarise(table, described, label, splits) for label, splits in differences.items() if splits]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def _means(table: Table) -> tuple[Floats, Floats]:
    """Return the means of each class, at equal covariates and within subjects if so designed, and of all rows."""
    shares = np.bincount(table.y) / len(table.y)
    if table.sparse and not table.design.modelled:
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
    """Return what the whole table says of each feature, once for each class beyond two."""
    names, p = np.array(table.class_names, dtype=object), len(table.feature_names)
    means, overall = _means(table)
    gaps = means[1:] - means[0] if len(names) == 2 else means - overall
    kinds = np.full(p, "numeric", dtype=object)
    for j, levels in table.levels.items():
        kinds[j] = f"{levels[1]} against {levels[0]}" if len(levels) == 2 else f"{len(levels)} levels"
    gaps[:, _unordered(table)] = np.nan
    higher, lower = np.where(np.abs(gaps[0]) > 0, names[(gaps[0] > 0).astype(int)], ""), np.full(p, "")
    if len(names) > 2:
        # The class that stands out is the highest or the lowest, whichever lies farther from the next.
        known, ordered = np.nan_to_num(gaps), np.sort(np.nan_to_num(gaps), axis=0)
        low, varies = ordered[1] - ordered[0] > ordered[-1] - ordered[-2], ordered[-1] > ordered[0]
        higher = np.where(varies & ~low, names[known.argmax(axis=0)], "")
        lower = np.where(varies & low, names[known.argmin(axis=0)], "")
    level = [table.levels[j][1] if len(table.levels.get(j, ())) == 2 else "" for j in range(p)]
    features = pd.DataFrame(
        {
            "feature": table.feature_names,
            "level": level,
            "higher_in": higher,
            "lower_in": lower,
            "sd": moments(table.sample())[1],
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
    """Return the features with more than two levels, whose difference has a size but no direction."""
    return [j for j, levels in table.levels.items() if len(levels) > 2]


def _summarise(table: Table, described: pd.DataFrame, label: str, splits: list[Floats]) -> pd.DataFrame:
    stacked = np.stack(list(map(np.atleast_2d, splits)))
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
        selection_frequency=selected.ravel() / len(splits),
        rank=np.tile(rank, len(mean)),
        difference_sd=stacked.std(axis=0, ddof=1).ravel() if len(splits) > 1 else np.nan,
        sign_agreement=agreement.ravel(),
        resamples=len(splits),
    )
    return summary.sort_values("rank", kind="stable")


def signature(
    table: Table, described: pd.DataFrame, features: pd.DataFrame, selecting: Collection[str]
) -> pd.DataFrame:
    """Return the rows of signature.csv by p-value. Beyond two classes, each is for the class that stands out.

    ``stability`` is the share of fits that choose the feature, averaged over the ``selecting`` estimators.
    """
    rows = described
    if len(table.class_names) > 2:
        other = rows["class"] != rows["higher_in"] + rows["lower_in"]
        rows = rows.assign(other=other).sort_values("other", kind="stable").drop_duplicates("feature")
    chosen = features[features["estimator"].isin(selecting)].groupby(["feature", "estimator"])["selection_frequency"]
    stability = chosen.max().groupby("feature").mean().astype(float)
    rows = rows.assign(stability=rows["feature"].map(stability), size=-rows["mean_difference"].abs())
    rows = rows.sort_values(["p_value", "size", "position"], ignore_index=True)
    rows = rows.assign(rank=rows.index + 1, fold_change=np.exp2(rows[FOLD_CHANGE].clip(upper=1000)))
    folds = [FOLD_CHANGE, "fold_change"] if table.design.logged else []
    rows["standardised_difference"] = rows["mean_difference"] / rows["sd"].where(rows["sd"] > 0)
    later = ["standardised_difference", *["lower_in"] * (len(table.class_names) > 2), *["level"] * bool(table.levels)]
    return rows[
        ["rank", "feature", "higher_in", "mean_difference", *folds, "mean", "p_value", "q_value", "stability", *later]
    ]


def heat_map(table: Table, leading: pd.DataFrame) -> pd.DataFrame:
    """Return the leading features' z-scores, class by class, less the covariates and each pair's mean.

    A large table gives evenly spaced rows of each class.
    """
    place = {name: j for j, name in enumerate(table.feature_names) if len(table.levels.get(j, ())) <= 2}
    names = leading.loc[leading["feature"].isin(place) & (leading["p_value"] < 1), "feature"].head(_MAP_FEATURES)
    values = pd.DataFrame(dense(table.X[:, [place[name] for name in names]], "the heat map"), columns=list(names))
    if table.covariates is not None:
        covariates = covariate_columns(table.covariates, table.design, len(table.y))
        fitted = regress(values.to_numpy(), table.y, covariates)
        values -= covariates @ (fitted.slopes - fitted.borrowed)
    if table.design.paired and len(names):
        values -= values.groupby(table.groups).transform("mean")
    values = (values - values.mean()) / values.std()
    members = (np.flatnonzero(table.y == code) for code in range(len(table.class_names)))
    rows = np.concatenate([own[:: -(-len(own) * len(table.class_names) // _MAP_ROWS)] for own in members])
    return pd.DataFrame(
        {
            "feature": np.repeat(names.to_numpy(), len(rows)),
            "sample": np.tile(np.array(table.row_names or range(1, len(table.y) + 1), str)[rows], len(names)),
            "class": np.tile(np.array(table.class_names)[table.y[rows]], len(names)),
            "deviations": values.to_numpy()[rows].T.ravel(),
        }
    )
