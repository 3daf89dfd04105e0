"""From the values in a table to those that are compared: filter, size factors, logarithm, trend and adjustment."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, is_sparse
from genvsdisc.tables.design.adjustment import Adjustment, learn_adjustment
from genvsdisc.tables.design.counts import (
    DepthTrend,
    SizeFactors,
    depth_trend,
    divided,
    logarithms,
    rows_reaching,
    size_factors,
)
from genvsdisc.tables.table import FEWEST_DOCUMENTS, Table

# A feature that varies less than this share of its size after adjustment held nothing but the covariates.
_ROUNDING = 1e-10

Step = Literal["logarithm", "trend", "adjustment"]


@dataclass(frozen=True)
class Correction:
    """Learnt from training rows. To apply it takes a row's own values and covariates, and nothing else.

    Attributes
    ----------
    kept : the features that pass the filter; ``numeric`` says which of those are no categories.
    log_offset : None if the logarithm is not this step's to take.
    centred : whether the logarithms are centred in each row.
    emptied : which of the kept features the covariates explain wholly.
    """

    kept: Ints
    numeric: Bools
    factors: SizeFactors | None = None
    log_offset: float | None = None
    centred: bool = False
    trend: DepthTrend | None = None
    adjustment: Adjustment | None = None
    emptied: Bools | None = None

    def apply(self, X: Floats, covariates: Floats | None = None) -> Floats:
        values = X if len(self.kept) == X.shape[1] else X[:, self.kept]
        if self.factors is not None:
            values = divided(values, self.factors.of(X), self.numeric)
        if self.log_offset is not None:
            values = logarithms(values, self.log_offset, self.numeric, centred=self.centred)
        if self.trend is not None:
            values = dense(values, "a fit to a dense table of counts") - self.trend.of(X)
        if self.adjustment is not None:
            assert covariates is not None
            values = self.adjustment.apply(dense(values, "--adjust"), covariates)
            values[:, self.emptied] = 0
        return values

    def restored(self, values: Floats | None, features: int) -> Floats | None:
        """Values of the kept features among all of the table's, with 0 for the others."""
        if values is None or len(self.kept) == features:
            return values
        spread = np.zeros((*values.shape[:-1], features))
        spread[..., self.kept] = values
        return spread


def correct(table: Table, last: Step = "adjustment") -> tuple[Correction, Sample]:
    """Learn the correction from all rows of ``table``, up to its ``last`` step, and give those rows after it."""
    design, X, numeric = table.design, table.X, table.numeric
    kept = np.flatnonzero(passing(table))
    correction = Correction(kept, numeric[kept])
    if design.normalize in ("cpm", "median_ratio"):
        correction = replace(correction, factors=size_factors(X, numeric, design.normalize))
    if design.of_counts:
        correction = replace(correction, log_offset=design.log_offset, centred=design.normalize == "clr")
    families = table.families
    families = families if isinstance(families, str) else tuple(families[j] for j in kept)
    sample = Sample(correction.apply(X), table.y, families=families, groups=table.groups)
    if design.normalize and design.logged and last != "logarithm" and not is_sparse(sample.X):
        factors = correction.factors or size_factors(X, numeric, design.normalize)
        if trend := depth_trend(X, factors, kept, sample.X, correction.numeric):
            correction, sample = replace(correction, trend=trend), replace(sample, X=sample.X - trend.of(X))
    if table.covariates is None or last != "adjustment":
        return correction, sample
    before = dense(sample.X, "--adjust")
    adjustment = learn_adjustment(replace(sample, X=before), table.covariates, design, correction.numeric)
    after = adjustment.apply(before, table.covariates)
    spread = np.fmax.reduce(after, axis=0) - np.fmin.reduce(after, axis=0)
    emptied = correction.numeric & (spread <= _ROUNDING * np.fmax.reduce(np.abs(before), axis=0))
    after[:, emptied] = 0
    return replace(correction, adjustment=adjustment, emptied=emptied), replace(sample, X=after)


def passing(table: Table) -> Bools:
    """The features that pass the filter, or those that come nearest where none does."""
    if table.design.min_count is not None:
        reached, needed = rows_reaching(table.X, table.design.min_count), np.bincount(table.y).min()
    elif table.design.text is not None:
        reached, needed = (table.X > 0).sum(axis=0), FEWEST_DOCUMENTS
    else:
        return np.ones(table.X.shape[1], bool)
    return ~table.numeric | (reached >= min(needed, reached[table.numeric].max()))


def corrected(table: Table, last: Step = "adjustment") -> tuple[Correction, Table]:
    """The same, with the rows as a table of the features that are left."""
    correction, sample = correct(table, last)
    kept = correction.kept
    return correction, replace(
        table,
        X=sample.X,
        feature_names=[table.feature_names[j] for j in kept],
        levels={new: table.levels[old] for new, old in enumerate(kept.tolist()) if old in table.levels},
        positions=kept + 1 if table.positions is None else table.positions[kept],
    )
