import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl import Workbook
from sklearn.datasets import dump_svmlight_file

from genvsdisc.api.inputs import as_file
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

FRAME = pd.DataFrame({"label": list("aabb") * 2, "x": np.arange(8) / 7})


def workbook(rows, merged=()):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("decimal", [None, ","])
def test_parquet_numbers_keep_every_bit(read, decimal):
    single = FRAME.x.astype("float32")
    frame = FRAME.assign(single=single, exact=[Decimal("1.234")] * 8, gaps=pd.array([3, None] * 4, dtype="Int8"))
    expected = np.column_stack([FRAME.x, single, [1.234] * 8, [3, np.nan] * 4])
    assert_array_equal(read(frame.to_parquet(), decimal=decimal).X, expected)


def test_a_code_in_single_precision_can_be_named(read):
    frame = FRAME.assign(x=np.float32([-999.9, 1] * 4))
    assert_array_equal(read(frame.to_parquet(), missing="-999.9").X[:, 0], [np.nan, 1] * 4)


def test_parquet_says_what_is_an_index_a_date_or_a_category(read):
    frame = FRAME.assign(room=pd.Categorical([5, 12, 7, None] * 2), at=[datetime.time(8), datetime.time(9)] * 4)
    content = frame.set_axis(pd.Index([3, 9, 4, 4, 70, 12, 8, 1], name="draw")).to_parquet()
    table = read(content)
    assert (table.feature_names, table.levels) == (["x", "room"], {1: ["5", "7", "12"]})
    assert_array_equal(table.X[:4, 1], [0, 2, 1, np.nan])
    assert "the index: 'draw'" in " ".join(table.notes) and "dates: 'at'" in " ".join(table.notes)
    as_numbers = read(content, numeric=["room", "draw"])
    assert (as_numbers.feature_names, as_numbers.levels) == (["x", "room", "draw"], {})


def test_long_whole_numbers_stay_distinct_subjects(read):
    assert_array_equal(read(FRAME.assign(who=2**60 + np.arange(8)).to_parquet(), group="who").groups, range(8))


def test_a_nested_column_must_be_dropped(read):
    content = FRAME.assign(tags=[[1]] * 8).to_parquet()
    with pytest.raises(InputError, match=r"'tags'.*--drop"):
        read(content)
    assert read(content, drop="tags").feature_names == ["x"]


def test_a_workbooks_numbers_are_not_read_by_the_marks_of_its_text(read):
    rows = [["label", "x", "typed"], ["a", 1.234, "2,5"], ["b", 5.678, 3.5]]
    assert read(workbook(rows)).X.tolist() == [[1.234, 2.5], [5.678, 3.5]]


@pytest.mark.parametrize("save", [workbook, lambda rows: "".join(f"{a},{b}\n" for a, b in rows)])
def test_a_failed_formula_is_missing_and_named(read, save):
    content = save([["label", "x"], ["a", 1.5], ["b", "#REF!"], ["a", "#N/A"], ["b", 2]])
    table = read(content)
    assert_array_equal(table.X[:, 0], [1.5, np.nan, np.nan, 2])
    assert "#REF! at line 3, column 2 ('x')" in table.warnings[0]
    assert not read(content, missing="#REF!").warnings


def test_merged_cells_hold_for_their_rows_but_titles_do_not(read):
    rows = [["Trial"], ["label", "dose", "x"], ["a", 5, 0.1], [None, None, 0.2], ["b", 7, 0.3], [None, 8, 0.4], ["End"]]
    table = read(workbook(rows, ["A1:C1", "A3:A4", "B3:B4", "A5:A6", "A7:C7"]))
    assert (table.y.tolist(), table.X.tolist()) == ([0, 0, 1, 1], [[5, 0.1], [5, 0.2], [7, 0.3], [8, 0.4]])


ARFF = """% A comment
@RELATION trial
@attribute 'body mass' real
@attribute stage {1,2,3}
@attribute label {no,yes}
@data
70.5,1,no
?,3,yes
81,?,yes
"""


def test_arff_is_read_with_its_types(read):
    table = read(ARFF)
    assert (table.feature_names, table.levels, table.y.tolist()) == (["body mass", "stage"], {1: ["1", "3"]}, [0, 1, 1])
    assert_array_equal(table.X, [[70.5, 0], [np.nan, 1], [81, np.nan]])


def test_arff_may_quote_late_be_sparse_or_have_dates_but_no_weights(read):
    late = ARFF.replace("{1,2,3}", "{1,3,'très haut'}") + "5,'très haut',no\n"
    assert read(late).levels == {1: ["1", "3", "très haut"]}
    assert read(ARFF + "{0 5, 2 yes}\n").X[3].tolist() == [5, 0]
    dated = ARFF.replace("{1,2,3}", "date yyyy-MM-dd").replace(",1,", ",2020-01-01,").replace(",3,", ",2020-01-02,")
    assert read(dated).feature_names == ["body mass"]
    with pytest.raises(InputError, match="weights"):
        read(ARFF + "60,1,no,{5}\n")


@pytest.mark.parametrize("levels", [["low", "high"], [2, 1]])
@pytest.mark.parametrize("kind", ["DataFrame", "AnnData"])
def test_an_ordered_label_gives_the_order_of_the_classes(tmp_path, kind, levels):
    data = frame = FRAME.assign(label=pd.Categorical(levels[::-1] * 4, [*levels, 7 * levels[0]], ordered=True))
    if kind == "AnnData":
        data = pytest.importorskip("anndata").AnnData(frame[["x"]].to_numpy(), frame[["label"]].rename(index=str))
    table = Table.from_record(read_table(TableOptions(path=as_file(data, tmp_path, "t"), label="label")).to_record())
    assert (table.class_names, table.y.tolist(), table.ordered) == (list(map(str, levels)), [1, 0] * 4, True)


def test_classes_are_ordered_only_if_someone_said_so(read):
    assert not read(FRAME.astype({"label": "category"}).to_parquet()).ordered
    assert read(FRAME.to_csv(), classes=["b", "a"]).ordered


@pytest.mark.parametrize(
    "content",
    [ARFF + "1,4,no\n", ARFF[:60], "1 1:2\n0 3:1 2:1\n"],
)
def test_what_the_libraries_cannot_read_is_refused(read, content):
    with pytest.raises(InputError, match="Save it as CSV"):
        read(content)


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("empty_rows", [[], [0], [1]])
def test_libsvm_gives_back_the_matrix(read, rng, zero_based, empty_rows):
    X, y = rng.normal(size=(9, 4)) * (rng.random((9, 4)) < 0.7), np.arange(9) % 3
    X[empty_rows] = 0
    dump_svmlight_file(X, y, buffer := io.BytesIO(), zero_based=zero_based, comment="made up")
    table = read(buffer.getvalue())
    assert_allclose(table.X, X, rtol=1e-15)
    assert_array_equal(table.y, y)
    assert table.feature_names[0] == f"feature {int(not zero_based)}"
