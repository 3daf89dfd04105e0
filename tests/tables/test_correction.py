from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.adjustment import regress
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import prepare
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Design, Table

Y = np.repeat([0, 1], 30)
BATCH = np.where(np.arange(60) % 30 < 26, Y, 1 - Y)[:, None] * 1.0
BY_BATCH = Design(covariates={"batch": ["a", "b"]})


def table_of(X, design, y=Y, **fields):
    return Table(X, y, [f"g{j}" for j in range(X.shape[1])], ["a", "b"], design=design, **fields)


def test_each_normalisation_follows_its_definition_and_new_rows_use_the_training_rows_reference(rng):
    X, new = (rng.poisson(rng.uniform(0.5, 2, (rows, 1)) * np.linspace(1, 80, 41)) * 1.0 for rows in (60, 5))
    whole = (X > 0).all(axis=0)
    factors = np.exp(np.median(np.log(new[:, whole] / stats.gmean(X[:, whole])), axis=1, keepdims=True))
    expected = {
        "cpm": np.log2(1e6 * new / new.sum(axis=1, keepdims=True) + 1),
        "median_ratio": np.log2(new / factors + 1),
        "clr": np.log2((new + 1) / stats.gmean(new + 1, axis=1, keepdims=True)),
    }
    for name, values in expected.items():
        for form in (np.array, sparse.csr_array):
            correction, _ = corrected(table_of(form(X), Design(name, log_offset=1.0)), "logarithm")
            found = correction.apply(form(new))
            assert sparse.issparse(found) == (form is sparse.csr_array and name != "clr")
            assert_allclose(sparse.csr_array(found).toarray(), values, atol=1e-12)


@pytest.mark.parametrize("normalize", ["cpm", "clr"])
def test_small_counts_keep_no_trace_of_depth(rng, normalize):
    means = np.outer(rng.lognormal(0, 0.15, 60) * 1.5**Y, rng.lognormal(2.5, 1.5, 2000))
    table, new = table_of(rng.poisson(means) * 1.0, Design(normalize, log_offset=1.0)), rng.poisson([*means] * 5) * 1.0
    aucs = []
    for correction, sample in (corrected(table, "logarithm"), corrected(table)):
        aucs.append(held_out_metrics(correction.apply(new) @ ((Y - 0.5) @ sample.X), np.tile(Y, 5), False)["auc"])
    assert aucs[0] > 0.8 and abs(aucs[1] - 0.5) < 0.1


def test_the_filter_asks_for_as_many_rows_as_the_smallest_class_has_and_totals_come_before_it():
    X = np.array([[10, 10, 9], [10, 0, 9], [0, 0, 9], [0, 0, 9], [0, 0, 9]], float)
    correction, sample = corrected(table_of(X, Design("cpm", min_count=10), np.array([0, 1, 0, 1, 1])))
    assert correction.kept.tolist() == [0] and sample.X[1, 0] == pytest.approx(1e6 * 10 / 19)
    assert correction.restored(np.array([3.0]), 3).tolist() == [3, 0, 0]


def test_a_word_counts_if_two_training_documents_have_it():
    X = sparse.csr_array([[5.0, 1, 0], [0, 1, 0], [1, 0, 1], [1, 0, 1]])
    assert corrected(table_of(X, Design(text="t"), np.arange(4) % 2).rows(np.arange(2)))[0].kept.tolist() == [1]


def test_the_regression_is_least_squares_on_each_features_own_rows(rng):
    X, Z, subjects = rng.normal(size=(60, 4)), rng.normal(size=(60, 2)), np.arange(60) % 30
    X[:7, 1] = X[40:45, 3] = np.nan
    for blocks, levels in ((None, np.ones((60, 1))), (subjects, np.eye(30)[subjects])):
        fitted = regress(X, Y, Z, blocks)
        for j, rows in enumerate(~np.isnan(X.T)):
            design = np.column_stack([Y, Z, levels])[rows]
            coefficients, _, rank, _ = np.linalg.lstsq(design, X[rows, j])
            assert_allclose(
                [*np.diff(fitted.effects[:, j]), *(fitted.slopes - fitted.borrowed)[:, j]], coefficients[:3]
            )
            assert fitted.squares[:, j].sum() == pytest.approx(((X[rows, j] - design @ coefficients) ** 2).sum())
            assert fitted.df[:, j].sum() == pytest.approx(rows.sum() - rank)


@pytest.mark.parametrize(("size", "low", "high"), [(0, 0.42, 0.58), (1, 0.93, 1)])
def test_adjusting_hides_a_confounded_batch_from_new_rows_and_keeps_a_true_difference(rng, size, low, high):
    """Slopes fitted plainly beside the class give 0.87 where nothing differs, and without it 0.76 where some do."""
    means, aucs = BATCH * (np.arange(2000) < 200) + size * np.outer(Y, np.arange(2000) >= 1950), []
    for _ in range(12):
        X, new = means + rng.normal(size=(2, 60, 2000))
        correction, sample = corrected(table_of(X, BY_BATCH, covariates=BATCH))
        aucs.append(held_out_metrics(correction.apply(new, BATCH) @ ((Y - 0.5) @ sample.X), Y, False)["auc"])
    assert low < np.mean(aucs) < high


def test_a_feature_that_is_only_the_batch_is_emptied_and_an_unknown_batch_is_the_average(rng):
    X = np.column_stack([0.1 + 0.7 * BATCH, rng.normal(size=60) + 5 * BATCH[:, 0]])
    correction, sample = corrected(table_of(X, BY_BATCH, covariates=BATCH))
    assert not sample.X[:, 0].any()
    assert_array_equal(correction.apply(X[:1], np.array([[2.0]])), [[0, X[0, 1]]])


@pytest.mark.parametrize("options", [{}, {"moderate": True}, {"top_features": 4}])
def test_sparse_rows_are_scaled_as_dense_ones_and_stay_sparse(rng, options):
    dense = table_of(rng.poisson(0.3, (60, 9)) * (np.arange(9) > 0.0) * 1.0, Design()).sample()
    thin = replace(dense, X=sparse.csr_array(dense.X))
    expected, found = prepare(dense, mixed=False, **options), prepare(thin, mixed=False, sparse=True, **options)
    assert_allclose(found.sample.X.toarray() - found.sample.X.mean(axis=0), expected.sample.X, atol=1e-12)
    assert_allclose(prepare(thin, mixed=False, **options).sample.X, expected.sample.X, atol=1e-12)
    assert_array_equal(thin.X.toarray(), dense.X)


SHEET = "id,label,batch,site,who,part\n" + "".join(
    f"s{i},{'ab'[i % 2]},{i // 2 % 3},{'xy'[i % 2]},p{i},train\n" for i in range(12)
)
COUNTS = "id,g,h\n" + "".join(f"s{i},{i * i % 7},{(i * i + 6) % 7}\n" for i in range(12))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (COUNTS, {"adjust": "site"}, "the class follows from 'site'"),
        (COUNTS, {"adjust": "who"}, "12 values in 12 rows"),
        (COUNTS, {"adjust": "bacth"}, "Did you mean 'batch'"),
        (COUNTS, {"paired": "who"}, "use --group"),
        (COUNTS, {"split_column": "part"}, "no row as test"),
        (COUNTS, {"split_column": "site"}, "write train or test"),
        (COUNTS, {"normalize": "median_ratio"}, "Use --normalize cpm"),
        (COUNTS, {"min_count": 50}, "Lower --min-count"),
        (COUNTS.replace("s0,0,6", "s0,0,0"), {"normalize": "cpm"}, "in the sample 's0'"),
        (COUNTS.replace("s0,0", "s0,-2"), {"normalize": "cpm"}, "negative in 'g'"),
    ],
)
def test_a_design_that_the_table_does_not_bear_out_is_refused(read, table, options, message):
    with pytest.raises(InputError, match=message):
        read(table, SHEET, **options)


def test_numbered_batches_are_levels_unless_declared_and_the_design_survives_the_store(read):
    table = read(COUNTS, SHEET, adjust="batch", normalize="cpm", log=True, drop="who")
    assert table.design == Design("cpm", None, 1.0, {"batch": ["0", "1", "2"]}) and [*table.described] == [
        "site",
        "part",
    ]
    again = Table.from_record(table.to_record())
    assert again.design == table.design and again.covariates.tolist() == [[i // 2 % 3] for i in range(12)]
    assert read(COUNTS, SHEET, adjust="batch", numeric="batch").design.covariates == {"batch": None}


@pytest.mark.slow
def test_airway_has_the_published_size_factors_and_genes(public_data):
    paths = {"path": str(public_data / "airway_counts.csv.gz"), "samples": str(public_data / "airway_samples.csv")}
    design = {"normalize": "median_ratio", "min_count": 10, "log": True, "paired": "celltype"}
    table = read_table(TableOptions(label="dex", **paths, **design))
    factors = corrected(table)[0].factors.of(table.X)
    assert_allclose(factors, [1.024, 0.896, 1.179, 0.670, 1.178, 1.399, 0.921, 0.945], atol=5e-4)
    signature = what_differs(table, {}).tables["signature"].set_index("feature")
    genes = signature.loc[[f"ENSG00000{number}" for number in (103196, 120129, 179094, 163884, 109906)]]
    assert_allclose(genes["log2_fold_change"], [2.63, 2.95, 3.19, 4.42, 7.13], atol=5e-3)
    assert len(signature) == 16_139 and (genes["q_value"] < 0.05).all() and (signature["mean"].head(20) > 5).all()
