"""The fused graphical lasso as a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from genvsdisc.core.fit import Fit
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.networks.fused_precisions import fit


class FusedPrecisions(MethodClassifier):
    """Minimise Σ_y (n_y/N)(tr(S_yΘ_y) − log det Θ_y) + λ₁ Σ_y ‖Θ_y‖₁,off + λ₂‖Θ₁ − Θ₀‖₁, for two classes.

    Parameters
    ----------
    penalty : float, dict or str
        λ₂, on the difference: a number, ``{"rate": c}`` or ``"cv"``.
    class_penalty : float, dict or str
        λ₁. A number (0 leaves the networks dense); ``{"rate": c}``, c·√(log p / n); ``"rate"`` or ``"likelihood"``,
        what suits each class's own graphical lasso; or ``"joint"``, cross-validated with λ₂. ``"auto"`` is joint under
        ``"cv"``, 0 where λ₂ is 0, and else the rate.
    fuse_diagonal : bool
        False leaves the diagonal of the difference unpenalised.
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
        (2, p, p), each class's estimate.
    class_penalty_ : float
        The λ₁ that was used.
    kkt_ : float
        The KKT residual that was reached.
    classes_, intercept_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> FusedPrecisions(penalty=0.1).fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = fit
    _name = "fused_precisions"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        class_penalty: Any = "auto",
        fuse_diagonal: bool = True,
        standardize: bool = False,
        assume_centered: bool = False,
        tol: float = 1e-6,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.class_penalty = class_penalty
        self.fuse_diagonal = fuse_diagonal
        self.standardize = standardize
        self.assume_centered = assume_centered
        self.tol = tol
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.precisions_ = np.asarray(fit.details["precisions"])
        self.class_penalty_ = float(fit.details["class_penalty"])
        self.kkt_ = float(fit.details["kkt"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = bool(self.assume_centered)
        return tags
