"""D-trace (Yuan, Xi, Chen and Deng 2017): estimate Θ₁ − Θ₀ directly, without either network."""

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
from genvsdisc.methods.networks.rule import mean_weights, network_rule
from genvsdisc.methods.tuning.search import tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.dtrace.solver import dtrace_path, largest_penalty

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
        return _path(moments, np.array([penalty.value]), tol)[0]

    def fold_path(train: Sample, penalties: Floats) -> list[Fit]:
        part = class_covariances(train, standardize=standardize, assume_centered=True)
        loose = _FOLD_TOLERANCE * penalties.min() / min(part.matrices.max(), 1.0)
        return _path(part, penalties, max(tol, loose), intercepts=not penalty.refit)

    def path(_: Sample, penalties: Floats) -> list[Fit]:
        return _path(moments, penalties, tol)

    rows = about_class_means(sample, moments) if penalty.form == "cv" else sample
    return tune(rows, penalty, difference_penalties(moments), path, fold_path=fold_path, rescale=1.0, block=5)


def _path(moments: ClassCovariances, penalties: Floats, tol: float, intercepts: bool = True) -> list[Fit]:
    # Estimates denser than this are slow, and no longer the sparse difference that a path is searched for.
    densest = max(1000, 5 * len(moments.unit))
    path = dtrace_path(moments.matrices[0], moments.matrices[1], penalties, tol, max_entries=densest)
    # The loss says nothing of the means or the intercept, so those come from shrunken covariances.
    covariances = [shrunk_to_diagonal(S, count) for S, count in zip(moments.matrices, moments.counts, strict=True)]
    weights = mean_weights(moments, list(np.linalg.inv(covariances))) if moments.means.any() else None
    fits = []
    for value, difference, kkt, status in zip(penalties.tolist(), path.differences, path.kkt, path.status, strict=True):
        if status == "skipped":
            break
        if status == "unbounded":
            fits.append(Fit(None, None, value, status, _unbounded_message(moments, value, path.unbounded_below)))
            continue
        rule = network_rule(moments, difference, covariances if intercepts else None, weights)
        message = moments.note
        if status != "ok":
            message = f"the KKT residual stopped at {kkt:.1e}, above tol. Raise the penalty or tol, or standardize."
        fits.append(Fit(rule, rule.matrix, value, status, message, {"kkt": float(kkt)}))
    return fits


def _unbounded_message(moments: ClassCovariances, penalty: float, limit: float) -> str:
    return (
        f"the D-trace loss is unbounded below at the penalty {penalty:g}, because a covariance is singular "
        f"(n = {moments.counts[0]:g} and {moments.counts[1]:g}, p = {len(moments.unit)}). Use cv, or a larger penalty: "
        f"all below {limit:.3g} are unbounded, and {largest_penalty(*moments.matrices):.3g} gives no edges."
    )
