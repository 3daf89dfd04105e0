"""The formats that keep a matrix of numbers apart from what describes it: AnnData and Matrix Market."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.dtypes import StringDType

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import BUNDLED_PREFIX, TableOptions
from genvsdisc.tables.io.grid import Grid, as_text
from genvsdisc.tables.io.streams import check_cells, check_entries, decoded, unpacked
from genvsdisc.tables.io.typed_formats import columns_grid, is_libsvm, libsvm_matrix, refusing_damage
from genvsdisc.tables.words import counted, listing, require_name

_HDF5, _MATRIX_MARKET = b"\x89HDF\r\n\x1a\n", b"%%matrixmarket"
_GENES = "Gene Expression"
# A smaller libsvm file is read cell by cell like any table, so that its columns are checked.
_LARGE_LIBSVM = 10_000_000


class Matrix(NamedTuple):
    """``X`` is an array or a ``csr_array`` with the samples in rows. ``rows`` describes them, their names first.

    Each of ``aliases`` names all features in another way, as gene identifiers do beside symbols.
    """

    X: Any
    feature_names: list[str]
    rows: Grid
    aliases: Sequence[list[str]] = ()

    def grid(self) -> Grid:
        """The features as any other table's, with the rows that are in use."""
        check_cells(*self.X.shape)
        numbers = self.X if isinstance(self.X, np.ndarray) else self.X.toarray()
        cells = np.broadcast_to(np.array("", dtype=StringDType()), numbers.shape)
        places = self.rows.row_places, np.arange(numbers.shape[1]) + 1
        return Grid(
            self.feature_names, cells, self.rows.rows, *places, numbers, omitted=self.rows.omitted, aliases=self.aliases
        )


def read_matrix(options: TableOptions, notes: list[str]) -> Matrix | None:
    """The matrix, if the table's content starts as one of these formats does."""
    options = options.model_copy(update=options.files())
    path = Path(options.path)
    start = b"" if options.path.startswith(BUNDLED_PREFIX) else unpacked(path, first=2**22)
    kind = "AnnData" if start.startswith(_HDF5) else "Matrix Market" if start[:14].lower() == _MATRIX_MARKET else None
    for name, needs in (("layer", "AnnData"), ("feature_names", "Matrix Market"), ("sample_names", "Matrix Market")):
        if getattr(options, name) is not None and kind != needs:
            raise InputError(f"--{name.replace('_', '-')} is for {needs} files, and this is not one. Leave it out.")
    if kind is None:
        return _large_libsvm(path, options, notes) if is_libsvm(start) else None
    notes.insert(0, f"The file is in {kind} format.")
    with refusing_damage(kind, "Write it again"):
        matrix, types = (_anndata if kind == "AnnData" else _matrix_market)(unpacked(path), options, notes)
    return _of_types(matrix._replace(X=_as_floats(matrix.X)), types, options.feature_type, notes)


def _of_types(matrix: Matrix, types: list[str], wanted: list[str], notes: list[str]) -> Matrix:
    """Cell Ranger lists antibodies, guides and peaks among the genes, though their counts are not comparable."""
    found = list(dict.fromkeys(types))
    if not found or (not wanted and _GENES not in found):
        return matrix
    chosen = {found[k] for name in wanted or [_GENES] for k in require_name(name, found, "type", "--feature-type")}
    if not (others := [name for name in found if name not in chosen]):
        return matrix
    notes.append(f"Left out the features of the type {listing(others)}, which --feature-type can choose.")
    kept = [j for j, name in enumerate(types) if name in chosen]
    names, *aliases = ([names[j] for j in kept] for names in (matrix.feature_names, *matrix.aliases))
    return Matrix(matrix.X[:, kept], names, matrix.rows, aliases)


def _as_floats(X: Any) -> Any:
    from scipy.sparse import csr_array

    if X.dtype.kind not in "biuf":
        raise InputError(f"the matrix holds values of the type {X.dtype}. Save it with real numbers.")
    if 0 in X.shape:
        raise InputError(f"the matrix has {counted(X.shape[0], 'sample')} and {counted(X.shape[1], 'feature')}.")
    if isinstance(X, np.ndarray):
        return X.astype(float, copy=False)
    X = csr_array(X, dtype=float)
    # Neither library checks the indices, and SciPy's routines trust them.
    with refusing_damage("sparse", "Write it again"):
        X.check_format()
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def _anndata(content: bytes, options: TableOptions, notes: list[str]) -> tuple[Matrix, list[str]]:
    """The matrix, and each feature's type if the file gives any."""
    try:
        import h5py
        from anndata.io import read_elem, read_h5ad
    except ImportError:
        raise InputError("this is an HDF5 file. To read AnnData, install it: pip install anndata") from None

    with h5py.File(io.BytesIO(content)) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if "obs" not in file or "var" not in file:
            raise InputError("this HDF5 file is not AnnData. Save it as .h5ad, or give Cell Ranger's folder.")
        layers = {name: f"layers/{name}" for name in file.get("layers", ())}
        layers = ({"raw": "raw/X"} if "raw/X" in file else {"raw": "raw.X"} if "raw.X" in file else {}) | layers
        if options.layer is None and "X" not in file:
            raise InputError(f"the file has no X. Name a layer with --layer; it has {listing(layers) or 'none'}.")
        if options.layer is not None and options.layer not in layers:
            raise InputError(f"there is no layer {options.layer!r} for --layer. {suggest(options.layer, layers)}")
        place = "X" if options.layer is None else layers[options.layer]
        if isinstance(stored := file[place], h5py.Dataset):
            check_cells(*stored.shape)
        else:
            check_entries(stored.attrs.get("shape", stored.attrs.get("h5sparse_shape")), len(stored["data"]))
        raw = place.startswith("raw")
        if "encoding-type" in file.attrs:
            X, obs, var = (read_elem(file[name]) for name in (place, "obs", "raw/var" if raw else "var"))
        else:
            # anndata can read a file from before its release 0.8 only as a whole.
            data = read_h5ad(io.BytesIO(content))
            X = data.raw.X if raw else data.X if place == "X" else data.layers[options.layer]
            obs, var = data.obs, (data.raw if raw else data).var
    if X.shape != (len(obs), len(var)):
        raise ValueError(f"{place} has the shape {X.shape}, for {len(obs)} samples and {len(var)} features")
    if layers:
        notes.append(f"The values are those of {options.layer or 'X'}. --layer can choose {listing(layers)}.")

    def texts(column: Any) -> list[str]:
        return [as_text(value).strip() for value in column.astype(object).where(column.notna(), "")]

    columns = [list(map(str, obs.index)), *(texts(column) for _, column in obs.items())]
    rows = columns_grid(["obs_names", *map(str, obs.columns)], columns, len(obs), {})
    ordered = (name for name, dtype in obs.dtypes.items() if getattr(dtype, "ordered", False))
    orders = {str(name): list(map(as_text, obs[name].cat.categories)) for name in ordered}
    words = {name: texts(column) for name, column in var.items() if column.dtype.kind in "OT"}
    types = words.get("feature_types", [])
    aliases = [names for names in words.values() if 2 * len(set(names)) > len(names) and names is not types]
    rows = replace(rows, row_places=rows.rows + 1, orders=orders)
    return Matrix(X, [str(name).strip() for name in var.index], rows, aliases), types


def _matrix_market(content: bytes, options: TableOptions, notes: list[str]) -> tuple[Matrix, list[str]]:
    from scipy.io import mminfo, mmread

    if options.feature_names is None or options.sample_names is None:
        raise InputError(
            "a Matrix Market file holds no names. Give the folder that has it with features.tsv and barcodes.tsv, "
            "or name those files with --feature-names and --sample-names."
        )
    height, width, entries, *_ = mminfo(io.BytesIO(content))
    features, samples = (_lines(path, options.encoding) for path in (options.feature_names, options.sample_names))
    ways = {"rows": (height, width), "columns": (width, height)}
    # A list that is one line too long has a header.
    headers = {
        way: extra
        for way, (p, n) in ways.items()
        if {*(extra := (len(features) - p, len(samples) - n))} <= {0, 1} and options.features_in in (None, way)
    }
    if not headers:
        raise InputError(
            f"the matrix has {counted(height, 'row')} and {counted(width, 'column')}, but the files beside it name "
            f"{counted(len(features), 'feature')} and {counted(len(samples), 'sample')}. Give the files that belong "
            f"together{', or correct --features-in' if options.features_in else ''}."
        )
    way = min(headers, key=lambda way: sum(headers[way]))
    features, samples = features[headers[way][0] :], samples[headers[way][1] :]
    check_entries((len(samples), len(features)), entries)
    notes.append(f"Features are in {way}{', unless --features-in says otherwise' if len(headers) > 1 else ''}.")
    if any(headers[way]):
        notes.append("A file of names had a line more than the matrix needs, so its first was taken for a header.")
    X = mmread(io.BytesIO(content))
    numbered = [line[0] for line in samples] in (list(map(str, range(k, k + len(samples)))) for k in (0, 1))
    rows = columns_grid(["barcode"], [[line[-1 if numbered else 0] for line in samples]], len(samples), {})
    # Cell Ranger lists a feature's identifier, symbol and type.
    identifiers, symbols = [line[0] for line in features], [line[:2][-1] or line[0] for line in features]
    types = [line[2] for line in features] if min(map(len, features), default=0) > 2 else []
    rows = replace(rows, row_places=rows.rows + 1)
    names = _names(identifiers, symbols, types or [""] * len(symbols))
    return Matrix(X.T if way == "rows" else X, names, rows, [identifiers, symbols]), types


def _lines(path: str, encoding: str | None) -> list[list[str]]:
    try:
        text = decoded(unpacked(Path(path)), encoding).read().lstrip("\ufeff").splitlines()
        records = csv.reader(filter(str.strip, text), delimiter="\t" if "\t" in "".join(text[:2]) else ",")
        return [[field.strip() for field in record] for record in records]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _names(identifiers: list[str], symbols: list[str], types: list[str]) -> list[str]:
    """The symbols, of which one that repeats keeps its identifier. An antibody does not rename a gene."""
    if 2 * len(set(symbols)) <= len(symbols):
        return identifiers
    counts = Counter(symbols)
    genes = Counter(symbol for symbol, kind in zip(symbols, types, strict=True) if kind == _GENES)
    return [
        f"{symbol} ({identifier})"
        if (genes if kind == _GENES else counts)[symbol] > 1 and symbol != identifier
        else symbol
        for identifier, symbol, kind in zip(identifiers, symbols, types, strict=True)
    ]


def _large_libsvm(path: Path, options: TableOptions, notes: list[str]) -> Matrix | None:
    with refusing_damage("libsvm"):
        X, y, names = libsvm_matrix(unpacked(path))
    if X.shape[0] * X.shape[1] <= _LARGE_LIBSVM or options.samples or options.group or options.id_column:
        return None
    notes.insert(0, "The file is in libsvm format.")
    rows = columns_grid(["", options.label], [np.arange(1, len(y) + 1, dtype=np.float64), y], len(y), {})
    return Matrix(_as_floats(X), names, replace(rows, omitted=0.0))
