"""Stratified folds for cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError

NEVER_HELD_OUT = -1
_HYPERGEOMETRIC_LIMIT = 10**9


@dataclass(frozen=True)
class SplitSample(Sample):
    """A sample that brings its own folds: the positions of the training rows and of the held-out ones."""

    splits: tuple[tuple[Ints, Ints], ...] = ()


def split_folds(sample: Sample, folds: int, seed: int) -> list[tuple[Sample, Sample]]:
    """Pairs of training and held-out rows. Every training part has every class, so a tiny sample gets fewer pairs."""
    if sample.carries in ("means", "scatter"):
        raise InputError("cross-validation needs rows to hold out. Use draw: rows, or a penalty other than cv.")
    rng = np.random.default_rng(seed)
    if isinstance(sample, SplitSample):
        pairs = [(sample.subset(train), sample.subset(held)) for train, held in sample.splits]
    elif sample.carries == "counts" and sample.weights is not None:
        shares = _share_counts(sample.y, sample.weights, folds, rng)
        pairs = [(_reweighted(sample, sample.weights - share), _reweighted(sample, share)) for share in shares]
    else:
        fold = _assign_rows(sample, folds, rng)
        pairs = [(sample.subset(fold != index), sample.subset(fold == index)) for index in range(fold.max() + 1)]
    return [(train, held) for train, held in pairs if len(held.y) and np.count_nonzero(train.counts) == sample.classes]


def _assign_rows(sample: Sample, folds: int, rng: np.random.Generator) -> Ints:
    """Deal out the subjects class by class; one with rows of several classes counts under its commonest."""
    subject = np.arange(len(sample.y)) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    rows = np.zeros((subject.max() + 1, sample.classes))
    np.add.at(rows, (subject, sample.y), 1)
    present = rows > 0
    sole_source = present[:, present.sum(axis=0) == 1].any(axis=1)
    stratum = rows.argmax(axis=1)
    order = rng.permutation(np.flatnonzero(~sole_source))
    order = order[np.argsort(stratum[order], kind="stable")]
    fold = np.full(len(rows), NEVER_HELD_OUT)
    if len(order):
        fold[order] = np.arange(len(order)) % min(folds, np.bincount(stratum[order]).max())
    return fold[subject]


def _share_counts(y: Ints, weights: Floats, folds: int, rng: np.random.Generator) -> Floats:
    """How many of each distinct row's observations each fold holds out, as if the rows had been dealt one by one."""
    shares = np.zeros((folds, len(y)))
    for label in np.unique(y):
        members = y == label
        left = np.rint(weights[members]).astype(np.int64)
        if left.sum() >= _HYPERGEOMETRIC_LIMIT:
            shares[:, members] = rng.multinomial(left, np.full(folds, 1 / folds)).T
        elif left.sum() > 1:
            for index in range(folds):
                taken = rng.multivariate_hypergeometric(left, left.sum() // (folds - index))
                shares[index, members] = taken
                left = left - taken
    return shares


def _reweighted(sample: Sample, weights: Floats) -> Sample:
    return replace(sample, weights=weights).subset(weights > 0)
