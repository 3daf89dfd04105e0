"""Penalised logistic regression as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import QuadraticRule
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.logistic import fit
from genvsdisc.methods.moments.columns import row_weights
from genvsdisc.methods.quadratic_rules import ClassQuadraticRule
from genvsdisc.settings.penalty import Penalty


def _fit_to_distinct_rows(sample: Sample, penalty: Penalty, **options: Any) -> Fit:
    """A weight of 2 then gives what two copies give to the last digits, as scikit-learn asks, and not only to tol."""
    if penalty.form != "cv":
        return fit(_distinct_rows(sample), penalty, **options)
    tuned = fit(sample, penalty, **options)
    if tuned.rule is None or (distinct := _distinct_rows(sample)) is sample:
        return tuned
    final = fit(distinct, Penalty(value=tuned.penalty), **options)
    return replace(final, details=tuned.details | final.details)


def _distinct_rows(sample: Sample) -> Sample:
    """Copies merged, in an order that depends on the values alone; the sample itself if it has no copy or weight."""
    X, mixture = sample.X, np.sin(np.arange(1, sample.p + 1))
    keys = X @ mixture if is_sparse(X) else np.einsum("ij,j->i", X, mixture)
    if sample.weights is None and len(np.unique(keys)) == len(keys):
        return sample
    order = np.lexsort((keys, sample.y))
    first = np.r_[True, (np.diff(keys[order]) != 0) | (np.diff(sample.y[order]) != 0)]
    alike = np.flatnonzero(~first)
    first[alike] = (X[order[alike]] != X[order[alike - 1]]).sum(axis=1) > 0
    weights = np.bincount(first.cumsum() - 1, row_weights(sample)[order]).astype(np.float64)
    return Sample(X[order[first]], sample.y[order[first]], weights)


class Logistic(MethodClassifier):
    """Minimise the mean log-loss plus λ (l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), with a free intercept.

    Beyond two classes the model is multinomial. scikit-learn's C is 1 / (λ · rows).

    Parameters
    ----------
    penalty : float, dict or str
        λ: a number, ``{"rate": c}``, ``{"per_row": c}`` or ``"cv"``.
    l1_ratio : float
        1 is the lasso and 0 is ridge.
    features : str
        ``"quadratic"`` regresses two classes on the products x_j x_k, squares included, all penalised alike. The rule
        is then ``intercept_ − xᵀ difference_ x / 2``, unless it is refitted. ``"polynomial"`` regresses any number of
        classes on the features and their products, in the order of scikit-learn's PolynomialFeatures.
    standardize : bool
        Divide each feature by its standard deviation first, and centre it for ``"polynomial"``. The fit is returned in
        the original units.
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
    coef_ : ndarray
        As in scikit-learn; for quadratic features, one for each product in the order of ``numpy.triu_indices``.
        Polynomial features have the features' own before those.
    classes_, intercept_, difference_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> Logistic(penalty=0.1).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = _fit_to_distinct_rows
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
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.features = features
        self.standardize = standardize
        self.tol = tol
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def _expose(self, fit: Fit) -> None:
        super()._expose(fit)
        self.kkt_ = float(fit.details["kkt"])
        if not isinstance(fit.rule, QuadraticRule | ClassQuadraticRule):
            return
        rules = fit.rule.by_class() if isinstance(fit.rule, ClassQuadraticRule) else [fit.rule]
        p = self.n_features_in_
        rows, columns = np.triu_indices(p)
        self.coef_ = np.array([np.where(rows == columns, -0.5, -1.0) * rule.matrix[rows, columns] for rule in rules])
        self.intercept_ = np.array([rule.intercept for rule in rules])
        if self.features == "polynomial":
            weights = [np.zeros(p) if rule.weights is None else rule.weights for rule in rules]
            self.coef_ = np.column_stack([np.array(weights), self.coef_])

    def _estimates(self) -> Floats:
        slopes = self.details_.get("slopes")
        return super()._estimates() if slopes is None else np.vstack([super()._estimates(), slopes])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.features != "quadratic"
        # Products cannot tell x from −x, so classes that differ in their means are beyond them.
        tags.classifier_tags.poor_score = self.features == "quadratic"
        return tags
