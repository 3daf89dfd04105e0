"""Whole studies on a real Slurm of two nodes, in a network of its own; and what a scheduler is asked for."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

WITHOUT_ACCOUNTING = "--slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 1"
# At its fourth cell, once, each method has the scheduler end its job.
UNLUCKY = """
import os, subprocess, time
from pathlib import Path
from genvsdisc.methods import logistic, thresholded_means

def meet(fate, *command):
    calls = Path(fate)
    with calls.open("a") as file:
        file.write(".")
    if calls.read_text() == "....":
        subprocess.run([*command[:-1], command[-1].format(os.environ["SLURM_JOB_ID"])], check=True)
        time.sleep(300)

def cancelled(sample, penalty):
    meet("cancelled", "scancel", "{}")
    return thresholded_means.fit(sample, penalty)

def killed(sample, penalty):
    if not Path("killed").exists():
        Path("killed").touch()
        subprocess.run(["scancel", "--signal=KILL", "--full", os.environ["SLURM_JOB_ID"]], check=True)
        time.sleep(300)
    return thresholded_means.fit(sample, penalty)

def late(sample, penalty):
    meet("late", "scontrol", "update", "EndTime=now+2", "JobId={}")
    return logistic.fit(sample, penalty)
"""
# A scheduler that notes what it is asked for, and runs the job at once. A job's id is its outcome.
SUBMIT = """
echo "$1 $2 $3" >> asked
[ -e later.yaml ] && echo "studies: {tiny: {seeds: many}}" > later.yaml
bash "$4" >> jobs.log 2>&1 && echo success || echo failed
"""


def run_on_slurm(project, flags):
    """The scheduler's record of each job: its state, and its node."""
    if not all(map(shutil.which, ["slurmctld", "munged", "ip"])) or os.geteuid() != 0:
        pytest.skip("needs root, and Debian's slurm-wlm, munge and iproute2; .ci/run installs them")
    project.plan()
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as home:
        slurm = ["unshare", "--net", "--mount", Path(__file__).with_name("two_node_slurm.sh"), home]
        snakemake = [sys.executable, "-m", "snakemake", "--seconds-between-status-checks", "1", *flags.split()]
        done = subprocess.run(
            [*slurm, "timeout", "900", *snakemake], cwd=project.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return re.findall(r"JobState=(\w+).* NodeList=(\w+)", Path(home, "completed").read_text())


def run_on_mock(project, *flags, **options):
    """The outcome, and each job's rule, threads and megabytes."""
    (project.folder / "submit.sh").write_text(SUBMIT)
    submit = ["--cluster-generic-submit-cmd", "bash submit.sh {rule} {threads} {resources.mem_mb}"]
    submit += ["--cluster-generic-status-cmd", "echo"]
    cluster = ["--profile", "profiles/generic", "--seconds-between-status-checks", 1, *submit]
    outcome = project.call("snakemake", *cluster, *flags, **options)
    asked = map(str.split, (project.folder / "asked").read_text().splitlines())
    return outcome, [(rule, int(threads), int(megabytes)) for rule, threads, megabytes in asked]


def test_slurm_gives_the_local_numbers_though_one_job_is_cancelled_and_one_runs_out_of_time(finished, new_project):
    project = new_project("cluster")
    (project.folder / "unlucky.py").write_text(UNLUCKY)
    project.study["estimators"]["gen"]["method"] = "unlucky.cancelled"
    project.study["estimators"]["disc"]["method"] = "unlucky.late"
    jobs = run_on_slurm(project, f"--profile profiles/slurm --set-threads fit=2 {WITHOUT_ACCOUNTING}")
    assert sorted(state for state, _ in jobs) == ["CANCELLED", *["COMPLETED"] * 5, "TIMEOUT"]
    assert {node for _, node in jobs} == {"small", "large"}
    # Six cells each, and only the one in hand was begun twice.
    assert [len((project.folder / fate).read_text()) for fate in ("cancelled", "late")] == [7, 7]
    assert_frame_equal(project.numbers(), finished.numbers(), check_exact=True)


def test_the_generic_profile_fits_a_large_sample_on_small_nodes_though_a_job_is_killed_outright(new_project):
    project = new_project("cluster")
    project.study.update(p=20_000, n=[400], seeds=1)
    del project.study["estimators"]["disc"]
    (project.folder / "unlucky.py").write_text(UNLUCKY)
    project.study["estimators"]["gen"]["method"] = "unlucky.killed"
    jobs = run_on_slurm(project, "--profile profiles/generic --until fit")
    assert [state == "COMPLETED" for state, _ in jobs] == [True, False, True]
    assert project.cells("fit") == 1


def test_a_job_does_not_read_the_config_again_and_a_failure_keeps_the_published_files(finished):
    published = {path: path.read_bytes() for path in (finished.folder / "results/tiny").rglob("*.*")}
    (finished.folder / "later.yaml").write_text("studies: {tiny: {title: Another}}")
    finished.append(
        "report/publish.py", "\ndef write_study(*arguments, **options):\n    raise RuntimeError('out of ink')\n"
    )
    outcome, asked = run_on_mock(finished, "--retries", 1, "--configfile", "config.yaml", "later.yaml", ok=False)
    assert "Error: RuntimeError: out of ink" in outcome.text
    assert asked == [("aggregate", 1, 600), ("aggregate", 1, 1200)]
    assert {path: path.read_bytes() for path in published} == published


def test_a_packed_table_asks_for_as_much_memory_as_a_plain_one(new_project):
    text = ",".join(["label", *(f"x{j}" for j in range(400))]) + "\n"
    text += "".join(
        f"{'ab'[i % 2]}," + ",".join(str(int(i % 50 == j % 50)) for j in range(400)) + "\n" for i in range(900)
    )
    megabytes = []
    for name, content in (("plain.csv", text.encode()), ("packed.csv", gzip.compress(text.encode()))):
        project = new_project(name)
        (project.folder / name).write_bytes(content)
        study = {"table": {"path": name, "label": "label"}, "train_size": [20], "seeds": 2}
        project.config = {"studies": {"tiny": study | {"estimators": {"nb": {"method": "naive_bayes"}}}}}
        megabytes.append(run_on_mock(project, "--until", "generate")[1][0][2])
    assert megabytes[0] > 600 + 5 * 8 * 900 * 400 / 1e6
    assert megabytes[1] == pytest.approx(megabytes[0], abs=1)


def test_a_cluster_adds_seeds_round_by_round(new_project):
    project = new_project("cluster")
    close = {"method": "thresholded_means", "penalty": {"rate": 0.99}}
    project.study.update(n=[10], seeds={"min": 5, "max": 10, "until": {"se": 1e-6}}, bounds={"statements": []})
    project.study["estimators"]["disc"] = close
    jobs = run_on_slurm(project, f"--profile profiles/slurm {WITHOUT_ACCOUNTING}")
    assert [state for state, _ in jobs] == ["COMPLETED"] * (2 * 3 + 1)
    assert len(project.numbers()) == 20
