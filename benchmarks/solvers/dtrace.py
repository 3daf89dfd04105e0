"""The D-trace path against a plain ADMM. dineR and Difdtl, the published solvers, are not on conda-forge.

The ADMM is the usual one for this loss, in NumPy on the same BLAS: two eigendecompositions, and then four matrix
products for each iteration. It starts each penalty from the last, stops at our own residual, which it checks every
tenth iteration, and gets the best step ρ of a grid in factors of 2. The search for ρ is not timed.
"""

from functools import partial

import numpy as np

from benchmarks.solvers.measure import RESIDUAL, Figure, Row, best_of, milliseconds, time_ours, timed
from genvsdisc.models.gmrf import GMRF
from genvsdisc.solvers.dtrace import dtrace_path, largest_penalty


def residual(S0: np.ndarray, S1: np.ndarray, D: np.ndarray, penalty: float) -> float:
    product = S0 @ D @ S1
    gradient = (product + product.T) / 2 - (S0 - S1)
    return float(np.where(D != 0, np.abs(gradient + penalty * np.sign(D)), np.abs(gradient) - penalty).max())


def admm(S0: np.ndarray, S1: np.ndarray, penalties: np.ndarray, rho: float, budget: float = np.inf) -> float:
    """Split D = A, where A is symmetric and bears the penalty. Returns the iterations, or infinity past the budget."""
    (values0, U0), (values1, U1) = np.linalg.eigh(S0), np.linalg.eigh(S1)
    shrink, gap = rho / (np.outer(values0, values1) + rho), (S0 - S1) / rho
    A, dual, iterations = np.zeros_like(S0), gap.copy(), 0
    for penalty in penalties:
        while residual(S0, S1, A, penalty) > RESIDUAL:
            if (iterations := iterations + 10) > budget:
                return np.inf
            for _ in range(10):
                dual += U0 @ (U0.T @ (gap + A - dual) @ U1 * shrink) @ U1.T
                middle = (dual + dual.T) / 2
                A = middle - np.clip(middle, -penalty / rho, penalty / rho)
                dual -= A
    return iterations


def admm_seconds(S0: np.ndarray, S1: np.ndarray, penalties: np.ndarray, rho: float) -> tuple[float, float, float]:
    """Double or halve ρ for as long as that helps. Returns the best time, with its ρ and iterations."""
    seconds, fewest = timed(lambda: admm(S0, S1, penalties, rho))
    for factor in (2.0, 0.5):
        start = rho
        while (trial := timed(partial(admm, S0, S1, penalties, rho * factor, fewest)))[1] < fewest:
            (seconds, fewest), rho = trial, rho * factor
        if rho != start:
            break
    return best_of(lambda: timed(lambda: admm(S0, S1, penalties, rho))[0], seconds), rho, fewest


def problem(p: int, n: int, lowest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ten edges of a chain flip. The 20 penalties fall from the one that leaves nothing to ``lowest`` times it."""
    model, rng = GMRF(p, 10, rho=0.4), np.random.default_rng(0)
    S0, S1 = (np.cov(model.draw(label, n, rng), rowvar=False) for label in (0, 1))
    return S0, S1, largest_penalty(S0, S1) * np.geomspace(1, lowest, 20)


def compare(p: int, n: int, lowest: float, rho: float) -> Row:
    S0, S1, penalties = problem(p, n, lowest)
    seconds, path = time_ours(lambda: dtrace_path(S0, S1, penalties))
    worst = max(residual(S0, S1, D, penalty) for D, penalty in zip(path.differences, penalties, strict=True))
    theirs, rho, iterations = admm_seconds(S0, S1, penalties, rho)
    entries = np.count_nonzero(np.triu(path.differences[-1]))
    note = f"the last estimate has {entries} entries. ADMM takes {iterations} iterations at ρ = {rho:g}."
    return Row(seconds, worst, {"ADMM": theirs}, ["ADMM"], 10, 30, note)


def past_the_critical_penalty(p: int, n: int) -> Figure:
    """ADMM cannot tell that there is no minimum, so this has no peer."""
    S0, S1, penalties = problem(p, n, 0.1)
    seconds, path = time_ours(lambda: dtrace_path(S0, S1, penalties))
    solved = path.status.count("ok")
    entries = np.count_nonzero(np.triu(path.differences[solved - 1]))
    proved = path.status.count("unbounded")
    return Figure(f"{milliseconds(seconds)} ms: {solved} solved, up to {entries:,} entries; {proved} proved unbounded")


# Each path ends at 50 to 100 times the true number of entries, well past any penalty that tuning would choose.
WORKLOADS = {
    "D-trace path, p = 100, n = 200": lambda _: compare(100, 200, 0.1, 16),
    "D-trace path, p = 100, n = 50": lambda _: compare(100, 50, 0.3, 32),
    "D-trace path, p = 400, n = 800": lambda _: compare(400, 800, 0.12, 32),
    "D-trace path, p = 400, n = 200": lambda _: compare(400, 200, 0.22, 32),
    "D-trace path past the critical penalty, p = 400, n = 100": lambda _: past_the_critical_penalty(400, 100),
}
