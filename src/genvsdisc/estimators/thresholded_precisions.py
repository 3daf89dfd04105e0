"""Two graphical lassos and a thresholded difference, as a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from genvsdisc.core.fit import Fit
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.thresholded_precisions import fit


class ThresholdedPrecisions(MethodClassifier):
    """Fit a sparse precision matrix to each of two classes, and soft-threshold their difference.

    Parameters
    ----------
    penalty : float, dict or str
        The threshold: a number, ``{"rate": c}``, ``"cv"``, or ``"plugin"``, which debiases each class and thresholds
        every entry at a multiple of its standard error.
    class_penalty : float, dict or str
        The graphical lassos' penalty. A number (0 is maximum likelihood); ``{"rate": c}``, c·√(log p / n); ``"rate"``,
        ½·√(log p / n) times the median variance; ``"likelihood"``, cross-validated for each class; or ``"joint"``,
        cross-validated with the threshold for the difference. ``"auto"`` is joint under ``"cv"``, 0 for a threshold of
        0, and else the rate.
    diagonal : bool
        False sets the diagonal of the difference to zero.
    standardize : bool
        Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : bool
        Take both means to be zero, so that the rule has no linear term.
    tol : float
        The largest KKT residual accepted.
    refit : bool
        Refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : int, splitter or iterable, optional
        Folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : int, RandomState or None
        The seed of the folds.

    Attributes
    ----------
    difference_ : ndarray
        (p, p), the estimate of Θ₁ − Θ₀.
    precisions_ : ndarray
        (2, p, p), each class's graphical lasso.
    class_penalties_ : ndarray
        (2,), the penalties that they used.
    kkt_ : float
        The larger of their KKT residuals.
    classes_, intercept_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> ThresholdedPrecisions(penalty="plugin").fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = fit
    _name = "thresholded_precisions"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        class_penalty: Any = "auto",
        diagonal: bool = True,
        standardize: bool = False,
        assume_centered: bool = False,
        tol: float = 1e-6,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.class_penalty = class_penalty
        self.diagonal = diagonal
        self.standardize = standardize
        self.assume_centered = assume_centered
        self.tol = tol
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.precisions_ = np.asarray(fit.details["precisions"])
        self.class_penalties_ = np.asarray(fit.details["class_penalties"])
        self.kkt_ = float(fit.details["kkt"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = bool(self.assume_centered)
        return tags
