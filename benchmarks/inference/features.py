"""The level of the features' p-values, and the false discovery rate of their q-values. The mark is an FDR of 8%.

Each design runs twice: with nothing changed, where the FDR is the chance of any finding, and with a tenth changed.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

RUNS, FEATURES, MOST_FALSE = 200, 500, 0.08


@dataclass(frozen=True)
class Design:
    """``alone`` counts each class's own subjects, and ``both`` those seen in every class; each gives ``repeats`` rows.

    The first class is shifted by ``effect``, and its deviation is ``spread`` times the others'; None draws that for
    each feature. Rows of a subject share ``shared`` of their variance.
    """

    alone: tuple[int, ...]
    effect: float
    kind: str = "normal"
    spread: float | None = 1.0
    both: int = 0
    repeats: int = 1
    shared: float = 0.0
    missing: float = 0.0

    def draw(self, rng, changed):
        holds = np.vstack(
            [np.repeat(np.eye(len(self.alone)), self.alone, axis=0), np.ones((self.both, len(self.alone)))]
        )
        groups, y = (np.repeat(part, self.repeats) for part in np.nonzero(holds))
        first = (y == 0)[:, None]
        noise = np.sqrt(self.shared) * rng.normal(size=(len(holds), FEATURES))[groups]
        noise += np.sqrt(1 - self.shared) * rng.normal(size=noise.shape)
        spread = np.exp(rng.normal(0, 0.5, FEATURES)) if self.spread is None else self.spread
        X = self._values(noise * np.where(first, spread, 1) + self.effect * first * changed, rng)
        X[rng.random(X.shape) < self.missing * (1 + first)] = np.nan
        levels = {j: list("abcd") for j in range(FEATURES)} if self.kind == "categories" else {}
        names = [str(j) for j in range(FEATURES)]
        return Table(X, y, names, names[: len(self.alone)], levels, groups=groups if len(y) > len(holds) else None)

    def _values(self, z, rng):
        if self.kind == "categories":
            return np.digitize(z, [0.13, 1.04, 1.64]).astype(float)
        if self.kind == "binary":
            return (z > rng.uniform(0, 2, FEATURES)).astype(float)
        if self.kind == "mixed units":
            return (z + rng.normal(0, 3, FEATURES)) * 10 ** rng.uniform(-3, 3, FEATURES)
        if self.kind.endswith("counts"):
            counts = rng.poisson(np.exp(rng.normal(3, 2, FEATURES) + z * rng.uniform(0.2, 0.8, FEATURES))).astype(float)
            return np.log2(counts + 1) if self.kind == "log counts" else counts
        return z * np.exp(rng.normal(0, 0.35, FEATURES)) + rng.normal(8, 1, FEATURES)


DESIGNS = {
    "Normal, 3 and 3 rows": Design((3, 3), 4),
    "Normal, 50 and 50": Design((50, 50), 0.8),
    "Normal, 4 and 4, one deviation three times the other": Design((4, 4), 8, spread=3),
    "Normal, 5 and 25, the small class three times as wide": Design((5, 25), 6, spread=3),
    "Normal, 5 and 25, the small class a third as wide": Design((5, 25), 2, spread=1 / 3),
    "Normal, 4 and 12, the ratio of deviations differs by feature": Design((4, 12), 4, spread=None),
    "Normal, four classes of 3": Design((3, 3, 3, 3), 4),
    "Normal, classes of 6, 12 and 30, the first three times as wide": Design((6, 12, 30), 6, spread=3),
    "Normal, 8 and 8, 40% and 20% missing": Design((8, 8), 3, missing=0.2),
    "Units from 0.001 to 1,000, 6 and 6": Design((6, 6), 3, "mixed units"),
    "Log counts, 4 and 4": Design((4, 4), 4, "log counts"),
    "Raw counts, 4 and 4": Design((4, 4), 4, "counts"),
    "Raw counts, 10 and 50": Design((10, 50), 2, "counts"),
    "Raw counts, classes of 8, 20 and 40": Design((8, 20, 40), 2, "counts"),
    "Zeros and ones, 15 and 85": Design((15, 85), 1.5, "binary"),
    "Four categories, 15 and 60, 20% and 10% missing": Design((15, 60), 1.5, "categories", missing=0.1),
    "Four categories, three classes of 20": Design((20, 20, 20), 1.5, "categories"),
}
SUBJECTS = Design((0, 0), 2, shared=0.7)
DESIGNS |= {
    "Normal, 5 and 10 subjects of 6 rows": replace(SUBJECTS, alone=(5, 10), repeats=6, effect=3),
    "Log counts, 4 subjects with a row in each class": replace(SUBJECTS, both=4, kind="log counts", effect=3),
    "Normal, 6 subjects with a row in each of three classes": replace(SUBJECTS, alone=(0, 0, 0), both=6),
    "Normal, 3 and 8 subjects and 6 in both, 2 rows": replace(SUBJECTS, alone=(3, 8), both=6, repeats=2),
    "Normal, 10 subjects in both, 20% and 10% missing": replace(SUBJECTS, both=10, missing=0.1),
    "Four categories, 10 and 20 subjects and 10 in both, 3 rows": replace(
        SUBJECTS, alone=(10, 20), both=10, repeats=3, kind="categories", effect=1
    ),
}


def _shuffled(table, rng, changed):
    return replace(table, y=rng.permutation(table.y))


def _row(name, draw, runs, *, can_change=True):
    rng, changed = np.random.default_rng(1), np.arange(FEATURES) % 10 == 0
    null = [feature_tests(draw(rng, changed & False)) for _ in range(runs)]
    p_values = np.concatenate([tests.p_value for tests in null])
    any_found, fdr = np.mean([(tests.q_value < 0.05).any() for tests in null]), 0
    cells = {"Design": name} | {f"p < {level}": f"{np.mean(p_values < level):.2%}" for level in (0.05, 0.001)}
    cells |= {"Any q < 0.05": f"{any_found:.1%}", "FDR": "", "Found": ""}
    if can_change:
        found = np.array([feature_tests(draw(rng, changed)).q_value < 0.05 for _ in range(runs)])
        fdr = np.mean(found[:, ~changed].sum(axis=1) / np.maximum(found.sum(axis=1), 1))
        cells |= {"FDR": f"{fdr:.1%}", "Found": f"{found[:, changed].mean():.0%}"}
    return cells, max(any_found, fdr) <= MOST_FALSE


def _rows(runs, data):
    for name, design in DESIGNS.items():
        yield _row(name, design.draw, runs)
    if data:
        for log in (True, False):
            table = read_table(TableOptions(path=str(data / "alon_colon.csv"), label="label", log=log))
            name = f"Alon's genes, {'logged' if log else 'raw'}, with shuffled labels"
            yield _row(name, partial(_shuffled, table), runs, can_change=False)


def tables(scale, data):
    yield _rows(round(RUNS * scale), data)
