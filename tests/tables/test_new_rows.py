import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from genvsdisc.api.inputs import as_file
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.new_rows import new_row_options, read_new_rows, read_test_rows
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

RNG = np.random.default_rng(0)
OLD = pd.DataFrame(
    {
        "insulin": RNG.integers(0, 4, 40) * 40,
        "dose": RNG.normal(3, 0.5, 40).round(3),
        "age": RNG.integers(20, 70, 40),
        "district": np.resize(["001", "002", "010"], 40),
        "label": list("ab") * 20,
    }
)
NEW = pd.DataFrame({"insulin": [0, 80, 40], "dose": [1.125, 3.375, 2.5], "age": [30, 41, 52], "district": [10, 1, 2]})
X = [[np.nan, 1.125, 30, 2], [80, 3.375, 41, 0], [40, 2.5, 52, 1]]


@pytest.fixture
def new(tmp_path):
    """Read text, bytes or a DataFrame as new rows for a table that was read with the options ``stored``."""

    def new(table, content, stored=None, **given):
        template, path = Table.from_record(table.to_record()).template, tmp_path / "new"
        options = new_row_options({"label": "label"} | (stored or {}), given | {"path": str(path)}, template)
        if isinstance(content, pd.DataFrame):
            return read_new_rows(options, template, content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_new_rows(options, template)

    return new


def workbook(frame):
    frame.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


FORMS = {
    "csv": NEW.to_csv(index=False),
    "decimal comma": NEW.to_csv(index=False, sep=";", decimal=","),
    "capitals, reversed": NEW.rename(columns=str.upper).iloc[:, ::-1].to_csv(index=False, sep="\t"),
    "levels as floats": NEW.astype(float).to_csv(index=False),
    "parquet": NEW.to_parquet(),
    "workbook": workbook(NEW),
    "features in rows": NEW.T.add_prefix("s").to_csv(),
    "DataFrame": NEW,
}


@pytest.mark.parametrize("form", FORMS)
def test_marks_and_levels_carry_over_and_the_files_own_settings_do_not(read, new, form):
    stored = {"missing": ["Insulin = 0", "label=-9"], "decimal": ",", "delimiter": ";"}
    table = read(OLD.to_csv(index=False, sep=";", decimal=","), **stored)
    rows = new(table, FORMS[form], stored | {"sheet": "old", "layer": "counts"}, missing=["n.d."])
    assert_array_equal(rows.X, X)
    assert not rows.warnings and not rows.blank.any()


@pytest.mark.parametrize("mark", [0, "0", [0]])
def test_zero_may_be_given_as_the_mark_of_a_missing_value(read, new, mark):
    assert_array_equal(new(read(OLD.to_csv()), NEW, missing=mark).X[:, 0], [np.nan, 80, 40])


def test_a_test_table_is_read_by_its_own_decimal_mark(read, tmp_path):
    table = read(OLD.to_csv(index=False, sep=";", decimal=","), decimal=",")
    for saving in ({}, {"sep": ";", "decimal": ","}):
        NEW[:2].assign(label="a").to_csv(path := tmp_path / "test", index=False, **saving)
        test = read_test_rows(TableOptions(path=str(path), label="label", decimal=","), table.template)
        assert test.X[:, 1].tolist() == [1.125, 3.375]


def test_a_covariate_is_read_by_the_tables_decimal_mark(read):
    frame = OLD.assign(dose=np.resize([1.125, 2.625, 3.375], 40))
    table = read(frame.to_csv(index=False, sep=";", decimal=","), decimal=",", adjust="dose")
    assert_array_equal(table.covariates[:, 0], frame["dose"])


@pytest.mark.parametrize("flag", [{"missing": ["insuline=0"]}, {"numeric": ["insuline"]}, {"drop": ["insuline"]}])
def test_a_flag_that_names_no_column_is_refused(read, new, flag):
    for reading in (lambda: read(OLD.to_csv(), **flag), lambda: new(read(OLD.to_csv()), NEW.to_csv(), **flag)):
        with pytest.raises(InputError, match="Did you mean 'insulin'"):
            reading()


def test_a_code_that_the_training_rows_lack_is_refused(read, new):
    table, row = read(OLD.to_csv()), NEW[:1].assign(dose=-999)
    with pytest.raises(InputError, match="--missing -999"):
        new(table, row)
    assert np.isnan(new(table, row, missing=["-999"]).X[0, 1]) and new(table, row, numeric=["dose"]).X[0, 1] == -999


def test_a_few_absent_features_are_missing_values_and_many_are_refused(read, new):
    rows = new(table := read(OLD.to_csv()), NEW.drop(columns="age"))
    assert np.isnan(rows.X).all(axis=0).tolist() == [False, False, True, False] and len(rows.warnings) == 1
    with pytest.raises(InputError, match=r"missing: 'dose', 'age'.*other names are 'mg', 'years'"):
        new(table, NEW.rename(columns={"age": "years", "dose": "mg"}))


def test_unseen_levels_make_one_warning_and_letter_case_is_kept(read, new):
    loci = pd.DataFrame(RNG.choice(["AA", "Aa", "aa"], (60, 9))).add_prefix("locus")
    table = read(loci.assign(label=list("ab") * 30).to_csv(index=False), letter_case="keep")
    rows = new(table, pd.DataFrame([["aA"] * 9, ["aa"] * 9], columns=loci.columns), {"letter_case": "keep"})
    assert rows.X.tolist() == [[3] * 9, [2] * 9] and rows.blank.tolist() == [True, False]
    assert sum("'aA'" in warning for warning in rows.warnings) == 1


def test_a_row_of_empty_cells_keeps_its_place(read, new):
    table, frame = read(OLD.to_csv()), NEW.reindex([-1, 0, -1, 1, 2])
    for content in (frame.to_csv(index=False), workbook(frame), frame.to_parquet(index=False)):
        rows = new(table, content)
        assert_array_equal(rows.X[:, 2], [np.nan, 30, np.nan, 41, 52])
        assert (rows.blank.tolist(), rows.row_names) == ([True, False, True, False, False], list("12345"))


@pytest.mark.parametrize("empty", ['""', ""])
def test_a_document_without_a_known_word_keeps_its_place(read, new, empty):
    table = read("label,text\n" + "a,fine film\nb,poor film\n" * 3 + "a,fine zebra\n", text="text")
    rows = new(table, f"text\nfine\n{empty}\nzebra violin\npoor poor\n")
    assert rows.X.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 2]]
    assert rows.blank.tolist() == [False, True, True, False] and "'2', '3'" in rows.warnings[0]


def test_a_sample_with_many_gaps_stays_when_features_are_in_rows(read, new, rng):
    frame = pd.DataFrame(rng.normal(size=(12, 80)).round(2)).add_prefix("p")
    table = read(frame.assign(label=list("ab") * 6).to_csv(index=False))
    frame.iloc[1, :60] = np.nan
    rows = new(table, frame[:3].T.add_prefix("S").to_csv(na_rep="NA"))
    assert rows.row_names == ["S0", "S1", "S2"]
    assert_array_equal(rows.X, frame[:3])


def test_a_range_index_names_the_rows_and_free_text_never_does(read, new):
    notes = [f"seen on ward {i} with chest pain" for i in range(40)]
    table = read(OLD.assign(notes=notes).to_csv(index=False))
    assert table.row_names is None and "chest" not in repr(table.to_record())
    assert new(table, NEW.assign(notes=notes[:3])).row_names == ["1", "2", "3"]
    rows = new(table, NEW.set_axis(pd.RangeIndex(501, 504, name="patient")).to_parquet())
    assert (rows.design.identifier, rows.row_names) == ("patient", ["501", "502", "503"])


def test_libsvm_leaves_zeros_out(read, new):
    table = read("".join(f"{i % 2} 1:{i}.5 2:1 3:0.{i}\n" for i in range(8)))
    assert new(table, "0 1:4\n").X.tolist() == [[4, 0, 0]]


@pytest.fixture
def cells(tmp_path):
    anndata = pytest.importorskip("anndata")

    def cells(X, names, **var):
        obs = pd.DataFrame({"label": np.resize(list("ab"), len(X))}, [f"c{i}" for i in range(len(X))])
        data = anndata.AnnData(sparse.csr_matrix(X), obs, pd.DataFrame(var, index=list(names)))
        return as_file(data, tmp_path, "cells")

    return cells


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_genes_match_by_identifier_where_symbols_repeat_or_differ(cells, new, rng, tmp_path):
    counts, symbols, ids = rng.poisson(3, (12, 6)), list("TTABCD"), [f"ENSG{j:011}" for j in range(6)]
    table = read_table(TableOptions(path=cells(counts, symbols, gene_ids=ids), label="label"))

    def backwards(names, **var):
        cells(counts[:, ::-1], names[::-1], **{name: values[::-1] for name, values in var.items()})
        return new(table, (tmp_path / "cells.h5ad").read_bytes()).X.toarray()

    assert_array_equal(backwards(symbols, gene_ids=ids), counts)
    assert_array_equal(backwards([f"{name}.7" for name in ids]), counts)
    assert_array_equal(backwards(list("UVWXYZ"), accession=ids), counts)
    with pytest.raises(InputError, match="several columns are named 'T'"):
        backwards(symbols)


def test_a_sparse_table_lacks_genes_without_taking_them_for_zeros_and_is_not_logged_twice(cells, new, rng, tmp_path):
    counts, genes = rng.poisson(np.geomspace(5, 300, 30), (12, 30)), [f"G{j}" for j in range(30)]
    table = read_table(TableOptions(path=cells(counts, genes), label="label", log=True))
    cells(counts[:, 2:], genes[2:])
    rows = new(table, (tmp_path / "cells.h5ad").read_bytes())
    assert_allclose(rows.X, np.log2(1 + np.where(np.arange(30) < 2, np.nan, counts)))
    logged = cells(np.log1p(counts), genes)
    with pytest.raises(InputError, match="--layer"):
        new(table, (tmp_path / "cells.h5ad").read_bytes())
    with pytest.raises(InputError, match="--layer"):
        read_table(TableOptions(path=logged, label="label", normalize="cpm", log=True))
