"""``genvsdisc compare``: one table, run as a study of its own."""

import csv
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from genvsdisc.errors import InputError

if TYPE_CHECKING:
    from genvsdisc.tables.options import TableOptions
    from genvsdisc.tables.table import Table

_LISTS = ("classes", "drop", "categorical", "numeric", "network_features")
_WRITTEN = ("metrics", "summary", "comparisons", "features", "edges")


def _flag(panel: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel=panel, show_default=False)


_DATA, _STUDY, _READING = "What to compare", "The study", "If the file is ambiguous"
Names = list[str] | None


def compare(
    table: Annotated[str, typer.Argument(help="CSV, TSV, Excel or Parquet, gzipped or not; or sklearn:breast_cancer.")],
    label: Annotated[str, typer.Option(help="The column that holds the class.", metavar="COLUMN")],
    out: Annotated[Path, typer.Option(help="The folder for the report, its tables and the cache.", metavar="DIR")],
    samples: Annotated[str | None, _flag(_DATA, "A sample sheet: identifiers first, and the label.", "SHEET")] = None,
    classes: Annotated[Names, _flag(_DATA, "The classes to keep; differences are B minus A.", "A,B")] = None,
    drop: Annotated[Names, _flag(_DATA, "Columns or features to leave out.", "NAMES")] = None,
    group: Annotated[str | None, _flag(_DATA, "Keep each subject's rows together in splits.", "COLUMN")] = None,
    log: Annotated[bool, typer.Option("--log", help="Take log2 of numeric features.", rich_help_panel=_DATA)] = False,
    log_offset: Annotated[float | None, _flag(_DATA, "Added before the log. Default: 1 if there are zeros.")] = None,
    repeats: Annotated[int | None, _flag(_STUDY, "Random splits. Default: 100, or 30 for a large table.", "R")] = None,
    train_size: Annotated[
        Names, _flag(_STUDY, "Training rows. Default: 80% of the table, halved in turn.", "N,N")
    ] = None,
    standardize: Annotated[bool, _flag(_STUDY, "Scale features on the training rows. Default: on.")] = True,
    top_features: Annotated[int | None, _flag(_STUDY, "Keep this many features, chosen on training rows.", "N")] = None,
    top_features_by: Annotated[str, _flag(_STUDY, "What ranks them. Default: f_test.", "f_test|variance")] = "f_test",
    network: Annotated[int | None, _flag(_STUDY, "Compare networks on the K most variable features.", "K")] = None,
    network_features: Annotated[Names, _flag(_STUDY, "Features that the network must hold.", "NAMES")] = None,
    permutations: Annotated[int | None, _flag(_STUDY, "Permutations behind the edges' p-values. Default: 999.")] = None,
    seed: Annotated[int, _flag(_STUDY, "The root of every random stream. Default: 0.")] = 0,
    cores: Annotated[int | None, _flag(_STUDY, "Cores to use. Default: all that are available.")] = None,
    sheet: Annotated[str | None, _flag(_READING, "The worksheet.", "NAME")] = None,
    delimiter: Annotated[str | None, _flag(_READING, "The character between fields, or tab or space.")] = None,
    decimal: Annotated[str | None, _flag(_READING, "The decimal mark.", ".|,")] = None,
    encoding: Annotated[str | None, _flag(_READING, "The text encoding, such as cp1251 or shift_jis.")] = None,
    header_line: Annotated[int | None, _flag(_READING, "The line that holds the column names.")] = None,
    comment: Annotated[str | None, _flag(_READING, "Skip lines that start with this; none keeps rows.")] = None,
    features_in: Annotated[str | None, _flag(_READING, "The layout, with a sample sheet.", "rows|columns")] = None,
    id_column: Annotated[str | None, _flag(_READING, "The column of identifiers.", "COLUMN")] = None,
    categorical: Annotated[Names, _flag(_READING, "Features to read as categories.", "NAMES")] = None,
    numeric: Annotated[Names, _flag(_READING, "Features that only look like identifiers.", "NAMES")] = None,
    missing: Annotated[Names, _flag(_READING, "A further spelling of a missing value; may be repeated.")] = None,
    letter_case: Annotated[str | None, _flag(_READING, "Whether Aa and aa are one category.", "ignore|keep")] = None,
) -> None:
    """Which approach suits your table, and what differs between its classes."""
    options = _table_options(locals() | {"path": table})
    for flag, value, least in (("--repeats", repeats, 2), ("--cores", cores, 1), ("--seed", seed, 0)):
        if value is not None and value < least:
            raise InputError(f"{flag} is {value}. Choose {least} or more.")
    out = out.absolute()
    _protect_inputs(options, out)
    config = _prepare(options, _sizes(train_size), repeats, seed, out)

    from genvsdisc.cli.workflow import run_snakemake

    where = ["--configfile", str(config), "--directory", str(out)]
    if status := run_snakemake([*where, "--cores", str(cores or "all"), "--quiet", "all"]):
        raise typer.Exit(status)
    _say("", json.loads((out / "verdict.json").read_text(encoding="utf-8"))["sentence"], f"See {out / 'report.html'}")


def _table_options(flags: dict[str, Any]) -> "TableOptions":
    from pydantic import ValidationError

    from genvsdisc.tables.options import BUNDLED_PREFIX, TableOptions

    given = {name: flags[name] for name in TableOptions.model_fields if flags[name] is not None}
    given |= {name: _split(given[name]) for name in _LISTS if name in given}
    paths = [name for name in ("path", "samples") if name in given and not given[name].startswith(BUNDLED_PREFIX)]
    try:
        return TableOptions.model_validate(given | {name: str(Path(given[name]).absolute()) for name in paths})
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{str(first['loc'][0]).replace('_', '-')}: " if first["loc"] else ""
        raise InputError(flag + first["msg"].removeprefix("Value error, ")) from None


def _split(values: list[str]) -> list[str]:
    """Lists are repeated flags or a line of CSV, in which quotes protect a name that holds a comma."""
    return [name.strip() for value in values for names in csv.reader(value.splitlines()) for name in names]


def _sizes(written: list[str] | None) -> list[int]:
    try:
        return sorted({int(size) for size in _split(written or [])})
    except ValueError:
        raise InputError(f"--train-size takes whole numbers of rows, such as 20,40,80, not {written}.") from None


def _protect_inputs(options: "TableOptions", out: Path) -> None:
    written = {out.resolve() / f"{name}.{ending}" for name in _WRITTEN for ending in ("csv", "parquet")}
    for path in options.files().values():
        if Path(path).resolve() in written:
            raise InputError(f"the results would overwrite {path}. Choose another folder with --out.")


def _prepare(options: "TableOptions", sizes: list[int], repeats: int | None, seed: int, out: Path) -> Path:
    """Read the table, and write the config for it. The table is let go before the workflow starts."""
    from genvsdisc.study.head_start import store_table
    from genvsdisc.study.recipe import file_checksum
    from genvsdisc.tables.reading import read_table

    checksums = {role: file_checksum(Path(path)) for role, path in options.files().items() if Path(path).is_file()}
    table = read_table(options)
    config = _write_config(out, {"seed": seed, "studies": {"compare": _study(table, options, sizes, repeats)}})
    store_table(table, checksums, config)
    return config


def _study(table: "Table", options: "TableOptions", sizes: list[int], repeats: int | None) -> dict[str, Any]:
    """Say what the table holds, and plan for it."""
    from genvsdisc.tables import defaults
    from genvsdisc.tables.announcement import announcement
    from genvsdisc.tables.network import network_columns
    from genvsdisc.tables.splits import check_train_sizes
    from genvsdisc.tables.words import listing

    _say(*announcement(table, options.preparation()))
    sizes = sizes or defaults.train_sizes(table)
    check_train_sizes(table, sizes)
    if options.network:
        names = [table.feature_names[j] for j in network_columns(table, options.network, options.network_features)]
        _say(f"The network's features, chosen by variance without the labels unless you named them: {listing(names)}.")
    estimators, repeats = defaults.estimators(table), repeats or defaults.repeats(table)
    _say(f"Comparing {', '.join(estimators)} on {repeats} splits, with {', '.join(map(str, sizes))} training rows.", "")
    return {
        "title": f"{Path(options.path).name}, by {options.label}",
        "output": ".",
        "table": options.model_dump(exclude_defaults=True),
        "train_size": sizes,
        "seeds": repeats,
        "estimators": estimators,
    }


def _write_config(out: Path, config: dict[str, Any]) -> Path:
    import yaml

    path = out / "compare.yaml"
    text = "# Written by genvsdisc compare. To adapt it, copy the study into a config.yaml, without `output`.\n"
    text += yaml.safe_dump(config, sort_keys=False, default_flow_style=None)
    try:
        out.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != text.encode():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write to {out} ({error.strerror}). Choose another folder with --out.") from None
    return path


def _say(*lines: str) -> None:
    """Print whatever the terminal's encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
