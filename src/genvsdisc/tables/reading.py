"""From a user's file to a table, saying what was read and refusing what is ambiguous."""

from dataclasses import replace

import numpy as np

from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.copies import group_copies
from genvsdisc.tables.columns.doubts import doubts
from genvsdisc.tables.columns.features import distinct_names, read_features, take_logs
from genvsdisc.tables.columns.labels import read_groups, read_labels
from genvsdisc.tables.columns.samples import read_samples
from genvsdisc.tables.io.files import naming
from genvsdisc.tables.table import WARNING, Table, sort_out
from genvsdisc.tables.words import counted, listing


def read_table(options: TableOptions) -> Table:
    """Read the table. The result, notes included, depends on the files' content and not on their names."""
    said: list[str] = []
    grid, described, label, group, reserved, drop = read_samples(options, said)
    with naming(options.samples or options.path):
        kept, y, classes = read_labels(described, label, options, said)
        subjects = None if group is None else read_groups(described.keeping(kept), group, said)
    with naming(options.path):
        features = read_features(grid.keeping(kept), reserved, options.model_copy(update={"drop": drop}), said)
        doubted = list(doubts(features, y, subjects, options))
        if options.log:
            take_logs(features, options.log_offset, said)
    groups = group_copies(features.X, y, subjects, said)
    names, positions = distinct_names(grid, features.columns, said), grid.column_places[features.columns]
    copies_only = subjects is None and groups is not None
    table = Table(features.X, y, names, classes, features.levels, positions, groups, copies_only=copies_only)
    notes, warnings = sort_out([*(WARNING + doubt for doubt in doubted), *said])
    return replace(
        table, notes=[_overview(table, described.title(label)), *notes, *_content(table, options)], warnings=warnings
    )


def _overview(table: Table, label: str) -> str:
    classes = ", ".join(f"{name!r} ({count:,})" for name, count in table.class_counts.items())
    size = f"{counted(len(table.y), 'sample')} and {counted(len(table.feature_names), 'feature')}"
    return f"Read {size}. The classes in {label!r} are {classes}."


def _content(table: Table, options: TableOptions) -> list[str]:
    X, names = table.X, np.array(table.feature_names, dtype=object)
    notes = []
    if table.levels:
        notes.append(f"Read as categories: {listing(names[list(table.levels)])}.")
    if (absent := np.isnan(X)).any():
        where = listing(names[absent.any(axis=0)])
        notes.append(f"{counted(int(absent.sum()), 'missing value')}, in {where}; no row was left out for that.")
    if (constant := ~(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))).any():
        notes.append(f"{counted(int(constant.sum()), 'constant feature')}, of no weight: {listing(names[constant])}.")
    if not options.log and len(names) > 10 and not (X < 0).any() and (X > 1000).any(axis=0).mean() > 0.2:
        notes.append("The values look like counts or intensities, which usually call for --log.")
    return notes
