import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from genvsdisc.api.inputs import as_file
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table

Y = np.arange(30) % 2


def text(X):
    return pd.DataFrame(X).add_prefix("g").assign(label=Y).to_csv(index=False)


def counts(rng, depth=1.0):
    return rng.poisson(np.outer(depth**Y * rng.lognormal(0, 0.05, 30), np.geomspace(2, 900, 80)))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("depth", [1.2, 2])
def test_unequal_depth_is_refused_until_normalize_says_what_to_do(read, rng, depth, log):
    X = counts(rng, depth)
    with pytest.raises(InputError, match="--normalize median_ratio; or --normalize none"):
        read(text(X), log=log)
    assert not read(text(X), log=log, normalize="cpm").warnings and not read(text(counts(rng)), log=log).warnings
    table = read(text(X), normalize="none")
    assert_array_equal(table.X, X)
    assert not (table.design.of_counts or table.warnings)


def test_depth_is_refused_in_a_sparse_table_too(tmp_path, rng):
    data = pytest.importorskip("anndata").AnnData(csr_matrix(counts(rng, 1.5)), obs={"label": Y})
    with pytest.raises(InputError, match=r"'1' are 1\.5 times as deep"):
        read_table(TableOptions(path=as_file(data, tmp_path, "cells"), label="label", log=True))


def test_scores_and_pixels_have_no_depth(read, rng):
    assert not read(text((rng.normal(130 + 60 * Y[:, None], 70, (30, 64))).clip(0, 255).round())).warnings


@pytest.mark.parametrize("options", [{"log": True}, {"normalize": "cpm"}, {"normalize": "clr"}])
def test_logarithms_are_not_logged_or_normalised_again(read, rng, options):
    X = counts(rng)
    skewed = rng.poisson(rng.lognormal(3, 2.5, (30, 500)))
    for logs in (np.log2(X + 1), np.log1p(100 * skewed / skewed.sum(axis=1, keepdims=True))):
        with pytest.raises(InputError, match="logged already"):
            read(text(logs), **options)
    assert read(text(X * 0.37), **options).X.shape == X.shape


def test_small_raw_values_can_be_logged(read, rng):
    assert read(text(100 * rng.dirichlet(np.full(25, 9), 30)), normalize="clr").design.logged
    assert read(text(rng.normal(10, 1, (30, 25))), log=True, log_offset=0).design.logged
