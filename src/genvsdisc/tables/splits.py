"""Random splits of one table into training and test rows."""

from collections.abc import Iterable

import numpy as np

from genvsdisc.core.arrays import Bools, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted

# Subjects of each class that every training set holds. One more is kept for testing.
TRAINING_SUBJECTS = 2


def subjects_of(sample: Sample) -> tuple[Ints, Bools]:
    """Each row's subject, and which classes each subject has rows of. Without groups a row is its own subject."""
    subjects = np.arange(len(sample.y)) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    holds = np.zeros((subjects.max() + 1, sample.classes), dtype=bool)
    holds[subjects, sample.y] = True
    return subjects, holds


def train_size_range(table: Table) -> tuple[int, int]:
    """The fewest and the most training rows that a split of this table can have."""
    _, holds = subjects_of(table.sample())
    for name, count in zip(table.class_names, holds.sum(axis=0), strict=True):
        if count <= TRAINING_SUBJECTS:
            raise InputError(
                f"the class {name!r} has only {counted(int(count), table.unit)}, too few to split: each class needs "
                f"at least {TRAINING_SUBJECTS + 1}, {TRAINING_SUBJECTS} to train on and 1 to test. Correct the label "
                "if it is a slip, or name the classes to keep with --classes."
            )
    classes = len(table.class_names)
    return TRAINING_SUBJECTS * classes, len(table.y) - classes


def check_train_sizes(table: Table, sizes: Iterable[int]) -> None:
    fewest, most = train_size_range(table)
    for size in sizes:
        if not fewest <= size <= most:
            raise InputError(
                f"train_size {size} does not fit a table of {len(table.y)} rows in {len(table.class_names)} classes: "
                f"each class needs {TRAINING_SUBJECTS} training rows and a test row. Choose from {fewest} to {most}."
            )


def split(sample: Sample, train_size: int, stream: list[int]) -> tuple[Ints, Ints]:
    """Training and test rows: the subjects in random order, cut where the rows come nearest to ``train_size``.

    The order depends on the stream alone, so smaller training sets lie inside larger ones. The first two subjects of
    each class always train and the last always tests; otherwise class shares vary as they would in a new study.
    """
    subjects, holds = subjects_of(sample)
    order = np.random.default_rng(stream).permutation(len(holds))
    holds = holds[order]
    tests = _always_test(holds)
    available = holds & ~tests[:, None]
    trains = (available & (available.cumsum(axis=0) <= TRAINING_SUBJECTS)).any(axis=1)
    order = np.concatenate([order[trains], order[~trains & ~tests]])
    rows = np.bincount(subjects)[order].cumsum()
    taken = max(int(np.abs(rows - train_size).argmin()) + 1, int(trains.sum()))
    training = np.isin(subjects, order[:taken])
    return np.flatnonzero(training), np.flatnonzero(~training)


def _always_test(holds: Bools) -> Bools:
    """The last subject of each class, passing over any that another of its classes cannot spare."""
    tests = np.zeros(len(holds), dtype=bool)
    for label in np.argsort(holds.sum(axis=0), kind="stable"):
        scarce = holds[~tests].sum(axis=0) <= TRAINING_SUBJECTS
        spare = np.flatnonzero(holds[:, label] & ~holds[:, scarce].any(axis=1))
        if len(spare) and not holds[tests, label].any():
            tests[spare[-1]] = True
    return tests
