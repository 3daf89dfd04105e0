"""The 0-1 error of a rule under a model: exact where there is a formula, and otherwise on fresh rows."""

from collections.abc import Callable, Mapping
from math import erfc, inf, isfinite, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit, plain_rule
from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.discrete_error import chances_of_positive_sum, ising_error
from genvsdisc.evaluation.quadratic_error import quadratic_rule_error
from genvsdisc.models.ising import Ising
from genvsdisc.models.model import GaussianModel, Model, is_normal
from genvsdisc.models.product import Bernoulli, Poisson
from genvsdisc.models.sampling import CHUNK_ROWS, FreshRows, draw_samples
from genvsdisc.rules import LinearRule, QuadraticRule, Rule, predicted_classes
from genvsdisc.settings.errors import InputError

_STANDARD_ERRORS = 6


def exact_error(model: Model, rule: Rule) -> float | None:
    """Return the chance that the rule mislabels a new row, or None without a formula. A tie goes to class 0."""
    if isinstance(rule, LinearRule | QuadraticRule) and type(rule) not in (LinearRule, QuadraticRule):
        # A subclass need not decide as its coefficients say.
        if (plain := plain_rule(rule, next(draw_samples(model, [CHUNK_ROWS], [0])))) is None:
            return None
        rule = plain
    if (own := getattr(model, "error", None)) is not None and (error := own(rule)) is not None:
        return float(error)
    if len(model.class_shares) > 2:
        return None
    if isinstance(rule, LinearRule | QuadraticRule) and isinstance(model, Ising):
        return ising_error(model, rule)
    if isinstance(rule, QuadraticRule) and is_normal(model):
        return quadratic_rule_error(model, rule)
    if not isinstance(rule, LinearRule) or np.shape(rule.weights) != (model.p,):
        return None
    weights, intercept = np.asarray(rule.weights, dtype=np.float64), np.asarray(rule.intercept, np.float64).item()
    if not (isfinite(largest := float(np.abs(weights).max())) and isfinite(intercept)):
        return None
    if not largest:
        return 1 - model.prior if intercept > 0 else model.prior
    weights, intercept = weights / largest, intercept / largest
    if isinstance(model, GaussianModel):
        return _gaussian_error(model, weights, intercept)
    if not isinstance(model, Bernoulli | Poisson):
        return None
    says_one = chances_of_positive_sum(model.means, weights, intercept, isinstance(model, Bernoulli))
    return None if says_one is None else float((1 - model.prior) * says_one[0] + model.prior * (1 - says_one[1]))


def _gaussian_error(model: GaussianModel, weights: Floats, intercept: float) -> float:
    """π₀ Φ(m₀ / s₀) + π₁ Φ(−m₁ / s₁), where the decision has mean m_y and standard deviation s_y in class y."""
    error, means, spreads = 0.0, np.dot(model.means, weights).tolist(), model.covariances
    variances = [weights @ weights] * 2 if spreads is None else [weights @ (spread @ weights) for spread in spreads]
    for label, (share, sign) in enumerate([(1 - model.prior, -1), (model.prior, 1)]):
        mean, variance = means[label] + intercept, float(variances[label])
        error += share * (
            _upper_tail(sign * mean / sqrt(variance), model.tail_df) if variance > 0 else (mean > 0) != label
        )
    return float(error)


def _upper_tail(score: float, df: float | None) -> float:
    """A projection of a multivariate t is t with the same degrees of freedom. Here it has a variance of 1."""
    if df is None:
        return erfc(score / sqrt(2)) / 2
    from scipy.special import stdtr

    return float(stdtr(df, -score * sqrt(df / (df - 2))))


def rule_error(rule: Rule, fresh: FreshRows) -> tuple[float, float]:
    """Return the error and its standard error, which is 0 where it is exact."""
    exact = exact_error(fresh.model, rule)
    return sampled_error(fresh.decisions(rule), fresh) if exact is None else (float(exact), 0.0)


def sampled_error(decisions: Floats, fresh: FreshRows) -> tuple[float, float]:
    mistakes = (predicted_classes(decisions) != fresh.y).reshape(-1, fresh.rows_per_class)
    shares, rates = fresh.shares, mistakes.mean(axis=1)
    return float(shares @ rates), float(np.sqrt(shares**2 @ (rates * (1 - rates)) / fresh.rows_per_class))


def limit_error(model: Model, method_path: str, penalty: Penalty, options: Mapping[str, object]) -> float | None:
    """Return the error that an estimator tends to as n grows, or None where no formula applies.

    The model must have a linear ``bayes_rule`` and a ``naive_rule``. The penalty is as written, not yet resolved.
    """
    naive_rule = getattr(model, "naive_rule", None)
    if naive_rule is None or model.bayes_rule is None or options.get("semi_supervised"):
        return None
    vanishes = penalty.form != "number" or penalty.value == 0
    if method_path == "genvsdisc.methods.logistic.fit":
        consistent = vanishes and options.get("features") != "quadratic"
        return exact_error(model, model.bayes_rule) if consistent else None
    naive = method_path == "genvsdisc.methods.naive_bayes.fit" and options.get("families", "auto") in (
        "auto",
        "gaussian",
    )
    if method_path in ("genvsdisc.methods.lda.fit", "genvsdisc.methods.qda.fit") and not options.get("assume_centered"):
        if vanishes:
            return exact_error(model, model.bayes_rule)
        naive = penalty.value == 1
    if method_path == "genvsdisc.methods.thresholded_means.fit":
        # A tuned threshold stays above zero if that helps a wrong model.
        naive = vanishes and penalty.form not in ("cv", "oracle")
    # With unequal priors the refit moves the boundary.
    return exact_error(model, naive_rule) if naive and (model.prior == 0.5 or not penalty.refit) else None


def check_exact_error(model: Model) -> None:
    """Refuse a user's model whose formula for the error disagrees with its own draws."""
    (pilot,) = draw_samples(model, [256], [0])
    means = np.array([np.nan_to_num(pilot.X[pilot.y == label]).mean(axis=0) for label in (0, 1)])
    weights = means[1] - means[0]
    fresh = FreshRows(model, [0])
    nearest = LinearRule(weights, -float(weights @ means.mean(axis=0))) if pilot.classes == 2 else None
    for rule in filter(None, [model.bayes_rule, nearest]):
        if (exact := exact_error(model, rule)) is not None:
            sampled, se = sampled_error(fresh.decisions(rule), fresh)
            if abs(exact - sampled) > _STANDARD_ERRORS * (se + 1 / fresh.rows_per_class):
                raise InputError(
                    f"{type(model).__name__}'s formula gives a rule the error {exact:.3f}, but on its own draws the "
                    f"rule errs {sampled:.3f}. If it is no longer the population that its parent class describes, "
                    "subclass genvsdisc.Model instead; if it defines error(rule), correct that."
                )


def judge(target: str, fresh: FreshRows) -> Callable[[Fit], float]:
    """Return the true loss of a candidate, by which ``penalty: oracle`` chooses."""
    truth = fresh.model.difference

    def error(fit: Fit) -> float:
        return inf if fit.rule is None else rule_error(fit.rule, fresh)[0]

    def l2_error(fit: Fit) -> float:
        if fit.difference is None or fit.status == "separated":
            return inf
        if truth is None or truth.shape != fit.difference.shape:
            raise InputError("this model has no true difference of the estimate's shape. Use {oracle: error}.")
        return float(np.linalg.norm(fit.difference - truth))

    return error if target == "error" else l2_error
