from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.error import exact_error
from genvsdisc.methods.moments import class_means
from genvsdisc.methods.thresholded_means import _noise_level, fit
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import log_probabilities
from genvsdisc.settings.errors import InputError

# Mean error and its standard error over 200 trials of a separate implementation, at n = 25, 100 and 400.
FIGURE_2 = {
    4: [(0.2543, 0.0025), (0.1741, 0.0003), (0.1615, 0.0001)],
    16: [(0.3588, 0.0026), (0.2093, 0.0010), (0.1658, 0.0001)],
    64: [(0.4205, 0.0015), (0.3129, 0.0012), (0.1945, 0.0004)],
}


def test_a_worked_example_with_unequal_classes():
    X = np.array([[0.0, 5, 1], [2, 5, 1], [1, 5, 1], [4, 3, 1.25]])
    result = fit(Sample(X, np.array([0, 0, 0, 1])), Penalty(value=0.5))
    np.testing.assert_array_equal(result.difference, [2.5, -1.5, 0])
    assert result.rule.intercept == pytest.approx(np.log(1 / 3) - (2.5 * 2.5 - 1.5 * 4))


@pytest.mark.parametrize("sizes", [(30, 50), (10, 30, 20)])
def test_without_a_threshold_it_is_bayes_rule_for_the_sample_means(shifted, sizes):
    sample = shifted(sizes)
    joint = np.column_stack(
        [
            norm.logpdf(sample.X, sample.X[sample.y == k].mean(axis=0)).sum(axis=1) + np.log(n)
            for k, n in enumerate(sizes)
        ]
    )
    found = log_probabilities(fit(sample, Penalty()).rule.decision(sample.X))
    np.testing.assert_allclose(found, log_probabilities(joint), atol=1e-10)


@pytest.mark.parametrize("s", FIGURE_2)
def test_figure_2_is_reproduced(s):
    model = Isotropic(512, s)
    errors = np.array(
        [
            [
                exact_error(model, fit(sample, Penalty("rate", 1).resolved(512, sample.n)).rule)
                for sample in draw_samples(model, [25, 100, 400], [s, seed], statistics=True)
            ]
            for seed in range(200)
        ]
    )
    means, ses = np.transpose(FIGURE_2[s])
    assert (np.abs(errors.mean(axis=0) - means) < 4 * np.hypot(ses, errors.std(axis=0) / np.sqrt(200))).all()


@pytest.mark.parametrize(
    ("scale", "options"),
    [(7.0, {"sigma": 7.0}), (7.0, {}), (np.geomspace(1e-3, 1e3, 100), {"standardize": True})],
)
def test_the_plugin_threshold_lets_noise_through_at_its_level(scale, options):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [4, 9])
    samples = (Sample(scale * rng.normal(size=(13, 100)), y) for _ in range(800))
    share = np.mean([fit(sample, Penalty("plugin", level=0.2), **options).difference.any() for sample in samples])
    assert share == pytest.approx(0.2, abs=4 * np.sqrt(0.16 / 800))


def test_cross_validation_comes_close_to_the_oracle():
    model, gaps = Isotropic(512, 16), []
    oracle = Penalty("oracle", judge=lambda candidate: exact_error(model, candidate.rule))
    for seed in range(15):
        (sample,) = draw_samples(model, [100], [seed])
        gaps.append(oracle.judge(fit(sample, Penalty("cv"))) - oracle.judge(fit(sample, oracle)))
    # Tuning on error counts loses 0.008 here, and no threshold at all 0.08.
    assert 0 < np.mean(gaps) < 0.008


def test_constant_and_perfectly_separating_features_survive_standardising(shifted):
    sample = shifted()
    sample = replace(sample, X=np.column_stack([sample.X, np.full(80, 0.1), 0.3 * sample.y]))
    result = fit(sample, Penalty(), standardize=True)
    assert result.difference[-2] == 0
    assert 0 < result.difference[-1] < np.inf


@pytest.mark.parametrize("options", [{"sigma": 0.0}, {"sigma": 1.0, "standardize": True}])
def test_an_unusable_noise_level_is_refused(shifted, options):
    with pytest.raises(InputError, match="sigma"):
        fit(shifted(), Penalty("plugin"), **options)


@pytest.mark.parametrize("offset", [0, 30, 1e9])
def test_the_noise_level_is_the_pooled_deviation_at_any_origin(offset):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X, weights = 2 * rng.normal(size=(60, 5)) + y[:, None], rng.integers(1, 4, 60)
    rows, labels = X.repeat(weights, axis=0), y.repeat(weights)
    squares = sum(rows[labels == k].var(axis=0).mean() * (labels == k).sum() for k in range(3))
    sample = Sample(X + offset, y, weights.astype(float))
    assert _noise_level(sample, class_means(sample)) == pytest.approx(np.sqrt(squares / (len(rows) - 3)), rel=1e-7)
