"""What differs between a table's classes: the tables of features and edges, and what they come to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from genvsdisc.analysis.differences.feature_tests import FeatureTests, feature_tests
from genvsdisc.analysis.differences.features import rank_features
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.table import Table

LEVEL = 0.05


@dataclass(frozen=True)
class Differences:
    """``tables`` holds ``features``, and ``edges`` if there is a network. Notes and warnings are sentences.

    ``networks_differ`` is the permutation p-value; None without a network, or if neither estimator has a fit.
    """

    tables: dict[str, pd.DataFrame]
    networks_differ: float | None
    notes: list[str]
    warnings: list[str]


def what_differs(
    table: Table, fits: Mapping[str, Iterable[Floats | None]], edge_records: Sequence[Mapping[str, object]] = ()
) -> Differences:
    """``fits`` has each estimator's differences over the splits, and ``edge_records`` the rows of edges.csv."""
    tests = feature_tests(table)
    tables, notes = {"features": rank_features(table, fits, tests)}, list(_feature_notes(table, tests))
    if not edge_records:
        return Differences(tables, None, notes, [])
    edges = pd.DataFrame(edge_records)
    least = float(edges["p_permutation"].min())
    networks_differ = None if np.isnan(least) else least
    notes += _edge_notes(edges, networks_differ)
    return Differences(tables | {"edges": edges}, networks_differ, notes, list(_edge_warnings(table, edges.iloc[0])))


def _differ(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {total:,} {noun}{'s' * (total != 1)} differ{'s' * (count == 1)}"


def _feature_notes(table: Table, tests: FeatureTests) -> Iterator[str]:
    untested = int(np.isnan(tests.q_value).sum())
    unit = f"{table.unit}s"
    yield (
        f"Taken one at a time, {_differ(int((tests.q_value < LEVEL).sum()), len(tests.q_value) - untested, 'feature')} "
        f"between the classes, at a false discovery rate of {LEVEL:.0%} (q_value below {LEVEL})."
    )
    if tests.prior_freedom:
        yield f"With so few {unit}, each feature's variance is averaged with that of features with a similar mean."
    if untested:
        yield f"There is no test for {untested:,} more: a feature needs values from two {unit} in each of two classes."


def _edge_notes(edges: pd.DataFrame, networks_differ: float | None) -> Iterator[str]:
    if networks_differ is not None:
        finding = "differ" if networks_differ <= LEVEL else "show no clear difference"
        yield f"Taken as a whole, the two networks {finding} (p = {networks_differ:.2g}, by permuting the labels)."
    tests = edges.drop_duplicates(["feature_a", "feature_b"]).dropna(subset="p_value")
    if len(tests):
        sure, likely = (int((tests[column] < LEVEL).sum()) for column in ("p_adjusted", "q_value"))
        yield (
            f"Taken one at a time, {_differ(sure, len(tests), 'edge')} with at most a {LEVEL:.0%} chance of any false "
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
