"""What differs between a table's classes: the tables of features and edges, their notes, and network.graphml."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd

from genvsdisc.analysis.comparisons import turned
from genvsdisc.analysis.differences.feature_tests import FeatureTests, feature_tests
from genvsdisc.analysis.differences.features import describe, heat_map, rank_features, signature
from genvsdisc.analysis.verdict.record import LEVEL, MODERATED, known
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted, listing

_SHARED = ["p_value", "p_adjusted", "q_value", "unpenalised_difference", "correlation_first", "correlation_second"]
_BY_CLASS = {"correlation_first": "correlation_second", "rows_first": "rows_second"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Differences:
    """The ``tables`` features, signature and heat_map, and edges if there is a network, with what they show.

    ``networks_differ`` is the permutation p-value; None without a network, or if neither estimator has a fit.
    """

    tables: dict[str, pd.DataFrame]
    files: dict[str, bytes]
    networks_differ: float | None
    notes: list[str]
    warnings: list[str]


def what_differs(
    table: Table,
    fits: Mapping[str, Iterable[Floats]],
    edge_records: Sequence[Mapping[str, object]] = (),
    selecting: Collection[str] = (),
    positive: int = 1,
) -> Differences:
    """Gather what differs, from each estimator's coefficients over the splits and the stored edges.

    ``selecting`` labels the estimators whose penalty selects features. Between two classes, every difference is the
    ``positive`` one against the other.
    """
    edges = pd.DataFrame(edge_records)
    if len(table.class_names) == 2 and positive == 0:
        table = replace(table, y=1 - table.y, class_names=table.class_names[::-1])
        fits = {label: [0.0 - own for own in each] for label, each in fits.items()}
        edges = turned(edges, _BY_CLASS, ["difference", "unpenalised_difference"]) if edge_records else edges
    # The tests hold the covariates themselves: adjusted values would give p-values that are too small.
    correction, tested = corrected(table, "trend")
    kept, tests = correction.kept, feature_tests(tested)
    # Fold changes are those of the plain normalised logarithms, as other programs give them.
    described = describe(corrected(table, "logarithm")[1] if correction.trend else tested, tests)
    features = rank_features(
        tested, described, {label: [own[..., kept] for own in each] for label, each in fits.items()}
    )
    tables = {"features": features, "signature": (leading := signature(tested, described, features, selecting))}
    tables["heat_map"] = heat_map(tested, leading)
    notes = [*_design_notes(table, len(kept)), *_feature_notes(tested, tests)]
    if not edge_records:
        return Differences(tables, {}, None, notes, [])
    networks_differ = known(edges.pop("p_permutation").min())
    notes += _edge_notes(edges, networks_differ)
    warnings = list(_edge_warnings(table, edges.iloc[0]))
    files = {"network.graphml": graphml(edges, table.class_names)}
    return Differences(tables | {"edges": edges}, files, networks_differ, notes, warnings)


def _design_notes(table: Table, kept: int) -> Iterator[str]:
    if table.design.min_count is not None:
        yield f"{kept:,} of the {len(table.feature_names):,} features pass --min-count, and only those are listed."
    elif table.design.text is not None:
        yield f"{kept:,} of the {len(table.feature_names):,} words are in several documents, and only those are listed."
    if table.design.covariates:
        yield f"The classes are compared at equal {listing(table.design.covariates)}."
    if table.design.paired:
        yield "Each subject is compared with itself."


def _differ(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {counted(total, noun)} {'differs' if count == 1 else 'differ'}"


def _feature_notes(table: Table, tests: FeatureTests) -> Iterator[str]:
    untested = int(np.isnan(tests.q_value).sum())
    yield (
        f"Taken one at a time, {_differ(int((tests.q_value < LEVEL).sum()), len(tests.q_value) - untested, 'feature')} "
        f"between the classes, at a false discovery rate of {LEVEL:.0%} (q_value below {LEVEL})."
    )
    if tests.prior_df:
        yield MODERATED
    if untested:
        yield f"There is no test for {untested:,} more: each needs two {table.unit}s with values in two classes."


def _edge_notes(edges: pd.DataFrame, networks_differ: float | None) -> Iterator[str]:
    if networks_differ is not None:
        finding = "differ" if networks_differ <= LEVEL else "show no clear difference"
        yield f"Taken as a whole, the two networks {finding} (p = {networks_differ:.2g}, by permuting the labels)."
    tests = edges.drop_duplicates(["feature_a", "feature_b"]).dropna(subset="p_value")
    if len(tests):
        holm, likely = (int((tests[column] < LEVEL).sum()) for column in ("p_adjusted", "q_value"))
        yield (
            f"Taken one at a time, {_differ(holm, len(tests), 'edge')} with at most a {LEVEL:.0%} chance of any false "
            f"one (p_adjusted below {LEVEL}), and {likely:,} at a false discovery rate of {LEVEL:.0%} (q_value)."
        )


def _edge_warnings(table: Table, edge: pd.Series) -> Iterator[str]:
    used = [edge["rows_first"], edge["rows_second"]]
    if sum(used) < len(table.y):
        counts = zip(used, table.class_counts.items(), strict=True)
        shares = " and ".join(f"{rows:,} of {count:,} in {name}" for rows, (name, count) in counts)
        yield f"The networks use only the rows that have all of their features: {shares}."
    if edge["untested"]:
        yield f"No edge has a p-value of its own: {edge['untested']}."


def graphml(edges: pd.DataFrame, classes: list[str]) -> bytes:
    """Write all the network's features, and each edge that an estimator selects or that has a significant q-value."""
    ends = ["feature_a", "feature_b"]
    own = edges.pivot(index=ends, columns="estimator", values=["difference", "selection_frequency"])
    selected = (own["difference"].abs() > 0).any(axis=1)
    own.columns = [re.sub(r"\W", "_", " ".join(column)) for column in own]
    values = edges.groupby(ends)[_SHARED].first().join(own).astype(float)
    graph = nx.Graph(first_class=classes[0], second_class=classes[1])
    graph.add_nodes_from((name, {"name": name}) for name in np.unique(edges[ends]))
    graph.add_edges_from(
        (*pair, row.dropna()) for pair, row in values[selected | (values["q_value"] < LEVEL)].iterrows()
    )
    nx.write_graphml_xml(graph, file := io.BytesIO(), named_key_ids=True)
    return _NOT_XML.sub("\ufffd", file.getvalue().decode()).encode()
