"""A table in memory becomes a file, so that it meets the same reader and the same cache as any other."""

import os
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.formats import plain_frame
from genvsdisc.tables.options import PUBLIC
from genvsdisc.tables.words import listing


def as_file(table: Any, folder: Path, name: str, layer: str | None = None) -> str:
    """The path of the table, once it is written to ``folder`` if need be. Equal tables give equal bytes."""
    if isinstance(table, str | os.PathLike):
        path = os.fspath(table)
        return path if path.startswith(PUBLIC) else str(Path(path).expanduser().absolute())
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
            plain_frame(table, name).to_parquet(partial)
        else:
            _for_h5ad(table, layer).write_h5ad(partial, convert_strings_to_categoricals=False)
        partial.replace(file)
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}). Choose another folder with out.") from None
    return str(file)


def _for_h5ad(data: Any, layer: str | None) -> Any:
    """Only what is read, with text as objects: the releases of anndata for pandas 2 cannot write that of pandas 3."""
    from anndata import AnnData

    data = data.to_memory() if data.isbacked else data
    raw = layer == "raw" and layer not in data.layers and data.raw is not None
    matrix = data.raw.X if raw else data.X if layer is None else data.layers.get(layer)
    if matrix is None:
        others = [*data.layers, *(["raw"] if data.raw is not None else [])]
        raise InputError(f"the AnnData has no {layer or 'X'}. Name a layer; it has {listing(others) or 'none'}.")
    obs, var = _annotation(data.obs), _annotation((data.raw if raw else data).var)
    return AnnData(obs=obs, var=var, **{"X": matrix} if layer is None else {"layers": {layer: matrix}})


def _annotation(frame: pd.DataFrame) -> pd.DataFrame:
    plain = pd.DataFrame(index=pd.Index(list(frame.index), dtype=object))
    for name, column in frame.items():
        if column.dtype.kind in "iuf" and isinstance(column.dtype, np.dtype):
            plain[str(name)] = column.to_numpy()
        elif getattr(column.dtype, "ordered", False):
            levels = pd.Index(list(map(str, column.cat.categories)), dtype=object)
            plain[str(name)] = pd.Categorical.from_codes(column.cat.codes.to_numpy(), levels, ordered=True)
        else:
            text = column.astype(object).where(column.notna(), "").map(str)
            plain[str(name)] = pd.Series(text.to_numpy(object), plain.index, object)
    return plain
