"""Checks on the arguments that the network solvers share."""

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError


def checked_covariance(matrix: ArrayLike, name: str) -> Floats:
    """The matrix as symmetric, C-ordered float64. It is not copied if it is that already."""
    S = np.asarray(matrix, dtype=np.float64)
    if S.ndim != 2 or S.shape[0] != S.shape[1] or not S.size:
        raise InputError(f"{name} has shape {S.shape}. Pass a p by p covariance matrix, not the rows of data.")
    S = np.require(S.T if S.flags.f_contiguous else S, requirements=["C", "W"])
    # Products with one irregular vector expose asymmetry and NaN, at a fraction of the cost of a transpose.
    deviations = np.sqrt(np.abs(S.diagonal()))
    deviations[deviations == 0] = 1.0
    with np.errstate(invalid="ignore"):
        probe = (2 + np.sin(np.arange(len(S)))) / deviations
        asymmetry = np.abs((S @ probe - probe @ S) / deviations).max() / len(S)
    if not np.isfinite(asymmetry):
        raise InputError(f"{name} holds NaN or infinity. Remove or impute missing values, and drop constant features.")
    if S.diagonal().min() < 0:
        raise InputError(f"{name} has a negative variance at position {S.diagonal().argmin()}. Pass a covariance.")
    if asymmetry <= 1e-15:
        return S
    if (np.abs(S - S.T) > 1e-5 * np.outer(deviations, deviations)).any():
        raise InputError(f"{name} is not symmetric. Pass a covariance or correlation matrix.")
    return np.ascontiguousarray((S + S.T) / 2)


def checked_penalties(penalties: ArrayLike, tol: float, max_iter: int) -> Floats:
    values = np.atleast_1d(np.asarray(penalties, dtype=np.float64))
    if values.ndim != 1 or not values.size or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"penalties must be one or more finite numbers, 0 or more, not {penalties!r}.")
    if not 0 < tol < np.inf:
        raise InputError(f"tol is {tol!r}. Choose a positive number, such as 1e-6.")
    if max_iter < 1:
        raise InputError(f"max_iter is {max_iter!r}. Choose 1 or more.")
    return values
