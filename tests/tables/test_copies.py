import numpy as np
import pandas as pd
import pytest

from genvsdisc.tables.preparation import split
from genvsdisc.tables.table import Table


def text(X, y, **columns):
    return pd.DataFrame(X).add_prefix("f").assign(label=y, **columns).to_csv(index=False)


@pytest.mark.parametrize("kind", ["measurements", "genotypes"])
def test_no_split_tests_on_a_copy_of_a_training_row(read, rng, kind):
    X = rng.normal(size=(30, 4)) if kind == "measurements" else rng.binomial(2, 0.3, (30, 80))
    origin = rng.permutation(np.r_[:30, :10, :5])
    table = Table.from_record(read(text(X[origin], origin % 2)).to_record())
    assert (table.unit, table.warnings, len(set(table.groups))) == ("distinct row", [], 30)
    for seed in range(10):
        train, test = split(table.sample(), 25, [seed])
        assert not set(origin[train]) & set(origin[test])


def test_copies_tie_their_subjects_together(read, rng):
    X = rng.normal(size=(24, 6))
    X[22] = X[0]
    table = read(text(X, np.arange(24) % 2, who=np.arange(24) // 2), group="who")
    assert (table.unit, table.groups.tolist()) == ("subject", [*np.arange(22) // 2, 0, 0])


@pytest.mark.parametrize("rows", [12, 60, 600])
@pytest.mark.parametrize("kind", ["one", "two", "dummies", "correlated"])
def test_rows_that_are_alike_by_chance_stay_apart(read, rng, rows, kind):
    X = {
        "one": rng.integers(0, 4, (rows, 1)),
        "two": rng.integers(0, 2, (rows, 2)),
        "dummies": np.eye(3)[rng.integers(0, 3, (rows, 2))].reshape(rows, -1),
        "correlated": (rng.normal(size=(rows, 1)) + 0.3 * rng.normal(size=(rows, 20)) > 0).astype(int),
    }[kind]
    table = read(text(X, np.arange(rows) % 2))
    assert table.groups is None
    assert any("by chance" in note for note in table.notes)
