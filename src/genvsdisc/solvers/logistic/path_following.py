"""Follow a path of penalties: solve on candidates, check all features, and add those that were missed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.candidates import MARGIN, candidates_for
from genvsdisc.solvers.logistic.features import (
    DenseFeatures,
    Features,
    LinearFeatures,
    Span,
    SparseFeatures,
    rough_row_space,
)
from genvsdisc.solvers.logistic.loss import Labels, residuals_of
from genvsdisc.solvers.logistic.restricted import RestrictedProblem, violations, widened
from genvsdisc.solvers.logistic.screening import Screen, null_pressure, screen_for

BLOCK = 9
"""Penalties that share one pass over the features."""
FEW = 64
"""With a smaller support a block costs more to check than to solve, so it is twice as long."""
LARGEST_BLOCK = 5_000_000
"""The most numbers in a block's gradients or residuals."""


class Solutions(NamedTuple):
    """coefs[penalty, score, a] belongs to feature chosen[a], in rising order. The other coefficients are zero."""

    chosen: Ints
    coefs: Floats
    intercepts: Floats
    kkt: Floats


class Block(NamedTuple):
    """Some penalties' solutions [weighting, penalty, score, candidate], their scores, and their KKT residuals."""

    solutions: Floats
    scores: Floats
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


class PathFollower:
    """Solves for falling penalties under several weightings of the rows, with one pool and one screen.

    Parameters
    ----------
    weights : [weighting, row], each summing to one.
    l1, penalties : the smallest ℓ1 penalty, of which only 0 matters, and about how many will be solved.
    certified : check the candidates afresh in float64, for a single weighting. Otherwise ``kkt`` covers the others.
    """

    def __init__(
        self,
        features: Features,
        codes: Ints,
        weights: Floats,
        intercept: bool,
        l1: float,
        penalties: int,
        certified: bool,
    ) -> None:
        self.pool = pool = candidates_for(features, weights.sum(axis=0) / len(weights), intercept, certified)
        self.problems = [RestrictedProblem(pool, Labels(codes, own)) for own in weights]
        self.labels = Labels(self.problems[0].labels.codes, widened(weights, pool.length)[:, None, None])
        self.screen: Screen | None = None
        self.support = 0
        # Starting without most features pays unless they are few, and a long path soon needs many.
        if l1 > 0 and features.count > (1000 if penalties > BLOCK else 32):
            start = np.array([problem.coefs for problem in self.problems])
            residuals = residuals_of(start, Labels(codes, weights[:, None]))
            self.screen = screen_for(
                features, residuals.reshape(-1, features.rows), long=intercept and penalties > 2 * BLOCK
            )
        else:
            pool.add(np.arange(features.count))

    def follow(self, l1: Floats, l2: Floats, tol: Floats | float, max_iter: int) -> Iterator[Block]:
        """Go on from the last solutions."""
        pool, screen, problems, count = self.pool, self.screen, self.problems, len(l1)
        scores, features = len(problems[0].coefs), pool.features
        size = max(1, LARGEST_BLOCK // (len(problems) * scores * max(features.count, features.rows)))
        settings, steps, done = np.empty((count, 3)), np.full((len(problems), count), max_iter), 0
        settings[:, 0], settings[:, 1], settings[:, 2] = l1, l2, MARGIN * tol
        while done < count:
            most = min(size, BLOCK * (2 if self.support < FEW else 1)) if screen else size
            block = slice(done, min(count, done + most))
            if screen:
                # The strong rule, but with a floor: far down the path it would pass every feature.
                lowest = l1[block.stop - 1]
                cut = min(0.9 * lowest, max(2 * lowest - screen.penalty, 0.7 * lowest))
                pool.add(strongest(screen.pressure, cut, max(100, self.support)))
            solutions = np.empty((len(problems), block.stop - done, scores, len(pool.unit)))
            all_scores = np.empty((*solutions.shape[:-1], pool.length))
            in_float32 = [
                problem.solve(settings[block], steps[index, block], solutions[index], all_scores[index])
                for index, problem in enumerate(problems)
            ]
            all_scores = pool.scores(solutions) if pool.certified else all_scores
            inside, outside = self.check(solutions, all_scores, l1[block], l2[block])
            rough = (MARGIN * inside > settings[block, 2]) & in_float32[0]
            missed = outside > (0.0 if pool.certified else settings[block, 2])
            again = ((missed | rough) & (steps[0, block] > 0)).nonzero()[0]
            accepted = int(again[0]) if len(again) else len(inside)
            yield Block(solutions[:, :accepted], all_scores[:, :accepted], np.maximum(inside, outside)[:accepted])
            done += accepted
            self.support = int(np.count_nonzero(solutions[:, -1])) if screen else 0
            if len(again):
                steps[0, done] -= 1
                if rough[accepted]:
                    problems[0].restart(solutions[0, accepted], np.float64)

    def check(self, solutions: Floats, scores: Floats, l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
        """At each penalty, the largest violation among the candidates and among the other features."""
        pool = self.pool
        inside = outside = np.zeros(len(l1))
        if pool.certified or self.screen:
            residuals = residuals_of(scores, self.labels)
        if pool.certified:
            gradients = pool.gradients(residuals[0])
            # The conditions are those of the columns as they were before centring.
            gradients += pool.means * gradients[..., :1]
            inside = violations(gradients, solutions[0], l1[:, None, None], l2[:, None, None]).max(axis=(1, 2))
        if self.screen:
            by_penalty = residuals.swapaxes(0, 1).reshape(len(l1), -1, pool.length)[..., : pool.features.rows]
            outside = self.screen.excess(by_penalty, l1, pool.chosen)
        return inside, outside


def follow_path(
    features: Features, labels: Labels, intercept: bool, tol: float, max_iter: int, l1: Floats, l2: Floats
) -> Solutions:
    follower = PathFollower(features, labels.codes, labels.weights[None], intercept, l1[-1], len(l1), certified=True)
    blocks, pool = list(follower.follow(l1, l2, tol, max_iter)), follower.pool
    joined, kkt = blocks[0].solutions[0], blocks[0].kkt
    if len(blocks) > 1:
        joined = np.concatenate([widened(block.solutions[0], len(pool.unit)) for block in blocks])
        kkt = np.concatenate([block.kkt for block in blocks])
    # Keep the features that were used, and undo the centring.
    used = joined[:, :, 1:].any(axis=(0, 1)).nonzero()[0]
    used = used[pool.chosen[used].argsort()]
    return Solutions(pool.chosen[used], joined.take(used + 1, axis=2), joined[:, :, 0] - joined @ pool.means, kkt)


def solve_path(
    features: Features, labels: Labels, intercept: bool, tol: float, max_iter: int, l1: Floats, l2: Floats
) -> Solutions:
    if l1[0] > 0 or features.count <= features.rows or isinstance(features, SparseFeatures):
        return follow_path(features, labels, intercept, tol, max_iter, l1, l2)
    null_pressure(features, labels.weights[None])
    # Without an ℓ1 term the solution lies in the span of the rows, which is smaller than the number of features.
    if l2[-1] > 0:
        span = rough_row_space(features, intercept)
        solutions = solve_in_span(features, span, labels, intercept, tol, max_iter, l2)
        if solutions.kkt.max() <= tol:
            return solutions
    return solve_in_span(features, features.row_space(intercept), labels, intercept, tol, max_iter, l2)


def solve_in_span(
    features: DenseFeatures, span: Span, labels: Labels, intercept: bool, tol: float, max_iter: int, l2: Floats
) -> Solutions:
    """Ridge in a basis of the rows' span, certified on the features themselves."""
    rows, expand = span
    reduced = follow_path(LinearFeatures(rows), labels, intercept, tol / 4, max_iter, 0 * l2, l2)
    scores = reduced.intercepts.shape[1]
    coefs = expand(spread(reduced, np.arange(rows.shape[1])).reshape(len(l2) * scores, rows.shape[1]))
    all_scores = features.combine(coefs)
    intercepts = reduced.intercepts - intercept * all_scores[:, 0].reshape(len(l2), scores)
    all_scores += intercepts.reshape(-1, 1)
    residuals = residuals_of(all_scores.reshape(len(l2), scores, -1), labels).reshape(all_scores.shape)
    kkt = np.abs(features.correlate(residuals) + np.repeat(l2, scores)[:, None] * coefs).max(axis=1)
    if intercept:
        kkt = np.maximum(kkt, np.abs(residuals.sum(axis=1)))
    shape = len(l2), scores, -1
    return Solutions(np.arange(features.count), coefs.reshape(shape), intercepts, kkt.reshape(shape[:2]).max(1))
