import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import StandardScaler

from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.methods import logistic, naive_bayes
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import prepare, split
from genvsdisc.tables.reading import read_table

nan = np.nan
MIXED = Sample(
    np.array([[1, 0, 0.1, nan], [3, 2, 0.1, nan], [nan, nan, 0.1, nan], [2, 0, 0.1, nan]]),
    np.array([0, 1, 0, 1]),
    families=("gaussian", "categorical", "gaussian", "gaussian"),
)


def test_scaling_and_imputing_match_scikit_learn(rng):
    train, test = rng.normal(1e6, 3, size=(2, 30, 5))
    train[rng.random(train.shape) < 0.2] = test[0, 0] = nan
    ours = prepare(Sample(train, np.arange(30) % 2), mixed=False).transform(test)
    assert_allclose(ours, np.nan_to_num(StandardScaler().fit(train).transform(test)), atol=1e-8)


def test_the_filter_keeps_what_the_f_test_keeps(rng):
    X, y = rng.normal(size=(31, 200)) * rng.uniform(1, 9, 200), np.arange(31) % 3
    kept = prepare(Sample(X, y), mixed=False, top_features=10).source
    assert_array_equal(kept, SelectKBest(k=10).fit(X, y).get_support(indices=True))


def test_new_levels_and_features_constant_in_training_carry_nothing():
    rows = np.array([[nan, 1, 7, 7], [4, nan, 7, 7]])
    assert_array_equal(
        prepare(MIXED, mixed=False, standardize=False).transform(rows), [[2, 0, 0, 0, 0, 0], [4, 1, 0, 0, 0, 0]]
    )
    assert_array_equal(prepare(MIXED, mixed=True, standardize=False).transform(rows), [[nan, 1, 0, 0], [4, nan, 0, 0]])


def test_differences_return_to_the_tables_features():
    coded = prepare(MIXED, mixed=False)
    assert_array_equal(coded.feature_difference(np.array([5.0, 9, 1, -2, 0, 0])), [5, -3, 0, 0])
    assert coded.feature_difference(np.eye(6)) is None
    filtered = prepare(Sample(np.array([[0, 0.0], [1, 5], [1, 0], [0, 6]]), MIXED.y), mixed=False, top_features=1)
    assert_array_equal(filtered.feature_difference(np.array([7.0])), [0, 7])


def mean_error(sample, size, method, penalty, splits, **settings):
    errors = []
    for seed in range(splits):
        train, test = split(sample, size, [seed])
        prepared = prepare(sample.subset(train), mixed=method is naive_bayes, **settings)
        options = {} if method is naive_bayes else {"l1_ratio": 0.0}
        rule = method.fit(prepared.sample, Penalty(value=penalty), **options).rule
        errors.append(
            held_out_metrics(rule.decision(prepared.transform(sample.X[test])), sample.y[test], True)["error"]
        )
    return np.mean(errors), np.std(errors) / np.sqrt(splits)


def test_filtering_noise_leaks_nothing(rng):
    sample = Sample(rng.normal(size=(60, 2000)), np.arange(60) % 2)
    assert mean_error(sample, 40, naive_bayes, 1, 30, top_features=50)[0] > 0.4


# Means of 200 splits with scikit-learn 1.9.1: naive Bayes, and ridge logistic regression at C = 1.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "generative", "discriminative"),
    [
        ("pima", 20, 0.296, 0.307),
        ("pima", 320, 0.248, 0.233),
        ("ionosphere", 20, 0.235, 0.210),
        ("ionosphere", 160, 0.177, 0.126),
        ("voting", 20, 0.103, 0.086),
        ("voting", 160, 0.101, 0.047),
        ("promoters", 10, 0.273, 0.372),
        ("promoters", 80, 0.100, 0.088),
    ],
)
def test_errors_on_public_tables_match_scikit_learn(public_data, name, size, generative, discriminative):
    sample = read_table(TableOptions(path=str(public_data / f"{name}.csv"), label="label")).sample()
    # The reference makes a missing vote a third level, where our naive Bayes would take it as no evidence.
    np.nan_to_num(sample.X, copy=False, nan=2)
    for method, penalty, expected in ((naive_bayes, 1, generative), (logistic, 1 / size, discriminative)):
        mean, se = mean_error(sample, size, method, penalty, 100)
        assert mean == pytest.approx(expected, abs=3 * se * np.sqrt(1 + 100 / 200) + 0.0005)


def test_a_raw_method_gets_the_counts_themselves_and_its_coefficients_go_per_deviation():
    X = np.array([[0.0, 0, 2], [4, 0, 2], [0, 0, 2], [4, 0, 2]])
    prepared = prepare(Sample(X, np.array([0, 0, 1, 1])), mixed=True, raw=True)
    assert (prepared.sample.X == X).all() and (prepared.transform(X + 1) == X + 1).all()
    assert prepared.feature_difference(np.ones(3)).tolist() == [2, 0, 0]
