"""Proximal Newton on a working set, for a run of penalties over a fixed pool of candidates."""

from math import log, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.gram_lasso import Subproblem, solve_subproblem, violation
from genvsdisc.solvers.linalg.row_products import combine_rows, copy_into
from genvsdisc.solvers.logistic.loss import Labels, Point, differentiate, search_line
from genvsdisc.solvers.logistic.working_set import (
    Pool,
    WorkingSet,
    admit,
    complete_gram,
    count_above,
    dismiss,
    raise_cut,
    scan,
    update_gradient,
)

FORCING = 0.1
"""The subproblem is solved to this share of the present residual."""
NEAR = 0.98
"""A candidate joins the working set when its foreseen gradient is this share of the penalty."""

# Positions in the array of numbers that one call leaves for the next. STALE asks for derivatives and gradients.
# LATEST is the ℓ1 penalty last begun, and EARLIER the one before it.
STIFFNESS, WASTE, LATEST, EARLIER, STALE = range(5)


def fresh_memory() -> Floats:
    return np.array([1.0, 0.0, 1e300, 1e300, 1.0])


@bare_kernel
def working_residual(working: WorkingSet, pool: Pool, l1: float, l2: float) -> float:
    worst = 0.0
    for a in range(working.size[0]):
        j, k = working.candidate[a], working.score[a]
        coef, gradient = pool.coef[k, j], pool.gradient[k, j]
        off = violation(gradient + l2 * coef, coef, l1) if j else abs(gradient)
        if off > worst * pool.unit[j]:
            worst = off / pool.unit[j]
    return worst


@bare_kernel
def pose(problem: Subproblem, working: WorkingSet, pool: Pool, l1: float, l2: float, softness: float) -> None:
    """The model whose Hessian is G/softness, multiplied through by the softness."""
    for a in range(len(problem.bend)):
        problem.bend[a] = 0.0
    for a in range(working.size[0]):
        j, k = working.candidate[a], working.score[a]
        problem.z[a], problem.gradient[a] = pool.coef[k, j], softness * pool.gradient[k, j]
        problem.unit[a] = softness * pool.unit[j]
        problem.l1[a], problem.l2[a] = softness * l1 * (j > 0), softness * l2 * (j > 0)


@bare_kernel
def foresee(problem: Subproblem, working: WorkingSet, pool: Pool, ahead: float) -> None:
    """Go on along the path by ``ahead`` times its last stretch: in ``z``, and in the gradients of the outsiders.

    A coefficient stops at zero, unless it is an intercept.
    """
    for a in range(working.size[0]):
        coef = problem.z[a]
        new = coef + ahead * (coef - pool.earlier[0, working.score[a], working.candidate[a]])
        problem.z[a] = new if new * coef > 0 or problem.l1[a] == 0 else 0.0
    for k in range(len(pool.coef)):
        for j in range(len(pool.unit)):
            gradient, before = pool.gradient[k, j], pool.earlier[1, k, j]
            pool.gradient[k, j] = gradient + ahead * (gradient - before) if before else gradient
            pool.earlier[0, k, j], pool.earlier[1, k, j] = pool.coef[k, j], gradient


@bare_kernel
def step_towards(
    problem: Subproblem, working: WorkingSet, pool: Pool, labels: Labels, point: Point, move: Floats, memory: Floats
) -> tuple[float, float]:
    """Move towards the subproblem's solution. Returns the step length and the change of log odds."""
    size, candidate, score, stiffness = working.size[0], working.candidate, working.score, memory[STIFFNESS]
    slope = descent = ridge = modelled = 0.0
    for k in range(len(move)):
        count = 0
        for a in range(size):
            j, new = candidate[a], problem.z[a]
            coef = pool.coef[k, j]
            if score[a] == k and new != coef:
                pool.listed[0, count], pool.amounts[j] = j, new - coef
                count += 1
                slope += problem.gradient[a] * (new - coef)
                descent += problem.l1[a] * (abs(new) - abs(coef)) + problem.l2[a] * coef * (new - coef)
                ridge += problem.l2[a] * (new - coef) * (new - coef)
                modelled += problem.bend[a] * (new - coef)
        combine_rows(pool.columns, pool.listed[0][:count], pool.amounts, working.panel[0])
        copy_into(move[k], working.panel[0])
    if not slope + descent < 0:
        return 0.0, 0.0
    length, curvature, reach = search_line(
        labels, point, move, stiffness * slope, stiffness * (slope + descent), stiffness * ridge
    )
    for a in range(size):
        pool.coef[score[a], candidate[a]] += length * (problem.z[a] - pool.coef[score[a], candidate[a]])
    if modelled > 0:
        stiffness = sqrt(stiffness * curvature / modelled)
        memory[STIFFNESS] = 10.0 if stiffness > 10 else stiffness if stiffness > 0.1 else 0.1
    return length, length * reach


@bare_kernel
def solve_penalties(
    problem: Subproblem,
    working: WorkingSet,
    pool: Pool,
    labels: Labels,
    point: Point,
    move: Floats,
    memory: Floats,
    settings: Floats,
    steps: Ints,
    solutions: Floats,
    scores: Floats,
) -> tuple[int, int]:
    """Fill solutions[penalty, score, candidate] and their scores for rows (l1, l2, tol), counting off ``steps``.

    Returns how many are done, and the room that the working set needs to go on.
    """
    if memory[STALE]:
        differentiate(labels, point)
        update_gradient(working, pool, point.residual)
        scan(pool, point.residual, working.panel[0])
        memory[STALE] = 0.0
    for t in range(len(settings)):
        l1, l2, tol = settings[t, 0], settings[t, 1], settings[t, 2]
        if l1 != memory[LATEST]:
            now, before = memory[LATEST] - l1, memory[EARLIER] - memory[LATEST]
            memory[EARLIER], memory[LATEST] = memory[LATEST], l1
            pose(problem, working, pool, l1, l2, 1 / memory[STIFFNESS])
            # The root lies between a path that is straight in the penalty and one that is straight in its logarithm.
            foresee(problem, working, pool, sqrt(now / before) if l1 > 0 and 0 < now < 2 * before else 0.0)
            step_towards(problem, working, pool, labels, point, move, memory)
        jumped, foreseen, recruiting = 0 < l1 < 0.7 * memory[EARLIER], l1 > 0, True
        scan_below, residual, best, stalls = tol, 0.0, 0.0, 0
        while True:
            if recruiting:
                limit = pool.working.size if l1 == 0 else working.size[0] if working.size[0] > 16 else 16
                cut, count = raise_cut(pool, NEAR * l1, limit)
                if working.size[0] + count > len(problem.z):
                    return t, working.size[0] + count
                admit(working, pool, cut)
                if foreseen:
                    update_gradient(working, pool, point.residual)
                jumped |= cut > l1
                foreseen, recruiting, stalls = False, False, 0
                best = residual = working_residual(working, pool, l1, l2)
                scan_below = 0.1 * residual if jumped and 0.1 * residual > tol else tol
            stuck = stalls >= 4 or steps[t] <= 0
            if residual <= scan_below or stuck:
                scan(pool, point.residual, working.panel[0])
                recruiting = steps[t] > 0 and count_above(pool, l1, residual if stuck else tol) > 0
                if not recruiting and (residual <= tol or stuck):
                    break
                scan_below = tol
                steps[t] -= recruiting
                continue
            # Rebuild the Gram matrix once its staleness has wasted as many steps as a rebuild costs.
            if memory[WASTE] > 0.3 + working.size[0] / 20 or stalls == 2:
                dismiss(working, pool, NEAR * l1)
                memory[STIFFNESS], memory[WASTE] = 1.0, 0.0
            complete_gram(problem.gram, working, pool, labels.weights, point)
            pose(problem, working, pool, l1, l2, 1 / memory[STIFFNESS])
            goal = FORCING * residual if FORCING * residual > 0.3 * tol else 0.3 * tol
            solve_subproblem(problem, working.size[0], goal)
            length, reach = step_towards(problem, working, pool, labels, point, move, memory)
            update_gradient(working, pool, point.residual)
            steps[t] -= 1
            before, residual = residual, working_residual(working, pool, l1, l2)
            if length < 0.5 or (residual > 0.9 * best and residual > 0.9 * before):
                memory[WASTE] += np.inf if length < 0.5 else 1 + working.size[0] / 60
            elif residual > tol and residual > FORCING * before:
                memory[WASTE] += 1 - log(residual / before) / log(FORCING)
            stalls = stalls + 1 if residual >= best and reach < 1e-4 else 0
            best = residual if residual < best else best
        for k in range(len(move)):
            copy_into(solutions[t, k], pool.coef[k])
            copy_into(scores[t, k], point.scores[k])
    return len(settings), 0
