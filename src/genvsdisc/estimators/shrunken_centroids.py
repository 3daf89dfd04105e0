"""Nearest shrunken centroids as a scikit-learn classifier."""

from typing import Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.shrunken_centroids import fit


class ShrunkenCentroids(MethodClassifier):
    """Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002). ``get_support`` gives the genes.

    Parameters
    ----------
    penalty : float, dict or str
        The threshold, in moderated standard errors: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : bool
        Divide each feature by its standard deviation first, for features in different units.
    refit : bool
        Refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : int, splitter or iterable, optional
        Folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : int, RandomState or None
        The seed of the folds.

    Attributes
    ----------
    centroids_ : ndarray
        The shrunken class means, (K, p).
    n_constant_features_ : int
        How many features were constant, and so given no weight.
    difference_ : ndarray
        The centroids' difference over the moderated variance ((s + s₀)/2)². The published rule, in ``coef_``, divides
        by (s + s₀)².
    classes_, coef_, intercept_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> ShrunkenCentroids(penalty=3).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = fit
    _name = "shrunken_centroids"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        standardize: bool = False,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.standardize = standardize
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.centroids_ = np.asarray(fit.details["centroids"])
        self.n_constant_features_ = int(fit.details["constant_features"])
