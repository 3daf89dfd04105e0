"""Taking batches and covariates out of the features, by slopes that are fitted beside the class.

Where a batch goes with the class, a feature's chance difference between the classes and the error in its slope are
tied together. Summed over thousands of features, those errors would let a classifier read the batch of a new row, and
so its class. The class's coefficient is therefore replaced by its posterior mean, given all the features: the slope's
error then has mean zero, whatever a classifier makes of the training rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.table import Design, Table

_NUMBERS = -1
# The priors that are tried: the share of features that differ, and their variance over that of the estimate.
_SHARES = np.geomspace(1e-4, 1, 13)
_VARIANCES = np.geomspace(0.25, 4096, 8)
# The log-likelihood by which a prior must beat "nothing differs".
_EVIDENCE = 4.0
# The columns of a design are about 1 in size, so a direction shorter than this is rounding.
_NOTHING = 1e-8
_BLOCK_CELLS = 2_000_000


class Regression(NamedTuple):
    """The last axis of each is the feature.

    Attributes
    ----------
    slopes : (covariates, p), fitted without the class.
    borrowed : (covariates, p), the part of those that the class explains. Less it, they are fitted beside the class.
    effects : (classes, p), the class means at equal covariates, up to a constant.
    between, contrasts : the sum of squares that the class adds, and its degrees of freedom.
    squares, df : (classes, p), each class's share of the residual sum of squares and of its degrees of freedom.
    leverage : (classes, p), each class's share of ``contrasts``.
    """

    slopes: Floats
    borrowed: Floats
    effects: Floats
    between: Floats
    contrasts: Floats
    squares: Floats
    df: Floats
    leverage: Floats


def regress(X: Floats, y: Ints, Z: Floats, subjects: Ints | None = None) -> Regression:
    """Regress each feature on the covariates ``Z`` and the class. Each of ``subjects`` has a level of its own."""
    blocks = np.zeros(len(y), np.int64) if subjects is None else np.unique(subjects, return_inverse=True)[1]
    members, gapped = np.eye(y.max() + 1)[y], np.isnan(X).any(axis=0)
    width, columns = max(_BLOCK_CELLS // (len(y) * (Z.shape[1] + members.shape[1])), 1), np.flatnonzero(gapped)
    # The complete features share one design, and each of the others has its own.
    batches = [X[None, :, ~gapped], *(X.T[columns[at : at + width], :, None] for at in range(0, len(columns), width))]
    parts = [_fit(batch, members, Z, blocks) for batch in batches]
    order = np.argsort(np.argsort(gapped, kind="stable"))
    return Regression(*(np.concatenate(field, axis=-1)[..., order] for field in zip(*parts, strict=True)))


def regress_subjects(X: Floats, y: Ints, Z: Floats, groups: Ints | None, *, paired: bool) -> Regression:
    """Regress one mean for each subject and class, so that repeated rows count once."""
    if groups is None:
        return regress(X, y, Z)
    _, first, cells = np.unique(groups * (y.max() + 1) + y, return_index=True, return_inverse=True)
    with np.errstate(invalid="ignore"):
        X, Z = (_sums(np.nan_to_num(A), cells) / _sums(1.0 - np.isnan(A), cells) for A in (X, Z))
    return regress(X, y[first], Z, groups[first] if paired else None)


def _fit(X: Floats, members: Floats, Z: Floats, blocks: Ints) -> Regression:
    """Regress ``X[pattern, row, feature]``, in which the features of a pattern lack the same rows."""
    observed = ~np.isnan(X).any(axis=2, keepdims=True)
    sizes = np.maximum(_sums(observed.astype(float), blocks), 1)[:, blocks]

    def centred(A: Floats) -> Floats:
        return observed * (A - _sums(observed * A, blocks)[:, blocks] / sizes)

    X, classes = centred(np.nan_to_num(X)), centred(members)
    covariates, solve_covariates = _basis(centred(Z))
    contrasts, solve_classes = _basis(classes - covariates @ (covariates.mT @ classes))
    effects, explained = solve_classes @ X, contrasts.mT @ X
    residuals = X - covariates @ (covariates.mT @ X) - contrasts @ explained
    leverage = (contrasts**2).sum(axis=2, keepdims=True)
    free = observed * (1 - 1 / sizes - leverage - (covariates**2).sum(axis=2, keepdims=True))

    def by_feature(A: Floats) -> Floats:
        spread = np.broadcast_to(A, (*A.shape[:2], X.shape[2]))
        return spread.transpose(1, 0, 2).reshape(A.shape[1], len(X) * X.shape[2])

    return Regression(
        slopes=by_feature(solve_covariates @ X),
        borrowed=by_feature(solve_covariates @ classes @ effects),
        effects=by_feature(effects),
        between=by_feature(explained**2).sum(axis=0),
        contrasts=by_feature(leverage.sum(axis=1, keepdims=True))[0].round(),
        squares=by_feature(members.T @ residuals**2),
        df=by_feature(members.T @ free).round(9),
        leverage=by_feature(members.T @ leverage),
    )


def _basis(A: Floats) -> tuple[Floats, Floats]:
    """Return an orthonormal basis of each matrix's columns, padded with zeros, and its pseudo-inverse."""
    U, lengths, Vt = np.linalg.svd(A, full_matrices=False)
    real = lengths[:, None] > _NOTHING
    return U * real, Vt.mT @ (U * real / np.maximum(lengths, _NOTHING)[:, None]).mT


def _sums(A: Floats, codes: Ints) -> Floats:
    """Return the sums over the rows with each code, which are the last axis but one."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(A[..., order, :], np.flatnonzero(np.diff(codes[order], prepend=-1)), axis=-2)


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
        """Return the coded columns. A level that the training rows lack is taken for their average."""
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
    """Return the columns for a regression on these very rows."""
    return np.empty((rows, 0)) if covariates is None else covariate_coding(covariates, design).transform(covariates)


def learn_adjustment(train: Table, covariates: Floats) -> Adjustment:
    design, numeric = train.design, train.numeric
    coding = covariate_coding(covariates, design)
    X, Z = train.X[:, numeric], coding.transform(covariates)
    fitted = regress(X, train.y, Z)
    tested = fitted if train.groups is None else regress_subjects(X, train.y, Z, train.groups, paired=design.paired)
    slopes = np.zeros((Z.shape[1], len(numeric)))
    slopes[:, numeric] = fitted.slopes - _credibility(tested) * fitted.borrowed
    return Adjustment(coding, slopes)


def _credibility(fitted: Regression) -> Floats:
    """Return each class coefficient's posterior mean over its estimate, under the likeliest spike-and-slab prior."""
    from scipy.special import chdtri, fdtrc

    squares, df = fitted.squares.sum(axis=0), fitted.df.sum(axis=0)
    tested = (df > 0.5) & (fitted.contrasts > 0) & (fitted.between > 0)
    contrasts, between = fitted.contrasts[tested], fitted.between[tested]
    ratio = between / contrasts * df[tested] / np.maximum(squares[tested], 1e-20 * between)
    chi_squared = chdtri(contrasts, np.maximum(fdtrc(contrasts, df[tested], ratio), 1e-200))
    best, credibility = _EVIDENCE, np.zeros(len(tested))
    for variance in _VARIANCES:
        kept = variance / (1 + variance)
        odds = np.exp(np.minimum(chi_squared * kept - contrasts * np.log1p(variance), 1000) / 2)
        for share in _SHARES:
            mixed = 1 - share + share * odds
            if (evidence := np.log(mixed).sum()) > best:
                best, credibility[tested] = evidence, kept * share * odds / mixed
    return credibility
