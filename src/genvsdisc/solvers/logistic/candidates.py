"""The problem restricted to a growing pool of candidate features."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.gram_lasso import violation
from genvsdisc.solvers.linalg.thin_products import thin_product
from genvsdisc.solvers.logistic.features import Features, check_magnitude, read_only
from genvsdisc.solvers.logistic.loss import Labels, point_at, residuals_of
from genvsdisc.solvers.logistic.proximal_newton import fresh_memory, solve_penalties
from genvsdisc.solvers.logistic.wide_newton import solve_wide
from genvsdisc.solvers.logistic.working_set import Pool, empty_working_set, with_room

MARGIN = 0.75
"""The share of the tolerance given to centred columns. The rest covers mean·(the intercept's gradient)."""
FLOAT32_STEPS = 100


@kernel
def centre(column: Floats, weights: Floats, intercept: bool) -> tuple[float, float]:
    """Subtract the mean, if an intercept can absorb it. Returns it and the root mean square of what is left.

    Going by way of the first entry makes a constant column exactly zero.
    """
    first, offset, square = column[0] if intercept else 0.0, 0.0, 0.0
    for i in range(len(weights) if intercept else 0):
        column[i] -= first
        offset += weights[i] * column[i]
    for i in range(len(weights)):
        column[i] -= offset
        square += weights[i] * column[i] * column[i]
    return first + offset, np.sqrt(square)


@kernel
def prepare(pool: Pool, means: Floats, start: int, weights: Floats, residual: Floats) -> tuple[float, float]:
    """Centre the candidates from ``start`` on, and find their units and gradients. Returns their range of sizes."""
    columns, unit, gradient, _ = pool
    smallest, largest = np.inf, 0.0
    for j in range(start, len(columns)):
        means[j], spread = centre(columns[j], weights, columns[0, 0] != 0)
        # A column in small units has a small gradient wherever it stands, so it is held to a tighter tolerance.
        unit[j] = spread if 0 < spread < 1 else 1.0
        unit[0] = min(unit[0], (1 - MARGIN) / abs(means[j]))
        smallest, largest = min(smallest, unit[j]), max(largest, spread, abs(means[j])) if spread == spread else np.inf
        for k in range(len(residual)):
            total = 0.0
            for i in range(len(weights)):
                total += residual[k, i] * columns[j, i]
            gradient[k, j] = total
    return smallest, largest


@kernel
def violations(gradients: Floats, solutions: Floats, means: Floats, l1: Floats, l2: Floats) -> Floats:
    """The KKT residual of each solution, for the columns as they were before centring."""
    worst = np.empty(len(l1))
    for t in range(len(l1)):
        worst[t] = 0.0
        for k in range(gradients.shape[1]):
            worst[t] = max(worst[t], abs(gradients[t, k, 0]))
            for j in range(1, len(means)):
                coef = solutions[t, k, j]
                gradient = gradients[t, k, j] + means[j] * gradients[t, k, 0] + l2[t] * coef
                worst[t] = max(worst[t], violation(gradient, coef, l1[t])) if gradient == gradient else np.inf
    return worst


def widened(array: np.ndarray, length: int) -> np.ndarray:
    """A copy whose last axis is padded with zeros."""
    wider = np.zeros((*array.shape[:-1], length), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


class RestrictedProblem:
    """Holds the candidates and the solver's state between runs of penalties.

    Solutions are arrays [penalty, score, candidate] for centred columns. Candidate 0 is the constant.
    """

    def __init__(self, features: Features, labels: Labels, intercepts: Floats | None, scores: int, tol: float) -> None:
        self.features, self.labels, self.tol = features, labels, tol
        self.intercept = intercepts is not None
        self.variables = scores * (features.count + 1)
        self.chosen = np.empty(0, np.int64)
        self.means, self.smallest, self.largest = np.zeros(1), 1.0, 1.0
        self.storage = np.empty((1, len(labels.codes)))
        self.storage[0] = self.intercept
        self.pool = Pool(self.storage, np.array([1.0]), np.zeros((scores, 1)), np.zeros((scores, 1), bool))
        self.start = np.zeros((scores, 1)) if intercepts is None else intercepts[:, None]
        self.point = point_at(self.start.repeat(len(labels.codes), axis=1), labels)
        self.precision: type | None = None
        self.wide_start: Floats | None = None

    def add(self, chosen: Ints) -> None:
        """Make features candidates."""
        old = len(self.means)
        new = old + len(chosen)
        if new > len(self.storage):
            room = new if old == 1 else min(3 * new, self.features.count + 1)
            self.storage = np.empty((room, self.storage.shape[1]))
            self.storage[:old] = self.pool.columns
        self.features.form(chosen, self.storage[old:new])
        self.chosen, self.means = np.concatenate((self.chosen, chosen)), widened(self.means, new)
        self.pool = Pool(self.storage[:new], *(widened(array, new) for array in self.pool[1:]))
        smallest, largest = prepare(self.pool, self.means, old, self.labels.weights, self.point.residual)
        check_magnitude(self.features, largest)
        self.smallest, self.largest = min(self.smallest, smallest), max(self.largest, largest)

    def suits_float32(self) -> bool:
        """Whether float32 can resolve the tolerance on these columns. Longer sums lose more."""
        return self.largest * max(1.0, self.storage.shape[1] / 2e4) < 1e7 * self.tol and self.smallest > 1e-6

    def present(self) -> Floats:
        """The solution that the working set holds."""
        working, size, solution = self.working, self.working.size[0], np.zeros(self.pool.working.shape)
        solution[working.score[:size], working.candidate[:size]] = working.coef[:size]
        return solution

    def restart(self, solution: Floats, precision: type) -> None:
        """Make a solution's support the working set, with scores and gradients computed afresh in float64."""
        columns = self.pool.columns[: solution.shape[1]]
        self.pool.working[:] = False
        self.pool.working[:, : solution.shape[1]] = solution != 0
        self.pool.working[:, 0] = self.intercept
        candidate, score = self.pool.working.T.nonzero()
        size = len(score)
        if solution is not self.start:
            self.point = point_at(solution @ columns, self.labels)
            np.matmul(self.point.residual, self.pool.columns.T, out=self.pool.gradient)
        room = min(self.variables, 2 * size + min(columns.shape[1], 400))
        self.working = working = empty_working_set(room, len(solution), columns.shape[1], precision)
        working.size[0] = size
        working.candidate[:size], working.score[:size] = candidate, score
        working.coef[:size], working.gradient[:size] = solution[score, candidate], self.pool.gradient[score, candidate]
        working.rows[:size] = columns[candidate]
        self.precision, self.memory = precision, fresh_memory()

    def solve(self, l1: Floats, l2: Floats, steps: Ints) -> tuple[Floats, bool]:
        """Solutions for these penalties, going on from the last, and whether float32 had a part in them.

        ``steps`` counts off the Newton steps of each.
        """
        if self.precision is None:
            self.restart(self.start, np.float32 if l1[-1] > 10 * self.tol and self.suits_float32() else np.float64)
        elif self.precision is np.float32 and not self.suits_float32():
            self.restart(self.present(), np.float64)
        solutions = np.zeros((len(l1), *self.pool.working.shape))
        in_float32 = self.precision is np.float32
        done = 0 if self.wide_start is not None else self.solve_with_gram(l1, l2, steps, solutions)
        for t in range(done, len(l1)):
            assert self.wide_start is not None
            solutions[t, :, : self.wide_start.shape[1]] = self.wide_start
            steps[t] = solve_wide(self.pool, self.labels, solutions[t], l1[t], l2[t], MARGIN * self.tol, steps[t])
            self.wide_start = solutions[t]
        return solutions, in_float32

    def solve_with_gram(self, l1: Floats, l2: Floats, steps: Ints, solutions: Floats) -> int:
        """Returns how many penalties were solved: all, unless the working set grew too wide for a Gram matrix."""
        allowed = np.minimum(steps, FLOAT32_STEPS) if self.precision is np.float32 else steps.copy()
        steps -= allowed
        done = 0
        while done < len(l1):
            state = self.working, self.pool, self.labels, self.point, self.memory
            count, room = solve_penalties(
                *state, l1[done:], l2[done:], MARGIN * self.tol, allowed[done:], solutions[done:]
            )
            done += count
            if room > max(400, 2 * self.point.scores.size) and l2[0] > 0:
                self.wide_start, self.precision = self.present(), np.float64
                break
            if room:
                self.working = with_room(self.working, min(2 * room, self.variables))
        steps += allowed
        return done

    def certify(self, solutions: Floats, l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
        """Each solution's residuals, and its largest violation among the candidates, afresh and in float64."""
        columns, shape = read_only(self.pool.columns), (*solutions.shape[:2], -1)
        all_scores = thin_product(solutions.reshape(-1, len(columns)), columns)
        residuals = residuals_of(all_scores.reshape(shape), self.labels)
        gradients = thin_product(residuals.reshape(all_scores.shape), columns.T).reshape(shape)
        return residuals, violations(gradients, solutions, self.means, l1, l2)
