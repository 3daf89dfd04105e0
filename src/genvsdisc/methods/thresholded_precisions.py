"""The paper's generative estimator for networks: a graphical lasso for each class, then threshold the difference."""

from dataclasses import replace
from functools import cache, partial
from statistics import NormalDist

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.class_networks import candidate_penalties, class_penalties, fold_tolerance, singular_covariance
from genvsdisc.methods.declaration import (
    USUAL_PENALTIES,
    Tolerance,
    Traits,
    convergence_message,
    method,
)
from genvsdisc.methods.moments import soft_threshold
from genvsdisc.methods.networks import (
    ClassCovariances,
    ClassPenalty,
    best_of_class_penalties,
    class_covariances,
    class_penalty_form,
    mean_weights,
    network_rule,
    tune_difference,
)
from genvsdisc.settings.errors import InputError


@method(
    label="thresholded precisions",
    meaning="It fits a graphical lasso to each class, and keeps only the large differences between the two.",
    citation="Friedman et al. 2008; Prasad et al. 2017",
    approach="generative",
    kind=Traits("quadratic", "normal", correlation=True, sparse=True),
    penalties=(*USUAL_PENALTIES, "plugin"),
    statistics=("scatter", "counts"),
    two_classes=True,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: ClassPenalty = "auto",
    diagonal: bool = True,
    standardize: bool = False,
    assume_centered: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Estimate D = ST(Θ̂₁ − Θ̂₀), where ``penalty`` is the threshold.

    Parameters
    ----------
    penalty : The threshold: a number, ``{"rate": c}``, ``"cv"``, or ``"plugin"``, which debiases each class and
        thresholds every entry at a multiple of its standard error.
    class_penalty : The graphical lassos' penalty. A number (0 is maximum likelihood); ``{"rate": c}``, c·√(log p / n);
        ``"rate"``, ½·√(log p / n) times the median variance; ``"likelihood"``, cross-validated for each class; or
        ``"joint"``, tuned with the threshold for the difference. ``"auto"`` is joint for a tuned threshold, 0 for a
        threshold of 0, and else the rate.
    diagonal : False sets the diagonal of the difference to zero.
    standardize : Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : Take both means to be zero, so that the rule has no linear term.
    tol : The largest KKT residual accepted.
    """
    moments = class_covariances(sample, standardize=standardize, assume_centered=assume_centered)
    problem = _Problem(sample, moments, penalty, diagonal, tol)
    if (form := class_penalty_form(class_penalty, penalty)) == "joint":
        candidates = candidate_penalties(moments, 0.5, 2**-6)
        return best_of_class_penalties(sample, penalty, map(problem.tune_threshold, candidates))
    penalties = class_penalties(form, sample, penalty, moments, tol)
    if penalty.tuned:
        return problem.tune_threshold(penalties)
    return problem.path(penalties, moments, np.array([penalty.value]))[0]


class _Problem:
    """The graphical lassos of one sample and of its folds, at class penalties that go on falling."""

    def __init__(self, sample: Sample, moments: ClassCovariances, penalty: Penalty, diagonal: bool, tol: float) -> None:
        from genvsdisc.solvers.glasso import Ascent

        self.sample, self.moments, self.penalty, self.diagonal, self.tol = sample, moments, penalty, diagonal, tol
        # Each covariance, given as bytes, keeps a solver that starts from its last solution.
        solver = cache(lambda S: Ascent(np.frombuffer(S).reshape(sample.p, sample.p).copy()))
        self.solve = cache(lambda S, value, tol: solver(S).solve(value, tol))

    def tune_threshold(self, penalties: Floats) -> Fit:
        """Return the fit of the best threshold at these class penalties. A fixed threshold is the only candidate."""
        (dense,) = self.path(penalties, self.moments, np.zeros(1))
        if dense.difference is None:
            return dense
        grid = np.array([self.penalty.value])
        if self.penalty.tuned:
            largest = np.abs(dense.difference * np.outer(self.moments.unit, self.moments.unit)).max()
            grid = largest * np.linspace(1, 0, 25 if self.penalty.form == "oracle" else 13) ** 2
        # The intercepts are half of the cost, and an oracle for the difference needs only its winner's.
        blind = self.penalty.form == "oracle" and self.penalty.target == "l2_error"
        moments = replace(self.moments, needs_intercept=not blind)
        best = tune_difference(self.sample, self.penalty, moments, grid, partial(self.path, penalties))
        return self.path(penalties, self.moments, np.array([best.penalty]))[0] if blind else best

    def path(self, penalties: Floats, moments: ClassCovariances, thresholds: Floats) -> list[Fit]:
        networks = []
        for S, value in zip(moments.matrices, penalties.tolist(), strict=True):
            tol = fold_tolerance(S, value, self.tol) if moments.in_fold else self.tol
            try:
                networks.append(self.solve(S.tobytes(), value, tol))
            except InputError:
                return [singular_covariance(moments, value)]
        precisions, kkt = [network.precision for network in networks], max(network.kkt for network in networks)
        covariances = [network.covariance for network in networks]
        weights = mean_weights(moments, precisions, shrink=penalties[0] > 0)
        details: dict[str, float | Floats] = {
            "precisions": moments.in_original_units(np.stack(precisions)),
            "class_penalties": penalties,
            "kkt": kkt,
        }
        status = "ok" if all(network.converged for network in networks) else "not_converged"
        message = convergence_message(status, kkt, "class_penalty") or moments.note
        if self.penalty.form == "plugin":
            details["thresholds"] = _plugin_thresholds(precisions, moments.counts, self.penalty.level)
            thresholds, precisions = (
                np.array([details["thresholds"]]),
                list(map(_debiased, precisions, moments.matrices)),
            )
        difference = precisions[1] - precisions[0]
        if not self.diagonal:
            np.fill_diagonal(difference, 0.0)
        rules = [network_rule(moments, soft_threshold(difference, level), covariances, weights) for level in thresholds]
        return [
            Fit(rule, rule.matrix, float(level.mean()), status, message, details)
            for rule, level in zip(rules, thresholds, strict=True)
        ]


def _debiased(precision: Floats, S: Floats) -> Floats:
    """Return one Newton step on the unpenalised likelihood: 2Θ̂ − Θ̂SΘ̂."""
    product = precision @ S @ precision
    return 2 * precision - (product + product.T) / 2


def _plugin_thresholds(precisions: list[Floats], counts: Floats, level: float) -> Floats:
    """Return each entry's standard error, times the Bonferroni quantile of ``level`` over all p(p + 1)/2 entries."""
    p = len(precisions[0])
    variances = [(np.outer(T.diagonal(), T.diagonal()) + T**2) / n for T, n in zip(precisions, counts, strict=True)]
    return -NormalDist().inv_cdf(level / (p * (p + 1))) * np.sqrt(variances[0] + variances[1])
