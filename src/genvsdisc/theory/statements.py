"""Which statements speak of which fit: the rows of bounds.csv."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import Model
from genvsdisc.rules import LinearRule, QuadraticRule
from genvsdisc.settings.errors import require
from genvsdisc.theory.checks import (
    PENALISED,
    PLAIN,
    Check,
    check_estimate,
    check_excess_risk,
    check_thresholding,
    soft_threshold,
    within,
)
from genvsdisc.theory.losses import problems
from genvsdisc.theory.losses.logistic import QuadraticLogisticLoss
from genvsdisc.theory.losses.loss import sup_norm
from genvsdisc.theory.losses.problems import Problem

STATEMENTS = ("theorem1", "theorem2", "theorem2_repaired", "certificate", "lemma4", "excess_risk")


@dataclass(frozen=True)
class _Case:
    """A fit that succeeded, and the statements asked of it."""

    model: Model
    sample: Sample
    fit: Fit
    difference: Floats
    options: dict[str, Any]
    costly: bool
    wanted: Sequence[str]

    def wants_theorems(self, penalty: float) -> bool:
        return isfinite(penalty) and any(name in self.wanted for name in (PENALISED if penalty else PLAIN))

    def theorems(self, problem: Problem, estimate: Floats, penalty: float) -> list[Check]:
        if not (self.wants_theorems(penalty) and np.isfinite(estimate).all() and np.isfinite(problem.truth).all()):
            return []
        checks = check_estimate(problem.loss, problem.truth, estimate, penalty, costly=self.costly)
        return [replace(check, part=problem.part) for check in checks]

    def is_difference(self, candidate: Floats) -> bool:
        """Return whether the fit is this closed-form estimator, and not a variant of it."""
        return within(sup_norm(candidate - self.difference), 0.0, 1 + sup_norm(candidate))

    def lemma4(self, truth: Floats, raw: Floats) -> list[Check]:
        threshold = self.fit.penalty
        if threshold > 0 and "lemma4" in self.wanted and self.is_difference(soft_threshold(raw, threshold)):
            return [check_thresholding(truth, raw, threshold)]
        return []


def _worse_class(per_class: list[list[Check]]) -> Iterator[Check]:
    """Yield one row for each statement, which holds only if it does for both classes."""

    def severity(check: Check) -> tuple[int, float]:
        share = check.observed / check.bound if check.bound > 0 else check.observed
        return ("held", "premise_unmet", "not_a_minimiser", "violated").index(check.state), share

    for statement in STATEMENTS:
        found = [check for checks in per_class for check in checks if check.statement == statement]
        if found and (len(found) == len(per_class) or max(found, key=severity).state != "held"):
            yield max(found, key=severity)


def _thresholded_means(case: _Case) -> Iterator[Check]:
    if (problem := problems.mean_difference_problem(case.model, case.sample)) is not None:
        yield from case.theorems(problem, case.difference, case.fit.penalty)
        yield from case.lemma4(problem.truth, problem.loss.statistic)


def _naive_bayes(case: _Case) -> Iterator[Check]:
    if per_class := problems.product_problems(case.model, case.sample, case.fit.penalty):
        # A fit keeps only the difference of its two closed-form estimates.
        estimates = [problem.loss.minimiser() for problem in per_class]
        if np.isfinite(estimates).all() and case.is_difference(estimates[1] - estimates[0]):
            yield from _worse_class([case.theorems(*pair, 0.0) for pair in zip(per_class, estimates, strict=True)])
    elif case.options.get("variances") == "unit" and (
        means := problems.mean_difference_problem(case.model, case.sample)
    ):
        yield from case.theorems(means, case.difference, 0.0)


def _logistic(case: _Case) -> Iterator[Check]:
    fit = case.fit
    lasso = case.options.get("l1_ratio", 1) == 1 or fit.penalty == 0
    lasso &= case.options.get("features") != "polynomial"
    if not (lasso and case.wants_theorems(fit.penalty) and isinstance(fit.rule, LinearRule | QuadraticRule)):
        return
    if "refit_slope" in fit.details and "unrefitted_intercept" not in fit.details:
        return
    if (problem := problems.logistic_problem(case.model, case.sample)) is None:
        return
    loss = problem.loss
    if isinstance(loss, QuadraticLogisticLoss) != isinstance(fit.rule, QuadraticRule):
        return
    estimate = loss.parameter(case.difference, float(fit.details.get("unrefitted_intercept", fit.rule.intercept)))
    yield from case.theorems(problem, estimate, fit.penalty)


def _thresholded_precisions(case: _Case) -> Iterator[Check]:
    per_class = problems.gmrf_problems(case.model, case.sample, case.options.get("assume_centered", False))
    details = case.fit.details
    if not per_class or "precisions" not in details:
        return
    precisions, penalties = np.asarray(details["precisions"]), np.asarray(details["class_penalties"]).tolist()
    yield from _worse_class([case.theorems(*fitted) for fitted in zip(per_class, precisions, penalties, strict=True)])
    # The plug-in form debiases first, and thresholds each entry at its own level.
    if "thresholds" not in details:
        raw = precisions[1] - precisions[0]
        if not case.options.get("diagonal", True):
            np.fill_diagonal(raw, 0.0)
        yield from case.lemma4(per_class[1].truth - per_class[0].truth, raw)


def _dtrace(case: _Case) -> Iterator[Check]:
    problem = problems.dtrace_problem(case.model, case.sample, case.options.get("assume_centered", False))
    if problem is not None:
        yield from case.theorems(problem, case.difference, case.fit.penalty)


_CHECKERS: dict[str, Callable[[_Case], Iterator[Check]]] = {
    "thresholded_means": _thresholded_means,
    "naive_bayes": _naive_bayes,
    "logistic": _logistic,
    "thresholded_precisions": _thresholded_precisions,
    "dtrace": _dtrace,
}


def _excess_risk(model: Model, fit: Fit, excess_error: float | None) -> Iterator[Check]:
    means = problems.isotropic_means(model)
    if means is None or model.prior != 0.5 or (means[0] == means[1]).all():
        return
    if isinstance(fit.rule, LinearRule) and excess_error is not None and isfinite(excess_error):
        yield check_excess_risk(means, fit.rule, excess_error)


def check_fit(
    model: Model,
    sample: Sample,
    fit: Fit,
    *,
    method: str,
    options: dict[str, Any],
    costly: bool = False,
    statements: Sequence[str] | None = None,
    excess_error: float | None = None,
) -> list[dict[str, float | str]]:
    """A row for each of ``statements`` (None is all) that is about this estimator, in the order of ``STATEMENTS``.

    Parameters
    ----------
    model : Model
        The population that the sample came from.
    sample : Sample
        The training rows.
    fit : Fit
        What the method returned.
    method : str
        The name of a built-in method.
    options : dict
        The method's options.
    costly : bool
        As for ``check_estimate``.
    statements : sequence of str or None
        Some of ``STATEMENTS``.
    excess_error : float or None
        The rule's 0-1 error less the Bayes error.

    Returns
    -------
    list of dict
        Rows of bounds.csv.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc.models.isotropic import Isotropic
    >>> model = Isotropic(p=2, s=1)
    >>> sample, fit = Sample(model.means, np.arange(2)), Fit(model.bayes_rule, model.difference, penalty=0.0)
    >>> [row["state"] for row in check_fit(model, sample, fit, method="thresholded_means", options={})]
    ['held']
    """
    wanted = STATEMENTS if statements is None else statements
    require(wanted, STATEMENTS, "unknown statement")
    if fit.status != "ok" or sample.classes != 2:
        return []
    checks: list[Check] = []
    # Standardising weights each coordinate's penalty by the data, which is not the estimator of the theorems.
    if method in _CHECKERS and fit.difference is not None and not options.get("standardize"):
        case = _Case(model, sample, fit, fit.difference, options, costly, wanted)
        checks += _CHECKERS[method](case)
    checks += _excess_risk(model, fit, excess_error)
    return [dict(vars(check)) for check in checks if check.statement in wanted]
