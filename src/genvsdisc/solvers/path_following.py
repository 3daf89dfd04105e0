"""Follow a path of penalties: solve on candidates, certify on all features, and add those that were missed."""

from typing import NamedTuple

import numpy as np

from genvsdisc.arrays import Floats, Ints
from genvsdisc.errors import InputError
from genvsdisc.solvers.candidates import RestrictedProblem
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.features import Features, LinearFeatures
from genvsdisc.solvers.gram_lasso import violation
from genvsdisc.solvers.logistic_loss import Labels, point_at

BLOCK = 8
"""Penalties that share one pass over the features."""


class Solutions(NamedTuple):
    """coefs[penalty, score, a] belongs to feature chosen[a]. The other features' coefficients are zero."""

    chosen: Ints
    coefs: Floats
    intercepts: Floats
    kkt: Floats


@kernel
def certify(
    gradients: Floats, solutions: Floats, chosen: Ints, l1: Floats, l2: Floats, pressure: Floats
) -> tuple[Floats, Floats]:
    """The largest violation among candidates, and among the rest, for each penalty.

    ``pressure`` receives each feature's largest |gradient|, or zero for a candidate.
    """
    inside, outside = np.empty(len(l1)), np.empty(len(l1))
    for t in range(len(l1)):
        inside[t] = outside[t] = 0.0
        for j in range(pressure.shape[1]):
            pressure[t, j] = 0.0
        for k in range(gradients.shape[1]):
            for j in range(pressure.shape[1]):
                pressure[t, j] = max(pressure[t, j], abs(gradients[t, k, j]))
            for a in range(len(chosen)):
                coef = solutions[t, k, a + 1]
                off = violation(gradients[t, k, chosen[a]] + l2[t] * coef, coef, l1[t])
                inside[t] = max(inside[t], off) if off == off else np.inf
                pressure[t, chosen[a]] = 0.0
        for j in chosen:
            pressure[t, j] = 0.0
        for j in range(pressure.shape[1]):
            if pressure[t, j] - l1[t] > outside[t]:
                outside[t] = pressure[t, j] - l1[t]
    return inside, outside


def strongest(pressure: Floats, cut: float, limit: int) -> Ints:
    """The features whose pressure passes the cut, or the ``limit`` strongest of them, in order of position."""
    passing = (pressure > cut).nonzero()[0]
    if len(passing) > limit:
        passing = passing[np.argpartition(pressure[passing], -limit)[-limit:]]
        passing.sort()
    return passing


def follow_path(problem: RestrictedProblem, null_gradient: Floats, l1: Floats, l2: Floats, max_iter: int) -> Solutions:
    """Solve for decreasing penalties."""
    features, tol, count, scores = problem.features, problem.tol, len(l1), len(null_gradient)
    steps, kkt = np.full(count, max_iter), np.empty(count)
    pressure, reference = np.abs(null_gradient).max(axis=0), float(np.abs(null_gradient).max(initial=0))
    if l1[-1] == 0 or features.count <= (1000 if count > BLOCK else 32):
        problem.add(np.arange(features.count))
    finished, done, support = [], 0, 0
    while done < count:
        complete = len(problem.chosen) == features.count
        size = min(count, max(1, 2**22 // (scores * max(features.count, len(problem.labels.codes)))))
        block = slice(done, min(count, done + (size if complete else min(size, BLOCK))))
        if not complete:
            lowest = l1[block.stop - 1]
            cut = min(0.9 * lowest, max(2 * lowest - reference, 0.6 * lowest))
            problem.add(strongest(pressure, cut, max(100, int(1.5 * support))))
        solutions = problem.solve(l1[block], l2[block], steps[block])
        residuals = problem.residuals(solutions)
        gradients = features.correlate(residuals.reshape(-1, residuals.shape[2])).reshape(len(solutions), scores, -1)
        pressures = np.empty((len(solutions), features.count))
        inside, outside = certify(gradients, solutions, problem.chosen, l1[block], l2[block], pressures)
        if problem.intercept:
            np.maximum(inside, np.abs(residuals.sum(axis=2)).max(axis=1), out=inside)
        kkt[block] = np.maximum(inside, outside)
        rough = (inside > tol) & (problem.precision is np.float32)
        again = (((outside > 0) | rough) & (steps[block] > 0)).nonzero()[0]
        accepted = int(again[0]) if len(again) else len(solutions)
        finished.append(solutions[:accepted])
        done += accepted
        if done < count:
            if len(again) and rough[accepted]:
                problem.restart(solutions[accepted], np.float64)
            pressure, reference = pressures[-1], l1[block.stop - 1]
            if len(again):
                pressure = (pressures[accepted:] * (reference / np.maximum(l1[done : block.stop, None], 1e-300))).max(0)
            support = np.count_nonzero(solutions[-1].any(axis=0))
    return collect(problem, finished, kkt)


def collect(problem: RestrictedProblem, finished: list[Floats], kkt: Floats) -> Solutions:
    """Join the blocks, and undo the centring."""
    joined = np.zeros((len(kkt), *problem.pool.working.shape))
    start = 0
    for block in finished:
        joined[start : start + len(block), :, : block.shape[2]] = block
        start += len(block)
    return Solutions(problem.chosen, joined[:, :, 1:], joined[:, :, 0] - joined @ problem.means, kkt)


def null_intercepts(labels: Labels) -> Floats:
    """The best intercepts when every coefficient is zero."""
    logs = np.log(np.bincount(labels.codes, labels.weights))
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


def solve_path(
    features: Features, labels: Labels, classes: int, l1: Floats, l2: Floats, intercept: bool, tol: float, max_iter: int
) -> Solutions:
    scores = 1 if classes == 2 else classes
    problem = RestrictedProblem(features, labels, null_intercepts(labels) if intercept else None, scores, tol)
    gradient = null_gradient(features, problem.point.residual)
    if l1[0] > 0 or features.count <= len(labels.codes):
        return follow_path(problem, gradient, l1, l2, max_iter)
    # Without an ℓ1 term the solution lies in the span of the rows, which is smaller than the number of features.
    rows, expand = features.row_space(labels.weights if intercept else None)
    reduced = solve_path(LinearFeatures(rows), labels, classes, l1, l2, intercept, tol / 4, max_iter)
    coefs = expand(reduced.coefs.reshape(len(l1) * scores, -1))
    all_scores = (features.combine(coefs) + reduced.intercepts.reshape(-1, 1)).reshape(len(l1), scores, -1)
    residuals = np.concatenate([point_at(values, labels).residual for values in all_scores])
    kkt = np.abs(features.correlate(residuals) + np.repeat(l2, scores)[:, None] * coefs).max(axis=1)
    if intercept:
        kkt = np.maximum(kkt, np.abs(residuals.sum(axis=1)))
    shape = len(l1), scores, -1
    return Solutions(np.arange(features.count), coefs.reshape(shape), reduced.intercepts, kkt.reshape(shape[:2]).max(1))


def null_gradient(features: Features, residual: Floats) -> Floats:
    """The first pass over X, which doubles as the check that it is finite."""
    with np.errstate(all="ignore"):
        gradient = features.correlate(residual)
    if not np.abs(gradient).max(initial=0) < 1e140:
        if np.isfinite(features.X).all():
            raise InputError("X has values too large to square. Rescale its columns.")
        row, column = np.argwhere(~np.isfinite(features.X))[0]
        raise InputError(f"X has {features.X[row, column]} in column {column}. Impute or remove such values.")
    return gradient
