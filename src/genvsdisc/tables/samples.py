"""Putting the samples in rows, beside the columns that describe them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import OTHER, can_name_rows, named_like_identifier, read_number
from genvsdisc.tables.files import read_grid
from genvsdisc.tables.formats import columns_grid, read_matrix
from genvsdisc.tables.grid import ANNOTATION, INDEX, Grid, naming
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.sample_sheet import (
    ANNOTATION_NAME,
    Key,
    SampleSheet,
    find_samples,
    join,
    label_and_group,
    read_sheet,
)
from genvsdisc.tables.table import Template
from genvsdisc.tables.words import feature_key, find_name, listing, means_missing, name_key, require_name, split_mark

# What htseq-count, STAR and spreadsheets put among the genes.
_SUMMARY = re.compile(r"__\w+|n_(unmapped|multimapping|nofeature|ambiguous)|(grand )?totals?:?|sum")
_NO_LABEL = -1
_LOOKED_AT = 50


class Samples(NamedTuple):
    """A table's samples in rows. ``label`` and ``group`` are columns of ``described``, which may be ``grid`` itself.

    The ``reserved`` columns of ``grid`` are no features, and ``drop`` is what is left of --drop for the features.
    ``names`` is the column of ``described`` that identifies the rows.
    """

    grid: Grid
    described: Grid
    label: int
    group: int | None
    reserved: set[int]
    drop: list[str]
    names: int | None

    @property
    def plain(self) -> bool:
        """Whether one grid holds both the features and the classes."""
        return self.described.names is self.grid.names

    def check_names(self, options: TableOptions, known: Sequence[str] = ()) -> None:
        """Refuse a column that a flag names, unless the files have it or it is among the ``known`` ones."""
        names = [*self.grid.names, *self.described.names, *known]
        marked = [column for column, _ in map(split_mark, options.missing) if column is not None]
        for flag, wanted in {"missing": marked, "numeric": options.numeric, "categorical": options.categorical}.items():
            for name in wanted:
                require_name(name, names, "column", f"--{flag}")

    def keeping(self, kept: Sequence[bool]) -> "Samples":
        return self._replace(grid=self.grid.keeping(kept), described=self.described.keeping(kept))

    def column(self, name: str, flag: str) -> tuple[Grid, int]:
        """Return a column that says something of the samples: the sample sheet's, or else the table's."""
        own = not (self.grid.sparse or find_name(name, self.described.names)) and find_name(name, self.grid.names)
        grid = self.grid if own else self.described
        return grid, grid.find(name, flag)


def read_samples(options: TableOptions, notes: list[str]) -> Samples:
    group = options.paired or (None if options.group == "none" else options.group)
    options = options.model_copy(update={"group": group})
    with naming(options.path):
        matrix = read_matrix(options, notes)
    if matrix is not None:
        return _of_matrix(*matrix, options, notes)
    if options.samples is None:
        with naming(options.path):
            return _with_own_labels(read_grid(options.path, options, notes), options, notes)
    with naming(options.samples):
        sheet = SampleSheet(options.samples, options, notes)
    with naming(options.path):
        grid = read_grid(options.path, options, notes, sheet.named_in)
        _id_column(grid, options)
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
        notes.append(f"The sample sheet was used in place of the table's own {grid.titles(twins)}.")
    return Samples(grid, described, sheet.label, sheet.group, reserved | set(twins), drop, key.column)


def _id_column(grid: Grid, options: TableOptions) -> int | None:
    return None if options.id_column is None else grid.find(options.id_column, "--id-column")


def _of_matrix(grid: Grid, described: Grid, options: TableOptions, notes: list[str]) -> Samples:
    """Take the classes from a sample sheet, or else from the matrix's own columns of description."""
    with naming(options.path):
        if options.text is not None:
            raise InputError("--text is for a table with a column of documents, and this is a matrix. Leave it out.")
        grid, column = sparse_or_dense(grid, options), _id_column(described, options) or 0
        if options.samples is None:
            if len(described.names) == 1:
                raise InputError("the file holds no classes. Give the samples' names and classes with --samples.")
            return Samples(grid, described, *label_and_group(described, options), set(), options.drop, column)
    with naming(options.samples):
        sheet, names = SampleSheet(options.samples, options, notes), described.texts(column)
        key = sheet.key_for(columns_grid([described.names[column]], [names], len(names), {}), options, notes)
        if key.count(names) < 2:
            raise InputError(
                f"no column holds the samples' names, such as {listing(names[:3])}. The first has "
                f"{listing(key.identifiers[:3])}. Make the names agree."
            )
    with naming(options.path):
        return Samples(*join(grid, names, key, notes), sheet.label, sheet.group, set(), options.drop, key.column)


def sparse_or_dense(grid: Grid, options: TableOptions) -> Grid:
    """Return a matrix as a dense grid if it has categories, missing values, or an infinity to refuse by its place."""
    if not grid.sparse or options.categorical or not np.isfinite(grid.numbers.data).all():
        return grid.dense()
    for column, mark in map(split_mark, options.missing):
        with suppress(ValueError):
            if column != options.label and (
                float(mark) == 0 or np.isclose(grid.numbers.data, float(mark), atol=0).any()
            ):
                return grid.dense()
    return grid


def _with_own_labels(grid: Grid, options: TableOptions, notes: list[str]) -> Samples:
    column = _id_column(grid, options)
    drop, listed = options.drop, [name for name, kind in grid.kinds.items() if kind == ANNOTATION]
    in_a_row = not find_name(options.label, grid.names) and len(find_name(options.label, grid.texts(column or 0))) == 1
    if options.features_in == "rows" or (options.features_in is None and in_a_row):
        (grid, _, drop), column = _turn(grid, column or 0, options, notes), None
    elif column is not None:
        notes.append(f"{grid.title(column)!r} holds identifiers, and is not a feature.")
    try:
        label, group = label_and_group(grid, options)
    except InputError as error:
        if find_name(options.label, grid.names):
            raise
        raise InputError(
            f"{error} {f'The samples are described by {listing(listed)}. ' if listed else ''}{notes[0]} If that is "
            "wrong, set --delimiter, --header-line or --encoding. If features are in rows, give the labels in a row "
            "of the table, or in a sheet with --samples."
        ) from None
    return Samples(grid, grid, label, group, {j for j in (label, group, column) if j is not None}, drop, column)


def _turn(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> tuple[Grid, list[str], list[str]]:
    """Return the grid with its samples in rows, their names, and the names in --drop that are not theirs."""
    notes.append(f"Features are in rows, named by {grid.title(column)!r}.")
    dropped = grid.find_all(options.drop) - {column}
    if dropped:
        notes.append(f"Dropped as asked: the columns {grid.titles(sorted(dropped))}.")
    kept = [j != column and j not in dropped for j in range(len(grid.names))]
    turned = grid.turn(column).keeping(kept)
    summaries = {name: "summaries" for name in turned.names if _SUMMARY.fullmatch(name_key(name))}
    drop = [name for name in options.drop if not find_name(name, grid.names)]
    return replace(turned, kinds={**grid.kinds, **summaries}), [grid.names[j] for j in turned.rows], drop


def read_unlabelled(options: TableOptions, template: Template, notes: list[str], grid: Grid | None = None) -> Samples:
    """Return the rows of the file at ``options.path``, or those of ``grid`` if it is given."""
    names = [template.design.text] if template.design.text else template.feature_names
    features = {feature_key(name) for name in chain(names, *template.aliases)}

    def known(texts: list[str]) -> int:
        return len(features.intersection(map(feature_key, texts)))

    with naming(options.path):
        if grid is None and (matrix := read_matrix(options, notes)) is not None:
            samples = Samples(*matrix, _NO_LABEL, None, set(), [], _id_column(matrix[1], options) or 0)
        else:
            grid = grid or read_grid(options.path, options, notes, lambda record: known(record.filled), every_row=True)
            wanted = options.id_column or template.design.identifier
            given = options.id_column or (wanted and find_name(wanted, grid.names))
            named = grid.find(str(wanted), "--id-column") if given else None
            # pandas stores a Parquet file's index last.
            ends = {0, min(1, len(grid.names) - 1), len(grid.names) - 1} if named is None else {named}
            down, column = max((known(grid.texts(j)), -j) for j in ends)
            in_rows = not template.design.text and down > max(known(grid.names), len(names) / 2)
            if options.features_in == "rows" or (options.features_in is None and in_rows):
                samples = _turned(grid, -column, options, notes)
            else:
                named = identifier_column(grid, {*names, options.label}) if named is None else named
                samples = _without_padding(Samples(grid, grid, _NO_LABEL, None, set(), [], named), options)
    return samples if options.samples is None else _with_sheet(samples, options, notes)


def identifier_column(grid: Grid, others: Collection[str]) -> int | None:
    """Return the column that is named like an identifier or holds distinct values, leaving out the ``others``."""
    taken = set(map(name_key, others))

    def merit(j: int) -> int:
        name = grid.names[j]
        named = named_like_identifier(name) or not name or grid.kinds.get(name) == INDEX
        texts = list(filter(None, grid.texts(j)))
        distinct = len(set(texts)) == len(texts) > len(grid.rows) / 2 and (named or j == 0 or _words(texts))
        return 2 * named + distinct if texts and can_name_rows(name, texts) else 0

    free = [j for j, name in enumerate(grid.names) if name_key(name) not in taken][:_LOOKED_AT]
    return max(filter(merit, free), key=merit, default=None)


def _without_padding(samples: Samples, options: TableOptions) -> Samples:
    """Remove the empty rows that a spreadsheet leaves at the end, where rows have names."""
    if samples.names is None or all(samples.grid.texts(samples.names)):
        return samples
    filled = np.any([list(map(bool, samples.grid.texts(j))) for j in range(len(samples.grid.names))], axis=0)
    return samples.keeping((filled if options.samples else filled[::-1].cumsum()[::-1] > 0).tolist())


def _turned(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> Samples:
    """Return each column as a sample, but for ``column``, which names the features, and for annotation."""
    left_out = {column, *grid.find_all(options.drop)}
    kept = [
        j for j, name in enumerate(grid.names) if j not in left_out and not ANNOTATION_NAME.fullmatch(name_key(name))
    ]
    if worded := [j for j in kept if _words(grid.texts(j), grid.missing_marks(j, options.missing))]:
        notes.append(f"Warning: columns of words are no samples, and got no prediction: {grid.titles(worded)}.")
    turned = replace(grid.turn(column), rows=np.setdiff1d(kept, worded))
    if not len(turned.rows):
        raise InputError("the features are in rows, and no column of numbers stands beside them. Check --delimiter.")
    described = replace(turned, names=["sample"], cells=np.array(grid.names, grid.cells.dtype)[:, None], numbers=None)
    return Samples(turned, described, _NO_LABEL, None, set(), [], 0)


def _words(texts: list[str], marks: Sequence[str] = ()) -> bool:
    """Return whether nearly all of a column's first values are words. Missing and censored values are neither."""
    given = (text.lstrip("<>≤≥= ") for text in texts if not means_missing(text, marks, among_numbers=True))
    words = [all(read_number(text, mark) is None for mark in OTHER) for text in islice(given, _LOOKED_AT)]
    return sum(words) > 0.9 * len(words)


def _with_sheet(samples: Samples, options: TableOptions, notes: list[str]) -> Samples:
    assert options.samples is not None
    with naming(options.samples):
        if samples.names is None:
            raise InputError("the table has no column of names to join this sheet by. Name one with --id-column.")
        names = samples.described.texts(samples.names)
        sheet = read_sheet(options.samples, options, [])
        key = max((Key(sheet, j) for j in range(len(sheet.names))), key=lambda key: key.count(names))
        if lacking := [name for name, row in zip(names, key.rows_of(names), strict=True) if row is None]:
            raise InputError(f"the sample sheet does not name {listing(lacking)}. Add a row for each.")
        if len(set(key.identifiers)) < len(key.identifiers):
            raise InputError(f"a sample appears more than once in {key.title!r}. Give each one row.")
        _, described = join(samples.grid, names, key, notes)
    return samples._replace(described=described, names=key.column)
