"""The D-trace estimator of a differential network, as a scikit-learn classifier."""

from typing import Any

from sklearn.utils import Tags

from genvsdisc.core.fit import Fit
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.dtrace import fit


class DTrace(MethodClassifier):
    """Minimise ½ tr(Σ̂₀DΣ̂₁D) − tr(D(Σ̂₀ − Σ̂₁)) + λ Σ_jk |D_jk| over symmetric D, for two classes.

    With a singular covariance and a small penalty there is no minimum. ``fit`` then raises a ``ValueError`` that says
    which penalties are too small.

    Parameters
    ----------
    penalty : float, dict or str
        λ: a number, ``{"rate": c}`` or ``"cv"``.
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
    kkt_ : float
        The KKT residual that was reached.
    classes_, intercept_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> DTrace(penalty=0.4).fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = fit
    _name = "dtrace"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        standardize: bool = False,
        assume_centered: bool = False,
        tol: float = 1e-6,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.standardize = standardize
        self.assume_centered = assume_centered
        self.tol = tol
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.kkt_ = float(fit.details["kkt"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = bool(self.assume_centered)
        return tags
