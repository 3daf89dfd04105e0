"""Projects that run through real Snakemake, each on its own copy of the checkout so that tests may edit code."""

import compileall
import copy
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parents[2]
TINY = {
    "model": "isotropic",
    "p": 12,
    "s": [2],
    "n": [10, 20],
    "seeds": 3,
    "estimators": {
        "gen": {"method": "thresholded_means", "penalty": {"rate": 1}},
        "disc": {"method": "logistic", "penalty": {"rate": 0.25}},
    },
}

# Importing Snakemake takes longer than most runs here, so they are forked from one process that has done only that.
WARM = multiprocessing.get_context("forkserver")
WARM.set_forkserver_preload(["snakemake.cli", "snakemake.report"])
AS_PYTHON_DASH_M = """
import os, runpy, sys
os.chdir(folder)
os.environ.clear()
os.environ.update(environment)
sys.path[:0] = [folder, *environment["PYTHONPATH"].split(os.pathsep)]
sys.argv = [module, *arguments]
os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 1)
os.dup2(1, 2)
assert "genvsdisc" not in sys.modules
runpy.run_module(module, run_name="__main__", alter_sys=True)
"""


@dataclass
class Outcome:
    """What a command printed, and the cells that it added to the store, counted from the files."""

    code: int
    text: str
    fits: int = 0
    evaluations: int = 0


@dataclass
class Project:
    folder: Path
    config: dict = field(default_factory=lambda: {"studies": {"tiny": copy.deepcopy(TINY)}})
    environment: dict = field(default_factory=dict)

    @property
    def study(self):
        return next(iter(self.config["studies"].values()))

    @property
    def store(self):
        return self.folder / self.config.get("store", "results/store")

    def prepare(self):
        """Write the config, and give the environment of a command."""
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        path = os.pathsep.join([str(self.folder / "src"), str(self.folder / "libraries")])
        return os.environ | {"PYTHONPATH": path} | self.environment

    def start(self, module, *arguments, **options):
        return subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=self.prepare(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def forked(self, module, *arguments):
        with tempfile.NamedTemporaryFile("r") as log:
            given = {"folder": str(self.folder), "environment": self.prepare(), "arguments": [*map(str, arguments)]}
            process = WARM.Process(target=exec, args=(AS_PYTHON_DASH_M, given | {"module": module, "log": log.name}))
            process.start()
            process.join(600)
            code, text = process.exitcode, log.read()
            process.kill()
        assert code is not None, f"timed out:\n{text}"
        return code, text

    def call(self, module, *arguments, ok=True, **options):
        before = self.cache_files()
        if options or module not in ("snakemake", "genvsdisc"):
            process = self.start(module, *arguments, **options)
            text, code = process.communicate(timeout=600)[0], process.returncode
        else:
            code, text = self.forked(module, *arguments)
        assert (code == 0) == ok, text
        new = self.cache_files() - before
        return Outcome(code, text, self.cells("fit", new), self.cells("evaluate", new))

    def run(self, *arguments, cores=1, **options):
        return self.call("snakemake", *arguments, "--cores", cores, **options)

    def command(self, *arguments, **options):
        return self.call("genvsdisc", *arguments, **options)

    def plan(self):
        return json.loads(self.command("plan", "--json").text)

    def rerun(self, **options):
        """Run, and hold both forecasts to what then happened."""
        forecast = sum(row["to_compute"] for row in self.plan())
        outcome = self.run(**options)
        assert outcome.fits == forecast, outcome.text
        assert not forecast or f"\n{forecast} fits to compute" in outcome.text
        return outcome

    def cache_files(self, stage="*"):
        return set(self.store.glob(f"{stage}/*/*/*.npz"))

    def cells(self, stage, pieces=None):
        total = 0
        for path in self.cache_files(stage) if pieces is None else pieces & self.cache_files(stage):
            with zipfile.ZipFile(path) as archive:
                total += sum(len(g["n"]) * len(g["seeds"]) for g in json.loads(archive.read("header.json"))["cells"])
        return total

    def table(self, name="metrics", study="tiny"):
        return pd.read_csv(self.folder / "results" / study / f"{name}.csv")

    def numbers(self, study="tiny"):
        return self.table("metrics", study).drop(columns="fit_seconds")

    def edit(self, module, old, new):
        path = self.folder / "src/genvsdisc" / module
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def append(self, module, text):
        with (self.folder / "src/genvsdisc" / module).open("a") as file:
            file.write(text)


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    # Copies keep their times, so no job of any project compiles a module that a test did not edit.
    compileall.compile_dir(folder / "src", quiet=1)
    return folder


@pytest.fixture(scope="session")
def finished_once(checkout, tmp_path_factory):
    project = Project(shutil.copytree(checkout, tmp_path_factory.mktemp("finished") / "project"))
    assert project.run().fits == 12
    return project


@pytest.fixture
def new_project(checkout, tmp_path):
    """Makes projects that have not run yet."""
    return lambda name="a project": Project(shutil.copytree(checkout, tmp_path / name))


@pytest.fixture
def finished(finished_once, tmp_path):
    """The tiny study after one run: 2 sizes, 3 seeds and 2 estimators."""
    return Project(shutil.copytree(finished_once.folder, tmp_path / "a finished project"))
