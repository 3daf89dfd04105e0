"""D-trace (Yuan, Xi, Chen and Deng 2017): estimate Θ₁ − Θ₀ directly, without either network."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import (
    Tolerance,
    Traits,
    convergence_message,
    method,
)
from genvsdisc.methods.networks import (
    ClassCovariances,
    class_covariances,
    difference_penalties,
    mean_weights,
    network_rule,
    shrunk_to_diagonal,
    tune_difference,
)
from genvsdisc.methods.tuning import unbounded

# In the folds, the residual allowed as a share of the smallest penalty.
_FOLD_TOLERANCE = 1e-3


@method(
    label="D-trace",
    meaning="It estimates the difference of two networks directly, without estimating either network.",
    citation="Yuan et al. 2017",
    approach="discriminative",
    kind=Traits("quadratic", correlation=True, sparse=True),
    statistics=("scatter", "counts"),
    two_classes=True,
)
def fit(
    sample: Sample, penalty: Penalty, *, standardize: bool = False, assume_centered: bool = False, tol: Tolerance = 1e-6
) -> Fit:
    """Minimise ½ tr(Σ̂₀DΣ̂₁D) − tr(D(Σ̂₀ − Σ̂₁)) + λ Σ_jk |D_jk| over symmetric D.

    Parameters
    ----------
    penalty : λ: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : Take both means to be zero, so that the rule has no linear term.
    tol : The largest KKT residual accepted.
    """
    moments = class_covariances(sample, standardize=standardize, assume_centered=assume_centered)
    if not penalty.tuned:
        return next(_path(moments, np.array([penalty.value]), tol))
    return tune_difference(sample, penalty, moments, difference_penalties(moments), partial(_path, tol=tol), block=5)


def _path(moments: ClassCovariances, penalties: Floats, tol: float) -> Iterator[Fit]:
    from genvsdisc.solvers.dtrace import Descent, largest_penalty

    if moments.in_fold:
        tol = max(tol, _FOLD_TOLERANCE * penalties.min() / min(moments.matrices.max(), 1.0))
    descent = Descent(moments.matrices[0], moments.matrices[1], tol)
    # The loss says nothing of the means or the intercept, so those come from shrunken covariances.
    covariances = list(map(shrunk_to_diagonal, moments.matrices, moments.counts))
    weights = mean_weights(moments, list(np.linalg.inv(covariances))) if moments.means.any() else None
    for value in penalties.tolist():
        difference = np.zeros_like(moments.matrices[0])
        status, kkt = descent.solve(value, difference)
        if status == "unbounded":
            cause = f"a covariance is singular ({moments.sizes})"
            yield unbounded(value, cause, descent.unbounded_below, largest_penalty(*moments.matrices))
            continue
        rule = network_rule(moments, difference, covariances, weights)
        yield Fit(rule, rule.matrix, value, status, convergence_message(status, kkt) or moments.note, {"kkt": kkt})
        # Estimates denser than this are slow, and no longer the sparse difference that a path is searched for.
        if descent.entries > max(1000, 5 * len(moments.unit)):
            return
