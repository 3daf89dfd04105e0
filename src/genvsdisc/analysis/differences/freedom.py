"""The degrees of freedom of a variance that is a sum over subjects."""

import numpy as np

from genvsdisc.core.arrays import Bools, Floats


def satterthwaite(parts: Floats, holds: Bools, observed: Bools) -> Floats:
    """Welch's value where each subject has one class, and subjects − 1 where all have every class.

    Subjects who hold the same classes are taken to vary alike. Each class that they hold costs them its mean.

    Parameters
    ----------
    parts : (tests, subjects), what each subject adds to the variance.
    holds : (subjects, classes), the classes that each subject has rows of.
    observed : (tests, subjects, classes), where each test has a value; or (1, subjects, classes) for all alike.
    """
    sizes = observed.sum(axis=1)
    sizes = np.where(sizes > 1, sizes, np.inf)
    present = observed.max(axis=2)
    kinds, kind_of = np.unique(holds, axis=0, return_inverse=True)
    uncertainty = np.zeros(len(parts))
    for index, kind in enumerate(kinds):
        members = kind_of == index
        freedom = np.maximum(present[:, members].sum(axis=1), 1) * (1 - 1 / sizes[:, kind].min(axis=1))
        uncertainty += parts[:, members].sum(axis=1) ** 2 / freedom
    return np.divide(parts.sum(axis=1) ** 2, uncertainty, out=np.full(len(parts), np.inf), where=uncertainty > 0)
