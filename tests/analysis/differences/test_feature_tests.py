"""The features' tests, against SciPy, limma, and tables in which nothing differs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.tables.table import Table

pytestmark = pytest.mark.filterwarnings("error")


def run(X, y, groups=None, levels=None):
    names = [str(j) for j in range(max(X.shape[1], y.max() + 1))]
    return feature_tests(Table(X, y, names[: X.shape[1]], names[: y.max() + 1], levels or {}, groups=groups))


def classes(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def genes():
    """Eight rows of 200 genes, made without a random generator so that limma's answers stay theirs."""
    k, level = np.arange(1, 1601).reshape(8, 200), np.linspace(2, 12, 200)
    z = stats.norm.ppf((k * k * 0.6180339887498949 + 0.1) % 1)
    X = level + z * np.exp(0.45 * np.sin(np.arange(200.0) ** 2)) * 3 / level
    X[4:, ::20] += 2
    return X


# limma 3.54.1: eBayes(fit, trend = TRUE) after fit$Amean <- log(fit$Amean), with the designs ~class and ~class + pair.
PICKED = [0, 1, 20, 77, 180, 199]
UNPAIRED = [6.76413639481e-4, 0.260986090062, 8.68327853058e-4, 0.708737960777, 5.30644984156e-10, 0.196214853216]
PAIRED = [4.32853988383e-3, 0.335432682871, 3.86151146666e-3, 0.726800849785, 5.3666526958e-7, 0.216246950846]


def test_pairs_get_limmas_p_values(genes):
    tests = run(genes, classes(4, 4), np.arange(8) % 4)
    assert tests.prior_df == pytest.approx(3.28017171027)
    assert_allclose(tests.p_value[PICKED], PAIRED, rtol=1e-7)


def test_two_classes_get_limmas_statistic_with_welchs_degrees_of_freedom(genes):
    tests = run(genes, classes(4, 4))
    assert tests.prior_df == pytest.approx(6.15011315387)
    welch = stats.ttest_ind(genes[:4], genes[4:], equal_var=False).df
    df = np.minimum(welch, np.median(welch))[PICKED] + tests.prior_df
    limmas_t = stats.t.isf(np.divide(UNPAIRED, 2), 6 + tests.prior_df)
    assert_allclose(tests.p_value[PICKED], 2 * stats.t.sf(limmas_t, df), rtol=1e-6)


def test_a_feature_on_another_scale_keeps_its_own_variance(rng):
    X = rng.normal(size=(8, 2000))
    X[:, 0] = 30 * (X[:, 0] - X[:, 0].mean())
    tests = run(X, classes(4, 4))
    assert tests.prior_df > 10
    assert tests.p_value[0] >= stats.ttest_ind(X[:4, 0], X[4:, 0], equal_var=False).pvalue * (1 - 1e-9)


def test_few_features_get_welchs_and_the_paired_test_in_any_units(rng):
    X, y = rng.normal(size=(24, 5)), classes(12, 12)
    X[12:] = 2 * X[12:] + 1
    welch, moved = (
        stats.ttest_ind(X[:12], X[12:], equal_var=False).pvalue,
        X * [1e-12, 1, 1e9, 1, 1] + [0, 1e7, 0, 0, 0],
    )
    assert_allclose(run(moved, y).p_value, welch, rtol=1e-6)
    assert_allclose(run(X, y).q_value, stats.false_discovery_control(welch))
    assert_allclose(run(X, y, np.arange(24) % 12).p_value, stats.ttest_rel(X[:12], X[12:]).pvalue)


def test_many_rows_in_three_classes_get_the_analysis_of_variance(rng):
    X, y = rng.normal(size=(3000, 5)), classes(1000, 1000, 1000)
    X[:1000] += 0.1
    assert_allclose(np.log(run(X, y).p_value), np.log(stats.f_oneway(*np.split(X, 3)).pvalue), rtol=0.06, atol=0.02)


def test_a_subject_counts_once_however_many_rows_it_has(rng):
    X, y, rows = rng.normal(size=(12, 4)), classes(5, 7), np.repeat(np.arange(12), rng.integers(1, 9, 12))
    X[:, 3] = X[:, 3] > 0
    assert_allclose(run(X[rows], y[rows], rows).p_value, run(X, y).p_value)


def test_missing_values_are_left_out_and_constants_count_against_nothing(rng):
    X, y = rng.normal(size=(20, 4)), classes(10, 10)
    X[[0, 1, 12], 0] = X[1:10, 1] = X[:, 3] = np.nan
    X[:, 2] = 0.1
    tests, kept = run(X, y), ~np.isnan(X[:, 0])
    alone = run(X[kept, :1], y[kept]).p_value[0]
    assert_allclose(tests.p_value, [alone, np.nan, 1, np.nan])
    assert_allclose(tests.q_value, tests.p_value)


def test_two_values_get_fishers_test_as_numbers_or_as_levels():
    x, y = np.r_[[1.0] * 7, [0] * 3, [1] * 4, [0] * 26], classes(10, 30)
    fisher = 2 * stats.fisher_exact([[7, 3], [4, 26]], alternative="greater").pvalue
    assert_allclose(run(np.c_[x, 5 - 0.3 * x], y, levels={0: ["no", "yes"]}).p_value, fisher)
    assert run(classes(3, 3)[:, None] * 1.0, classes(3, 3)).p_value == pytest.approx(0.1)


def test_the_order_of_a_categorys_levels_does_not_matter():
    """The middle level marks the second class, so the mean code is the same in both."""
    x, y = np.r_[[0.0, 2] * 10, [1] * 16, [0, 2] * 2], classes(20, 20)
    tests = run(np.c_[x, (x + 1) % 3], y, levels={0: list("abc"), 1: list("cab")})
    assert tests.p_value[0] == pytest.approx(tests.p_value[1]) and tests.p_value[0] < 1e-5


NULLS = {
    "a small, wide class": lambda z, y: z * np.where(y == 0, 3, 1)[:, None],
    "skewed counts": lambda z, y: np.floor(np.exp(2 + z)),
    "rare ones": lambda z, y: (z > 1.2) * 1.0,
}


@pytest.mark.parametrize("sizes", [(4, 4), (6, 30), (6, 12, 30)])
@pytest.mark.parametrize("null", NULLS)
def test_the_level_holds_into_the_tail(rng, null, sizes):
    y = classes(*sizes)
    p_values = run(NULLS[null](rng.normal(size=(len(y), 10_000)), y), y).p_value
    assert np.mean(p_values < 0.05) < 0.065 and np.mean(p_values < 0.001) < 0.002


def test_subjects_in_one_class_and_in_both_keep_the_level(rng):
    groups = np.repeat(np.r_[0:9, 3:17], 3)
    y = classes(27, 42)
    X = rng.normal(size=(17, 5000))[groups] + 0.5 * rng.normal(size=(len(y), 5000))
    assert 0.02 < np.mean(run(X, y, groups).p_value < 0.05) < 0.06 < np.mean(run(X, y).p_value < 0.05)
