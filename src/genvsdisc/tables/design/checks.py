"""Whether a table bears out its design, and what will be done to it."""

from typing import Any

import numpy as np

from genvsdisc.core.sparse_rows import MOST_DENSE_ENTRIES, is_sparse, stored
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.design.adjustment import covariate_columns
from genvsdisc.tables.design.correction import passing
from genvsdisc.tables.design.counts import never_zero, rows_reaching, size_factors
from genvsdisc.tables.design.regression import regress_subjects
from genvsdisc.tables.splits import subjects_of
from genvsdisc.tables.table import WARNING, Table
from genvsdisc.tables.words import counted, listing

_FEW_REFERENCES = 20
# What sets sequencing counts apart from scores and genotypes: this many features reach this count.
_FEWEST_GENES, _LEAST_COUNT = 20, 10
_LEAST_DEPTH_RATIO, _LARGE_DEPTH_RATIO = 1.1, 1.25
_NORMALIZED = {
    "cpm": "Counts become counts per million of their sample's total.",
    "median_ratio": "Counts are divided by their sample's median ratio to the training rows' geometric means.",
    "clr": "Counts become centred log-ratios: each sample's mean logarithm is taken away.",
}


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
    """What holds for new rows too."""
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
    """Whether many features are whole numbers with no common ceiling, which scores and pixels would have."""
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
    means, freedom, contrasts = fitted.effects[:, 0], fitted.freedom.sum(), fitted.contrasts[0]
    if (ratio := np.exp(np.ptp(means))) <= _LEAST_DEPTH_RATIO or freedom < 0.5:
        return
    # At a stricter level than that of the features' tests, depth could pass unseen and make them all differ.
    if fdtrc(contrasts, freedom, fitted.between[0] / contrasts * freedom / max(fitted.squares.sum(), 1e-300)) > 0.05:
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
