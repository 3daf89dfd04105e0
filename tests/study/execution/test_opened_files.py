"""A fit counts only while the files that it read are unchanged, and trouble from outside is tried again."""

import sys
from pathlib import Path

import pytest

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan
from tests.in_process import run_here

METHOD = """
import os, shutil, subprocess, tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from genvsdisc import Fit, LinearRule
{top}

def fit(sample, penalty):
    {body}
    return Fit(LinearRule(np.ones(sample.p), 0.0), penalty=float(value))
"""
STUDY = {"model": "isotropic", "p": 3, "s": 1, "n": [5, 6], "seeds": 2, "estimators": {"mine": {"method": "mine.fit"}}}
READ = "value = Path('sign.txt').read_text()"
TIDY = "shutil.copy('sign.txt', folder := tempfile.mkdtemp()); shutil.rmtree(folder)"


def write_method(body, top="", name="mine.py"):
    Path(name).write_text(METHOD.format(top=top, body=body))


@pytest.mark.parametrize(
    ("body", "top"),
    [
        (READ, ""),
        ("value = np.loadtxt(Path(__file__).with_name('sign.txt'))", ""),
        ("pass", READ),
        (f"tempfile.NamedTemporaryFile(dir='.'); {READ}; {TIDY}", ""),
        ("value = ThreadPoolExecutor().submit(np.loadtxt, 'sign.txt').result()", ""),
    ],
)
def test_an_edit_to_an_opened_file_recomputes_and_a_revert_does_not(numbers, body, top):
    write_method(body, top)
    for value, due in ((1, 4), (2, 4), (1, 0)):
        Path("sign.txt").write_text(str(value))
        assert numbers.due(STUDY) == due
        assert set(numbers.run(STUDY).penalty) == {value}


def test_an_installed_method_is_watched_too(numbers):
    (site := Path("site-packages").absolute()).mkdir()
    sys.path.append(str(site))
    write_method(READ, name=site / "installed_method.py")
    study = STUDY | {"estimators": {"mine": {"method": "installed_method.fit"}}}
    for value in (1, 2):
        Path("sign.txt").write_text(str(value))
        assert set(numbers.run(study).penalty) == {value}


def test_a_file_that_was_absent_counts_once_it_appears(numbers):
    write_method(f"try: {READ}\n    except FileNotFoundError: value = 0")
    assert set(numbers.run(STUDY).penalty) == {0}
    assert numbers.due(STUDY) == 0
    Path("sign.txt").write_text("3")
    assert set(numbers.run(STUDY).penalty) == {3}


def test_a_metrics_file_recomputes_the_metric_alone(numbers):
    Path("cost.py").write_text(
        f"from pathlib import Path\ndef cost(fit, test, model):\n    {READ}\n    return int(value)"
    )
    study = STUDY | {"estimators": {"means": {"method": "thresholded_means", "penalty": 0}}, "metrics": ["cost.cost"]}
    for value, due in ((1, 4), (2, 0)):
        Path("sign.txt").write_text(str(value))
        assert numbers.due(study) == due
        assert set(numbers.run(study).cost) == {value}


def test_what_the_code_writes_itself_is_no_input(numbers):
    steps = [
        "Path('log').write_text(Path('log').read_text() + '.')",
        "folder = tempfile.TemporaryDirectory()",
        "subprocess.run('echo 7 > out', shell=True, cwd=folder.name)",
        "value = Path(folder.name, 'out').read_text()",
        "open('/proc/self/stat').read()",
    ]
    write_method("; ".join(steps))
    Path("log").touch()
    assert set(numbers.run(STUDY).penalty) == {7}
    assert numbers.plan(STUDY).studies["a"].up_to_date


def test_a_file_that_changes_during_the_run_stores_nothing(numbers):
    write_method(f"{READ}; subprocess.run('echo 2 > sign.txt', shell=True)")
    Path("sign.txt").write_text("1")
    with pytest.raises(InputError, match=r"sign\.txt changed"):
        numbers.run(STUDY)
    assert not list(Path().glob("results/store/fit/*/*/*.npz"))


def test_a_relative_path_is_followed_from_each_runs_own_folder(numbers, monkeypatch):
    write_method(READ)
    Path("sign.txt").write_text("1")
    numbers.run(STUDY, store=str(Path("store").absolute()))
    config = Path("config.yaml").absolute()
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path("sign.txt").write_text("2")
    run_here(make_plan(load_project([config])))
    assert set(numbers.table("metrics").penalty) == {2}


@pytest.mark.parametrize("seeds", [2, {"min": 5, "max": 10, "until": {"se": 1e-9}}])
def test_only_a_failure_from_outside_is_tried_again(numbers, seeds):
    failures = "if sample.n == 5 and os.path.exists('down'): raise ConnectionError\n    value = 1 / (int(sample.n) - 7)"
    write_method(failures + "; return Fit(LinearRule(sample.X[-1], 0.0))")
    study = STUDY | {"n": [5, 6, 7], "seeds": seeds}
    Path("down").touch()
    for _ in range(2):
        failed = numbers.run(study).query("status == 'failed'")
        assert set(failed.n) == {5, 7}
    assert 0 < numbers.due(study) <= sum(failed.n == 5)
    Path("down").unlink()
    assert set(numbers.run(study).query("status == 'failed'").n) == {7}
    assert numbers.plan(study).studies["a"].up_to_date
