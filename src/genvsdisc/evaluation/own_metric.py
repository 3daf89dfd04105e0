"""Call a user's metric on a stored fit."""

import traceback
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError


@dataclass(frozen=True)
class StoredDecisions:
    """A rule of which only the decisions on the test rows were kept. It answers for those rows, in any order."""

    X: Any
    decisions: Floats

    def decision(self, X: Any) -> Floats:
        if X is self.X:
            return self.decisions.astype(np.float64)
        places = {row: place for place, row in enumerate(_rows(self.X))}
        try:
            return self.decisions[[places[row] for row in _rows(X)]].astype(np.float64)
        except KeyError:
            raise ValueError("this rule is kept as its decisions on test.X, and cannot decide on other rows") from None


def _rows(X: Any) -> list[bytes]:
    return [row.tobytes() for row in np.asarray(X.toarray() if hasattr(X, "toarray") else X, np.float64)]


def own_value(
    path: str, fit: Fit, decisions: Floats | None, test: Sample, model: object, where: str
) -> dict[str, float]:
    """Return a user's metric of a fit, if it can have one. An error stops the job, since a gap biases the mean."""
    if decisions is not None:
        fit = replace(fit, rule=StoredDecisions(test.X, decisions))
    if fit.rule is None and fit.difference is None:
        return {}
    # Every fit is measured on these rows.
    for array in (test.X, test.y):
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
    try:
        value = load(path)(fit, test, model)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[1:2]
        line = "".join(f" on line {frame.lineno}" for frame in last)
        trouble = f"raised {type(error).__name__}{line} ({error})"
    else:
        if isinstance(value, Real | np.bool_) or (isinstance(value, np.ndarray) and value.shape == ()):
            return {path.rpartition(".")[2]: float(value)}
        trouble = f"returned {value!r:.60}"
    raise InputError(
        f"the metric {path} {trouble} at {where}. It must return one number, which may be NaN. "
        "Mend it and run again: the fits are kept."
    )
