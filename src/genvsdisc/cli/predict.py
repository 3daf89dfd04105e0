"""``genvsdisc predict``: a final fit of ``compare``, applied to new rows."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from genvsdisc.settings.errors import InputError, say

_OWN = ("folder", "table", "out", "estimator", "prevalence", "threshold")


def _reading(description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="If the file is ambiguous")


def predict(
    folder: Annotated[Path, typer.Argument(help="The --out folder of compare, or a table study's.", metavar="DIR")],
    table: Annotated[str, typer.Argument(help="The new rows, in any format that compare reads. They need no label.")],
    out: Annotated[Path, typer.Option(help="The .csv, .tsv, .parquet, .xlsx or .json to write.", metavar="FILE")],
    estimator: Annotated[str | None, typer.Option(help="Default: the recommended one.", metavar="LABEL")] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(help="The positive class's share among such rows. Default: the report's.", metavar="X"),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="The probability from which a row is called positive. Default: the report's.", metavar="X"),
    ] = None,
    samples: Annotated[
        str | None, typer.Option(help="A sample sheet with the columns that were adjusted for.", metavar="SHEET")
    ] = None,
    id_column: Annotated[str | None, _reading("The column of identifiers.", "COLUMN")] = None,
    sheet: Annotated[str | None, _reading("The worksheet.", "NAME")] = None,
    layer: Annotated[str | None, _reading("AnnData's layer to read in place of X, or raw.", "NAME")] = None,
    feature_type: Annotated[list[str] | None, _reading("A type of 10x features to keep; may be repeated.")] = None,
    feature_names: Annotated[str | None, _reading("The names of a .mtx file's features.", "FILE")] = None,
    sample_names: Annotated[str | None, _reading("The names of a .mtx file's samples.", "FILE")] = None,
    features_in: Annotated[str | None, _reading("Where the features are.", "rows|columns")] = None,
    drop: Annotated[list[str] | None, _reading("A column to leave out; may be repeated.", "NAME")] = None,
    numeric: Annotated[list[str] | None, _reading("A feature whose values only look like codes.", "NAME")] = None,
    delimiter: Annotated[str | None, _reading("The character between fields, or tab or space.")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark.", ".|,")] = None,
    encoding: Annotated[str | None, _reading("The text encoding, such as cp1251.")] = None,
    header_line: Annotated[int | None, _reading("The line that holds the column names.")] = None,
    comment: Annotated[str | None, _reading("Skip lines that start with this; none keeps rows.")] = None,
    missing: Annotated[list[str] | None, _reading("A mark of a missing value; may be repeated.")] = None,
    censored: Annotated[str | None, _reading("Read <1.5 as half of 1.5, or as 1.5.", "half|limit")] = None,
) -> None:
    """Predict the classes of new rows, with an estimator that compare fitted to all of its rows."""
    reading = {name: value for name, value in locals().items() if name not in _OWN}
    from genvsdisc.report.table_files import write_file
    from genvsdisc.study.audit.explanation import refuse_stale_fits
    from genvsdisc.study.compare import final_fits as prediction
    from genvsdisc.study.compare.final_fits import load_model
    from genvsdisc.study.publishing.folder import writing_output

    model = load_model(folder, estimator, prevalence, threshold)
    refuse_stale_fits(folder)
    try:
        with writing_output(out, [table, samples]):
            rows = prediction.predict(
                model, table, warn=lambda text: say(f"Warning: {text}", file=sys.stderr), **reading
            )
            out.parent.mkdir(parents=True, exist_ok=True)
            write_file(rows, out)
    except OSError as error:
        raise InputError(f"cannot write to {out} ({error.strerror}). Choose another file with --out.") from None
    counts = ", ".join(f"{name!r} ({count:,})" for name, count in rows["prediction"].value_counts().items())
    say(f"Predicted by {model.label}: {counts}.", *model.describe(), f"See {out.absolute()}")
