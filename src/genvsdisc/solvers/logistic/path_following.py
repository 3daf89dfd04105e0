"""Follow a path of penalties: solve on candidates, certify on all features, and add those that were missed."""

from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.candidates import RestrictedProblem
from genvsdisc.solvers.logistic.features import Features, LinearFeatures
from genvsdisc.solvers.logistic.loss import Labels, residuals_of
from genvsdisc.solvers.logistic.screening import Screen, null_pressure, screen_for

BLOCK = 9
"""Penalties that share one pass over the features."""
LARGEST_BLOCK = 5_000_000
"""The most numbers in a block's gradients or residuals."""


class Solutions(NamedTuple):
    """coefs[penalty, score, a] belongs to feature chosen[a], in rising order. The other coefficients are zero."""

    chosen: Ints
    coefs: Floats
    intercepts: Floats
    kkt: Floats


def spread(solutions: Solutions, features: Ints) -> Floats:
    """The coefficients of a sorted list of features that includes the chosen ones."""
    coefs = np.zeros((*solutions.coefs.shape[:2], len(features)))
    coefs[:, :, features.searchsorted(solutions.chosen)] = solutions.coefs
    return coefs


def strongest(pressure: Floats, cut: float, limit: int) -> Ints:
    """The features whose pressure passes the cut, or the ``limit`` strongest of them, in order of position."""
    passing = (pressure > cut).nonzero()[0]
    if len(passing) > limit:
        passing = passing[np.argpartition(pressure[passing], -limit)[-limit:]]
        passing.sort()
    return passing


def follow_path(problem: RestrictedProblem, l1: Floats, l2: Floats, max_iter: int) -> Solutions:
    """Solve for decreasing penalties."""
    features, count = problem.features, len(l1)
    screen: Screen | None = None
    if l1[-1] == 0 or features.count <= (1000 if count > BLOCK else 32):
        problem.add(np.arange(features.count))
    else:
        screen = screen_for(features, problem.point.residual)
    size = max(1, LARGEST_BLOCK // (len(problem.start) * max(features.count, len(problem.labels.codes))))
    steps, kkt, finished, done, support = np.full(count, max_iter), np.empty(count), [], 0, 0
    while done < count:
        block = slice(done, min(count, done + (min(size, BLOCK) if screen else size)))
        if screen:
            # The strong rule, but with a floor: far down the path it would pass every feature.
            lowest = l1[block.stop - 1]
            cut = min(0.9 * lowest, max(2 * lowest - screen.penalty, 0.7 * lowest))
            problem.add(strongest(screen.pressure, cut, max(100, support)))
        solutions, in_float32 = problem.solve(l1[block], l2[block], steps[block])
        residuals, inside = problem.certify(solutions, l1[block], l2[block])
        outside = screen.excess(residuals, l1[block], problem.chosen) if screen else np.zeros(len(inside))
        kkt[block] = np.maximum(inside, outside)
        rough = inside > (problem.tol if in_float32 else np.inf)
        again = np.nonzero(((outside > 0) | rough) & (steps[block] > 0))[0]
        accepted = int(again[0]) if len(again) else len(solutions)
        finished.append(solutions[:accepted])
        done += accepted
        if done < count:
            support = int(np.count_nonzero(solutions[-1]))
            if len(again):
                steps[done] -= 1
                if rough[accepted]:
                    problem.restart(solutions[accepted], np.float64)
    return collect(problem, finished, kkt)


def collect(problem: RestrictedProblem, finished: list[Floats], kkt: Floats) -> Solutions:
    """Join the blocks, keep the features that were used, and undo the centring."""
    joined = finished[0]
    if len(finished) > 1:
        joined, start = np.zeros((len(kkt), *problem.pool.working.shape)), 0
        for block in finished:
            joined[start : start + len(block), :, : block.shape[2]] = block
            start += len(block)
    used = np.flatnonzero(joined[:, :, 1:].any(axis=(0, 1)))
    used = used[problem.chosen[used].argsort()]
    return Solutions(problem.chosen[used], joined.take(used + 1, axis=2), joined[:, :, 0] - joined @ problem.means, kkt)


def null_intercepts(labels: Labels) -> Floats:
    """The best intercepts when every coefficient is zero."""
    logs = np.log(np.bincount(labels.codes, labels.weights))
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


def solve_path(
    features: Features, labels: Labels, classes: int, intercept: bool, tol: float, max_iter: int, l1: Floats, l2: Floats
) -> Solutions:
    scores = 1 if classes == 2 else classes
    problem = RestrictedProblem(features, labels, null_intercepts(labels) if intercept else None, scores, tol)
    if l1[0] > 0 or features.count <= len(labels.codes):
        return follow_path(problem, l1, l2, max_iter)
    null_pressure(features, problem.point.residual)
    # Without an ℓ1 term the solution lies in the span of the rows, which is smaller than the number of features.
    rows, expand = features.row_space(intercept)
    reduced = solve_path(LinearFeatures(rows), labels, classes, intercept, tol / 4, max_iter, l1, l2)
    coefs = expand(spread(reduced, np.arange(rows.shape[1])).reshape(len(l1) * scores, rows.shape[1]))
    all_scores = features.combine(coefs)
    intercepts = reduced.intercepts - intercept * all_scores[:, 0].reshape(len(l1), scores)
    all_scores += intercepts.reshape(-1, 1)
    residuals = residuals_of(all_scores.reshape(len(l1), scores, -1), labels).reshape(all_scores.shape)
    kkt = np.abs(features.correlate(residuals) + np.repeat(l2, scores)[:, None] * coefs).max(axis=1)
    if intercept:
        kkt = np.maximum(kkt, np.abs(residuals.sum(axis=1)))
    shape = len(l1), scores, -1
    return Solutions(np.arange(features.count), coefs.reshape(shape), intercepts, kkt.reshape(shape[:2]).max(1))
