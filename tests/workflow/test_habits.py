"""What a Snakemake user expects of any workflow."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parents[2]
STAGES = {"generate", "fit", "evaluate", "aggregate"}
OWN_RULES = """

rule hello:
    output: "hello.txt"
    shell: "echo hello > {output}"

rule copy:
    input: "results/tiny/{name}"
    output: "copies/{name}"
    shell: "cp {input} {output}"

rule sketch:
    output: "results/{study}/figures/sketch.png"
    shell: "touch {output}"
"""
COPIED = ("summary.csv", "bounds.csv", "figures/error.png")


def add_rules(project):
    with (project.folder / "Snakefile").open("a") as file:
        file.write(OWN_RULES)


def summary(project, *flags, cores=1):
    rows = [line.split("\t") for line in project.run("--summary", *flags, cores=cores).text.splitlines()]
    return {row[0]: (row[2], row[-1]) for row in rows if len(row) == 6 and row[0] != "output_file"}


def edges(mermaid):
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", mermaid))
    return {(names.get(a, a), names.get(b, b)) for a, b in re.findall(r"(\w+) --> (\w+)", mermaid)}


def jobs(outcome):
    """The table of jobs that Snakemake prints."""
    table = outcome.text.partition("Job stats:")[2].partition("total")[0]
    return {name: int(count) for name, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def test_graphs_and_summary_show_every_stage_and_file_before_and_after_a_run(finished, new_project):
    fresh = new_project()
    drawn = edges((ROOT / "docs/snakemake.md").read_text())
    assert {("generate", "fit"), ("fit", "evaluate"), ("evaluate", "aggregate")} <= drawn
    for project in (fresh, finished):
        assert edges(project.run("--rulegraph", "mermaid-js").text) == drawn
        assert set(re.findall(r'label = "(\w+)', project.run("--dag").text)) >= STAGES
    before, after = summary(fresh, cores=7), summary(finished)
    assert not (fresh.folder / "results").exists()
    assert before.keys() <= after.keys()
    assert {rule for rule, _ in before.values()} >= STAGES
    assert before["results/tiny/metrics.csv"] == before["results/tiny/report.html"] == ("study_file", "update pending")
    assert {plan for _, plan in after.values()} == {"no update"}
    published = json.loads((finished.folder / "results/tiny/provenance.json").read_text())["published"]
    assert {f"results/tiny/{name}" for name in published} <= after.keys()

    manifests = [finished.folder / file for file, (rule, _) in after.items() if rule == "fit"]
    listed = {finished.folder / file for path in manifests for file in json.loads(path.read_text())["files"]}
    assert listed == finished.cache_files("fit")


def test_a_study_a_file_and_a_rule_of_ones_own_are_targets(new_project):
    project = new_project()
    add_rules(project)
    project.config["studies"]["other"] = project.study | {"seeds": 9}
    project.run("hello", "results/tiny/figures/sketch.png")
    assert (project.folder / "hello.txt").read_text() == "hello\n"
    assert not project.cache_files()
    figure = project.folder / "results/tiny/figures/paired_error.pdf"
    assert "\n36 fits to compute" in project.run("-n", "results").text
    for target in ("tiny", "results/tiny/", "results/tiny/metrics.csv", figure):
        outcome = project.run("-n", target)
        assert jobs(outcome).keys() >= STAGES
        assert "\n12 fits to compute" in outcome.text


def test_a_rule_that_reads_published_files_follows_them(finished):
    def run_and_compare():
        outcome = finished.run(*(f"copies/{name}" for name in COPIED))
        for name in COPIED:
            copy, original = finished.folder / "copies" / name, finished.folder / "results/tiny" / name
            assert copy.read_bytes() == original.read_bytes()
        return outcome

    add_rules(finished)
    assert not jobs(run_and_compare()).keys() & STAGES
    assert "Nothing to be done" in run_and_compare().text

    finished.study["seeds"] = 4
    assert run_and_compare().fits == 4
    assert set(pd.read_csv(finished.folder / "copies/summary.csv")["count"]) == {4}
    assert "Nothing to be done" in run_and_compare().text

    # The manifests stay, and are not believed, whatever else Snakemake goes by.
    min(finished.cache_files("fit")).unlink()
    due = jobs(finished.run("-n", "copies/summary.csv", "--rerun-triggers", "mtime"))
    assert due == {"fit": 1, "evaluate": 1, "aggregate": 1, "study_file": 1, "copy": 1}
    shutil.rmtree(finished.folder / ".snakemake")
    assert jobs(finished.run("-n", "copies/summary.csv")) == due

    # Published in one run, and read in the next.
    finished.study["seeds"] = 2
    finished.run("tiny")
    assert jobs(run_and_compare())["copy"] == 3


def test_coefficients_and_samples_are_files_that_a_rule_can_ask_for(finished):
    cell = "results/tiny/data/n=20,seed=1.parquet"
    assert finished.run("results/tiny/coefficients.parquet", cell).fits == 0
    terms = pd.read_parquet(finished.folder / "results/tiny/coefficients.parquet")
    means = pd.read_parquet(finished.folder / cell).groupby("label").mean()
    gap, own = means.loc[1] - means.loc[0], terms.query("estimator == 'gen' and n == 20 and seed == 1")
    expected = np.sign(gap) * np.maximum(gap.abs() - np.sqrt(np.log(12) / 20), 0)
    assert len(terms) == 12 * 12 and dict(zip(own.term, own.coefficient, strict=True)) == pytest.approx(
        expected.to_dict()
    )
    finished.study["seeds"] = 4
    assert jobs(finished.run("-n", "results/tiny/coefficients.parquet")).keys() >= {"fit", "export_coefficients"}
    assert "n = 10, 20" in finished.run("-n", "results/tiny/data/n=15.parquet", ok=False).text


def test_groups_are_refused(new_project):
    project = new_project()
    assert (
        "Error: --groups" in project.run("--groups", "fit=g", "evaluate=g", ok=False).text and not project.cache_files()
    )


def test_a_dry_run_of_another_config_costs_nothing(finished):
    assert "fit" in jobs(finished.run("-n", "--config", "seed=1"))
    assert "Nothing to be done" in finished.run().text


def test_cells_that_came_without_a_job_are_not_computed_again(finished):
    shutil.rmtree(finished.folder / "results/manifests")
    assert "Nothing to be done" in finished.run().text
    shutil.rmtree(finished.folder / "results/tiny")
    outcome = finished.rerun()
    assert (outcome.fits, outcome.evaluations) == (0, 0)
    assert len(finished.table()) == 12


def test_the_module_example_runs_and_follows_its_config(new_project):
    project = new_project()
    host = shutil.copytree(ROOT / "examples/module", project.folder / "examples/module")
    flags = ("--snakefile", host / "Snakefile", "--directory", host)
    assert "\n20 fits to compute" in project.run(*flags).text
    errors = pd.read_csv(host / "results/small/metrics.csv").groupby(["n", "estimator"]).error.mean().unstack()
    assert pd.read_csv(host / "results/best.txt", sep="\t").estimator.tolist() == errors.idxmin(axis=1).tolist()
    assert "Nothing to be done" in project.run(*flags).text
    assert "Current:    yes" in project.command("explain", host / "results/small/metrics.csv").text

    with (host / "Snakefile").open("a") as file:
        file.write("\nuse rule fit from genvsdisc as genvsdisc_fit with:\n    resources: mem_mb=1234\n")
    for forcing in (["--forcerun", "genvsdisc_fit"], ["--config", "recompute=fit"]):
        assert project.run(*flags, "-n", *forcing).text.count("\n20 fits to compute") == 1
    (host / "config.yaml").write_text((host / "config.yaml").read_text().replace("seeds: 5", "seeds: 6"))
    outcome = project.run(*flags, "-n")
    assert "\n4 fits to compute" in outcome.text
    assert "best" in jobs(outcome)


def test_another_snakefile_can_include_ours(finished):
    (finished.folder / "host.smk").write_text(
        'configfile: "config.yaml"\nconfig["studies"]["tiny"]["seeds"] = 5\ninclude: "Snakefile"\n'
        'rule all:\n    input: "results/tiny/metrics.csv"\n'
    )
    outcome = finished.run("-n", "--snakefile", "host.smk")
    assert "\n8 fits to compute" in outcome.text
    assert jobs(outcome).keys() == STAGES | {"study_file", "all"}


API = """
import gc
from pathlib import Path
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, ResourceSettings

threshold = gc.get_threshold()
with SnakemakeApi() as api:
    config = ConfigSettings(config={"studies": {"tiny": {"seeds": 2, "title": None}}})
    workflow = api.workflow(ResourceSettings(cores=1), config, snakefile=Path("Snakefile"))
    workflow.dag(DAGSettings(forcerun={"fit"})).execute_workflow()
assert gc.get_threshold() == threshold, "the caller's process was changed"
"""


def test_forcing_works_from_a_profile_and_from_the_api(finished):
    (finished.folder / "forcing").mkdir()
    (finished.folder / "forcing/config.yaml").write_text("forceall: true\n")
    assert "\n12 fits to compute, 0 cached" in finished.run("-n", "--profile", "forcing").text
    for flags in (["--force", "tiny"], ["--forcerun", "results/tiny/bounds.csv"], ["--forcerun", "aggregate"]):
        assert jobs(finished.run("-n", *flags)).keys() & STAGES == {"aggregate"}
    manifest = min(finished.folder.glob("results/manifests/fit/*")).relative_to(finished.folder)
    assert "--forcerun fit" in finished.run("--forcerun", manifest, ok=False).text

    before = finished.table().query("seed < 2").fit_seconds
    (finished.folder / "through_api.py").write_text(API)
    finished.call("through_api")
    assert len(finished.table()) == 8
    assert not set(before) & set(finished.table().fit_seconds)


def test_delete_all_output_removes_the_published_files_and_keeps_the_cells(finished):
    results, pieces = finished.folder / "results", finished.cache_files()
    (results / "tiny/notes.csv").write_text("mine")
    finished.run("--delete-all-output")
    left = {path.name for folder in ("tiny", "manifests") for path in (results / folder).rglob("*") if path.is_file()}
    assert left == {"notes.csv", ".published.json"}
    assert not (results / "index.html").exists()
    assert finished.cache_files() == pieces
    outcome = finished.run("-n")
    assert "\n0 fits to compute" in outcome.text
    assert "aggregate" in jobs(outcome)


def test_output_folders_are_targets_and_may_hold_braces(finished):
    add_rules(finished)
    finished.config["studies"] = {
        "spaced": finished.study | {"output": "my out"},
        "braced": finished.study | {"output": "a{b}"},
    }
    assert finished.run("braced", "my out/summary.csv").fits == 0
    assert "Nothing to be done" in finished.run().text
    finished.run("braced", "--report", "report.html")
    assert "error.png" in (finished.folder / "report.html").read_text()
    finished.config["studies"]["spaced"]["title"] = "Another"
    assert jobs(finished.run("-n", "my out/summary.csv")) == {"aggregate": 1, "study_file": 1}


@pytest.mark.parametrize("command", ["plan", "run -n"])
def test_run_and_plan_read_their_flags_alike(new_project, command):
    project = new_project()
    (project.folder / "more.yaml").write_text(yaml.safe_dump({"studies": {"tiny": {"n": [10, 20, 30]}}}))
    files = ["--configfile", "config.yaml", "more.yaml"]
    settings = ["--config", "studies={tiny: {seeds: 5}}", "seed=1", "--config", "studies={tiny: {s: [1, 2]}}"]
    assert "\n60 fits to compute" in project.command(*command.split(), *files, *settings, "tiny").text


def test_run_keeps_the_separator(new_project):
    assert "\n12 fits to compute" in new_project().command("run", "-n", "--quiet", "rules", "--", "tiny").text


def test_compare_uses_no_profile_unasked(tmp_path, monkeypatch):
    for name in ("default", "cluster"):
        (tmp_path / "profiles" / name).mkdir(parents=True)
        settings = {"executor": "cluster-generic", "cluster-generic-submit-cmd": "touch submitted; false", "jobs": 1}
        (tmp_path / "profiles" / name / "config.yaml").write_text(yaml.safe_dump(settings))
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "profiles/cluster")
    (tmp_path / "t.csv").write_text("a,b,y\n" + "".join(f"{i * 7 % 11},{i % 5 / 3},{i % 2}\n" for i in range(40)))
    flags = ["compare", "t.csv", "--label", "y", "--repeats", "2", "--train-size", "30", "--cores", "1"]

    def submits(*more):
        done = subprocess.run([sys.executable, "-m", "genvsdisc", *flags, *more], cwd=tmp_path, capture_output=True)
        return done.returncode, any(tmp_path.rglob("submitted"))

    assert submits("--out", "local") == (0, False)
    assert submits("--out", "remote", "--profile", "profiles/cluster") == (1, True)
