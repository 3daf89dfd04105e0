"""Joining a table to its sample sheet by name, whichever way round the table lies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.grid import Grid, naming, read_grid
from genvsdisc.tables.words import counted, find_name, listing, name_key

# What htseq-count, STAR and spreadsheets put among the genes.
_SUMMARY = re.compile(r"__\w+|n_(unmapped|multimapping|nofeature|ambiguous)|(grand )?totals?:?|sum")
_ALIGNMENT = re.compile(r"([._]?Aligned.*|[._](sorted|markdup|dedup)\b.*)?\.(bam|sam|cram)$")
_ANNOTATION = {"chr", "start", "end", "strand", "length", "description", "gene_name", "symbol", "gene_symbol"}


class SampleSheet:
    """The sheet's rows, found by identifier. ``column`` is where the identifiers are."""

    def __init__(self, path: str, options: TableOptions, notes: list[str]) -> None:
        own: list[str] = []
        settings = TableOptions(path=path, label=options.label, comment=options.comment)
        with naming(path):
            try:
                grid = read_grid(path, settings, own, label=options.label)
            except InputError:
                if options.encoding is None:
                    raise
                settings = settings.model_copy(update={"encoding": options.encoding})
                grid = read_grid(path, settings, own, label=options.label)
            self.label = grid.find(options.label, "--label")
            self.group = None if options.group is None else grid.find(options.group, "--group")
            self.column = int(_numbered_by_r(grid) and self.label > 1)
            if self.label == self.column:
                raise InputError("the first column of a sample sheet holds the identifiers, not the label. Move it.")
            self.grid = grid.keeping([bool(text) for text in grid.texts(self.column)])
            self.identifiers = self.grid.texts(self.column)
            _refuse_repeats(self.identifiers, self.grid)
        notes += [f"Sample sheet: {note[0].lower()}{note[1:]}" for note in own]
        if unnamed := len(grid.rows) - len(self.grid.rows):
            notes.append(f"Sample sheet: left out {counted(unnamed, 'row')} with no identifier.")
        if unused := [grid.title(j) for j in range(len(grid.names)) if j not in (self.column, self.label, self.group)]:
            notes.append(f"Sample sheet: these columns are not used: {listing(unused)}.")
        self._exact = {identifier: row for row, identifier in enumerate(self.identifiers)}
        self._alike = defaultdict(list)
        for identifier, row in self._exact.items():
            for spelling in {_file_stem(identifier), _r_name(identifier)}:
                self._alike[spelling].append(row)

    def rows_of(self, names: Iterable[str]) -> list[int | None]:
        """Each name's row: as written, or else as featureCounts or R would have rewritten one identifier."""
        return [self._row_of(name.strip()) for name in names]

    def count(self, names: Iterable[str]) -> int:
        return len(set(self.rows_of(names)) - {None})

    def _row_of(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        rows = self._alike.get(_file_stem(name), [])
        return rows[0] if len(rows) == 1 else None


def join(grid: Grid, sheet: SampleSheet, options: TableOptions, notes: list[str]) -> tuple[Grid, Grid, set[int]]:
    """The table with samples in rows, the sheet's rows in the same order, and the table's column of identifiers."""
    column = _identifier_column(grid, sheet, options)
    across, down = sheet.count(grid.names), sheet.count(grid.texts(column))
    layout = options.features_in or _layout(across, down, grid, sheet, column)
    if (across if layout == "rows" else down) < 2:
        raise InputError(f"with features in {layout}, the sample sheet names none of the samples. See --features-in.")
    if layout == "rows":
        notes.append(f"Features are in rows, named by {grid.title(column)!r}; samples were joined by name.")
        names = grid.names
        grid, reserved = _turn(grid, column, notes)
        known = {column} | {j for j, name in enumerate(names) if name_key(name) in _ANNOTATION}
    else:
        notes.append(f"Samples are in rows, and were joined by the names in {grid.title(column)!r}.")
        names, reserved, known = grid.texts(column), {column}, set()
    own = {name_key(name) for name in (options.label, options.group) if name}
    if copies := [j for j, name in enumerate(grid.names) if name_key(name) in own and j not in reserved]:
        notes.append(f"The sample sheet was used in place of the table's own {listing(map(grid.title, copies))}.")
        reserved |= set(copies)
    rows = sheet.rows_of(names)
    if layout == "rows":
        dropped = {j for name in options.drop for j in find_name(name, names)} - {column}
        if dropped:
            notes.append(f"Dropped as asked: the columns {listing(names[j] for j in sorted(dropped))}.")
        rows = [None if j == column or j in dropped else row for j, row in enumerate(rows)]
        known |= dropped
    matched = [row is not None for row in rows]
    found = [row for row in rows if row is not None]
    grid = grid.keeping(matched)
    _refuse_repeats([sheet.identifiers[row] for row in found], grid)
    _note_unmatched(names, rows, known, sheet, notes)
    return grid, replace(sheet.grid, rows=sheet.grid.rows[found]), reserved


def _identifier_column(grid: Grid, sheet: SampleSheet, options: TableOptions) -> int:
    """The column that names the rows, be they samples or features."""
    if options.id_column is not None:
        return grid.find(options.id_column, "--id-column")
    free = [j for j, row in enumerate(sheet.rows_of(grid.names)) if row is None or j == 0]
    # pandas stores a Parquet file's index last.
    ends = [j for j in (0, 1, len(grid.names) - 1) if j in free]
    if sheet.count(grid.names) < 2:
        named = [j for j in free if name_key(grid.names[j]) == name_key(sheet.grid.names[sheet.column])]
        return max([*named, *ends], key=lambda j: sheet.count(grid.texts(j)))
    if sheet.rows_of(grid.names[:1]) != [None] and len(ends) > 1:
        return ends[1]
    return 1 if 1 in free and _numbered_by_r(grid) else 0


def _layout(across: int, down: int, grid: Grid, sheet: SampleSheet, column: int) -> str:
    if max(across, down) < 2:
        raise InputError(
            f"the sample sheet's identifiers ({listing(sheet.identifiers[:3])}) match neither the column names "
            f"({listing(grid.names[:4])}) nor the row names ({listing(grid.texts(column)[:3])}). "
            "Make the names agree, or point to them with --id-column or --header-line."
        )
    if 2 * min(across, down) >= max(across, down):
        raise InputError(
            f"the sample sheet's identifiers match both {across} column names and {down} row names. "
            "Say which are the features with --features-in rows or --features-in columns."
        )
    return "rows" if across > down else "columns"


def _turn(grid: Grid, column: int, notes: list[str]) -> tuple[Grid, set[int]]:
    names = grid.texts(column)
    summaries = {j for j, name in enumerate(names) if _SUMMARY.fullmatch(name_key(name))}
    if summaries:
        notes.append(f"Left out as summaries, not features: {listing(names[j] for j in sorted(summaries))}.")
    rows = np.arange(len(grid.names))
    return Grid(names, grid.cells.T, rows, grid.column_places, grid.row_places, grid.delimiter, turned=True), summaries


def _note_unmatched(
    names: list[str], rows: list[int | None], known: set[int], sheet: SampleSheet, notes: list[str]
) -> None:
    pairs = list(enumerate(zip(names, rows, strict=True)))
    if renamed := [
        (name, sheet.identifiers[row]) for _, (name, row) in pairs if row is not None and name != sheet.identifiers[row]
    ]:
        notes.append(
            f"Matched {counted(len(renamed), 'rewritten name')}, such as {renamed[0][0]!r} for {renamed[0][1]!r}."
        )
    if annotation := [
        name for index, (name, row) in pairs if row is None and index in known and name_key(name) in _ANNOTATION
    ]:
        notes.append(f"Left out as annotation: {listing(annotation)}.")
    if extra := [name for index, (name, row) in pairs if row is None and index not in known]:
        notes.append(f"Warning: left out because the sample sheet does not name them: {listing(extra)}.")
    found = set(rows)
    if absent := [identifier for row, identifier in enumerate(sheet.identifiers) if row not in found]:
        notes.append(f"Warning: in the sample sheet but not in the table: {listing(absent)}.")


def _refuse_repeats(identifiers: list[str], grid: Grid) -> None:
    for identifier, count in Counter(identifiers).items():
        if count > 1:
            places = [grid.row_place(i) for i, other in enumerate(identifiers) if other == identifier]
            raise InputError(
                f"the sample {identifier!r} appears more than once, at {' and '.join(places[:2])}. Give each sample "
                "its own name; --group keeps one subject's samples together."
            )


def _numbered_by_r(grid: Grid) -> bool:
    """Whether the first column is only the row numbers that R and pandas add, before a column of names."""
    count = len(grid.rows)
    numbered = grid.texts(0) in ([str(i) for i in range(start, start + count)] for start in (0, 1))
    if grid.names[0] or len(grid.names) < 3 or not numbered:
        return False
    names = grid.texts(1)
    return len(set(names)) > count / 2 and not all(re.fullmatch(r"[-+\d.,e]*", name) for name in names)


def _file_stem(name: str) -> str:
    return _ALIGNMENT.sub("", re.split(r"[/\\]", name)[-1]) if name.endswith((".bam", ".sam", ".cram")) else name


def _r_name(name: str) -> str:
    """What R's ``make.names`` makes of a name."""
    return ("" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X") + re.sub(r"[^\w.]", ".", name)
