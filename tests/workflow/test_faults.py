"""No finished work is lost, and no wrong number is published."""

import os
import resource
import signal
import time
import zipfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

# Counts its own calls, and stops at the fourth for as long as the file `hold` exists.
GATED = """
import os, time
from pathlib import Path
from genvsdisc.methods import thresholded_means

def fit(sample, penalty):
    calls = Path(os.environ.get("CALLS", "calls"))
    if Path("hold").exists() and calls.exists() and len(calls.read_text()) == 3:
        Path("waiting").write_text(str(os.getpid()))
        for _ in range(1200):
            if Path("hold").exists():
                time.sleep(0.1)
    with calls.open("a") as file:
        file.write(".")
    return thresholded_means.fit(sample, penalty)
"""


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def as_from_a_terminal():
    """A shell's background jobs, such as this suite may be, ignore Ctrl-C."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_gated(project, *command):
    """Start a run of the gated method, and return once it has finished three of its six cells."""
    (project.folder / "gated.py").write_text(GATED)
    (project.folder / "hold").touch()
    project.study["estimators"]["gen"]["method"] = "gated.fit"
    process = project.start(*command or ["snakemake"], "--cores", 1, preexec_fn=as_from_a_terminal)
    waiting = project.folder / "waiting"
    wait_until(lambda: waiting.exists() and waiting.read_text(), process)
    return process


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def test_a_killed_job_resumes_from_its_checkpoint(finished):
    expected = finished.numbers()
    finished.config["checkpoint_seconds"] = 0
    kill(start_gated(finished))
    (finished.folder / "hold").unlink()
    assert finished.rerun().fits == 3
    assert len((finished.folder / "calls").read_text()) == 6
    assert_frame_equal(finished.numbers(), expected)


def test_a_wall_time_limit_loses_no_finished_cell(finished):
    process = start_gated(finished)
    os.kill(int((finished.folder / "waiting").read_text()), signal.SIGTERM)
    text = process.communicate()[0]
    assert process.returncode
    assert "still holds an earlier run's files" in text
    assert sum(row["to_compute"] for row in finished.plan()) == 3


def test_ctrl_c_loses_no_finished_cell_and_shows_no_traceback(finished):
    process = start_gated(finished, "genvsdisc", "run")
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode
    assert sum(row["to_compute"] for row in finished.plan()) == 3


@pytest.mark.parametrize("moment", ["planning", "logs/*/generate/*.log"])
def test_ctrl_c_as_things_start_shows_no_traceback(new_project, moment):
    project = new_project()
    (project.folder / "slow.py").write_text(
        "import os, time\nfrom genvsdisc.methods.thresholded_means import fit\n"
        "os.makedirs('results/planning', exist_ok=True)\ntime.sleep(1)\n"
    )
    project.study["estimators"]["gen"]["method"] = "slow.fit"
    process = project.start("snakemake", "--cores", 1, preexec_fn=as_from_a_terminal)
    wait_until(lambda: any((project.folder / "results").glob(moment)), process)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[0]
    assert process.returncode


def test_kills_in_every_stage_end_in_the_right_numbers(finished, new_project):
    project = new_project()
    results = project.folder / "results"
    for moment in ("logs/*/generate/*.log", "store/generate/*/*/*", "store/fit/*/*/*", "store/evaluate/*/*/*"):
        process = project.start("snakemake", "--cores", 2, start_new_session=True)
        wait_until(lambda moment=moment: any(results.glob(moment)), process)
        kill(process)
    process = project.start("snakemake", "--cores", 2, start_new_session=True)
    wait_until(lambda: any(results.glob("tiny/.staging/*")), process)
    kill(process)
    assert not (results / "tiny/metrics.csv").exists()
    assert project.rerun().fits == 0
    assert project.cells("fit") == 12
    assert_frame_equal(project.numbers(), finished.numbers())


def test_a_full_disk_is_named_and_spoils_nothing(finished):
    before = finished.table()
    finished.study["n"] = [10, 20, 3000]
    finished.study["keep_samples"] = True

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    assert "the disk is full" in finished.run(ok=False, preexec_fn=limit_files).text
    assert not list(finished.store.rglob("*.partial"))
    assert_frame_equal(finished.table(), before)
    assert finished.rerun().fits == 6


def truncate(path):
    path.write_bytes(path.read_bytes()[:-200])


def alter_a_number(path):
    """Leaves a well-formed archive, so that only the checksum can tell."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["penalty.npy"] = members["penalty.npy"][:-8] + np.float64(9).tobytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("damage", [truncate, alter_a_number])
def test_damaged_cache_files_are_replaced(finished, damage):
    expected = finished.numbers()
    damaged = [
        min(finished.cache_files("fit")),
        *(p for p in finished.cache_files("evaluate") if b"fit_seconds.npy" in p.read_bytes()),
    ]
    for path in damaged:
        damage(path)
    assert "is damaged" in finished.command("verify", ok=False).text
    assert "a cache file is damaged" in finished.command("plan").text
    assert finished.rerun().fits == 6
    assert_frame_equal(finished.numbers(), expected)
    assert "no problems" in finished.command("verify").text


def test_deleted_or_edited_published_files_come_back(finished):
    results = finished.folder / "results"
    originals = {name: (results / name).read_bytes() for name in ("tiny/figures/error.png", "tiny/metrics.csv")}
    (results / "tiny/notes.txt").write_text("mine")
    (results / "tiny/figures/error.png").unlink()
    assert finished.rerun().fits == 0
    (results / "tiny/metrics.csv").write_text("edited")
    (results / "index.html").unlink()
    assert "ALTERED" in finished.command("explain", "results/tiny/metrics.csv", ok=False).text
    assert "metrics.csv" in finished.command("verify", "--cells", 1, ok=False).text
    assert finished.run("results/tiny/metrics.csv").fits == 0
    assert {name: (results / name).read_bytes() for name in originals} == originals
    assert (results / "index.html").exists()
    assert (results / "tiny/notes.txt").read_text() == "mine"
    assert (results / "tiny/metrics.edited.csv").read_text() == "edited"


def test_two_projects_at_once_compute_each_cell_once(finished, new_project):
    other = new_project()
    first = start_gated(finished)
    (other.folder / "gated.py").write_text(GATED)
    other.config = finished.config | {"store": str(finished.store)}
    other.environment["CALLS"] = str(finished.folder / "calls")
    second = other.start("snakemake", "--cores", 1)
    wait_until(lambda: any(other.folder.glob("results/logs/*/fit/*.log")), second)
    time.sleep(1)
    (finished.folder / "hold").unlink()
    for process in (first, second):
        text = process.communicate()[0]
        assert process.returncode == 0, text
    assert len((finished.folder / "calls").read_text()) == 6
    assert_frame_equal(other.table(), finished.table())


def test_two_runs_of_one_project_at_once_both_succeed(finished):
    first = start_gated(finished)
    second = finished.start("snakemake", "--cores", 1)
    wait_until(lambda: len(list(finished.folder.glob("results/logs/*/fit/tiny.gen.*.log"))) == 2, second)
    (finished.folder / "hold").unlink()
    for process in (first, second):
        text = process.communicate()[0]
        assert process.returncode == 0, text
    assert len((finished.folder / "calls").read_text()) == 6
    assert "Nothing to be done" in finished.run().text


def test_a_file_system_without_locks_or_symbolic_links_will_do(finished):
    (finished.folder / "libraries").mkdir()
    (finished.folder / "libraries/sitecustomize.py").write_text(
        "import errno, fcntl, os\n\ndef absent(*arguments, **options):\n    raise OSError(errno.ENOSYS, 'absent')\n\n"
        "fcntl.flock = fcntl.lockf = os.symlink = absent\n"
    )
    finished.study["seeds"] = 4
    finished.study["title"] = "Without locks"
    assert finished.run().fits == 4
    assert "Without locks" in (finished.folder / "results/index.html").read_text()


def test_code_edited_during_a_run_stores_nothing_under_the_old_key(finished):
    before = finished.table()
    process = start_gated(finished)
    (finished.folder / "gated.py").write_text(GATED.replace("fit(sample, penalty)\n", "fit(sample, type(penalty)())\n"))
    (finished.folder / "hold").unlink()
    assert "gated was edited during the run" in process.communicate()[0]
    assert finished.cells("fit") == 12
    assert_frame_equal(finished.table(), before)
    assert finished.rerun().fits == 6
    assert set(finished.table().query("estimator == 'gen'").penalty) == {0}


def test_a_model_with_its_own_randomness_is_caught(new_project):
    project = new_project()
    (project.folder / "loose.py").write_text(
        "import numpy as np\nfrom genvsdisc import Model\n\nclass Loose(Model):\n"
        "    def draw(self, label, rows, rng):\n        return np.random.normal(label, size=(rows, self.p))\n"
    )
    project.study["model"] = "loose.Loose"
    outcome = project.run(ok=False)
    assert "differs from the one first drawn" in outcome.text
    assert outcome.fits == 0
