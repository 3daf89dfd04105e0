"""From a user's file to a table, saying what was read and refusing what is ambiguous."""

from dataclasses import replace
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import MOST_DENSE_ENTRIES, is_sparse, stored
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.adjustment import covariate_columns, regress_subjects
from genvsdisc.tables.cells import can_name_rows, holds_sentences, named_like_identifier
from genvsdisc.tables.correction import never_zero, passing, rows_reaching, size_factors
from genvsdisc.tables.data_checks import check_features
from genvsdisc.tables.dependence import columns_to_check, find_subjects, group_copies
from genvsdisc.tables.features import Features, distinct_names, read_features, read_sparse_features, take_logs
from genvsdisc.tables.grid import naming
from genvsdisc.tables.labels import in_test_set, named_like_batch, read_covariates, read_groups, read_labels
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.samples import Samples, read_samples
from genvsdisc.tables.table import WARNING, Design, Table, sort_out
from genvsdisc.tables.words import counted, find_name, listing, name_key

_FEW_REFERENCES = 20
# What sets sequencing counts apart from scores and genotypes: this many features reach this count.
_FEWEST_GENES, _LEAST_COUNT = 20, 10
_LEAST_DEPTH_RATIO, _LARGE_DEPTH_RATIO = 1.1, 1.25
_NORMALIZED = {
    "cpm": "Counts become counts per million of their sample's total.",
    "median_ratio": "Counts are divided by their sample's median ratio to the training rows' geometric means.",
    "clr": "Counts become centred log-ratios: each sample's mean logarithm is taken away.",
}


def read_table(options: TableOptions) -> Table:
    """Read the table. The result, notes included, depends on the files' content and not on their names."""
    said: list[str] = []
    samples = read_samples(options, said)
    with naming(options.samples or options.path):
        if options.split_column is not None:
            samples = samples.keeping([not tested for tested in in_test_set(samples, options.split_column, said)])
        kept, y, classes = read_labels(samples.described, samples.label, options, said)
        samples = samples.keeping(kept)
        subjects = None if samples.group is None else read_groups(samples.described, samples.group, said)
        covariates, levels = read_covariates(samples, options, said)
    described = _described(samples, options)
    subject_column = None if samples.group is None else samples.described.title(samples.group)
    names = [] if samples.group is None else samples.described.texts(samples.group)
    with naming(options.path):
        samples.check_names(options)
        table, features = _read_features(samples, y, classes, subjects, options, own := list[str]())
        unstated = subjects is None and options.group is None
        if unstated and (found := find_subjects(table, columns_to_check(samples, features, options), said)):
            (subject_column, names, _, feature, _), subjects = found
            described.pop(subject_column, None)
            if feature is not None:
                samples = samples._replace(reserved=samples.reserved | {features.columns[feature]})
                table, _ = _read_features(samples, y, classes, subjects, options, own := [])
        said += own
        design = replace(table.design, covariates=levels, paired=options.paired is not None, text=options.text)
        design = replace(design, identifier=options.id_column, subjects=subject_column)
        row_names = table.row_names if samples.names is None else samples.described.texts(samples.names)
        table = replace(table, groups=subjects, design=design, covariates=covariates, row_names=row_names)
        check_design(table, said)
        if options.normalize != "none":
            check_depth(table, said)
    groups = group_copies(table.X, y, subjects, said)
    notes, warnings = sort_out(said)
    return replace(
        table,
        groups=groups,
        copies_only=subjects is None and groups is not None,
        notes=[_overview(table, samples.described.title(samples.label)), *notes, *_content(table)],
        warnings=warnings,
        described=described,
        subject_names=subject_names(names),
        ordered=bool(options.classes) or samples.described.names[samples.label] in samples.described.orders,
    )


def subject_names(texts: list[str]) -> list[str] | None:
    return sorted(set(map(name_key, texts)) - {""}) or None


def _check_scale(X: Floats, options: TableOptions) -> bool:
    """Refuse to take logarithms of logarithms, or to normalise them. Return whether the values are counts."""
    if options.normalize in ("cpm", "median_ratio") or options.min_count:
        refuse_logarithms(X, "Or leave out --normalize, --min-count and --log.", fewest=1)
    elif (options.log or options.normalize) and options.log_offset is None:
        refuse_logarithms(X, "Or leave out --log. If they are raw, say so by giving a --log-offset, such as 0 or 1.")
    return options.text is None and are_counts(X)


def _read_features(
    samples: Samples, y: Ints, classes: list[str], subjects: Ints | None, options: TableOptions, said: list[str]
) -> tuple[Table, Features]:
    """Return the table of the features, leaving aside the design's columns and what flags say of the sample sheet's."""

    def of_features(names: list[str]) -> list[str]:
        return [name for name in names if find_name(name, grid.names) or not find_name(name, samples.described.names)]

    grid, normalize = samples.grid, None if options.normalize == "none" else options.normalize
    lists = {"drop": samples.drop, "categorical": options.categorical, "numeric": options.numeric}
    options = options.model_copy(
        update={flag: of_features(names) for flag, names in lists.items()} | {"normalize": normalize}
    )
    sparse = grid.sparse or options.text is not None
    reserved = samples.reserved | grid.find_all([*options.adjust, options.split_column])
    features = (read_sparse_features if sparse else read_features)(grid, reserved, options, said)
    grid, columns, offset = features.grid, features.columns, options.log_offset
    values = features.X[:, features.numeric] if features.levels else features.X
    whole = _check_scale(values, options)
    if not sparse:
        said[:0] = [WARNING + warning for warning in check_features(features, y, subjects, options)]
    if not (normalize or options.min_count):
        offset = take_logs(features, offset, said) if options.log else None
    elif offset is None and (options.log or normalize == "clr"):
        # Counts get an offset even without a zero, since new rows may have one.
        offset = float(sparse or (values == 0).any() or not (values % 1 > 0).any())
    identifiers = (j for j, kind in sorted(features.left_out.items()) if kind.startswith(("identifiers", "the index")))
    return Table(
        features.X,
        y,
        distinct_names(grid, columns, said),
        classes,
        features.levels,
        grid.column_places[columns],
        row_names=next((grid.texts(j) for j in identifiers if can_name_rows(grid.names[j], grid.texts(j))), None),
        design=Design(normalize, options.min_count, offset, whole=whole),
        aliases=[[others[j] for j in columns] for others in grid.aliases],
    ), features


def _described(samples: Samples, options: TableOptions) -> dict[str, list[str]]:
    """Return the columns that describe the samples and have no other use; of a plain table, those like a batch."""
    grid = samples.described
    plain = samples.plain and options.text is None
    dropped = [name for name in options.drop if not named_like_batch(name)]
    used = grid.find_all([*options.adjust, options.split_column, options.text, *dropped])
    skipped = {samples.label, samples.names, samples.group, *used}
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


def _content(table: Table) -> list[str]:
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


def check_design(table: Table, notes: list[str]) -> None:
    design = table.design
    if (design.of_counts or design.covariates) and not table.numeric.any():
        raise InputError("--normalize, --min-count and --adjust are for numeric features, and there are none.")
    if design.of_counts:
        check_counts(table)
        if design.normalize and len(empty := np.flatnonzero((table.X > 0) @ table.numeric == 0)):
            rows = listing(table.row_names[i] if table.row_names else i + 1 for i in empty.tolist())
            raise InputError(f"no count is above 0 in the sample {rows}, so there is nothing to normalise. Remove it.")
        _check_learning(table, notes)
    if design.paired:
        _check_pairs(table, notes)
    if design.covariates:
        Z = covariate_columns(table.covariates, design, len(table.y))
        fitted = regress_subjects(np.zeros((len(Z), 1)), table.y, Z, table.groups, paired=design.paired)
        if fitted.contrasts[0] < len(table.class_names) - 1:
            raise InputError(
                f"the class follows from {listing(design.covariates)}, so adjusting would remove its difference too. "
                "No analysis can tell the two apart: that takes samples of several classes in one batch."
            )
    fills = design.covariates or design.normalize == "clr" or design.log_offset not in (None, 1)
    if table.sparse and fills and (cells := len(table.y) * int(passing(table).sum())) > MOST_DENSE_ENTRIES:
        raise InputError(
            f"--adjust, --normalize clr and --log-offset fill in the zeros of a sparse table, and {cells:,} values are "
            f"too many. Keep at most {MOST_DENSE_ENTRIES:,} with --min-count, or leave those options out."
        )


def check_counts(table: Table) -> None:
    """Refuse negative counts, and zeros that would have no logarithm. That holds for new rows too."""
    design, names = table.design, np.array(table.feature_names, object)
    lowest = np.where(table.numeric, table.extremes[0], np.nan)
    if (lowest < 0).any():
        raise InputError(
            f"counts are needed to normalise or filter, but some values are negative in {listing(names[lowest < 0])}. "
            "Give the raw counts, or name a code with --missing."
        )
    if design.log_offset == 0 and (lowest == 0).any():
        raise InputError(
            f"{listing(names[lowest == 0])} had a 0, which has no logarithm. Run compare with a larger --log-offset."
        )


def are_counts(X: Any) -> bool:
    """Return whether many features are whole numbers with no common ceiling, which scores and pixels would have."""
    values = stored(X)
    # Some programs share a read among the genes that it may belong to.
    if (values < 0).any() or 2 * ((values == np.floor(values)) & (values > 0)).sum() <= (values > 0).sum():
        return False
    highest = X.max(axis=0).toarray().ravel() if is_sparse(X) else np.fmax.reduce(X, axis=0)
    reaching = (highest >= _LEAST_COUNT).sum()
    return bool(reaching >= _FEWEST_GENES and 4 * (highest == np.nanmax(highest)).sum() < reaching)


def refuse_logarithms(X: Any, remedy: str, fewest: int = _FEWEST_GENES) -> None:
    """Refuse small fractions that have no long tail and are no percentages, or are log1p of equal totals."""
    values = stored(X)
    if X.shape[1] < fewest or not 2 < values.max(initial=0, where=values > 0) < 32:
        return
    positive = values[values > 0]
    middle, upper, high = np.quantile(positive, [0.5, 0.9, 0.99])
    short_tail = high < max(5 * middle, 2 * upper - middle) and not np.allclose(X.sum(axis=1), 100, 0.01)
    totals = (X.expm1() if is_sparse(X) else np.expm1(X)).sum(axis=1)
    if np.mean(positive % 1 > 0) > 0.5 and (short_tail or (len(totals) > 1 and np.allclose(totals, totals[0], 1e-3))):
        raise InputError(
            f"the values look logged already: they are fractions up to {positive.max():.3g}. Give "
            f"the raw values, which an AnnData file may hold in a --layer. {remedy}".strip()
        )


def check_depth(table: Table, notes: list[str]) -> None:
    """Refuse counts whose classes differ in sequencing depth, unless that is taken out."""
    from scipy.special import fdtrc

    design = table.design
    # Without its zeros filled in, a sparse table keeps the trace of depth in its logarithms.
    if not design.whole or (
        design.normalize and not (table.sparse and design.log_offset == 1 and design.normalize != "clr")
    ):
        return
    counts = table.X.copy() if table.sparse else table.X[:, table.numeric]
    if design.log_offset is not None and not design.of_counts:
        values = stored(counts)
        values[:] = (np.exp2(values) - design.log_offset).round(6)
    # Totals also move with a few abundant genes that truly differ, which the median of ratios does not.
    normalize = "median_ratio" if never_zero(counts).sum() >= _FEW_REFERENCES else "cpm"
    logs = np.log(size_factors(counts, np.ones(counts.shape[1], bool), normalize).of(counts))
    Z = covariate_columns(table.covariates, design, len(logs))
    fitted = regress_subjects(logs[:, None], table.y, Z, table.groups, paired=design.paired)
    means, df, contrasts = fitted.effects[:, 0], fitted.df.sum(), fitted.contrasts[0]
    if (ratio := np.exp(np.ptp(means))) <= _LEAST_DEPTH_RATIO or df < 0.5:
        return
    # At a stricter level than that of the features' tests, depth could pass unseen and make them all differ.
    if fdtrc(contrasts, df, fitted.between[0] / contrasts * df / max(fitted.squares.sum(), 1e-300)) > 0.05:
        return
    deep, shallow = (counts[table.y == k].mean(axis=0) for k in (means.argmax(), means.argmin()))
    cause = (
        f"the values look like raw counts, and the samples of {table.class_names[means.argmax()]!r} are {ratio:.2g} "
        f"times as deep as those of {table.class_names[means.argmin()]!r}. Sequencing depth alone can make the classes "
        "easy to tell apart, and most features seem to differ."
    )
    remedy = f"Add --normalize {normalize}; or --normalize none, if the values are meant as they are."
    if design.normalize:
        remedy = "Normalising leaves that in counts that are mostly zero: raise --min-count, or use --normalize clr."
    elif ratio > _LARGE_DEPTH_RATIO or (deep > shallow).sum() > 3 * (deep < shallow).sum():
        raise InputError(f"{cause} {remedy}")
    notes.append(f"{WARNING}{cause} {remedy}")


def _check_learning(table: Table, notes: list[str]) -> None:
    design, numeric = table.design, table.numeric
    if design.min_count is not None:
        needed = min(table.class_counts.values())
        if not (passed := int((rows_reaching(table.X, design.min_count)[numeric] >= needed).sum())):
            raise InputError(f"no feature has a count of {design.min_count} in {needed} rows. Lower --min-count.")
        notes.append(
            f"A feature is kept if it has a count of {design.min_count} in as many training rows as the smallest class "
            f"has. On all rows, that is {counted(needed, 'row')} and {counted(passed, 'feature')}."
        )
    if design.normalize == "median_ratio" and (references := int(never_zero(table.X)[numeric].sum())) < _FEW_REFERENCES:
        lack = f"median_ratio goes by the features that are above 0 in every sample, and there are {references}."
        if not references:
            raise InputError(f"{lack} Use --normalize cpm or clr.")
        notes.append(f"{WARNING}--normalize {lack} Consider cpm.")
    if design.normalize:
        notes.append(_NORMALIZED[design.normalize])
    if design.logged:
        notes.append(f"Logarithms are taken after that, as log2(x + {design.log_offset:g}).")


def _check_pairs(table: Table, notes: list[str]) -> None:
    _, holds = subjects_of(table.sample())
    paired = holds.sum(axis=1) > 1
    if (lacking := holds[paired].sum(axis=0) < 2).any():
        raise InputError(
            f"--paired needs subjects with rows in several classes, and fewer than two of those have the class "
            f"{table.class_names[lacking.argmax()]!r}. If each subject has one class, use --group."
        )
    if alone := int((~paired).sum()):
        notes.append(f"{WARNING}{counted(alone, 'subject')} with one class only will be fitted, but add to no test.")
