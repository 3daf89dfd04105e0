"""What every registered model and method owes the workflow."""

import inspect
import pickle
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris

from genvsdisc.core.fit import Fit, checked
from genvsdisc.core.penalty import Penalty, parse_penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.error import exact_error
from genvsdisc.methods import thresholded_means
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS, traits_of
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import LinearRule, log_probabilities, predicted_classes
from genvsdisc.settings.errors import InputError

P, S, PRIOR = 8, 2, 0.4
# The pseudolikelihood takes only two-valued features. KLIEP needs classes that overlap more than the gmrf's do.
MODELS_OF = {"pseudolikelihood": ["bernoulli", "ising"], "kliep": [name for name in MODELS if name != "gmrf"]}
# Two changed edges of the default coupling are too weak a signal to tell learning from noise.
PARAMS = {"ising": {"coupling": 0.5}}


def build(model, prior=PRIOR):
    return resolve_name(MODELS[model])(P, S, prior=prior, **PARAMS.get(model, {}))


def run(method, model, sample, penalty, **options):
    fit = resolve_name(METHODS[method].path)
    options |= {
        name: value
        for name, value in traits_of(model).implied_options.items()
        if name in inspect.signature(fit).parameters
    }
    return checked(fit(sample, penalty.resolved(sample.p, sample.n), **options), sample)


@pytest.mark.parametrize("name", MODELS)
def test_a_models_bayes_rule_gives_the_true_odds_and_its_exact_error(name):
    model = build(name)
    (sample,) = draw_samples(model, [20_000], [0])
    assert model.difference.shape == ((P, P) if traits_of(name).quadratic else (P,))
    assert np.count_nonzero(np.triu(model.difference, 1) if traits_of(name).quadratic else model.difference) == S
    decision = model.bayes_rule.decision(sample.X)
    residuals = sample.y - expit(decision)
    for probe in (np.ones(len(decision)), decision, *sample.X.T):
        assert abs(residuals @ probe) < 4 * np.linalg.norm(residuals * probe)
    error = exact_error(model, model.bayes_rule)
    # A tie may fall either way, and costs the same.
    assert np.mean(predicted_classes(decision) != sample.y) == pytest.approx(error, abs=4 * 0.5 / np.sqrt(40_000))


@pytest.mark.parametrize("name", [name for name in MODELS if traits_of(name).statistics])
def test_a_models_statistics_have_the_law_of_its_rows(name):
    model = build(name)
    assert model.statistics == traits_of(name).statistics

    def summaries(statistics):
        for seed in range(400):
            (sample,) = draw_samples(model, [25], [seed], statistics)
            assert sample.counts == pytest.approx([30, 20])
            values = sample.X[:, :1] * sample.X if model.statistics == "scatter" else sample.X
            weights = np.ones(len(values)) if sample.weights is None else sample.weights
            yield (np.eye(2)[sample.y].T * weights @ values).ravel()

    rows, drawn = np.array(list(summaries(False))), np.array(list(summaries(True)))
    assert (np.abs(rows.mean(axis=0) - drawn.mean(axis=0)) < 4 * rows.std(axis=0) * np.sqrt(2 / 400)).all()
    np.testing.assert_allclose(drawn.std(axis=0), rows.std(axis=0), rtol=4.5 / np.sqrt(400))


@pytest.mark.parametrize(
    ("method", "form", "model"),
    [
        (name, form, model)
        for name in METHODS
        for form in METHODS[name].penalties
        for model in MODELS_OF.get(name, MODELS)
    ],
)
def test_a_method_fits_every_model_under_each_of_its_penalties(method, form, model):
    # KLIEP has a minimum only if class 0's rows surround class 1's mean, in up to 36 dimensions.
    (sample,) = draw_samples(build(model), [400 if method == "kliep" else 40], [0])
    sample.X.flags.writeable = False
    penalty = Penalty(form, 0.1, folds=2, judge=lambda fit: float(np.abs(fit.difference).sum() - 1) ** 2)
    fit, again = (run(method, model, sample, penalty) for _ in range(2))
    assert (fit.status, fit.message) == ("ok", "")
    assert fit.penalty >= 0
    assert fit.difference.shape in ((P,), (P, P))
    decision = pickle.loads(pickle.dumps(fit.rule)).decision(sample.X)
    assert decision.shape == sample.y.shape
    assert np.isfinite(decision).all()
    np.testing.assert_array_equal(again.rule.decision(sample.X), decision)


def check_that_it_learns(fit, model):
    """On fresh rows it closes three quarters of the gap between naming the larger class and the Bayes rule."""
    (train,), (test,) = (draw_samples(model, [n], [seed]) for n, seed in ((600, 0), (5000, 1)))

    def error(rule, rows=test):
        return np.mean(predicted_classes(rule.decision(rows.X)) != rows.y)

    (judged,) = draw_samples(model, [500], [2])
    fitted = fit(train, lambda candidate: error(candidate.rule, judged))
    assert error(fitted.rule) < 0.75 * error(model.bayes_rule) + 0.25 * model.prior, "the method learnt too little"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "form", "model"),
    [
        (method, form, model)
        for method, entry in METHODS.items()
        for form in entry.penalties
        for model in MODELS_OF.get(method, MODELS)
        if entry.traits(traits_of(model).implied_options).rule == "quadratic" or not traits_of(model).quadratic
    ],
)
def test_a_method_learns_every_model_that_its_rule_can_follow(method, form, model):
    def fit(sample, judge):
        return run(method, model, sample, Penalty(form, 0.01, folds=3, judge=judge))

    # The published rule of shrunken centroids gives the priors four times their due, and is held to equal classes.
    check_that_it_learns(fit, build(model, 0.5 if method == "shrunken_centroids" else PRIOR))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("flaw", ["names the larger class", "tosses a coin", "learns from the wrong labels"])
def test_the_contract_fails_a_method_that_learns_nothing(flaw, model):
    def fit(sample, _):
        if flaw == "learns from the wrong labels":
            return run("qda", model, replace(sample, y=np.random.default_rng(0).permutation(sample.y)), Penalty())
        weights = np.eye(P)[-1] * (flaw == "tosses a coin")
        return Fit(LinearRule(weights, -sample.X.mean(axis=0) @ weights))

    with pytest.raises(AssertionError, match="learnt too little"):
        check_that_it_learns(fit, build(model))


VARIANTS = [
    *((method, {}) for method in METHODS if method != "pseudolikelihood"),
    ("kliep", {"features": "polynomial", "standardize": True}),
    ("logistic", {"features": "polynomial", "standardize": True}),
    ("naive_bayes", {"variances": "per_class"}),
]


def unequal_classes():
    """They differ in size, mean and correlation. The values are short enough to survive a shift of 1e9."""
    X, y = np.random.default_rng(0).normal(size=(150, 4)), (np.arange(150) % 3 > 0).astype(np.int64)
    X[:, 0] += 1.2 * y
    X[:, 1] += (2 * y - 1) * X[:, 2]
    return np.round(1024 * X) / 1024, y


# KLIEP's loss has no minimum at the smaller penalty.
@pytest.mark.parametrize(("method", "value"), [("logistic", 0.05), ("kliep", 1.0)])
def test_a_row_without_weight_does_not_set_a_constant_columns_unit(method, value):
    X, y = unequal_classes()
    X[:, 3], weights = np.r_[0.01, np.full(149, 7.0)], np.r_[0.0, np.ones(149)]
    whole, without = (
        METHODS[method](sample, Penalty(value=value), features="quadratic", standardize=True).rule.decision(X[1:])
        for sample in (Sample(X, y, weights), Sample(X[1:], y[1:]))
    )
    np.testing.assert_allclose(whole, without, atol=1e-4)


def fit_by_default(method, X, y, options):
    default = METHODS[method].default_penalty
    penalty = Penalty(default) if isinstance(default, str) else Penalty(value=default)
    fit = resolve_name(METHODS[method].path)(Sample(X, y), penalty, **options)
    assert fit.status == "ok"
    return fit


def standardising(method):
    return (
        {"standardize": True}
        if "standardize" in inspect.signature(resolve_name(METHODS[method].path)).parameters
        else {}
    )


@pytest.mark.parametrize(("method", "options"), VARIANTS)
@pytest.mark.parametrize("change", ["a shift", "one unit for all", "a unit for each"])
def test_shifts_and_units_do_not_change_the_probabilities(change, method, options):
    X, y = unequal_classes()
    # Thresholded means take a noise level near 1 to be 1, so neither of the common units is near it.
    pair = {
        "a shift": (X, X + 1e9),
        "one unit for all": (100 * X, 1e-12 * X),
        "a unit for each": (X, X * [1e-9, 1e6, 1, 30]),
    }[change]
    options = options | standardising(method) if change == "a unit for each" else options
    first, second = (log_probabilities(fit_by_default(method, rows, y, options).rule.decision(rows)) for rows in pair)
    assert np.ptp(np.exp(first[:, 1])) > 0.2
    np.testing.assert_allclose(np.exp(second), np.exp(first), atol=1e-4)


@pytest.mark.parametrize("rows", [slice(None), slice(20, None)], ids=["equal classes", "unequal classes"])
def test_thresholded_means_tell_irises_apart_in_tiny_units(rows):
    X, y = (part[rows] for part in load_iris(return_X_y=True))
    rule = thresholded_means.fit(Sample(1e-12 * X, y), Penalty("cv")).rule
    assert np.mean(predicted_classes(rule.decision(1e-12 * X)) == y) > 0.9


# Classes that do not overlap have no ratio of densities, and KLIEP reports that.
@pytest.mark.parametrize(("method", "options"), [variant for variant in VARIANTS if variant[0] != "kliep"])
@pytest.mark.parametrize("noise", [0, 1e-16, 1e-9])
def test_a_column_that_is_all_but_constant_in_each_class_gets_a_modest_weight(noise, method, options):
    rng, y = np.random.default_rng(0), np.arange(14) % 2
    X = rng.normal(size=(14, 3))
    X[:, 0] = 0.7 * (2 * y - 1) + noise * X[:, 0]
    fit = fit_by_default(method, X, y, options | standardising(method))
    assert np.abs(fit.difference).max() < 1e3
    np.testing.assert_array_equal(predicted_classes(fit.rule.decision(X)), y)


@pytest.mark.parametrize(("method", "options"), VARIANTS)
def test_a_method_draws_the_rule_that_it_declares(method, options):
    X, y = unequal_classes()
    decision = fit_by_default(method, X, y, options).rule.decision
    straight = np.allclose(decision(X) + decision(-X), 2 * decision(0 * X))
    assert METHODS[method].traits(options).rule == ("linear" if straight else "quadratic")


@pytest.mark.parametrize("method", METHODS)
def test_a_weight_counts_as_so_many_rows(method):
    (sample,) = draw_samples(build("bernoulli"), [40], [0])
    repeats = 1 + np.arange(80) % 3
    weighted = replace(sample, weights=repeats.astype(float), carries="counts")
    repeated = sample.subset(np.repeat(np.arange(80), repeats))
    first, second = (run(method, "bernoulli", rows, Penalty(value=0.02)) for rows in (weighted, repeated))
    assert first.difference.any()
    np.testing.assert_allclose(first.difference, second.difference, atol=1e-3)
    np.testing.assert_allclose(first.rule.decision(sample.X), second.rule.decision(sample.X), atol=1e-3)


@pytest.mark.parametrize(
    ("method", "model"),
    [
        (method, model)
        for method in METHODS
        for model in MODELS
        if traits_of(model).statistics in METHODS[method].statistics
    ],
)
def test_a_method_fits_the_statistics_that_it_claims(method, model):
    (sample,) = draw_samples(build(model), [10**7], [0], statistics=True)
    options = {"variances": "unit"} if method == "naive_bayes" else {}
    fit = run(method, model, sample, Penalty(value=1e-3), **options)
    assert fit.status == "ok"
    if fit.difference.shape == build(model).difference.shape:
        truth = build(model).difference.ravel()
        assert truth @ fit.difference.ravel() > 0.99 * np.linalg.norm(truth) * np.linalg.norm(fit.difference)


@pytest.mark.parametrize("path", [*MODELS.values(), *(entry.path for entry in METHODS.values())])
def test_settings_are_keyword_only_with_a_literal_default(path):
    for setting in list(inspect.signature(resolve_name(path)).parameters.values())[2:]:
        assert setting.kind is setting.KEYWORD_ONLY
        assert isinstance(setting.default, bool | int | float | str | None)
        assert setting.annotation is not setting.empty


@pytest.mark.parametrize("name", METHODS)
def test_a_declaration_is_complete_and_its_defaults_pass_its_checks(name):
    method = METHODS[name]
    assert resolve_name(method.path) is method
    assert method.label and method.meaning.endswith(".")
    assert method.approach in ("generative", "discriminative")
    method.check_options(method.defaults)
    method.check_penalty(parse_penalty(method.default_penalty))


@pytest.mark.parametrize(
    ("name", "penalty", "options", "classes"),
    [
        ("logistic", Penalty("plugin"), {}, 2),
        ("lda", Penalty(value=1.5), {}, 2),
        ("logistic", Penalty(), {"features": "cubic"}, 2),
        ("logistic", Penalty(), {"l1_ratio": 2}, 2),
        ("dtrace", Penalty(), {"tol": 0}, 2),
        ("dtrace", Penalty(), {}, 3),
        ("fused_precisions", Penalty(), {"class_penalty": {"rate": -1}}, 2),
        ("pseudolikelihood", Penalty(), {"class_penalty": "likelihood"}, 2),
    ],
)
def test_what_a_declaration_rules_out_is_refused(name, penalty, options, classes):
    sample = Sample(np.random.default_rng(0).integers(2, size=(60, 3)).astype(float), np.arange(60) % classes)
    with pytest.raises(InputError):
        METHODS[name](sample, penalty, **options)
