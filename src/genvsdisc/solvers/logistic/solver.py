"""Penalised logistic regression along a path of penalties. The method is derived in docs/solvers.md."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.checks import check_settings, checked_data, checked_penalties
from genvsdisc.solvers.logistic.features import Features, SparseFeatures, all_features, pairs_of
from genvsdisc.solvers.logistic.loss import Labels, residuals_of
from genvsdisc.solvers.logistic.path_following import Solutions, solve_path, spread
from genvsdisc.solvers.logistic.restricted import null_intercepts
from genvsdisc.solvers.logistic.screening import null_pressure
from genvsdisc.solvers.logistic.separation import classifies_all, is_separated

SMALLEST_L1_RATIO = 1e-3
"""No penalty zeroes a ridge fit, so ``largest_penalty`` treats smaller ratios as this one."""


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
        """(k, features), or (k, K, features). Products are in the order of ``np.triu_indices(p)``."""
        count = self.p if self.features == "linear" else self.p * (self.p + 1) // 2
        coefs = np.zeros((*self.support_coefs.shape[:-1], count))
        coefs[..., self.support] = self.support_coefs
        return coefs

    def difference(self, index: int) -> Floats:
        """The estimate of θ₁ − θ₀ at one penalty; beyond two classes, one for each class.

        For linear features it is the coefficients. For quadratic ones it is the symmetric D of the score c − x'Dx/2.
        """
        values = self.support_coefs[index]
        if self.features == "linear":
            coefs = np.zeros((*values.shape[:-1], self.p))
            coefs[..., self.support] = values
            return coefs
        first, second = pairs_of(self.support, self.p)
        matrix = np.zeros((*values.shape[:-1], self.p, self.p))
        matrix[..., first, second] -= values
        matrix[..., second, first] -= values
        return matrix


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
    check_settings(l1_ratio, tol, max_iter)
    given = checked_penalties(penalties)
    design, labels, classes = checked_data(X, y, weights, features, unpenalised=not given.all())
    solve = partial(solve_path, design, labels, bool(fit_intercept), float(tol), int(max_iter))
    values, l1_ratio = given.tolist(), float(l1_ratio)
    descending = sorted(set(values), reverse=True)
    positive = np.array([value for value in descending if value > 0])
    parts = [solve(positive * l1_ratio, positive * (1 - l1_ratio))] if len(positive) else []
    separated = False
    if descending[-1] == 0:
        parts.append(solve(np.zeros(1), np.zeros(1)))
        separated = has_no_minimum(design, labels, parts[-1], bool(fit_intercept))
        if len(classes) > 2:
            parts[-1].coefs[:] -= parts[-1].coefs.mean(axis=1, keepdims=True)
    support, coefs, intercepts, kkt = parts[0] if len(parts) == 1 else join(*parts)
    if values != descending:
        order = np.searchsorted(np.negative(descending), -given)
        coefs, intercepts, kkt = coefs[order], intercepts[order], kkt[order]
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
    """The smallest penalty at which every coefficient is zero. An ``l1_ratio`` under 0.001 counts as 0.001.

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
    check_settings(l1_ratio)
    design, labels, _ = checked_data(X, y, weights, features)
    scores = np.repeat(null_intercepts(labels)[:, None] * bool(fit_intercept), len(labels.codes), axis=1)
    return null_pressure(design, residuals_of(scores, labels))[1] / max(l1_ratio, SMALLEST_L1_RATIO)


def join(first: Solutions, second: Solutions) -> Solutions:
    support = np.union1d(first.chosen, second.chosen)
    coefs = np.concatenate((spread(first, support), spread(second, support)))
    return Solutions(support, coefs, np.r_[first.intercepts, second.intercepts], np.r_[first.kkt, second.kkt])


def has_no_minimum(design: Features, labels: Labels, fit: Solutions, intercept: bool) -> bool:
    """Whether the classes are separated, given the unpenalised fit."""
    assert not isinstance(design, SparseFeatures)
    scores = design.combine(spread(fit, np.arange(design.count))[0]) + fit.intercepts[0][:, None]
    if classifies_all(scores, labels.codes):
        return True
    columns = design.row_space(intercept)[0] if design.count > len(labels.codes) else all_features(design)
    return is_separated(columns, scores, labels, intercept)
