import bz2
import gzip
import io
import json
import lzma
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from numpy.testing import assert_array_equal

from genvsdisc.settings.errors import InputError
from genvsdisc.tables import grid as streams
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table, announcement

CLEAN = """sample,label,age,level,sex
s1,bénin,50,1.5,female
s2,case,61,,male
s3,bénin,47,-0.25,male
s4,case,50,1234.5,female
s5,bénin,38,2,female
s6,case,70,3.125,male
"""
X = [[50, 1.5, 0], [61, np.nan, 1], [47, -0.25, 1], [50, 1234.5, 0], [38, 2, 0], [70, 3.125, 1]]
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.read_csv(io.StringIO(CLEAN))


def workbook(sheets, **keywords):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **keywords)
    return buffer.getvalue()


def column(values, name="x"):
    """A table whose last column holds these values."""
    return f"label;z;{name}\n" + "".join(f"{'ab'[i % 2]};{i % 3};{value}\n" for i, value in enumerate(values))


MARKS = ("NA", "n/a", "NaN", "?", ".", "-", "#N/A", ".a", "._", "#NULL!", ":", "..", "(X)", "[Not Available]")
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typeset minus": CLEAN.replace("-", "−"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Trial 7, all sites\n\n" + CLEAN,
    "padded title": "Trial 7,,,,\nlabel,the diagnosis,,,\n,,,,\n" + CLEAN,
    "comments": "# by label, age, and sex\n" + CLEAN.replace("s3", "# second batch, later\ns3") + "# end\n",
    "long preamble": '# 5" disks,"odd\n' * 300 + CLEAN,
    "commented header": "# " + CLEAN,
    "blank rows": CLEAN.replace("s3", "\n  \n,,,,\ns3") + ",,,,\n",
    "footnote": CLEAN + "Source: the clinic\n",
    "totals": CLEAN + "Total,,316,1240.875,\n",
    "units": f"{HEADER}\n,,years,mg/l,\n{BODY}",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "label case": CLEAN.replace("label", " LABEL").replace("s2,case", "s2,Case\xa0"),
    "decomposed accent": CLEAN.replace("s1,bé", "s1,be\u0301"),
    "final stop": CLEAN.replace("61,,male", "61,,Male."),
    "write.csv": FRAME.rename(index=lambda i: i + 1).to_csv(quoting=2, na_rep="NA"),
    "write.table": FRAME.set_index("sample").to_csv(sep=" ", quoting=2, na_rep="NA").replace('"sample" ', ""),
    "write.table with tabs": CLEAN.replace("sample,", "").replace(",", "\t"),
    "xlsx": workbook({"data": FRAME}),
    "xlsx with margins": workbook({"notes": pd.DataFrame({"about": ["x"]}), "data": FRAME}, startrow=3, startcol=2),
    "gzipped xlsx": gzip.compress(workbook({"data": FRAME})),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.astype({"label": "category"}).set_axis([9, 4, 7, 20, 1, 3]).to_parquet(),
    **{f"missing {word}": CLEAN.replace(",,", f",{word},") for word in MARKS},
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_table(read, name):
    table = read(SAME[name])
    assert (table.feature_names, table.class_names) == (["age", "level", "sex"], ["bénin", "case"])
    assert table.levels == {2: ["female", "male"]}
    assert_array_equal(table.X, X)
    assert_array_equal(table.y, [0, 1] * 3)


RISING = "code,label,x\n" + "".join(f"{i * i + 100},{'ab'[i % 2]},{i % 5}\n" for i in range(14))
AMBIGUOUS = {
    "word": (CLEAN.replace("47", "old"), r"line 4, column 3 \('age'\) holds 'old'.*--missing", {"missing": "old"}),
    "underscore": (CLEAN.replace("47", "4_7"), "line 4.*'4_7'", {"drop": "age"}),
    "infinity": (CLEAN.replace("47", "Inf"), "line 4.*'Inf'", {"missing": "Inf"}),
    "percentages": (column([f"{i}%" for i in range(9)]), "line 2.*'0%'", {"drop": "x"}),
    "chromosomes": (column([1, 2, 3, "X", 2, 7]), "line 5.*--categorical", {"categorical": "x"}),
    "comma": (column(["1,234", "5,678", "12"]), "line 2.*--decimal", {"decimal": ","}),
    "point": (column(["1.234", "5.678", "12"]), "line 2.*--decimal", {"decimal": "."}),
    "both marks": (column(["1.5", "2,5", "12"]), "line 2.*line 3.*--drop", {"drop": "x"}),
    "genotypes": (column(["AA", "Aa", "aa"] * 2), "--letter-case", {"letter_case": "keep"}),
    "cyrillic": (CLEAN.replace("bénin", "норма").encode("cp1251"), "line 2.*--encoding", {"encoding": "cp1251"}),
    "commented row": (CLEAN.replace("s3", "#s3"), "line 4.*--comment", {"comment": "#"}),
    "worksheets": (workbook({"2023": FRAME, "2024": FRAME}), "'2023', '2024'.*--sheet", {"sheet": "2024"}),
    "rising": (RISING, "column 1.*--id-column or --numeric", {"id_column": "code"}),
    "serial": (
        "tube,label,x\n" + "".join(f"{5000 + i * 37 % 101},{i % 2},0.{i}\n" for i in range(14)),
        "'tube'",
        {"numeric": "tube"},
    ),
    "class NA": (CLEAN + "s7,NA,1,2,male\n" * 3, "line 8.*--missing 'NA'", {"missing": "NA"}),
    "colons": (CLEAN.replace(",", ":"), "no column 'label'.*--delimiter", {"delimiter": ":"}),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguity_names_its_place_and_an_option_that_settles_it(read, name):
    content, message, settling = AMBIGUOUS[name]
    with pytest.raises(InputError, match=message):
        read(content)
    assert len(read(content, **settling).class_names) == 2


REFUSED = {
    "is empty": b"",
    "no rows below": HEADER,
    "only one class, 'case'": CLEAN.replace("bénin", "CASE ").replace("s1,CASE ", "s1,case"),
    "line 4 has 4 fields": CLEAN.replace("47,", ""),
    "line 4 has 6 fields": CLEAN.replace("-0.25", "-0,25"),
    "line 3 opens a quotation mark": CLEAN.replace(",,male", ',,"male'),
    "Did you mean 'labels'": CLEAN.replace("label", "labels"),
    "columns 2, 5 are all named": CLEAN.replace("sex", "label"),
    "cannot be read": gzip.compress(CLEAN.encode())[:-12],
    "damaged": FRAME.to_parquet()[:-20],
    "locked workbook": workbook({"data": FRAME})[:-200],
    "not a CSV": bytes(range(8)) * 50,
    "no feature is left": "id,label\na1,x\na2,y\n",
    "60 different values": "label,x\n" + "".join(f"{i}.5,1\n" for i in range(60)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_broken_table_is_refused_with_the_cause(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_CELLS"])
def test_limits_apply_to_the_unpacked_content(read, monkeypatch, limit):
    monkeypatch.setattr(streams, limit, 2000)
    with pytest.raises(InputError, match=r"too large.*limit"):
        read(gzip.compress((CLEAN + BODY * 100).encode()))


@pytest.mark.parametrize("labels", [["01", "1"], ["+", "-"], ["EU", "NA"], ["Mild", "None"], ["1.0", "1.10"]])
def test_labels_stay_as_written(read, labels):
    table = read("label,x\n" + "".join(f"{label},0.5\n" for label in labels * 3))
    assert table.class_counts == dict.fromkeys(labels, 3)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", [907, 112, 530, 218, 774, 601]),
        ("donor_nbr", [907, 112, 530, 218, 774, 601]),
        ("sample no.", [907, 112, 530, 218, 774, 601]),
        ("sample", [1.1, 1.2, 2.1, 2.2, 3.1, 3.2]),
        ("X", [1, 2, 3, 4, 5, 6]),
        ("tube", ["007", "120", "043", "981", "555", "310"]),
        ("who", ["ann", "bob", "cy", "di", "ed", "flo"]),
        ("seen", ["2024-01-05", "2024-01-06"] * 3),
        ("fold", ["train", "test"] * 3),
    ],
)
def test_columns_that_describe_rows_are_left_out_by_name(read, name, values):
    table = read(column(values, name))
    assert table.feature_names == ["z"]
    assert any(note.startswith("Left out") and repr(name) in note for note in table.notes + table.warnings)
    assert read(column(values, name), categorical=name).feature_names == ["z", name]


@pytest.mark.parametrize("name", ["ID1", "BID", "lipid", "NO2", "body mass index"])
def test_features_are_not_taken_for_identifiers(read, name):
    assert read(column([907, 112, 530, 218, 774, 601], name)).feature_names == ["z", name]


def test_a_whole_number_is_one_label_with_or_without_its_point(read):
    content = "label,x\n1,0.1\n1.0,0.2\n2.00,0.3\n-9.0,0.4\n1,0.5\n"
    assert read(content, missing=-9).class_counts == {"1": 3, "2.00": 1}
    assert read(content, classes=[2, 1]).y.tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("tick", ["x", "✓", "Yes", "1"])
def test_ticks_and_blanks_are_two_levels(read, tick):
    content = column([tick, "", "", tick, "", ""])
    table = read(content)
    assert (table.levels, table.X[:, 1].tolist()) == ({1: ["(blank)", tick]}, [1, 0, 0, 1, 0, 0])
    assert read(content, label="x").class_counts == {"(blank)": 4, tick: 2}


def test_a_row_with_only_its_label_is_a_sample_and_a_padded_footnote_is_not(read):
    table = read("label,x,y\na,1,2\nb,,\na,3,4\nb,5,6\nSource: clinic,,\n")
    assert table.class_counts == {"a": 2, "b": 2}
    assert any("no class" in note and "line 6" in note for note in table.notes + table.warnings)


def test_gene_symbols_turned_into_dates_stay_traceable(read):
    table = read("sample,1-Mar,1-Mar,2-Sep,TP53,label\ns1,1,2,3,4,a\ns2,5,6,7,8,b\n")
    assert table.feature_names == ["1-Mar (column 2)", "1-Mar (column 3)", "2-Sep", "TP53"]
    assert_array_equal(table.positions, [2, 3, 4, 5])
    assert re.search("Duplicate.*'1-Mar'.*dates.*'1-Mar', '2-Sep'", " ".join(table.warnings))


def test_classes_are_picked_and_ordered_before_columns_are_typed(read):
    table = read(CLEAN + "s7,other,unknown,1,male\n", classes=["CASE", "bénin"], drop=["Sex"])
    assert (table.class_names, table.feature_names) == (["case", "bénin"], ["age", "level"])
    assert_array_equal(table.y, [1, 0] * 3)


def test_logs_skip_categories_and_add_one_only_for_zeros(read):
    assert_array_equal(read("label,x,s\na,1,u\nb,8,v\na,2,u\n", log=True).X, [[0, 0], [3, 1], [1, 0]])
    assert_array_equal(read("label,x\na,0\nb,7\n", log=True).X, [[0], [3]])
    with pytest.raises(InputError, match=r"line 4, column 4.*-0.25.*--log-offset"):
        read(CLEAN, log=True)


def test_a_numeric_code_for_missing_matches_in_any_spelling(read):
    assert_array_equal(read(column(["-999.0", "0.5", "-999"]), missing=[-999]).X[:, 1], [np.nan, 0.5, np.nan])


def test_subjects_are_groups_and_repeats_without_them_are_warned_of(read):
    content = column(["p1", "p1", "p2", "p2", "p3", "p3"], "patient")
    assert_array_equal(read(content, group="patient").groups, [0, 0, 1, 1, 2, 2])
    assert any("--group" in note for note in read(content).warnings)


def test_padded_codes_are_categories_however_they_are_spelt(read):
    table = read(column(["001", "002", "1", "010", "2.0", "001", "002", "010"]))
    assert (table.levels, table.X[:, 1].tolist()) == ({1: ["001", "002", "010"]}, [0, 1, 0, 2, 1, 0, 1, 2])
    assert read(column(["001", "002", "010"] * 2), numeric="x").X[:3, 1].tolist() == [1, 2, 10]


def test_a_mark_that_stands_for_a_missing_number_is_no_level_or_class(read):
    mark = "[Not Available]"
    content = f"label,x,stage,drug\na,1,I,none\nb,{mark},II,some\na,none,{mark},none\nb,4,I,some\n"
    assert read(content).levels == {1: ["I", "II"], 2: ["none", "some"]}
    with pytest.raises(InputError, match="--missing"):
        read(content + f"{mark},1,I,none\n" * 3)


def test_too_many_levels_or_permutations_are_refused(read):
    with pytest.raises(InputError, match="'x' has 2,500 levels"):
        read(column([f"k{i // 2}" for i in range(5000)]), categorical="x")
    with pytest.raises(ValueError, match="permutations"):
        TableOptions(path="t", label="label", permutations=10**9)


def test_a_packed_file_past_the_limit_is_refused_before_it_is_held(read, monkeypatch):
    content = gzip.compress(bytes(2**26), 1)
    for name, size in (("MOST_BYTES", 2**26 - 1), ("_UNMEASURED", 2**23)):
        monkeypatch.setattr(streams, name, size)
    tracemalloc.start()
    with pytest.raises(InputError, match="too large"):
        read(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**25


def test_the_record_holds_the_whole_table(read):
    table = read(CLEAN, group="sample")
    again = Table.from_record(table.to_record())
    for name, value in vars(table).items():
        np.testing.assert_equal(getattr(again, name), value)


def test_a_record_without_warnings_or_copies_opens():
    text = json.dumps([["x"], ["a", "b"], [], ["Read 2 samples.", "Warning: left out 1 row."]])
    table = Table.from_record({"X": np.eye(2, 1), "y": np.arange(2), "groups": np.arange(2), "text": np.array(text)})
    assert (table.notes, table.warnings, table.unit) == (["Read 2 samples."], ["Left out 1 row."], "subject")


def test_warnings_are_announced_first(read):
    lines = announcement(read(CLEAN + "s7,,1,2,male\n"), {"standardize": True, "top_features": None})
    assert lines[0].startswith("Warning: Left out 1 row") and lines[1].startswith("Read 6 samples")


def test_a_bundled_table_equals_scikit_learns():
    from sklearn.datasets import load_wine

    options = TableOptions(path="sklearn:wine", label="cultivar")
    table = read_table(options)
    assert_array_equal(table.X, load_wine().data)
    assert_array_equal(table.y, load_wine().target)
    assert not options.files()
    assert options.reading() != TableOptions(path="sklearn:iris", label="cultivar").reading()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=5), st.sampled_from(".,"))
def test_numbers_come_back_to_the_last_bit(read, values, mark):
    values = [0.5, *values]
    assert read(column([repr(value).replace(".", mark) for value in values])).X[:, 1].tolist() == values


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 30), st.text(',;"\n#. 1a\t', max_size=3))))
def test_damage_gives_a_table_or_a_message_never_a_crash(read, edits):
    text = CLEAN
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    try:
        table = read(text)
    except InputError as error:
        assert "table: " in str(error)
    else:
        assert table.X.shape == (len(table.y), len(table.feature_names))
