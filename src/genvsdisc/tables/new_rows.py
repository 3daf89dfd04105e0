"""Reading new rows as a table was read: the same features, with the same levels, marks and logarithm.

What belongs to the data carries over from the training table. What belongs to a file, such as its decimal mark or its
worksheet, does not.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import MOST_DENSE_ENTRIES, is_sparse
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import decimal_mark, read_numbers, word_counts
from genvsdisc.tables.correction import logarithms
from genvsdisc.tables.data_checks import CODE, code_message
from genvsdisc.tables.features import read_censored
from genvsdisc.tables.formats import plain_frame, typed_grid
from genvsdisc.tables.grid import Grid, naming
from genvsdisc.tables.labels import NO_CLASS, covariate_texts, in_test_set, read_covariate, read_groups, read_labels
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import check_counts, read_table, refuse_logarithms, subject_names
from genvsdisc.tables.sample_sheet import UNMET
from genvsdisc.tables.samples import Samples, identifier_column, read_samples, read_unlabelled, sparse_or_dense
from genvsdisc.tables.table import WARNING, Table, Template, sort_out
from genvsdisc.tables.words import (
    counted,
    feature_key,
    find_levels,
    find_name,
    listing,
    means_missing,
    require_name,
    split_mark,
)

# The options of the training table that are stored with its fits, and hold for new rows.
CARRIED = ("label", "missing", "numeric", "censored", "letter_case", "feature_type")
_OF_THE_FILE = ("decimal", "delimiter", "header_line", "sheet")
# Up to this share of the features may be absent from a file, and are then missing values.
_MOST_ABSENT = 0.25
_FEWEST_ROWS = 5


def new_row_options(stored: Mapping[str, Any], given: Mapping[str, Any], template: Template) -> TableOptions:
    """Join the training table's options to those ``given`` for new rows, whose lists add to the stored ones."""
    carried = {name: stored[name] for name in CARRIED if name in stored and name not in ("missing", "numeric")}
    try:
        options = TableOptions.model_validate(
            carried | {name: given[name] for name in given if given[name] is not None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--{'-'.join(map(str, first['loc'][:1])).replace('_', '-')}: {first['msg']}") from None

    def holds(name: str | None) -> bool:
        return name is None or bool(find_name(name, _columns(template)))

    missing = [mark for mark in stored.get("missing", ()) if holds(split_mark(mark)[0])]
    numeric = list(filter(holds, stored.get("numeric", ())))
    return options.model_copy(update={"missing": missing + options.missing, "numeric": numeric + options.numeric})


def read_new_rows(options: TableOptions, template: Template, frame: Any = None) -> Table:
    """Read the file at ``options.path``; or a DataFrame, which that path then only names in messages.

    The ``identifier`` of the table's design is the heading for its row names.
    """
    said: list[str] = []
    options, grid = options.model_copy(update={"text": template.design.text}), None
    if frame is not None:
        with naming(options.path):
            grid = typed_grid(plain_frame(frame, "it").to_parquet(), options, said)
        options = options.model_copy(update={"features_in": "columns"})
    samples = read_unlabelled(options, template, said, grid)
    with naming(options.path):
        samples.check_names(options, _columns(template))
        for name in options.drop if not samples.grid.turned else ():
            require_name(name, samples.grid.names, "column", "--drop")
    title = "row" if samples.names is None else samples.described.names[samples.names] or "sample"
    table = _read(samples, options, template, said)
    return replace(table, design=replace(table.design, identifier=title))


def _columns(template: Template) -> list[str]:
    return [*template.feature_names, *template.design.covariates]


def read_test_rows(options: TableOptions, template: Template) -> Table:
    """Return the test set: the rows that the split column marks, or else all.

    A file of its own speaks for itself. Only where it does not are the training file's settings tried.
    """
    if options.split_column is None and any(getattr(options, name) for name in (*_OF_THE_FILE, "layer")):
        for unset in (_OF_THE_FILE, (), (*_OF_THE_FILE, "layer")):
            with suppress(InputError):
                return _test_rows(options.model_copy(update=dict.fromkeys(unset)), template)
    return _test_rows(options, template)


def _test_rows(options: TableOptions, template: Template) -> Table:
    said: list[str] = []
    try:
        samples = read_samples(options, said)
    except InputError as error:
        sheet = " --test-samples names its own sample sheet." if options.samples else ""
        raise InputError(f"{error} The test table needs labels; genvsdisc predict does not.{sheet}") from None
    if options.split_column is not None:
        samples, said = samples.keeping(in_test_set(samples, options.split_column, [])), []
    texts = samples.described.texts(samples.label)
    codes = np.array(find_levels(texts, template.class_names, options.letter_case))
    if strange := {text for text, code in zip(texts, codes, strict=True) if code < 0 and not options.classes}:
        said.append(f"{WARNING}left out the rows whose class no training row has: {listing(sorted(strange))}.")
    if (codes < 0).all():
        raise InputError(
            f"{options.path}: no test row is of the classes {listing(template.class_names)}. Check its labels."
        )
    samples = samples.keeping((codes >= 0).tolist())
    if samples.names is None:
        others = {*template.feature_names, options.label, options.text or options.label}
        samples = samples._replace(names=identifier_column(samples.described, others))
    found = find_name(template.design.subjects, samples.described.names) if template.design.subjects else []
    group = next((j for j in found if all(samples.described.texts(j))), samples.group)
    with naming(options.samples or options.path):
        groups = None if group is None else read_groups(samples.described, group, said)
    table = _read(samples, options, template, said)
    subjects = subject_names([] if group is None else samples.described.texts(group))
    return replace(table, y=codes[codes >= 0].astype(np.int64), groups=groups, subject_names=subjects)


def read_whole_table(options: TableOptions) -> Table:
    """Read a table, with its rows that have no class as new rows. Beside --classes, those could be of other classes."""
    table = read_table(options)
    if options.classes or not any(NO_CLASS in warning for warning in table.warnings):
        return table
    samples = read_samples(options, [])
    if options.split_column is not None:
        samples = samples.keeping([not tested for tested in in_test_set(samples, options.split_column, [])])
    labelled, _, _ = read_labels(samples.described, samples.label, options, [])
    try:
        rows = _read(samples.keeping([not kept for kept in labelled]), options, table.template, [])
    except InputError as error:
        return replace(table, notes=[*table.notes, f"No estimator can learn from the rows with no class: {error}"])
    # A footnote is such a row too.
    return table.with_unlabelled(rows.rows(kept)) if len(kept := np.flatnonzero(~rows.blank)) else table


def _read(samples: Samples, options: TableOptions, template: Template, said: list[str]) -> Table:
    """Return a table whose classes are yet to be filled in."""
    design, rows = template.design, len(samples.grid.rows)
    names = [str(i + 1) for i in range(rows)] if samples.names is None else samples.described.texts(samples.names)
    with naming(options.path):
        X = _features(samples, options, template, said)
        y = np.zeros(rows, np.int64)
        table = Table(
            X, y, template.feature_names, template.class_names, template.levels, design=design, row_names=names
        )
        if design.whole:
            refuse_logarithms(X, "The training table held counts.")
        if design.of_counts:
            check_counts(table)
        elif design.log_offset is not None:
            if (outside := table.numeric & (table.extremes[0] <= -design.log_offset)).any():
                raise InputError(
                    f"{template.feature_names[outside.argmax()]!r} holds {table.extremes[0][outside.argmax()]:g}, "
                    f"which has no logarithm at the training table's offset of {design.log_offset:g}. Name a code with "
                    "--missing, give values that are not logged yet, or run compare again with a larger offset."
                )
            table = replace(table, X=logarithms(X, design.log_offset, table.numeric))
    if (blank := table.blank).any():
        said.append(
            f"{WARNING}no {'word' if design.text else 'value'} that the fit can use is in "
            f"{counted(int(blank.sum()), 'row')}: {listing(names[i] or f'row {i + 1}' for i in np.flatnonzero(blank))}."
        )
    with naming(options.samples or options.path):
        covariates = [_covariate(samples, name, levels, options, said) for name, levels in design.covariates.items()]
    _, warnings = sort_out([line for line in said if not line.startswith(UNMET)])
    return replace(table, covariates=np.column_stack(covariates) if covariates else None, warnings=warnings)


def _features(samples: Samples, options: TableOptions, template: Template, said: list[str]) -> Floats:
    grid = samples.grid
    if template.design.text is not None:
        return word_counts(grid.texts(grid.find(template.design.text, "the documents")), template.feature_names)[0]
    names = [grid.title(j) for j in range(len(grid.names))]
    columns = _matched(template, names, grid.aliases)
    columns[np.isin(columns, list(grid.find_all(options.drop)))] = -1
    absent, fill = columns < 0, grid.omitted
    grid = grid.dense() if template.levels else sparse_or_dense(grid, options)
    if grid.sparse:
        # A missing value would take the room of a dense table.
        fill = 0 if len(grid.rows) * len(columns) > MOST_DENSE_ENTRIES else fill
        X = grid.numbers[grid.rows][:, np.maximum(columns, 0)]
        if absent.any():
            X = X.multiply(~absent).tocsr() if fill == 0 else np.where(absent, fill, X.toarray())
    else:
        X = _cells(grid, columns, options, template, said)
        _refuse_codes(X, options, template)
    if grid.omitted == 0:
        return X
    wanted = np.array(template.feature_names, object)
    if absent.mean() > _MOST_ABSENT:
        others = np.delete(np.array(names, object), columns[~absent])
        raise InputError(
            f"{counted(int(absent.sum()), 'feature')} of the training table {'is' if absent.sum() == 1 else 'are'} "
            f"missing: {listing(wanted[absent])}. Features are matched by name, and the file's other names are "
            f"{listing(others) or 'none'}. Rename those, or add each feature with empty cells."
        )
    if not is_sparse(X) and len(X) >= _FEWEST_ROWS:
        absent |= np.isnan(X).all(axis=0)
    if absent.any():
        effect = "which were read as 0" if fill == 0 else "so the predictions do without"
        said.append(f"{WARNING}no new row has a value of {listing(wanted[absent])}, {effect}.")
    return X


def _matched(template: Template, names: list[str], aliases: Sequence[list[str]]) -> Ints:
    """Return each feature's column, or −1. Identifiers are matched before names, and exact spellings before others."""
    columns = np.full(len(template.feature_names), -1)
    spellings: tuple[Callable[[str], str], ...] = (str, feature_key)
    repeated: dict[str, tuple[list[int], list[int]]] = {}
    for wanted in (*sorted(template.aliases, key=lambda names: -len(set(names))), template.feature_names):
        for spelling in spellings:
            features, offered, taken = defaultdict(list), defaultdict(set), set(columns.tolist())
            for k in np.flatnonzero(columns < 0).tolist():
                features[spelling(wanted[k])].append(k)
            for listed in (names, *aliases) if features else ():
                for j, name in enumerate(listed):
                    if j not in taken and name:
                        offered[spelling(name)].add(j)
            repeated = {name: (ks, sorted(offered[name])) for name, ks in features.items() if offered[name]}
            for name, (ks, js) in list(repeated.items()):
                if len(ks) == len(js) == 1 and js[0] not in taken:
                    columns[ks] = repeated.pop(name)[1]
                    taken.add(js[0])
    # Nothing tells repeated names apart but their places, which say so only if all features kept their order.
    for ks, js in repeated.values():
        name = names[js[0]]
        if len(ks) != len(js):
            raise InputError(f"{len(js)} columns are named {name!r}, and {len(ks)} in training. Rename the others.")
        columns[ks] = js
    if repeated and (np.diff(columns[columns >= 0]) < 0).any():
        raise InputError(
            f"several columns are named {name!r}, and the features are not in the training table's order, so nothing "
            "says which is which. Put them in that order, or give them different names in both tables."
        )
    return columns


def _cells(grid: Grid, columns: Ints, options: TableOptions, template: Template, said: list[str]) -> Floats:
    """Return the features' values. A level that no training row has gets the code after the last."""
    present = {k: j for k, j in enumerate(columns.tolist()) if j >= 0}
    numeric = [j for k, j in present.items() if k not in template.levels]
    mark = options.decimal or decimal_mark(grid, numeric, said, "--drop")
    X, unseen = np.full((len(grid.rows), len(columns)), grid.omitted), []
    for k, j in present.items():
        if k not in template.levels:
            values, words = read_numbers(grid, j, mark, options.missing)
            if words.any() or np.isinf(values).any():
                read_censored(grid, j, values, words, mark, options.censored, said, "--drop")
            X[:, k] = values
            continue
        texts, marks, levels = grid.texts(j), grid.missing_marks(j, options.missing), template.levels[k]
        codes = dict(zip(set(texts), find_levels(set(texts), levels, options.letter_case), strict=True))
        new = sorted(text for text, code in codes.items() if code < 0 and not means_missing(text, marks, True))
        X[:, k] = [codes[text] if codes[text] >= 0 else len(levels) if text in new else np.nan for text in texts]
        unseen += [f"{listing(new, 3)} in {grid.title(j)!r}"] if new else []
    if unseen:
        more = f"; nor some levels of {counted(len(unseen) - 3, 'more column')}" if len(unseen) > 3 else ""
        said.append(f"{WARNING}no training row has {'; '.join(unseen[:3])}{more}. Such a level is no evidence.")
    return X


def _refuse_codes(X: Floats, options: TableOptions, template: Template) -> None:
    """Refuse a value such as -999 that lies far outside all that the training rows had."""
    if template.extremes is None:
        return
    design, names = template.design, template.feature_names
    logged = design.log_offset is not None and not design.of_counts
    low, high = np.exp2(template.extremes) - (design.log_offset or 0) if logged else template.extremes
    far = (abs(X - X.clip(low, high)) > 3 * (high - low)) | ((X < -90) & (low >= 0))
    far[:, [*template.levels, *(k for name in options.numeric for k in find_name(name, names))]] = False
    for value in np.unique(X[far & ((X < 0) | (X > 90))]).tolist():
        if CODE.fullmatch(f"{value:.10g}"):
            cells = (far & (value == X)).sum(axis=0)
            if message := code_message(X, value, cells.sum(), [names[k] for k in np.flatnonzero(cells)]):
                raise InputError(message)


def _covariate(samples: Samples, name: str, levels: list[str] | None, options: TableOptions, said: list[str]) -> Floats:
    if not find_name(name, [*samples.described.names, *samples.grid.names]):
        raise InputError(
            f"the fit adjusts for {name!r}, so each new row needs it. Add the column, or give a sheet with --samples."
        )
    texts = covariate_texts(samples, name, options)
    if levels is None:
        values, words = read_covariate(name, texts, numeric=True)
        if words is not None or np.isnan(values).any():
            raise InputError(f"{name!r} held numbers in the training table, and holds words here. Correct them.")
        return values
    codes = np.array(find_levels(texts, levels), float)
    if unseen := sorted({texts[i] for i in np.flatnonzero(codes < 0)}):
        said.append(
            f"{WARNING}no training row has {listing(unseen)} in {name!r}, so its effect is unknown and stays in the "
            "features. Such rows may be misjudged together."
        )
    return np.where(codes < 0, len(levels), codes)
