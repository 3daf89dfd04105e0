"""A user's table once it has been read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.core.sample import Family, Sample

WARNING = "Warning: "
_CSR = ("data", "indices", "indptr")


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

    def to_record(self) -> dict[str, Any]:
        """Numeric arrays and strings, for the store."""
        X = {"X": self.X} if isinstance(self.X, np.ndarray) else {f"X_{part}": getattr(self.X, part) for part in _CSR}
        arrays = X | {"y": self.y, "positions": self.positions, "groups": self.groups}
        said = [WARNING + warning for warning in self.warnings] + self.notes
        text = [self.feature_names, self.class_names, list(self.levels.items()), said, self.copies_only]
        texts = {"text": json.dumps(text), "rows": json.dumps([self.row_names, self.described])}
        return {name: array for name, array in arrays.items() if array is not None} | texts

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Table":
        features, classes, levels, said, *copies_only = json.loads(str(record["text"]))
        positions, groups = record.get("positions"), record.get("groups")
        X, y = record.get("X"), record["y"]
        if X is None:
            from scipy.sparse import csr_array

            X = csr_array(tuple(record[f"X_{part}"] for part in _CSR), shape=(len(y), len(features)))
        table = cls(X, y, features, classes, dict(levels), positions, groups, *sort_out(said), any(copies_only))
        row_names, described = json.loads(str(record.get("rows", "[null, {}]")))
        return replace(table, row_names=row_names, described=described)


def sort_out(said: list[str]) -> tuple[list[str], list[str]]:
    """The notes, and the warnings without their mark."""
    warnings = [line.removeprefix(WARNING) for line in said if line.startswith(WARNING)]
    return [line for line in said if not line.startswith(WARNING)], [line[0].upper() + line[1:] for line in warnings]
