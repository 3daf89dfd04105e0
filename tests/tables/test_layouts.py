import pytest

from genvsdisc.settings.errors import InputError

BODY = "s1\ta\t1.5\t20\ns2\tb\t2.5\t30\ns3\ta\t3.5\t20\ns4\tb\t4.5\t40\n"
X = [[1.5, 20], [2.5, 30], [3.5, 20], [4.5, 40]]
FEATURES = "x\t1.5\t2.5\t3.5\t4.5\nz\t20\t30\t20\t40\n"
SAMPLES, LABELS = "\ts1\ts2\ts3\ts4\n", "label\ta\tb\ta\tb\n"
SERIES = f"""!Series_title\t"Made up"
!Sample_characteristics_ch1\t"label: a"\t"label: b"\t"age: 50"\t"label: b"
!Sample_characteristics_ch1\t"age: 41"\t"age: 47"\t"label: a"\t""
!series_matrix_table_begin
ID_REF{SAMPLES}{FEATURES}!series_matrix_table_end
"""


@pytest.mark.parametrize(
    "content", [SAMPLES + LABELS + FEATURES, "name" + SAMPLES + FEATURES + LABELS, LABELS + FEATURES, SERIES]
)
def test_labels_may_run_along_a_row(read, content):
    table = read(content)
    assert (table.feature_names, table.X.tolist(), table.y.tolist()) == (["x", "z"], X, [0, 1, 0, 1])
    assert not table.warnings


def test_a_key_that_both_channels_have_is_named_with_its_channel(read):
    pools = "!Sample_characteristics_ch2" + '\t"label: pool A"' * 2 + '\t"label: pool B"' * 2
    content = SERIES.replace("!series_matrix_table_begin", f"{pools}\n!series_matrix_table_begin")
    with pytest.raises(InputError, match=r"'label:ch1'.*'label:ch2'"):
        read(content)
    assert read(content, label="label:ch1").class_counts == {"a": 2, "b": 2}


def test_a_series_matrix_lists_what_could_be_the_label(read):
    with pytest.raises(InputError, match="described by 'label', 'age'"):
        read(SERIES, label="disease")
    assert read(SERIES, numeric="age").X[:3, 0].tolist() == [41, 47, 50]


def test_a_first_column_of_labels_is_not_taken_for_a_row(read):
    assert read("label,x,x,x,x\n" + "a,1,2,3,4\nb,5,6,7,8\n" * 2).X.shape == (4, 4)


@pytest.mark.parametrize(
    "header",
    [
        "id\tlabel\tMay\t\n\t\tx\tz\n",
        "\t\tMay\tMay\n\t\tx\tz\nid\tlabel\t\t\n",
        "id\tlabel\tMay\tMay\nid\tlabel\tx\tz\n",
    ],
)
def test_two_header_rows_are_joined(read, header):
    table = read(header + BODY)
    assert (table.feature_names, table.X.tolist(), table.warnings) == (["May x", "May z"], X, [])


@pytest.mark.parametrize(
    "types",
    [
        "#q2:types\tcategorical\tnumeric\tcategorical\n",
        "string\tdiscrete\tcontinuous\tdiscrete\nmeta\tclass\t\t\n",
        "s\td\tc\td\nm\tc\t\t\n",
        "s\ta b\tc\t20 30 40\n\tclass\t\t\n",
    ],
)
def test_a_line_of_types_is_obeyed(read, types):
    table = read("tube\tlabel\tx\tz\n" + types + BODY)
    assert (table.feature_names, table.levels, table.warnings) == (["x", "z"], {1: ["20", "30", "40"]}, [])
    assert table.y.tolist() == [0, 1, 0, 1]


def test_headings_above_the_header_tell_its_repeats_apart(read):
    assert read("\t\tMay\tJune\nid\tlabel\tx\tx\n" + BODY).feature_names == ["May x", "June x"]


def test_plink_has_identifiers_and_a_code_for_no_phenotype(read):
    rows = "7 52 0 0 1 1 0\n7 31 0 0 2 -9 1\n8 95 52 31 2 2 NA\n9 14 0 0 1 2 2\n"
    table = read("FID IID PAT MAT SEX PHENOTYPE rs1_T\n" + rows, label="PHENOTYPE")
    assert (table.feature_names, table.class_counts) == (["SEX", "rs1_T"], {"1": 1, "2": 2})
