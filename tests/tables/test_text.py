import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from genvsdisc.settings.errors import InputError
from genvsdisc.tables import files, grid as streams
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table


def table(first, second):
    return "label,x\n" + "".join(f"{first},{i}.5\n{second},{i}.25\n" for i in range(5))


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        (["décédé", "été"], "cp1252"),
        (["°C", "€"], "cp1252"),
        (["β≥", "✓"], "utf-8"),
        (["норма", "рак"], "utf-8"),
        (["正常", "肿瘤"], "utf-16"),
        (["bénin", "malin"], "utf-16-le"),
        (["bénin", "malin"], "utf-32"),
    ],
)
def test_names_survive_their_encoding(read, labels, encoding):
    assert set(read(table(*labels).encode(encoding)).class_names) == set(labels)


@pytest.mark.parametrize(("encoding", "name"), [("cp037", "é"), ("iso2022_jp", "正常"), ("latin-1", "é")])
def test_a_named_encoding_is_obeyed(read, encoding, name):
    assert read(table("a", name).encode(encoding), encoding=encoding).class_names == ["a", name]


@pytest.mark.parametrize(("encoding", "labels"), [("gbk", ["正常", "肿瘤"]), ("shift_jis", ["がん", "正常"])])
def test_another_encoding_is_refused_until_named(read, encoding, labels):
    content = table(*labels).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert set(read(content, encoding=encoding).class_names) == set(labels)


@pytest.mark.parametrize("encodings", [("cp1251", "utf-8"), ("utf-16", "cp1251"), ("cp1251", "cp1251")])
def test_one_encoding_serves_a_table_and_a_sheet_in_unicode(read, encodings):
    texts = "ген,один,два\nбелок,1,2\n", "имя,label\nдва,рак\nодин,норма\n"
    found = read(*map(str.encode, texts, encodings), encoding="cp1251")
    assert (found.feature_names, found.class_names, found.y.tolist()) == (["белок"], ["норма", "рак"], [0, 1])


@pytest.mark.parametrize(("name", "pack"), [("t.csv.gz", bytes), ("t.xz", gzip.compress), ("t.csv", gzip.compress)])
def test_packing_goes_by_content_whatever_the_name(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(table("a", "b").encode()))
    assert read_table(TableOptions(path=str(tmp_path / name), label="label")).class_counts == {"a": 5, "b": 5}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab ,;"\n#', max_size=30), min_size=6, max_size=6), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read(read, remarks, delimiter):
    rows = [["ab"[i % 2], i + 0.5, remark, -i / 4] for i, remark in enumerate(remarks)]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([["label", "x", "remark", "z"], *rows])
    assert read(text.getvalue(), drop="remark").X.tolist() == [row[1::2] for row in rows]


def test_a_document_may_be_long_and_look_like_rows(read):
    document = "a,1,words and more words\n" * 8000
    found = read(f'label,x,text\na,0.5,"{document}"\nb,1.5,short\n', drop="text")
    assert found.X.tolist() == [[0.5], [1.5]]
    assert any("several lines" in note and "line 2" in note for note in found.notes)


def test_two_stray_quotation_marks_swallow_no_rows(read):
    with pytest.raises(InputError, match="line 2 opens a quotation mark"):
        read('label,x,size\na,1,"big\nb,2,small\na,3,"big\nb,4,small\n')


def test_spaces_separate_numbers_with_decimal_commas(read):
    assert read("label x z\na 1,5 2,5\nb 3,5 4,5\na 5,5 6,5\n").X.tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]]


@pytest.mark.parametrize("filler", ["\n", ",\n", " \r\n", "#\n"])
def test_endless_empty_lines_are_refused(read, monkeypatch, filler):
    monkeypatch.setattr(files, "MOST_IDLE_LINES", 1000)
    assert read(table("a", "b") + filler * 900).X.shape == (10, 1)
    with pytest.raises(InputError, match="over 1,000 lines are blank"):
        read(gzip.compress((table("a", "b") + filler * 1100).encode()))


@pytest.mark.parametrize("delimiter", [None, ","])
def test_an_endless_header_is_refused(read, monkeypatch, delimiter):
    monkeypatch.setattr(streams, "MOST_COLUMNS", 1000)
    with pytest.raises(InputError, match="limit is 1,000 columns"):
        read("," * 2000 + "\n" + table("a", "b"), delimiter=delimiter)
