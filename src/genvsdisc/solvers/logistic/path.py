"""Following a path of penalties: solve on the candidates, check all the features, and add those that were missed.

A block of penalties is solved on candidates that the strong rule chose. One pass over X then checks the other features
at all of them. Violators join the pool, and the path resumes at the first penalty that failed.

Newton's steps use float32 columns where those can resolve the tolerance. Coefficients, scores and the certificate are
always float64, and if the certificate fails, the solver goes on in float64.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.lasso import kkt_violations
from genvsdisc.solvers.logistic.descent import descend
from genvsdisc.solvers.logistic.features import MARGIN, Features, Pool, Span
from genvsdisc.solvers.logistic.loss import Labels, null_intercepts, residuals_of
from genvsdisc.solvers.logistic.newton import Newton

# The penalties that share one pass over the features.
BLOCK = 9
# With a smaller support a block costs more to check than to solve, so it is twice as long.
FEW = 64
# The most numbers in a block's gradients, or in its scores with two more arrays like them.
LARGEST_BLOCK = 5_000_000
# The most variables that go back to a Gram matrix when coordinate descent proves slow.
LARGEST_GRAM = 5000


class Solutions(NamedTuple):
    """coefs[penalty, score, a] belongs to feature chosen[a], in rising order. The other coefficients are zero."""

    chosen: Ints
    coefs: Floats
    intercepts: Floats
    kkt: Floats

    def spread(self, features: Ints) -> Floats:
        """Return the coefficients of a sorted list of features that includes the chosen ones."""
        coefs = np.zeros((*self.coefs.shape[:2], len(features)))
        coefs[:, :, features.searchsorted(self.chosen)] = self.coefs
        return coefs

    def followed_by(self, other: "Solutions") -> "Solutions":
        support = np.union1d(self.chosen, other.chosen)
        coefs = np.concatenate((self.spread(support), other.spread(support)))
        return Solutions(support, coefs, np.r_[self.intercepts, other.intercepts], np.r_[self.kkt, other.kkt])


def widened(array: np.ndarray, length: int) -> np.ndarray:
    """Return a copy whose last axis is padded with zeros."""
    wider = np.zeros((*array.shape[:-1], length), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


class Weighting:
    """The problem of one weighting of the rows, restricted to the pool.

    It takes Newton's steps on a Gram matrix, unless the columns are sparse or the variables so many that coordinate
    descent on the columns is cheaper.
    """

    def __init__(self, pool: Pool, labels: Labels) -> None:
        self.pool, self.labels = pool, Labels(*(widened(array, pool.length) for array in labels))
        self.coefs = null_intercepts(labels) * pool.intercept
        self.newton: Newton | None = None
        self.descending, self.collinear = pool.features.sparse, False

    def solve(self, settings: Floats, steps: Ints, solutions: Floats, scores: Floats) -> bool:
        """Fill solutions[penalty, score, candidate] and their scores for rows (l1, l2, tol), going on from the last.

        ``steps`` counts off the Newton steps of each. Return whether float32 had a part.
        """
        pool, done, in_float32 = self.pool, 0, False
        (l1, l2, tol), classes, rows = settings[-1].tolist(), len(self.coefs), pool.features.rows
        coarse = not self.collinear and pool.suits_float32(tol / MARGIN, l1 if pool.certified else max(l1, l2))
        while done < len(settings):
            rest = settings[done:], steps[done:], solutions[done:], scores[done:]
            if self.descending:
                self.coefs = widened(self.coefs, len(pool.unit))
                patient = pool.features.sparse or int(np.count_nonzero(self.coefs)) > LARGEST_GRAM
                done += descend(pool, self.labels, self.coefs, *rest, patient)
                if done < len(settings):
                    self.descending, self.collinear, coarse = False, True, False
                continue
            if self.newton is None or (self.newton.precision is np.float32 and not coarse):
                self.newton = Newton(pool, self.labels, self.coefs, np.float32 if coarse else np.float64)
            in_float32 |= self.newton.precision is np.float32
            most = max(400, 2 * classes * rows) if l2 else np.inf
            if classes > 1 and classes * rows > 1000 and l1 + l2:
                most = max(250, 2 * rows / classes)
            done += self.newton.solve(*rest, np.inf if self.collinear else most)
            self.coefs = solutions[done - 1] if done else self.coefs
            if done < len(settings):
                self.descending, self.newton = True, None
        return in_float32


class PathFollower:
    """Solves for falling penalties under several weightings of the rows, which share one pool and each pass over X.

    Parameters
    ----------
    weights : [weighting, row], each summing to one.
    l1, penalties : the smallest ℓ1 penalty, of which only 0 matters, and about how many will be solved.
    certified : check the candidates afresh in float64, for a single weighting. Otherwise ``kkt`` covers the others.

    Attributes
    ----------
    sizes : each feature's absolute gradient as it would be at ``penalty``, and 0 for a candidate. None if all are.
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
        self.pool = pool = Pool(features, weights.sum(axis=0) / len(weights), intercept, certified)
        self.problems = [Weighting(pool, Labels(codes, own)) for own in weights]
        self.labels = Labels(self.problems[0].labels.codes, widened(weights, pool.length)[:, None, None])
        self.support = 0
        # Starting without most features pays unless they are few, and a long path soon needs many.
        self.screened = l1 > 0 and features.count > (1000 if penalties > BLOCK else 32)
        if self.screened:
            start = np.array([problem.coefs for problem in self.problems])
            residuals = residuals_of(start, Labels(codes, weights[:, None]))
            bounded = features.repays_a_bound(long=penalties > BLOCK and residuals.size == features.rows)
            first_pass = features.start_bound if bounded else features.largest_gradients
            self.sizes = first_pass(residuals.reshape(-1, features.rows))
            self.penalty = self.sizes.max()
        else:
            pool.add(np.arange(features.count))

    def follow(self, l1: Floats, l2: Floats, tol: Floats | float, max_iter: int) -> Iterator[tuple[Floats, ...]]:
        """Go on from the last solutions, and yield blocks of them, of their scores, and of their KKT residuals.

        The first two are arrays [weighting, penalty, score, ...].
        """
        pool, problems, count = self.pool, self.problems, len(l1)
        classes = len(problems[0].coefs)
        size = max(1, LARGEST_BLOCK // (len(problems) * classes * max(pool.features.count, 3 * pool.length)))
        settings, steps, done = np.empty((count, 3)), np.full((len(problems), count), max_iter), 0
        settings[:, 0], settings[:, 1], settings[:, 2] = l1, l2, MARGIN * tol
        while done < count:
            most = min(size, 2 * BLOCK if self.support < FEW else BLOCK) if self.screened else size
            block = slice(done, min(count, done + most))
            if self.screened:
                self.add_candidates(l1[block.stop - 1])
            solutions = np.zeros((len(problems), block.stop - done, classes, len(pool.unit)))
            scores = np.empty((*solutions.shape[:-1], pool.length))
            in_float32 = [
                problem.solve(settings[block], steps[k, block], solutions[k], scores[k])
                for k, problem in enumerate(problems)
            ]
            inside, outside = self.check(solutions, scores, l1[block], l2[block])
            rough = (MARGIN * inside > settings[block, 2]) & in_float32[0]
            missed = outside > (0.0 if pool.certified else settings[block, 2])
            again = np.flatnonzero((missed | rough) & (steps[0, block] > 0))
            accepted = again[0] if len(again) else len(inside)
            yield solutions[:, :accepted], scores[:, :accepted], np.maximum(inside, outside)[:accepted]
            done += accepted
            self.support = int(np.count_nonzero(solutions[:, -1]))
            if len(again):
                steps[0, done] -= 1
                if rough[accepted]:
                    problems[0].newton = Newton(pool, problems[0].labels, solutions[0, accepted], np.float64)

    def add_candidates(self, lowest: float) -> None:
        """Apply the strong rule, but with a floor: far down the path it would pass every feature."""
        cut, limit = min(0.9 * lowest, max(2 * lowest - self.penalty, 0.7 * lowest)), max(100, self.support)
        passing = (self.sizes > cut).nonzero()[0]
        if len(passing) > limit:
            passing = np.sort(passing[np.argpartition(self.sizes[passing], -limit)[-limit:]])
        self.pool.add(passing)

    def check(self, solutions: Floats, scores: Floats, l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
        """Return the largest violation at each penalty, among the candidates and among the other features."""
        pool, rows = self.pool, self.pool.features.rows
        inside = outside = np.zeros(len(l1))
        if pool.certified or self.screened:
            residuals = residuals_of(pool.scores(solutions) if pool.certified else scores, self.labels)
        if pool.certified:
            gradients = pool.gradients(residuals[0])
            # The conditions are those of the columns as they were before centring.
            gradients += pool.means * gradients[..., :1]
            off = kkt_violations(gradients + l2[:, None, None] * solutions[0], solutions[0], l1[:, None, None])
            off[..., 0] = np.abs(gradients[..., 0])
            inside = off.max(axis=(1, 2))
        if self.screened:
            relative = residuals.swapaxes(0, 1)[..., :rows] / l1[:, None, None, None]
            largest, sizes = pool.features.screen(relative.reshape(-1, rows), pool.chosen)
            outside = l1 * np.maximum(largest.reshape(len(l1), -1).max(axis=1) - 1, 0.0)
            self.sizes, self.penalty = l1[-1] * sizes, l1[-1]
        return inside, outside


def solve_path(
    features: Features, labels: Labels, intercept: bool, tol: float, max_iter: int, l1: Floats, l2: Floats
) -> Solutions:
    """Solve and certify at falling penalties.

    Without an ℓ1 term the solution lies in the span of the rows. Where the features outnumber them, the problem is
    solved in a basis of that span, and certified on the features themselves.
    """

    def follow(features: Features, tol: float) -> Solutions:
        follower = PathFollower(features, labels.codes, labels.weights[None], intercept, l1[-1], len(l1), True)
        (blocks, _, kkt), pool = zip(*follower.follow(l1, l2, tol, max_iter), strict=True), follower.pool
        joined = np.concatenate([widened(block[0], len(pool.unit)) for block in blocks])
        # Keep the features that were used, and undo the centring.
        used = np.flatnonzero(joined[:, :, 1:].any(axis=(0, 1)))
        used = used[pool.chosen[used].argsort()]
        intercepts = joined[:, :, 0] - joined @ pool.means
        return Solutions(pool.chosen[used], joined.take(used + 1, axis=2), intercepts, np.concatenate(kkt))

    def in_span(span: Span) -> Solutions:
        rows, expand = span
        reduced = follow(Features(rows), tol / 4)
        shape = *reduced.intercepts.shape, -1
        coefs = expand(np.concatenate(reduced.spread(np.arange(rows.shape[1]))))
        scores, coefs = features.combine(coefs).reshape(shape), coefs.reshape(shape)
        intercepts = reduced.intercepts - intercept * scores[..., 0]
        residuals = residuals_of(scores + intercepts[..., None], labels)
        gradients = features.correlate(np.concatenate(residuals)).reshape(shape) + l2[:, None, None] * coefs
        kkt = np.maximum(np.abs(gradients).max(axis=2), intercept * np.abs(residuals.sum(axis=2)))
        return Solutions(np.arange(features.count), coefs, intercepts, kkt.max(axis=1))

    if l1[0] > 0 or features.count <= features.rows or features.sparse:
        return follow(features, tol)
    features.largest_gradients(labels.weights[None])
    if l2[-1] > 0 and (solutions := in_span(features.rough_row_space(intercept))).kkt.max() <= tol:
        return solutions
    return in_span(features.row_space(intercept))
