"""From a user's file to a table, saying what was read and refusing what is ambiguous."""

from dataclasses import replace

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.columns.copies import group_copies
from genvsdisc.tables.columns.covariates import kept_apart, named_like_batch, read_covariates
from genvsdisc.tables.columns.dependence import check_order, columns_to_check, find_subjects
from genvsdisc.tables.columns.documents import holds_sentences, read_documents
from genvsdisc.tables.columns.doubts import doubts
from genvsdisc.tables.columns.features import Features, distinct_names, read_features, take_logs
from genvsdisc.tables.columns.identifiers import can_name_rows, named_like_identifier
from genvsdisc.tables.columns.labels import read_groups, read_labels
from genvsdisc.tables.columns.samples import Samples, read_samples
from genvsdisc.tables.columns.sparse_features import take_sparse_logs, without_dropped
from genvsdisc.tables.design.checks import are_counts, check_depth, check_design, refuse_logarithms
from genvsdisc.tables.design.design import Design
from genvsdisc.tables.io.files import naming
from genvsdisc.tables.table import WARNING, Table, sort_out
from genvsdisc.tables.words import counted, find_name, listing, name_key


def read_table(options: TableOptions) -> Table:
    """Read the table. The result, notes included, depends on the files' content and not on their names."""
    said: list[str] = []
    samples = read_samples(options, said)
    with naming(options.samples or options.path):
        if options.split_column is not None:
            samples = samples.keeping([not apart for apart in kept_apart(samples, options.split_column, said)])
        kept, y, classes = read_labels(samples.described, samples.label, options, said)
        samples = samples.keeping(kept)
        subjects = None if samples.group is None else read_groups(samples.described, samples.group, said)
        covariates, levels = read_covariates(samples, options, said)
    described, asked = _described(samples, options), options
    subject_column = None if samples.group is None else samples.described.title(samples.group)
    names = [] if samples.group is None else samples.described.texts(samples.group)
    with naming(options.path):
        samples.check_names(options)
        read = _dense if samples.sparse is None and options.text is None else _sparse
        samples, options = _features_only(samples, options)
        table, features = read(samples, y, classes, subjects, options, own := list[str]())
        if subjects is None and options.group is None:
            columns = columns_to_check(samples, features, asked)
            if found := find_subjects(table, columns, said):
                (subject_column, names, _, feature, _), subjects = found
                described.pop(subject_column, None)
                if features is not None and feature is not None:
                    samples = samples._replace(reserved=samples.reserved | {features.columns[feature]})
                    table, _ = read(samples, y, classes, subjects, options, own := [])
            else:
                check_order(table, columns, said)
        said += own
        design = replace(table.design, covariates=levels, paired=options.paired is not None, text=options.text)
        design = replace(design, identifier=options.id_column, subjects=subject_column)
        row_names = table.row_names if samples.names is None else samples.described.texts(samples.names)
        table = replace(table, groups=subjects, design=design, covariates=covariates, row_names=row_names)
        check_design(table, said)
        if asked.normalize != "none":
            check_depth(table, said)
    groups = group_copies(table.X, y, subjects, said)
    notes, warnings = sort_out(said)
    return replace(
        table,
        groups=groups,
        copies_only=subjects is None and groups is not None,
        notes=[_overview(table, samples.described.title(samples.label)), *notes, *_content(table, options)],
        warnings=warnings,
        described=described,
        subject_names=subject_names(names),
        ordered=bool(options.classes) or samples.described.names[samples.label] in samples.described.orders,
    )


def subject_names(texts: list[str]) -> list[str] | None:
    return sorted(set(map(name_key, texts)) - {""}) or None


def _features_only(samples: Samples, options: TableOptions) -> tuple[Samples, TableOptions]:
    """Without the columns of the design, and without what the options say of the sample sheet's columns."""
    designed = [*options.adjust, *filter(None, [options.split_column])]
    own = {j for name in designed for j in find_name(name, samples.grid.names)} if samples.sparse is None else set()
    features = samples.grid.names if samples.sparse is None else samples.sparse.feature_names

    def of_features(names: list[str]) -> list[str]:
        return [name for name in names if find_name(name, features) or not find_name(name, samples.described.names)]

    typed = {"categorical": of_features(options.categorical), "numeric": of_features(options.numeric)}
    samples = samples._replace(reserved=samples.reserved | own, drop=of_features(samples.drop))
    return samples, options.model_copy(update=typed | ({"normalize": None} if options.normalize == "none" else {}))


def _of_counts(options: TableOptions, values: Floats) -> Design:
    """Counts get an offset even without a zero, since new rows may have one."""
    offset = options.log_offset
    if offset is None and (options.log or options.normalize == "clr"):
        offset = float((values == 0).any() or not (values % 1 > 0).any())
    return Design(options.normalize, options.min_count, offset)


def _check_scale(X: Floats, options: TableOptions) -> bool:
    """Refuse to take logarithms of logarithms, or to normalise them. Return whether the values are counts."""
    if options.normalize in ("cpm", "median_ratio") or options.min_count:
        refuse_logarithms(X, "Or leave out --normalize, --min-count and --log.", fewest=1)
    elif (options.log or options.normalize) and options.log_offset is None:
        refuse_logarithms(X, "Or leave out --log. If they are raw, say so by giving a --log-offset, such as 0 or 1.")
    return options.text is None and are_counts(X)


def _dense(
    samples: Samples, y: Ints, classes: list[str], subjects: Ints | None, options: TableOptions, said: list[str]
) -> tuple[Table, Features | None]:
    grid = samples.grid
    features = read_features(grid, samples.reserved, options.model_copy(update={"drop": samples.drop}), said)
    whole = _check_scale(features.X[:, features.numeric] if features.levels else features.X, options)
    said[:0] = [WARNING + doubt for doubt in doubts(features, y, subjects, options)]
    if options.normalize or options.min_count:
        design = _of_counts(options, features.X[:, features.numeric])
    else:
        design = Design(log_offset=take_logs(features, options.log_offset, said) if options.log else None)
    names, positions = distinct_names(grid, features.columns, said), grid.column_places[features.columns]
    identifiers = (j for j, kind in sorted(features.left_out.items()) if kind.startswith(("identifiers", "the index")))
    row_names = next((grid.texts(j) for j in identifiers if can_name_rows(grid.names[j], grid.texts(j))), None)
    table = Table(features.X, y, names, classes, features.levels, positions, design=replace(design, whole=whole))
    aliases = [[others[j] for j in features.columns] for others in grid.aliases]
    return replace(table, row_names=row_names, aliases=aliases), features


def _sparse(
    samples: Samples, y: Ints, classes: list[str], subjects: Ints | None, options: TableOptions, said: list[str]
) -> tuple[Table, Features | None]:
    grid = samples.grid
    if samples.sparse is not None:
        X, names, drop = samples.sparse.X, samples.sparse.feature_names, samples.drop
        X = X if np.array_equal(grid.rows, np.arange(X.shape[0])) else X[grid.rows]
    else:
        if (column := grid.find(str(options.text), "--text")) in samples.reserved:
            raise InputError(f"--text names {grid.title(column)!r}, which has another use. Name the documents' column.")
        drop = [name for name in samples.drop if name not in grid.names]
        X, names = read_documents(grid, column, drop, said)
        if others := [grid.title(j) for j in range(len(grid.names)) if j != column and j not in samples.reserved]:
            said.append(f"Beside the words, no column is a feature: {listing(others)}.")
    X, names, columns = without_dropped(X, names, drop, said)
    whole = _check_scale(X, options)
    if options.normalize or options.min_count:
        design = _of_counts(options, np.zeros(1))
    else:
        design = Design(log_offset=take_sparse_logs(X, options.log_offset, said) if options.log else None)
    aliases = [[others[j] for j in columns] for others in (samples.sparse.aliases if samples.sparse else ())]
    design = replace(design, whole=whole)
    return Table(X, y, names, classes, positions=np.array(columns) + 1, design=design, aliases=aliases), None


def _described(samples: Samples, options: TableOptions) -> dict[str, list[str]]:
    """The columns that say something of the samples and have no other use; of a plain table, those like a batch."""
    grid = samples.described
    plain = samples.plain and options.text is None
    used = [*options.adjust, *filter(None, [options.split_column, options.text])]
    used += [name for name in options.drop if not named_like_batch(name)]
    skipped = {samples.label, samples.names, samples.group, *(j for name in used for j in find_name(name, grid.names))}
    columns = (j for j, name in enumerate(grid.names) if j not in skipped and (not plain or named_like_batch(name)))
    described = {grid.title(j): grid.texts(j) for j in columns}
    # Free text and record numbers explain nothing, and may be confidential.
    return {
        title: texts
        for title, texts in described.items()
        if 2 * len(set(texts)) <= len(texts) or not (named_like_identifier(title) or holds_sentences(texts))
    }


def _overview(table: Table, label: str) -> str:
    classes = ", ".join(f"{name!r} ({count:,})" for name, count in table.class_counts.items())
    size = f"{counted(len(table.y), 'sample')} and {counted(len(table.feature_names), 'feature')}"
    return f"Read {size}. The classes in {label!r} are {classes}."


def _content(table: Table, options: TableOptions) -> list[str]:
    X, names = table.X, np.array(table.feature_names, dtype=object)
    notes = []
    if table.levels:
        notes.append(f"Read as categories: {listing(names[list(table.levels)])}.")
    lowest, highest = table.extremes
    if not table.sparse:
        if (absent := np.isnan(X)).any():
            where = listing(names[absent.any(axis=0)])
            notes.append(f"{counted(int(absent.sum()), 'missing value')}, in {where}; no row was left out for that.")
    else:
        notes.append(f"The table is kept sparse: {100 * X.nnz / X.shape[0] / X.shape[1]:.2g}% of it is not zero.")
    if (constant := ~(highest > lowest)).any():
        notes.append(f"{counted(int(constant.sum()), 'constant feature')}, of no weight: {listing(names[constant])}.")
    if not table.design.logged and len(names) > 10 and not (lowest < 0).any() and (highest > 1000).mean() > 0.2:
        notes.append("The values look like counts or intensities, which usually call for --log.")
    return notes
