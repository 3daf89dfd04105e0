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
import yaml

from benchmarks.solvers.logistic_problems import Problem
from benchmarks.solvers.measure import RESIDUAL, Row, Skipped, time_ours, time_peer, timed
from benchmarks.solvers.peers import Peers
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.methods import logistic, thresholded_means
from genvsdisc.methods.tuning import tune
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.solvers.logistic.solver import logistic_path

ROOT = Path(__file__).parents[2]
STUDY = "figure2_tuned"
FOLDS = 5
METHODS = {"logistic": logistic, "thresholded_means": thresholded_means}


class Recorder:
    """Stands in for ``logistic_path``, and notes what was asked.

    Cross-validation asks for a fold's path a block at a time. The blocks are joined, so that adelie gets one
    warm-started path, at the loosest residual that any block allowed.
    """

    def __init__(self) -> None:
        self.requests: dict[object, tuple[Problem, float]] = {}
        self.residual = 0.0

    def __call__(self, X: np.ndarray, y: np.ndarray, penalties: np.ndarray, tol: float, **options: object) -> object:
        path = logistic_path(X, y, penalties, tol, **options)
        problem = Problem(np.asfortranarray(X), y, penalties)
        key = len(self.requests) if tol <= RESIDUAL else hashlib.sha256(problem.X.T).digest()
        if tol <= RESIDUAL:
            self.residual = max(self.residual, problem.residual(path.coefs, path.intercepts))
        if key in self.requests:
            earlier, allowed = self.requests[key]
            problem, tol = replace(problem, penalties=np.r_[earlier.penalties, problem.penalties]), max(tol, allowed)
        self.requests[key] = problem, tol
        return path


class Stopwatch:
    """Stands in for ``logistic_path``, and adds up its time."""

    seconds = 0.0

    def __call__(self, *arguments: object, **options: object) -> object:
        seconds, path = timed(lambda: logistic_path(*arguments, **options))
        self.seconds += seconds
        return path


def tune_fold_by_fold(*arguments: object, **options: object) -> object:
    """Stands in for ``tune``, so that each fold is a matrix and a path of its own, as a loop would have it."""
    return tune(*arguments, **options | {"all_folds": None})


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

        return time_peer(job.run, residual, 1e-9 if goal <= RESIDUAL else 1e-5, goal, budget=0.004)


def run_command() -> float:
    """CPU seconds of the command and its jobs, from an empty store."""
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "snakemake", STUDY, "--cores", "1", "--directory", folder]
        done = subprocess.run(
            [*command, "--configfile", ROOT / "config.yaml"], cwd=ROOT, capture_output=True, text=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode:
            raise Skipped(f"the workflow failed: {done.stderr[-300:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def loop_seconds(peers: Peers, requests: list[tuple[Problem, float]]) -> tuple[float, float]:
    """adelie's time for these fits as they were asked, and with the folds too held to the full residual."""
    published = sum(adelie_seconds(peers, problem, goal) for problem, goal in requests if goal <= RESIDUAL)
    folds = [(problem, goal) for problem, goal in requests if goal > RESIDUAL]
    sampled = folds[::FOLDS]
    share = len(folds) / max(len(sampled), 1)
    loose = sum(adelie_seconds(peers, problem, goal) for problem, goal in sampled)
    tight = sum(adelie_seconds(peers, problem, RESIDUAL) for problem, _ in sampled)
    return published + share * loose, published + share * tight


def whole_command(peers: Peers) -> Row:
    study = yaml.safe_load((ROOT / "config.yaml").read_text())["studies"][STUDY]
    seeds, recorder = study["seeds"], Recorder()
    with mock.patch.multiple(logistic, logistic_path=recorder, tune=tune_fold_by_fold):
        fit_one_seed(study)
    stopwatch = Stopwatch()
    with mock.patch.multiple(logistic, logistic_path=stopwatch, tune=tune_fold_by_fold):
        around = seeds * (timed(lambda: fit_one_seed(study))[0] - stopwatch.seconds)
    fits, ours = seeds * time_ours(lambda: fit_one_seed(study))[0], min(run_command() for _ in range(2))
    note = (
        f"our command spends {fits:.1f} s on draws and fits, and {ours - fits:.1f} s on start-up, scoring, bounds, "
        "the store, tables and figures."
    )
    try:
        loose, tight = (seeds * seconds for seconds in loop_seconds(peers, list(recorder.requests.values())))
    except Skipped as reason:
        return Row(ours, recorder.residual, {"adelie": reason}, ["adelie"], 1.5, 3, note)
    note += (
        f" The loop is {loose:.1f} s of adelie plus {around:.1f} s of draws, folds and means, and makes no tables."
        " Its folds are solved to 2% of the smallest penalty, and ours to 0.1% of each."
        f" All but the command's total are scaled up from one seed of {seeds}, and adelie's folds from one in {FOLDS}."
    )
    times: dict[str, float | Skipped] = {"adelie": around + loose, "adelie with folds at 1e-6": around + tight}
    return Row(ours, recorder.residual, times, ["adelie"], 1.5, 3, note)


WORKLOADS = {f"{STUDY}, whole command": whole_command}
