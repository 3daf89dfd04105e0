"""The Newton step by coordinate descent on the columns themselves, for sparse columns or very many variables.

No Gram matrix is formed, and a coordinate costs its column's stored entries. Write m for the move of the scores, v for
the weights and c_k = v·p_k(1 − p_k). The model's gradient in score k is, for each observation,

    slack_k = residual_k + c_k·m_k − v·p_k·Σ_{l≠k} p_l·m_l,

so with the other scores held, score k is a weighted least-squares problem. Its intercept moves with every coordinate,
which centres the column under the weights c_k without filling it in. Sweeps find the signs, and are usually
enough. Where correlated columns slow them, conjugate gradients take over on the support.
"""

from typing import Any, NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import kkt_violations, soft_threshold, violation
from genvsdisc.solvers.logistic.features import Pool
from genvsdisc.solvers.logistic.loss import Labels, Point, mean_move, point_at, search_line
from genvsdisc.solvers.logistic.newton import NEAR

ROUNDS, SWEEPS, CONJUGATE_STEPS = 3, 5, 40
# The steps at one penalty after which descent on dense columns gives way to a Gram matrix.
DESCENT_STEPS = 25


def descend(
    pool: Pool,
    labels: Labels,
    coefs: Floats,
    settings: Floats,
    steps: Ints,
    solutions: Floats,
    scores: Floats,
    patient: bool,
) -> int:
    """Do as ``Newton.solve``, from ``coefs`` and in them, on all the candidates and in float64.

    Return how many penalties were solved: all, unless descent proved slow and was not told to be ``patient``.
    """
    point = point_at(pool.scores(coefs), labels)
    gradient, penalised = pool.gradients(point.residual), np.arange(len(pool.unit)) > 0
    for t, (l1, l2, tol) in enumerate(settings.tolist()):
        best, stalls, forcing, first = np.inf, 0, 0.2, steps[t]
        while (
            residual := (kkt_violations(gradient + l2 * penalised * coefs, coefs, l1 * penalised) / pool.unit).max()
        ) > tol:
            if not patient and (first - steps[t] >= DESCENT_STEPS or stalls >= 8):
                return t
            if steps[t] <= 0 or stalls >= 8:
                break
            # Among correlated columns, violations that each look small add up.
            forcing = max(forcing / 4, 1e-3) if residual > 0.5 * best else forcing
            step, move = direction(pool, point, coefs, gradient, l1, l2, forcing * max(residual, 5 * tol))
            w, d, slope = coefs[:, 1:], step[:, 1:], float(np.vdot(gradient, step))
            descent = slope + l2 * (w * d).sum() + l1 * (np.abs(w + d) - np.abs(w)).sum()
            length, _, reach = search_line(point, move, slope, descent, l2 * (d * d).sum())
            coefs += length * step
            gradient = pool.gradients(point.residual)
            stalls = stalls + 1 if residual >= best and length * reach < 1e-4 else 0
            best = min(best, residual)
            steps[t] -= 1
        solutions[t], scores[t] = coefs, point.scores
    return len(settings)


class Model(NamedTuple):
    """The variables of score k are those from ``bounds[k]`` to ``bounds[k + 1]``.

    ``mass`` is Σ c·x for a variable's column x, and ``bend`` its curvature once centred. ``z`` holds the new
    coefficients, ``shifts`` the intercepts' steps, and ``move`` that of the scores.
    """

    bounds: Ints
    candidate: Ints
    mass: Floats
    bend: Floats
    z: Floats
    shifts: Floats
    move: Floats


@kernel
def row_of(rows: Any, start: int, entry: int) -> int:
    """``rows`` is None for dense columns, which is settled when the kernel is compiled."""
    if rows is None:
        return entry
    return rows[np.uint64(start + entry)]


@kernel
def measure(values: Floats, starts: Ints, rows: Any, model: Model, curvature: Floats, inverse: Floats) -> None:
    for k in range(len(curvature)):
        for a in range(model.bounds[k], model.bounds[k + 1]):
            start = starts[model.candidate[a]]
            x, mass, square = values[start : starts[model.candidate[a] + 1]], 0.0, 0.0
            for entry in range(len(x)):
                weighted = x[entry] * curvature[k, row_of(rows, start, entry)]
                mass += weighted
                square += weighted * x[entry]
            bend = square - mass * mass * inverse[k]
            # A column that is constant under these weights has nothing to add to the intercept.
            model.mass[a], model.bend[a] = mass, bend if bend > 1e-12 * square else 0.0


@kernel
def sweep(
    values: Floats,
    starts: Ints,
    rows: Any,
    unit: Floats,
    model: Model,
    point: Point,
    inverse: Floats,
    l1: float,
    l2: float,
    tol: float,
) -> bool:
    """Update each variable whose violation matters. ``inverse`` is 1/Σc, or 0 without an intercept.

    Returns whether none was above tol when its turn came.
    """
    bounds, candidate, mass, bend, z, shifts, moves = model
    weights, others, slack, solved = point.weights, point.spare[-1], point.spare[-2], True
    mean_move(point, moves, others)
    coupled = len(moves) > 1
    for k in range(len(moves)):
        move, chance, curvature, total = moves[k], point.chance[k], point.curvature[k], 0.0
        for i in range(len(weights)):
            others[i] -= coupled * chance[i] * move[i]
            slack[i] = point.residual[k, i] + curvature[i] * move[i] - weights[i] * chance[i] * others[i]
            total += slack[i]
        shift = -total * inverse[k]
        solved &= inverse[k] == 0 or abs(total) <= tol * unit[0]
        for a in range(bounds[k], bounds[k + 1]):
            start = starts[candidate[a]]
            x, slope = values[start : starts[candidate[a] + 1]], shift * mass[a]
            for entry in range(len(x)):
                slope += x[entry] * slack[row_of(rows, start, entry)]
            off = violation(slope + l2 * z[a], z[a], l1) / unit[candidate[a]]
            if off > 0.2 * tol and (bend[a] > 0 or z[a] != 0):
                solved &= off <= tol
                new = soft_threshold(bend[a] * z[a] - slope, l1) / (bend[a] + l2) if bend[a] else 0.0
                change, z[a] = new - z[a], new
                shift -= change * mass[a] * inverse[k]
                for entry in range(len(x)):
                    i = row_of(rows, start, entry)
                    move[i] += change * x[entry]
                    slack[i] += change * x[entry] * curvature[i]
        shifts[k] += shift
        for i in range(len(weights)):
            move[i] += shift
            others[i] += chance[i] * move[i]
    return solved


def direction(
    pool: Pool, point: Point, coefs: Floats, gradient: Floats, l1: float, l2: float, tol: float
) -> tuple[Floats, Floats]:
    """Return a step that solves the subproblem to ``tol``, with the intercepts' in column 0, and the scores' move."""
    stored = flattened(pool.columns())
    free = (coefs != 0) | (np.abs(gradient) > NEAR * l1)
    free[:, 0] = False
    (score, candidate), scores, w = np.divmod(np.flatnonzero(free), free.shape[1]), len(coefs), coefs[free]
    state = w.copy(), np.zeros(scores), np.zeros(point.scores.shape)
    model = Model(score.searchsorted(np.arange(scores + 1)), candidate, np.empty(len(w)), np.empty(len(w)), *state)
    inverse = pool.intercept / np.maximum(point.curvature.sum(axis=1), 1e-200)
    measure(*stored, model, point.curvature, inverse)
    for rounds_left in reversed(range(ROUNDS)):
        sweeps = (sweep(*stored, pool.unit, model, point, inverse, l1, l2, tol) for _ in range(SWEEPS))
        if any(sweeps) or not rounds_left:
            break
        solve_on_support(pool, point, model, score, inverse, l1, l2, tol)
    return spread_out(pool, score, candidate, model.z - w, model.shifts), model.move


def spread_out(pool: Pool, score: Ints, candidate: Ints, values: Floats, shifts: Floats) -> Floats:
    """[score, candidate], from the variables' values and the intercepts'."""
    array = np.zeros((len(shifts), len(pool.unit)))
    array[score, candidate], array[:, 0] = values, shifts
    return array


def solve_on_support(
    pool: Pool,
    point: Point,
    model: Model,
    score: Ints,
    inverse: Floats,
    l1: float,
    l2: float,
    tol: float,
) -> None:
    """Conjugate gradients for the present signs, on centred columns of unit curvature.

    A coefficient that would change sign stops at zero, and the step is halved until the model falls.
    """
    _, candidate, mass, bend, z, shifts, move = model
    means, moving = mass * inverse[score], (bend > 0) & ((z != 0) | (l1 == 0))
    scale = np.concatenate((moving / np.where(moving, bend + l2, 1.0), inverse))
    allowed = 0.5 * tol * pool.unit[np.concatenate((candidate, np.zeros(len(shifts), np.int64)))]

    def bent(change: Floats) -> Floats:
        """The loss's Hessian times a change of the scores."""
        if len(change) == 1:
            return point.curvature * change
        return point.weights * point.chance * (change - (point.chance * change).sum(axis=0))

    def effect(step: Floats) -> tuple[Floats, Floats]:
        """On the intercepts and on the scores. A step lists the variables, then the intercepts."""
        offsets = step[len(z) :] - np.bincount(score, means * step[: len(z)], len(shifts))
        return offsets, pool.scores(spread_out(pool, score, candidate, step[: len(z)], offsets))

    def slopes(slack: Floats, of_penalty: Floats) -> Floats:
        totals = pool.gradients(slack)
        return np.concatenate((totals[score, candidate] - means * totals[score, 0] + of_penalty, totals[:, 0]))

    slack = point.residual + bent(move)
    downhill = -slopes(slack, l2 * z + l1 * np.sign(z))
    step, direction, size = np.zeros(len(scale)), scale * downhill, downhill @ (scale * downhill)
    for _ in range(CONJUGATE_STEPS):
        pushed = slopes(bent(effect(direction)[1]), l2 * direction[: len(z)])
        if not (curvature := direction @ pushed) > 1e-10 * size:
            break
        step += size / curvature * direction
        downhill -= size / curvature * pushed
        if not ((np.abs(downhill) > allowed) & (scale > 0)).any():
            break
        before, size = size, downhill @ (scale * downhill)
        direction = scale * downhill + size / before * direction
    for length in 0.5 ** np.arange(12):
        new = z + length * step[: len(z)]
        new[(new * z < 0) & (l1 > 0)] = 0.0
        offsets, change = effect(np.concatenate((new - z, length * step[len(z) :])))
        of_penalty = l1 * (np.abs(new) - np.abs(z)).sum() + l2 * (new - z) @ (new + z) / 2
        if np.vdot(slack + bent(change) / 2, change) + of_penalty < 0:
            z[:] = new
            shifts += offsets
            move += change
            return


def flattened(columns: Any) -> tuple[Floats, Ints, Any]:
    """All the entries, where each column's begin, and their rows if the columns are sparse."""
    if is_sparse(columns):
        return columns.data, columns.indptr.astype(np.int64), columns.indices.view(f"u{columns.indices.itemsize}")
    return columns.ravel(), np.arange(len(columns) + 1) * columns.shape[1], None
