"""What every classifier shares: validation, labels, and prediction from a method's rule."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from inspect import Parameter, Signature, cleandoc
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty, parse_penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.methods.declaration import Method
from genvsdisc.methods.refit import refit
from genvsdisc.methods.tuning import SplitSample
from genvsdisc.rules import (
    CentredQuadraticRule,
    ClassQuadraticRule,
    LinearRule,
    QuadraticRule,
    log_probabilities,
    predicted_classes,
)
from genvsdisc.settings.errors import InputError

_OF_TUNING = {"refit": False, "cv": None, "random_state": 0}
_PARAMETERS = "Parameters\n----------\n"
# The entries of a fit's details that become attributes, such as kkt_.
_DETAILS = {"kkt", "centroids", "precisions", "class_penalty", "class_penalties"}


def _constructor(method: Method) -> Callable[..., None]:
    """Return an ``__init__`` that only stores its arguments, with a signature from which scikit-learn reads them."""
    defaults = method.defaults | (_OF_TUNING if "cv" in method.penalties else {})
    parameters = [
        Parameter("self", Parameter.POSITIONAL_ONLY),
        Parameter("penalty", Parameter.POSITIONAL_OR_KEYWORD, default=method.default_penalty),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()),
    ]

    def __init__(self: Any, penalty: Any = method.default_penalty, **options: Any) -> None:
        Signature(parameters).bind(self, **options)
        for name, value in (defaults | options | {"penalty": penalty}).items():
            setattr(self, name, value)

    __init__.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return __init__


def _with_parameters(text: str, method: Method) -> str:
    """Return a classifier's docstring with its method's parameters, unless it describes them itself."""
    own, declared = cleandoc(text), cleandoc(method.function.__doc__ or "").partition(_PARAMETERS)[2]
    if _PARAMETERS in own:
        return own
    shared = (
        "refit, cv, random_state\n    As in ``MethodClassifier``, which also has the attributes of every classifier."
    )
    section = _PARAMETERS + re.sub(r"(?m)^(\w+) : ", r"\1\n    ", declared) + f"\n{shared}\n\n"
    return re.sub(r"(?=Attributes\n-|Examples\n-|\Z)", lambda _: section, f"{own}\n\n", count=1).rstrip()


class MethodClassifier(ClassifierMixin, BaseEstimator):
    """A method as a scikit-learn classifier.

    A subclass sets ``_method`` to a declared method, from which its parameters and their description follow:
    ``penalty``, the options and, where the penalty can be cross-validated, ``refit``, ``cv`` and ``random_state``.

    Parameters
    ----------
    refit : bool
        Refit the rule's slope and intercept on the training rows, which leaves ``difference_`` alone.
    cv : int, splitter or iterable, optional
        Folds as scikit-learn takes them, in place of the stratified ones that ``random_state`` deals.
    random_state : int, RandomState or None
        The seed of the folds.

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

    _method: ClassVar[Method]
    penalty: Any

    if TYPE_CHECKING:

        def __init__(self, penalty: Any = ..., **options: Any) -> None: ...

    def __init_subclass__(cls, **keywords: Any) -> None:
        if "_method" in vars(cls):
            cls.__init__ = _constructor(cls._method)  # type: ignore[method-assign]
            cls.__doc__ = cls.__doc__ and _with_parameters(cls.__doc__, cls._method)
        super().__init_subclass__(**keywords)

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit to rows X and labels y. A SciPy sparse X stays sparse where the method allows.

        Parameters
        ----------
        X : array_like, DataFrame or sparse matrix
            The rows, (rows, p).
        y : array_like
            A label for each row. With ``semi_supervised``, −1 marks a row without one.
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
        if (unknown := sample.y < 0).any():
            if sample_weight is not None:
                raise InputError("rows without a label take no sample_weight. Leave it out, or leave them out.")
            sample = replace(sample.subset(~unknown), unlabelled=sample.X[unknown])
        if getattr(self, "cv", None) is not None:
            sample = self._with_folds(sample)
        if sample_weight is not None:
            sample = self._weighted(sample, sample_weight)
        penalty = self._penalty()
        if penalty.form == "cv":
            self._warn_of_lone_classes(sample)
        fit = self._fit(sample, penalty)
        if penalty.refit:
            fit = refit(fit, sample)
        if fit.rule is None:
            raise InputError(f"{type(self).__name__} has no fit ({fit.status}): {fit.message}")
        self.rule_, self.difference_, self.details_ = fit.rule, fit.difference, fit.details
        self.penalty_, self.status_ = fit.penalty, fit.status
        for stale in ("coef_", "intercept_", "coef_names_"):
            self.__dict__.pop(stale, None)
        for name in _DETAILS & fit.details.keys():
            setattr(self, f"{name}_", fit.details[name])
        self._set_coefficients(fit)
        if fit.status != "ok":
            warnings.warn(f"{type(self).__name__}: {fit.status}: {fit.message}", ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of ``classes_[1]``; beyond two classes, log-probabilities up to a constant.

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
        """Return the likeliest label of each row.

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
        """Return log-probabilities, (rows, K), in the order of ``classes_``.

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
        """Return probabilities, (rows, K), in the order of ``classes_``.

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
        """Return which features take part in the estimated difference: a mask, or their positions.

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
        # The difference of two precisions leaves out what the means contribute. Logistic's estimates have the slopes.
        if isinstance(self.rule_, CentredQuadraticRule | ClassQuadraticRule) and "slopes" not in self.details_:
            coefficients.append(self.rule_.slopes if isinstance(self.rule_, ClassQuadraticRule) else self.rule_.slope)
        return np.linalg.norm(np.vstack(coefficients), axis=0)

    def _estimates(self) -> Floats:
        """Return the estimated difference, with a column for each feature."""
        return np.asarray(self.difference_).reshape(-1, self.n_features_in_)

    def _with_folds(self, sample: Sample) -> Sample:
        splits = check_cv(self.cv, sample.y, classifier=True).split(sample.X, sample.y, sample.groups)
        rows = np.arange(len(sample.y))
        counts = np.array([[np.bincount(rows[part], minlength=len(rows)) for part in split] for split in splits])
        return SplitSample(sample.X, sample.y, groups=sample.groups, unlabelled=sample.unlabelled, splits=counts)

    def _weighted(self, sample: Sample, sample_weight: Any) -> Sample:
        """Return the weighted sample. A row without weight is removed, and so is a class that has no other."""
        given = np.full(len(sample.y), sample_weight) if isinstance(sample_weight, Real) else sample_weight
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != sample.y.shape:
            raise InputError(f"sample_weight has shape {weights.shape} for {len(sample.y)} rows. Give one per row.")
        if (weights < 0).any() or not weights.any():
            raise InputError("sample_weight is negative, or zero for every row. Give each row's count, 0 or more.")
        kept = weights > 0
        sample = replace(sample, weights=weights).subset(kept)
        if isinstance(sample, SplitSample):
            sample = replace(sample, splits=sample.splits[..., kept])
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
                stacklevel=3,
            )

    def _sample(self, X: Any, y: Any) -> Sample:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        return Sample(self._as_needed(X), self._class_codes(y))

    def _rows(self, X: Any) -> Floats:
        return self._as_needed(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def _as_needed(self, X: Any) -> Floats:
        stays_sparse = is_sparse(X) and self._method.traits(self._options()).sparse_rows
        return as_rows(X) if stays_sparse else dense(X, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = not self._method.two_classes
        tags.classifier_tags.poor_score = bool(getattr(self, "assume_centered", False))
        return tags

    def _class_codes(self, y: np.ndarray) -> Ints:
        # Otherwise −1 is a class like any other.
        known = ~np.isin(y.astype(str), ["-1", "-1.0"]) if getattr(self, "semi_supervised", False) else slice(None)
        check_classification_targets(y[known])
        codes = np.full(len(y), -1)
        self.classes_, codes[known] = np.unique(y[known], return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"y has only one class, {next(iter(self.classes_.tolist()), None)!r}. Give rows of at least two."
            )
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes. "
                "Compare them two at a time."
            )
        return codes.astype(np.int64)

    def _penalty(self) -> Penalty:
        state: Any = getattr(self, "random_state", 0)
        seed = int(state) if isinstance(state, Integral) else int(check_random_state(state).randint(2**31 - 1))
        return replace(parse_penalty(self.penalty), seed=seed, refit=bool(getattr(self, "refit", False)))

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._method.defaults}

    def _fit(self, sample: Sample, penalty: Penalty) -> Fit:
        return self._method(sample, penalty, **self._options())

    def _set_coefficients(self, fit: Fit) -> None:
        if isinstance(fit.rule, LinearRule):
            self.coef_ = np.atleast_2d(fit.rule.weights.T)
        if isinstance(fit.rule, LinearRule | QuadraticRule):
            self.intercept_ = np.atleast_1d(fit.rule.intercept)
