"""Reading new rows as a table was read: the same features, by name, with the same levels and the same logarithm."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sparse_rows import stored
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.covariates import covariate_texts, kept_apart, read_covariate
from genvsdisc.tables.columns.documents import word_counts
from genvsdisc.tables.columns.features import read_censored
from genvsdisc.tables.columns.labels import read_groups
from genvsdisc.tables.columns.numerals import decimal_mark, read_numbers
from genvsdisc.tables.columns.sample_sheet import UNMET
from genvsdisc.tables.columns.samples import Samples, read_samples
from genvsdisc.tables.columns.unlabelled import identifier_column, read_unlabelled
from genvsdisc.tables.design.checks import check_counts
from genvsdisc.tables.design.counts import logarithms
from genvsdisc.tables.io.files import naming
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.reading import subject_names
from genvsdisc.tables.table import WARNING, Table, Template, sort_out
from genvsdisc.tables.words import BLANK, counted, find_name, listing, means_missing, name_key

_POSITION = re.compile(r" \((?:column|line) \d+\)$")


@dataclass(frozen=True)
class NewRows:
    """``title`` is the name of the column of ``row_names``."""

    X: Floats
    covariates: Floats | None
    title: str
    row_names: list[str]
    warnings: list[str]


def read_new_rows(options: TableOptions, template: Template) -> NewRows:
    said: list[str] = []
    wanted = [template.design.text] if template.design.text else template.feature_names
    options = options.model_copy(update={"text": template.design.text})
    samples = read_unlabelled(options, {_POSITION.sub("", name) for name in wanted}, said)
    title = "row" if samples.names is None else samples.described.names[samples.names] or "sample"
    table = _read(samples, options, template, said)
    return NewRows(table.X, table.covariates, title, table.row_names or [], table.warnings)


def read_test_rows(options: TableOptions, template: Template) -> Table:
    """The labelled rows that are kept apart: those that the split column marks, or else all."""
    said: list[str] = []
    try:
        samples = read_samples(options, said)
    except InputError as error:
        sheet = " --test-samples names its own sample sheet." if options.samples else ""
        raise InputError(f"{error} The test table needs labels; genvsdisc predict does not.{sheet}") from None
    if options.split_column is not None:
        samples, said = samples.keeping(kept_apart(samples, options.split_column, [])), []
    texts = samples.described.texts(samples.label)
    codes = _codes(texts, template.class_names)
    if strange := {text for text, code in zip(texts, codes, strict=True) if code < 0 and not options.classes}:
        said.append(f"{WARNING}left out the rows whose class no training row has: {listing(sorted(strange))}.")
    if (codes < 0).all():
        raise InputError(
            f"{options.path}: no test row is of the classes {listing(template.class_names)}. Check its labels."
        )
    samples = samples.keeping((codes >= 0).tolist())
    if samples.names is None:
        samples = samples._replace(names=identifier_column(samples.grid, {*template.feature_names, options.label}))
    with naming(options.samples or options.path):
        groups = None if samples.group is None else read_groups(samples.described, samples.group, said)
    table = _read(samples, options, template, said)
    return replace(table, y=codes[codes >= 0].astype(np.int64), groups=groups, subject_names=subject_names(samples))


def _read(samples: Samples, options: TableOptions, template: Template, said: list[str]) -> Table:
    """A table whose classes are yet to be filled in."""
    design, rows = template.design, len(samples.grid.rows)
    names = [str(i + 1) for i in range(rows)] if samples.names is None else samples.described.texts(samples.names)
    with naming(options.path):
        X = _features(samples, options, template, said)
        table = Table(X, np.zeros(rows, np.int64), template.feature_names, template.class_names, template.levels)
        table = replace(table, design=design, row_names=names)
        if design.of_counts:
            check_counts(table)
        elif design.log_offset is not None:
            if (outside := table.numeric & (table.extremes[0] <= -design.log_offset)).any():
                raise InputError(
                    f"{template.feature_names[outside.argmax()]!r} holds {table.extremes[0][outside.argmax()]:g}, "
                    f"which has no logarithm at the training table's offset of {design.log_offset:g}. Name a code with "
                    "--missing, give values that are not logged yet, or run compare again with a larger --log-offset."
                )
            table = replace(table, X=logarithms(X, design.log_offset, table.numeric))
    with naming(options.samples or options.path):
        covariates = [_covariate(samples, name, levels, options, said) for name, levels in design.covariates.items()]
    _, warnings = sort_out([line for line in said if not line.startswith(UNMET)])
    return replace(table, covariates=np.column_stack(covariates) if covariates else None, warnings=warnings)


def _features(samples: Samples, options: TableOptions, template: Template, said: list[str]) -> Floats:
    grid = samples.grid
    if template.design.text is not None:
        X, _ = word_counts(grid.texts(grid.find(template.design.text, "--text")), template.feature_names)
        if empty := int((X.sum(axis=1) == 0).sum()):
            said.append(f"{WARNING}{counted(empty, 'document')} had no word that the training documents have.")
        return X
    if samples.sparse is not None and not template.levels and np.isfinite(stored(samples.sparse.X)).all():
        return samples.sparse.X[grid.rows][:, _matched(template.feature_names, samples.sparse.feature_names)]
    if samples.sparse is not None:
        grid = samples.sparse._replace(rows=grid).grid()
    columns = _matched(template.feature_names, [grid.title(j) for j in range(len(grid.names))])
    mark = options.decimal or decimal_mark(grid, [j for k, j in enumerate(columns) if k not in template.levels], said)
    X = np.empty((len(grid.rows), len(columns)))
    for k, j in enumerate(columns):
        if k in template.levels:
            X[:, k] = _levels(grid, j, template.levels[k], options, said)
            continue
        values, words = read_numbers(grid, j, mark, options.missing)
        if words.any() or np.isinf(values).any():
            read_censored(grid, j, values, words, mark, options.censored, said)
        X[:, k] = values
    return X


def _matched(wanted: list[str], names: list[str]) -> list[int]:
    """Each feature's column: by its name as written, or else in any letter case. Repeated names go in their order."""
    exact, alike = defaultdict(list), defaultdict(list)
    for j, name in enumerate(names):
        exact[name].append(j)
        alike[name_key(name)].append(j)
    written = [name if name in exact else _POSITION.sub("", name) for name in wanted]
    places, theirs = defaultdict(list), set(written)
    for k, name in enumerate(written):
        places[name].append(k)
    columns, lacking = [0] * len(wanted), []
    for name, features in places.items():
        found = exact.get(name) or [j for j in alike.get(name_key(name), []) if names[j] not in theirs]
        if len(found) < len(features):
            lacking.append(name)
        elif len(found) > len(features):
            raise InputError(
                f"{len(found)} columns are named {name!r}, and {len(features)} in training. Rename the others."
            )
        for k, j in zip(features, found, strict=False):
            columns[k] = j
    if lacking:
        raise InputError(
            f"{counted(len(lacking), 'feature')} of the training table {'is' if len(lacking) == 1 else 'are'} missing: "
            f"{listing(lacking)}. Features are matched by name. Add each, with empty cells where its value is unknown, "
            "or run compare again with --drop."
        )
    return columns


def _codes(texts: list[str], levels: list[str]) -> Floats:
    """Each text's level, however it is spelt; −1 for none."""
    alike = {name_key(level).removesuffix("."): code for code, level in enumerate(levels)}
    exact = {"" if level == BLANK else level: code for code, level in enumerate(levels)}
    return np.array([exact.get(text, alike.get(name_key(text).removesuffix("."), -1)) for text in texts], float)


def _levels(grid: Grid, j: int, levels: list[str], options: TableOptions, said: list[str]) -> Floats:
    texts, marks = grid.texts(j), grid.missing_marks(j, options.missing)
    codes = _codes(texts, levels)
    codes[(codes < 0) & np.array([means_missing(text, marks) for text in texts])] = np.nan
    if unseen := sorted({texts[i] for i in np.flatnonzero(codes < 0)}):
        said.append(f"{WARNING}no training row has {listing(unseen)} in {grid.title(j)!r}, so that is no evidence.")
    return np.where(codes < 0, len(levels), codes)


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
    codes = _codes(texts, levels)
    if unseen := sorted({texts[i] for i in np.flatnonzero(codes < 0)}):
        said.append(
            f"{WARNING}no training row has {listing(unseen)} in {name!r}, so its effect is unknown and stays in the "
            "features. Such rows may be misjudged together."
        )
    return np.where(codes < 0, len(levels), codes)
