"""Writing a table in the format that its file's name asks for."""

import csv
import io
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from xopen import xopen

from genvsdisc.settings.errors import InputError

_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_PACKED = (".gz", ".bz2", ".xz", ".zst")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[-+/ ]+|[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and bare signs stay as they are."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    """Write ``name.parquet``, which is exact, and ``name.csv``, whose numbers read back exactly."""
    for ending in ("parquet", "csv"):
        write_file(table, folder / f"{name}.{ending}")


def write_file(table: pd.DataFrame, path: Path) -> None:
    """Write CSV or TSV, which may be packed, or Parquet, Excel or JSON."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        safe = table.rename(columns=spreadsheet_safe).map(lambda x: spreadsheet_safe(x) if isinstance(x, str) else x)
        with path.open("wb") as file:
            safe.to_excel(file, index=False, engine="openpyxl")
        return
    if suffix in (".json", ".jsonl"):
        table.to_json(path, orient="records", lines=suffix == ".jsonl", double_precision=15, force_ascii=False)
        return
    names = [str(column) for column in table.columns]
    columns = [_arrow(column) for _, column in table.items()]
    if suffix in (".parquet", ".pq"):
        pyarrow.parquet.write_table(pa.table(columns, names=names), path)
        return
    delimiter = _DELIMITERS.get(Path(path.stem).suffix.lower() if path.suffix in _PACKED else suffix)
    if delimiter is None:
        raise InputError(f"cannot write {path.name}. End the name in .csv, .tsv, .csv.gz, .parquet, .xlsx or .json.")
    quoting = "none"
    for index, column in enumerate(columns):
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            coded = column.dictionary_encode()
            texts = [spreadsheet_safe(text) for text in coded.dictionary.to_pylist()]
            # A semicolon or a tab starts a new cell in some spreadsheets unless it is quoted.
            quoting = "needed" if any(re.search(r'[",;\t\r\n]', text) for text in texts) else quoting
            columns[index] = pa.array(texts, pa.string()).take(coded.indices)
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter).writerow(map(spreadsheet_safe, names))
    with xopen(path, "wb", threads=0) as file:
        file.write(f"{header.getvalue()[:-2]}\n".encode())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
        pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)


def _arrow(column: pd.Series) -> pa.Array:
    """Return a column of a plain type. One that mixes types, as a swept setting may, becomes text."""
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        array = None
    if array is None or pa.types.is_nested(array.type):
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
