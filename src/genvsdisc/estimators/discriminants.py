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
    penalty : γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    refit : refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : the seed of the folds.

    Attributes
    ----------
    classes_, coef_, intercept_, difference_, penalty_, status_ : see ``MethodClassifier``.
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
    penalty : γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    pooling : a. At 0 each class has its own covariance, and at 1 this is linear discriminant analysis.
    assume_centered : take every mean to be zero, so that the rule has no linear term.
    refit : refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : the seed of the folds.

    Attributes
    ----------
    difference_ : (p, p), the estimate of Θ₁ − Θ₀; beyond two classes (K, p, p), each precision less their mean.
    classes_, penalty_, status_ : see ``MethodClassifier``.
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
