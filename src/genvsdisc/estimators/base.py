"""What every classifier shares: validation, labels, and prediction from a method's rule."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, QuadraticRule, log_probabilities, predicted_classes
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.methods.quadratic_rules import CentredQuadraticRule, ClassQuadraticRule
from genvsdisc.methods.registry import METHODS
from genvsdisc.methods.tuning.folds import SplitSample
from genvsdisc.methods.tuning.penalty_forms import parse_penalty
from genvsdisc.methods.tuning.refit import refit
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.penalty import Penalty

Method = TypeVar("Method", bound=Callable[..., Any])


def _warn_of_positional_groups(fit: Method) -> Method:
    @wraps(fit)
    def warning_fit(self: Any, *args: Any, **named: Any) -> Any:
        if len(args) > 2 and args[2] is not None:
            message = "the third argument of fit is groups, not weights. Name it: groups=... or sample_weight=..."
            warnings.warn(f"{type(self).__name__}: {message}", UserWarning, stacklevel=2)
        return fit(self, *args, **named)

    return cast(Method, warning_fit)


class MethodClassifier(ClassifierMixin, BaseEstimator):
    """A method as a scikit-learn classifier.

    A subclass sets ``_method`` to the method's ``fit`` and ``_name`` to its name in the registry. Its constructor
    takes ``penalty``, optionally ``refit``, ``cv`` and ``random_state``, and the method's options under their names.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    difference_ : ndarray
        The estimate of θ₁ − θ₀, for ``classes_[1]`` minus ``classes_[0]``; (K, p) beyond two classes.
    penalty_ : float
        The number that was used, however it was chosen.
    status_ : str
        ``ok``, or the trouble that ``fit`` warned of.
    rule_, details_
        The method's decision rule and its other results.
    coef_, intercept_ : ndarray
        Shaped as in scikit-learn. ``coef_`` exists where the rule is linear.
    feature_importances_ : ndarray
        The length of each feature's coefficients, in the features' own units.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(200, 20)), np.arange(200) % 2
    >>> X[:, 7] += 2 * y
    >>> from genvsdisc import Logistic
    >>> lasso = Logistic(penalty=0.1).fit(X, y)
    >>> lasso.status_, lasso.predict_proba(X[:3]).shape
    ('ok', (3, 2))
    """

    _method: ClassVar[Callable[..., Fit]]
    _name: ClassVar[str]
    penalty: Any

    @_warn_of_positional_groups
    def fit(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """Fit to rows X and labels y. A SciPy sparse X stays sparse where the method allows.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).
        y : array_like
            A label for each row.
        groups : array_like, optional
            Rows that share a value stay together in cross-validation.
        sample_weight : array_like, optional
            How many observations each row stands for.

        Returns
        -------
        self
            The fitted classifier.
        """
        sample = self._sample(X, y)
        if groups is not None:
            check_consistent_length(sample.y, groups)
            sample = replace(sample, groups=np.unique(np.asarray(groups), return_inverse=True)[1].ravel())
        if getattr(self, "cv", None) is not None:
            sample = self._with_folds(sample)
        if sample_weight is not None:
            sample = self._weighted(sample, sample_weight)
        penalty = self._penalty(sample)
        if penalty.form == "cv":
            self._warn_of_lone_classes(sample)
        fit = type(self)._method(sample, penalty, **self._options())
        if penalty.refit:
            fit = refit(fit, sample)
        if fit.rule is None:
            raise InputError(f"{type(self).__name__} has no fit ({fit.status}): {fit.message}")
        self.rule_, self.difference_, self.details_ = fit.rule, fit.difference, fit.details
        self.penalty_, self.status_ = fit.penalty, fit.status
        for stale in ("coef_", "intercept_"):
            self.__dict__.pop(stale, None)
        self._expose(fit)
        if fit.status != "ok":
            warnings.warn(f"{type(self).__name__}: {fit.status}: {fit.message}", ConvergenceWarning, stacklevel=3)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``; beyond two classes, log-probabilities up to a constant.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).

        Returns
        -------
        ndarray
            (rows,) for two classes, or else (rows, K).
        """
        check_is_fitted(self, "rule_")
        return self.rule_.decision(self._rows(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each row.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).

        Returns
        -------
        ndarray
            One of ``classes_`` for each row.
        """
        codes = predicted_classes(self.decision_function(X))
        return self.classes_[codes]

    def predict_log_proba(self, X: Any) -> Floats:
        """Log-probabilities, (rows, K), in the order of ``classes_``.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).

        Returns
        -------
        ndarray
            The logarithms of ``predict_proba``.
        """
        return log_probabilities(self.decision_function(X))

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, (rows, K), in the order of ``classes_``.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).

        Returns
        -------
        ndarray
            Each row sums to 1.
        """
        return np.exp(self.predict_log_proba(X))

    def get_support(self, indices: bool = False) -> Bools | Ints:
        """Which features take part in the estimated difference: a mask, or their positions.

        Parameters
        ----------
        indices : bool
            Whether to give positions.

        Returns
        -------
        ndarray
            Truth values, or positions.
        """
        check_is_fitted(self, "rule_")
        mask = np.count_nonzero(self._estimates(), axis=0) > 0
        return np.flatnonzero(mask) if indices else mask

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self, "rule_")
        coefficients = [self._estimates()]
        # The difference of two precisions leaves out what the means contribute.
        if isinstance(self.rule_, CentredQuadraticRule):
            coefficients.append(self.rule_.slope[None])
        elif isinstance(self.rule_, ClassQuadraticRule):
            coefficients.append(self.rule_.slopes)
        return np.linalg.norm(np.vstack(coefficients), axis=0)

    def _estimates(self) -> Floats:
        """The estimated difference, with a column for each feature."""
        return np.asarray(self.difference_).reshape(-1, self.n_features_in_)

    def _with_folds(self, sample: Sample) -> Sample:
        splits = check_cv(self.cv, sample.y, classifier=True).split(sample.X, sample.y, sample.groups)
        rows = np.arange(len(sample.y))
        folds = tuple((rows[train], rows[held]) for train, held in splits)
        return SplitSample(sample.X, sample.y, families=sample.families, groups=sample.groups, splits=folds)

    def _weighted(self, sample: Sample, sample_weight: Any) -> Sample:
        """A row without weight is removed, and so is a class that has no other."""
        given = np.full(len(sample.y), sample_weight) if isinstance(sample_weight, Real) else sample_weight
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != sample.y.shape:
            raise InputError(f"sample_weight has shape {weights.shape} for {len(sample.y)} rows. Give one per row.")
        if (weights < 0).any() or not weights.any():
            raise InputError("sample_weight is negative, or zero for every row. Give each row's count, 0 or more.")
        kept = weights > 0
        sample = replace(sample, weights=weights).subset(kept)
        if isinstance(sample, SplitSample):
            position = np.cumsum(kept) - 1
            splits = tuple((position[train[kept[train]]], position[held[kept[held]]]) for train, held in sample.splits)
            sample = replace(sample, splits=splits)
        return replace(sample, y=self._class_codes(self.classes_[sample.y]))

    def _warn_of_lone_classes(self, sample: Sample) -> None:
        subjects = np.arange(len(sample.y)) if sample.groups is None else sample.groups
        lone = [name for code, name in enumerate(self.classes_.tolist()) if not np.ptp(subjects[sample.y == code])]
        if lone:
            unit = "row" if sample.groups is None else "group"
            warnings.warn(
                f"{type(self).__name__}: the class {lone[0]!r} has only one {unit}, which cross-validation cannot "
                "hold out, so the penalty is tuned without it. Give the penalty as a number, or add to that class.",
                UserWarning,
                stacklevel=4,
            )

    def _sample(self, X: Any, y: Any) -> Sample:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        return Sample(self._as_needed(X), self._class_codes(y))

    def _rows(self, X: Any) -> Floats:
        return self._as_needed(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def _as_needed(self, X: Any) -> Floats:
        if not is_sparse(X):
            return X
        traits = METHODS[self._name].traits(self._options())
        return as_rows(X) if traits and traits.sparse_rows else dense(X, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _class_codes(self, y: np.ndarray) -> Ints:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {self.classes_.tolist()[0]!r}. Give rows of at least two.")
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes. "
                "Compare them two at a time."
            )
        return codes.astype(np.int64)

    def _penalty(self, sample: Sample) -> Penalty:
        penalty = parse_penalty(self.penalty)
        forms = [form for form in METHODS[self._name].penalties if form != "oracle"]
        if penalty.form not in forms:
            raise InputError(f"{type(self).__name__} cannot take the penalty {penalty.form}. Use: {', '.join(forms)}.")
        state: Any = getattr(self, "random_state", 0)
        seed = int(state) if isinstance(state, Integral) else int(check_random_state(state).randint(2**31 - 1))
        penalty = penalty.resolved(sample.p, sample.n, sample.classes)
        return replace(penalty, seed=seed, refit=bool(getattr(self, "refit", False)))

    def _options(self) -> dict[str, Any]:
        shared = ("penalty", "refit", "cv", "random_state")
        return {name: value for name, value in self.get_params(deep=False).items() if name not in shared}

    def _expose(self, fit: Fit) -> None:
        """Set the fitted attributes that depend on the kind of rule or method."""
        if isinstance(fit.rule, LinearRule):
            self.coef_ = np.atleast_2d(fit.rule.weights.T)
        if isinstance(fit.rule, LinearRule | QuadraticRule):
            self.intercept_ = np.atleast_1d(fit.rule.intercept)
