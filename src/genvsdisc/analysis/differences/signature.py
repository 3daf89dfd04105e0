"""The features that differ most surely, a row each, and their values in each sample."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from genvsdisc.analysis.differences.features import FOLD_CHANGE
from genvsdisc.core.sparse_rows import dense
from genvsdisc.tables.adjustment import covariate_columns, regress
from genvsdisc.tables.table import Table

_MAP_FEATURES = 30
_MAP_ROWS = 240


def signature(
    table: Table, described: pd.DataFrame, features: pd.DataFrame, selecting: Collection[str]
) -> pd.DataFrame:
    """The rows of signature.csv, in order of the p-value. Beyond two classes, each is for the class that is highest.

    ``stability`` is the share of fits that choose the feature, averaged over the ``selecting`` estimators.
    """
    rows = described
    if len(table.class_names) > 2:
        rows = rows.sort_values("mean_difference", ascending=False, kind="stable").drop_duplicates("feature")
    chosen = features[features["estimator"].isin(selecting)].groupby(["feature", "estimator"])["selection_frequency"]
    stability = chosen.max().groupby("feature").mean().astype(float)
    rows = rows.assign(stability=rows["feature"].map(stability), size=-rows["mean_difference"].abs())
    rows = rows.sort_values(["p_value", "size", "position"], ignore_index=True)
    rows = rows.assign(rank=rows.index + 1, fold_change=np.exp2(rows[FOLD_CHANGE].clip(upper=1000)))
    folds = [FOLD_CHANGE, "fold_change"] * table.design.logged
    return rows[["rank", "feature", "higher_in", "mean_difference", *folds, "mean", "p_value", "q_value", "stability"]]


def heat_map(table: Table, surest: pd.DataFrame) -> pd.DataFrame:
    """The leading features in deviations from their means, class by class, less the covariates and each pair's mean.

    A large table gives evenly spaced rows of each class.
    """
    place = {name: j for j, name in enumerate(table.feature_names) if len(table.levels.get(j, ())) <= 2}
    names = surest.loc[surest["feature"].isin(place) & (surest["p_value"] < 1), "feature"].head(_MAP_FEATURES)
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
