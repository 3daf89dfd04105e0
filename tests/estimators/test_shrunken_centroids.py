import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid

from genvsdisc import Logistic, ShrunkenCentroids


@pytest.fixture(scope="module")
def khan(public_data):
    table = pd.read_csv(public_data / "khan_srbct.csv")
    X, train = table.drop(columns=["sample", "label", "split"]).to_numpy(), (table["split"] == "train").to_numpy()
    return (X[train], table["label"][train]), (X[~train], table["label"][~train])


@pytest.mark.parametrize(
    ("threshold", "genes", "errors"), [(0, 2308, 5), (2, 492, 1), (4, 65, 1), (4.34, 43, 0), (5, 23, 0), (6, 10, 9)]
)
def test_khans_tumours(khan, threshold, genes, errors):
    fitted, (X, y) = ShrunkenCentroids(penalty=threshold).fit(*khan[0]), khan[1]
    assert fitted.get_support().sum() == len(fitted.get_support(indices=True)) == genes
    assert (fitted.predict(X) != y).sum() == errors


@pytest.mark.parametrize("estimator", [ShrunkenCentroids(), Logistic(standardize=True)], ids=repr)
def test_cross_validation_finds_a_short_accurate_list_on_khan(khan, estimator):
    estimator.fit(*khan[0])
    assert estimator.status_ == "ok"
    assert estimator.get_support().sum() < 500
    assert estimator.score(*khan[1]) >= 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_the_centroids_are_scikit_learns(classes):
    y = np.arange(31) % classes
    X = np.random.default_rng(0).normal(size=(31, 9)) * np.arange(1, 10) + 2 * y[:, None]
    expected = NearestCentroid(shrink_threshold=0.8).fit(X, y).centroids_
    np.testing.assert_allclose(ShrunkenCentroids(0.8).fit(X, y).centroids_, expected)


@pytest.mark.parametrize("varying", [[1, 2, 3, 7, 8, 9], [1, 1, 1, 7, 7, 7]])
@pytest.mark.parametrize("constant", [0.0, 0.1])
def test_constant_genes_get_no_weight_and_are_counted(varying, constant):
    X, y = np.column_stack([varying, np.full((6, 2), constant)]), [0, 0, 0, 1, 1, 1]
    fitted = ShrunkenCentroids(0.5).fit(X, y)
    assert fitted.predict(X).tolist() == y
    assert fitted.get_support().tolist() == [True, False, False]
    assert fitted.n_constant_features_ == 2


def test_the_difference_estimates_the_natural_parameters():
    y, shift = np.arange(40_000) % 2, np.array([3.0, -1.5, 0.0])
    X = 3 * np.random.default_rng(0).normal(size=(len(y), 3)) + np.outer(y, shift)
    np.testing.assert_allclose(ShrunkenCentroids(0).fit(X, y).difference_, shift / 9, atol=0.015)
