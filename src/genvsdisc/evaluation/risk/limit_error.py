"""Where a learning curve flattens, under a model that misleads naive Bayes."""

from collections.abc import Mapping

from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.risk.exact_error import exact_error
from genvsdisc.models.model import Model


def limit_error(model: Model, method_path: str, penalty: Penalty, options: Mapping[str, object]) -> float | None:
    """The error that an estimator tends to as n grows, or None where no formula applies.

    The model must have a linear ``bayes_rule`` and a ``naive_rule``. The penalty is as written, not yet resolved.
    """
    naive_rule = getattr(model, "naive_rule", None)
    if naive_rule is None or model.bayes_rule is None:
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
