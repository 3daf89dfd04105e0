"""A user's own code is never stale, and one bad fit of it costs one row."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
METHOD = """
import numpy as np
from genvsdisc import Fit, LinearRule
{imports}

def fit(sample, penalty):
    return Fit(LinearRule(np.ones(sample.p), 0.0), penalty={value})
"""
BY_PATH = """
import importlib.util
spec = importlib.util.spec_from_file_location("anything", "lib/helper.py")
spec.loader.exec_module(helper := importlib.util.module_from_spec(spec))
"""
CALLER = """
from numba import njit
{callee}

@njit(cache=True)
def outer():
    return inner()
"""
UNRELIABLE = """
import ctypes, os, subprocess, sys, time
from pathlib import Path
import numpy as np
from genvsdisc import Fit, LinearRule

def fit(sample, penalty):
    weights, n = np.ones(sample.p), sample.n
    if n == 11:
        sys.exit(3)
    if n == 12:
        ctypes.string_at(0)
    if n == 13:
        os._exit(0)
    if n == 14 and Path("slow").exists():
        subprocess.run(["sleep", "1000"])
    if n == 15 and Path("down").exists():
        raise ConnectionError("the server is down")
    if n == 16:
        return Fit(LinearRule(weights, 0.0), weights * np.nan)
    if n == 17:
        weights *= 1e59
    return Fit(LinearRule(weights, np.zeros(1)), weights, details={"a:b": n, "vector": weights})
"""


def write(project, files):
    for name, text in files.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)


def due(project):
    (row,) = project.plan()
    return row["to_compute"], row["why"]


@pytest.fixture
def own(new_project):
    project = new_project()
    project.study.update(n=[10], seeds=1, estimators={"mine": {"method": "mine.fit"}})
    return project


def test_a_random_sequence_of_edits_kills_and_concurrent_runs_ends_as_fresh_runs_do():
    command = [sys.executable, ROOT / "benchmarks/edit_sequences.py", "--steps", "25", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_plan_names_a_file_that_was_loaded_by_its_path(own):
    write(own, {"mine.py": METHOD.format(imports=BY_PATH, value="helper.VALUE"), "lib/helper.py": "VALUE = 1"})
    own.run()
    helper = own.folder / "lib/helper.py"
    before = helper.stat()
    helper.write_text("VALUE = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert due(own) == (1, f"{helper} changed")
    assert own.run().fits == 1
    assert list(own.table().penalty) == [2]
    helper.write_text("VALUE = 1  # as it was")
    assert due(own) == (0, "publish only")


@pytest.mark.parametrize("callee", ["from callee import inner", "inner = __import__('callee').inner"])
def test_a_cached_numba_function_sees_an_edit_to_its_callee(own, callee, tmp_path):
    own.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "numba")
    write(own, {"mine.py": METHOD.format(imports="from caller import outer", value="outer()")})
    write(own, {"caller.py": CALLER.format(callee=callee)})
    for value in (1.0, 2.0):
        write(own, {"callee.py": f"from numba import njit\n@njit\ndef inner():\n    return {value}\n"})
        assert f"penalty: {value}" in own.command("debug").text
    assert len(list((tmp_path / "numba").rglob("*.nbi"))) == 2


def test_each_bad_fit_costs_one_row_and_can_be_made_again(own):
    write(own, {"mine.py": UNRELIABLE, "slow": "", "down": ""})
    own.study["n"] = list(range(10, 19))
    own.study["estimators"]["mine"]["timeout_seconds"] = 3
    assert own.run().fits == 9
    rows = own.table().set_index("n")
    causes = {11: "sys.exit(3)", 12: "crashed", 13: "exit code 0", 14: "timed out", 15: "is down", 16: "not finite"}
    assert list(rows.index[rows.status == "failed"]) == list(causes)
    assert all(cause in rows.message[n] for n, cause in causes.items())
    assert rows["detail_a:b"].dropna().to_dict() == {10: 10, 17: 17, 18: 18}
    assert "detail_vector" not in rows
    shown = own.command("debug", "tiny", "--estimator", "mine", "--n", 15, "--seed", 0, ok=False)
    assert 'raise ConnectionError("the server is down")' in shown.text

    for name in ("slow", "down"):
        (own.folder / name).unlink()
    assert own.rerun().fits == 1, "the one that met the server"
    assert due(own) == (0, "up to date")
    own.study["estimators"]["mine"]["timeout_seconds"] = 60
    assert due(own) == (5, "timeout_seconds was raised")
    own.study["estimators"]["mine"]["timeout_seconds"] = 3
    assert own.run("--config", "recompute=failed").fits == 5
    assert list(own.table().query("status == 'failed'").n) == [11, 12, 13, 16]


def test_messages_and_new_options_discard_no_fit_but_a_changed_default_does(finished):
    def fits_due():
        return {row["estimator"]: row["to_compute"] for row in finished.plan()}

    finished.edit("settings/errors.py", "Did you mean", "Perhaps")
    finished.edit("study/config/schema.py", "    keep_samples: bool", "    repeats: int = 3\n    keep_samples: bool")
    assert fits_due() == {"disc": 0, "gen": 0}
    finished.edit("methods/logistic.py", "tol: Tolerance = 1e-6", "tol: Tolerance = 1e-7")
    assert fits_due() == {"disc": 6, "gen": 0}
    finished.edit("core/penalty.py", "level: float = 0.05", "level: float = 0.1")
    assert fits_due() == {"disc": 6, "gen": 6}
