"""A method that is another program."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from numpy.testing import assert_allclose

from genvsdisc.core.own_code import passing_imports
from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.verification import RecomputingReader
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.execution.compute import Runner
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.planning.tasks import Planner

GLMNET = Path(__file__).parents[3] / "examples/glmnet/glmnet.R"
SIMULATION = {"model": "isotropic", "p": 3, "s": 2, "n": [6, 9], "seeds": 3}
TABLE = {"table": {"path": "sklearn:iris", "label": "species"}, "train_size": [30], "seeds": 2}
# The nearest class mean. It logs each call, and on samples of 18 rows does what the option `trouble` says.
SCRIPT = """
import csv, os, subprocess, sys, time
batch = sys.argv[-1]
cells = list(csv.DictReader(open(f"{batch}/cells.csv")))
print(len(cells), *sys.argv[1:-1], file=open("calls", "a"), flush=True)
for cell in cells:
    path = lambda name: f"{batch}/{cell['cell']}/{name}.csv"
    read = lambda name: [list(map(float, line)) for line in csv.reader(open(path(name)))]
    rows = [[x for x, y in zip(read("x"), read("y")) if y == [k]] for k in range(int(cell["classes"]))]
    means = [[sum(column) / len(column) for column in zip(*own)] for own in rows]
    lines = [[-sum(m * m for m in mean) / 2 for mean in means], *zip(*means)]
    name = "decisions" if os.path.exists(path("test")) else "coefficients"
    if name == "decisions":
        lines = [[sum(a * b for a, b in zip([1, *x], w)) for w in zip(*lines)] for x in read("test")]
    lines = [[line[1] - line[0]] if len(line) == 2 else line for line in lines]
    if len(read("y")) == 18:
        exec(cell.get("trouble", ""))
    with open(path(name), "w") as file:
        csv.writer(file).writerows(lines)
"""
COMMAND = [sys.executable, "-SE", "fit.py"]


@pytest.fixture
def fits(tmp_path, monkeypatch):
    """The cells of each estimator, by its label and then by (n, seed)."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.py").write_text(SCRIPT)

    def fits(study, **estimators):
        found, planned = {}, tasks(study, **estimators)
        with Runner(RecomputingReader(Store(tmp_path / "store")), Guard(task.recipe for task in planned)) as runner:
            for task in planned:
                runner.foresee(task.recipe, task.cells)
                found[task.estimator.label] = {
                    (cell.n, seed): cell.records[0] | {"conditions": cell.conditions}
                    for seed, sizes in task.cells.items()
                    for cell in runner.cells(task.recipe, seed, sorted(sizes))
                }
        return found

    return fits


def tasks(study, **estimators):
    Path("config.yaml").write_text(yaml.safe_dump({"studies": {"a": study | {"estimators": estimators}}}))
    with passing_imports():
        planned = Planner(0).tasks(load_project([Path("config.yaml")]).studies["a"])
    return [task for task in planned if task.kind == "fits" and len(task.cells) > 1]


def calls():
    return Path("calls").read_text().splitlines()


def test_one_call_fits_all_cells_and_no_shell_reads_its_words(fits):
    command = f"{sys.executable} -SE fit.py $HOME ; touch made > '* x'"
    found = fits(SIMULATION, theirs={"command": command}, ours={"method": "thresholded_means", "penalty": 0})
    assert calls() == ["6 $HOME ; touch made > * x"] and not Path("made").exists()
    for cell, ours in found["ours"].items():
        assert_allclose(found["theirs"][cell]["rule_weights"], ours["rule_weights"], rtol=1e-12)
        assert found["theirs"][cell]["rule_intercept"] == pytest.approx(ours["rule_intercept"], abs=1e-12)


def test_decisions_on_a_table_equal_those_of_the_coefficients(fits):
    found = fits(TABLE, weights={"command": COMMAND}, scores={"command": COMMAND, "returns": "decisions"})
    for cell, record in found["weights"].items():
        assert record["decision"].shape == (120, 3)
        assert_allclose(found["scores"][cell]["decision"], record["decision"], atol=1e-12)


def test_decisions_in_a_simulation_are_those_on_its_test_rows(fits):
    Path("opaque.py").write_text(
        "from types import SimpleNamespace\nfrom genvsdisc import Fit\ndef fit(sample, penalty):\n"
        "    a, b = (sample.X[sample.y == k].mean(axis=0) for k in (0, 1))\n"
        "    return Fit(SimpleNamespace(decision=lambda X: (X - (a + b) / 2) @ (b - a)))\n"
    )
    with passing_imports():
        sys.path.append(str(Path.cwd()))
        study = SIMULATION | {"seeds": 2, "refit": True}
        found = fits(study, theirs={"command": COMMAND, "returns": "decisions"}, ours={"method": "opaque.fit"})
    for cell, ours in found["ours"].items():
        assert_allclose(found["theirs"][cell]["decision"], ours["decision"], rtol=1e-4, atol=1e-4)


HANG = "print(subprocess.Popen(['sleep', '60']).pid, file=open('children', 'a'), flush=True); time.sleep(60)"


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("raise ValueError('too wide')", "ended with the exit code 1: Traceback"),
        ("os.abort()", "crashed (Abort"),
        ("sys.exit(0)", "wrote no coefficients.csv"),
        ("open(path(name), 'w').write('1\\n2\\n3\\n0.'); os.abort()", "crashed"),
        ("import atexit; atexit.register(os._exit, 3)", "exit code 3"),
        ("lines.pop()", "has 3 lines of 1 numbers, and should have 4 of 1"),
        ("lines[0] = ['NA']", "cannot be read"),
        ("open(path('error')[:-3] + 'txt', 'w').write('no\\nluck')", "reported: no luck"),
        (HANG, "timed out"),
    ],
)
def test_trouble_in_some_cells_fails_those_alone(fits, trouble, message):
    study, patience = SIMULATION | {"seeds": 2}, {"timeout_seconds": 1} if trouble == HANG else {}
    found = fits(study, bad={"command": COMMAND, "options": {"trouble": trouble}} | patience, good={"command": COMMAND})
    for (n, seed), record in found["bad"].items():
        if n == 9:
            assert record["status"] == "failed" and message in record["message"]
            assert record["conditions"].timeout == patience.get("timeout_seconds")
        else:
            assert np.array_equal(record["rule_weights"], found["good"][n, seed]["rule_weights"])
    for pid in map(int, Path("children").read_text().split() if patience else ()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_what_says_nothing_of_the_method_is_not_stored_as_its_failure(fits):
    with pytest.raises(InputError, match="cannot start 'no-such-program'"):
        fits(SIMULATION, a={"command": "no-such-program"})
    with pytest.raises(InputError, match="was killed"):
        fits(SIMULATION, a={"command": COMMAND, "options": {"trouble": "os.kill(os.getpid(), 9)"}})


def test_the_key_holds_the_command_its_script_and_what_it_depends_on(fits):
    def key(**written):
        return tasks(SIMULATION, a={"command": COMMAND, "depends": ["helper"]} | written)[0].recipe.key

    Path("helper").write_text("1")
    keys = [key(), key(command=[*COMMAND, "-v"]), key(returns="decisions"), key(penalty=0.1)]
    assert key(timeout_seconds=5) == keys[0]
    for name in ("helper", "fit.py"):
        Path(name).write_text("2")
        keys.append(key())
    assert len(set(keys)) == 6


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"command": "a", "method": "lda"}, "Remove one"),
        ({}, "method: this key is missing"),
        ({"command": "a 'b"}, "cannot be split"),
        ({"command": "a", "penalty": "oracle"}, "oracle needs the truth"),
        ({"command": "a", "options": {"seed": 1}}, "has this column already"),
        ({"command": "a", "options": {"folds": "n / 2"}}, "has this column already"),
    ],
)
def test_a_wrong_command_is_refused_with_its_line(fits, written, message):
    with pytest.raises(InputError, match=f"config.yaml, line .*{message}"):
        tasks(SIMULATION, a=written)


@pytest.mark.parametrize("classes", [2, 3])
def test_glmnet_agrees_with_our_logistic_regression(fits, classes):
    asking = ["Rscript", "-e", "stopifnot(nzchar(system.file(package = 'glmnet')))"]
    if not shutil.which("Rscript") or subprocess.run(asking, capture_output=True).returncode:
        pytest.skip("R's glmnet is not installed")
    shared = {"penalty": {"rate": 0.25}, "options": {"l1_ratio": 1 if classes == 2 else 0.5}}
    study = SIMULATION | {"p": 30, "s": 4, "n": [12, 40], "params": {"classes": classes}}
    found = fits(study, ours=shared | {"method": "logistic"}, theirs=shared | {"command": ["Rscript", str(GLMNET)]})
    for cell, ours in found["ours"].items():
        theirs = found["theirs"][cell]
        assert theirs["penalty"] == pytest.approx(ours["penalty"]) and np.count_nonzero(ours["difference"]) > 2
        assert_allclose(theirs["difference"], ours["difference"], atol=1e-4)
        assert_allclose(
            *(np.diff(np.append(f["rule_intercept"], [0] * (classes == 2))) for f in (ours, theirs)), atol=1e-4
        )
