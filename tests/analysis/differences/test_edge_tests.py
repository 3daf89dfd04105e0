"""The edges' tests, on chains whose precision matrices are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from genvsdisc.analysis.differences.edges import edge_tests, holm
from genvsdisc.core.sample import Sample

pytestmark = pytest.mark.filterwarnings("error")
UPPER = np.triu_indices(6, 1)


def chain(flipped=False, diagonal=1.0):
    links = np.diag([0.48, -0.48 if flipped else 0.48, 0.48, 0.48, 0.48], 1)
    return diagonal * np.eye(6) + links + links.T


def sample(z, y, second, groups=None):
    first, second = (np.linalg.cholesky(np.linalg.inv(precision)).T for precision in (chain(), second))
    return Sample(np.where(y[:, None] == 0, z @ first, z @ second), y, groups=groups)


def assert_rare(hits):
    assert stats.binom.sf(np.sum(hits) - 1, len(hits), 0.05) > 0.01


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_difference_is_unbiased_and_its_error_is_not_understated(rng):
    y = np.repeat([0, 1], [30, 120])
    runs = [edge_tests(sample(rng.normal(size=(150, 6)), y, chain(True))) for _ in range(600)]
    differences = np.array([run.difference for run in runs])
    spread = differences.std(axis=0)
    assert (np.abs(differences.mean(axis=0) - (chain(True) - chain())[UPPER]) < 4 * spread / np.sqrt(600)).all()
    assert 1 < np.mean([run.se**2 for run in runs]) / np.mean(spread**2) < 1.4


@pytest.mark.parametrize(("second", "df"), [(chain(True), 1e9), (chain(True), 5), (chain(diagonal=1.5), 1e9)])
def test_other_differences_mark_no_unchanged_edge(rng, second, df):
    y, changed = np.repeat([0, 1], 200), (second != chain())[UPPER]
    draws = stats.multivariate_t(np.zeros(6), df=df, seed=rng).rvs((200, 400))
    marked = np.array([edge_tests(sample(z, y, second)).p_adjusted < 0.05 for z in draws])
    assert_rare(marked[:, ~changed].any(axis=1))
    assert marked[:, changed].all(axis=1).mean() >= 0.9


@pytest.mark.parametrize("subjects", [np.r_[0:50], np.r_[0:25, 15:40]], ids=["apart", "some in both classes"])
def test_subjects_are_the_unit(rng, subjects):
    groups, y, changed = np.repeat(subjects, 8), np.repeat([0, 1], 200), (chain(True) != chain())[UPPER]
    draws = (rng.normal(size=(100, 50, 6))[:, groups] + rng.normal(size=(100, 400, 6))) / np.sqrt(2)
    by_subject, by_row = (
        np.array([edge_tests(sample(z, y, chain(True), unit)).p_adjusted < 0.05 for z in draws])
        for unit in (groups, None)
    )
    assert_rare(by_subject[:, ~changed].any(axis=1))
    assert by_subject[:, changed].mean() > 0.7 and by_row[:, ~changed].any(axis=1).mean() > 0.15


def test_many_subjects_of_two_equal_rows_count_as_single_rows(rng):
    single = sample(rng.normal(size=(1000, 6)), np.repeat([0, 1], 500), chain(True))
    once, twice = (
        edge_tests(single),
        edge_tests(Sample(*(np.repeat(a, 2, 0) for a in (single.X, single.y)), groups=np.arange(2000) // 2)),
    )
    assert_allclose(twice.difference, once.difference, atol=0.01)
    assert_allclose(twice.se, once.se, rtol=0.25)


def test_units_and_shifts_change_no_p_value(rng):
    plain = sample(rng.normal(size=(80, 6)), np.arange(80) % 2, chain(True))
    moved = Sample((plain.X + 1e6) * np.logspace(-9, 9, 6), plain.y)
    assert_allclose(edge_tests(moved).p_value, edge_tests(plain).p_value, rtol=1e-6)


def test_what_cannot_be_tested_gets_the_reason(rng):
    X, y = rng.normal(size=(22, 6)), np.repeat([0, 1], 11)
    assert np.isfinite(edge_tests(Sample(X, y)).p_value).all()
    for reason, untestable in {
        "needs 11 complete rows in each class, and one has 10": Sample(X[1:], y[1:]),
        "weighted sum": Sample(np.c_[X[:, :5], X[:, 0] - X[:, 1]], y),
        "constant": Sample(np.c_[X[:, :5], X[:, 5] * y], y),
        "3 subjects": Sample(X, y, groups=2 * y + np.arange(22) % 2),
        "left out in turn": Sample(X, y, groups=np.arange(22) // 2),
    }.items():
        tests = edge_tests(untestable)
        assert reason in tests.untested and np.isnan([tests.p_value, tests.p_adjusted, tests.q_value]).all()


def test_holm_steps_down():
    assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])), [0.09, 0.04, 0.09, 0.025, 0.9])
