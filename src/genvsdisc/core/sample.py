"""What a method is given to learn from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints

Family = Literal["gaussian", "bernoulli", "poisson", "categorical", "multinomial"]
Carries = Literal["rows", "counts", "means", "scatter"]


@dataclass(frozen=True)
class Sample:
    """Labelled rows.

    Sufficient statistics travel as a few weighted rows, so that a method which honours ``weights`` needs no second
    code path. ``carries`` says how much of the real sample such rows reproduce.

    Parameters
    ----------
    X : ndarray
        (rows, p) floats. A categorical column holds level codes 0, 1, ...; NaN is a missing value.
    y : ndarray
        Class codes 0 to K - 1, each present.
    weights : ndarray or None
        How many observations each row stands for; None is one each.
    families : str or tuple of str
        The family of every column, or one for each.
    groups : ndarray or None
        Rows with one code belong to one subject, and stay together in folds.
    carries : str
        ``rows``, the sample itself; ``counts``, its distinct rows with their counts; ``means``, only each class's
        weighted mean is real; ``scatter``, only each class's weighted second moment about zero is real.
    unlabelled : ndarray
        Further rows without a class, (rows, p). It may have no rows.

    Examples
    --------
    >>> import numpy as np
    >>> sample = Sample(np.zeros((6, 3)), np.arange(6) % 2)
    >>> sample.p, sample.classes, sample.n
    (3, 2, 3.0)
    """

    X: Floats
    y: Ints
    weights: Floats | None = None
    families: Family | tuple[Family, ...] = "gaussian"
    groups: Ints | None = None
    carries: Carries = "rows"
    unlabelled: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        if not self.unlabelled.shape[0]:
            object.__setattr__(self, "unlabelled", np.empty((0, *np.shape(self.X)[1:])))

    @cached_property
    def counts(self) -> Floats:
        """Observations in each class."""
        return np.bincount(self.y, weights=self.weights).astype(np.float64)

    @property
    def classes(self) -> int:
        return len(self.counts)

    @property
    def n(self) -> float:
        """Observations per class, on average."""
        return float(self.counts.sum()) / len(self.counts)

    @property
    def p(self) -> int:
        return self.X.shape[1]

    def subset(self, rows: Ints | Bools) -> "Sample":
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )
