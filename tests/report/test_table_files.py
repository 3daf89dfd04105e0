import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

from genvsdisc.report.table_files import write_file, write_table
from genvsdisc.settings.errors import InputError

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\tx", '=A1&","', "-ve"]
PLAIN = ["+", "-", "+/-", "-1", "+2.5e-3", "a=b", "007", "α, β", 'say "x"', "two\nlines", "a;=1"]


@pytest.mark.parametrize(("texts", "prefix"), [(FORMULAS, "'"), (PLAIN, "")])
@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_text_is_never_a_formula_in_csv_and_is_exact_in_parquet(tmp_path, texts, prefix, kind):
    write_table(pd.DataFrame({texts[0]: pd.Series(texts, dtype=kind), "x": 1}), tmp_path, "t")
    read = pd.read_csv(tmp_path / "t.csv", dtype=str)
    assert read[prefix + texts[0]].tolist() == [prefix + text for text in texts]
    assert pd.read_parquet(tmp_path / "t.parquet")[texts[0]].tolist() == texts


def test_numbers_read_back_to_the_last_bit(tmp_path):
    rng = np.random.default_rng(0)
    values = [*(rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)), np.nan, np.inf, -np.inf]
    table = pd.DataFrame({"x": values, "n": 10**12 + 1})
    write_table(table, tmp_path, "t")
    pd.testing.assert_frame_equal(pyarrow.csv.read_csv(tmp_path / "t.csv").to_pandas(), table, check_exact=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table, check_exact=True)


def test_a_setting_of_mixed_types_becomes_text(tmp_path):
    write_table(pd.DataFrame({"rho": [0.5, "auto", None], "nothing": None}), tmp_path, "t")
    assert (tmp_path / "t.csv").read_text() == "rho,nothing\n0.5,\nauto,\n,\n"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("p.csv.gz", pd.read_csv),
        ("p.TSV", pd.read_table),
        ("p.tsv.xz", pd.read_table),
        ("p.xlsx", pd.read_excel),
        ("p.json", pd.read_json),
    ],
)
def test_a_file_has_the_format_that_its_name_says(tmp_path, name, read):
    write_file(table := pd.DataFrame({"who": ["ann", "bo"], "x": [0.25, 1 / 3]}), tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), table)


def test_a_format_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"p\.h5ad"):
        write_file(pd.DataFrame({"x": [1]}), tmp_path / "p.h5ad")
    assert not list(tmp_path.iterdir())
