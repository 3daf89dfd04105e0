"""A table in memory becomes a file, so that it meets the same reader and the same cache as any other."""

import os
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import BUNDLED_PREFIX
from genvsdisc.tables.words import listing


def as_file(table: Any, folder: Path, name: str, layer: str | None = None) -> str:
    """The path of the table, once it is written to ``folder`` if need be. Equal tables give equal bytes."""
    if isinstance(table, str | os.PathLike):
        path = os.fspath(table)
        return path if path.startswith(BUNDLED_PREFIX) else str(Path(path).expanduser().absolute())
    is_frame = isinstance(table, pd.DataFrame)
    if not is_frame and not hasattr(table, "obs_names"):
        raise InputError(
            f"{name} is of the type {type(table).__name__}. Give a path, an AnnData, or a pandas DataFrame with named "
            "columns, such as pandas.DataFrame(X).assign(label=y)."
        )
    file, partial = folder / f"{name}.{'parquet' if is_frame else 'h5ad'}", folder / f".{uuid4().hex}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_frame:
            _for_parquet(table, name).to_parquet(partial)
        else:
            _for_h5ad(table, layer).write_h5ad(partial, convert_strings_to_categoricals=False)
        partial.replace(file)
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}). Choose another folder with out.") from None
    return str(file)


def _for_parquet(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    names = pd.Index([" ".join(map(str, key)).strip() if isinstance(key, tuple) else str(key) for key in frame.columns])
    if names.has_duplicates:
        raise InputError(
            f"{name} has several columns named {listing(names[names.duplicated()].unique())}. Rename them."
        )
    columns = {key: _plain(column).array for key, (_, column) in zip(names, frame.items(), strict=True)}
    index = frame.index
    if index.nlevels == 1:
        # Row numbers name nothing, and an index that is also a column would be stored twice.
        unnamed = index.name is None and index.dtype.kind in "iu"
        repeated = index.name is not None and str(index.name) in names
        index = None if unnamed or repeated else pd.Index(_plain(index.to_series()), name=index.name)
    return pd.DataFrame(columns, index=index)


def _plain(column: pd.Series) -> pd.Series:
    """Parquet has no sparse columns, and none that mix numbers with text."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind not in "iufb":
        return column.cat.rename_categories(str)
    return column.map(str, na_action="ignore").astype("string") if column.dtype == object else column


def _for_h5ad(data: Any, layer: str | None) -> Any:
    """Only what is read, with text as objects: the releases of anndata for pandas 2 cannot write that of pandas 3."""
    from anndata import AnnData

    data = data.to_memory() if data.isbacked else data
    raw = layer == "raw" and layer not in data.layers and data.raw is not None
    matrix = data.raw.X if raw else data.X if layer is None else data.layers.get(layer)
    if matrix is None:
        others = [*data.layers, *(["raw"] if data.raw is not None else [])]
        raise InputError(f"the AnnData has no {layer or 'X'}. Name a layer; it has {listing(others) or 'none'}.")
    obs = pd.DataFrame(index=pd.Index(list(data.obs_names), dtype=object))
    for name, column in data.obs.items():
        text = column.astype(object).where(column.notna(), "").map(str)
        numbers = pd.api.types.is_float_dtype(column)
        obs[str(name)] = column.to_numpy(float) if numbers else pd.Series(text.to_numpy(object), obs.index, object)
    var = pd.DataFrame(index=pd.Index(list((data.raw if raw else data).var_names), dtype=object))
    return AnnData(obs=obs, var=var, **{"X": matrix} if layer is None else {"layers": {layer: matrix}})
