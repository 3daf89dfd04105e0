"""Grids of the formats that say what each column is: Parquet, ARFF, libsvm and scikit-learn's own tables."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.grid import CATEGORIES, INDEX, Grid, as_text
from genvsdisc.tables.io.streams import check_cells, check_entries, decoded
from genvsdisc.tables.words import listing

BUNDLED = ("breast_cancer", "wine", "iris", "digits")
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:%.*\s*+)*+@relation\s", re.IGNORECASE)
_LIBSVM = re.compile(
    rb"(?:#.*\n|[-+\d.]++\s*\n)*+[-+\d.e]++(?:[ \t]+(?:\d+|qid):[-+\d.eE]++)++\s*?(?:[\n#][-+\d]*[ .]|\Z)"
)
_ARFF_WEIGHT = re.compile(r",\s*\{[\d.e+-]+\}\s*$", re.MULTILINE)
_ARFF_DATE = re.compile(r"""^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""", re.IGNORECASE | re.MULTILINE)


def typed_grid(content: bytes, options: TableOptions, notes: list[str]) -> Grid | None:
    """The table, if the content starts as one of these formats does."""
    start = content[: 2**24]
    if start.startswith(b"PAR1"):
        name, read = "Parquet", _parquet
    elif _ARFF.match(start):
        name, read = "ARFF", _arff
    elif is_libsvm(start):
        name, read = "libsvm", _libsvm
    else:
        return None
    notes.insert(0, f"The file is in {name} format.")
    with refusing_damage(name):
        return read(content, options)


def is_libsvm(start: bytes) -> bool:
    return bool(_LIBSVM.match(start))


@contextmanager
def refusing_damage(name: str, remedy: str = "Save it as CSV") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own.
        raise InputError(f"this {name} file is damaged or of a rare kind ({error!s:.200}). {remedy}.") from None


def bundled_grid(name: str, label: str, notes: list[str]) -> Grid:
    if name not in BUNDLED:
        raise InputError(f"scikit-learn ships no table of classes called {name!r}. {suggest(name, BUNDLED)}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    notes.append(f"The table is scikit-learn's {name} data set.")
    classes = [str(bunch.target_names[code]) for code in bunch.target]
    return columns_grid([*map(str, bunch.feature_names), label], [*bunch.data.T, classes], len(classes), {})


def _parquet(content: bytes, options: TableOptions) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def cells(name: str, column: Any) -> Floats | list[str]:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if pa.types.is_decimal(kind):
            return column.cast(pa.string()).cast(pa.float64()).to_numpy()
        if pa.types.is_floating(kind) or pa.types.is_integer(kind):
            values = column.cast(kind).to_numpy().astype(float)
            # Longer whole numbers are names, whose last digits a float would lose.
            if pa.types.is_floating(kind) or not (abs(values) >= 2**53).any():
                return values
        try:
            return column.cast(pa.string()).fill_null("").to_pylist()
        except pa.ArrowException:
            if name in options.drop:
                return [""] * len(column)
            raise InputError(f"the column {name!r} holds {kind}, not numbers or text. Use --drop.") from None

    file = pq.ParquetFile(pa.BufferReader(content))
    check_cells(file.metadata.num_rows, file.metadata.num_columns)
    table = file.read(use_threads=False)
    pandas, indices = table.schema.pandas_metadata or {}, []
    for index in pandas.get("index_columns", []):
        if isinstance(index, str):
            indices.append(index)
        # pandas keeps a range in the metadata alone. A nameless one from 0 only counts the rows.
        elif (index["name"] or index["start"] or index["step"] != 1) and index["name"] not in table.column_names:
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                indices.append(str(index["name"] or "index"))
                table = table.append_column(indices[-1], pa.array(values))
    kinds = {field.name: CATEGORIES for field in table.schema if pa.types.is_dictionary(field.type)}
    kinds |= {c["field_name"]: CATEGORIES for c in pandas.get("columns", []) if c["pandas_type"] == "categorical"}
    kinds |= {f.name: "dates" for f in table.schema if str(f.type).startswith(("date", "time", "extension<pandas.per"))}
    kinds |= dict.fromkeys(indices, INDEX)
    # Parquet keeps the levels of text only. Ordered numbers are taken to rise.
    orders: dict[str, list[str]] = {
        c["field_name"]: [] for c in pandas.get("columns", []) if (c.get("metadata") or {}).get("ordered")
    }
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_dictionary(column.type) and column.type.ordered:
            orders[name] = list(map(as_text, column.combine_chunks().dictionary.to_pylist()))
    grid = columns_grid(table.column_names, map(cells, table.column_names, table.columns), table.num_rows, kinds)
    return replace(grid, orders=orders)


def plain_frame(frame: Any, name: str) -> Any:
    """The DataFrame in a form that Parquet can hold, so that it meets the same reader as a file."""
    import pandas as pd

    def plain(column: Any) -> Any:
        """Parquet has no sparse columns, and none that mix numbers with text."""
        if isinstance(column.dtype, pd.SparseDtype):
            return column.sparse.to_dense()
        if isinstance(column.dtype, pd.CategoricalDtype):
            kept = column.cat.categories.dtype.kind in "iufb" and not column.cat.ordered
            return column if kept else column.cat.rename_categories(as_text)
        return column.map(str, na_action="ignore").astype("string") if column.dtype == object else column

    names = pd.Index([" ".join(map(str, key)).strip() if isinstance(key, tuple) else str(key) for key in frame.columns])
    if names.has_duplicates:
        raise InputError(
            f"{name} has several columns named {listing(names[names.duplicated()].unique())}. Rename them."
        )
    columns = {key: plain(column).array for key, (_, column) in zip(names, frame.items(), strict=True)}
    index = frame.index
    if index.nlevels == 1:
        # Row numbers name nothing, and an index that is also a column would be stored twice.
        unnamed = index.name is None and index.dtype.kind in "iu"
        repeated = index.name is not None and str(index.name) in names
        index = None if unnamed or repeated else pd.Index(plain(index.to_series()), name=index.name)
    return pd.DataFrame(columns, index=index)


def _arff(content: bytes, options: TableOptions) -> Grid:
    # This is liac-arff. SciPy's reader guesses the quotation mark from the first row alone.
    from sklearn.externals._arff import loads

    text = decoded(content, options.encoding).read().lstrip("\ufeff")
    if _ARFF_WEIGHT.search(text):
        raise InputError("the rows have weights, which cannot be used. Remove them, or repeat each row that often.")
    file = loads(_ARFF_DATE.sub(r"\1string", text))
    check_cells(len(file["data"]), len(types := dict(file["attributes"])))
    kinds = {name: CATEGORIES for name, kind in types.items() if isinstance(kind, list)}
    columns = (
        [cell or "" for cell in cells] if name in kinds or types[name] == "STRING" else np.array(cells, float)
        for name, cells in zip(types, zip(*file["data"], strict=True), strict=True)
    )
    return columns_grid(list(types), columns, len(file["data"]), kinds)


def libsvm_matrix(content: bytes) -> tuple[Any, Floats, list[str]]:
    """The sparse features, the classes, and the features' names."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    check_entries(X.shape, X.nnz)
    first = int(0 not in X.indices)
    return X[:, first:], y, [f"feature {index}" for index in range(first, X.shape[1])]


def _libsvm(content: bytes, options: TableOptions) -> Grid:
    X, y, names = libsvm_matrix(content)
    check_cells(*X.shape)
    return replace(columns_grid([options.label, *names], [y, *X.toarray().T], len(y), {}), omitted=0.0)


def columns_grid(names: list[str], columns: Iterable[Floats | list[str]], rows: int, kinds: dict[str, str]) -> Grid:
    """Line 1 is the column names, as in the same table saved as CSV."""
    if not rows:
        raise InputError("the file has no rows below its header. Export it again.")
    cells = np.empty((len(names), rows), dtype=StringDType())
    numbers = np.full(cells.shape, np.nan)
    for j, column in enumerate(columns):
        (cells if isinstance(column, list) else numbers)[j] = column
    names, kinds = [name.strip() for name in names], {name.strip(): kind for name, kind in kinds.items()}
    return Grid(names, cells.T, np.arange(rows), np.arange(rows) + 2, np.arange(len(names)) + 1, numbers.T, kinds)
