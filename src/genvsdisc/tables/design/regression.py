"""Least squares of every feature on some covariates and the class, leaving out each feature's missing values."""

from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints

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
    squares, freedom : (classes, p), each class's share of the residual sum of squares and of its degrees of freedom.
    leverage : (classes, p), each class's share of ``contrasts``.
    """

    slopes: Floats
    borrowed: Floats
    effects: Floats
    between: Floats
    contrasts: Floats
    squares: Floats
    freedom: Floats
    leverage: Floats


def regress(X: Floats, y: Ints, Z: Floats, subjects: Ints | None = None) -> Regression:
    """``Z`` holds the covariates. With ``subjects`` each has a level of its own, and is compared with itself."""
    blocks = np.zeros(len(y), np.int64) if subjects is None else np.unique(subjects, return_inverse=True)[1]
    members, absent = np.eye(y.max() + 1)[y], np.isnan(X)
    whole, gapped = np.flatnonzero(~absent.any(axis=0)), np.flatnonzero(absent.any(axis=0))
    parts = [_fit(X[None, :, whole], np.ones((1, len(y), 1), bool), members, Z, blocks)]
    width = max(_BLOCK_CELLS // (len(y) * (Z.shape[1] + members.shape[1])), 1)
    for start in range(0, len(gapped), width):
        values = X.T[gapped[start : start + width], :, None]
        parts.append(_fit(np.nan_to_num(values), ~np.isnan(values), members, Z, blocks))
    order = np.argsort(np.concatenate([whole, gapped]))
    return Regression(*(np.concatenate(field, axis=-1)[..., order] for field in zip(*parts, strict=True)))


def regress_subjects(X: Floats, y: Ints, Z: Floats, groups: Ints | None, *, paired: bool) -> Regression:
    """The same on one mean for each subject and class, so that repeated rows count once."""
    if groups is None:
        return regress(X, y, Z)
    _, first, cells = np.unique(groups * (y.max() + 1) + y, return_index=True, return_inverse=True)
    with np.errstate(invalid="ignore"):
        X, Z = (
            _sums(np.where(np.isnan(A), 0.0, A), cells) / _sums(np.where(np.isnan(A), 0.0, 1.0), cells) for A in (X, Z)
        )
    return regress(X, y[first], Z, groups[first] if paired else None)


def _fit(X: Floats, observed: Bools, members: Floats, Z: Floats, blocks: Ints) -> Regression:
    """``X`` is (patterns, rows, features with that pattern), and ``observed`` is (patterns, rows, 1)."""
    sizes = np.maximum(_sums(observed.astype(float), blocks), 1)[:, blocks]

    def centred(A: Floats) -> Floats:
        return observed * (A - _sums(observed * A, blocks)[:, blocks] / sizes)

    X, classes = centred(X), centred(members)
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
        freedom=by_feature(members.T @ free).round(9),
        leverage=by_feature(members.T @ leverage),
    )


def _basis(A: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of each matrix's columns, padded with zeros, and its pseudo-inverse."""
    U, lengths, Vt = np.linalg.svd(A, full_matrices=False)
    real = lengths[:, None] > _NOTHING
    return U * real, Vt.mT @ (U * real / np.maximum(lengths, _NOTHING)[:, None]).mT


def _sums(A: Floats, codes: Ints) -> Floats:
    """Over the rows with each code, which are the last axis but one."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(A[..., order, :], np.flatnonzero(np.diff(codes[order], prepend=-1)), axis=-2)
