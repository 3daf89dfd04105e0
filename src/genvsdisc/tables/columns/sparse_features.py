"""The features of a matrix that stays sparse."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.words import listing, require_name, split_mark


def stays_sparse(X: Any, options: TableOptions) -> bool:
    """Categories and missing values need a dense table, whose reader also refuses an infinity by its place."""
    if isinstance(X, np.ndarray) or options.categorical or not np.isfinite(X.data).all():
        return False
    for mark in options.missing:
        column, value = split_mark(mark)
        with suppress(ValueError):
            if column != options.label and (float(value) == 0 or np.isclose(X.data, float(value), atol=0).any()):
                return False
    return True


def without_dropped(X: Any, names: list[str], drop: list[str], notes: list[str]) -> tuple[Any, list[str], list[int]]:
    """The columns that are left, their names, and where they were."""
    dropped = {j for name in drop for j in require_name(name, names, "feature", "--drop")}
    kept = [j for j in range(len(names)) if j not in dropped]
    if not kept:
        raise InputError("no feature is left. Check --drop.")
    if dropped:
        notes.append(f"Dropped as asked: {listing(names[j] for j in sorted(dropped))}.")
    counts = Counter(names[j] for j in kept)
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        notes.append(f"Warning: duplicate feature names, each kept with its position: {listing(repeated)}.")
    distinct = [names[j] if counts[names[j]] == 1 else f"{names[j]} (column {j + 1})" for j in kept]
    return X[:, kept] if dropped else X, distinct, kept


def take_sparse_logs(X: Any, offset: float | None, notes: list[str]) -> float:
    if offset not in (None, 1):
        raise InputError("a sparse table keeps its zeros only if 1 is added before the log. Leave out --log-offset.")
    if (X.data < 0).any():
        raise InputError(f"the table holds {X.data.min():g}, so it is not of counts. Leave out --log.")
    X.data = np.log2(X.data + 1)
    notes.append("Numeric features were replaced by log2(x + 1).")
    return 1.0
