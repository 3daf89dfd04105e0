"""Stratified folds for cross-validation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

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


@dataclass(frozen=True)
class Part:
    """Some of a sample's rows, by position, and their weights if they have any."""

    rows: Ints
    weights: Floats | None

    def of(self, sample: Sample) -> Sample:
        return replace(sample.subset(self.rows), weights=self.weights)

    def weighting(self, sample: Sample) -> Floats:
        """A weight for each of the sample's rows, which is zero outside this part."""
        return np.bincount(self.rows, self.weights, len(sample.y)).astype(np.float64)


class Fold(NamedTuple):
    train: Part
    held: Part


def deal_folds(sample: Sample, folds: int, seed: int) -> list[Fold]:
    """Every training part has every class, so a tiny sample gets fewer folds. No row is copied."""
    if sample.carries in ("means", "scatter"):
        raise InputError("cross-validation needs rows to hold out. Use draw: rows, or a penalty other than cv.")
    rng, weights = np.random.default_rng(seed), sample.weights
    if isinstance(sample, SplitSample):
        dealt = [Fold(_part(train, weights), _part(held, weights)) for train, held in sample.splits]
    elif sample.carries == "counts" and weights is not None:
        shares = _share_counts(sample.y, weights, folds, rng)
        dealt = [Fold(*(_part(np.flatnonzero(own > 0), own) for own in (weights - share, share))) for share in shares]
    else:
        fold = _assign_rows(sample, folds, rng)
        masks = (fold == index for index in range(fold.max() + 1))
        dealt = [Fold(_part((~held).nonzero()[0], weights), _part(held.nonzero()[0], weights)) for held in masks]
    return [
        Fold(train, held)
        for train, held in dealt
        if len(held.rows) and np.count_nonzero(np.bincount(sample.y[train.rows], train.weights)) == sample.classes
    ]


def split_folds(sample: Sample, folds: int, seed: int) -> list[tuple[Sample, Sample]]:
    """The training and held-out rows of each fold, as samples."""
    return [(train.of(sample), held.of(sample)) for train, held in deal_folds(sample, folds, seed)]


def _part(rows: Ints, weights: Floats | None) -> Part:
    return Part(rows, None if weights is None else weights[rows])


def _assign_rows(sample: Sample, folds: int, rng: np.random.Generator) -> Ints:
    """Deal out the subjects class by class; one with rows of several classes counts under its commonest."""
    subject = np.arange(len(sample.y)) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    cells = (subject.max() + 1) * sample.classes
    rows = np.bincount(subject * sample.classes + sample.y, minlength=cells).reshape(-1, sample.classes)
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
