"""A seeded random sequence of edits, kills and concurrent runs, each held against a fresh run.

    python benchmarks/edit_sequences.py --steps 1000

After each step, each estimator's metrics must equal those of a run from an empty store, and the fits that were added
must be those that a ledger kept here has not seen. A fresh run covers every size and seed, so that it can serve again.
Jobs run without Snakemake and draw no figures, but for every 200th step and the last, whose published files are
compared. It works on a copy of the checkout, and needs a C compiler.
"""

import argparse
import gc
import io
import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections import Counter
from importlib import metadata
from itertools import product
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
import yaml
from pandas.testing import assert_frame_equal

ROOT = Path(__file__).parents[1]
FORK = multiprocessing.get_context("fork")
CHOICES = {
    "n": [(8,), (8, 12), (12, 16), (16, 8, 12)],
    "s": [(1,), (2,), (2, 1)],
    "seeds": [1, 2, 3],
    "penalty": [0.1, 0.2, 0.3],
    "label": ["gen", "means"],
    "order": ["ab", "ba"],
    "comment": range(5),
    "message": range(3),
    **dict.fromkeys(
        ["star", "namespace", "by_path", "extension", "model_helper", "table", "read", "model_read"], range(4)
    ),
    **dict.fromkeys(["package_method", "package_metric"], range(3)),
}
# What each study's data, and each estimator, should depend on. Nothing else may cause a fit.
DATA = {"simulated": ["model_helper", "model_read"], "table": ["table"]}
METHODS = {
    "built_in": ["penalty", "package_method"],
    "plain": ["star", "namespace", "order"],
    "compiled": ["by_path", "extension", "read"],
}
EVERYTHING = {"n": (8, 12, 16), "s": (1, 2), "seeds": 3, "checkpoint": 30}
STUDIES = {"simulated": ["built_in", "plain", "compiled"], "table": ["built_in", "compiled"]}

RULE = """
import numpy as np
from genvsdisc import Fit, LinearRule

def rule(sample, tilt):
    weights = sample.X[sample.y == 1].mean(0) - sample.X[sample.y == 0].mean(0) + tilt / 100
    return Fit(LinearRule(weights, 0.0), weights, penalty=tilt)
"""
PLAIN = """
from starred import *
from spread import far
from rule import rule

def fit(sample, penalty, steps):
    return rule(sample, part.VALUE + 4 * far.VALUE + 16 * next(iter(steps.values())))
"""
COMPILED = """
import sys
from pathlib import Path
sys.path.insert(0, str(Path(__file__).parent / "lib"))
import native, tucked
from rule import rule

def fit(sample, penalty):
    return rule(sample, tucked.VALUE + 4 * native.VALUE + 16 * int(Path("read.txt").read_text()))
"""
MODEL = """
from importlib import import_module
from pathlib import Path
import numpy as np
from genvsdisc.models.isotropic import Isotropic

class Model(Isotropic):
    def __init__(self, p, s):
        further = float(np.loadtxt(Path(__file__).with_name("model_read.txt"))) / 4
        super().__init__(p, s, distance=1 + import_module("model_helper").VALUE + further)
"""
EXTENSION = """
#include <Python.h>
static struct PyModuleDef native = {PyModuleDef_HEAD_INIT, "native", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_native(void) {
    PyObject *module = PyModule_Create(&native);
    PyModule_AddIntConstant(module, "VALUE", NUMBER);
    return module;
}
"""
METHOD_EDIT = """
_unedited = soft_threshold
def soft_threshold(values, threshold):
    return _unedited(values, threshold * (1 + {} / 4))
"""


def build_extension(number: int, folder: Path) -> bytes:
    include, built = sysconfig.get_path("include"), folder / "native.so"
    command = ["cc", "-shared", "-fPIC", f"-I{include}", f"-DNUMBER={number}", "-x", "c", "-", "-o", str(built)]
    subprocess.run(command, input=EXTENSION.encode(), check=True)
    return built.read_bytes()


def config(state: dict, methods: dict[str, list[str]]) -> dict:
    steps = {name: "ab".index(name) for name in state["order"]}
    written = {
        "built_in": {"method": "thresholded_means", "penalty": state["penalty"]},
        "plain": {"method": "plain.fit", "options": {"steps": steps}},
        "compiled": {"method": "compiled.fit"},
    }
    studies = {
        "simulated": {"model": "own_model.Model", "p": 4, "s": list(state["s"]), "n": list(state["n"])},
        "table": {"table": {"path": "table.csv", "label": "label"}, "train_size": list(state["n"])},
    }
    for name, chosen in methods.items():
        studies[name]["estimators"] = {f"{state['label']} {method}": dict(written[method]) for method in chosen}
        studies[name]["seeds"] = state["seeds"]
    return {"checkpoint_seconds": state.get("checkpoint", 0), "studies": {name: studies[name] for name in methods}}


def write_project(state: dict, folder: Path, extensions: list[bytes], methods: dict[str, list[str]]) -> None:
    values = np.random.default_rng(state["table"]).normal(size=(30, 3))
    table = pd.DataFrame(values, columns=[*"abc"]).assign(label=["no", "yes"] * 15)
    modules = {"starred/part": "star", "elsewhere/spread/far": "namespace", "lib/tucked": "by_path"}
    files = {
        f"{module}.py": f"VALUE = {state[key]}  # {state['comment']}\n"
        for module, key in (modules | {"model_helper": "model_helper"}).items()
    }
    files |= {"starred/__init__.py": "__all__ = ['part']\n", "spread/near.py": "", "rule.py": RULE}
    files |= {"plain.py": f"import sys\nsys.path.append('elsewhere')\n{PLAIN}", "compiled.py": COMPILED}
    files |= {"own_model.py": MODEL, "table.csv": table.to_csv(index=False)}
    files |= {f"{key}.txt": str(state[key]) for key in ("read", "model_read")}
    files["config.yaml"] = yaml.safe_dump(config(state, methods), sort_keys=False)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "native.so").write_bytes(extensions[state["extension"]])


def write_package(state: dict, package: Path, originals: dict[str, str]) -> None:
    edits = {
        "methods/thresholded_means.py": lambda text: text + METHOD_EDIT.format(state["package_method"]),
        "evaluation/scores.py": lambda text: text.replace(
            "estimate - truth", f"(estimate - truth) * {1 + state['package_metric']}"
        ),
        "settings/errors.py": lambda text: text.replace("Did you mean", f"Did you mean ({state['message']})"),
    }
    for name, edit in edits.items():
        original = originals.setdefault(name, (package / name).read_text())
        assert edit(original) != original, name
        (package / name).write_text(edit(original))


def run_jobs(folder: Path) -> None:
    """The body of a run: plan, do the jobs, and leave each study's metrics in the folder."""
    from genvsdisc.study.cache.store import Store
    from genvsdisc.study.config.loading import load_project
    from genvsdisc.study.execution.job import execute
    from genvsdisc.study.execution.run import describe, start
    from genvsdisc.study.planning.jobs import make_jobs
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.publishing.gather import find_sources, metrics_table

    os.setsid()
    os.chdir(folder)
    sys.stdout = io.StringIO()
    plan = make_plan(load_project([Path("config.yaml")]))
    start(plan, list(plan.studies.values()))
    for name, study in plan.studies.items():
        for job in make_jobs(study):
            if job.stage == "aggregate":
                sources = find_sources(list(job.tasks), Store(plan.project.store))
                table = metrics_table(sources, study.study, 3 if name == "table" else None)
                table.to_csv(partial := Path(f"{os.getpid()}.partial"), index=False)
                partial.replace(f"{name}.metrics.csv")
            elif job.due:
                finish(begin(execute, describe(job, plan)))


def begin(function, *arguments) -> multiprocessing.process.BaseProcess:
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def finish(*processes: multiprocessing.process.BaseProcess) -> None:
    for process in processes:
        process.join()
        assert process.exitcode == 0, "a run failed"


def numbers(path: Path, *, edited: bool = False) -> dict[str, pd.DataFrame]:
    """By method. A study that is published with the ``edited`` threshold rightly finds those fits no minimisers."""
    rows = pd.read_csv(path).drop(columns="fit_seconds")
    if edited:
        objected = (rows["status"] == "not_a_minimiser") & rows["estimator"].str.contains("built_in")
        rows = rows.assign(status=rows["status"].mask(objected, "ok"), message=rows["message"].mask(objected))
    assert set(rows["status"]) == {"ok"}, rows["message"]
    return {label.split()[1]: own.drop(columns="estimator") for label, own in rows.groupby("estimator")}


def compare(found: pd.DataFrame, fresh: pd.DataFrame, state: dict, where: str) -> None:
    asked = fresh["n"].isin(state["n"]) & (fresh["seed"] < state["seeds"])
    asked &= fresh["s"].isna() | fresh["s"].isin(state["s"])
    pair = (rows.dropna(axis=1, how="all").reset_index(drop=True) for rows in (found, fresh[asked]))
    assert_frame_equal(*pair, check_dtype=False, check_exact=True, obj=where)


def signature(state: dict, study: str, method: str) -> tuple:
    return study, method, *(state[key] for key in DATA[study] + METHODS[method])


def stored_fits(folder: Path, counted: dict[Path, int]) -> int:
    for path in set(folder.glob("results/store/fit/*/*/*.npz")) - counted.keys():
        with zipfile.ZipFile(path) as piece:
            counted[path] = sum(len(g["n"]) * len(g["seeds"]) for g in json.loads(piece.read("header.json"))["cells"])
    return sum(counted.values())


def fits_asked_for(state: dict) -> set[tuple]:
    return {
        (*signature(state, study, method), *cell)
        for study, methods in STUDIES.items()
        for method in methods
        for cell in product(state["s"] if study == "simulated" else [0], state["n"], range(state["seeds"]))
    } | {(*signature(state, "table", method), "all rows") for method in STUDIES["table"]}


def warm_up() -> None:
    """Load and fingerprint once what no step edits."""
    import genvsdisc.study.execution.compute
    import genvsdisc.study.execution.run
    import genvsdisc.study.publishing.gather
    import genvsdisc.study.stages.fitting
    import genvsdisc.tables.reading
    from genvsdisc.core.source_code import PACKAGE, closure
    from genvsdisc.study.cache.key import library_versions

    assert not {"genvsdisc.methods.thresholded_means", "genvsdisc.evaluation.scores"} & set(sys.modules)
    modules = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in PACKAGE.rglob("*.py")]
    library_versions(closure(modules).packages)
    installed = metadata.packages_distributions()
    metadata.packages_distributions = lambda: installed
    gc.freeze()
    assert genvsdisc.__file__.startswith(sys.path[0])


def main(steps: int, seed: int, scratch: Path) -> None:
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, scratch / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", scratch)
    sys.path.insert(0, str(scratch / "src"))
    os.environ |= {"PYTHONPATH": sys.path[0], "XDG_CACHE_HOME": str(scratch / "cache")}
    warm_up()
    extensions = [build_extension(number, scratch) for number in CHOICES["extension"]]
    chance, project, fresh = random.Random(seed), scratch / "project", scratch / "fresh"
    state = {key: values[0] for key, values in CHOICES.items()}
    originals, counted, ledger, expected, events = {}, {}, set(), {}, Counter()
    for step in range(1, steps + 1):
        key = chance.choice(list(CHOICES))
        state[key] = chance.choice([value for value in CHOICES[key] if value != state[key]])
        write_project(state, project, extensions, STUDIES)
        write_package(state, scratch / "src/genvsdisc", originals)
        event = chance.choices(["plain", "kill", "concurrent"], [6, 2, 2])[0]
        event, delay = "Snakemake" if step % 200 == 0 or step == steps else event, chance.uniform(0.05, 0.6)
        if event == "kill":
            (doomed := begin(run_jobs, project)).join(delay)
            if doomed.is_alive() and os.getpgid(doomed.pid) == doomed.pid:
                os.killpg(doomed.pid, signal.SIGKILL)
            else:
                event = "plain"
            doomed.join()
        if event == "Snakemake":
            command = [sys.executable, "-m", "genvsdisc", "run", "--cores", "1"]
            done = subprocess.run(command, cwd=project, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        else:
            finish(*[begin(run_jobs, project) for _ in range(2 if event == "concurrent" else 1)])
        events[event] += 1
        for name, methods in STUDIES.items():
            # The edited metric is one of simulations alone.
            keys = {m: (*signature(state, name, m), name == "simulated" and state["package_metric"]) for m in methods}
            if unknown := [method for method in methods if keys[method] not in expected]:
                shutil.rmtree(fresh, ignore_errors=True)
                write_project(state | EVERYTHING, fresh, extensions, {name: unknown})
                finish(begin(run_jobs, fresh))
                expected |= {keys[method]: rows for method, rows in numbers(fresh / f"{name}.metrics.csv").items()}
            if event == "Snakemake":
                found = numbers(project / f"results/{name}/metrics.csv", edited=state["package_method"] > 0)
            else:
                found = numbers(project / f"{name}.metrics.csv")
            for method in methods:
                compare(found[method], expected[keys[method]], state, f"{name}, {method}, at step {step}, after {key}")
        ledger |= fits_asked_for(state)
        made = stored_fits(project, counted)
        assert made == len(ledger), f"step {step}, after {key} ({event}): {made} fits for {len(ledger)}"
        if step % 50 == 0 or step == steps:
            print(f"{step} steps {dict(events)}, {made} fits: no difference and no needless fit.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.steps, options.seed, Path(folder))
