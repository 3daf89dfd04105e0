import networkx as nx
import numpy as np
import pytest

from genvsdisc.analysis.differences import edges
from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.tables.table import Table


@pytest.fixture
def linked():
    """a and b correlate at 0.9 in both classes, and c is higher in the second."""
    X, y = np.random.default_rng(0).normal(size=(400, 6)), np.arange(400) // 200
    X[:, 1] = 0.9 * X[:, 0] + 0.44 * X[:, 1]
    X[:, 2] += y
    return X, y


@pytest.fixture
def summarise(monkeypatch):
    monkeypatch.setattr(edges, "HALF_SAMPLES", 5)

    def summary(X, y):
        table = Table(X, y, list("abcdef"), ["control", "treated"])
        records = edges.differing_edges(table, stream=[0], network=6, permutations=39)
        return what_differs(table, {"m": [np.ones(6)]}, records)

    return summary


def test_values_missing_in_one_class_make_no_edge(linked, summarise):
    X, y = linked
    X[200:236, 0] = X[236:272, 1] = np.nan
    found = summarise(X, y)
    ab = found.tables["edges"].query("feature_a == 'a' and feature_b == 'b'").iloc[0]
    assert ab["correlation_second"] == pytest.approx(np.corrcoef(X[272:, :2].T)[0, 1])
    assert found.tables["edges"]["p_adjusted"].min() > 0.05 < found.networks_differ
    assert "200 of 200 in control and 128 of 200 in treated" in found.warnings[0]
    assert found.tables["features"].query("q_value < 0.05")["feature"].tolist() == ["c"]


def test_a_changed_edge_makes_the_networks_differ(linked, summarise):
    X, y = linked
    X[200:, 1] *= -1
    found = summarise(X, y)
    assert (found.networks_differ, found.warnings) == (1 / 40, [])
    assert "p_permutation" not in found.tables["edges"]
    graph = nx.parse_graphml(found.files["network.graphml"])
    (edge,) = found.tables["edges"].query("p_adjusted < 0.05 and estimator == 'D-trace'").itertuples()
    assert len(graph) == 6 and graph.graph["second_class"] == "treated"
    assert graph.edges["a", "b"]["difference_D_trace"] == edge.difference and graph.nodes["a"]["name"] == "a"


def test_few_rows_keep_the_test_of_the_whole_network(linked, summarise):
    found = summarise(*(part[192:208] for part in linked))
    assert found.networks_differ is not None and found.tables["edges"]["p_adjusted"].isna().all()
    assert "needs 11 complete rows" in found.warnings[0]


def test_hardly_a_complete_row_gives_no_network_and_keeps_the_features(linked, summarise):
    X, y = linked
    X[np.arange(398), np.arange(398) % 6] = np.nan
    found = summarise(X, y)
    assert found.networks_differ is None and set(found.tables["edges"]["status"]) == {"too_few_rows"}
    assert "Lower --network" in found.warnings[1] and found.tables["features"]["p_value"].notna().all()
