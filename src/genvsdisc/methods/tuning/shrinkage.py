"""Choosing how far a covariance moves to its diagonal, which linear and quadratic discriminant analysis share."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.shrinkage import shrinkage_grid
from genvsdisc.methods.tuning.search import MOSTLY_RESCALED, tune
from genvsdisc.settings.method_options import check_shrinkage
from genvsdisc.settings.penalty import Penalty


class Decomposition(Protocol):
    """A sample's covariance in a form that gives the fit at any shrinkage. ``values`` are its eigenvalues."""

    @property
    def values(self) -> Floats: ...

    def plugin(self) -> float: ...

    def path(self, shrinkages: Floats) -> list[Fit]: ...


def fit_with_shrinkage(sample: Sample, penalty: Penalty, decompose: Callable[[Sample], Decomposition]) -> Fit:
    whole = decompose(sample)
    if penalty.form in ("cv", "oracle"):
        return tune(
            sample,
            penalty,
            shrinkage_grid(whole.values),
            lambda _, shrinkages: whole.path(shrinkages),
            fold_path=lambda train, shrinkages: decompose(train).path(shrinkages),
            rescale=MOSTLY_RESCALED,
        )
    shrinkage = whole.plugin() if penalty.form == "plugin" else penalty.value
    check_shrinkage(shrinkage)
    return whole.path(np.array([shrinkage]))[0]
