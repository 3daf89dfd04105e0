"""A user's table once it has been read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Family, Sample


@dataclass(frozen=True)
class Table:
    """Labelled rows, with the names that the file gave them.

    Attributes
    ----------
    X : (rows, p). A categorical column holds level codes; NaN is a missing value.
    y : codes into ``class_names``.
    feature_names : all different; a repeated name carries its position.
    levels : the names of each categorical feature's codes, by the feature's index.
    positions : each feature's column in the file, or its line where features are in rows, counted from 1.
    groups : a code for each row's subject.
    notes : what was read, a sentence each.
    """

    X: Floats
    y: Ints
    feature_names: list[str]
    class_names: list[str]
    levels: dict[int, list[str]] = field(default_factory=dict)
    positions: Ints | None = None
    groups: Ints | None = None
    notes: list[str] = field(default_factory=list)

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
        """Numeric arrays and one string, for the store."""
        arrays = {"X": self.X, "y": self.y, "positions": self.positions, "groups": self.groups}
        text = [self.feature_names, self.class_names, list(self.levels.items()), self.notes]
        return {name: array for name, array in arrays.items() if array is not None} | {"text": json.dumps(text)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Table":
        features, classes, levels, notes = json.loads(str(record["text"]))
        positions, groups = record.get("positions"), record.get("groups")
        return cls(record["X"], record["y"], features, classes, dict(levels), positions, groups, notes)
