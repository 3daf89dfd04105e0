"""Sparse discriminant analysis as a scikit-learn classifier."""

from typing import Any

from genvsdisc.core.fit import Fit
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.sparse_lda import fit


class SparseDiscriminant(MethodClassifier):
    """Minimise ½wᵀSw − wᵀ(μ̂₁ − μ̂₀) + λ‖w‖₁, where S is the pooled covariance.

    With a singular S and a small penalty there is no minimum. ``fit`` then raises a ``ValueError`` that says which
    penalties are too small.

    Parameters
    ----------
    penalty : float, dict or str
        λ: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : bool
        Measure each feature in pooled within-class standard deviations. The fit is in the original units.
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
    kkt_ : float
        The KKT residual that was reached.
    classes_, coef_, intercept_, difference_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
    >>> X[:, 7] += 2 * y
    >>> SparseDiscriminant(penalty=1.0).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = fit
    _name = "sparse_lda"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        standardize: bool = False,
        tol: float = 1e-6,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.standardize = standardize
        self.tol = tol
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.kkt_ = float(fit.details["kkt"])
