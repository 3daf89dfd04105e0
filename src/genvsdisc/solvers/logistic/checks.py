"""Checks on what the logistic solver is given."""

from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.solvers.logistic.features import Features, LinearFeatures, QuadraticFeatures, SparseFeatures
from genvsdisc.solvers.logistic.loss import Labels

FEATURES: dict[str, type[Features]] = {"linear": LinearFeatures, "quadratic": QuadraticFeatures}
SMALL = 1_000_000
"""A sparse X of so few entries is written out, since the dense solver is the quicker on collinear columns."""


def as_floats(values: ArrayLike, name: str) -> Floats:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    try:
        array = np.asarray(values)
        if array.dtype.kind != "c":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}.") from None
    raise InputError(f"{name} has complex values. Pass real numbers.")


def checked_penalties(penalties: ArrayLike) -> Floats:
    values = np.array(as_floats(penalties, "penalties"), ndmin=1)
    if values.ndim != 1 or len(values) == 0:
        raise InputError(f"penalties has shape {values.shape}. Give one number or a flat list of them.")
    if not all(0 <= value < np.inf for value in values.tolist()):
        raise InputError("A penalty is negative or not finite. Give finite numbers of 0 or more.")
    return values


def check_settings(l1_ratio: float, tol: float = 1.0, max_iter: int = 1) -> None:
    if not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise InputError(f"l1_ratio is {l1_ratio!r}. Give a number from 0 (ridge) to 1 (lasso).")
    if not (isinstance(tol, Real) and 0 < tol < np.inf):
        raise InputError(f"tol is {tol!r}. Give a positive number, such as 1e-6.")
    if not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise InputError(f"max_iter is {max_iter!r}. Give a whole number of 1 or more.")


def encode(y: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The sorted labels, and each row's position among them."""
    if y.dtype.kind in "iu" and y.min() == 0 and y.max() == 1:
        return np.array([0, 1], y.dtype), y.astype(np.int64)
    if (y != y).any():
        raise InputError("y has missing labels. Remove those rows.")
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError:
        raise InputError("y mixes labels of different types, or has missing ones. Use one type.") from None
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]}. Logistic regression needs rows of two or more.")
    if len(classes) > 2 and y.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise InputError("y holds continuous values. Give class labels.")
    return classes, codes.astype(np.int64, copy=False)


def checked_weights(weights: ArrayLike, rows: int) -> Floats:
    values = as_floats(weights, "weights")
    if values.shape != (rows,):
        raise InputError(f"weights has shape {values.shape}, but X has {rows} rows. Give one weight per row.")
    if not (values.min() >= 0 and 0 < values.max() < np.inf):
        raise InputError("weights must be finite, not negative, and not all zero.")
    values = values / values.max()
    return values / values.sum()


def checked_data(
    X: Any, y: ArrayLike, weights: ArrayLike | None, features: str, unpenalised: bool = False
) -> tuple[Features, Labels, np.ndarray]:
    """The features, labels and classes of the rows that have weight."""
    if not isinstance(features, str) or features not in FEATURES:
        raise InputError(f"There are no features called {features!r}. {suggest(features, FEATURES)}")
    kind: type[Features] = FEATURES[features]
    if is_sparse(X) and kind is LinearFeatures and not unpenalised and prod(X.shape) > SMALL:
        X, kind = X if X.format == "csc" and X.dtype == float and X.has_canonical_format else as_rows(X), SparseFeatures
    else:
        X = as_floats(dense(X, "logistic regression on products or without a penalty"), "X")
    y = np.asarray(y)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X has shape {X.shape}. Give a matrix with a row per observation and a column per feature.")
    if y.shape != X.shape[:1]:
        raise InputError(f"y has shape {y.shape}, but X has {X.shape[0]} rows. Give one label per row.")
    classes, codes = encode(y)
    if weights is None:
        return kind(X), Labels(codes, np.full(len(y), 1 / len(y))), classes
    shares = checked_weights(weights, len(y))
    if not (kept := shares > 0).all():
        X, codes, shares = X[kept], codes[kept], shares[kept]
        if not (counts := np.bincount(codes, minlength=len(classes))).all():
            raise InputError(f"Class {classes[counts.argmin()]} has no weight. Give it some, or remove its rows.")
    return kind(X), Labels(codes, shares), classes
