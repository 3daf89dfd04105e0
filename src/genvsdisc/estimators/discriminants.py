"""Linear and quadratic discriminant analysis as scikit-learn classifiers."""

from typing import Any

from sklearn.utils import Tags

from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods import lda, qda


class LinearDiscriminant(MethodClassifier):
    """Normal classes that share the covariance (1 − γ)S + γ·diag(S), where S is the pooled one.

    It takes any number of classes, and far more features than rows. Shifts and units of the features do not matter.

    Parameters
    ----------
    penalty : float, dict or str
        γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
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
    >>> int(LinearDiscriminant().fit(X, y).coef_.argmax())
    7
    """

    _method = lda.fit
    _name = "lda"

    def __init__(self, penalty: Any = "cv", *, refit: bool = False, cv: Any = None, random_state: Any = 0) -> None:
        self.penalty = penalty
        self.refit = refit
        self.cv = cv
        self.random_state = random_state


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
    refit : bool
        Refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : int, splitter or iterable, optional
        Folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : int, RandomState or None
        The seed of the folds.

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
    _name = "qda"

    def __init__(
        self,
        penalty: Any = "cv",
        *,
        pooling: float = 0.0,
        assume_centered: bool = False,
        refit: bool = False,
        cv: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.pooling = pooling
        self.assume_centered = assume_centered
        self.refit = refit
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = bool(self.assume_centered)
        return tags
