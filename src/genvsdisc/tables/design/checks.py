"""Whether a table bears out its design, and what will be done to it."""

import numpy as np

from genvsdisc.core.sparse_rows import MOST_DENSE_ENTRIES
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.design.adjustment import covariate_columns
from genvsdisc.tables.design.correction import passing
from genvsdisc.tables.design.counts import never_zero, rows_reaching
from genvsdisc.tables.design.regression import regress_subjects
from genvsdisc.tables.splits import subjects_of
from genvsdisc.tables.table import WARNING, Table
from genvsdisc.tables.words import counted, listing

_FEW_REFERENCES = 20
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
            f"--normalize and --min-count are for counts, but some are negative in {listing(names[lowest < 0])}."
            " Give the raw counts, or name a code with --missing."
        )
    if design.log_offset == 0 and (lowest == 0).any():
        raise InputError(f"{listing(names[lowest == 0])} had a 0, which has no logarithm. Raise --log-offset.")
    if design.normalize and len(empty := np.flatnonzero((table.X > 0) @ table.numeric == 0)):
        rows = listing(table.row_names[i] if table.row_names else i + 1 for i in empty.tolist())
        raise InputError(f"no count is above 0 in the sample {rows}, so there is nothing to normalise. Remove it.")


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
    if not table.sparse and np.nanmax(table.extremes[1][numeric]) < 30 and (table.X[:, numeric] % 1 > 0).mean() > 0.5:
        notes.append(f"{WARNING}the values are small fractions, as if logged or normalised already. Give raw counts.")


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
