"""A fit's further metrics under a model: the errors of its estimate, and its AUC, log-loss and the like.

A score is exact where there is a formula, and is otherwise taken on fresh rows.
"""

from copy import copy
from math import erfc, nan, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.evaluation.error import exact_error
from genvsdisc.evaluation.held_out import brier, log_loss, row_values
from genvsdisc.models.model import GaussianModel, Model, is_normal
from genvsdisc.models.sampling import FreshRows
from genvsdisc.rules import LinearRule, Rule

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
# Quadrature runs between these standard scores and these log-odds, so each piece is smooth on its own scale.
_SCORES, _LOG_ODDS = np.arange(-9.0, 10, 3), np.array([-36.0, -12, -4, 0, 4, 12, 36])


def estimation_errors(estimate: Floats, truth: Floats, classes: int = 2) -> dict[str, float]:
    """Norms run over every entry, so a matrix's ℓ2 error is Frobenius. A matrix's support is its edges.

    Beyond two classes only the differences between them mean anything, and the support is the features that have any.
    """
    by_class = classes > 2 and len(truth) == classes
    gap, centred = estimate - truth, truth
    if by_class:
        gap, centred = gap - gap.mean(axis=0), truth - truth.mean(axis=0)
        estimate, truth = np.ptp(estimate, axis=0), np.ptp(truth, axis=0)
    l2_error, size = sqrt(np.vdot(gap, gap)), sqrt(np.vdot(centred, centred))
    entries = np.triu_indices(len(truth), 1) if truth.ndim == 2 else slice(None)
    chosen, real = estimate[entries] != 0, truth[entries] != 0
    hits, picks, targets = (int(np.count_nonzero(each)) for each in (chosen & real, chosen, real))
    return {
        "linf_error": float(np.abs(gap).max()),
        "l2_error": l2_error,
        "relative_l2_error": l2_error / size if size else nan,
        "true_positives": hits,
        "false_positives": picks - hits,
        "precision": hits / picks if picks else nan,
        "recall": hits / targets if targets else nan,
        "exact_support": int(hits == picks == targets),
    }


def scores(rule: Rule | None, decisions: Floats | None, calibrated: bool, fresh: FreshRows) -> dict[str, float]:
    """Return the scores of a rule, or of one that is known only by its ``decisions`` on the test rows."""
    model = fresh.model
    if isinstance(rule, LinearRule) and is_normal(model) and len(fresh.shares) == 2:
        found = _normal_scores(rule, model)
    else:
        assert rule is not None or decisions is not None
        rows = row_values(fresh.decisions(rule) if rule else np.asarray(decisions, float), fresh.y, calibrated)
        found = {name: float(rows[name].mean()) for name in ("auc", "balanced_error")}
        for name in ("log_loss", "brier"):
            found[name] = float(fresh.shares @ rows[name].reshape(len(fresh.shares), -1).mean(axis=1))
    if rule is not None and (exact := _balanced_error(rule, model)) is not None:
        found["balanced_error"] = exact
    return found | ({} if calibrated else {"log_loss": nan, "brier": nan})


def _balanced_error(rule: Rule, model: Model) -> float | None:
    """Return the error where the classes are equally likely. A model's own formula may have the prior built in."""
    if model.prior != 0.5:
        if hasattr(model, "error") and not isinstance(model, GaussianModel):
            return None
        model = copy(model)
        vars(model).update(prior=0.5, error=None)
    return exact_error(model, rule)


def _normal_scores(rule: LinearRule, model: GaussianModel) -> dict[str, float]:
    """In class y the decision is normal, with mean m_y and variance v_y. So AUC is Φ((m₁ − m₀) / √(v₀ + v₁))."""
    weights = rule.weights
    means = model.means @ weights + rule.intercept
    variances = [weights @ (weights if model.covariances is None else model.covariances[y] @ weights) for y in (0, 1)]
    gap, spread = means[1] - means[0], sqrt(2 * sum(variances))
    found = {"auc": erfc(-gap / spread) / 2 if spread else (1 + float(np.sign(gap))) / 2, "log_loss": 0.0, "brier": 0.0}
    for label, share in enumerate(model.class_shares):
        decisions, chances = _quadrature(means[label], sqrt(variances[label]))
        for loss in (log_loss, brier):
            found[loss.__name__] += float(share * chances @ loss(decisions, np.full(len(chances), label), True))
    return found


def _quadrature(mean: float, deviation: float) -> tuple[Floats, Floats]:
    bends = np.clip((_LOG_ODDS - mean) / max(deviation, 1e-100), _SCORES[0], _SCORES[-1])
    edges = np.union1d(_SCORES, bends)
    half = np.diff(edges)[:, None] / 2
    z = (edges[:-1, None] + half * (1 + _NODES)).ravel()
    return mean + deviation * z, (half * _WEIGHTS).ravel() * np.exp(-z * z / 2) / sqrt(2 * np.pi)
