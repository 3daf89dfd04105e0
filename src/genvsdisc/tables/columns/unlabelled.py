"""Putting new samples in rows. They have no label to go by, but their features are known."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.identifiers import can_name_rows, named_like_identifier
from genvsdisc.tables.columns.numerals import OTHER, read_number
from genvsdisc.tables.columns.sample_sheet import ANNOTATION_NAME, Key, join
from genvsdisc.tables.columns.samples import Samples
from genvsdisc.tables.io.files import naming, read_grid
from genvsdisc.tables.io.grid import INDEX, Grid
from genvsdisc.tables.io.matrices import read_matrix
from genvsdisc.tables.table import Template
from genvsdisc.tables.words import feature_key, find_name, listing, means_missing, name_key

_NO_LABEL = -1
_LOOKED_AT = 50


def read_unlabelled(options: TableOptions, template: Template, notes: list[str], grid: Grid | None = None) -> Samples:
    """The rows of the file at ``options.path``, or those of ``grid`` if it is given."""
    names = [template.design.text] if template.design.text else template.feature_names
    features = {feature_key(name) for name in chain(names, *template.aliases)}

    def known(texts: list[str]) -> int:
        return len(features.intersection(map(feature_key, texts)))

    with naming(options.path):
        if grid is None and (matrix := read_matrix(options, notes)) is not None:
            grid = matrix.rows
            column = 0 if options.id_column is None else grid.find(options.id_column, "--id-column")
            samples = Samples(grid, grid, _NO_LABEL, None, set(), [], column, matrix)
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
    """The column that is named like an identifier or holds different values, among those that are not ``others``."""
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
    """Where rows have names, the empty ones that a spreadsheet leaves at the end are no samples."""
    if samples.names is None or all(samples.grid.texts(samples.names)):
        return samples
    filled = np.any([list(map(bool, samples.grid.texts(j))) for j in range(len(samples.grid.names))], axis=0)
    return samples.keeping((filled if options.samples else filled[::-1].cumsum()[::-1] > 0).tolist())


def _turned(grid: Grid, column: int, options: TableOptions, notes: list[str]) -> Samples:
    """Each column is a sample, but for ``column``, which names the features, and for annotation."""
    kept = [
        j != column and not ANNOTATION_NAME.fullmatch(name_key(name)) and not find_name(name, options.drop)
        for j, name in enumerate(grid.names)
    ]
    if worded := [
        j for j in range(len(kept)) if kept[j] and _words(grid.texts(j), grid.missing_marks(j, options.missing))
    ]:
        notes.append(
            f"Warning: columns of words are no samples, and got no prediction: {listing(map(grid.title, worded))}."
        )
    turned = grid.turn(column).keeping([keep and j not in worded for j, keep in enumerate(kept)])
    if not len(turned.rows):
        raise InputError("the features are in rows, and no column of numbers stands beside them. Check --delimiter.")
    names = grid.cells[:1].T.copy()
    names[:, 0] = grid.names
    described = replace(turned, names=["sample"], cells=names, numbers=None)
    return Samples(turned, described, _NO_LABEL, None, set(), [], 0)


def _words(texts: list[str], marks: Sequence[str] = ()) -> bool:
    """Whether nearly all of a column's first values are words. Missing and censored values are neither."""
    given = (text.lstrip("<>≤≥= ") for text in texts if not means_missing(text, marks, among_numbers=True))
    words = [all(read_number(text, mark) is None for mark in OTHER) for text in islice(given, _LOOKED_AT)]
    return sum(words) > 0.9 * len(words)


def _with_sheet(samples: Samples, options: TableOptions, notes: list[str]) -> Samples:
    assert options.samples is not None
    with naming(options.samples):
        if samples.names is None:
            raise InputError("the table has no column of names to join this sheet by. Name one with --id-column.")
        names = samples.described.texts(samples.names)
        settings = options.model_copy(update={"sheet": None, "delimiter": None, "header_line": None})
        sheet = read_grid(options.samples, settings, [])
        key = max((Key(sheet, j) for j in range(len(sheet.names))), key=lambda key: key.count(names))
        if lacking := [name for name, row in zip(names, key.rows_of(names), strict=True) if row is None]:
            raise InputError(f"the sample sheet does not name {listing(lacking)}. Add a row for each.")
        if len(set(key.identifiers)) < len(key.identifiers):
            raise InputError(f"a sample appears more than once in {key.title!r}. Give each one row.")
        _, described = join(samples.grid, names, key, notes)
    return samples._replace(described=described, names=key.column)
