import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genvsdisc.analysis.differences import edges as network
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table


@pytest.fixture(autouse=True)
def few_half_samples(monkeypatch):
    monkeypatch.setattr(network, "HALF_SAMPLES", 10)


def edges(X, y, groups=None, **settings):
    table = Table(X, y, list("abcdefgh")[: X.shape[1]], ["first", "second"], groups=groups)
    return pd.DataFrame(network.differing_edges(table, stream=[0], **{"network": 4, "permutations": 39} | settings))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def planted(rng):
    """The precision between a and b is 0 in the first class and negative in the second."""
    X, y = rng.normal(size=(400, 4)), np.arange(400) % 2
    X[y == 1, 1] = 0.8 * X[y == 1, 0] + 0.6 * X[y == 1, 1]
    return X, y


def test_a_planted_edge_leads_for_both_estimators(planted):
    found = edges(*planted)
    assert len(found) == 12
    sure = found[found["p_adjusted"] < 0.05]
    assert list(sure["feature_a"] + sure["feature_b"]) == ["ab", "ab"]
    assert (sure["difference"] < 0).all() and (sure["selection_frequency"] == 1).all()
    assert_allclose(sure["correlation_second"], 0.8, atol=0.08)


def test_units_and_shifts_of_a_class_change_nothing(planted):
    X, y = planted
    pd.testing.assert_frame_equal(edges(X * [1e-3, 1, 1e3, 7] + 50 * y[:, None], y), edges(X, y), atol=1e-6)


def test_without_standardizing_differences_are_in_the_tables_units(planted):
    X, y = planted
    small, large = (edges(X * unit, y, standardize=False)["difference"] for unit in (1, 10))
    assert_allclose(small, 100 * large)


def test_the_whole_networks_p_value_is_exact_over_the_estimators(rng):
    """Were each labelling in turn the real one, at most 5% of them would be significant at 0.05."""
    largest = rng.exponential(size=(200, 2)).round(1)
    least = [network._least_p(np.roll(largest, -row, axis=0)) for row in range(200)]
    assert 0.03 <= np.mean(np.array(least) <= 0.05) <= 0.05


def test_repeated_rows_of_a_subject_are_no_evidence(rng):
    X, y = np.repeat(rng.normal(size=(16, 4)), 25, axis=0), np.repeat([0, 1], 200)
    by_row, by_subject = edges(X, y), edges(X, y, np.arange(400) // 25)
    for column in ("p_permutation", "p_adjusted"):
        assert by_row[column].min() < 0.05 < by_subject[column].min()


def test_features_are_chosen_without_the_labels(rng):
    X = rng.normal(size=(40, 5)) * [1, 9, 0, 5, 2]
    table = Table(X, np.arange(40) % 2, list("abcde"), ["u", "v"])
    assert_array_equal(network.network_columns(table, 2), [1, 3])
    assert_array_equal(network.network_columns(table, 2, ["a"]), [0, 1])
    with pytest.raises(InputError, match="only 4 features"):
        network.network_columns(table, 5)
    with pytest.raises(InputError, match="--classes"):
        network.network_columns(Table(X, np.arange(40) % 3, list("abcde"), list("uvw")), 2)


def test_inhibiting_mek_changes_its_edge_to_raf_most(public_data):
    path, classes = str(public_data / "sachs.csv"), ["cd3cd28", "cd3cd28_u0126"]
    table = read_table(TableOptions(path=path, label="label", classes=classes, log=True))
    found = pd.DataFrame(network.differing_edges(table, stream=[0], network=11, permutations=39))
    for _, rows in found.groupby("estimator"):
        top = rows.loc[rows["difference"].abs().idxmax()]
        assert (top["feature_a"], top["feature_b"], top["p_permutation"]) == ("Mek", "Raf", 1 / 40)
        assert top["p_adjusted"] < 0.001
