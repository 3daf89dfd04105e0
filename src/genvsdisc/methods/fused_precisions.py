"""The fused graphical lasso (Danaher, Wang and Witten 2014): both likelihoods, with a penalty on the difference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.class_networks import candidate_penalties, class_penalties, singular_covariance
from genvsdisc.methods.declaration import (
    Tolerance,
    Traits,
    convergence_message,
    method,
)
from genvsdisc.methods.networks import (
    ClassCovariances,
    ClassPenalty,
    best_of_class_penalties,
    class_covariances,
    class_penalty_form,
    difference_penalties,
    mean_weights,
    network_rule,
    tune_difference,
)
from genvsdisc.settings.errors import InputError

# While tuning, the residual allowed as a share of the penalty.
_TUNING_TOLERANCE = 0.02


@method(
    label="the fused graphical lasso",
    meaning="It fits both classes' networks together, with a penalty on their difference.",
    citation="Danaher et al. 2014",
    approach="generative",
    kind=Traits("quadratic", "normal", correlation=True, sparse=True),
    statistics=("scatter", "counts"),
    two_classes=True,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: ClassPenalty = "auto",
    fuse_diagonal: bool = True,
    standardize: bool = False,
    assume_centered: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Minimise Σ_y (n_y/N)(tr(S_yΘ_y) − log det Θ_y) + λ₁ Σ_y ‖Θ_y‖₁,off + λ₂‖Θ₁ − Θ₀‖₁, with ``penalty`` as λ₂.

    Parameters
    ----------
    penalty : λ₂, on the difference: a number, ``{"rate": c}`` or ``"cv"``.
    class_penalty : λ₁. A number (0 leaves the networks dense); ``{"rate": c}``, c·√(log p / n); ``"rate"`` or
        ``"likelihood"``, what suits each class's own graphical lasso; or ``"joint"``, tuned with λ₂ for the difference.
        ``"auto"`` is joint for a tuned λ₂, 0 where λ₂ is 0, and else the rate.
    fuse_diagonal : False leaves the diagonal of the difference unpenalised.
    standardize : Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : Take both means to be zero, so that the rule has no linear term.
    tol : The largest KKT residual accepted.
    """
    moments = class_covariances(sample, standardize=standardize, assume_centered=assume_centered)
    shares = moments.counts / moments.counts.sum()
    path = partial(_path, fuse_diagonal=fuse_diagonal, tol=tol)
    if (form := class_penalty_form(class_penalty, penalty)) == "joint":
        candidates = candidate_penalties(moments, 1 / 3, 2**-5) @ shares / 2
    else:
        # A class's own penalty λ weighs here as λ times its share of the rows.
        penalties = class_penalties(form, sample, penalty, moments, tol)
        candidates = np.array([penalties @ shares / 2 if isinstance(form, str) else penalties[0]])
        if not penalty.tuned:
            return next(path(moments, np.array([penalty.value]), candidates[0]))
    grid = shares.prod() * difference_penalties(moments) if penalty.tuned else np.array([penalty.value])
    rough_paths = (partial(path, class_penalty=candidate, rough=True) for candidate in candidates)
    fits = (tune_difference(sample, penalty, moments, grid, rough_path, block=3) for rough_path in rough_paths)
    rough = best_of_class_penalties(sample, penalty, fits)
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
) -> Iterator[Fit]:
    from genvsdisc.solvers.fused import FusedLasso

    S0, S1 = moments.matrices
    lasso = FusedLasso(S0, S1, moments.counts[1] / moments.counts.sum(), fuse_diagonal=fuse_diagonal)
    for value in penalties.tolist():
        loose = _TUNING_TOLERANCE * value / min(moments.matrices.max(), 1.0) if rough else 0.0
        try:
            solution = lasso.solve(value, class_penalty, max(tol, loose))
        except InputError:
            yield singular_covariance(moments, class_penalty)
            return
        precisions = solution.precisions
        weights = mean_weights(moments, list(precisions), shrink=value + class_penalty > 0)
        rule = network_rule(moments, precisions[1] - precisions[0], list(solution.covariances), weights)
        message = convergence_message(solution.status, solution.kkt, "class_penalty") or moments.note
        details: dict[str, float | Floats] = {
            "precisions": moments.in_original_units(precisions),
            "class_penalty": float(class_penalty),
            "kkt": solution.kkt,
        }
        yield Fit(rule, rule.matrix, value, solution.status, message, details)
