"""The methods that take numeric features, as scikit-learn classifiers. Each method documents its parameters."""

from dataclasses import replace

import numpy as np
from sklearn.utils import Tags

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods import (
    dtrace,
    fused_precisions,
    lda,
    logistic,
    qda,
    shrunken_centroids,
    sparse_lda,
    thresholded_means,
    thresholded_precisions,
)
from genvsdisc.methods.moments import row_weights
from genvsdisc.rules import ClassQuadraticRule, QuadraticRule


class ThresholdedMeans(MethodClassifier):
    """Soft-threshold the difference of the class means: the generative estimator for isotropic Gaussians.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> ThresholdedMeans(penalty="plugin").fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = thresholded_means.fit


class ShrunkenCentroids(MethodClassifier):
    """Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002). ``get_support`` gives the genes.

    Attributes
    ----------
    centroids_ : ndarray
        The shrunken class means, (K, p).
    n_constant_features_ : int
        How many features were constant, and so given no weight.
    difference_ : ndarray
        The centroids' difference over the moderated variance ((s + s₀)/2)². The published rule, in ``coef_``, divides
        by (s + s₀)².

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> ShrunkenCentroids(penalty=3).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = shrunken_centroids.fit

    @property
    def n_constant_features_(self) -> int:
        return int(self.details_["constant_features"])


class LinearDiscriminant(MethodClassifier):
    """Normal classes that share the covariance (1 − γ)S + γ·diag(S), where S is the pooled one.

    It takes any number of classes, and far more features than rows. Shifts and units of the features do not matter.
    With ``semi_supervised``, the label −1 marks a row without a class.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> int(LinearDiscriminant().fit(X, y).coef_.argmax())
    7
    """

    _method = lda.fit


class QuadraticDiscriminant(MethodClassifier):
    """Normal classes with the covariances (1 − γ)[(1 − a)S_k + a·S] + γ·diag(S), where S is the pooled one.

    Attributes
    ----------
    difference_ : ndarray
        (p, p), the estimate of Θ₁ − Θ₀; beyond two classes (K, p, p), each precision less their mean.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> QuadraticDiscriminant(penalty=0).fit(X, y).difference_.shape
    (5, 5)
    """

    _method = qda.fit


class SparseDiscriminant(MethodClassifier):
    """Minimise ½wᵀSw − wᵀ(μ̂₁ − μ̂₀) + λ‖w‖₁, where S is the pooled covariance.

    With a singular S and a small penalty there is no minimum. ``fit`` then raises a ``ValueError`` that says which
    penalties are too small.

    Attributes
    ----------
    kkt_ : float
        The KKT residual that was reached.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
    >>> X[:, 7] += 2 * y
    >>> SparseDiscriminant(penalty=1.0).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = sparse_lda.fit


def _distinct_rows(sample: Sample) -> Sample:
    """Merge copies of a row, in an order that depends on the values alone.

    A sample without copies or weights is returned as it is.
    """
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

    Beyond two classes the model is multinomial. scikit-learn's C is 1 / (λ · rows). With quadratic features the rule is
    ``intercept_ − xᵀ difference_ x / 2``, unless it is refitted.

    Attributes
    ----------
    kkt_ : float
        The KKT residual that was reached.
    coef_ : ndarray
        As in scikit-learn; for quadratic features, one for each product in the order of ``numpy.triu_indices``.
        Polynomial features have the features' own before those, as in scikit-learn's PolynomialFeatures.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> Logistic(penalty=0.1).fit(X, y).get_support(indices=True)
    array([7])
    """

    _method = logistic.fit

    def _fit(self, sample: Sample, penalty: Penalty) -> Fit:
        """Merge copies of a row, so that a weight of 2 equals two copies to the last digits, as scikit-learn asks."""
        distinct = _distinct_rows(sample)
        if penalty.form != "cv":
            return super()._fit(distinct, penalty)
        tuned = super()._fit(sample, penalty)
        if tuned.rule is None or distinct is sample:
            return tuned
        final = super()._fit(distinct, Penalty(value=tuned.penalty))
        return replace(final, details=tuned.details | final.details)

    def _set_coefficients(self, fit: Fit) -> None:
        super()._set_coefficients(fit)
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


class ThresholdedPrecisions(MethodClassifier):
    """Fit a sparse precision matrix to each of two classes, and soft-threshold their difference.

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

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> ThresholdedPrecisions(penalty="plugin").fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = thresholded_precisions.fit


class FusedPrecisions(MethodClassifier):
    """Minimise Σ_y (n_y/N)(tr(S_yΘ_y) − log det Θ_y) + λ₁ Σ_y ‖Θ_y‖₁,off + λ₂‖Θ₁ − Θ₀‖₁, for two classes.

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

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> FusedPrecisions(penalty=0.1).fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = fused_precisions.fit


class DTrace(MethodClassifier):
    """Minimise ½ tr(Σ̂₀DΣ̂₁D) − tr(D(Σ̂₀ − Σ̂₁)) + λ Σ_jk |D_jk| over symmetric D, for two classes.

    With a singular covariance and a small penalty there is no minimum. ``fit`` then raises a ``ValueError`` that says
    which penalties are too small.

    Attributes
    ----------
    difference_ : ndarray
        (p, p), the estimate of Θ₁ − Θ₀.
    kkt_ : float
        The KKT residual that was reached.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    >>> X[:, 1] += (y - 0.5) * X[:, 3]
    >>> DTrace(penalty=0.4).fit(X, y).get_support(indices=True)
    array([1, 3])
    """

    _method = dtrace.fit
