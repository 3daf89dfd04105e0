"""D-trace (Yuan, Xi, Chen and Deng 2017): estimate Θ₁ − Θ₀ directly, without either network."""

from collections.abc import Iterator

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.networks.covariances import (
    ClassCovariances,
    about_class_means,
    class_covariances,
    difference_penalties,
    shrunk_to_diagonal,
)
from genvsdisc.methods.networks.joint_tuning import until_turned_up
from genvsdisc.methods.networks.rule import mean_weights, network_rule
from genvsdisc.methods.tuning.search import tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.dtrace import Descent, largest_penalty

# In the folds, the residual allowed as a share of the smallest penalty.
_FOLD_TOLERANCE = 1e-3


def fit(
    sample: Sample, penalty: Penalty, *, standardize: bool = False, assume_centered: bool = False, tol: float = 1e-6
) -> Fit:
    """Minimise ½ tr(Σ̂₀DΣ̂₁D) − tr(D(Σ̂₀ − Σ̂₁)) + λ Σ_jk |D_jk| over symmetric D.

    Parameters
    ----------
    standardize : measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : take both means to be zero.
    tol : the largest KKT residual accepted.
    """
    check_options(tol=tol)
    if penalty.form == "plugin":
        raise InputError("D-trace has no plug-in penalty. Use cv, a number or {rate: c}.")
    moments = class_covariances(sample, standardize=standardize, assume_centered=assume_centered)
    if penalty.form not in ("cv", "oracle"):
        return next(_path(moments, np.array([penalty.value]), tol))

    def fold_path(train: Sample, penalties: Floats) -> list[Fit]:
        part = class_covariances(train, standardize=standardize, assume_centered=True)
        loose = _FOLD_TOLERANCE * penalties.min() / min(part.matrices.max(), 1.0)
        return list(_path(part, penalties, max(tol, loose), intercepts=not penalty.refit))

    def path(_: Sample, penalties: Floats) -> list[Fit]:
        return until_turned_up(_path(moments, penalties, tol), sample, penalty)

    rows = about_class_means(sample, moments) if penalty.form == "cv" else sample
    return tune(rows, penalty, difference_penalties(moments), path, fold_path=fold_path, rescale=1.0, block=5)


def _path(moments: ClassCovariances, penalties: Floats, tol: float, intercepts: bool = True) -> Iterator[Fit]:
    descent = Descent(moments.matrices[0], moments.matrices[1], tol)
    # The loss says nothing of the means or the intercept, so those come from shrunken covariances.
    covariances = []
    if intercepts or moments.means.any():
        covariances = [shrunk_to_diagonal(S, count) for S, count in zip(moments.matrices, moments.counts, strict=True)]
    weights = mean_weights(moments, list(np.linalg.inv(covariances))) if moments.means.any() else None
    for value in penalties.tolist():
        difference = np.zeros_like(moments.matrices[0])
        status, kkt = descent.solve(value, difference)
        if status == "unbounded":
            yield Fit(None, None, value, status, _unbounded_message(moments, value, descent.unbounded_below))
            continue
        rule = network_rule(moments, difference, covariances if intercepts else None, weights)
        message = moments.note
        if status != "ok":
            message = f"the KKT residual stopped at {kkt:.1e}, above tol. Raise the penalty or tol, or standardize."
        yield Fit(rule, rule.matrix, value, status, message, {"kkt": kkt})
        # Estimates denser than this are slow, and no longer the sparse difference that a path is searched for.
        if descent.entries > max(1000, 5 * len(moments.unit)):
            return


def _unbounded_message(moments: ClassCovariances, penalty: float, limit: float) -> str:
    return (
        f"the D-trace loss is unbounded below at the penalty {penalty:g}, because a covariance is singular "
        f"(n = {moments.counts[0]:g} and {moments.counts[1]:g}, p = {len(moments.unit)}). Use cv, or a larger penalty: "
        f"all below {limit:.3g} are unbounded, and {largest_penalty(*moments.matrices):.3g} gives no edges."
    )
