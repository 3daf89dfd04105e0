"""From a user's file to a table, saying what was read and refusing what is ambiguous."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import BUNDLED_PREFIX, TableOptions
from genvsdisc.tables.columns.features import read_features
from genvsdisc.tables.columns.labels import read_groups, read_labels
from genvsdisc.tables.columns.sample_sheet import SampleSheet, join
from genvsdisc.tables.io.bundled import bundled_grid
from genvsdisc.tables.io.grid import Grid, naming, read_grid
from genvsdisc.tables.table import Table, sort_out
from genvsdisc.tables.words import counted, find_name, listing


def read_table(options: TableOptions) -> Table:
    """Read the table. The result, notes included, depends on the files' content and not on their names."""
    notes: list[str] = []
    sheet_notes: list[str] = []
    sheet = None if options.samples is None else SampleSheet(options.samples, options, sheet_notes)
    with naming(options.path):
        grid = _grid(options, sheet, notes)
        notes += sheet_notes
        if sheet is None:
            described = grid
            label, group, reserved = _own_columns(grid, options, notes)
        else:
            header = grid.names
            grid, described, reserved = join(grid, sheet, options, notes)
            if grid.turned:
                features_to_drop = [name for name in options.drop if not find_name(name, header)]
                options = options.model_copy(update={"drop": features_to_drop})
            label, group = sheet.label, sheet.group
    with naming(options.samples or options.path):
        kept, y, class_names = read_labels(described, label, options, notes)
        groups = None if group is None else read_groups(described.keeping(kept), group, notes)
    with naming(options.path):
        features = read_features(grid.keeping(kept), reserved, options, notes)
    table = Table(features.X, y, features.names, class_names, features.levels, features.positions, groups)
    said = sort_out([_overview(table, described.title(label)), *notes, *_content_notes(table, options)])
    table.notes[:], table.warnings[:] = said
    return table


def _grid(options: TableOptions, sheet: SampleSheet | None, notes: list[str]) -> Grid:
    if options.path.startswith(BUNDLED_PREFIX):
        return bundled_grid(options.path.removeprefix(BUNDLED_PREFIX), options.label, notes)
    if sheet is None:
        return read_grid(options.path, options, notes, label=options.label)
    return read_grid(options.path, options, notes, samples=lambda record: sheet.count(record.fields))


def _own_columns(grid: Grid, options: TableOptions, notes: list[str]) -> tuple[int, int | None, set[int]]:
    """The columns of labels and of subjects, and all that are not features for that reason."""
    try:
        label = grid.find(options.label, "--label")
    except InputError as error:
        if find_name(options.label, grid.names):
            raise
        raise InputError(
            f"{error} {notes[0]} If that is wrong, set --delimiter or --header-line. "
            "If features are in rows, give the labels in a sheet with --samples."
        ) from None
    group = None if options.group is None else grid.find(options.group, "--group")
    if group == label:
        raise InputError("--group names the label's column. Name the column of subjects instead.")
    identifier = None if options.id_column is None else grid.find(options.id_column, "--id-column")
    if identifier is not None:
        notes.append(f"{grid.title(identifier)!r} holds identifiers, and is not a feature.")
    return label, group, {j for j in (label, group, identifier) if j is not None}


def _overview(table: Table, label: str) -> str:
    classes = ", ".join(f"{name!r} ({count:,})" for name, count in table.class_counts.items())
    size = f"{counted(len(table.y), 'sample')} and {counted(len(table.feature_names), 'feature')}"
    return f"Read {size}. The classes in {label!r} are {classes}."


def _content_notes(table: Table, options: TableOptions) -> list[str]:
    X, names = table.X, np.array(table.feature_names, dtype=object)
    notes = []
    if table.levels:
        notes.append(f"Read as categories: {listing(names[list(table.levels)])}.")
    if (absent := np.isnan(X)).any():
        where = listing(names[absent.any(axis=0)])
        notes.append(f"{counted(int(absent.sum()), 'missing value')}, in {where}; no row was left out for that.")
    if (constant := ~(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))).any():
        notes.append(f"{counted(int(constant.sum()), 'constant feature')}, of no weight: {listing(names[constant])}.")
    if table.groups is None and len(names) > 10 and (repeats := len(X) - len({hash(row.tobytes()) for row in X})):
        notes.append(f"{counted(repeats, 'row')} had the same features as an earlier row, and stayed in.")
    if leaks := _copies_of_the_label(table):
        notes.append(f"Warning: the label over again: {listing(names[leaks])}. If so, leave it out with --drop.")
    if not options.log and len(names) > 10 and _look_like_counts(X):
        notes.append("The values look like counts or intensities, which usually call for --log.")
    return notes


def _look_like_counts(X: Floats) -> bool:
    """Never negative, and reaching the thousands in many features."""
    return not (X < 0).any() and (X > 1000).any(axis=0).mean() > 0.2


def _copies_of_the_label(table: Table) -> list[int]:
    """The features that have one value in each class, and another in some other class."""
    typical = table.X[np.unique(table.y, return_index=True)[1]]
    suspects = np.flatnonzero(np.ptp(typical, axis=0) > 0)
    for row, label in zip(table.X, table.y, strict=True):
        suspects = suspects[row[suspects] == typical[label, suspects]]
    return suspects.tolist() if len(table.y) > 12 else []
