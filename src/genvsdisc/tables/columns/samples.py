"""Putting the samples in rows, beside the columns that hold their classes and subjects."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.sample_sheet import SampleSheet, find_samples, join
from genvsdisc.tables.columns.sparse_features import stays_sparse
from genvsdisc.tables.io.files import naming, read_grid
from genvsdisc.tables.io.grid import ANNOTATION, Grid
from genvsdisc.tables.io.matrices import Matrix, read_matrix
from genvsdisc.tables.words import find_name, listing, name_key, require_name, split_mark

# What htseq-count, STAR and spreadsheets put among the genes.
_SUMMARY = re.compile(r"__\w+|n_(unmapped|multimapping|nofeature|ambiguous)|(grand )?totals?:?|sum")


class Samples(NamedTuple):
    """``label`` and ``group`` are columns of ``described``, which has the rows of ``grid`` and may be ``grid``.

    The ``reserved`` columns of ``grid`` are no features, and ``drop`` is what is left of --drop for the features.
    ``names`` is the column of ``described`` that identifies the rows. If the features are in a ``sparse`` matrix,
    ``grid`` only says which of its rows are in use.
    """

    grid: Grid
    described: Grid
    label: int
    group: int | None
    reserved: set[int]
    drop: list[str]
    names: int | None
    sparse: Matrix | None = None

    @property
    def plain(self) -> bool:
        """Whether one grid holds both the features and the classes."""
        return self.described.names is self.grid.names and self.sparse is None

    def check_names(self, options: TableOptions, known: Sequence[str] = ()) -> None:
        """Refuse a column that a flag names, unless the files have it or it is among the ``known`` ones."""
        names = [*self.grid.names, *self.described.names, *(self.sparse.feature_names if self.sparse else ()), *known]
        marked = [column for column, _ in map(split_mark, options.missing) if column is not None]
        for flag, wanted in {"missing": marked, "numeric": options.numeric, "categorical": options.categorical}.items():
            for name in wanted:
                require_name(name, names, "column", f"--{flag}")

    def keeping(self, kept: Sequence[bool]) -> "Samples":
        return self._replace(grid=self.grid.keeping(kept), described=self.described.keeping(kept))

    def column(self, name: str, flag: str) -> tuple[Grid, int]:
        """A column that says something of the samples: the sample sheet's, or else the table's."""
        own = not find_name(name, self.described.names) and find_name(name, self.grid.names)
        grid = self.grid if own else self.described
        return grid, grid.find(name, flag)


def read_samples(options: TableOptions, notes: list[str]) -> Samples:
    group = options.paired or (None if options.group == "none" else options.group)
    options = options.model_copy(update={"group": group})
    with naming(options.path):
        matrix = read_matrix(options, notes)
    if matrix is not None:
        return _of_matrix(matrix, options, notes)
    if options.samples is None:
        with naming(options.path):
            return _with_own_labels(read_grid(options.path, options, notes), options, notes)
    with naming(options.samples):
        sheet = SampleSheet(options.samples, options, notes)
    with naming(options.path):
        grid = read_grid(options.path, options, notes, sheet.named_in)
        if options.id_column is not None:
            grid.find(options.id_column, "--id-column")
    with naming(options.samples):
        key = sheet.key_for(grid, options, notes)
    with naming(options.path):
        column, features_in_rows = find_samples(grid, key, options)
        names, drop, reserved = grid.texts(column), options.drop, {column}
        if features_in_rows:
            (grid, names, drop), reserved = _turn(grid, column, options, notes), set()
        grid, described = join(grid, names, key, notes)
    own = {name_key(name) for name in (options.label, options.group) if name}
    if twins := [j for j, name in enumerate(grid.names) if name_key(name) in own and j not in reserved]:
        notes.append(f"The sample sheet was used in place of the table's own {listing(map(grid.title, twins))}.")
    return Samples(grid, described, sheet.label, sheet.group, reserved | set(twins), drop, key.column)


def _of_matrix(matrix: Matrix, options: TableOptions, notes: list[str]) -> Samples:
    """The classes are in a sample sheet, or else among the matrix's own columns of description."""
    rows = described = matrix.rows
    with naming(options.path):
        if options.text is not None:
            raise InputError("--text is for a table with a column of documents, and this is a matrix. Leave it out.")
        names = 0 if options.id_column is None else rows.find(options.id_column, "--id-column")
        if options.samples is None:
            if len(rows.names) == 1:
                raise InputError("the file holds no classes. Give the samples' names and classes with --samples.")
            label = rows.find(options.label, "--label")
            group = (
                None if options.group is None else rows.find(options.group, "--paired" if options.paired else "--group")
            )
            _refuse_label_as_group(label, group)
    if options.samples is not None:
        with naming(options.samples):
            sheet = SampleSheet(options.samples, options, notes)
            named = replace(rows, names=[rows.names[names]], cells=rows.cells[:, [names]], numbers=None)
            key = sheet.key_for(named, options, notes)
            if key.count(named.texts(0)) < 2:
                raise InputError(
                    f"no column holds the samples' names, such as {listing(named.texts(0)[:3])}. The first has "
                    f"{listing(key.identifiers[:3])}. Make the names agree."
                )
        with naming(options.path):
            rows, described = join(named, named.texts(0), key, notes)
        label, group, names = sheet.label, sheet.group, key.column
    if stays_sparse(matrix.X, options):
        return Samples(rows, described, label, group, set(), options.drop, names, matrix)
    with naming(options.path):
        return Samples(matrix._replace(rows=rows).grid(), described, label, group, set(), options.drop, names)


def _with_own_labels(grid: Grid, options: TableOptions, notes: list[str]) -> Samples:
    column = None if options.id_column is None else grid.find(options.id_column, "--id-column")
    drop, listed = options.drop, [name for name, kind in grid.kinds.items() if kind == ANNOTATION]
    in_a_row = not find_name(options.label, grid.names) and len(find_name(options.label, grid.texts(column or 0))) == 1
    if options.features_in == "rows" or (options.features_in is None and in_a_row):
        (grid, _, drop), column = _turn(grid, column or 0, options, notes), None
    elif column is not None:
        notes.append(f"{grid.title(column)!r} holds identifiers, and is not a feature.")
    try:
        label = grid.find(options.label, "--label")
    except InputError as error:
        if find_name(options.label, grid.names):
            raise
        raise InputError(
            f"{error} {f'The samples are described by {listing(listed)}. ' if listed else ''}{notes[0]} If that is "
            "wrong, set --delimiter, --header-line or --encoding. If features are in rows, give the labels in a row "
            "of the table, or in a sheet with --samples."
        ) from None
    group = None if options.group is None else grid.find(options.group, "--paired" if options.paired else "--group")
    _refuse_label_as_group(label, group)
    return Samples(grid, grid, label, group, {j for j in (label, group, column) if j is not None}, drop, column)


def _refuse_label_as_group(label: int, group: int | None) -> None:
    if group == label:
        raise InputError("--group names the label's column. Name the column of subjects instead.")


def _turn(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> tuple[Grid, list[str], list[str]]:
    """The grid with its samples in rows, their names, and the names in --drop that are not theirs."""
    notes.append(f"Features are in rows, named by {grid.title(column)!r}.")
    dropped = {j for name in options.drop for j in find_name(name, grid.names)} - {column}
    if dropped:
        notes.append(f"Dropped as asked: the columns {listing(map(grid.title, sorted(dropped)))}.")
    kept = [j != column and j not in dropped for j in range(len(grid.names))]
    turned = grid.turn(column).keeping(kept)
    summaries = {name: "summaries" for name in turned.names if _SUMMARY.fullmatch(name_key(name))}
    drop = [name for name in options.drop if not find_name(name, grid.names)]
    return replace(turned, kinds={**grid.kinds, **summaries}), [grid.names[j] for j in turned.rows], drop
