import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table

N = 48
RNG = np.random.default_rng(0)
BASE = pd.DataFrame(RNG.normal(50, 9, (N, 3)).round(2), columns=list("uvw")).assign(label=["a", "b"] * (N // 2))
AGES, LEVELS, RATINGS = RNG.integers(20, 66, N), RNG.normal(7, 1, N).round(2), np.resize([1, 2, 3, 4, 5], N)


def beside(values, name="x", **keywords):
    return BASE.assign(**{name: values}).to_csv(index=False, **keywords)


def starting(cells, values):
    return [*cells, *values[len(cells) :]]


def whole(X):
    return pd.DataFrame(X).add_prefix("f").assign(label=BASE.label).to_csv(index=False)


DOUBTED = {
    "one -999": (beside(starting([-999], LEVELS)), "-999 may be a code.*'x'.*--missing -999", {"missing": -999}),
    "9999": (beside(starting([9999] * 2, AGES)), "9999 may be a code", {"missing": "x=9999"}),
    "99": (beside(starting([99] * 3, AGES)), "99 may be a code.*--numeric x", {"numeric": "x"}),
    "-1": (beside(starting([-1] * 3, AGES)), "-1 may be a code", {"missing": -1}),
    "-8 and -9": (beside(starting([-8, -9, -9], RATINGS)), "-9 may be a code", {"missing": [-8, -9]}),
    "9": (beside(starting([9] * 3, RATINGS)), "9 may be a code", {"missing": "x=9"}),
    "an odd code": (beside(starting([-32768] * 3, LEVELS)), "-32768 may be a code", {"missing": -32768}),
    "zeros": (whole(RNG.lognormal(15, 1, (N, 5)) * (RNG.random((N, 5)) > 0.1)), "--missing 0", {"missing": 0}),
    "logged zeros": (whole(RNG.normal(25, 2, (N, 5)) * (RNG.random((N, 5)) > 0.1)), "--missing 0", {"missing": 0}),
    "comma": (beside(starting(["7,125"], LEVELS)), r"line 2, column 5 \('x'\) holds '7,125'", {"missing": "7,125"}),
    "point": (
        beside(starting(["7.125"], [f"{x}".replace(".", ",") for x in LEVELS]), sep=";", decimal=","),
        "'7.125', read as 7125",
        {"numeric": "x"},
    ),
    "rising": (beside(RNG.integers(1, 50, N).cumsum()), "'x' look like serial.*--drop x", {"drop": "x"}),
    "shuffled": (beside(880_000 + RNG.permutation(9000)[:N]), "'x' look like serial", {"numeric": "x"}),
    "dates": (beside(RNG.integers(20_000, 36_000, N), "DOB"), "'DOB' look like a spreadsheet's dates", {"drop": "DOB"}),
    "a cap": (beside(starting([99_999] * 2, [0] * 40 + [*range(5000, 45_000, 5000)])), "99999 may", {"numeric": "x"}),
    "a spike at zero": (beside(starting([0] * 5, LEVELS)), "'x'.*--missing x=0", {"missing": "x=0"}),
    "serials by class": (
        BASE.sort_values("label").assign(x=np.arange(N) ** 2).to_csv(index=False),
        "--drop x.*give the class away",
        {"drop": "x"},
    ),
    "the label again": (beside([0, 1] * (N // 2)), "label over again: 'x'", {"categorical": "x"}),
    "a class": (
        BASE.assign(label=[1, 2, -99] * (N // 3)).to_csv(index=False),
        "-99 in .*--missing label=-99",
        {"classes": [1, 2]},
    ),
}


# The evidence for these is weak, or they do no harm.
WARNED = ("rising", "shuffled", "dates", "a cap", "a spike at zero")


@pytest.mark.parametrize("name", DOUBTED)
def test_a_data_check_refuses_or_warns_once_and_a_flag_settles_it(read, name):
    content, message, settling = DOUBTED[name]
    if name in WARNED:
        table = read(content)
        assert len(table.warnings) == 1 and re.search(message, table.warnings[0]), table.warnings
        assert not np.isnan(table.X).any() and len(table.y) == N
    else:
        with pytest.raises(InputError, match=message):
            read(content)
    assert not read(content, **settling).warnings


TRUE = {
    "an age of 99": beside(starting([99, 99], RNG.integers(40, 97, N))),
    "oxygen saturation": beside(np.resize([99, 99, 99, 98, 97, 96, 95, 93], N)),
    "a frost": beside(starting([-9, -9], RNG.integers(-6, 20, N))),
    "a scale from -1": beside(np.resize([-1, 0, 1], N)),
    "a saturated correlation": beside(starting([-1, -1, 1], RNG.uniform(0.3, 1, N))),
    "a capped assay": beside(RNG.lognormal(6.5, 1, N).clip(max=999).round()),
    "one outlier": beside(starting([4000], LEVELS)),
    "incomes": beside(RNG.normal(42_000, 6000, N).round()),
    "years": beside(RNG.integers(1950, 2020, N)),
    "thousands": beside([f"{x:,.1f}".removesuffix(".0") for x in starting([1250], RNG.uniform(300, 990, N))]),
    "a microarray": whole(np.random.default_rng(1).normal(np.geomspace(20, 900, 3000), 40, (N, 3000)).round()),
    "counts": whole(RNG.negative_binomial(1, 1 / (1 + RNG.lognormal(4, 2, 600)), (N, 600))),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_measurement_is_left_alone(read, name):
    table = read(TRUE[name])
    assert not table.warnings
    assert_allclose(table.X, pd.read_csv(io.StringIO(TRUE[name]), thousands=",").drop(columns="label"))


def test_a_code_can_be_named_for_one_column(read):
    X = read("label,age,glucose\na,99,99\nb,40,80\n", missing="age=99").X
    assert_array_equal(X, [[np.nan, 99], [40, 80]])


def test_zeros_can_be_missing_though_a_class_is_called_0(read):
    assert_array_equal(read("label,x\n0,0\n1,5\n0,7\n", missing=0).X[:, 0], [np.nan, 5, 7])


def test_zeros_are_real_where_other_features_run_down_to_zero_in_the_same_rows(read):
    # Thirteen tumours have no concave part, which makes six of their features zero.
    assert not read_table(TableOptions(path="sklearn:breast_cancer", label="diagnosis")).warnings
    spike, smooth = starting([0] * 5, LEVELS), starting([0] * 5, RNG.exponential(size=N))
    assert len(read(BASE.assign(x=spike, u=smooth).to_csv(index=False)).warnings) == 1
    assert not read(BASE.assign(x=spike, u=smooth, v=np.square(smooth)).to_csv(index=False)).warnings


def test_values_beyond_a_limit_are_refused_until_a_flag_gives_them_a_value(read):
    content = beside(starting(["<0.5", "≤ 2", ">=90"], LEVELS))
    with pytest.raises(InputError, match=r"line 2.*'<0.5'.*--censored half"):
        read(content, missing="n.d.")
    assert read(content, censored="half").X[:4, 3].tolist() == [0.25, 1, 90, LEVELS[3]]
    assert read(content, censored="limit").X[:3, 3].tolist() == [0.5, 2, 90]
    assert len(read(beside(["<40", "40-60", ">60"] * (N // 3)), censored="half").levels[3]) == 3


def test_the_offset_that_is_advised_recovers_a_fold_change(read, rng):
    shares = rng.poisson([50, 300, 1], (N, 3)) / 1e5
    shares[1::2, 0] *= 8
    with pytest.raises(InputError, match="--log-offset") as refusal:
        read(whole(shares), log=True)
    table = read(whole(shares), log=True, log_offset=re.search(r"--log-offset ([^,]+),", str(refusal.value))[1])
    assert table.X[1::2, 0].mean() - table.X[::2, 0].mean() == pytest.approx(3, abs=0.2)
    assert not table.warnings and not read(whole(shares * 1e5), log=True).warnings


def test_a_long_table_is_refused_with_code_that_makes_it_wide(read, tmp_path, monkeypatch):
    frame = BASE.assign(tube=[f"t{i:02}" for i in range(N)]).melt(["tube", "label"], var_name="test")
    with pytest.raises(InputError, match=r"is long.*'test'.*--categorical test") as refusal:
        read(frame.to_csv(index=False))
    monkeypatch.chdir(tmp_path)
    eval(re.search(r"frame\.pivot.*'wide.csv'\)", str(refusal.value))[0], {"frame": frame})
    assert_array_equal(read((tmp_path / "wide.csv").read_text()).X, BASE[list("uvw")])
    assert "is long" in read(frame.to_csv(index=False), group="tube").warnings[0]
    assert not read(frame.to_csv(index=False), group="tube", categorical="test").warnings


def test_visits_with_several_measurements_are_not_long(read):
    frame = BASE.assign(
        who=np.repeat(list("ABCDEFGHIJKL"), 4), label=np.repeat(["a", "b"], 24), visit=list("pqrs") * 12
    )
    assert not read(frame.to_csv(index=False), group="who").warnings


@pytest.mark.parametrize("scale", [1, 0.137])
def test_words_that_could_name_identifiers_stay_among_word_counts(read, rng, scale):
    names = ["case", "index", "row", "sample", "id", "the", "of", "and", "but"]
    counts = pd.DataFrame(scale * rng.poisson([6, 2, 0.8, 3, 1, 9, 5, 4, 1], (N, 9)), columns=names)
    table = read(counts.assign(label=BASE.label, patient=np.arange(N) % 8 + 1).to_csv(index=False), group="patient")
    assert (table.feature_names, table.warnings) == (names, [])


@pytest.mark.parametrize("subjects", [np.arange(N) % 8, np.sort(RNG.integers(0, 9, N)), RNG.integers(500, 520, N)])
def test_numbered_subjects_do_not_pass_for_counts(read, rng, subjects):
    counts = pd.DataFrame(rng.poisson(3, (N, 9))).add_prefix("word").assign(label=BASE.label, subject=subjects)
    table = read(counts.to_csv(index=False))
    assert "subject" not in table.feature_names and len(set(table.groups)) == len(set(subjects))


def test_public_tables_raise_no_doubt(public_data):
    for name in ("pima", "ionosphere", "voting", "breast_cancer_wisconsin", "promoters", "sachs"):
        table = read_table(TableOptions(path=str(public_data / f"{name}.csv"), label="label"))
        # Pima has impossible zeros.
        assert len(table.warnings) == (name == "pima"), name
        # Two of ionosphere's rows agree in all 34 measurements.
        assert (table.groups is None) == (name != "ionosphere"), name
