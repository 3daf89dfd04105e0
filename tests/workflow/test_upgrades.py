"""What a release stored still opens, and can be adopted or handed over."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

from genvsdisc.study.cache.records import RecordReader
from genvsdisc.study.cache.store import CacheFile

# A project that commit 425f3c6 ran, less its figures and pages. It has a study of each model.
RELEASED = Path(__file__).parents[1] / "released/format-1.tar.xz"


@pytest.fixture
def released(new_project):
    project = new_project()
    with tarfile.open(RELEASED) as archive:
        archive.extractall(project.folder, filter="data")
    project.config = yaml.safe_load((project.folder / "config.yaml").read_text())
    return project


def due(project):
    return {(row["study"], row["estimator"]): row["to_compute"] for row in project.plan() if row["to_compute"]}


def test_a_released_folder_opens_and_every_draw_and_fit_is_the_same(released):
    pieces = [CacheFile(path) for path in released.cache_files()]
    assert len(pieces) == 44
    for piece in pieces:
        assert piece.intact
        assert set(RecordReader(piece).seed.tolist()) <= set(piece.cells)
    tuned = [reader for reader in map(RecordReader, pieces) if "detail_cv_loss" in reader.scalar_names]
    held_out = {
        round(penalty, 9): loss
        for reader in tuned
        for penalty, loss in zip(reader.column("penalty"), reader.column("detail_cv_loss"), strict=True)
    }
    assert "as it was published" in released.command("explain", "results/tiny/metrics.csv").text
    before = released.numbers()
    assert all("genvsdisc adopt" in row["why"] for row in released.plan())

    stored, cells = released.cache_files("fit"), released.cells("fit")
    released.command("clean")
    assert released.cache_files("fit") == stored, "clean spares what adopt can use"

    # A sample as large as the store compares every cell of every model.
    said = released.command("adopt", "--cells", 100, ok=False).text
    assert "Adopted 51 fits, of which 51 were recomputed" in said
    # The lasso's held-out loss and coefficients move within its tolerance. Which is named first depends on the keys.
    assert said.count("Not adopted") == said.count("Not adopted: tiny, 6 fits of disc") == 2
    assert due(released) == {("tiny", "mine"): 6, ("tiny", "disc"): 12}, "those, and the fits that had failed"
    assert released.run("tiny").fits == 18
    after, lasso, tie = released.numbers(), before["estimator"] == "disc", 24
    assert_frame_equal(after.loc[~lasso, before.columns], before[~lasso], rtol=1e-5)
    for row in before.index[lasso].drop(tie):
        # A residual within the solver's tolerance is worth a change of the penalty by as much, in either release.
        share = 2 * 1e-6 / before["penalty"][row]
        assert after["penalty"][row] == pytest.approx(before["penalty"][row], rel=1e-9)
        assert_frame_equal(after.loc[[row], before.columns], before.loc[[row]], rtol=share, atol=1e-6)
    # One cell's two best penalties tie, to 1e-6 in the held-out loss, and that release took the other.
    assert after["detail_cv_loss"][tie] == pytest.approx(held_out[round(before["penalty"][tie], 9)], abs=1e-4)
    record = json.loads((released.folder / "results/tiny/provenance.json").read_text())
    fits = [piece for piece in record["pieces"] if piece["kind"] == "fits"]
    assert sum(piece["cells"] for piece in fits if "adopted" in piece) == 18
    assert all(piece["cpu"] and piece["release"] for piece in fits if "adopted" not in piece)
    assert "adopted" in released.command("explain", "results/tiny/metrics.csv").text
    released.command("clean")
    assert released.cells("fit", stored) <= cells - 36, "the finished study's have gone"


def test_adoption_never_crosses_an_edit_to_own_code_or_a_changed_answer(released):
    with (released.folder / "mine.py").open("a") as file:
        file.write("\nHARMLESS = 1\n")
    released.edit("methods/moments.py", "    return values - ", "    return 1.001 * values - ")
    assert "Adopted 3 fits, of which 2 were recomputed" in released.command("adopt", "table", "--cells", 2).text
    outcome = released.command("adopt", "tiny", "--cells", 100, ok=False)
    assert "Not adopted: tiny, 6 fits of gen" in outcome.text
    rows = {row["estimator"]: row for row in released.plan() if row["study"] == "tiny"}
    assert {label: row["to_compute"] for label, row in rows.items()} == {"disc": 12, "gen": 12, "mine": 12}
    assert "adopt" not in rows["mine"]["why"]


def test_fits_that_select_nothing_are_not_adopted_onto_other_data(new_project):
    project = new_project()
    project.study["estimators"] = {"empty": {"method": "thresholded_means", "penalty": 100}}
    project.run()
    project.edit("models/sampling.py", "X[start : start + step] = chunk", "X[start : start + step] = -chunk")
    assert "the data that they came from would differ" in project.command("adopt", ok=False).text
    assert due(project) == {("tiny", "empty"): 6}


def test_an_archive_reruns_elsewhere_and_notices_other_numbers(new_project, tmp_path):
    project = new_project()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/helper.py").write_text("from genvsdisc.methods.thresholded_means import fit\n")
    (project.folder / "mine.py").write_text("import sys\nsys.path.insert(0, '../lib')\nfrom helper import fit\n")
    table = pd.DataFrame({"x": [i * i % 17 for i in range(40)], "z": [i % 7 for i in range(40)], "y": [*"ab"] * 20})
    table.to_csv(tmp_path / "private.csv", index=False)
    study = {"table": {"path": str(tmp_path / "private.csv"), "label": "y"}, "train_size": 20, "seeds": 2}
    project.config = {"studies": {"tiny": study | {"estimators": {"1e4": {"method": "mine.fit"}}}}}
    assert "First run tiny" in project.command("archive", "--out", "paper.zip", ok=False).text
    project.run()
    assert "--tables" in project.command("archive", "--out", "no.zip", "--pieces", ok=False).text
    project.command("archive", "--out", tmp_path / "paper.zip")
    project.command("archive", "--out", tmp_path / "whole.tar.gz", "--tables", "--pieces")
    stored = {piece.name for piece in project.cache_files()}
    for gone in (project.folder, tmp_path / "lib"):
        shutil.rmtree(gone)
    for name in ("paper.zip", "whole.tar.gz"):
        shutil.unpack_archive(tmp_path / name, tmp_path / "elsewhere")
    paper = tmp_path / "elsewhere/paper"
    assert {piece.name for piece in paper.with_name("whole").rglob("*.npz")} == stored | {"final_fits.npz"}
    assert not list(paper.rglob("*.npz"))

    def reproduce():
        done = subprocess.run([sys.executable, paper / "reproduce.py", "--cores", "1"], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert "private.csv is not in the archive" in reproduce()[1]
    (included,) = paper.with_name("whole").rglob("private.csv")
    (place := paper / included.relative_to(paper.with_name("whole"))).parent.mkdir(parents=True)
    shutil.copy(included, place)
    code, text = reproduce()
    assert code == 0, text
    assert "Reproduced" in text

    published = paper / "published/tiny/metrics.parquet"
    pd.read_parquet(published).eval("error = error + 0.001").to_parquet(published)
    command = [sys.executable, "-m", "genvsdisc", "verify", "--against", paper / "published"]
    environment = os.environ | {"PYTHONPATH": str(paper / "software")}
    done = subprocess.run(
        command, cwd=next(paper.glob("project/*/config.yaml")).parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode
    assert "metrics.parquet: in error" in done.stdout
