"""One weighting of the rows, restricted to the pool of candidates: the solver's state between runs of penalties."""

from collections.abc import Callable

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.linalg.gram_lasso import empty_subproblem
from genvsdisc.solvers.linalg.row_products import padded
from genvsdisc.solvers.logistic.candidates import MARGIN, Candidates, SparseCandidates
from genvsdisc.solvers.logistic.column_descent import descent_direction
from genvsdisc.solvers.logistic.loss import Labels, blank_point, point_at, search_line
from genvsdisc.solvers.logistic.proximal_newton import STALE, fresh_memory, solve_penalties
from genvsdisc.solvers.logistic.wide_newton import dual_direction
from genvsdisc.solvers.logistic.working_set import Pool, empty_working_set

FLOAT32_STEPS = 100
DESCENT_STEPS = 25
"""Steps at one penalty after which descent on dense columns gives way to a Gram matrix for good."""
Direction = Callable[..., tuple[Floats, Floats]]


def null_intercepts(labels: Labels) -> Floats:
    """The best intercepts when every coefficient is zero."""
    logs = np.log(np.bincount(labels.codes, labels.weights))
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


def widened(array: np.ndarray, length: int) -> np.ndarray:
    """The array, or a copy whose last axis is padded with zeros."""
    if array.shape[-1] == length:
        return array
    wider = np.zeros((*array.shape[:-1], length), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def violations(gradient: Floats, coefs: Floats, l1: Floats | float, l2: Floats | float) -> Floats:
    """Each variable's distance from its optimality condition, or less than zero. Candidate 0 has no penalty."""
    signs = np.sign(coefs)
    off = np.abs(gradient + l2 * coefs + l1 * signs) - l1 * (signs == 0)
    off[..., 0] = np.abs(gradient[..., 0])
    return off


class RestrictedProblem:
    """Steps use a Gram matrix in ``precision`` for as long as ``direction`` is None."""

    def __init__(self, candidates: Candidates, labels: Labels) -> None:
        self.candidates = candidates
        self.labels = Labels(widened(labels.codes, candidates.length), widened(labels.weights, candidates.length))
        self.coefs = null_intercepts(labels)[:, None] * candidates.intercept
        self.direction: Direction | None = descent_direction if isinstance(candidates, SparseCandidates) else None
        self.precision: type | None = None
        self.collinear = False

    def solve(self, settings: Floats, steps: Ints, solutions: Floats, scores: Floats) -> bool:
        """Fill solutions[penalty, score, candidate] and their scores for rows (l1, l2, tol), going on from the last.

        ``steps`` counts off the Newton steps of each. Returns whether float32 had a part.
        """
        self.coefs = widened(self.coefs, len(self.candidates.unit))
        done, in_float32 = 0, False
        while done < len(settings):
            rest = settings[done:], steps[done:], solutions[done:], scores[done:]
            if self.direction is not None:
                done += self.solve_without_gram(*rest)
                continue
            l1, l2, tol = settings[-1].tolist()
            coarse = self.suits_float32(tol / MARGIN, l1 if self.candidates.certified else max(l1, l2))
            if self.precision is None or (self.precision is np.float32 and not coarse):
                self.restart(self.coefs, np.float32 if coarse else np.float64)
            in_float32 |= self.precision is np.float32
            done += self.solve_with_gram(*rest)
        return in_float32

    def suits_float32(self, tol: float, penalty: float) -> bool:
        """Whether float32 can resolve the tolerance on these columns. Longer sums lose more."""
        pool = self.candidates
        return penalty > 10 * tol and pool.largest * max(1.0, pool.length / 2e4) < 1e7 * tol and pool.smallest > 1e-6

    def restart(self, solution: Floats, precision: type) -> None:
        """Make a solution's support the working set, with its scores computed afresh."""
        pool, scores, first = self.candidates, len(solution), self.precision is None
        self.coefs = widened(solution.copy(), len(pool.unit))
        if not first:
            pool.columns(precision)
        self.point = blank_point(self.coefs[:, :1].repeat(pool.length, axis=1) if first else pool.scores(self.coefs))
        self.move, self.precision, self.memory = np.empty((scores, pool.length)), precision, fresh_memory()
        inside = self.coefs != 0
        inside[:, 0] = pool.intercept
        candidate, score = inside.T.nonzero()
        room = self.room_for(len(score) + 128)
        self.problem = empty_subproblem(room, precision)
        self.working = working = empty_working_set(room, scores, pool.length, precision)
        working.size[0], working.candidate[: len(score)], working.score[: len(score)] = len(score), candidate, score
        self.attach(inside, np.zeros((2, *inside.shape)))

    def attach(self, inside: np.ndarray, earlier: Floats) -> None:
        """Take up the candidates as they now are."""
        assert self.precision is not None
        columns, unit = self.candidates.columns(self.precision), self.candidates.unit
        spare = np.empty((2, len(unit) + 1), np.int64), np.empty(len(unit))
        inside, earlier = widened(inside, len(unit)), widened(earlier, len(unit))
        self.pool = Pool(columns, unit, self.coefs, np.zeros(self.coefs.shape), inside, earlier, *spare)
        self.memory[STALE] = 1.0

    def room_for(self, variables: int) -> int:
        return padded(min(2 * variables, variables + 500, len(self.coefs) * (self.candidates.features.count + 1)))

    def make_room(self, variables: int) -> None:
        room, gram, covered = self.room_for(variables), self.problem.gram, padded(self.working.size[1])
        self.problem = empty_subproblem(room, gram.dtype.type)
        self.problem.gram[:covered, :covered] = gram[:covered, :covered]
        lists = {name: widened(getattr(self.working, name), room) for name in ("candidate", "score")}
        self.working = self.working._replace(**lists)

    def solve_with_gram(self, settings: Floats, steps: Ints, solutions: Floats, scores: Floats) -> int:
        """Returns how many penalties were solved: all, unless the working set grew too large for a Gram matrix."""
        if self.pool.coef is not self.coefs:
            self.attach(self.pool.working, self.pool.earlier)
        allowed = np.minimum(steps, FLOAT32_STEPS) if self.precision is np.float32 else steps.copy()
        steps -= allowed
        done = 0
        while done < len(settings) and self.direction is None:
            state = self.problem, self.working, self.pool, self.labels, self.point, self.move, self.memory
            count, needed = solve_penalties(*state, settings[done:], allowed[done:], solutions[done:], scores[done:])
            done += count
            if needed:
                self.direction = self.direction_for(needed, *settings[done, :2])
            if needed and self.direction is None:
                self.make_room(needed)
        steps += allowed
        return done

    def direction_for(self, variables: int, l1: float, l2: float) -> Direction | None:
        """What finds a step for so many variables more cheaply than their Gram matrix does, if anything."""
        scores, rows = len(self.coefs), self.candidates.features.rows
        many = scores > 1 and scores * rows > 1000 and variables > max(250, 2 * rows / scores)
        if many and l1 + l2 > 0 and not self.collinear:
            return descent_direction
        return dual_direction if l2 > 0 and variables > max(400, 2 * scores * rows) else None

    def solve_without_gram(self, settings: Floats, steps: Ints, solutions: Floats, scores: Floats) -> int:
        """Proximal Newton on all the candidates, in float64.

        Returns how many penalties were solved: all, unless descent on dense columns proved slow.
        """
        assert self.direction is not None
        pool, labels, coefs = self.candidates, self.labels, self.coefs
        optional = self.direction is descent_direction and not isinstance(pool, SparseCandidates)
        pool.columns(np.float64)
        point = point_at(pool.scores(coefs), labels)
        gradient = pool.gradients(point.residual)
        for t, (l1, l2, tol) in enumerate(settings.tolist()):
            best, stalls, forcing, first = np.inf, 0, 0.2, steps[t]
            while (residual := (violations(gradient, coefs, l1, l2) / pool.unit).max()) > tol:
                if optional and (first - steps[t] >= DESCENT_STEPS or stalls >= 8):
                    self.direction, self.collinear = None, True
                    self.restart(coefs, np.float64)
                    return t
                if steps[t] <= 0 or stalls >= 8:
                    break
                # Among correlated columns, violations that each look small add up.
                forcing = max(forcing / 4, 1e-3) if residual > 0.5 * best else forcing
                goal = forcing * max(residual, 5 * tol)
                step, move = self.direction(pool, labels, point, coefs, gradient, l1, l2, goal)
                w, d, slope = coefs[:, 1:], step[:, 1:], float(np.vdot(gradient, step))
                descent = slope + l2 * (w * d).sum() + l1 * (np.abs(w + d) - np.abs(w)).sum()
                length, _, reach = search_line(labels, point, move, slope, descent, l2 * (d * d).sum())
                coefs += length * step
                gradient = pool.gradients(point.residual)
                stalls = stalls + 1 if residual >= best and length * reach < 1e-4 else 0
                best = min(best, residual)
                steps[t] -= 1
            solutions[t], scores[t] = coefs, point.scores
        return len(settings)
