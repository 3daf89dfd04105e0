"""Logistic regression against adelie, glmnet and skglm."""

import numpy as np

from benchmarks.solvers.logistic_problems import Problem, chains, public_table, shifted, word_counts
from benchmarks.solvers.measure import Row, Skipped, attempt, best_of, time_ours, time_peer, timed
from benchmarks.solvers.peers import Peers

# Each peer's script, and where the search for its loosest tolerance starts.
SCRIPTS = {
    "adelie": ("adelie_logistic.py", 1e-9),
    "glmnet": ("glmnet_logistic.R", 1e-11),
    "skglm": ("skglm_logistic.py", 1e-6),
}


def peer_seconds(peers: Peers, name: str, problem: Problem) -> float:
    script, start = SCRIPTS[name]
    if name == "skglm" and problem.y.max() > 1:
        raise Skipped("it has no multinomial model")
    with peers.job(name, script, X=problem.X, y=problem.y, penalties=problem.penalties) as job:
        return time_peer(job.run, lambda: problem.residual(job.output("coefs"), job.output("intercepts")), start)


def our_seconds(problem: Problem) -> tuple[float, float]:
    seconds, path = time_ours(problem.solve)
    return seconds, problem.residual(path.coefs, path.intercepts)


def compare(
    peers: Peers, problems: list[Problem], at_least: float, aim: float, against: tuple[str, ...] = ("adelie",)
) -> Row:
    """The total over some problems. Several are run only against the peers that set the ratio, to save time."""
    seconds, residuals = zip(*map(our_seconds, problems), strict=True)
    formed = [problem.materialised() for problem in problems]

    def total(name: str) -> float:
        return sum(peer_seconds(peers, name, problem) for problem in formed)

    times = {name: attempt(total, name) for name in (SCRIPTS if len(problems) == 1 else against)}
    return Row(sum(seconds), float(np.max(residuals)), times, against, at_least, aim)


def sparse_path(peers: Peers) -> Row:
    """adelie gets the same compressed columns."""
    problem = word_counts(20_000, 20_000, density=0.05, end=0.1)
    X, script, start = problem.X, *SCRIPTS["adelie"]

    def theirs() -> float:
        parts = {"values": X.data, "rows": X.indices, "starts": X.indptr}
        with peers.job("adelie", script, **parts, y=problem.y, penalties=problem.penalties) as job:
            return time_peer(job.run, lambda: problem.residual(job.output("coefs"), job.output("intercepts")), start)

    return Row(*our_seconds(problem), {"adelie": attempt(theirs)}, ["adelie"], 1, 3)


def large_quadratic_path(_: Peers) -> Row:
    """No peer can hold these features. The yardstick is the one full gradient per penalty that any would need."""
    problem = chains(1000, end=0.2)
    X, weights = problem.X, np.random.default_rng(0).normal(size=len(problem.y))
    product = best_of(lambda: timed(lambda: (X.T * weights) @ X)[0])
    yardstick = "XᵀDX per penalty"
    return Row(*our_seconds(problem), {yardstick: product * len(problem.penalties)}, [yardstick], 5, 10)


LONG_TAILS = "corpus/cell_segmentation.csv.gz"
EITHER = ("adelie", "glmnet")
WORKLOADS = {
    "S single": lambda peers: compare(peers, [shifted(800, 512)], 4, 10),
    "S path": lambda peers: compare(peers, [shifted(800, 512, end=0.01)], 7, 10),
    "S five-fold paths": lambda peers: compare(peers, shifted(800, 512, end=0.01).folds(), 3, 8),
    "L single": lambda peers: compare(peers, [shifted(2000, 20000)], 2, 4),
    "L path": lambda peers: compare(peers, [shifted(2000, 20000, end=0.05)], 5, 10),
    "Q single": lambda peers: compare(peers, [chains(100)], 5, 10),
    "Q path": lambda peers: compare(peers, [chains(100, end=0.05)], 5, 10),
    "QL path": large_quadratic_path,
    "Polynomial path": lambda peers: compare(peers, [public_table(LONG_TAILS, polynomial=True)], 2, 5),
    "Sparse path": sparse_path,
    "Alon path": lambda peers: compare(peers, [public_table("alon_colon.csv", take_logs=True)], 5, 10, EITHER),
    "Khan path": lambda peers: compare(peers, [public_table("khan_srbct.csv", take_logs=False)], 2, 5, EITHER),
}
