"""Penalised logistic regression along a path of penalties: the entry points, and the checks on their input."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.settings.errors import InputError, require
from genvsdisc.solvers.checks import as_floats, checked_penalties
from genvsdisc.solvers.logistic.features import Features, Products, product_matrix
from genvsdisc.solvers.logistic.loss import Labels, null_intercepts, residuals_of
from genvsdisc.solvers.logistic.path import BLOCK, PathFollower, solve_path
from genvsdisc.solvers.logistic.separation import is_separated

FEATURES = {"linear": Features, "quadratic": Products}
MOST_STEPS = 1000
# No penalty zeroes a ridge fit, so ``largest_penalty`` treats smaller ratios as this one.
SMALLEST_L1_RATIO = 1e-3
# A sparse X of so few entries is written out, since the dense solver is the quicker on collinear columns.
SMALL = 1_000_000


@dataclass(frozen=True, eq=False)
class LogisticPath:
    """One solution for each of k penalties, in the order given.

    Parameters
    ----------
    penalties : ndarray
        (k,).
    intercepts : ndarray
        (k,), or (k, K) summing to zero for K > 2 classes.
    kkt : ndarray
        (k,), the largest violation of the optimality conditions, in float64.
    status : tuple of str
        For each penalty ``ok`` (``kkt`` is at most ``tol``), ``not_converged``, or ``separated``: with no penalty the
        loss has no minimum, so the fit predicts but its coefficients estimate nothing.
    classes : ndarray
        The sorted labels. With two, a positive score favours the second.
    support : ndarray
        The features, in order, whose coefficient is not zero somewhere on the path.
    support_coefs : ndarray
        Their coefficients, (k, len(support)) or (k, K, len(support)).
    p : int
        The number of columns of X.
    features : str
        ``linear`` or ``quadratic``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> path = logistic_path(X, y, [0.2, 0.1])
    >>> path.support, path.status
    (array([7]), ('ok', 'ok'))
    """

    penalties: Floats
    intercepts: Floats
    kkt: Floats
    status: tuple[str, ...]
    classes: np.ndarray
    support: Ints
    support_coefs: Floats
    p: int
    features: str

    @cached_property
    def coefs(self) -> Floats:
        """The coefficients, (k, features) or (k, K, features). Products are in the order of ``np.triu_indices(p)``."""
        count = self.p if self.features == "linear" else self.p * (self.p + 1) // 2
        coefs = np.zeros((*self.support_coefs.shape[:-1], count))
        coefs[..., self.support] = self.support_coefs
        return coefs

    def difference(self, index: int) -> Floats:
        """Return the estimate of θ₁ − θ₀ at one penalty; beyond two classes, one for each class.

        For linear features it is the coefficients. For quadratic ones it is the symmetric D of the score c − x'Dx/2.
        """
        if self.features == "linear":
            return self.coefs[index].copy()
        return product_matrix(self.support, self.support_coefs[index], self.p)


def logistic_path(
    X: ArrayLike,
    y: ArrayLike,
    penalties: ArrayLike,
    tol: float = 1e-6,
    *,
    l1_ratio: float = 1.0,
    weights: ArrayLike | None = None,
    features: str = "linear",
    fit_intercept: bool = True,
    max_iter: int = 1000,
) -> LogisticPath:
    """Minimise weighted mean loss + penalty·(l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), with a free intercept.

    Parameters
    ----------
    X : array_like
        (rows, p), in either memory order, or a SciPy sparse matrix. It is neither rescaled nor changed.
    y : array_like
        A label for each row. More than two classes give the multinomial model.
    penalties : array_like
        Numbers of 0 or more, in any order. They are solved from the largest down, each from the last.
    tol : float
        The KKT residual to reach.
    l1_ratio : float
        1 is the lasso and 0 is ridge.
    weights : array_like or None
        How many observations each row stands for.
    features : str
        ``linear``, or ``quadratic`` for the products x_j·x_k with j ≤ k, all penalised alike.
    fit_intercept : bool
        False holds the intercept at zero.
    max_iter : int
        The most Newton steps for one penalty.

    Returns
    -------
    LogisticPath
        With ``coefs``, ``intercepts``, ``kkt`` and ``status`` for each penalty.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> np.count_nonzero(logistic_path(X, y, [1.0, 0.1]).coefs, axis=1)
    array([0, 1])
    """
    given = checked_penalties(penalties, tol, max_iter)
    design, labels, classes = checked_data(X, y, weights, features, l1_ratio, unpenalised=not given.all())
    solve = partial(solve_path, design, labels, bool(fit_intercept), float(tol), int(max_iter))
    values, l1_ratio = given.tolist(), float(l1_ratio)
    positive = np.array(sorted(set(values) - {0}, reverse=True))
    solutions = solve(positive * l1_ratio, positive * (1 - l1_ratio)) if len(positive) else None
    separated = False
    if 0 in values:
        free, every = solve(np.zeros(1), np.zeros(1)), np.arange(design.count)
        scores = design.combine(free.spread(every)[0]) + free.intercepts.T
        separated = is_separated(design, scores, labels, bool(fit_intercept))
        if len(classes) > 2:
            free.coefs[:] -= free.coefs.mean(axis=1, keepdims=True)
        solutions = solutions.followed_by(free) if solutions else free
    assert solutions
    order = np.searchsorted(-positive, -given)
    support, coefs, intercepts, kkt = solutions.chosen, *(array[order] for array in solutions[1:])
    status = tuple(
        "separated" if separated and penalty == 0 else "ok" if residual <= tol else "not_converged"
        for penalty, residual in zip(values, kkt.tolist(), strict=True)
    )
    if len(classes) == 2:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    else:
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    return LogisticPath(given, intercepts, kkt, status, classes, support, coefs, design.X.shape[1], features)


def largest_penalty(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 1.0,
    weights: ArrayLike | None = None,
    features: str = "linear",
    fit_intercept: bool = True,
) -> float:
    """Return the smallest penalty at which every coefficient is zero. An ``l1_ratio`` under 0.001 counts as 0.001.

    Parameters
    ----------
    X : array_like
        The rows, (rows, p).
    y : array_like
        A label for each row.
    l1_ratio : float
        1 is the lasso and 0 is ridge.
    weights : array_like or None
        How many observations each row stands for.
    features : str
        ``linear``, or ``quadratic`` for the products of the features.
    fit_intercept : bool
        False holds the intercept at zero.

    Returns
    -------
    float
        The penalty at which a path starts.

    Examples
    --------
    >>> largest_penalty([[-1.0], [1.0]], [0, 1])
    0.5
    """
    design, labels, _ = checked_data(X, y, weights, features, l1_ratio)
    residuals = residuals_of(null_intercepts(labels) * bool(fit_intercept), labels)
    return float(design.largest_gradients(residuals).max()) / max(l1_ratio, SMALLEST_L1_RATIO)


class FoldPaths:
    """The paths of a cross-validation's folds, as weightings of the rows of one matrix, which is never copied.

    Nothing is certified in float64, since only held-out losses are taken from these scores.

    Parameters
    ----------
    y : class codes, each of which has weight in every fold.
    weights : [fold, row], zero where a row is held out.
    lowest : the smallest penalty that may be asked for.
    kind : ``linear`` or ``quadratic``, as ``features`` in ``logistic_path``.
    """

    def __init__(
        self, X: Floats, y: Ints, weights: Floats, l1_ratio: float, lowest: float, kind: str = "linear"
    ) -> None:
        features = checked_data(X, y, None, kind, l1_ratio)[0]
        if l1_ratio == 0 and not features.sparse:
            features = Features(principal_components(features, lowest))
        self.l1_ratio, self.rows = l1_ratio, features.rows
        shares = weights / weights.sum(axis=1, keepdims=True)
        self.follower = PathFollower(features, y, shares, True, l1_ratio, penalties=BLOCK + 1, certified=False)

    def scores(self, penalties: Floats, tol: Floats | float) -> Floats:
        """Return the scores [fold, penalty, score, row], for penalties that go on falling."""
        blocks = self.follower.follow(penalties * self.l1_ratio, penalties * (1 - self.l1_ratio), tol, MOST_STEPS)
        return np.concatenate([scores[..., : self.rows] for _, scores, _ in blocks], axis=1)


def principal_components(features: Features, lowest: float) -> Floats:
    """Return the rows, rotated to uncorrelated columns that do not outnumber them. Ridge scores stay the same."""
    if features.count <= features.rows:
        columns = features.form(np.arange(features.count)).T
        centred = columns - columns.mean(axis=0)
        return centred @ np.linalg.eigh(centred.T @ centred)[1]
    rows = features.rough_row_space(about_first=True)[0]
    # What the inner products lost must be small beside the penalty.
    return rows if rows.var(axis=0).max(initial=0) < 1e10 * lowest else features.row_space(about_first=True)[0]


def encode(y: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Return the sorted labels, and each row's position among them."""
    if (y != y).any():
        raise InputError("y has missing labels. Remove those rows.")
    try:
        classes, _ = np.unique(y, return_counts=True)  # This sorts, which for a few classes is quicker than hashing.
    except TypeError:
        raise InputError("y mixes labels of different types, or has missing ones. Use one type.") from None
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]}. Logistic regression needs rows of two or more.")
    if len(classes) > 2 and y.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise InputError("y holds continuous values. Give class labels.")
    return classes, classes.searchsorted(y)


def checked_weights(weights: ArrayLike, rows: int) -> Floats:
    values = as_floats(weights, "weights")
    if values.shape != (rows,):
        raise InputError(f"weights has shape {values.shape}, but X has {rows} rows. Give one weight per row.")
    if not (values.min() >= 0 and 0 < values.max() < np.inf):
        raise InputError("weights must be finite, not negative, and not all zero.")
    values = values / values.max()
    return values / values.sum()


def checked_data(
    X: Any, y: ArrayLike, weights: ArrayLike | None, features: str, l1_ratio: float, unpenalised: bool = False
) -> tuple[Features, Labels, np.ndarray]:
    """Return the features, labels and classes of the rows that have weight."""
    if not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise InputError(f"l1_ratio is {l1_ratio!r}. Give a number from 0 (ridge) to 1 (lasso).")
    require([features], FEATURES, "There are no features called")
    if is_sparse(X) and features == "linear" and not unpenalised and prod(X.shape) > SMALL:
        X = X if X.format == "csc" and X.dtype == float and X.has_canonical_format else as_rows(X)
    else:
        X = as_floats(dense(X, "logistic regression on products or without a penalty"), "X")
    y = np.asarray(y)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X has shape {X.shape}. Give a matrix with a row per observation and a column per feature.")
    if y.shape != X.shape[:1]:
        raise InputError(f"y has shape {y.shape}, but X has {X.shape[0]} rows. Give one label per row.")
    classes, codes = encode(y)
    shares = np.full(len(y), 1 / len(y)) if weights is None else checked_weights(weights, len(y))
    if not (kept := shares > 0).all():
        X, codes, shares = X[kept], codes[kept], shares[kept]
        if not (counts := np.bincount(codes, minlength=len(classes))).all():
            raise InputError(f"Class {classes[counts.argmin()]} has no weight. Give it some, or remove its rows.")
    return FEATURES[features](X), Labels(codes, shares), classes
