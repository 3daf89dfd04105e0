from dataclasses import replace

import numpy as np
import pytest

from genvsdisc.analysis.verdict.classes import default_metric, positive_class
from genvsdisc.study.compare import defaults
from genvsdisc.tables.table import Table

RNG = np.random.default_rng(0)
ALWAYS = {"thresholded means", "LDA", "lasso logistic", "ridge logistic"}
QUADRATIC = {"QDA", "polynomial logistic"}
MULTINOMIAL, BERNOULLI = "multinomial naive Bayes", "Bernoulli naive Bayes"


def table_of(X, counts=None, levels=None):
    counts = counts or [len(X) // 2] * 2
    y = np.repeat(np.arange(len(counts)), counts)
    return Table(1.0 * X, y, [f"x{j}" for j in range(X.shape[1])], list("abcdefghij"[: len(counts)]), levels or {})


@pytest.mark.parametrize(
    ("table", "others"),
    [
        (table_of(RNG.normal(size=(200, 5))), {"naive Bayes", *QUADRATIC}),
        (table_of(RNG.normal(size=(200, 5)), [191, 9]), {"naive Bayes"}),
        (table_of(RNG.normal(size=(1000, 70))), {"naive Bayes"}),
        (table_of(RNG.normal(size=(40, 500))), {"shrunken centroids"}),
        (table_of(RNG.poisson(0.2, (40, 500))), {"shrunken centroids", MULTINOMIAL, BERNOULLI}),
        (table_of(RNG.poisson(3, (40, 500))), {"shrunken centroids", MULTINOMIAL}),
        (table_of(RNG.integers(2, size=(40, 500))), {"shrunken centroids", BERNOULLI}),
        (table_of(RNG.integers(-1, 2, size=(40, 500))), {"shrunken centroids"}),
        (table_of(RNG.integers(20, 90, size=(200, 5))), {"naive Bayes", *QUADRATIC}),
        (table_of(RNG.integers(3, size=(30, 4)), levels={j: list("uvw") for j in range(4)}), {"naive Bayes"}),
    ],
)
def test_the_estimators_follow_the_shape_and_the_kinds_of_column(table, others):
    assert set(defaults.estimators(table)) == ALWAYS | others


@pytest.mark.parametrize(
    ("counts", "metric", "positive"),
    [([19, 81], "auc", 0), ([20, 80], "error", 0), ([30, 15, 30, 25], "auc", 1), ([10] * 10, "error", 9)],
)
def test_the_metric_and_the_positive_class_follow_the_shares(counts, metric, positive):
    table = table_of(np.zeros((100, 1)), counts)
    assert (default_metric(table), positive_class(table, None)) == (metric, positive)


@pytest.mark.parametrize(
    ("names", "ordered", "positive"),
    [
        (["case", "Control"], False, 0),
        (["tumour", "normal"], False, 0),
        (["smoker", "non-smoker"], False, 0),
        (["1", "0"], False, 0),
        (["north", "south"], False, 1),
        (["control", "healthy"], False, 1),
        (["case", "control"], True, 1),
    ],
)
def test_an_order_and_then_the_name_of_a_reference_come_before_the_shares(names, ordered, positive):
    table = replace(table_of(np.zeros((100, 1)), [70, 30]), class_names=names, ordered=ordered)
    assert positive_class(table, None) == positive
