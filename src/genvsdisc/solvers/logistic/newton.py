"""Proximal Newton on a working set, for a run of penalties over the pool of candidates.

A variable is one candidate's coefficient in one score. With row weights v and probabilities p, the Hessian entry of
variables (j, k) and (l, m) is Σᵢ vᵢ x_ij x_il p_ik (δ_km − p_im), for two classes and for more. Only a working set
moves: the support, and the variables whose gradient is near the penalty.

A step from w minimises gᵀd + σ·dᵀGd/2 + penalty(w + d). G is the Hessian at an earlier point, kept across steps and
penalties and extended for newcomers. The stiffness σ follows the ratio of true to modelled curvature along recent
steps. A step that cuts the residual less than tenfold counts as partly wasted, and G is rebuilt once the waste equals
the cost of rebuilding.

With an ℓ1 term, each penalty starts by extrapolating the path's last stretch, under the same line search as any step.
The gradients outside the working set are extrapolated too, and choose it. A scan of the true gradients ends each
penalty, so a poor extrapolation costs only time.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import Lasso, combine_rows, copy_into, empty_lasso, multiply_rows, solve_lasso, violation
from genvsdisc.solvers.logistic.features import Pool
from genvsdisc.solvers.logistic.loss import Labels, Point, point_at, search_line

# Numba would compile a function again for each literal number that it is called with.
Index = int | np.int64
# The subproblem is solved to this share of the present residual.
FORCING = 0.1
# A variable joins the working set when its gradient is this share of the penalty.
NEAR = 0.98
# The rows of G that are computed together.
PANEL = 24
# The most steps at one penalty in float32.
FLOAT32_STEPS = 100
# Positions in the array of numbers that one call leaves for the next. LATEST is the ℓ1 penalty last begun, and
# EARLIER the one before it.
STIFFNESS, WASTE, LATEST, EARLIER = range(4)


class Variables(NamedTuple):
    """Every variable, with the intercepts first. The working set is the first ``size[0]``, and G covers ``size[1]``.

    The fields from ``candidate`` on are the rows of ``table``, so that a variable moves as one column of it.
    ``earlier`` is the penalty before the last, ``diagonal`` is G's, and a violation counts in multiples of ``unit``.
    """

    size: Ints
    table: Ints
    candidate: Ints
    score: Ints
    listed: Ints
    coef: Floats
    gradient: Floats
    earlier_coef: Floats
    earlier_gradient: Floats
    diagonal: Floats
    unit: Floats


class Design(NamedTuple):
    """The candidates' columns in float32 or float64, and a panel of rows to work in, of the same precision.

    ``chance`` and ``curvature`` belong to the point of which G is the Hessian, so that newcomers get matching entries.
    """

    columns: np.ndarray
    panel: np.ndarray
    chance: Floats
    curvature: Floats
    move: Floats


class Newton:
    """The state that one run of penalties leaves for the next. It starts from coefs[score, candidate]."""

    def __init__(self, pool: Pool, labels: Labels, coefs: Floats, precision: type) -> None:
        scores = coefs @ pool.columns()[: coefs.shape[1]] if coefs.shape[1] > 1 else coefs * pool.constant
        self.pool, self.precision, self.point = pool, precision, point_at(scores, labels)
        self.workspace = pool.panel(PANEL, precision), *np.empty((3, *scores.shape))
        self.size, self.memory = np.array([len(coefs), 0]), np.array([1.0, 0.0, 1e300, 1e300])
        self.lasso = empty_lasso(min(len(coefs) * (pool.features.count + 1), 2 * len(coefs) + 256), precision)
        self.add_variables(np.empty((9, 0)))
        self.variables.coef[: coefs.size] = coefs.T.ravel()

    def add_variables(self, known: Floats) -> None:
        """Extend the table of variables to every candidate."""
        unit, scores, old = self.pool.unit, len(self.point.scores), known.shape[1]
        table = np.zeros((9, scores * len(unit)))
        table[:, :old] = known
        places = table.view(np.int64)
        np.divmod(np.arange(old, table.shape[1]), scores, places[0, old:], places[1, old:])
        table[8] = unit[places[0]]
        self.variables = Variables(
            self.size, places, places[0], places[1], places[2], *(table[row] for row in range(3, 9))
        )
        self.table, self.design, self.stale = table, Design(self.pool.columns(self.precision), *self.workspace), True

    def solve(self, settings: Floats, steps: Ints, solutions: Floats, scores: Floats, most: float) -> int:
        """Fill solutions[penalty, score, candidate] and their scores for rows (l1, l2, tol), counting off ``steps``.

        Return how many penalties were solved: all, unless the working set outgrew ``most`` variables.
        """
        if len(self.design.columns) < len(self.pool.unit):
            self.add_variables(self.table)
        done = 0
        while True:
            state = self.lasso, self.variables, self.design, self.point, self.memory, self.stale
            done, self.stale = solve_penalties(*state, done, settings, steps, solutions, scores), False
            if done == len(settings) or (needed := self.size[0]) > most:
                return done
            known = self.lasso.gram[: self.size[1], : self.size[1]]
            self.lasso = empty_lasso(min(2 * needed, needed + 500), self.precision)
            self.lasso.gram[: len(known), : len(known)] = known


@kernel
def correlate(variables: Variables, design: Design, k: int, start: Index, stop: int, out: Floats) -> None:
    """Set out[u, a] to the product of row u of the panel with the column of a, for score k's variables in a range."""
    listed, count = variables.listed, 0
    for place in range(start, stop):
        listed[count] = place
        count += variables.score[place] == k
    multiply_rows(design.panel[: len(out)], design.columns, variables.candidate, out, listed[:count])


@kernel
def update_gradient(variables: Variables, design: Design, point: Point, start: Index, stop: int) -> None:
    for k in range(len(point.residual)):
        copy_into(design.panel[0], point.residual[k])
        correlate(variables, design, k, start, stop, variables.gradient.reshape(1, -1))


@kernel
def complete_gram(gram: Floats, variables: Variables, design: Design, point: Point) -> None:
    """Compute the rows that G lacks. If it lacks all, it becomes the Hessian at this point."""
    (size, covered), (columns, panel, chance, curvature, _) = variables.size, design
    if not covered:
        copy_into(chance.reshape(-1), point.chance.reshape(-1))
        copy_into(curvature.reshape(-1), point.curvature.reshape(-1))
    # Rounding must not make the matrix indefinite.
    share, floor = (1e-6, 1e-30) if columns.itemsize == 4 else (1e-13, 1e-200)
    for start in range(covered, size, PANEL):
        stop = min(start + PANEL, size)
        for k in range(len(chance)):
            # Each column times the second derivative of the loss in its own score and score k.
            for a in range(start, stop):
                column, own, weighted = columns[variables.candidate[a]], variables.score[a], panel[a - start]
                if k == own:
                    for i in range(len(column)):
                        weighted[i] = column[i] * curvature[k, i]
                else:
                    for i in range(len(column)):
                        weighted[i] = -column[i] * point.weights[i] * chance[own, i] * chance[k, i]
            correlate(variables, design, k, np.int64(0), stop, gram[start:stop])
        for b in range(stop):
            for a in range(max(start, b + 1), stop):
                gram[b, a] = gram[a, b]
        for a in range(start, stop):
            variables.diagonal[a] = gram[a, a] * (1 + share) + floor
    variables.size[1] = size


@kernel
def count_above(variables: Variables, cut: float, units: float) -> int:
    """Count the variables outside the working set whose gradient is more than so many units above the cut."""
    count = 0
    for a in range(np.uint64(variables.size[0]), np.uint64(len(variables.unit))):
        count += abs(variables.gradient[a]) > cut + units * variables.unit[a]
    return count


@kernel
def raise_cut(variables: Variables, cut: float, limit: int) -> float:
    """Return a cut that at most about ``limit`` variables outside the working set pass, unless they tie."""
    count, factor = count_above(variables, cut, 0.0), 2.0
    while count > limit and factor > 1.001:
        fewer = count_above(variables, cut * factor, 0.0)
        if 2 * fewer > limit:
            cut, count = cut * factor, fewer
        else:
            factor = sqrt(factor)
    return cut


@kernel
def admit(variables: Variables, cut: float, stop: int) -> None:
    """Move into the working set those of the first ``stop`` variables that are not zero or pass the cut."""
    size = variables.size[0]
    for a in range(size, stop):
        if abs(variables.gradient[a]) > cut or variables.coef[a] != 0:
            for field in variables.table:
                field[size], field[a] = field[a], field[size]
            size += 1
    variables.size[0] = size


@kernel
def working_residual(variables: Variables, l1: float, l2: float) -> float:
    worst = 0.0
    for a in range(variables.size[0]):
        coef, gradient = variables.coef[a], variables.gradient[a]
        off = violation(gradient + l2 * coef, coef, l1) if variables.candidate[a] else abs(gradient)
        worst = max(worst, off / variables.unit[a])
    return worst


@kernel
def pose(lasso: Lasso, variables: Variables, l1: float, l2: float, tol: float, softness: float) -> None:
    """Write out the subproblem, multiplied through by the softness 1/σ."""
    for a in range(variables.size[0]):
        coef, penalised = variables.coef[a], softness if variables.candidate[a] else 0.0
        lasso.x[a], lasso.slack[a] = coef, -softness * variables.gradient[a] - penalised * l2 * coef
        lasso.penalties[a], lasso.allowed[a] = penalised * l1, softness * tol * variables.unit[a]
        lasso.gram[a, a] = variables.diagonal[a] + penalised * l2


@kernel
def extrapolate(target: Floats, variables: Variables, ahead: float) -> None:
    """Go on by ``ahead`` times the path's last stretch. A coefficient stops at zero, unless it is an intercept."""
    size, _, candidate, _, _, coef, gradient, earlier_coef, earlier_gradient, _, _ = variables
    for a in range(size[0]):
        new = coef[a] + ahead * (coef[a] - earlier_coef[a])
        target[a] = new if new * coef[a] > 0 or not candidate[a] else 0.0
    for a in range(len(coef)):
        now, before = gradient[a], earlier_gradient[a]
        earlier_coef[a], earlier_gradient[a] = coef[a], now
        if before and a >= size[0]:
            gradient[a] += ahead * (now - before)


@kernel
def step_towards(
    lasso: Lasso, variables: Variables, design: Design, point: Point, l1: float, l2: float
) -> tuple[float, float, float]:
    """Move towards the subproblem's x, and update the gradient. Return what ``search_line`` does."""
    size, coef = variables.size[0], variables.coef
    slope = descent = ridge = 0.0
    for k in range(len(design.move)):
        count = 0
        for a in range(size):
            change = lasso.x[a] - coef[a]
            if variables.score[a] == k and change:
                lasso.support[count], lasso.spare[count] = variables.candidate[a], change
                count += 1
                slope += variables.gradient[a] * change
                if variables.candidate[a]:
                    descent += l1 * (abs(lasso.x[a]) - abs(coef[a])) + l2 * coef[a] * change
                    ridge += l2 * change**2
        combine_rows(design.columns, lasso.support[:count], lasso.spare, design.panel[0])
        copy_into(design.move[k], design.panel[0])
    if not slope + descent < 0:
        return 0.0, 0.0, 0.0
    length, curvature, reach = search_line(point, design.move, slope, slope + descent, ridge)
    for a in range(size):
        coef[a] += length * (lasso.x[a] - coef[a])
    update_gradient(variables, design, point, np.int64(0), size)
    # At the subproblem's minimum, the modelled curvature equals the predicted decrease.
    return length, curvature / (-slope - descent - ridge), length * reach


@kernel
def solve_penalties(
    lasso: Lasso,
    variables: Variables,
    design: Design,
    point: Point,
    memory: Floats,
    stale: bool,
    first: int,
    settings: Floats,
    steps: Ints,
    solutions: Floats,
    scores: Floats,
) -> int:
    """Do the work of ``Newton.solve`` from penalty ``first``, until the end or until ``lasso`` has no room left."""
    size, total = variables.size, len(variables.unit)
    if stale:
        update_gradient(variables, design, point, np.int64(0), total)
    for t in range(first, len(settings)):
        l1, l2, tol = settings[t]
        if l1 != memory[LATEST]:
            now, before = memory[LATEST] - l1, memory[EARLIER] - memory[LATEST]
            memory[EARLIER], memory[LATEST] = memory[LATEST], l1
            # The root lies between a path that is straight in the penalty and one that is straight in its logarithm.
            extrapolate(lasso.x, variables, sqrt(now / before) if l1 > 0 and 0 < now < 2 * before else 0.0)
            step_towards(lasso, variables, design, point, l1, l2)
        jumped, admitting = 0 < l1 < 0.7 * memory[EARLIER], True
        scan_below, residual, best, stalls = tol, 0.0, 0.0, 0
        reserve = max(steps[t] - FLOAT32_STEPS, 0) if design.columns.itemsize == 4 else 0
        while True:
            if admitting:
                old = size[0]
                cut = raise_cut(variables, NEAR * l1, max(old, 16) if l1 else total)
                admit(variables, cut, total)
                update_gradient(variables, design, point, old, size[0])
                if size[0] > len(lasso.x):
                    return t
                jumped |= cut > l1
                admitting, stalls = False, 0
                best = residual = working_residual(variables, l1, l2)
                scan_below = max(0.1 * residual, tol) if jumped else tol
            stuck = stalls >= 4 or steps[t] <= reserve
            if residual <= scan_below or stuck:
                update_gradient(variables, design, point, size[0], total)
                admitting = steps[t] > reserve and count_above(variables, l1, residual if stuck else tol) > 0
                if not admitting and (residual <= tol or stuck):
                    break
                scan_below = tol
                steps[t] -= admitting
                continue
            if memory[WASTE] > 0.3 + size[0] / 20 or stalls == 2:
                # Rebuild G, without the variables that no longer belong in the working set.
                old, size[0], size[1] = size[0], len(design.move), 0
                admit(variables, NEAR * l1, old)
                memory[STIFFNESS], memory[WASTE] = 1.0, 0.0
            complete_gram(lasso.gram, variables, design, point)
            pose(lasso, variables, l1, l2, max(FORCING * residual, 0.3 * tol), 1 / memory[STIFFNESS])
            # Among equally good solutions of an unpenalised problem, the direct solve treats duplicated columns alike.
            direct = l1 == 0 and size[0] <= 100
            solve_lasso(lasso, size[0], (3 if l2 else 0) if direct else 3 + size[0] // 6, 1 if direct else 8)
            length, ratio, reach = step_towards(lasso, variables, design, point, l1, l2)
            if ratio > 0:
                memory[STIFFNESS] = min(max(memory[STIFFNESS] * sqrt(ratio), 0.1), 10.0)
            steps[t] -= 1
            before, residual = residual, working_residual(variables, l1, l2)
            if length < 0.5 or residual > 0.9 * max(best, before):
                memory[WASTE] += np.inf if length < 0.5 else 1 + size[0] / 60
            elif residual > max(tol, FORCING * before):
                memory[WASTE] += 1 - log(residual / before) / log(FORCING)
            stalls = stalls + 1 if residual >= best and reach < 1e-4 else 0
            best = min(best, residual)
        for a in range(size[0]):
            solutions[t, variables.score[a], variables.candidate[a]] = variables.coef[a]
        copy_into(scores[t].reshape(-1), point.scores.reshape(-1))
    return len(settings)
