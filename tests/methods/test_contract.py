"""What every registered model and method owes the workflow."""

import inspect
import pickle
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.special import expit

from genvsdisc.core.rules import predicted_classes
from genvsdisc.evaluation.risk.exact_error import exact_error
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS
from genvsdisc.models.sampling import draw_samples
from genvsdisc.models.traits import traits_of
from genvsdisc.settings.penalty import Penalty

P, S, PRIOR = 8, 2, 0.4


def build(model):
    return resolve_name(MODELS[model])(P, S, prior=PRIOR)


def run(method, model, sample, penalty, **options):
    fit = resolve_name(METHODS[method].path)
    options |= {
        name: value
        for name, value in traits_of(model).implied_options.items()
        if name in inspect.signature(fit).parameters
    }
    return fit(sample, penalty.resolved(sample.p, sample.n), **options)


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


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("method", "form"), [(name, form) for name in METHODS for form in METHODS[name].penalties])
def test_a_method_fits_every_model_under_each_of_its_penalties(method, form, model):
    (sample,) = draw_samples(build(model), [40], [0])
    sample.X.flags.writeable = False
    penalty = Penalty(form, 0.1, folds=2, judge=lambda fit: float(np.abs(fit.difference).sum() - 1) ** 2)
    fit, again = (run(method, model, sample, penalty) for _ in range(2))
    assert (fit.status, fit.message) == ("ok", "")
    assert fit.penalty >= 0
    assert fit.difference.shape in ((P,), (P, P))
    decision = pickle.loads(pickle.dumps(fit.rule)).decision(sample.X)
    assert decision.shape == (80,)
    assert np.isfinite(decision).all()
    np.testing.assert_array_equal(again.rule.decision(sample.X), decision)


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
