"""Putting new samples in rows. They have no label to go by, but their features are known."""

from collections.abc import Collection
from dataclasses import replace

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.identifiers import named_like_identifier
from genvsdisc.tables.columns.numerals import OTHER, read_number
from genvsdisc.tables.columns.sample_sheet import ANNOTATION_NAME, Key, join
from genvsdisc.tables.columns.samples import Samples
from genvsdisc.tables.io.files import naming, read_grid
from genvsdisc.tables.io.grid import INDEX, Grid
from genvsdisc.tables.io.matrices import read_matrix
from genvsdisc.tables.words import listing, name_key

_NO_LABEL = -1
_LOOKED_AT = 50


def read_unlabelled(options: TableOptions, features: set[str], notes: list[str]) -> Samples:
    with naming(options.path):
        if (matrix := read_matrix(options, notes)) is not None:
            grid = matrix.rows
            column = 0 if options.id_column is None else grid.find(options.id_column, "--id-column")
            samples = Samples(grid, grid, _NO_LABEL, None, set(), [], column, matrix)
        else:
            grid = read_grid(options.path, options, notes, lambda record: len(features.intersection(record.filled)))
            samples = _in_rows(grid, features, options)
    return samples if options.samples is None else _with_sheet(samples, options, notes)


def identifier_column(grid: Grid, others: Collection[str]) -> int | None:
    """The column that is named like an identifier or holds different values, among those that are not ``others``."""
    taken = set(map(name_key, others))

    def merit(j: int) -> int:
        name = grid.names[j]
        named = named_like_identifier(name) or not name or grid.kinds.get(name) == INDEX
        return 2 * named + (len(set(grid.texts(j))) == len(grid.rows) and (named or j == 0 or _words(grid.texts(j))))

    free = [j for j, name in enumerate(grid.names) if name_key(name) not in taken][:_LOOKED_AT]
    return max(filter(merit, free), key=merit, default=None)


def _in_rows(grid: Grid, features: set[str], options: TableOptions) -> Samples:
    named = None if options.id_column is None else grid.find(options.id_column, "--id-column")
    # pandas stores a Parquet file's index last.
    ends = {0, min(1, len(grid.names) - 1), len(grid.names) - 1} if named is None else {named}
    down, column = max((len(features.intersection(grid.texts(j))), -j) for j in ends)
    if down <= max(len(features.intersection(grid.names)), len(features) / 2):
        named = identifier_column(grid, {*features, options.label}) if named is None else named
        return Samples(grid, grid, _NO_LABEL, None, set(), [], named)
    kept = [
        j != -column and not ANNOTATION_NAME.fullmatch(name_key(name)) and not _words(grid.texts(j)[:_LOOKED_AT])
        for j, name in enumerate(grid.names)
    ]
    turned = grid.turn(-column).keeping(kept)
    if not len(turned.rows):
        raise InputError("the features are in rows, and no column of numbers stands beside them. Check --delimiter.")
    names = grid.cells[:1].T.copy()
    names[:, 0] = grid.names
    described = replace(turned, names=["sample"], cells=names, numbers=None)
    return Samples(turned, described, _NO_LABEL, None, set(), [], 0)


def _words(texts: list[str]) -> bool:
    given = [text for text in texts if text]
    return 2 * sum(all(read_number(text, mark) is None for mark in OTHER) for text in given) > len(given)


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
