from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.analysis.verdict.cautions import cautions_of_test_set, confounding
from genvsdisc.tables.table import Design, Table

Y = np.repeat([0, 1], 30)
BATCH = np.where(np.arange(60) % 30 < 26, Y, 1 - Y)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table_of(X, y=Y, **fields):
    return Table(X, y, [f"g{j}" for j in range(X.shape[1])], ["well", "ill"], **fields)


def said(X, **fields):
    return " ".join(confounding(table_of(X, **fields)))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (BATCH, "names that of 87% of the samples"),
        (np.arange(60) * 0.5, "--adjust c"),
        (np.char.add("plate ", (np.arange(60) // 5).astype(str)), "--group c"),
        (np.arange(60) % 4, None),
        (np.char.add("s", np.arange(60).astype(str)), None),
    ],
)
def test_a_column_of_the_sheet_that_predicts_the_class_is_named(rng, column, expected):
    text = said(rng.normal(size=(60, 2)), described={"c": list(map(str, column))})
    assert expected in text if expected else not text


def test_rows_of_one_subject_count_once(rng):
    described = {"c": list(map(str, np.repeat([0, 0, 1, 1, 1, 0], 10)))}
    X, many = rng.normal(size=(180, 2)), {"y": np.repeat(Y, 3), "described": {"c": list(np.repeat(described["c"], 3))}}
    assert said(X, **many) and not said(X, **many, groups=np.arange(180) // 30)


def test_missing_values_that_follow_the_class_are_warned_of(rng):
    X = rng.normal(size=(60, 5))
    X[::4, 0] = np.nan
    assert not said(X)
    X[35:, 3] = np.nan
    assert "'g3' is missing in 83% in 'ill', and 0% in 'well'" in said(X)


def test_long_tails_call_for_logs(rng):
    assert "Add --log." in said(rng.lognormal(3, 1.3, (60, 6))) and not said(rng.normal(50, 5, (60, 6)))


def test_the_tests_with_covariates_and_pairs_are_the_classical_ones(rng):
    X, z = rng.normal(size=(60, 3)), np.tile(rng.normal(size=30), 2)
    paired = feature_tests(table_of(X, groups=np.arange(60) % 30, design=Design(paired=True)))
    assert paired.p_value == pytest.approx(stats.ttest_rel(X[30:], X[:30]).pvalue)
    # With mirrored residuals the classes vary alike, and Welch's form is the analysis of covariance.
    X[30:] = 0.4 + X[:30]
    design = np.column_stack([Y, z, np.ones(60)])
    coefficients, squares, *_ = np.linalg.lstsq(design, X)
    t = coefficients[0] / np.sqrt(squares / 57 * np.linalg.inv(design.T @ design)[0, 0])
    adjusted = feature_tests(table_of(X, design=Design(covariates={"z": None}), covariates=z[:, None]))
    assert adjusted.p_value == pytest.approx(2 * stats.t.sf(abs(t), 57))


def test_a_sparse_table_has_the_tests_of_the_dense_one(rng):
    X = rng.poisson(0.4, (60, 70)) * 1.0
    assert feature_tests(table_of(sparse.csr_array(X))).q_value == pytest.approx(feature_tests(table_of(X)).q_value)


def test_test_rows_that_were_seen_in_training_are_warned_of(rng):
    train, test = (table_of(rng.normal(size=(60, 2)), subject_names=list(names)) for names in ("ab", "cd"))
    assert not list(cautions_of_test_set(train, test))
    text = " ".join(cautions_of_test_set(train, replace(test, X=train.X, subject_names=["b", "c"])))
    assert "share 1 subject" in text and "60 of the 60 test rows equal" in text
