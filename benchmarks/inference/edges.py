"""How often an unchanged edge is marked, and how often changed ones are found. The mark is 8% of 400 runs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import binom

from genvsdisc.analysis.differences.edges import complete_rows, differing_edges, edge_tests
from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

RUNS, MOST_FALSE, LEAST_POWER = 400, 0.08, 0.9


@dataclass(frozen=True)
class Design:
    """A chain with links of 0.48, or separate ``pairs`` with links of 0.95.

    ``subjects`` counts those of the first class alone, of the second alone, and of both. Each gives ``repeats`` rows
    to a class, which share ``shared`` of their variance. With ``own_links`` every subject mixes its features anew.
    """

    subjects: tuple[int, int, int] = (200, 200, 0)
    flipped: bool = False
    diagonal: float = 1.0
    features: int = 10
    pairs: bool = False
    tails: str = "normal"
    repeats: int = 1
    shared: float = 0.0
    own_links: float = 0.0
    missing: float = 0.0

    def precisions(self):
        links = np.diag(0.95 * (np.arange(1, self.features) % 2) if self.pairs else [0.48] * (self.features - 1), 1)
        first, second = np.eye(self.features) + links + links.T, self.diagonal * np.eye(self.features)
        if self.flipped:
            links[[2, 6], [3, 7]] *= -1
        return first, second + links + links.T

    def changed(self):
        return np.subtract(*self.precisions())[np.triu_indices(self.features, 1)] != 0

    def draw(self, rng):
        kinds = np.repeat([1, 2, 3], self.subjects)
        members = [np.repeat(np.flatnonzero(kinds & bit), self.repeats) for bit in (1, 2)]
        groups, y = np.concatenate(members), np.repeat([0, 1], [len(part) for part in members])
        X = np.sqrt(self.shared) * rng.normal(size=(len(kinds), self.features))[groups]
        X += np.sqrt(1 - self.shared) * rng.normal(size=X.shape)
        if self.own_links:
            mixing = self.own_links * rng.normal(size=(len(kinds), self.features, self.features))
            X += np.einsum("ij,ijk->ik", X, mixing[groups])
        if self.tails == "t":
            X /= np.sqrt(rng.chisquare(5, (len(X), 1)) / 5)
        for label, precision in enumerate(self.precisions()):
            X[y == label] = X[y == label] @ np.linalg.cholesky(np.linalg.inv(precision)).T
        if self.tails == "log-normal":
            X = np.exp(X / 2)
        X[:, :2][(rng.random((len(X), 2)) < self.missing) & (y[:, None] == 1)] = np.nan
        return _table(X, y, groups if len(groups) > len(kinds) else None)


FLIPPED = Design(flipped=True)
SUBJECTS = replace(FLIPPED, shared=0.5)
DESIGNS = {
    "Nothing differs": Design(),
    "Two edges flipped": FLIPPED,
    "Only the diagonal differs": Design(diagonal=1.5),
    "Two flipped, t with 5 degrees of freedom": replace(FLIPPED, tails="t"),
    "Two flipped, 30 and 90 rows": replace(FLIPPED, subjects=(30, 90, 0)),
    "Two flipped, 15 and 15 rows, the fewest": replace(FLIPPED, subjects=(15, 15, 0)),
    "Two flipped, 15 and 400 rows": replace(FLIPPED, subjects=(15, 400, 0)),
    "Two flipped, 40 features, 100 and 300 rows": replace(FLIPPED, subjects=(100, 300, 0), features=40),
    "Nothing differs, links of 0.95, 30 and 400 rows": Design((30, 400, 0), pairs=True),
    "Nothing differs, log-normal, 40 and 400 rows": Design((40, 400, 0), tails="log-normal"),
    "Two flipped, 15% of two features missing in one class": replace(FLIPPED, missing=0.15),
    "Two flipped, 20 and 20 subjects of 10 rows": replace(SUBJECTS, subjects=(20, 20, 0), repeats=10),
    "Two flipped, 4 and 16 subjects of 30 rows": replace(SUBJECTS, subjects=(4, 16, 0), repeats=30),
    "Two flipped, 100 subjects with a row in each class": replace(SUBJECTS, subjects=(0, 0, 100)),
    "Two flipped, 10 and 30 subjects and 10 in both, 5 rows": replace(SUBJECTS, subjects=(10, 30, 10), repeats=5),
    "Two flipped, 30 and 300 rows, each three times": replace(FLIPPED, subjects=(30, 300, 0), repeats=3, shared=1),
    "Two flipped, 6 and 6 subjects of 100 rows, each with its own links": replace(
        FLIPPED, subjects=(6, 6, 0), repeats=100, own_links=0.1
    ),
}
AT_FULL_POWER = [name for name, design in DESIGNS.items() if design.flipped and design.subjects == (200, 200, 0)]
WHOLE_NETWORKS = {
    "Nothing differs, 30 and 90 rows": Design((30, 90, 0)),
    "Nothing differs, 10 and 30 subjects and 10 in both, 5 rows": Design((10, 30, 10), repeats=5, shared=0.5),
}


def _table(X, y, groups=None):
    return Table(X, y, [f"x{j}" for j in range(X.shape[1])], ["first", "second"], groups=groups)


def _random_parts(X, first, rng):
    return _table(rng.permutation(X), (np.arange(len(X)) >= first).astype(np.int64))


def _row(name, draw, changed, runs):
    rng, false, rates, found = np.random.default_rng(1), [], [], []
    for _ in range(runs):
        table = draw(rng)
        tests = edge_tests(complete_rows(table, np.arange(table.X.shape[1])))
        if tests.untested:
            raise SystemExit(f"{name}: {tests.untested}")
        false.append((tests.p_adjusted[~changed] < 0.05).any())
        rates.append([np.mean(tests.p_value[~changed] < 0.05), (tests.q_value[~changed] < 0.05).sum()])
        rates[-1][1] /= max((tests.q_value < 0.05).sum(), 1)
        found.append((tests.p_adjusted[changed] < 0.05).all())
    level, fdr = np.mean(rates, axis=0)
    cells = {"Design": name, "Any false edge": f"{np.mean(false):.1%}", "p < 0.05": f"{level:.1%}", "FDR": f"{fdr:.1%}"}
    passes = max(np.mean(false), fdr) <= MOST_FALSE and (name not in AT_FULL_POWER or np.mean(found) >= LEAST_POWER)
    return cells | {"Both found": f"{np.mean(found):.0%}" if changed.any() else ""}, passes


def _each_edge(runs, data):
    for name, design in DESIGNS.items():
        yield _row(name, design.draw, design.changed(), runs)
    if data:
        table = read_table(TableOptions(path=str(data / "sachs.csv"), label="label", log=True))
        X = table.X[table.y == table.class_names.index("cd3cd28")]
        for first in (426, 40):
            name = f"Random parts of one Sachs condition, {first} and {len(X) - first} rows"
            yield _row(name, partial(_random_parts, X, first), np.zeros(55, dtype=bool), runs)


def _whole_networks(runs):
    for name, design in WHOLE_NETWORKS.items():
        rng, hits = np.random.default_rng(0), 0
        for run in range(runs):
            table = design.draw(rng)
            edges = differing_edges(table, stream=[run], network=design.features, permutations=39)
            hits += what_differs(table, {}, edges).networks_differ <= 0.05
        yield {"Design": name, "networks_differ ≤ 0.05": f"{hits} of {runs}"}, binom.sf(hits - 1, runs, 0.05) > 0.01


def tables(scale, data):
    yield _each_edge(round(RUNS * scale), data)
    yield _whole_networks(round(RUNS / 4 * scale))
