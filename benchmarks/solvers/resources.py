"""Memory, memory order, threads, compilation, and how near the paths come to this machine's limits."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.solvers.logistic_problems import Problem, shifted
from benchmarks.solvers.measure import Figure, Skipped, best_of, milliseconds, time_ours, timed
from benchmarks.solvers.peers import Peers, last_words
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.methods import logistic
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples

ROOT = Path(__file__).parents[2]
PEAK_MEMORY = """
from benchmarks.solvers.logistic_problems import chains
chains(1000, end=0.2).solve()
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
CROSS_VALIDATION = """
import numpy as np
from genvsdisc import Logistic
X, y = np.random.default_rng(0).normal(size=(2000, 20000)), np.arange(2000) % 2
X[y == 1, :16] += 0.5
Logistic(penalty="cv").fit(X, y)
print(X.nbytes, next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
WALL_TIME = """
import timeit
from benchmarks.solvers.logistic_problems import shifted
print(min(timeit.repeat(shifted(2000, 20000, end={end}).solve, number=1, repeat=5)))
"""
FIRST_FIT = """
import time
import numpy as np
from genvsdisc.solvers import logistic_path
X, y = np.random.default_rng(0).normal(size=(300, 1500)), np.arange(300) % 2
logistic_path(X, y, 0.05)
print(time.process_time())
"""
EVERY_SOLVER = """
from genvsdisc.solvers import dtrace_path, graphical_lasso
for order in "CF":
    logistic_path(np.asarray(X, order=order), y, [0.08, 0.05], 1e-10)
logistic_path(X[:, :50], y, 0.05, features="quadratic")
logistic_path(X[:40], y[:40], 0.05, l1_ratio=0.01)
for p in (30, 300):
    graphical_lasso(np.cov(X[:, :p].T), 0.15)
dtrace_path(np.cov(X[::2, :30].T), np.cov(X[1::2, :30].T), [0.3])
print(time.process_time())
"""


def numbers_from(code: str, **environment: str) -> list[float]:
    """What a fresh process prints."""
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise Skipped(last_words(done.stderr))
    return [float(word) for word in done.stdout.split()]


def peak_memory(_: Peers) -> Figure:
    return Figure(f"{numbers_from(PEAK_MEMORY)[0] / 1024:.0f} MB for the whole process (limit 1,000)")


def cross_validation_memory(_: Peers) -> Figure:
    size, kilobytes = numbers_from(CROSS_VALIDATION)
    return Figure(f"{kilobytes * 1024 / size:.2f} times X, for the whole process with X in it (limit 2.5, aim 1.5)")


def more_classes(_: Peers) -> Figure:
    def seconds(classes: int) -> float:
        (sample,) = draw_samples(Isotropic(300, 30, classes=classes), [480 // classes], [0])
        return time_ours(lambda: logistic.fit(sample, parse_penalty("cv")))[0]

    few, many = seconds(3), seconds(30)
    return Figure(f"{milliseconds(few)} and {milliseconds(many)} ms at 480 × 300: {many / few:.1f} times as long")


def memory_order(_: Peers) -> Figure:
    ratios = []
    for name, arguments in {"S": (800, 512, 0.01), "L": (2000, 20000, 0.05)}.items():
        for kind, fortran in (("single", shifted(*arguments[:2])), ("path", shifted(*arguments))):
            c = replace(fortran, X=np.ascontiguousarray(fortran.X))
            ratios.append(f"{name} {kind} {time_ours(c.solve)[0] / time_ours(fortran.solve)[0]:.2f}×")
    return Figure(", ".join(ratios))


def threads(_: Peers) -> Figure:
    if (os.cpu_count() or 1) < 2:
        raise Skipped("there is one core")
    names, parts = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")], []
    for kind, end in (("single", None), ("path", 0.05)):
        one, two = (numbers_from(WALL_TIME.format(end=end), **dict.fromkeys(names, count))[0] for count in "12")
        parts.append(f"L {kind} {milliseconds(one)} to {milliseconds(two)} ms ({one / two:.2f}×)")
    return Figure(f"{', '.join(parts)}, by the wall clock")


def compilation(_: Peers) -> Figure:
    with tempfile.TemporaryDirectory() as empty:
        cache = dict.fromkeys(("NUMBA_CACHE_DIR", "GENVSDISC_CACHE_DIR"), empty)
        first, every = numbers_from(FIRST_FIT + EVERY_SOLVER, **cache)
        (later,) = numbers_from(FIRST_FIT, **cache)
    return Figure(
        f"{first:.1f} s to the first fit and {every:.1f} s for every solver; a later process fits in {later:.2f} s"
    )


def against_limits(problem: Problem) -> Figure:
    """Compare a path with what certifying it must cost: one gradient per penalty, by arithmetic or by reading X."""
    X, count, square = problem.X, len(problem.penalties), np.ones((1000, 1000))
    rate = 2e9 / best_of(lambda: timed(lambda: square @ square)[0])
    reading = best_of(lambda: timed(lambda: problem.y.astype(float) @ X)[0])
    arithmetic, ours = 2 * X.size * count / rate, time_ours(problem.solve)[0]
    return Figure(
        f"{milliseconds(ours)} ms: {ours / arithmetic:.1f}× one gradient per penalty at the matrix-product rate "
        f"({rate / 1e9:.0f} GFLOP/s), and {ours / (count * reading):.2f}× reading X once per penalty "
        f"({X.nbytes / reading / 1e9:.0f} GB/s)"
    )


WORKLOADS = {
    "Peak memory of QL path": peak_memory,
    "Peak memory of cross-validation at 2,000 × 20,000": cross_validation_memory,
    "Cross-validated lasso with 3 and 30 classes": more_classes,
    "C order against Fortran order": memory_order,
    "Two threads against one": threads,
    "Compilation": compilation,
    "Machine limits, S path": lambda _: against_limits(shifted(800, 512, end=0.01)),
    "Machine limits, L path": lambda _: against_limits(shifted(2000, 20000, end=0.05)),
}
