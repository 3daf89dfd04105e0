"""The fused graphical lasso (Danaher, Wang and Witten 2014): both likelihoods, with a penalty on the difference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.networks.class_networks import candidate_penalties, class_penalties
from genvsdisc.methods.networks.covariances import (
    ClassCovariances,
    about_class_means,
    class_covariances,
    difference_penalties,
)
from genvsdisc.methods.networks.joint_tuning import TUNED, best_of_class_penalties, class_penalty_form, until_turned_up
from genvsdisc.methods.networks.rule import mean_weights, network_rule
from genvsdisc.methods.tuning.search import tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.fused import FusedLasso

# While tuning, the residual allowed as a share of the penalty.
_TUNING_TOLERANCE = 0.02


def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: float | Literal["auto", "rate", "likelihood", "joint"] | dict[Literal["rate"], float] = "auto",
    fuse_diagonal: bool = True,
    standardize: bool = False,
    assume_centered: bool = False,
    tol: float = 1e-6,
) -> Fit:
    """Minimise Σ_y (n_y/N)(tr(S_yΘ_y) − log det Θ_y) + λ₁ Σ_y ‖Θ_y‖₁,off + λ₂‖Θ₁ − Θ₀‖₁, with ``penalty`` as λ₂.

    Parameters
    ----------
    class_penalty : λ₁. A number (0 leaves the networks dense); ``{rate: c}``, c·√(log p / n); ``rate`` or
        ``likelihood``, what suits each class's own graphical lasso; or ``joint``, tuned with λ₂ for the difference.
        ``auto`` is ``joint`` for a tuned λ₂, 0 where λ₂ is 0, and else ``rate``.
    fuse_diagonal : False leaves the diagonal of the difference unpenalised.
    standardize : measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : take both means to be zero.
    tol : the largest KKT residual accepted.
    """
    check_options(class_penalty=class_penalty, tol=tol)
    if penalty.form == "plugin":
        raise InputError("the fused graphical lasso has no plug-in penalty. Use cv, a number or {rate: c}.")
    moments_of = partial(class_covariances, standardize=standardize, assume_centered=assume_centered)
    moments, form = moments_of(sample), class_penalty_form(class_penalty, penalty)
    shares = moments.counts / moments.counts.sum()
    path = partial(_path, fuse_diagonal=fuse_diagonal, tol=tol)
    if form == "joint":
        candidates = candidate_penalties(moments, 1 / 3, 2**-5) @ shares / 2
    else:
        # A class's own penalty λ weighs here as λ times its share of the rows.
        penalties = class_penalties(form, sample, penalty, moments_of, tol)
        candidates = np.array([penalties @ shares / 2 if isinstance(form, str) else penalties[0]])
        if penalty.form not in TUNED:
            return next(path(moments, np.array([penalty.value]), candidates[0]))
    tuning = penalty if penalty.form in TUNED else replace(penalty, form="cv")
    grid = shares.prod() * difference_penalties(moments) if penalty.form in TUNED else np.array([penalty.value])
    rows = about_class_means(sample, moments) if tuning.form == "cv" else sample

    def tuned(sparsity: float) -> Fit:
        def fold_path(train: Sample, penalties: Floats) -> list[Fit]:
            part = class_covariances(train, standardize=standardize, assume_centered=True)
            return list(path(part, penalties, sparsity, rough=True, intercepts=not penalty.refit))

        def rough_path(_: Sample, penalties: Floats) -> list[Fit]:
            return until_turned_up(path(moments, penalties, sparsity, rough=True), sample, tuning)

        return tune(rows, tuning, grid, rough_path, fold_path=fold_path, rescale=1.0, block=3)

    rough = best_of_class_penalties(sample, tuning, candidates, tuned)
    if rough.rule is None:
        return rough
    (exact,) = path(moments, np.array([rough.penalty]), float(rough.details["class_penalty"]))
    return replace(exact, details=rough.details | exact.details)


def _path(
    moments: ClassCovariances,
    penalties: Floats,
    class_penalty: float,
    *,
    fuse_diagonal: bool,
    tol: float,
    rough: bool = False,
    intercepts: bool = True,
) -> Iterator[Fit]:
    S0, S1 = moments.matrices
    lasso = FusedLasso(S0, S1, moments.counts[1] / moments.counts.sum(), fuse_diagonal=fuse_diagonal)
    for value in penalties.tolist():
        loose = _TUNING_TOLERANCE * value / min(moments.matrices.max(), 1.0) if rough else 0.0
        try:
            solution = lasso.solve(value, class_penalty, max(tol, loose))
        except InputError:
            yield Fit(None, None, value, "singular", _singular_message(moments, class_penalty))
            return
        precisions, message = solution.precisions, moments.note
        weights = mean_weights(moments, list(precisions), shrink=value + class_penalty > 0)
        covariances = list(solution.covariances) if intercepts else None
        rule = network_rule(moments, precisions[1] - precisions[0], covariances, weights)
        if solution.status != "ok":
            message = f"the KKT residual stopped at {solution.kkt:.1e}, above tol. Raise class_penalty or tol."
        details: dict[str, float | Floats] = {
            "precisions": moments.in_original_units(precisions),
            "class_penalty": float(class_penalty),
            "kkt": solution.kkt,
        }
        yield Fit(rule, rule.matrix, value, solution.status, message, details)


def _singular_message(moments: ClassCovariances, class_penalty: float) -> str:
    return (
        f"the covariances are singular (n = {moments.counts[0]:g} and {moments.counts[1]:g}, p = {len(moments.unit)}), "
        f"so there is no estimate at the class penalty {class_penalty:g}. Choose a larger class_penalty, such as rate."
    )
