"""Records of the formats that have typed cells: workbooks and Parquet."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.records import HEAD, Record, Records
from genvsdisc.tables.io.streams import check_bytes, check_cells, chunks
from genvsdisc.tables.words import name_key

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_START = b"PAR1"
_BATCH_CELLS = 4_000_000


def workbook_records(stream: IO[bytes], options: TableOptions, label: str | None) -> Records:
    """The named worksheet, or else the only one with data, or else the only one with the column ``label``."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(b"".join(chunks(stream)))
    try:
        if zipfile.is_zipfile(content):
            check_bytes(sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        names = book.sheet_names
        if options.sheet is not None and options.sheet not in names:
            raise InputError(f"there is no worksheet {options.sheet!r}. {suggest(options.sheet, names)}")
        sheets = [book.get_sheet_by_name(name) for name in names if options.sheet in (None, name)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"this is an archive, or a damaged or locked workbook ({error}). Unzip it, or save it again."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(sheets) > 1 and label is not None:
        sheets = [sheet for sheet in sheets if _has_cell(sheet, label)] or sheets
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        raise InputError(f"the table could be in any of the worksheets {names}. Name one with --sheet.")
    (sheet,) = sheets
    check_cells(sheet.height, sheet.width)
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    records = (Record(line, [_text(value, options.decimal) for value in row]) for line, row in rows)
    return Records(records, sheet.height, f"the worksheet {sheet.name!r} of a workbook")


def _has_cell(sheet: Any, name: str) -> bool:
    return any(name_key(str(value)) == name_key(name) for row in islice(sheet.iter_rows(), HEAD) for value in row)


def _text(value: object, decimal: str | None) -> str:
    if not isinstance(value, float):
        return str(value).upper() if isinstance(value, bool) else str(value)
    return repr(value).removesuffix(".0").replace(".", decimal or ".")


def parquet_records(stream: IO[bytes], options: TableOptions) -> Records:
    """Line 1 is the column names, as in the same table saved as CSV."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    def texts(name: str, column: Any) -> list[str]:
        try:
            strings = column.cast(pa.string()).fill_null("")
        except pa.ArrowException:
            if name in options.drop:
                return [""] * len(column)
            raise InputError(f"the column {name!r} holds {column.type}, not numbers or text. Use --drop.") from None
        if options.decimal == "," and (pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)):
            strings = pc.replace_substring(strings, ".", ",")
        return strings.to_pylist()

    def rows(table: Any) -> Iterator[list[str]]:
        names = table.column_names
        yield names
        for batch in table.to_batches(max(_BATCH_CELLS // max(len(names), 1), 1)):
            yield from map(list, zip(*map(texts, names, batch.columns), strict=True))

    try:
        file = pq.ParquetFile(pa.BufferReader(b"".join(chunks(stream))))
        check_cells(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read(use_threads=False)
    except pa.ArrowException as error:
        raise InputError(f"this Parquet file is damaged ({error}). Write it again.") from None
    return Records((Record(*row) for row in enumerate(rows(table), 1)), table.num_rows + 1, "a Parquet file")
