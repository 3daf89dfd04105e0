"""Joining a table to its sample sheet by name, whichever way round the table lies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.files import read_grid
from genvsdisc.tables.grid import Grid
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.records import Record
from genvsdisc.tables.words import counted, find_name, listing, name_key

_FILE_ENDING = re.compile(
    r"(?:[._]?Aligned.*|[._](?:sorted|markdup|dedup)\b.*)?\.(?:bam|sam|cram)$"
    r"|\.(?i:raw|d|dia|wiff|mzml|mzxml|cel|fcs|fastq|fq)(?:\.gz|\.dia)?$"
)
ANNOTATION_NAME = re.compile(
    r"chr|start|end|strand|length|description|symbol|genes?"
    r"|(?:gene|protein|first.protein)[ _.](?:names?|symbol|ids|description)"
)
UNMET = "Warning: in the sample sheet but not in the table: "


def read_sheet(path: str, options: TableOptions, notes: list[str]) -> Grid:
    own: list[str] = []
    grid = read_grid(path, options.model_copy(update=dict.fromkeys(("sheet", "delimiter", "header_line"))), own)
    notes += [f"Sample sheet: {note[0].lower()}{note[1:]}" for note in own]
    return grid


def label_and_group(grid: Grid, options: TableOptions) -> tuple[int, int | None]:
    """Return the columns of the classes and of the subjects."""
    label = grid.find(options.label, "--label")
    group = None if options.group is None else grid.find(options.group, "--paired" if options.paired else "--group")
    if group == label:
        raise InputError("--group names the label's column. Name the column of subjects instead.")
    return label, group


class Key:
    """A column of the sheet, by which its rows are found."""

    def __init__(self, sheet: Grid, column: int) -> None:
        self.column, self.title = column, sheet.title(column)
        self.grid = sheet.keeping([bool(text) for text in sheet.texts(column)])
        self.identifiers = self.grid.texts(column)
        self.numeric = all_numerals(self.identifiers)
        self.exact = {identifier: row for row, identifier in enumerate(self.identifiers)}
        self.alike = defaultdict(list)
        for identifier, row in self.exact.items():
            for spelling in {_file_stem(identifier), _r_name(identifier)}:
                self.alike[spelling].append(row)

    def rows_of(self, names: Iterable[str]) -> list[int | None]:
        """Return each name's row: as written, or else as the path of a file, or as R would have rewritten it."""
        return [self.exact[name] if name in self.exact else self._row_alike(name) for name in names]

    def count(self, names: Iterable[str]) -> int:
        return len(set(self.rows_of(names)) - {None})

    def _row_alike(self, name: str) -> int | None:
        rows = self.alike.get(_file_stem(name), [])
        return rows[0] if len(rows) == 1 else None


class SampleSheet:
    """A sample sheet. Its ``keys`` are the columns that could name the samples, with the usual one first."""

    def __init__(self, path: str, options: TableOptions, notes: list[str]) -> None:
        self.grid = grid = read_sheet(path, options, notes)
        self.label, self.group = label_and_group(grid, options)
        columns = [j for j in range(_numbered_by_r(grid) and self.label > 1, len(grid.names)) if j != self.label]
        if not columns:
            raise InputError("the sample sheet has no column beside the label. Add one with the samples' names.")
        self.keys = [Key(grid, j) for j in columns if j == columns[0] or 2 * len(set(grid.texts(j))) > len(grid.rows)]

    def named_in(self, record: Record) -> int:
        """Return how many samples a line of the table names. A line of data may hold a sheet's ages by chance."""
        names = set(map(_file_stem, record.filled))
        return max(len(names & key.alike.keys()) for key in self.keys if key is self.keys[0] or not key.numeric)

    def key_for(self, grid: Grid, options: TableOptions, notes: list[str]) -> Key:
        """Return the column that names the most samples of the table."""

        def joined(key: Key) -> list[int | None]:
            column = _identifier_column(grid, key, options)
            # Any two columns of whole numbers share some, so numbers must be meant to match.
            meant = key is self.keys[0] or not key.numeric or find_name(key.title, [grid.names[column]])
            ways = [key.rows_of(grid.names), key.rows_of(grid.texts(column) if meant else [])]
            return max(ways, key=lambda rows: len(set(rows) - {None}))

        rows = {key: joined(key) for key in self.keys}
        counts = {key: len(set(found) - {None}) for key, found in rows.items()}
        usual = self.keys[0]
        matching = [key for key in self.keys if counts[key] > 1]
        key = max(matching, key=lambda key: (key is usual or not key.numeric, counts[key]), default=usual)
        rivals = [other.title for other in self.keys if counts[other] == counts[key] and rows[other] != rows[key]]
        if rivals and key is not usual:
            raise InputError(
                f"both {key.title!r} and {rivals[0]!r} name the samples. Make the right one the first column."
            )
        _refuse_repeats(key.identifiers, key.grid)
        if unnamed := len(self.grid.rows) - len(key.grid.rows):
            notes.append(f"Sample sheet: left out {counted(unnamed, 'row')} with no identifier.")
        used = {key.column, self.label, self.group, *self.grid.find_all([*options.adjust, options.split_column])}
        if unused := [j for j in range(len(self.grid.names)) if j not in used]:
            notes.append(f"Sample sheet: these columns are not used: {self.grid.titles(unused)}.")
        return key


def find_samples(grid: Grid, key: Key, options: TableOptions) -> tuple[int, bool]:
    """Return the table's column of names, and whether they are those of features."""
    column = _identifier_column(grid, key, options)
    across, down = key.count(grid.names), key.count(grid.texts(column))
    if max(across, down) < 2:
        raise InputError(
            f"the sample sheet's identifiers ({listing(key.identifiers[:3])}) match neither the column names "
            f"({listing(grid.names[:4])}) nor the row names ({listing(grid.texts(column)[:3])}), and no other of its "
            "columns does. Make the names agree, or point to them with --id-column or --header-line."
        )
    if options.features_in is None and 2 * min(across, down) >= max(across, down):
        raise InputError(
            f"the sample sheet's identifiers match both {across} column names and {down} row names. "
            "Say which are the features with --features-in rows or --features-in columns."
        )
    in_rows = options.features_in == "rows" if options.features_in else across > down
    if (across if in_rows else down) < 2:
        raise InputError(f"with features in {options.features_in}, the sample sheet names none of the samples.")
    return column, in_rows


def join(grid: Grid, names: list[str], key: Key, notes: list[str]) -> tuple[Grid, Grid]:
    """Return the rows of the table whose ``names`` the sheet has, and the sheet's rows in the same order."""
    rows = key.rows_of(names)
    found, matched = [row for row in rows if row is not None], [row is not None for row in rows]
    grid, joined = grid.keeping(matched), [key.identifiers[row] for row in found]
    _refuse_repeats(joined, grid)
    notes.append(f"Samples were joined by their names in the sheet's {key.title!r}.")
    pairs = zip(compress(names, matched), joined, strict=True)
    if renamed := [(name, listed) for name, listed in pairs if listed != name]:
        notes.append(
            f"Matched {counted(len(renamed), 'rewritten name')}, such as {renamed[0][0]!r} for {renamed[0][1]!r}."
        )
    unmatched = [name for name, row in zip(names, rows, strict=True) if row is None]
    if annotation := [name for name in unmatched if grid.turned and ANNOTATION_NAME.fullmatch(name_key(name))]:
        notes.append(f"Left out as annotation: {listing(annotation)}.")
    if extra := [name for name in unmatched if name not in annotation]:
        notes.append(f"Warning: left out because the sample sheet does not name them: {listing(extra)}.")
    if absent := sorted(set(range(len(key.identifiers))) - set(found)):
        notes.append(f"{UNMET}{listing(key.identifiers[i] for i in absent)}.")
    return grid, replace(key.grid, rows=key.grid.rows[found])


def _identifier_column(grid: Grid, key: Key, options: TableOptions) -> int:
    """Return the column that names the rows, be they samples or features."""
    if options.id_column is not None:
        return grid.find(options.id_column, "--id-column")
    free = [j for j, row in enumerate(key.rows_of(grid.names)) if row is None or j == 0]
    # pandas stores a Parquet file's index last.
    ends = [j for j in (0, 1, len(grid.names) - 1) if j in free]
    if key.count(grid.names) < 2:
        named = [j for j in free if name_key(grid.names[j]) == name_key(key.grid.names[key.column])]
        return max([*named, *ends], key=lambda j: key.count(grid.texts(j)))
    if key.rows_of(grid.names[:1]) != [None] and len(ends) > 1:
        return ends[1]
    return 1 if 1 in free and _numbered_by_r(grid) else 0


def _refuse_repeats(identifiers: list[str], grid: Grid) -> None:
    for identifier, count in Counter(identifiers).items():
        if count > 1:
            places = [grid.row_place(i) for i, other in enumerate(identifiers) if other == identifier]
            raise InputError(
                f"the sample {identifier!r} appears more than once, at {' and '.join(places[:2])}. Give each sample "
                "its own name; --group keeps one subject's samples together. If the table is long, with a line for "
                "each sample and assay, make it wide with pandas: "
                "frame.pivot(index=SAMPLE, columns=ASSAY, values=VALUE).to_csv('wide.csv')."
            )


def _numbered_by_r(grid: Grid) -> bool:
    """Return whether the first column is only the row numbers that R and pandas add, before a column of names."""
    count = len(grid.rows)
    numbered = grid.texts(0) in ([str(i) for i in range(start, start + count)] for start in (0, 1))
    if grid.names[0] or len(grid.names) < 3 or not numbered:
        return False
    return len(set(grid.texts(1))) > count / 2 and not all_numerals(grid.texts(1))


def all_numerals(texts: list[str]) -> bool:
    return all(re.fullmatch(r"[-+\d.,e]*|NA", text) for text in texts)


def _file_stem(name: str) -> str:
    return (
        _FILE_ENDING.sub("", re.split(r"[/\\]", name)[-1])
        if name[-1:].isalpha() and _FILE_ENDING.search(name)
        else name
    )


def _r_name(name: str) -> str:
    """Return what R's ``make.names`` makes of a name."""
    return ("" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X") + re.sub(r"[^\w.]", ".", name)
