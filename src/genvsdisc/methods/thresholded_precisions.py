"""The paper's generative estimator for networks: a graphical lasso for each class, then threshold the difference."""

from dataclasses import dataclass, field, replace
from functools import partial
from statistics import NormalDist
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.soft_threshold import soft_threshold
from genvsdisc.methods.networks.class_networks import (
    ClassNetworks,
    NetworkPath,
    candidate_penalties,
    class_penalties,
)
from genvsdisc.methods.networks.covariances import about_class_means, class_covariances
from genvsdisc.methods.networks.joint_tuning import TUNED, best_of_class_penalties, class_penalty_form
from genvsdisc.methods.networks.rule import mean_weights, network_rule
from genvsdisc.methods.quadratic_rules import quadratic_scores
from genvsdisc.methods.tuning.folds import Fold
from genvsdisc.methods.tuning.refit import refitted_scores
from genvsdisc.methods.tuning.search import Decisions, tune, with_reference
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty


def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: float | Literal["auto", "rate", "likelihood", "joint"] | dict[Literal["rate"], float] = "auto",
    diagonal: bool = True,
    standardize: bool = False,
    assume_centered: bool = False,
    tol: float = 1e-6,
) -> Fit:
    """D = ST(Θ̂₁ − Θ̂₀), where ``penalty`` is the threshold.

    Parameters
    ----------
    class_penalty : the graphical lassos' penalty. A number (0 is maximum likelihood); ``{rate: c}``, c·√(log p / n);
        ``rate``, ½·√(log p / n) times the median variance; ``likelihood``, cross-validated for each class; or
        ``joint``, tuned with the threshold for the difference.
        ``auto`` is ``joint`` for a tuned threshold, 0 for a threshold of 0, and else ``rate``.
    diagonal : False sets the diagonal of the difference to zero.
    standardize : measure each feature in pooled within-class standard deviations. The fit is in the original units.
    assume_centered : take both means to be zero.
    tol : the largest KKT residual accepted.
    """
    check_options(class_penalty=class_penalty, tol=tol)
    moments_of = partial(class_covariances, standardize=standardize, assume_centered=assume_centered)
    problem = _Problem(sample, NetworkPath(moments_of(sample), tol), penalty, diagonal, standardize)
    form = class_penalty_form(class_penalty, penalty)
    if form == "joint":
        candidates = candidate_penalties(problem.networks.moments, 0.5, 2**-6)
        return best_of_class_penalties(sample, penalty, candidates, problem.tune_threshold)
    penalties = class_penalties(form, sample, penalty, moments_of, tol)
    if penalty.form in TUNED:
        return problem.tune_threshold(penalties)
    return problem.threshold(problem.networks.at(penalties), np.array([penalty.value]))[0]


@dataclass(frozen=True)
class _Problem:
    sample: Sample
    networks: NetworkPath
    penalty: Penalty
    diagonal: bool
    standardize: bool
    # The same folds serve every class penalty.
    in_folds: list[NetworkPath] = field(default_factory=list)

    def tune_threshold(self, penalties: Floats) -> Fit:
        """The best threshold at these class penalties. A fixed threshold is the only candidate, and is scored by cv."""
        networks = self.networks.at(penalties)
        if networks.trouble:
            return Fit(None, status="singular", message=networks.trouble)

        # The intercepts are much of the cost, and an oracle for the difference needs only its winner's.
        blind = self.penalty.form == "oracle" and self.penalty.target == "l2_error"

        def path(_: Sample, thresholds: Floats) -> list[Fit]:
            return self.threshold(networks, thresholds, intercepts=not blind)

        grid = np.array([self.penalty.value])
        if self.penalty.form in TUNED:
            steps = 24 if self.penalty.form == "oracle" else 12
            largest = np.abs(self._difference([fit.precision for fit in networks.fits])).max()
            grid = largest * np.linspace(1, 0, steps + 1) ** 2
        if self.penalty.form == "oracle":
            best = tune(self.sample, self.penalty, grid, path)
            return self.threshold(networks, np.array([best.penalty]))[0] if blind else best
        # The folds' scores come refitted, if they are to be.
        rows, tuning = about_class_means(self.sample, networks.moments), replace(self.penalty, form="cv", refit=False)
        return tune(rows, tuning, grid, path, rescale=1.0, all_folds=partial(self._all_folds, rows, penalties))

    def _all_folds(self, rows: Sample, penalties: Floats, folds: list[Fold]) -> Decisions:
        for train, _ in folds[len(self.in_folds) :]:
            moments = class_covariances(train.of(rows), standardize=self.standardize, assume_centered=True)
            self.in_folds.append(NetworkPath(moments, self.networks.tol, in_fold=True))
        parts = [path.at(penalties) for path in self.in_folds]

        def decisions(thresholds: Floats) -> Floats:
            if any(part.trouble for part in parts):
                return np.full((2, len(thresholds), sum(len(held.rows) for _, held in folds)), np.nan)
            if self.penalty.refit:
                return with_reference(refitted_scores(self._scores(parts, thresholds, rows.X), rows, folds)[None])
            scores = [
                [fit.rule.decision(rows.X[held.rows]) for fit in self.threshold(part, thresholds) if fit.rule]
                for part, (_, held) in zip(parts, folds, strict=True)
            ]
            return with_reference(np.concatenate(scores, axis=1)[None])

        return decisions

    def _scores(self, parts: list[ClassNetworks], thresholds: Floats, X: Floats) -> Floats:
        """[fold, threshold, row], without intercepts."""
        first, second = np.triu_indices(X.shape[1])
        entries = np.empty((len(parts), len(thresholds), len(first)))
        for own, part in zip(entries, parts, strict=True):
            difference, unit = self._difference([fit.precision for fit in part.fits]), part.moments.unit
            own[:] = soft_threshold(difference[first, second], thresholds[:, None]) / (unit[first] * unit[second])
        return quadratic_scores(entries.reshape(-1, len(first)), X).reshape(len(parts), len(thresholds), -1)

    def _difference(self, precisions: list[Floats]) -> Floats:
        difference = precisions[1] - precisions[0]
        if not self.diagonal:
            np.fill_diagonal(difference, 0.0)
        return difference

    def threshold(self, networks: ClassNetworks, thresholds: Floats, intercepts: bool = True) -> list[Fit]:
        if networks.trouble:
            return [Fit(None, None, value, "singular", networks.trouble) for value in thresholds.tolist()]
        moments, precisions = networks.moments, [fit.precision for fit in networks.fits]
        covariances = [fit.covariance for fit in networks.fits] if intercepts else None
        weights = mean_weights(moments, precisions, shrink=networks.fits[0].penalty > 0)
        kkt = max(fit.kkt for fit in networks.fits)
        details: dict[str, float | Floats] = {
            "precisions": moments.in_original_units(np.stack(precisions)),
            "class_penalties": np.array([fit.penalty for fit in networks.fits]),
            "kkt": kkt,
        }
        status, message = "ok", moments.note
        if not all(fit.converged for fit in networks.fits):
            status = "not_converged"
            message = f"the KKT residual stopped at {kkt:.1e}, above tol. Raise class_penalty or tol, or standardize."
        levels: list[float | Floats] = thresholds.tolist()
        if self.penalty.form == "plugin":
            details["thresholds"] = _plugin_thresholds(precisions, moments.counts, self.penalty.level)
            levels = [details["thresholds"]]
            precisions = [_debiased(precision, S) for precision, S in zip(precisions, moments.matrices, strict=True)]
        difference = self._difference(precisions)
        rules = [network_rule(moments, soft_threshold(difference, level), covariances, weights) for level in levels]
        return [
            Fit(rule, rule.matrix, float(np.mean(level)), status, message, details)
            for rule, level in zip(rules, levels, strict=True)
        ]


def _debiased(precision: Floats, S: Floats) -> Floats:
    """One Newton step on the unpenalised likelihood: 2Θ̂ − Θ̂SΘ̂."""
    product = precision @ S @ precision
    return 2 * precision - (product + product.T) / 2


def _plugin_thresholds(precisions: list[Floats], counts: Floats, level: float) -> Floats:
    """Each entry's standard error, times the normal quantile that all p(p + 1)/2 stay under with chance 1 − level."""
    p = len(precisions[0])
    variances = [(np.outer(T.diagonal(), T.diagonal()) + T**2) / n for T, n in zip(precisions, counts, strict=True)]
    return -NormalDist().inv_cdf(level / (p * (p + 1))) * np.sqrt(variances[0] + variances[1])
