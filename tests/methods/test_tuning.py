from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.metrics import log_loss, zero_one_loss

from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.error import judge as true_loss
from genvsdisc.methods import logistic
from genvsdisc.methods.tuning import deal_folds, held_out_losses, part_of, tune
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import FreshRows, draw_samples
from genvsdisc.rules import LinearRule, QuadraticRule, log_probabilities
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.logistic.solver import FoldPaths


def numbered(sizes, **fields):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return Sample(np.arange(len(y), dtype=float)[:, None], y, **fields)


def split_folds(sample, folds, seed):
    return [[part_of(sample, part) for part in fold] for fold in deal_folds(sample, folds, seed)]


def rescaled_log_loss(decisions, y, weights):
    return held_out_losses(decisions, y, weights, Penalty("cv"), rescale=1.0)


def scaled_means(sample, factors):
    means = np.array([sample.X[sample.y == label].mean(axis=0) for label in range(sample.classes)])
    weights, intercepts = means.T, -(means**2).sum(axis=1) / 2
    if sample.classes == 2:
        weights, intercepts = means[1] - means[0], intercepts[1] - intercepts[0]
    return [Fit(LinearRule(factor * weights, factor * intercepts), penalty=factor) for factor in factors]


@given(st.lists(st.integers(2, 23), min_size=2, max_size=4), st.integers(2, 7), st.integers(0, 99))
def test_folds_partition_the_rows_and_share_out_each_class_evenly(sizes, folds, seed):
    sample = numbered(sizes)
    pairs = split_folds(sample, folds, seed)
    assert len(pairs) == min(folds, max(sizes))
    assert sorted(np.concatenate([held.X[:, 0] for _, held in pairs])) == list(sample.X[:, 0])
    for train, held in pairs:
        assert sorted([*train.X[:, 0], *held.X[:, 0]]) == list(sample.X[:, 0])
    assert np.ptp([np.bincount(held.y, minlength=len(sizes)) for _, held in pairs], axis=0).max() <= 1


@pytest.mark.parametrize("groups", [np.arange(24) // 3, np.arange(24) % 12 * 7], ids=["nested", "paired"])
def test_a_subject_is_never_on_both_sides(groups):
    pairs = split_folds(numbered([12, 12], groups=groups), 4, 0)
    assert len(pairs) == 4
    assert not any(set(train.groups) & set(held.groups) for train, held in pairs)


def test_the_only_row_of_a_class_is_never_held_out():
    pairs = split_folds(numbered([9, 1]), 3, 0)
    assert [(train.counts.tolist(), held.y.tolist()) for train, held in pairs] == [([6, 1], [0, 0, 0])] * 3


@pytest.mark.parametrize("scale", [1, 10**9])
def test_counts_are_dealt_out_observation_by_observation(scale):
    weights = scale * np.array([700.0, 300, 200, 800])
    pairs = split_folds(numbered([2, 2], weights=weights, carries="counts"), 5, 0)
    shares = np.array([held.weights for _, held in pairs])
    np.testing.assert_array_equal(shares.sum(axis=0), weights)
    assert 0 < np.abs((shares - weights / 5) / np.sqrt(weights * 0.16)).max() < 4
    assert all(np.array_equal(train.weights + held.weights, weights) for train, held in pairs)


@pytest.mark.parametrize("sizes", [(30, 50), (20, 30, 25)])
@pytest.mark.parametrize("loss", ["log_loss", "error"])
def test_cross_validation_agrees_with_a_plain_loop(shifted, sizes, loss):
    sample, grid = shifted(sizes), [-1.0, 0.2, 0.9, 4.0]
    pairs = split_folds(sample, 5, 3)
    y = np.concatenate([held.y for _, held in pairs])
    expected = []
    for factor in grid:
        decisions = np.concatenate([scaled_means(train, [factor])[0].rule.decision(held.X) for train, held in pairs])
        chances = np.exp(log_probabilities(decisions))
        expected.append(log_loss(y, chances) if loss == "log_loss" else zero_one_loss(y, chances.argmax(axis=1)))
    fit = tune(sample, Penalty("cv", loss=loss, seed=3), grid, scaled_means)
    assert fit.penalty == grid[np.argmin(expected)]
    assert fit.details["cv_loss"] == pytest.approx(min(expected))
    np.testing.assert_array_equal(fit.rule.weights, scaled_means(sample, [fit.penalty])[0].rule.weights)


def test_no_scale_beats_the_rescaled_loss_of_huge_and_nearly_separated_counts():
    """Among so many candidates, a few would send a plain Newton iteration round in a cycle."""
    y, weights = np.arange(14) % 7, np.geomspace(1, 1e9, 14)
    hot, softening = np.eye(7)[y].T, 1 / (np.bincount(y, weights)[y] + 2)
    decisions = np.random.default_rng(0).normal(size=(7, 2000, 14)) + 6 * hot[:, None]
    targets = (np.where(hot, 1 - softening, softening / 6) * weights / weights.sum())[:, None]
    tried = [-(targets * log_softmax(t * decisions, axis=0)).sum(axis=(0, 2)) for t in np.geomspace(0.3, 30, 12)]
    assert (rescaled_log_loss(decisions, y, weights) <= np.min(tried, axis=0) + 1e-9).all()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("df", [1, 100])
def test_rescaled_loss_is_the_minimum_over_the_scale(classes, df):
    rng = np.random.default_rng(0)
    y = np.arange(40) % classes
    hot = np.eye(classes)[y].T
    strengths = [(1, 1), (1e6, 1), (1e-6, 1), (1, 50), (1, -2), (0, 0)]
    decisions = np.stack(
        [scale * (rng.standard_t(df, hot.shape) + signal * hot) for scale, signal in strengths], axis=1
    )
    softening = 1 / (40 / classes + 2)
    targets = np.where(hot, 1 - softening, softening / (classes - 1))
    for index, found in enumerate(rescaled_log_loss(decisions, y, np.ones(40))):
        scores = decisions[:, index] / (strengths[index][0] or 1)
        best = minimize_scalar(
            lambda t, scores=scores: -(targets * log_softmax(t * scores, axis=0)).sum() / 40,
            bounds=(0, 20),
            options={"xatol": 1e-9},
        )
        assert found == pytest.approx(best.fun, abs=1e-6)


def test_stopping_early_skips_the_far_end_and_keeps_the_answer(shifted):
    asked, grid = set(), np.geomspace(0.1, 1000, 40)

    def path(sample, factors):
        asked.update(factors)
        return scaled_means(sample, factors)

    stopped = tune(shifted(), Penalty("cv"), grid, path, block=5)
    assert len(asked) <= 20
    assert stopped.penalty == tune(shifted(), Penalty("cv"), grid, scaled_means).penalty


@pytest.mark.parametrize("sizes", [(40, 30), (20, 25, 30)])
@pytest.mark.parametrize("carries", ["rows", "counts"])
def test_fitting_all_folds_at_once_changes_no_choice(shifted, sizes, carries, monkeypatch):
    sample = replace(shifted(sizes, 30), weights=1.0 + np.arange(sum(sizes)) % 3, carries=carries)
    together = logistic.fit(sample, Penalty("cv"))
    monkeypatch.setattr(logistic, "_FOLD_TOLERANCE", 1e-4)
    monkeypatch.setattr(logistic, "tune", lambda *given, all_folds, **options: tune(*given, **options))
    apart = logistic.fit(sample, Penalty("cv"))
    assert together.penalty == apart.penalty
    assert together.details["cv_loss"] == pytest.approx(apart.details["cv_loss"], rel=1e-3)


def test_a_steep_rise_ends_a_large_samples_block_and_keeps_the_answer(monkeypatch):
    sample, asked, scores = next(draw_samples(Isotropic(600, 1, distance=1.5), [60], [0])), [], FoldPaths.scores
    monkeypatch.setattr(FoldPaths, "scores", lambda *given: (asked.extend(given[1]), scores(*given))[1])
    monkeypatch.setattr("genvsdisc.methods.tuning._LARGE", (np.inf, np.inf))
    whole, count = logistic.fit(sample, Penalty("cv")), len(asked)
    monkeypatch.setattr("genvsdisc.methods.tuning._LARGE", (0, 0))
    assert logistic.fit(sample, Penalty("cv")).penalty == whole.penalty
    assert len(asked) - count < count


def test_candidates_that_fail_or_are_never_reached_are_passed_over(shifted):
    def path(sample, factors):
        fits = scaled_means(sample, [factor for factor in factors if factor < 1])
        return [Fit(None, status="singular", message="why") if fit.penalty == 0.9 else fit for fit in fits]

    assert tune(shifted(), Penalty("cv"), [0.01, 0.1, 0.9, 1.0], path).penalty == 0.1
    nothing = tune(shifted(), Penalty("cv"), [0.9], path)
    assert (nothing.rule, nothing.status) == (None, "singular")
    assert "why" in nothing.message


def test_the_oracle_judges_refitted_candidates_and_returns_the_plain_one(shifted):
    seen = []

    def judge(fit):
        seen.append(fit.rule.weights)
        return abs(fit.penalty - 2)

    fit = tune(shifted(), Penalty("oracle", judge=judge, refit=True), [1.0, 2.0, 3.0], scaled_means)
    np.testing.assert_allclose(seen[0], seen[2])
    np.testing.assert_array_equal(fit.rule.weights, scaled_means(shifted(), [2.0])[0].rule.weights)


def test_what_cannot_be_tuned_says_why():
    assert "too few" in tune(numbered([1, 1]), Penalty("cv"), [1.0], scaled_means).message
    with pytest.raises(InputError, match="draw: rows"):
        tune(numbered([1, 1], carries="means"), Penalty("cv"), [1.0], scaled_means)
    with pytest.raises(InputError, match="simulation"):
        tune(numbered([3, 3]), Penalty("oracle"), [1.0], scaled_means)


class SecondFeatureLinear(LinearRule):
    def decision(self, X):
        return super().decision(X[:, ::-1])


class SecondFeatureQuadratic(QuadraticRule):
    def decision(self, X):
        return super().decision(X[:, ::-1])


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("form", ["cv", "oracle"])
@pytest.mark.parametrize("quadratic", [False, True])
def test_a_subclass_is_scored_by_its_own_decision(quadratic, form, refit):
    """Only feature 0 differs, and these rules read the features backwards: by their coefficients, 0 would win."""

    def path(_, features):
        weights = [np.eye(2)[feature] for feature in features]
        rules = [
            SecondFeatureQuadratic(np.zeros((2, 2)), -1.0, w) if quadratic else SecondFeatureLinear(w, -1.0)
            for w in weights
        ]
        return [Fit(rule, penalty=feature) for rule, feature in zip(rules, features, strict=True)]

    model = Isotropic(2, 1)
    (sample,) = draw_samples(model, [50], [0])
    penalty = Penalty(form, refit=refit, judge=true_loss("error", FreshRows(model, [0])))
    assert tune(sample, penalty, [0, 1], path).penalty == 1
