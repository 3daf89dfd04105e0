import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from genvsdisc.study.audit.cleaning import discard
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.records import CacheChangedError, CellReader, RecordWriter
from genvsdisc.study.cache.store import Store

RECIPE = Recipe("fit", "some.function", {}, {}, {})
VALUES = arrays(np.float64, array_shapes(min_side=0, max_side=4), elements=st.just(0.0) | st.floats())
RECORD = st.fixed_dictionaries(
    {}, optional={"text": st.text(), "number": st.floats(), "array": VALUES, "either": VALUES | st.floats()}
)


def stored(folder, cells):
    store, writer = Store(folder), RecordWriter()
    for (n, seed), records in cells.items():
        writer.add(n, seed, records)
    store.write(RECIPE, writer.cells, writer.members(), {})
    return Store(folder)


@given(st.dictionaries(st.tuples(st.integers(1, 3), st.integers(0, 2)), st.lists(RECORD, max_size=2), min_size=1))
def test_records_come_back_as_they_were_stored(tmp_path_factory, cells):
    reader = CellReader(stored(tmp_path_factory.mktemp("store"), cells))
    for (n, seed), records in cells.items():
        np.testing.assert_equal(reader.records(RECIPE, n, seed), records)


def test_sparse_estimates_take_little_room(tmp_path):
    stored(tmp_path, {(1, 0): [{"difference": np.eye(1000)}]})
    assert next(tmp_path.rglob("*.npz")).stat().st_size < 30_000


def test_a_change_to_any_byte_is_noticed(tmp_path):
    stored(tmp_path, {(1, 0): [{"number": 1.0}]})
    path = next(tmp_path.rglob("*.npz"))
    content = path.read_bytes()
    for position in range(0, len(content), 7):
        path.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
        assert Store(tmp_path).cover(RECIPE, {0: frozenset([1])}).missing
    with pytest.raises(CacheChangedError):
        CellReader(Store(tmp_path)).record(RECIPE, 1, 0)


def test_a_piece_copied_into_another_lineage_is_not_used(tmp_path):
    store, other = stored(tmp_path, {(1, 0): [{"number": 1.0}]}), Recipe("fit", "another.function", {}, {}, {})
    store.folder(RECIPE).rename(store.folder(other))
    assert store.cover(other, {0: frozenset([1])}).damaged


def test_discarding_cells_keeps_their_neighbours(tmp_path):
    store = stored(tmp_path, {(n, 0): [{"array": np.arange(n + 0.0)}] for n in (1, 2)})
    discard(store, [(RECIPE, {0: frozenset([1])})])
    assert store.cover(RECIPE, {0: frozenset([1, 2])}).missing == {0: {1}}
    np.testing.assert_equal(CellReader(store).record(RECIPE, 2, 0), {"array": [0.0, 1.0]})


def test_a_field_may_have_any_name(tmp_path):
    store, recipe = Store(tmp_path), Recipe("fit", "f", {}, {}, {})
    record = {"a": 1.0, "a:present": 2.0, "a%3Apresent": 3.0, "../β\0": 4.0, "b:values": np.arange(3.0)}
    writer = RecordWriter()
    writer.add(1, 0, [record, {"c": 5.0}])
    store.write(recipe, writer.cells, writer.members(), {})
    np.testing.assert_equal(CellReader(store).records(recipe, 1, 0), [record, {"c": 5.0}])
