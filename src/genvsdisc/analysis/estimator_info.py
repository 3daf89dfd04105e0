"""The one record of an estimator, from a job's description to the page. It loads no NumPy, so a plan can make it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

from genvsdisc.methods.declaration import Traits
from genvsdisc.methods.registry import METHODS


@dataclass(frozen=True)
class EstimatorInfo:
    """An estimator of a study. ``asdict`` gives the form that provenance.json stores.

    Attributes
    ----------
    approach : generative, discriminative or None.
    form, penalty : the penalty's form, and the penalty as it was written.
    rule : in a table study, linear or quadratic. It is None for a user's method.
    family : in a table study, the distributions that a generative method took the features to have, in words.
    key, swept : for a member of a sweep, the name that all members share, and its own values by their column.
    """

    label: str
    method: str
    approach: str | None
    form: str
    penalty: Any
    options: dict[str, Any]
    rule: str | None = None
    family: str | None = None
    key: str = ""
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def traits(self) -> Traits | None:
        """What a built-in method declares of itself, given the options."""
        return METHODS[self.method].traits(self.options) if self.method in METHODS else None

    @property
    def unpenalised(self) -> bool:
        return self.penalty in (0, {"rate": 0}, {"per_row": 0})


def semi_supervised_pairs(estimators: Sequence[EstimatorInfo]) -> list[tuple[str, str]]:
    """Return each estimator that learns from unlabelled rows, with the one that differs from it only in that."""
    return [
        (a.label, b.label)
        for a, b in permutations(estimators, 2)
        if (a.method, a.penalty, a.options) == (b.method, b.penalty, b.options | {"semi_supervised": True})
        and a.options != b.options
    ]


def swept_options(estimators: list[EstimatorInfo]) -> dict[str, dict[str, Any]]:
    """Return each column of swept values, by label. A column that mixes numbers and words becomes text."""
    columns: dict[str, dict[str, Any]] = {}
    for info in estimators:
        for name, value in info.swept.items():
            columns.setdefault(name, {})[info.label] = value
    mixed = {name for name, values in columns.items() if len({type(v) in (int, float) for v in values.values()}) > 1}
    return columns | {name: {label: str(value) for label, value in columns[name].items()} for name in mixed}
