"""The study that suits a table, chosen from its shape and kinds of column, and never from its results."""

from typing import Any

import numpy as np

from genvsdisc.core.sparse_rows import MOST_DENSE_ENTRIES
from genvsdisc.tables.correction import passing
from genvsdisc.tables.new_rows import read_whole_table
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import train_size_range
from genvsdisc.tables.table import Table

_TRAINING_SHARE = 0.8
_MOST_SIZES = 6
_FEWEST_SPLITS, _MOST_SPLITS = 5, 30
_ROWS_PER_FEATURE = 8
# The dense linear pair costs the cube of the table's shorter side, and beyond this is not cross-validated.
_MOST_TO_TUNE = 1_000
# A quadratic pair needs this many rows per column in each class, and a model and a design no larger than these.
_CLASS_ROWS_PER_COLUMN = 2
_MOST_COEFFICIENTS = 2_000
_MOST_PRODUCTS = 30_000_000


# An estimator as a config has it.
Written = dict[str, Any]


def facts(options: TableOptions) -> dict[str, Any]:
    """Read a table, and return what a config may leave to it."""
    fewest, most = train_size_range(table := read_whole_table(options))
    return {
        "rows": len(table.y),
        "values": table.X.size,
        "fewest": fewest,
        "most": most,
        "estimators": estimators(table),
    }


def train_sizes(table: Table) -> list[int]:
    """Return most of the table, and halves of that until a class would average under five rows."""
    fewest, most = train_size_range(table)
    largest = min(max(round(_TRAINING_SHARE * len(table.y)), fewest), most)
    halves = [round(largest / 2**times) for times in range(1, _MOST_SIZES)]
    sizes = [size for size in halves if size >= 5 * len(table.class_names)] or [max(halves[0], fewest)]
    return sorted({*sizes, largest})


def repeats(table: Table) -> int:
    """Return the number of splits: 30 up to 1,000 rows, and beyond that fewer, since each test set is larger.

    Thirty add 6% to the standard error that the rows leave. On any larger table, the splits' own noise stays below
    what those thirty have at 1,000 rows.
    """
    return int(np.clip(np.ceil(_MOST_SPLITS * np.sqrt(1000 / len(table.y))), _FEWEST_SPLITS, _MOST_SPLITS))


def estimators(table: Table) -> dict[str, Written]:
    """Return matched pairs: sparse and dense linear rules, quadratic rules if they fit, and models of counts."""
    quadratic: dict[str, Written] = {
        "QDA": {"method": "qda", "penalty": "cv"},
        "polynomial logistic": {"method": "logistic", "penalty": "cv", "options": {"features": "polynomial"}},
    }
    chosen = _linear(table) | ({} if why_not_quadratic(table) else quadratic) | _of_counts(table)
    # The model that is nearest to right has most to gain from rows without a class, and least to lose.
    models = ["multinomial naive Bayes"] * table.sparse + ["LDA", "naive Bayes", "Bernoulli naive Bayes"]
    if table.unlabelled and (label := next((label for label in models if label in chosen), None)):
        own = chosen[label]
        chosen[f"{label} with EM"] = own | {"options": own.get("options", {}) | {"semi_supervised": True}}
    return chosen


def why_not_quadratic(table: Table) -> str | None:
    """Say why the table's shape does not allow quadratic rules, or return None if it does."""
    columns, smallest, products = _columns(table), min(table.class_counts.values()), _products(table)
    if smallest < _CLASS_ROWS_PER_COLUMN * columns:
        return f"they need {_CLASS_ROWS_PER_COLUMN * columns:,} rows in each class, and the smallest has {smallest:,}"
    if products * (len(table.class_names) - 1) > _MOST_COEFFICIENTS or products * len(table.y) > _MOST_PRODUCTS:
        return f"{products:,} features and products would take too long"
    return None


def _linear(table: Table) -> dict[str, Written]:
    """Return the linear rules. LDA lets the generative model be right; naive Bayes shows if correlation matters.

    On a wide numeric table, shrunken centroids take naive Bayes's place.
    """
    rows, p = table.X.shape
    wide = rows < _ROWS_PER_FEATURE * p and 2 * len(table.levels) < p
    independent: dict[str, Written] = {"naive Bayes": {"method": "naive_bayes"}}
    if wide:
        independent = {"shrunken centroids": {"method": "shrunken_centroids", "penalty": "cv"}}
    tuned = min(rows, _columns(table)) <= _MOST_TO_TUNE
    # Untuned, ridge takes the normal prior under which the log-odds of independent features have a deviation of 3.
    ridge = "cv" if tuned else {"per_row": round(_columns(table) / 9)}
    lda: dict[str, Written] = {"LDA": {"method": "lda", "penalty": "cv" if tuned else "plugin"}}
    # Its own scaling would undo the moderated one.
    scaling = {"standardize": not table.moderated}
    return {
        "thresholded means": {"method": "thresholded_means", "penalty": "cv", "options": scaling},
        **independent,
        **({} if table.sparse and rows * _columns(table) > MOST_DENSE_ENTRIES else lda),
        "lasso logistic": {"method": "logistic", "penalty": "cv"},
        "ridge logistic": {"method": "logistic", "penalty": ridge, "options": {"l1_ratio": 0.0}},
    }


def _of_counts(table: Table) -> dict[str, Written]:
    """Return models of counts, if the values are whole numbers that often reach zero."""
    if table.design.normalize or table.design.covariates or (table.design.of_counts and table.design.logged):
        return {}
    values = table.X.data if table.sparse else table.X[~np.isnan(table.X)]
    with_zeros, cells = table.extremes[0] == 0, np.prod(table.X.shape) if table.sparse else len(values)
    if (
        table.levels
        or with_zeros.sum() < max(2, len(with_zeros) / 4)
        or values.min(initial=0) < 0
        or (values % 1).any()
    ):
        return {}
    found: dict[str, Written] = {}
    if values.max() > 1:
        found["multinomial naive Bayes"] = {"method": "naive_bayes", "options": {"families": "multinomial"}}
    if values.max() == 1 or np.count_nonzero(values) < cells / 2:
        found["Bernoulli naive Bayes"] = {"method": "naive_bayes", "options": {"families": "bernoulli"}}
    return found


def _columns(table: Table) -> int:
    """Count the features that pass the filter, where one with k levels counts k − 1 times."""
    return int(passing(table).sum()) + sum(max(len(levels) - 2, 0) for levels in table.levels.values())


def _products(table: Table) -> int:
    """Count the columns of polynomial logistic regression, in which each level has its own."""
    coded = _columns(table) + len(table.levels)
    return coded * (coded + 3) // 2
