import numpy as np
import pytest
from hypothesis import given, strategies as st

from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare import defaults
from genvsdisc.tables.preparation import check_train_sizes, split, train_size_range
from genvsdisc.tables.table import Table


def table_of(counts, groups=None):
    y = np.repeat(np.arange(len(counts)), counts)
    return Table(np.zeros((len(y), 1)), y, ["x"], list("abcd")[: len(counts)], groups=groups)


@given(st.lists(st.integers(3, 15), min_size=2, max_size=4), st.integers(0, 99))
def test_splits_are_nested_exact_and_hold_every_class(counts, seed):
    table = table_of(counts)
    check_train_sizes(table, defaults.train_sizes(table))
    fewest, most = train_size_range(table)
    smaller = set()
    for size in range(fewest, most + 1):
        train, test = split(table.sample(), size, [seed])
        assert len(train) == size and smaller < set(train)
        assert sorted([*train, *test]) == list(range(sum(counts)))
        assert np.bincount(table.y[train], minlength=len(counts)).min() >= 2
        assert len(set(table.y[test])) == len(counts)
        smaller = set(train)


@pytest.mark.parametrize("groups", [np.arange(40) // 4, np.arange(40) % 20, np.arange(40) ** 2 // 99])
@pytest.mark.parametrize("size", [4, 20, 38])
def test_a_subject_is_never_on_both_sides(groups, size):
    table = table_of([20, 20], groups)
    for seed in range(20):
        train, test = split(table.sample(), size, [seed])
        assert not set(groups[train]) & set(groups[test])
        assert set(table.y[train]) == set(table.y[test]) == {0, 1}


def test_class_shares_vary_as_in_simple_random_sampling():
    sample = table_of([60, 40]).sample()
    ones = [sample.y[split(sample, 30, [seed])[0]].sum() for seed in range(1000)]
    assert np.mean(ones) == pytest.approx(12, abs=0.25)
    assert np.var(ones) == pytest.approx(30 * 0.4 * 0.6 * 70 / 99, rel=0.15)


def test_what_cannot_be_split_is_refused():
    with pytest.raises(InputError, match="'b' has only 2 rows"):
        check_train_sizes(table_of([9, 2]), [6])
    with pytest.raises(InputError, match="'a' has only 2 subjects"):
        check_train_sizes(table_of([10, 20], np.arange(30) // 5), [6])
    with pytest.raises(InputError, match="from 4 to 16"):
        check_train_sizes(table_of([9, 9]), [8, 17])
