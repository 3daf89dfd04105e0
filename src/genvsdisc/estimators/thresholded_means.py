"""Thresholded means as a scikit-learn classifier."""

from typing import Any

from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.thresholded_means import fit


class ThresholdedMeans(MethodClassifier):
    """Soft-threshold the difference of the class means: the generative estimator for isotropic Gaussians.

    Parameters
    ----------
    penalty : float, dict or str
        The threshold: a number, ``{"rate": c}``, ``"cv"`` or ``"plugin"``.
    standardize : bool
        Measure each feature in pooled within-class standard deviations. Without it they share one standard deviation,
        which the probabilities take to be 1 unless it is plainly not.
    sigma : float or None
        The noise's standard deviation; None estimates it.
    refit : bool
        Refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : int, splitter or iterable, optional
        Folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : int, RandomState or None
        The seed of the folds.

    Attributes
    ----------
    classes_, coef_, intercept_, difference_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> ThresholdedMeans(penalty="plugin").fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = fit
    _name = "thresholded_means"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        standardize: bool = False,
        sigma: float | None = None,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.standardize = standardize
        self.sigma = sigma
        self.refit = refit
        self.cv = cv
        self.random_state = random_state
