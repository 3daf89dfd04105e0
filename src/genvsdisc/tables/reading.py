"""From a user's file to a table, saying what was read and refusing what is ambiguous."""

from dataclasses import replace

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.copies import group_copies
from genvsdisc.tables.columns.documents import read_documents
from genvsdisc.tables.columns.doubts import doubts
from genvsdisc.tables.columns.features import distinct_names, read_features, take_logs
from genvsdisc.tables.columns.labels import read_groups, read_labels
from genvsdisc.tables.columns.samples import Samples, read_samples
from genvsdisc.tables.columns.sparse_features import take_sparse_logs, without_dropped
from genvsdisc.tables.io.files import naming
from genvsdisc.tables.table import WARNING, Table, sort_out
from genvsdisc.tables.words import counted, listing


def read_table(options: TableOptions) -> Table:
    """Read the table. The result, notes included, depends on the files' content and not on their names."""
    said: list[str] = []
    samples = read_samples(options, said)
    with naming(options.samples or options.path):
        kept, y, classes = read_labels(samples.described, samples.label, options, said)
        samples = samples._replace(grid=samples.grid.keeping(kept), described=samples.described.keeping(kept))
        subjects = None if samples.group is None else read_groups(samples.described, samples.group, said)
    with naming(options.path):
        read = _dense if samples.sparse is None and options.text is None else _sparse
        table = read(samples, y, classes, subjects, options, said)
    groups = group_copies(table.X, y, subjects, said)
    notes, warnings = sort_out(said)
    return replace(
        table,
        groups=groups,
        copies_only=subjects is None and groups is not None,
        notes=[_overview(table, samples.described.title(samples.label)), *notes, *_content(table, options)],
        warnings=warnings,
        row_names=table.row_names if samples.names is None else samples.described.texts(samples.names),
        described=_described(samples, options),
    )


def _dense(
    samples: Samples, y: Ints, classes: list[str], subjects: Ints | None, options: TableOptions, said: list[str]
) -> Table:
    grid = samples.grid
    features = read_features(grid, samples.reserved, options.model_copy(update={"drop": samples.drop}), said)
    said[:0] = [WARNING + doubt for doubt in doubts(features, y, subjects, options)]
    if options.log:
        take_logs(features, options.log_offset, said)
    names, positions = distinct_names(grid, features.columns, said), grid.column_places[features.columns]
    identifiers = (j for j, kind in sorted(features.left_out.items()) if kind.startswith(("identifiers", "the index")))
    row_names = next(map(grid.texts, identifiers), None)
    return Table(features.X, y, names, classes, features.levels, positions, row_names=row_names)


def _sparse(
    samples: Samples, y: Ints, classes: list[str], subjects: Ints | None, options: TableOptions, said: list[str]
) -> Table:
    grid = samples.grid
    if samples.sparse is not None:
        X, names, drop = samples.sparse.X, samples.sparse.feature_names, samples.drop
        X = X if np.array_equal(grid.rows, np.arange(X.shape[0])) else X[grid.rows]
    else:
        if (column := grid.find(str(options.text), "--text")) in samples.reserved:
            raise InputError(f"--text names {grid.title(column)!r}, which has another use. Name the documents' column.")
        X, names = read_documents(grid, column, said)
        drop = [name for name in samples.drop if name not in grid.names]
        if others := [grid.title(j) for j in range(len(grid.names)) if j != column and j not in samples.reserved]:
            said.append(f"Beside the words, no column is a feature: {listing(others)}.")
    X, names, columns = without_dropped(X, names, drop, said)
    if options.log:
        take_sparse_logs(X, options.log_offset, said)
    return Table(X, y, names, classes, positions=np.array(columns) + 1)


def _described(samples: Samples, options: TableOptions) -> dict[str, list[str]]:
    """The columns that say something of the samples, and are no features."""
    grid, skipped = samples.described, {samples.label, samples.names}
    if grid.names is samples.grid.names and samples.sparse is None:
        if options.text is None:
            return {}
        skipped.add(grid.find(options.text, "--text"))
    return {grid.title(j): grid.texts(j) for j in range(len(grid.names)) if j not in skipped}


def _overview(table: Table, label: str) -> str:
    classes = ", ".join(f"{name!r} ({count:,})" for name, count in table.class_counts.items())
    size = f"{counted(len(table.y), 'sample')} and {counted(len(table.feature_names), 'feature')}"
    return f"Read {size}. The classes in {label!r} are {classes}."


def _content(table: Table, options: TableOptions) -> list[str]:
    X, names = table.X, np.array(table.feature_names, dtype=object)
    notes = []
    if table.levels:
        notes.append(f"Read as categories: {listing(names[list(table.levels)])}.")
    if isinstance(X, np.ndarray):
        lowest, highest = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
        if (absent := np.isnan(X)).any():
            where = listing(names[absent.any(axis=0)])
            notes.append(f"{counted(int(absent.sum()), 'missing value')}, in {where}; no row was left out for that.")
    else:
        lowest, highest = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
        notes.append(f"The table is kept sparse: {100 * X.nnz / X.shape[0] / X.shape[1]:.2g}% of it is not zero.")
    if (constant := ~(highest > lowest)).any():
        notes.append(f"{counted(int(constant.sum()), 'constant feature')}, of no weight: {listing(names[constant])}.")
    if not options.log and len(names) > 10 and not (lowest < 0).any() and (highest > 1000).mean() > 0.2:
        notes.append("The values look like counts or intensities, which usually call for --log.")
    return notes
