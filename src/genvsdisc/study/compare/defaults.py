"""The study that suits a table, chosen from its shape and never from its results."""

from typing import Any

from genvsdisc.tables.splits import train_size_range
from genvsdisc.tables.table import Table

_TRAINING_SHARE = 0.8
_MOST_SIZES = 6
_LARGE_CELLS = 100_000
_ROWS_PER_FEATURE = 8


def train_sizes(table: Table) -> list[int]:
    """Most of the table, halved until a class would average under five rows."""
    fewest, most = train_size_range(table)
    largest = min(max(round(_TRAINING_SHARE * len(table.y)), fewest), most)
    halves = [round(largest / 2**times) for times in range(1, _MOST_SIZES)]
    sizes = [size for size in halves if size >= 5 * len(table.class_names)] or [max(halves[0], fewest)]
    return sorted({*sizes, largest})


def repeats(table: Table) -> int:
    """Beyond 30 splits the corrected standard error hardly falls; more only steady the selection frequencies."""
    return 30 if table.X.size > _LARGE_CELLS else 100


def estimators(table: Table) -> dict[str, dict[str, Any]]:
    """A pair that selects features, with the classical pair where rows abound or features are categories.

    Otherwise shrunken centroids join them. Alone they would understate the generative side: their moderated variances
    make them lean towards the larger class.
    """
    rows, p = table.X.shape
    sparse: dict[str, dict[str, Any]] = {
        "thresholded means": {"method": "thresholded_means", "penalty": "cv", "options": {"standardize": True}},
        "lasso logistic": {"method": "logistic", "penalty": "cv"},
    }
    if rows < _ROWS_PER_FEATURE * p and 2 * len(table.levels) < p:
        return sparse | {"shrunken centroids": {"method": "shrunken_centroids", "penalty": "cv"}}
    return sparse | {
        "naive Bayes": {"method": "naive_bayes"},
        "ridge logistic": {"method": "logistic", "penalty": {"per_row": 1}, "options": {"l1_ratio": 0.0}},
    }
