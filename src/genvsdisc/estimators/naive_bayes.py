"""Naive Bayes as a scikit-learn classifier, for tables that mix numbers, text and missing values."""

from collections.abc import Mapping
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import validate_data

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Family, Sample
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse, stored
from genvsdisc.estimators.base import MethodClassifier
from genvsdisc.methods.naive_bayes import fit
from genvsdisc.settings.errors import InputError, require, suggest
from genvsdisc.tables.words import find_levels


class NaiveBayes(MethodClassifier):
    """Naive Bayes. A missing value, or a level never seen in training, is no evidence.

    Parameters
    ----------
    penalty : float
        The conjugate prior's pseudo-count; 0 is maximum likelihood.
    families : str, list or dict
        ``"gaussian"``, ``"bernoulli"``, ``"poisson"``, ``"multinomial"`` or ``"categorical"``: one for every column, a
        list with one for each, or a dict by column name or position. The multinomial columns are the counts of one
        draw, such as a document's words. Under ``"auto"``, and for columns that a dict leaves out, text and categories
        are categorical, booleans are Bernoulli, and numbers are Gaussian.
    variances : str
        Of Gaussian features: ``"unit"``, ``"pooled"``, or ``"per_class"``, which are shrunk towards the pooled one by
        ``penalty`` rows.
    semi_supervised : bool
        Learn by EM from the rows whose label is −1.

    Attributes
    ----------
    families_ : list of str
        Each column's family.
    categories_ : dict
        The levels of each categorical column, by position.
    coef_, intercept_, coef_names_
        The logistic model that gives the same probabilities on complete rows, with a categorical column as one
        indicator for each level. They are absent if the variances differ by class.
    difference_ : ndarray
        One value for each column; for a categorical one, the largest log odds ratio between two levels.
    classes_, penalty_, status_
        As for every classifier: see ``MethodClassifier``.

    Examples
    --------
    >>> counts, topics = [[3, 0], [2, 1], [0, 4], [1, 3]], ["sport", "sport", "art", "art"]
    >>> NaiveBayes(families="multinomial").fit(counts, topics).predict([[5, 1]]).tolist()
    ['sport']
    """

    _method = fit
    families: Any

    def _sample(self, X: Any, y: Any) -> Sample:
        table = _as_table(X)
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(table, y)
        self.families_ = self._choose_families(pd.DataFrame(table[:1].toarray()) if is_sparse(table) else table)
        table = self._written_out(table)
        self.categories_ = {
            position: pd.Categorical(table.iloc[:, position]).remove_unused_categories().categories
            for position, family in enumerate(self.families_)
            if family == "categorical"
        }
        return Sample(self._encode(table), self._class_codes(y), families=self.families_)

    def _rows(self, X: Any) -> Floats:
        table = _as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self._encode(self._written_out(table))

    def _written_out(self, table: Any) -> Any:
        if is_sparse(table) and "categorical" in self.families_:
            return pd.DataFrame(dense(table, "NaiveBayes with categorical features"))
        return table

    def _choose_families(self, table: pd.DataFrame) -> tuple[Family, ...]:
        names, asked = list(table.columns), self.families
        if isinstance(asked, Mapping):
            for key in asked:
                if key not in names and key not in range(len(names)):
                    raise InputError(f"families names {key!r}, which is no column. {suggest(key, map(str, names))}")
            by_position = {names.index(key) if key in names else key: family for key, family in asked.items()}
            asked = [by_position.get(position, "auto") for position in range(len(names))]
        asked = [asked] * len(names) if isinstance(asked, str) else list(asked)
        if len(asked) != len(names):
            raise InputError(f"families has {len(asked)} entries for {len(names)} columns. Give one for each.")
        require(asked, ("auto", *get_args(Family)), "unknown family")
        for position, (family, dtype) in enumerate(zip(asked, table.dtypes, strict=True)):
            if family == "auto":
                asked[position] = "gaussian" if dtype.kind in "iuf" else _evident_family(table.iloc[:, position])
        return cast(tuple[Family, ...], tuple(asked))

    def _encode(self, table: Any) -> Floats:
        X = as_rows(table) if is_sparse(table) else self._as_numbers(table)
        if np.isinf(stored(X)).any():
            raise InputError("X contains infinity. Replace it with a number, or with NaN if the value is missing.")
        binary = stored(X[:, np.flatnonzero([family == "bernoulli" for family in self.families_])])
        if not (np.isnan(binary) | (binary == 0) | (binary == 1)).all():
            raise InputError("a Bernoulli feature has a value other than 0 or 1. Recode it, or make it categorical.")
        return X

    def _as_numbers(self, table: pd.DataFrame) -> Floats:
        """Return numbers as they are and levels as codes, with NaN for the missing and the unseen."""
        X = np.empty(table.shape)
        for position, levels in self.categories_.items():
            codes = levels.astype(object).get_indexer(column := table.iloc[:, position].astype(object))
            # Another file may spell the level 1 as "1", 1.0 or "001".
            unseen = (codes < 0) & column.notna().to_numpy()
            codes[unseen] = find_levels(map(str, column[unseen]), list(map(str, levels)), "keep")
            X[:, position] = np.where(codes < 0, np.nan, codes)
        numeric = [position for position in range(table.shape[1]) if position not in self.categories_]
        numbers = table.iloc[:, numeric]
        try:
            X[:, numeric] = np.where(numbers.isna(), np.nan, numbers.to_numpy())
        except ValueError as error:
            raise InputError(f"a numeric feature holds text ({error}). Mend it, or make it categorical.") from error
        return X

    def _options(self) -> dict[str, Any]:
        # The families travel with the sample.
        return super()._options() | {"families": "auto"}

    def _set_coefficients(self, fit: Fit) -> None:
        if "weights" not in fit.details:
            return
        self.coef_, self.intercept_ = np.asarray(fit.details["weights"]), np.asarray(fit.details["intercepts"])
        names = []
        for j, name in enumerate(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])):
            names += [f"{name}={level}" for level in self.categories_[j]] if j in self.categories_ else [name]
        self.coef_names_ = np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        counts = isinstance(self.families, str) and self.families == "multinomial"
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = counts
        return tags


def _as_table(X: Any) -> Any:
    """Return a DataFrame, or sparse rows."""
    if is_sparse(X):
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    # A list that mixes numbers and text must not become all text.
    X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))


def _evident_family(column: pd.Series) -> Family:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical"
    if column.dtype.kind in "mMc":
        raise InputError(f"column {column.name!r} holds {column.dtype} values. Turn them into numbers or text.")
    values = column.dropna().astype(object)
    is_text = [isinstance(value, str) for value in values]
    if any(is_text) and not all(is_text):
        raise InputError(f"column {column.name!r} mixes text and numbers. Mend it, or name its family in families.")
    if all(is_text):
        return "categorical"
    return "bernoulli" if pd.api.types.infer_dtype(values) == "boolean" else "gaussian"
