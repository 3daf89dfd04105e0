"""Penalised logistic regression as a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import QuadraticRule
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.logistic import fit


class Logistic(MethodClassifier):
    """Minimise the mean log-loss plus λ (l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), with a free intercept.

    Beyond two classes the model is multinomial. scikit-learn's C is 1 / (λ · rows).

    Parameters
    ----------
    penalty : λ: a number, ``{"rate": c}``, ``{"per_row": c}`` or ``"cv"``.
    l1_ratio : 1 is the lasso and 0 is ridge.
    features : ``"quadratic"`` regresses two classes on the products x_j x_k, squares included, all penalised alike.
        The rule is then ``intercept_ − xᵀ difference_ x / 2``, unless it is refitted.
    standardize : divide each feature by its standard deviation first. The fit is returned in the original units.
    tol : the largest KKT residual accepted.
    refit : refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    random_state : the seed of the folds.

    Attributes
    ----------
    kkt_ : the KKT residual that was reached.
    coef_ : as in scikit-learn; for quadratic features, one for each product in the order of ``numpy.triu_indices``.
    classes_, intercept_, difference_, penalty_, status_ : see ``MethodClassifier``.
    """

    _method = fit
    _name = "logistic"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        l1_ratio: float = 1.0,
        features: str = "linear",
        standardize: bool = False,
        tol: float = 1e-6,
        refit: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.features = features
        self.standardize = standardize
        self.tol = tol
        self.refit = refit
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.kkt_ = float(fit.details["kkt"])
        if isinstance(fit.rule, QuadraticRule):
            rows, columns = np.triu_indices(self.n_features_in_)
            self.coef_ = (np.where(rows == columns, -0.5, -1.0) * fit.rule.matrix[rows, columns])[None]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.features != "quadratic"
        # Products cannot tell x from −x, so classes that differ in their means are beyond them.
        tags.classifier_tags.poor_score = self.features == "quadratic"
        return tags
