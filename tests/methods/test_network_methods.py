from dataclasses import replace

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso as reference
from sklearn.linear_model import LogisticRegression

from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.quadratic_error import quadratic_rule_error
from genvsdisc.methods import dtrace, thresholded_precisions
from genvsdisc.methods.networks import _half_log_det_ratio
from genvsdisc.methods.tuning import deal_folds, held_out_losses, part_of
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.sampling import draw_samples
from genvsdisc.settings.errors import InputError

both = pytest.mark.parametrize("method", [thresholded_precisions, dtrace])


def draw(model, n, seed=0, statistics=False):
    return next(draw_samples(model, [n], [seed], statistics))


def test_difference_is_two_graphical_lassos_and_a_soft_threshold():
    sample = draw(GMRF(8, 2, rho=0.4), 80)
    expected = [
        reference(np.cov(sample.X[sample.y == label].T, bias=True), 0.1, tol=1e-10, enet_tol=1e-12)[1]
        for label in (0, 1)
    ]
    raw = expected[1] - expected[0]
    thresholded = np.sign(raw) * np.maximum(np.abs(raw) - 0.05, 0)
    assert thresholded.diagonal().any()
    for diagonal, mask in ((True, 1), (False, 1 - np.eye(8))):
        fit = thresholded_precisions.fit(sample, Penalty(value=0.05), class_penalty=0.1, diagonal=diagonal, tol=1e-10)
        np.testing.assert_allclose(fit.details["precisions"], expected, atol=1e-7)
        np.testing.assert_allclose(fit.difference, thresholded * mask, atol=1e-7)
    assert (fit.penalty, *fit.details["class_penalties"]) == (0.05, 0.1, 0.1)


def test_intercept_is_exact_for_the_true_difference_and_scales_with_it():
    model = GMRF(12, 4, edge_factor=0.1, dense_rank=2)
    for factor in (1.0, 0.2):
        ratio = _half_log_det_ratio(factor * model.difference, model.covariances)
        assert ratio == pytest.approx(factor * np.diff(np.linalg.slogdet(model.precisions)[1])[0] / 2)


@both
def test_weights_count_as_repeated_rows(method):
    sample = draw(GMRF(5, 1), 20)
    counts = np.random.default_rng(0).integers(1, 4, 40)
    weighted = method.fit(replace(sample, weights=counts.astype(float)), Penalty(value=0.1), standardize=True)
    repeated = method.fit(sample.subset(np.repeat(np.arange(40), counts)), Penalty(value=0.1), standardize=True)
    np.testing.assert_allclose(weighted.rule.decision(sample.X), repeated.rule.decision(sample.X), atol=1e-6)


@both
def test_scatter_of_a_huge_sample_gives_the_bayes_rule(method):
    model = GMRF(8, 2, edge_factor=0.0, prior=0.3)
    sample = draw(model, 10**12, statistics=True)
    fit = method.fit(sample, Penalty(value=1e-5), assume_centered=True, tol=1e-10)
    np.testing.assert_allclose(fit.difference, model.difference, atol=1e-4)
    assert quadratic_rule_error(model, fit.rule) - quadratic_rule_error(model, model.bayes_rule) < 1e-4
    with pytest.raises(InputError, match="draw: rows"):
        method.fit(sample, Penalty(value=0.1))


@both
@pytest.mark.parametrize("refit", [False, True])
def test_cross_validation_comes_near_the_bayes_error(method, refit):
    model = GMRF(10, 2, rho=0.4)
    fit = method.fit(draw(model, 200), Penalty("cv", refit=refit), assume_centered=True)
    assert quadratic_rule_error(model, fit.rule) - quadratic_rule_error(model, model.bayes_rule) < 0.02
    assert fit.difference[model.difference != 0].all()


@both
def test_oracle_beats_fixed_penalties(method):
    model = GMRF(10, 2)
    sample = draw(model, 100)

    def distance(fit):
        return np.linalg.norm(fit.difference - model.difference)

    best = distance(method.fit(sample, Penalty("oracle", judge=distance)))
    assert best < min(distance(method.fit(sample, Penalty(value=value))) for value in (0.0, 0.03, 3.0))


def test_likelihood_prefers_a_dense_fit_where_the_difference_does_not():
    model = GMRF(16, 2, dense_rank=4)
    sample = draw(model, 100)
    own, joint = (
        thresholded_precisions.fit(sample, Penalty("cv"), class_penalty=way) for way in ("likelihood", "joint")
    )
    assert (own.details["class_penalties"] < joint.details["class_penalties"]).all()
    deviance = [
        sum(np.vdot(S, T) - np.linalg.slogdet(T)[1] for S, T in zip(model.covariances, precisions, strict=True))
        for precisions in (own.details["precisions"], joint.details["precisions"])
    ]
    assert deviance[0] < deviance[1]


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("refit", [False, True])
def test_the_held_out_loss_is_that_of_separate_fits_on_each_fold(refit, standardize):
    sample = draw(GMRF(8, 3, rho=0.4), 150)
    weights = np.random.default_rng(0).integers(1, 4, 300).astype(float)
    sample = replace(sample, X=sample.X * np.linspace(1, 2, 8), weights=weights)
    options, penalty = {"standardize": standardize, "assume_centered": True}, Penalty("cv", refit=refit)
    fit = thresholded_precisions.fit(sample, penalty, **options)
    scores, folds = [], [[part_of(sample, part) for part in fold] for fold in deal_folds(sample, 5, penalty.seed)]
    for train, held in folds:
        chosen = {"class_penalty": float(fit.details["class_penalties"].mean()), **options}
        rule = thresholded_precisions.fit(train, Penalty(value=fit.penalty), **chosen).rule
        scores.append(rule.decision(held.X))
        if refit:
            line = LogisticRegression(C=1e12, tol=1e-10).fit(rule.decision(train.X)[:, None], train.y, train.weights)
            scores[-1] = line.decision_function(scores[-1][:, None])
    y, weights = (np.concatenate([getattr(held, name) for _, held in folds]) for name in ("y", "weights"))
    expected = held_out_losses(np.concatenate(scores)[None, None], y, weights, penalty, rescale=1.0)
    assert fit.details["cv_loss"] == pytest.approx(expected[0], abs=2e-4)
    assert expected[0] < 0.68


def test_joint_tuning_keeps_a_fixed_threshold():
    fit = thresholded_precisions.fit(draw(GMRF(6, 1), 60), Penalty(value=0.2), class_penalty="joint")
    assert fit.penalty == 0.2
    assert np.isfinite(fit.details["cv_loss"])


def test_plugin_finds_the_changed_edge_and_seldom_another():
    model = GMRF(16, 1, rho=0.3)
    found = np.array(
        [thresholded_precisions.fit(draw(model, 400, seed), Penalty("plugin")).difference != 0 for seed in range(200)]
    )
    assert found[:, 0, 1].mean() > 0.95
    assert 0 < (found & (model.difference == 0)).any(axis=(1, 2)).mean() < 0.1


@pytest.mark.parametrize(("method", "status"), [(thresholded_precisions, "singular"), (dtrace, "unbounded")])
def test_too_few_rows_for_no_penalty_is_a_status_and_cv_still_works(method, status):
    sample = draw(GMRF(20, 2), 8)
    fit = method.fit(sample, Penalty(value=0.0))
    assert (fit.status, fit.rule) == (status, None)
    assert "n = 8" in fit.message
    assert "p = 20" in fit.message
    assert method.fit(sample, Penalty("cv")).status == "ok"


@both
@pytest.mark.parametrize("standardize", [False, True])
def test_constant_features_do_not_overrule_the_rest(method, standardize):
    X = np.array([[1, 0, 0.1], [2, 0, 0.1], [3, 0, 0.1], [11, 0, 0.1], [12, 1, 0.1], [13, 0, 0.1]])
    fit = method.fit(Sample(X, np.repeat([0, 1], 3)), Penalty(value=0.1), standardize=standardize)
    assert "2 of 3 features are constant" in fit.message
    assert not fit.difference[2].any()
    assert list(fit.rule.decision(np.array([[2, 0.01, 5], [12, 0, 5]])) > 0) == [False, True]


@pytest.mark.parametrize(
    "option", [{"class_penalty": wrong} for wrong in ("likelyhood", -1, {"rate": -1}, {"cv": 1})] + [{"tol": 0}]
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        thresholded_precisions.fit.check_options(option)


def test_a_class_penalty_can_fall_at_the_rate():
    fit = thresholded_precisions.fit(draw(GMRF(6, 1), 60), Penalty(value=0.1), class_penalty={"rate": 2})
    np.testing.assert_allclose(fit.details["class_penalties"], 2 * np.sqrt(np.log(6) / 60))
