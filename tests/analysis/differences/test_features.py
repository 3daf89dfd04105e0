import numpy as np

from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.analysis.differences.features import describe, rank_features
from genvsdisc.tables.table import Table

X = np.array([[5, 1, 0], [5, 2, 1], [4, 8, 2], [6, 9, 0.0]])


def test_size_direction_and_frequency():
    table = Table(X, np.array([1, 1, 0, 0]), ["G2", "G1", "site"], ["case", "ctrl"], {2: list("uvw")})
    resamples = [np.array([0, -3, 1.0]), np.array([0.5, -5, -1])]
    ranked = rank_features(table, describe(table, feature_tests(table)), {"m": resamples, "matrix": []})
    assert "class" not in ranked
    assert ranked[["feature", "difference", "selection_frequency", "higher_in", "position"]].values.tolist() == [
        ["G1", -4, 1, "case", 2],
        ["site", 1, 1, "", 3],
        ["G2", 0.25, 0.5, "", 1],
    ]
    np.testing.assert_array_equal(ranked["mean_difference"], [-7, np.nan, 0])


def test_beyond_two_classes_each_has_its_row():
    table = Table(X[:, :2], np.array([0, 0, 1, 2]), ["G2", "G1"], list("abc"))
    ranked = rank_features(
        table, describe(table, feature_tests(table)), {"m": [np.array([[0, -2], [0, 0.5], [0, 1.5]])]}
    )
    assert ranked[["feature", "class", "difference", "mean_difference"]].values.tolist()[:3] == [
        ["G1", "a", -2, -3.5],
        ["G1", "b", 0.5, 3],
        ["G1", "c", 1.5, 4],
    ]
