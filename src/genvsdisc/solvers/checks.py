"""Checks on the arguments that several solvers share."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError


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


def checked_penalties(penalties: ArrayLike, tol: float, max_iter: int) -> Floats:
    """Return the penalties as a new vector, after checking them and the stopping rule."""
    values = np.array(as_floats(penalties, "penalties"), ndmin=1)
    if values.ndim != 1 or len(values) == 0:
        raise InputError(f"penalties has shape {values.shape}. Give one number or a flat list of them.")
    if not all(0 <= value < np.inf for value in values.tolist()):
        raise InputError("A penalty is negative or not finite. Give finite numbers of 0 or more.")
    if not (isinstance(tol, Real) and 0 < tol < np.inf):
        raise InputError(f"tol is {tol!r}. Give a positive number, such as 1e-6.")
    if not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise InputError(f"max_iter is {max_iter!r}. Give a whole number of 1 or more.")
    return values


def checked_covariance(matrix: ArrayLike, name: str) -> Floats:
    """Return the matrix, or a copy of it, as symmetric, C-ordered and float64."""
    S = as_floats(matrix, name)
    if S.ndim != 2 or S.shape[0] != S.shape[1] or not S.size:
        raise InputError(f"{name} has shape {S.shape}. Pass a p by p covariance matrix, not the rows of data.")
    if not np.isfinite(S).all():
        raise InputError(f"{name} holds NaN or infinity. Remove or impute missing values, and drop constant features.")
    if S.diagonal().min() < 0:
        raise InputError(f"{name} has a negative variance at position {S.diagonal().argmin()}. Pass a covariance.")
    deviations = np.sqrt(np.where(S.diagonal() > 0, S.diagonal(), 1.0))
    # Products with one vector show rounding-level symmetry far sooner than reading S against its transpose.
    probe = (2 + np.sin(np.arange(len(S)))) / deviations
    if np.abs((S @ probe - probe @ S) / deviations).max() <= 1e-15 * len(S):
        return np.require(S, requirements=["C", "A", "W"])
    if (np.abs(S - S.T) > 1e-5 * np.outer(deviations, deviations)).any():
        raise InputError(f"{name} is not symmetric. Pass a covariance or correlation matrix.")
    return np.add(S, S.T, order="C") / 2


def checked_pair(S0: ArrayLike, S1: ArrayLike) -> tuple[Floats, Floats]:
    """Return the covariances of two classes, checked."""
    S0, S1 = checked_covariance(S0, "S0"), checked_covariance(S1, "S1")
    if S0.shape != S1.shape:
        raise InputError(f"S0 is {len(S0)} by {len(S0)} and S1 is {len(S1)} by {len(S1)}. Use the same features.")
    return S0, S1
