"""Proximal Newton on a working set, for a run of penalties over a fixed pool of candidates."""

from math import expm1, log

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.gram_lasso import Subproblem, solve_subproblem, violation
from genvsdisc.solvers.linalg.row_products import add_multiple, combine_rows, copy_into, dot_rows
from genvsdisc.solvers.logistic.loss import Labels, Point, curvature_along, differentiate, mean_loss
from genvsdisc.solvers.logistic.working_set import (
    Pool,
    WorkingSet,
    admit,
    complete_gram,
    dismiss,
    positions_of,
    raise_cut,
    scan,
)

FORCING = 0.05
"""The subproblem is solved to this share of the present residual."""
NEAR = 0.96
"""A candidate joins the working set when its gradient is this share of the penalty."""
SUFFICIENT = 0.01
"""The share of the predicted decrease that a step must achieve."""

# Positions in the array of numbers that one call leaves for the next.
STIFFNESS, WASTE, LAST_L1 = range(3)


def fresh_memory() -> Floats:
    return np.array([1.0, 0.0, np.inf])


@kernel
def update_gradient(working: WorkingSet, residual: Floats) -> None:
    rounded = np.empty(residual.shape[1], working.rows.dtype)
    for k in range(len(residual)):
        copy_into(rounded, residual[k])
        dot_rows(working.rows, positions_of(working.score[: working.size[0]], k), rounded, working.gradient)


@kernel
def working_residual(working: WorkingSet, unit: Floats, l1: float, l2: float) -> float:
    worst = 0.0
    for a in range(working.size[0]):
        j, coef = working.candidate[a], working.coef[a]
        off = violation(working.gradient[a] + l2 * coef, coef, l1) if j else abs(working.gradient[a])
        worst = max(worst, off / unit[j])
    return worst


@kernel
def subproblem_at(working: WorkingSet, unit: Floats, l1: float, l2: float, stiffness: float) -> Subproblem:
    """The model whose Hessian is stiffness·G, divided through by the stiffness."""
    size = working.size[0]
    terms, bend = np.empty((5, size)), np.empty(size, working.gram.dtype)
    problem = Subproblem(working.gram, terms[0], terms[1], terms[2], terms[3], terms[4], bend)
    for a in range(size):
        j = working.candidate[a]
        problem.gradient[a], problem.unit[a] = working.gradient[a] / stiffness, unit[j] / stiffness
        problem.l1[a], problem.l2[a] = (l1 / stiffness, l2 / stiffness) if j else (0.0, 0.0)
        problem.z[a], bend[a] = working.coef[a], 0
    return problem


@kernel
def move_of_scores(working: WorkingSet, step: Floats) -> Floats:
    move, row = np.empty(working.chance.shape), np.empty(working.rows.shape[1], working.rows.dtype)
    moving = np.empty(len(step), np.int64)
    for a in range(len(step)):
        moving[a] = working.score[a] if step[a] != 0 else -1
    for k in range(len(move)):
        combine_rows(working.rows, positions_of(moving, k), step, row)
        copy_into(move[k], row)
    return move


@kernel
def search_line(
    labels: Labels, point: Point, move: Floats, slope: float, descent: float, ridge: float
) -> tuple[float, float, float]:
    """A step length that lowers the objective enough, the curvature of the loss, and the largest change of log odds.

    At length t the objective changes by at most t·descent + t²·ridge/2 + the loss's excess over t·slope. Curvature
    grows by at most e^reach along the move, which bounds that excess without subtracting nearly equal losses.
    """
    curvature, reach = curvature_along(labels, point, move)
    length, before = 1.0, -1.0
    for _ in range(60):
        allowed, r = (SUFFICIENT - 1) * length * descent - 0.5 * length * length * ridge, length * reach
        if length * length * curvature * (0.5 + r if r < 1e-3 else (expm1(r) - r) / (r * r)) <= allowed:
            return length, curvature, reach
        if r > 0.1:
            before = mean_loss(labels, point.scores) if before < 0 else before
            scores = np.empty(move.shape)
            for k in range(len(move)):
                copy_into(scores[k], point.scores[k])
                add_multiple(scores[k], length, move[k])
            if mean_loss(labels, scores) - before - length * slope <= allowed:
                return length, curvature, reach
        length *= 0.5 if r < 50 else 25 / r
    return 0.0, curvature, reach


@kernel
def newton_step(
    working: WorkingSet, labels: Labels, point: Point, problem: Subproblem, memory: Floats, tol: float
) -> tuple[float, float]:
    """Solve the subproblem and move towards its solution. Returns the step length and the change of log odds."""
    solve_subproblem(problem, tol)
    step = np.empty(len(problem.z))
    slope = descent = ridge = modelled = 0.0
    for a in range(len(step)):
        coef, new = working.coef[a], problem.z[a]
        step[a] = new - coef
        slope += problem.gradient[a] * step[a]
        descent += problem.l1[a] * (abs(new) - abs(coef)) + (problem.gradient[a] + problem.l2[a] * coef) * step[a]
        ridge += problem.l2[a] * step[a] * step[a]
        modelled += problem.bend[a] * step[a]
    if not descent < 0:
        return 0.0, 0.0
    move, stiffness = move_of_scores(working, step), memory[STIFFNESS]
    length, curvature, reach = search_line(
        labels, point, move, stiffness * slope, stiffness * descent, stiffness * ridge
    )
    add_multiple(working.coef[: len(step)], length, step)
    for k in range(len(move)):
        add_multiple(point.scores[k], length, move[k])
    differentiate(labels, point)
    update_gradient(working, point.residual)
    if modelled > 0:
        memory[STIFFNESS] = min(max(np.sqrt(stiffness * curvature / modelled), 0.1), 10.0)
    return length, length * reach


@kernel
def solve_penalty(
    working: WorkingSet,
    pool: Pool,
    labels: Labels,
    point: Point,
    memory: Floats,
    l1: float,
    l2: float,
    tol: float,
    steps: Ints,
) -> int:
    """Take at most ``steps[0]`` steps, counting them off. Returns 0, or the room that the working set needs first."""
    jumped = l1 < 0.7 * memory[LAST_L1]
    recruiting, scan_below, best, stalls = True, tol, np.inf, 0
    while True:
        if recruiting:
            limit = max(16, working.size[0]) if l1 > 0 else pool.working.size
            cut, count = raise_cut(pool, NEAR * l1, limit)
            if working.size[0] + count > len(working.coef):
                return working.size[0] + count
            admit(working, pool, cut)
            jumped |= cut > l1
        residual = working_residual(working, pool.unit, l1, l2)
        if recruiting:
            recruiting, best, stalls = False, residual, 0
            scan_below = max(tol, 0.1 * residual) if jumped else tol
        if residual <= scan_below or stalls >= 4 or steps[0] <= 0:
            recruiting = scan(pool, point.residual, l1) > (residual if stalls >= 4 else tol) and steps[0] > 0
            if not recruiting and (residual <= tol or stalls >= 4 or steps[0] <= 0):
                memory[LAST_L1] = l1
                return 0
            scan_below = tol
            steps[0] -= recruiting
            continue
        # Rebuild the Gram matrix once its staleness has wasted as many steps as a rebuild costs.
        if memory[WASTE] > 0.3 + working.size[0] / 20 or stalls == 2:
            dismiss(working, pool, NEAR * l1)
            memory[STIFFNESS], memory[WASTE] = 1.0, 0.0
        complete_gram(working, labels, point)
        problem = subproblem_at(working, pool.unit, l1, l2, memory[STIFFNESS])
        length, reach = newton_step(working, labels, point, problem, memory, max(FORCING * residual, 0.3 * tol))
        steps[0] -= 1
        after = working_residual(working, pool.unit, l1, l2)
        if length < 0.5 or (after > 0.9 * best and after > 0.9 * residual):
            memory[WASTE] += np.inf if length < 0.5 else 1 + working.size[0] / 60
        elif after > tol:
            memory[WASTE] += max(1 - log(after / residual) / log(2 * FORCING), 0.0)
        stalls = stalls + 1 if after >= best and reach < 1e-4 else 0
        best = min(best, after)


@kernel
def solve_penalties(
    working: WorkingSet,
    pool: Pool,
    labels: Labels,
    point: Point,
    memory: Floats,
    l1: Floats,
    l2: Floats,
    tol: float,
    steps: Ints,
    solutions: Floats,
) -> tuple[int, int]:
    """Fill solutions[penalty, score, candidate]. Returns how many are done, and the room needed to go on."""
    for t in range(len(l1)):
        room = solve_penalty(working, pool, labels, point, memory, l1[t], l2[t], tol, steps[t : t + 1])
        if room:
            return t, room
        for a in range(working.size[0]):
            solutions[t, working.score[a], working.candidate[a]] = working.coef[a]
    return len(l1), 0
