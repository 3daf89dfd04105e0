"""The methods that take numeric features, as scikit-learn classifiers."""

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

    Parameters
    ----------
    penalty : float, dict or str
        The threshold: a number, ``{"rate": c}``, ``"cv"`` or ``"plugin"``.
    standardize : bool
        Measure each feature in pooled within-class standard deviations. Without it they share one standard deviation,
        which the probabilities take to be 1 unless it is plainly not.
    sigma : float or None
        The noise's standard deviation; None estimates it.
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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

    _method = thresholded_means.fit


class ShrunkenCentroids(MethodClassifier):
    """Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002). ``get_support`` gives the genes.

    Parameters
    ----------
    penalty : float, dict or str
        The threshold, in moderated standard errors: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : bool
        Divide each feature by its standard deviation first, for features in different units.
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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

    _method = shrunken_centroids.fit

    @property
    def n_constant_features_(self) -> int:
        return int(self.details_["constant_features"])


class LinearDiscriminant(MethodClassifier):
    """Normal classes that share the covariance (1 − γ)S + γ·diag(S), where S is the pooled one.

    It takes any number of classes, and far more features than rows. Shifts and units of the features do not matter.

    Parameters
    ----------
    penalty : float, dict or str
        γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    semi_supervised : bool
        Learn by EM from the rows whose label is −1.
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

    Attributes
    ----------
    classes_, coef_, intercept_, difference_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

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

    Parameters
    ----------
    penalty : float, dict or str
        γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    pooling : float
        a. At 0 each class has its own covariance, and at 1 this is linear discriminant analysis.
    assume_centered : bool
        Take every mean to be zero, so that the rule has no linear term.
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

    Attributes
    ----------
    difference_ : ndarray
        (p, p), the estimate of Θ₁ − Θ₀; beyond two classes (K, p, p), each precision less their mean.
    classes_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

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

    Parameters
    ----------
    penalty : float, dict or str
        λ: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : bool
        Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    tol : float
        The largest KKT residual accepted.
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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

    _method = thresholded_precisions.fit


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
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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

    _method = fused_precisions.fit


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
    refit, cv, random_state
        As for every classifier: see ``MethodClassifier``.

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

    _method = dtrace.fit
