"""An archive without its tables holds nothing of a single row, and reproduces once they are added."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array

import genvsdisc
from genvsdisc.study.audit.archive import copy_libraries, write_archive
from genvsdisc.study.audit.verification import compare_published

VALUES = (77123.4567, 4242.42421)
# It reads a file, lists the table under `depends`, and tells what it sees of the rows.
TELLING = """
from pathlib import Path
from genvsdisc import Fit, LinearRule

def fit(sample, penalty):
    weights = float(Path("sign.txt").read_text()) * (sample.X[sample.y == 1].mean(0) - sample.X[sample.y == 0].mean(0))
    return Fit(LinearRule(weights, 0.0), message=f"{sample.X.max()}", details={"largest": sample.X.max()})
"""
PROGRAM = """#!/bin/sh
for cell in "$1"/*/; do (echo 0; head -1 "$cell/x.csv" | tr , "\\n") > "$cell/coefficients.csv"; done
"""


def write_tables():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(40, 3)), columns=[*"abc"]).assign(y=["no", "yes"] * 20)
    rows = rows.assign(a=rows.a + 3 * (rows.y == "yes"), site=[*"uuvv"] * 10, dose=0.0)
    rows.insert(0, "id", [f"MARKER{i}x" for i in range(40)])
    rows.loc[3, "site"], rows.loc[5, "b"], rows.loc[7, "dose"] = "MARKERsite", *VALUES
    rows.to_csv("patients.csv", index=False)
    # Warnings name the far row, and quote the new category.
    rows[8:14].assign(c=[1e6, 0, 1, 0, 1, 0.5], site="MARKERnew").to_csv("later.csv", index=False)
    Path("cells").mkdir()
    mmwrite("cells/matrix.mtx", coo_array(rng.poisson(2, (4, 40))))
    Path("cells/features.tsv").write_text("".join(f"gene{j}\n" for j in range(4)))
    Path("cells/barcodes.tsv").write_text("".join(f"{name}\n" for name in rows.id))
    rows[["id", "y"]].to_csv("sheet.csv", index=False)


def leaks(folder):
    """The files that hold a marker, as text or as a number."""
    found = set()
    for path in (path for path in folder.rglob("*") if path.is_file() and "software" not in path.parts):
        content = pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
        if any(marker.encode() in content for marker in ("MARKER", *(str(value)[:8] for value in VALUES))):
            found.add(path.name)
    return found


def test_markers_stay_out_and_every_table_and_verdict_is_reproduced_and_compared(bench):
    write_tables()
    Path("telling.py").write_text(TELLING)
    Path("sign.txt").write_text("1")
    Path("fit.sh").write_text(PROGRAM)
    Path("fit.sh").chmod(0o755)
    tables = [{"path": "patients.csv", "label": "y", "test": "later.csv", "standardize": False}]
    tables.append({"path": "cells", "samples": "sheet.csv", "label": "y"})
    estimators = {"nb": {"method": "naive_bayes"}, "mine": {"method": "telling.fit", "depends": ["patients.csv"]}}
    study = {"table": tables, "train_size": 30, "seeds": 2, "seeds_per_job": 2}
    study["estimators"] = estimators | {"program": {"command": "./fit.sh"}}
    bench.run(study)
    assert leaks(Path("results/a")) >= {"heat_map.csv", "report.html", "verdict.json", "metrics.parquet"}
    plan = bench.plan(study)
    left_out = write_archive(plan, Path("paper.zip").absolute(), tables=False, pieces=False)
    shutil.unpack_archive("paper.zip")
    paper = Path("paper")
    assert not leaks(paper)
    files = [path for path in (paper / "published").rglob("*") if path.is_file()]
    assert {path.stem for path in files} <= {
        *("metrics", "summary", "comparisons", "findings", "ratios", "features", "verdict", "headline", "provenance"),
        *(
            "error",
            "paired_error",
            "other_metrics",
            "auc",
            "balanced_error",
            "log_loss",
            "across_tables",
            "table_means",
        ),
    }
    # With one value that is not zero, a mean would give it away.
    assert "mean_difference" not in pd.read_csv(paper / "published/a/patients/features.csv")
    assert len(genvsdisc.load(paper / "published/a").metrics) == 12

    assert {"sign.txt", "patients.csv", "matrix.mtx"} <= {Path(place).name for place in left_out}
    for place in left_out:
        (paper / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(Path().glob(f"cells/{Path(place).name}"), Path(place).name), paper / place)
    done = subprocess.run([sys.executable, paper / "reproduce.py", "--cores", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:] + done.stdout

    other = Path(shutil.copytree("results/a", "other/a"))
    assert not list(compare_published(plan, other.parent))
    verdict = json.loads((other / "cells/verdict.json").read_text())
    verdict["estimators"]["nb"]["error"] += 0.001
    (other / "cells/verdict.json").write_text(json.dumps(verdict))
    pd.read_parquet(path := other / "patients/summary.parquet").eval("se = se + 0.001").to_parquet(path)
    pd.read_csv(path := other / "cells/features.csv").eval("rank = 1").to_csv(path, index=False)
    pd.read_csv(path := other / "cells/metrics.csv").eval("error = error + 1e-9").to_csv(path, index=False)
    (other / "patients/roc.csv").unlink()
    altered = {"cells/verdict.json", "patients/summary.parquet", "cells/features.csv", "patients/roc.csv"}
    assert {line.split()[0].removeprefix("results/a/") for line in compare_published(plan, other.parent)} == altered


def test_opened_files_go_in_with_the_tables_unless_they_lie_outside_the_project(numbers, tmp_path_factory):
    (key := tmp_path_factory.mktemp("home") / "key").write_text("MARKER")
    Path("telling.py").write_text(f"{TELLING}\nopen({str(key)!r}).read()\n")
    Path("sign.txt").write_text("1")
    study = {
        "model": "isotropic",
        "p": 3,
        "s": 1,
        "n": 5,
        "seeds": 2,
        "estimators": {"mine": {"method": "telling.fit"}},
    }
    numbers.run(study)
    left_out = write_archive(numbers.plan(study), Path("all.zip").absolute(), tables=True, pieces=True)
    shutil.unpack_archive("all.zip")
    assert left_out == [str(key)]
    assert Path("all/project/sign.txt").read_text() == "1"
    assert not leaks(Path("all"))


@pytest.mark.parametrize("installer", ["pip", "conda"])
def test_a_library_from_a_folder_is_carried_and_not_looked_for_in_an_index(tmp_path, monkeypatch, installer):
    (about := tmp_path / "site/mylab-1.0.dist-info").mkdir(parents=True)
    files = {"METADATA": "Name: mylab\nVersion: 1.0\n", "direct_url.json": '{"dir_info": {}}', "INSTALLER": installer}
    for name, text in (files | {"RECORD": "mylab.py,,\n", "../mylab.py": ""}).items():
        (about / name).write_text(text)
    monkeypatch.syspath_prepend(about.parent)
    pins = copy_libraries(["mylab"], tmp_path / "software")
    assert (tmp_path / "software/mylab.py").exists() == ("mylab==1.0" not in pins) == (installer == "pip")
