"""A user's table once it has been read, and what a run says about it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Family, Sample
from genvsdisc.core.sparse_rows import is_sparse, stacked

WARNING = "Warning: "
_UNLABELLED = "unlabelled_"
_CSR = ("data", "indices", "indptr")
# A word is a feature if this many of the training documents have it.
FEWEST_DOCUMENTS = 2


@dataclass(frozen=True)
class Design:
    """How a table was made, as the user said or the reader found.

    Attributes
    ----------
    log_offset : what is added before the logarithm; None if none is taken.
    covariates : the levels of each column to adjust for, by name; None for one of numbers.
    paired : whether the groups are subjects that are compared with themselves.
    text : the column of documents, if the features are their words.
    whole : whether the values were counts in the file, before any logarithm.
    identifier, subjects : the columns that named the rows and their subjects, if any did.
    """

    normalize: str | None = None
    min_count: int | None = None
    log_offset: float | None = None
    covariates: dict[str, list[str] | None] = field(default_factory=dict)
    paired: bool = False
    text: str | None = None
    whole: bool = False
    identifier: str | None = None
    subjects: str | None = None

    @property
    def of_counts(self) -> bool:
        """Whether the table holds raw counts, whose logarithm has to wait for each training set's size factors."""
        return self.normalize is not None or self.min_count is not None

    @property
    def modelled(self) -> bool:
        """Whether the classes are compared at equal covariates, or within subjects."""
        return bool(self.covariates) or self.paired

    @property
    def logged(self) -> bool:
        return self.log_offset is not None


@dataclass(frozen=True)
class Template:
    """What it takes to read new rows as a table was read.

    ``aliases`` are as in a ``Table``. ``extremes`` has each feature's lowest value, and below that its highest.
    """

    feature_names: list[str]
    class_names: list[str]
    levels: dict[int, list[str]]
    design: Design
    aliases: list[list[str]] = field(default_factory=list)
    extremes: Floats | None = None


@dataclass(frozen=True)
class Table:
    """Labelled rows, with the names that the file gave them.

    Attributes
    ----------
    X : (rows, p). A categorical column holds level codes; NaN is a missing value. A ``csr_array`` has neither.
    y : codes into ``class_names``.
    feature_names : all different; a repeated name carries its position.
    levels : the names of each categorical feature's codes, by the feature's index.
    positions : each feature's column in the file, or its line where features are in rows, counted from 1.
    groups : a code that rows share if they stay together in every split: a subject's rows, or copies of one row.
    notes : what was read, a sentence each.
    warnings : what may have been misread, and the flag that settles it, a sentence each.
    copies_only : whether the groups are only copies of rows, so that there are no subjects to speak of.
    row_names : the samples' identifiers, where the files have any.
    described : each row's text in the other columns of a sample sheet, of AnnData's ``obs`` or beside documents.
    covariates : (rows, columns) for the ``design`` to adjust for, as numbers or level codes.
    subject_names : the names that the column of subjects holds.
    aliases : other lists of names for the features as they were read, such as gene identifiers beside symbols.
    ordered : whether the order of the classes was given, by --classes or by an ordered categorical label.
    unlabelled : the rows that have no class, if there are any. Their ``y`` means nothing.
    """

    X: Any
    y: Ints
    feature_names: list[str]
    class_names: list[str]
    levels: dict[int, list[str]] = field(default_factory=dict)
    positions: Ints | None = None
    groups: Ints | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    copies_only: bool = False
    row_names: list[str] | None = None
    described: dict[str, list[str]] = field(default_factory=dict)
    design: Design = field(default_factory=Design)
    covariates: Floats | None = None
    subject_names: list[str] | None = None
    aliases: list[list[str]] = field(default_factory=list)
    ordered: bool = False
    unlabelled: "Table | None" = None

    @property
    def sparse(self) -> bool:
        return is_sparse(self.X)

    @property
    def moderated(self) -> bool:
        """Whether the features are counts of one kind, whose scales are to be drawn together."""
        return self.design.of_counts or self.sparse

    @property
    def numeric(self) -> Bools:
        return ~np.isin(np.arange(self.X.shape[1]), list(self.levels))

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """Each feature's lowest and highest value."""
        if self.sparse:
            columns = self.X.tocsc()
            return columns.min(axis=0).toarray().ravel(), columns.max(axis=0).toarray().ravel()
        return np.fmin.reduce(self.X, axis=0), np.fmax.reduce(self.X, axis=0)

    @property
    def blank(self) -> Bools:
        """Which rows have no feature that a fit can use: no known word, no count, no value or only unseen levels."""
        if self.design.text or self.design.normalize:
            return np.asarray((self.X > 0).sum(axis=1) == 0)
        if self.sparse:
            return np.zeros(len(self.y), bool)
        unseen = np.array([len(self.levels[j]) if j in self.levels else np.nan for j in range(self.X.shape[1])])
        return np.asarray((np.isnan(self.X) | (unseen == self.X)).all(axis=1))

    @property
    def template(self) -> Template:
        extremes = None if self.sparse else np.stack(self.extremes)
        return Template(self.feature_names, self.class_names, self.levels, self.design, self.aliases, extremes)

    @property
    def unit(self) -> str:
        """The word for what a split deals out."""
        return "row" if self.groups is None else "distinct row" if self.copies_only else "subject"

    @property
    def families(self) -> Family | tuple[Family, ...]:
        if not self.levels:
            return "gaussian"
        return tuple("categorical" if j in self.levels else "gaussian" for j in range(self.X.shape[1]))

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.class_names, np.bincount(self.y).tolist(), strict=True))

    def sample(self) -> Sample:
        return Sample(self.X, self.y, families=self.families, groups=self.groups)

    def rows(self, rows: Ints) -> "Table":
        """Return the numbers of some rows, without what the files said of them."""
        groups, covariates = (None if values is None else values[rows] for values in (self.groups, self.covariates))
        numbers = {"X": self.X[rows], "y": self.y[rows], "groups": groups, "covariates": covariates}
        return replace(self, **numbers, row_names=None, described={})

    def with_unlabelled(self, more: "Table") -> "Table":
        """Return the table with ``more`` among its rows without a class."""
        parts = [part for part in (more, self.unlabelled) if part]
        covariates = None if more.covariates is None else stacked([part.covariates for part in parts])
        X = stacked([part.X for part in parts])
        joined = replace(
            more, X=X, y=np.zeros(X.shape[0], np.int64), groups=None, covariates=covariates, unlabelled=None
        )
        return replace(self, unlabelled=joined)

    def to_record(self) -> dict[str, Any]:
        """Return numeric arrays and strings, for the store."""
        X = {"X": self.X} if isinstance(self.X, np.ndarray) else {f"X_{part}": getattr(self.X, part) for part in _CSR}
        arrays = X | {"y": self.y, "positions": self.positions, "groups": self.groups, "covariates": self.covariates}
        said = [WARNING + warning for warning in self.warnings] + self.notes
        text = [self.feature_names, self.class_names, list(self.levels.items()), said, self.copies_only]
        texts = {"text": json.dumps(text), "rows": json.dumps([self.row_names, self.described])}
        texts["design"] = json.dumps([asdict(self.design), self.subject_names, self.aliases, self.ordered])
        further = self.unlabelled.to_record() if self.unlabelled else {}
        texts |= {_UNLABELLED + name: value for name, value in further.items()}
        return {name: array for name, array in arrays.items() if array is not None} | texts

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Table":
        features, classes, levels, said, *copies_only = json.loads(str(record["text"]))
        X, y = record.get("X"), record["y"]
        if X is None:
            from scipy.sparse import csr_array

            X = csr_array(tuple(record[f"X_{part}"] for part in _CSR), shape=(len(y), len(features)))
        # What earlier releases did not store keeps its default.
        row_names, described = json.loads(str(record.get("rows", "[null, {}]")))
        design, subject_names, *later = json.loads(str(record.get("design", "[{}, null]")))
        places = record.get("positions"), record.get("groups")
        rest: list[Any] = [row_names, described, Design(**design), record.get("covariates"), subject_names, *later]
        table = cls(X, y, features, classes, dict(levels), *places, *sort_out(said), any(copies_only), *rest)
        further = {name.removeprefix(_UNLABELLED): record[name] for name in record if name.startswith(_UNLABELLED)}
        return replace(table, unlabelled=cls.from_record(further)) if further else table


def sort_out(said: list[str]) -> tuple[list[str], list[str]]:
    """Return the notes, and the warnings without their mark."""
    warnings = [line.removeprefix(WARNING) for line in said if line.startswith(WARNING)]
    return [line for line in said if not line.startswith(WARNING)], [line[0].upper() + line[1:] for line in warnings]


def announcement(table: Table, options: Mapping[str, Any]) -> list[str]:
    """Return the warnings, and then the description."""
    return [WARNING + warning for warning in table.warnings] + description(table, options)


def description(table: Table, options: Mapping[str, Any]) -> list[str]:
    """Return what was read, and what each split will do to it."""
    lines = list(table.notes)
    if options["standardize"] and len(table.levels) < len(table.feature_names):
        scaled = "scaled by the mean of their own deviation and the median one," if table.moderated else "standardised"
        lines.append(f"Numeric features are {scaled} on each split's training rows, unless standardize is turned off.")
    if options["top_features"]:
        lines.append(f"Each split keeps its training rows' top {options['top_features']} features.")
    return lines
