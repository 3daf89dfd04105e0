"""The published files, and the commands around them."""

import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import norm

ROOT = Path(__file__).parents[2]


def test_a_study_publishes_every_file_with_its_provenance(finished):
    folder = finished.folder / "results/tiny"
    for name in ("metrics", "summary", "comparisons", "bounds", "findings"):
        assert len(pd.read_parquet(folder / f"{name}.parquet")) == len(finished.table(name)) > 0
    record = json.loads((folder / "provenance.json").read_text())
    assert {"report.html", "figures/error.png", "figures/error.pdf"} <= set(record["published"])
    listed = {folder / name: sha for name, sha in record["published"].items()}
    listed |= {finished.store / piece["file"]: piece["sha256"] for piece in record["pieces"]}
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == sha for path, sha in listed.items())
    assert record["libraries"]["numpy"] == np.__version__
    assert record["config"]["studies"]["tiny"]["n"] == [10, 20]
    for path in finished.cache_files():
        with np.load(path, allow_pickle=False) as archive:
            assert json.loads(dict(archive)["header.json"])["format"] == 1


def test_provenance_names_the_commit_and_explain_knows_when_it_is_outdated(finished):
    (finished.folder / ".gitignore").write_text("*\n!Snakefile\n")
    for command in ("init", "add Snakefile", "-c user.name=test -c user.email=test@example.org commit -m first"):
        subprocess.run(["git", *command.split()], cwd=finished.folder, check=True, capture_output=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=finished.folder, text=True).strip()
    with (finished.folder / "Snakefile").open("a") as file:
        file.write("# changed\n")
    assert finished.run("--config", "recompute=aggregate").evaluations == 0
    text = finished.command("explain", "results/tiny/figures/error.png").text
    assert f"{commit}, with uncommitted changes" in text
    assert "Current:    yes" in text
    assert "6 cells (fits of gen)" in text
    finished.study["seeds"] = 4
    assert "Current:    NO" in finished.command("explain", "results/tiny/summary.csv").text


def test_an_exported_cell_reproduces_its_row_by_hand(finished):
    assert "Choose one with --n" in finished.command("export", ok=False).text
    finished.command("export", "tiny", "--n", 20, "--seed", 1, "--out", "cell")
    data = pd.read_csv(finished.folder / "cell/data.csv")
    fits, truth = (json.loads((finished.folder / f"cell/{name}.json").read_text()) for name in ("fits", "truth"))
    means = data.groupby("label").mean().to_numpy()
    gap = means[1] - means[0]
    weights = np.sign(gap) * np.maximum(np.abs(gap) - np.sqrt(np.log(12) / 20), 0)
    np.testing.assert_allclose(fits["gen"]["difference"], weights, atol=1e-12)
    margins = (np.array(truth["means"]) - means.mean(axis=0)) @ weights / np.linalg.norm(weights)
    row = finished.table().query("estimator == 'gen' and n == 20 and seed == 1").iloc[0]
    assert row.error == pytest.approx((norm.cdf(margins[0]) + norm.cdf(-margins[1])) / 2, abs=1e-12)
    assert row.l2_error == pytest.approx(np.linalg.norm(weights - truth["difference"]), abs=1e-12)


def test_an_override_is_remembered_and_must_be_repeated_to_export(finished):
    assert finished.run("--config", "seed=1").fits == 12
    assert "Current:    yes" in finished.command("explain", "results/tiny/metrics.csv").text
    assert "if it ran with --config" in finished.command("export", "--n", 10, ok=False).text
    finished.command("export", "--n", 10, "--config", "seed=1")
    assert "Removed 0 files" in finished.command("clean").text


def test_run_never_falls_back_on_the_shipped_studies(new_project, tmp_path):
    assert "genvsdisc init" in new_project().command("run", "-n", "-d", tmp_path, ok=False).text


def test_verify_finds_a_method_that_no_longer_gives_its_cached_numbers(finished):
    (finished.folder / "outside.py").write_text(
        "import subprocess\nfrom genvsdisc import Penalty\nfrom genvsdisc.methods import thresholded_means\n\n"
        "def fit(sample, penalty):\n"
        "    return thresholded_means.fit(sample, Penalty(value=float(subprocess.getoutput('cat level'))))\n"
    )
    (finished.folder / "level").write_text("0.1")
    finished.study["estimators"]["gen"] = {"method": "outside.fit"}
    finished.run()
    (finished.folder / "level").write_text("0.2")
    assert "recompute=fit" in finished.command("verify", ok=False).text
    finished.study["estimators"]["gen"]["depends"] = ["level"]
    assert finished.plan()[1]["why"].endswith("level changed")


def test_clean_removes_only_what_the_config_no_longer_reaches(finished):
    del finished.study["estimators"]["disc"]
    before = finished.cache_files()
    assert "Would remove 3 files" in finished.command("clean", "--dry-run").text
    assert finished.cache_files() == before
    finished.command("clean")
    assert finished.cells("fit") == 6
    assert [row["to_compute"] + row["to_evaluate"] for row in finished.plan()] == [0]


def test_snakemakes_report_shows_the_captioned_figures(finished):
    finished.run("--report", "report.html")
    page = (finished.folder / "report.html").read_text()
    caption = json.loads((finished.folder / "results/tiny/figures/captions.json").read_text())["error"]
    assert "error.png" in page
    assert " ".join(caption.split()[:3]) in page
    finished.study["seeds"] = 4
    assert "First run" in finished.run("--report", "report.html", ok=False).text


def test_lint_asks_only_for_conda_environments(finished):
    titles = set(re.findall(r"^ +\* (.*):$", finished.run("--lint", "text", ok=False).text, re.MULTILINE))
    assert titles == {"Specify a conda environment or container for each rule."}


def test_a_configfile_replaces_the_shipped_studies(new_project, tmp_path):
    project = new_project()
    (tmp_path / "other.yaml").write_text(yaml.safe_dump({"studies": {"other": project.study}}))
    text = project.run("-n", "--configfile", "../other.yaml", "--directory", tmp_path / "elsewhere").text
    assert "12 fits to compute" in text
    assert "tiny" not in text


def test_a_bad_config_or_target_gets_one_message(new_project):
    project = new_project()
    assert "Did you mean 'tiny'?" in project.run("tinny", ok=False).text
    project.study["estimators"]["gen"]["method"] = "thresholded_mean"
    lines = project.run(ok=False).text.splitlines()
    assert len(lines) <= 2
    assert "studies.tiny.estimators.gen.method" in lines[-1]
    assert not (project.folder / "results").exists()


def test_control_characters_in_a_label_never_reach_the_terminal(new_project):
    project = new_project()
    project.study["estimators"]["red\x1b[31m\r\n"] = project.study["estimators"].pop("gen")
    texts = [project.run("-n").text, project.command("plan").text]
    project.study["estimators"]["red\x1b[31m\r\n"]["penalty"] = "none"
    texts += [project.run(ok=False).text, project.command("plan", ok=False).text]
    assert all("red\\x1b[31m\\r" in text and "\x1b" not in text for text in texts)


def test_users_own_code_gets_the_same_caching(new_project):
    project = new_project()
    shutil.copytree(ROOT / "examples/own_code", project.folder, dirs_exist_ok=True)
    project.config = yaml.safe_load((project.folder / "config.yaml").read_text())
    (name,) = project.config["studies"]
    cells = len(project.study["n"]) * project.study["seeds"]
    assert project.run().fits == 3 * cells
    metrics = project.table(study=name)
    assert (metrics.status == "ok").all()
    assert (metrics.error_se > 0).all()
    assert metrics.query("n == n.max()").excess_error.between(-0.01, 0.1).all()
    with (project.folder / "my_methods.py").open("a") as file:
        file.write("EDITED = True\n")
    assert {row["estimator"]: row["to_compute"] for row in project.plan()} == {"means": 0, "medians": cells, "svm": 0}


def test_a_failing_method_gives_rows_and_one_that_always_fails_fails_the_run(finished):
    finished.study["estimators"]["gen"] = {
        "method": "sklearn.neighbors.KNeighborsClassifier",
        "options": {"n_neighbors": 25},
    }
    finished.study["estimators"]["disc"] = {"method": "sklearn.svm.SVC", "options": {"class_weight": {0: 1, 1: 5}}}
    assert len(re.findall("^tiny: .*3 .*failed", finished.run().text, re.MULTILINE)) == 1
    rows = finished.table().query("estimator == 'gen'")
    assert rows.groupby("n").status.unique().map(list).to_dict() == {10: ["failed"], 20: ["ok"]}
    assert rows.query("n == 10").message.str.contains("n_neighbors").all()
    assert rows.query("n == 20").error.between(0.15, 0.5).all()
    finished.study["n"] = [10]
    text = finished.run(ok=False).text
    assert re.search("'gen' failed on every cell.*n_neighbors", text)
    log = finished.folder / re.search(r"The traceback is in (\S+\.log)", text)[1]
    assert re.search("Traceback.*n_neighbors", log.read_text(), re.DOTALL)
    assert finished.table().n.max() == 20


def test_a_table_study_is_keyed_by_the_files_content(new_project):
    project, rng = new_project(), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 3)), columns=list("abc")).assign(label=["no", "yes"] * 20)
    table.to_csv(project.folder / "one.csv", index=False)
    estimators = {"nb": {"method": "naive_bayes"}}
    study = {"table": {"path": "one.csv", "label": "label"}, "train_size": [10], "seeds": 3, "estimators": estimators}
    project.config = {"studies": {"tiny": study}}
    # Three splits, and the fit to all rows.
    assert project.run().fits == 3 + 1
    assert "no problems" in project.command("verify").text
    project.command("export")
    assert pd.read_csv(project.folder / "export/data.csv").split.value_counts().to_dict() == {"test": 30, "train": 10}
    (project.folder / "one.csv").rename(project.folder / "two.csv")
    study["table"]["path"] = "two.csv"
    assert project.plan()[0]["to_compute"] == 0
    table.assign(a=-table.a).to_csv(project.folder / "two.csv", index=False)
    assert project.plan()[0]["why"].endswith("two.csv changed")


def test_another_copy_of_the_package_does_not_publish_in_a_checkout_whose_code_differs(finished, checkout):
    finished.environment["PYTHONPATH"] = str(checkout / "src")
    assert {row["why"] for row in finished.plan()} == {"up to date"}
    finished.edit("methods/moments.py", "    return values - ", "    return 2 * values - ")
    assert finished.run().fits == 12, "snakemake runs the checkout's code"
    published = finished.table()
    for command in (["run", "--cores", 1], ["verify"], ["clean"]):
        assert str(finished.folder / "src/genvsdisc") in finished.command(*command, ok=False).text
    assert finished.table().equals(published)
