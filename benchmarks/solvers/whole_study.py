"""The figure2_tuned study, as a whole command, against the same fits in a loop over adelie."""

import hashlib
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml

from benchmarks.solvers.logistic_problems import Problem
from benchmarks.solvers.measure import Row, Skipped, attempt, time_peer, timed
from benchmarks.solvers.peers import Peers
from genvsdisc.methods import logistic, thresholded_means
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.penalty import parse_penalty
from genvsdisc.solvers.logistic import logistic_path

ROOT = Path(__file__).parents[2]
STUDY = "figure2_tuned"
METHODS = {"logistic": logistic, "thresholded_means": thresholded_means}


class Recorder:
    """Stands in for ``logistic_path``, and notes what was asked.

    Cross-validation asks for a fold's path a block at a time. The blocks are joined, so that adelie gets one
    warm-started path, at the loosest residual that any block allowed.
    """

    def __init__(self) -> None:
        self.requests: dict[object, tuple[Problem, float]] = {}
        self.solving = self.recording = self.residual = 0.0

    def __call__(self, X: np.ndarray, y: np.ndarray, penalties: np.ndarray, tol: float, **options: object) -> object:
        seconds, path = timed(lambda: logistic_path(X, y, penalties, tol, **options))
        self.solving += seconds
        self.recording += timed(lambda: self.record(Problem(np.asfortranarray(X), y, penalties), tol, path))[0]
        return path

    def record(self, problem: Problem, tol: float, path: object) -> None:
        published = tol <= 1e-6
        key = len(self.requests) if published else hashlib.sha256(problem.X.T).digest()
        if published:
            self.residual = max(self.residual, problem.residual(path.coefs, path.intercepts))
        if key in self.requests:
            earlier, allowed = self.requests[key]
            problem, tol = replace(problem, penalties=np.r_[earlier.penalties, problem.penalties]), max(tol, allowed)
        self.requests[key] = problem, tol


def fit_one_seed(study: dict) -> None:
    sizes = range(study["n"]["from"], study["n"]["to"] + 1, study["n"]["step"])
    for s in study["s"]:
        for sample in draw_samples(Isotropic(study["p"], s), sizes, [0, s]):
            for estimator in study["estimators"].values():
                penalty = parse_penalty(estimator["penalty"]).resolved(sample.p, sample.n)
                METHODS[estimator["method"]].fit(sample, penalty)


def adelie_seconds(peers: Peers, problem: Problem, goal: float) -> float:
    with peers.job("adelie", "adelie_logistic.py", X=problem.X, y=problem.y, penalties=problem.penalties) as job:

        def residual() -> float:
            return problem.residual(job.output("coefs"), job.output("intercepts"))

        return time_peer(job.run, residual, 1e-9 if goal <= 1e-6 else 1e-5, goal, budget=0.004)


def run_command() -> tuple[float, float]:
    """CPU seconds of the command from an empty store, and of the fits within it."""
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "snakemake", STUDY, "--cores", "1", "--directory", folder]
        done = subprocess.run(
            [*command, "--configfile", ROOT / "config.yaml"], cwd=ROOT, capture_output=True, text=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode:
            raise Skipped(f"the workflow failed: {done.stderr[-300:]}")
        fits = pd.read_csv(Path(folder, "results", STUDY, "metrics.csv"))["fit_seconds"].sum()
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, float(fits)


def whole_command(peers: Peers) -> Row:
    study = yaml.safe_load((ROOT / "config.yaml").read_text())["studies"][STUDY]
    fit_one_seed(study)  # Compiles the kernels, if need be.
    recorder, seeds = Recorder(), study["seeds"]
    with mock.patch.object(logistic, "logistic_path", recorder):
        around = timed(lambda: fit_one_seed(study))[0] - recorder.solving - recorder.recording
    ours, fits = run_command()
    adelie = attempt(lambda: sum(adelie_seconds(peers, *request) for request in recorder.requests.values()))
    note = (
        f"fits are {fits / ours:.0%} of our command, and the rest is start-up, draws, scoring, tables and figures. "
        f"The loop is one seed's time multiplied by {seeds}, and makes no tables or figures. Folds are solved as "
        "loosely by adelie as by us; the residual shown is that of the published fits."
    )
    if isinstance(adelie, Skipped):
        return Row(ours, recorder.residual, {"adelie": adelie}, ["adelie"], 3, 6, note)
    note += (
        f" The loop spends {seeds * adelie:.1f} s in adelie, where our solver takes {seeds * recorder.solving:.1f} s,"
        f" and {seeds * around:.1f} s in our code for draws, folds and thresholded means."
    )
    return Row(ours, recorder.residual, {"adelie": seeds * (adelie + around)}, ["adelie"], 3, 6, note)


WORKLOADS = {f"{STUDY}, whole command": whole_command}
