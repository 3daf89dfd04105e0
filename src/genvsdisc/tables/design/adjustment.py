"""Taking batches and covariates out of the features, by slopes that are fitted beside the class.

Where a batch goes with the class, a feature's chance difference between the classes and the error in its slope are
tied together. Summed over thousands of features, those errors would let a classifier read the batch of a new row, and
so its class. The class's coefficient is therefore replaced by its posterior mean, given all the features: the slope's
error then has mean zero, whatever a classifier makes of the training rows.
"""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.tables.design.design import Design
from genvsdisc.tables.design.regression import Regression, regress, regress_subjects

_NUMBERS = -1
# The priors that are tried: the share of features that differ, and their variance over that of the estimate.
_SHARES = np.geomspace(1e-4, 1, 13)
_VARIANCES = np.geomspace(0.25, 4096, 8)
# The log-likelihood by which a prior must beat "nothing differs".
_EVIDENCE = 4.0


@dataclass(frozen=True)
class CovariateCoding:
    """Covariates as centred columns: one for a number, and one for each level that the training rows have.

    Attributes
    ----------
    source, level : the covariate behind each column, and the level that it indicates or ``_NUMBERS``.
    """

    source: Ints
    level: Ints
    centre: Floats
    gain: Floats

    def transform(self, covariates: Floats) -> Floats:
        """A level that the training rows lack is taken for their average."""
        Z = np.where(self.level == _NUMBERS, covariates[:, self.source], covariates[:, self.source] == self.level)
        known = (self.level == _NUMBERS) | (Z @ (self.source[:, None] == self.source) > 0)
        return known * (Z - self.centre) * self.gain


@dataclass(frozen=True)
class Adjustment:
    coding: CovariateCoding
    slopes: Floats

    def apply(self, X: Floats, covariates: Floats) -> Floats:
        return X - self.coding.transform(covariates) @ self.slopes


def covariate_coding(covariates: Floats, design: Design) -> CovariateCoding:
    pairs = [
        (j, level)
        for j, levels in enumerate(design.covariates.values())
        for level in ([_NUMBERS] if levels is None else np.unique(covariates[:, j]))
    ]
    source, level = np.array(pairs, np.int64).reshape(-1, 2).T
    Z = CovariateCoding(source, level, np.zeros(len(source)), np.ones(len(source))).transform(covariates)
    varies = np.ptp(Z, axis=0) > 0
    return CovariateCoding(source, level, Z.mean(axis=0), varies / np.where(varies, Z.std(axis=0), 1))


def covariate_columns(covariates: Floats | None, design: Design, rows: int) -> Floats:
    """The columns for a regression on these very rows."""
    return np.empty((rows, 0)) if covariates is None else covariate_coding(covariates, design).transform(covariates)


def learn_adjustment(train: Sample, covariates: Floats, design: Design, numeric: Bools) -> Adjustment:
    coding = covariate_coding(covariates, design)
    X, Z = train.X[:, numeric], coding.transform(covariates)
    fitted = regress(X, train.y, Z)
    tested = fitted if train.groups is None else regress_subjects(X, train.y, Z, train.groups, paired=design.paired)
    slopes = np.zeros((Z.shape[1], train.p))
    slopes[:, numeric] = fitted.slopes - _credibility(tested) * fitted.borrowed
    return Adjustment(coding, slopes)


def _credibility(fitted: Regression) -> Floats:
    """Each class coefficient's posterior mean over its estimate, under the likeliest prior of zeros and normals."""
    from scipy.special import chdtri, fdtrc

    squares, freedom = fitted.squares.sum(axis=0), fitted.freedom.sum(axis=0)
    tested = (freedom > 0.5) & (fitted.contrasts > 0) & (fitted.between > 0)
    contrasts, between = fitted.contrasts[tested], fitted.between[tested]
    ratio = between / contrasts * freedom[tested] / np.maximum(squares[tested], 1e-20 * between)
    chi_squared = chdtri(contrasts, np.maximum(fdtrc(contrasts, freedom[tested], ratio), 1e-200))
    best, credibility = _EVIDENCE, np.zeros(len(tested))
    for variance in _VARIANCES:
        kept = variance / (1 + variance)
        odds = np.exp(np.minimum(chi_squared * kept - contrasts * np.log1p(variance), 1000) / 2)
        for share in _SHARES:
            mixed = 1 - share + share * odds
            if (evidence := np.log(mixed).sum()) > best:
                best, credibility[tested] = evidence, kept * share * odds / mixed
    return credibility
