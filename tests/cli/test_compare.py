import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genvsdisc.cli.tables import compare
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.options import TableOptions

NAMES = ["=1+1", "<b>$x_{$</b>", "`touch touched`", "NA", "007"]


def test_every_table_option_is_a_flag():
    assert set(TableOptions.model_fields) - {"path"} <= set(inspect.signature(compare).parameters)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "'c' has only 1 row"),
        ({"classes": ["a"]}, "two or more"),
        ({"classes": ["a,b"], "train_size": ["4,40"]}, "train_size 40"),
        ({"classes": ["a", "b"], "network": 2}, "only 1 features"),
        ({"network": 1}, "--network: "),
        ({"repeats": 1}, "--repeats"),
        ({"metric": "acu"}, "--metric: .*Did you mean 'auc'"),
        ({"metric": "l2_error"}, "--metric: a table cannot"),
        ({"margin": 0.0}, "--margin"),
        ({"margin": float("nan")}, "--margin"),
        ({"classes": ["a,b"], "positive": "c"}, "no class 'c' for positive"),
        ({"encoding": "klingon"}, "--encoding: unknown"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(tmp_path, flags, message):
    (tmp_path / "t.csv").write_text("label,x\n" + "a,0.5\nb,1.5\nb,0.5\na,1\n" * 3 + "c,2\n")
    with pytest.raises(InputError, match=message):
        compare(str(tmp_path / "t.csv"), "label", tmp_path / "out", **flags)
    assert not (tmp_path / "out").exists()


def test_the_results_never_replace_the_table(tmp_path):
    with pytest.raises(InputError, match="overwrite"):
        compare(str(tmp_path / "features.csv"), "label", tmp_path)


def test_a_whole_run_finds_the_planted_gene_and_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    samples, labels = [f"{i:03}" for i in range(30)], np.array(["no", "{yes}"] * 15)
    genes = pd.DataFrame(rng.normal(size=(5, 30)), index=NAMES, columns=samples)
    genes.loc["007"] += 5 * (labels == "{yes}")
    genes.to_csv(tmp_path / "my $(genes) {x}.csv", sep=";", decimal=",")
    pd.DataFrame({"id": samples, "$(touch touched)": labels})[::-1].to_csv(tmp_path / "sheet.csv", index=False)
    flags = ["--samples", "sheet.csv", "--repeats", "4", "--network", "5", "--permutations", "19", "--cores", "1"]
    flags += ["--metric", "auc", "--positive", "NO", "--margin", "0.2"]
    program = Path(sys.executable).with_name("genvsdisc")
    command = [program, "compare", "my $(genes) {x}.csv", "--label", "$(touch touched)", "--out", "an out", *flags]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    out = tmp_path / "an out"
    verdict = json.loads((out / "verdict.json").read_text())
    assert run.stdout.startswith("Read 30 samples and 5 features") and verdict["sentence"] in run.stdout
    assert (verdict["winner"], verdict["classes"]) == (None, {"no": 15, "{yes}": 15})
    assert (verdict["metric"], verdict["margin"], verdict["threshold"]["positive"]) == ("auc", 0.2, "no")
    assert verdict["equivalent"] and [pair["rule"] for pair in verdict["pairs"]] == ["linear", "quadratic"]
    assert verdict["estimators"][verdict["best"]]["sensitivity"] > 0.9 and 0 < verdict["networks_differ"] <= 1
    assert set(pd.read_csv(out / "roc.csv")["estimator"]) == set(verdict["estimators"])
    features = pd.read_parquet(out / "features.parquet")
    assert set(features["feature"]) == set(NAMES)
    leading = features[features["rank"] == 1].drop_duplicates(["feature", "higher_in", "selection_frequency"])
    assert leading[["feature", "higher_in", "selection_frequency"]].values.tolist() == [["007", "{yes}", 1]]
    assert len(pd.read_csv(out / "edges.csv")) == 20
    assert not pd.read_csv(out / "features.csv")["feature"].str.startswith("=", na=False).any()
    assert NAMES[1] not in (out / "report.html").read_text()
    assert {"features.png", "network.png"} <= {path.name for path in (out / "figures").iterdir()}
    assert not list(tmp_path.rglob("touched"))

    # The rest is on the same run, moved along with its tables.
    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("an out", "my $(genes) {x}.csv", "sheet.csv"):
        (tmp_path / name).rename(moved / name)

    def call(*arguments):
        return subprocess.run([program, *arguments], cwd=moved, capture_output=True, text=True)

    plan = call("plan", "--json", "--configfile", "an out/compare.yaml", "--directory", "an out")
    assert {row["to_compute"] for row in json.loads(plan.stdout)} == {0}
    sheet, predict = (moved / "sheet.csv").read_text(), ["predict", "an out", "my $(genes) {x}.csv", "--out"]
    assert call(*predict, "sheet.csv").returncode
    assert (moved / "sheet.csv").read_text() == sheet
    assert call(*predict, "new.csv").returncode == 0
    (moved / "sheet.csv").write_text(sheet.replace("no", "{yes}", 1))
    assert "out of date" in call(*predict, "new.csv").stderr
