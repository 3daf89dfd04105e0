"""Thresholded means as a scikit-learn classifier."""

from typing import Any

from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.thresholded_means import fit


class ThresholdedMeans(MethodClassifier):
    """Soft-threshold the difference of the class means: the generative estimator for isotropic Gaussians.

    Parameters
    ----------
    penalty : the threshold: a number, ``{"rate": c}``, ``"cv"`` or ``"plugin"``.
    standardize : measure each feature in pooled within-class standard deviations. Without it they share one standard
        deviation, which the probabilities take to be 1 unless it is plainly not.
    sigma : the noise's standard deviation; None estimates it.
    refit : refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : the seed of the folds.

    Attributes
    ----------
    classes_, coef_, intercept_, difference_, penalty_, status_ : see ``MethodClassifier``.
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
