import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file

from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.records import RecordReader, RecordWriter
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.tasks import ONE_CELL, Planner
from genvsdisc.tables import formats as matrices, grid as streams
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

COUNTS = np.random.default_rng(0).poisson(0.6, (12, 9)).astype(float)
GENES, CELLS = [f"G{j}" for j in range(9)], [f"AAC{i}-1" for i in range(12)]
OBS = {"state": ["ill", "well"] * 6, "donor": list("aabbccddeeff"), "age": [30.0, np.nan, 41.5] * 4}


def h5ad(path, X=COUNTS, genes=GENES, **parts):
    anndata = pytest.importorskip("anndata")
    # As objects, since the releases of anndata for pandas 2 cannot write the strings of pandas 3.
    obs = pd.DataFrame(OBS, index=pd.Index(CELLS, dtype=object)).astype({"state": object, "donor": object})
    data = anndata.AnnData(X, obs, pd.DataFrame(index=pd.Index(genes, dtype=object)), **parts)
    data.write_h5ad(path, convert_strings_to_categoricals=False)
    return str(path)


def ten_x(folder, X=COUNTS.T, packed=False, features=None, barcodes=CELLS):
    folder.mkdir(exist_ok=True)
    mmwrite(matrix := io.BytesIO(), sparse.coo_array(X))
    features = features or [f"ENSG{j}\t{gene}\tGene Expression" for j, gene in enumerate(GENES)]
    texts = {"features.tsv": features, "barcodes.tsv": barcodes}
    files = {"matrix.mtx": matrix.getvalue()} | {
        name: "\n".join([*lines, ""]).encode() for name, lines in texts.items()
    }
    for name, content in files.items():
        (folder / (name + ".gz" * packed)).write_bytes(gzip.compress(content) if packed else content)
    pd.DataFrame({"cell": CELLS, **OBS})[::-1].to_csv(folder.parent / "cells.csv", index=False)
    return {"path": str(folder), "samples": str(folder.parent / "cells.csv")}


def table_of(path, label="state", **options):
    return read_table(TableOptions(path=path, label=label, **options))


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_gives_back_its_matrix_and_obs(tmp_path, form):
    table = table_of(h5ad(tmp_path / "a", form(COUNTS.astype("float32"))), group="donor")
    assert sparse.issparse(table.X) == (form is not np.array) and table.X.dtype == float
    assert_array_equal(sparse.csr_array(table.X).toarray(), COUNTS)
    assert (table.feature_names, table.row_names, table.class_names) == (GENES, CELLS, ["ill", "well"])
    assert table.described == {"age": ["30", "", "41.5"] * 4}
    assert_array_equal(table.groups, np.arange(12) // 2)


def test_a_layer_is_chosen_by_name(tmp_path):
    path = h5ad(tmp_path / "a", layers={"counts": sparse.csr_matrix(3 * COUNTS)})
    assert "--layer can choose 'counts'" in " ".join(table_of(path).notes)
    assert_array_equal(table_of(path, layer="counts", log=True).X.toarray(), np.log2(3 * COUNTS + 1))
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        table_of(path, layer="count")


def test_missing_values_make_a_sparse_matrix_dense(tmp_path):
    X = np.where(COUNTS == 2, np.nan, COUNTS)
    assert_array_equal(table_of(h5ad(tmp_path / "a", sparse.csr_matrix(X))).X, X)
    assert_array_equal(table_of(h5ad(tmp_path / "b", sparse.csr_matrix(COUNTS)), missing="2").X, X)


def test_anndata_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    path = h5ad(tmp_path / "a")
    with pytest.raises(InputError, match="Did you mean 'state'"):
        table_of(path, label="stat")
    (tmp_path / "cut").write_bytes((tmp_path / "a").read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        table_of(str(tmp_path / "cut"))
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match="pip install anndata"):
        table_of(path)


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"packed": True},
        {"X": COUNTS},
        {"features": GENES},
        {"barcodes": ['"","x"', *map('{},"{}"'.format, range(1, 13), CELLS)]},
    ],
)
def test_a_folder_is_joined_to_its_sheet_by_barcode(tmp_path, variant):
    table = table_of(**ten_x(tmp_path / "run", **variant))
    assert_array_equal(table.X.toarray(), COUNTS)
    assert (table.feature_names, table.row_names, table.y.tolist()) == (GENES, CELLS, [0, 1] * 6)
    assert table.subject_names == list("abcdef") and table.described["age"][:2] == ["30.0", ""]


def test_a_folder_keeps_gene_expression_unless_told_otherwise(tmp_path):
    features = [f"E{j}\tG{j % 7}\t{'Gene Expression' if j < 7 else 'Antibody Capture'}" for j in range(9)]
    options = ten_x(tmp_path / "run", features=features)
    (tmp_path / "run/features.tsv").rename(tmp_path / "run/GSM1_features_day1.tsv")
    table = table_of(**options)
    assert (table.feature_names, table.warnings) == (GENES[:7], [])
    assert_array_equal(table_of(**options, feature_type="antibody capture").X.toarray(), COUNTS[:, 7:])
    with pytest.raises(InputError, match="--feature-type"):
        table_of(**options, feature_type="Peaks")


def test_anndata_from_before_its_encodings_is_read(tmp_path):
    pytest.importorskip("anndata")
    import h5py

    rows = sparse.csr_matrix(COUNTS)
    with h5py.File(tmp_path / "old", "w") as file:
        file["obs"] = np.array(list(zip(CELLS, [0, 1] * 6, strict=True)), [("index", "S9"), ("state", "i1")])
        file["var"] = np.array([(gene,) for gene in GENES], [("index", "S9")])
        file["uns/state_categories"] = np.array(["ill", "well"], "S4")
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(rows, part)
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=rows.shape)
    table = table_of(str(tmp_path / "old"))
    assert (table.feature_names, table.row_names, table.class_names) == (GENES, CELLS, ["ill", "well"])
    assert_array_equal(table.X.toarray(), COUNTS)


def test_rows_and_features_are_left_out_of_a_sparse_table(tmp_path):
    features = [f"ENSG{j}\t{gene}" for j, gene in enumerate(["G1", *GENES[1:]])]
    options = ten_x(tmp_path / "run", features=features, barcodes=["unlisted", *CELLS[1:]])
    table = table_of(**options, label="donor", classes=["a", "c", "f"], drop=["G4"])
    assert_array_equal(table.X.toarray(), np.delete(COUNTS[[1, 4, 5, 10, 11]], 4, axis=1))
    assert table.feature_names[:3] == ["G1 (ENSG0)", "G1 (ENSG1)", "G2"] and "'unlisted'" in table.warnings[0]


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [
        ({}, {"samples": None}, "--samples"),
        ({"barcodes": CELLS[2:]}, {}, "9 rows and 12 columns.*9 features and 10 samples"),
        ({"barcodes": [cell[:-2] for cell in CELLS]}, {}, "such as 'AAC0'.*The first has 'AAC11-1'"),
        ({}, {"log": True, "log_offset": 0.5}, "--log-offset"),
        ({}, {"layer": "raw"}, "--layer is for AnnData"),
    ],
)
def test_a_folder_that_does_not_add_up_is_refused(tmp_path, variant, options, message):
    with pytest.raises(InputError, match=message):
        table_of(**ten_x(tmp_path / "run", **variant) | options)


def test_the_limit_counts_stored_entries(tmp_path, monkeypatch):
    options, stored = ten_x(tmp_path / "run"), np.count_nonzero(COUNTS)
    monkeypatch.setattr(streams, "MOST_CELLS", stored)
    assert table_of(**options).X.nnz == stored < COUNTS.size
    monkeypatch.setattr(streams, "MOST_CELLS", stored - 1)
    with pytest.raises(InputError, match=f"stores {stored} values"):
        table_of(**options | {"samples": None})


def test_a_large_libsvm_file_stays_sparse(read, monkeypatch):
    dump_svmlight_file(COUNTS, np.arange(12) % 2, buffer := io.BytesIO(), zero_based=False)
    small = read(buffer.getvalue())
    monkeypatch.setattr(matrices, "_LARGE_LIBSVM", 100)
    large = read(buffer.getvalue())
    assert_array_equal(large.X.toarray(), small.X)
    assert (large.feature_names, large.y.tolist()) == (small.feature_names, small.y.tolist())


def table_recipe(folder):
    study = "{table: {path: run, samples: cells.csv, label: state}, train_size: 8, seeds: 2, "
    study += "estimators: {a: {method: lda}}}"
    (folder / "config.yaml").write_text(f"studies: {{cells: {study}}}")
    return Planner(0).tasks(load_project([folder / "config.yaml"]).studies["cells"])[0].recipe


def test_the_key_is_the_content_of_the_files_that_are_read(tmp_path):
    ten_x(tmp_path / "run")
    first = table_recipe(tmp_path).key
    (tmp_path / "run/notes.txt").write_text("not read")
    assert table_recipe(tmp_path).key == first
    for change in ({"X": 2 * COUNTS.T}, {"features": GENES[::-1]}, {"barcodes": CELLS[::-1]}):
        ten_x(tmp_path / "run", **change)
        assert table_recipe(tmp_path).key != first


def test_a_sparse_table_comes_back_from_the_store(tmp_path):
    table = table_of(**ten_x(tmp_path / "run"))
    writer, store, recipe = RecordWriter(), Store(tmp_path / "store"), table_recipe(tmp_path)
    writer.add(0, 0, [table.to_record()])
    store.write(recipe, writer.cells, writer.members(), {})
    (piece,) = store.cover(recipe, ONE_CELL).found
    stored = Table.from_record(RecordReader(piece).records(0, 0)[0])
    assert isinstance(stored.X, sparse.csr_array) and (stored.row_names, stored.described) == (CELLS, table.described)
    assert_array_equal(stored.X.toarray(), COUNTS)
