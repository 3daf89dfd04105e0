"""The logistic loss as a function of the scores, and the line search along a move of them.

Arrays have one row per score and one column per observation. Two classes have one score, the log odds; K > 2 classes
have K. Small probabilities keep their relative accuracy, since 1 − p is never found by subtraction.
"""

from math import expm1, factorial, log
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import add_multiple, copy_into, dot

LOG_2 = log(2)
TAYLOR = tuple(1 / factorial(power) for power in range(2, 14))
# The share of the predicted decrease that a step must achieve.
SUFFICIENT = 0.01


class Labels(NamedTuple):
    """Class codes, and weights that sum to one."""

    codes: Ints
    weights: Floats


class Point(NamedTuple):
    """Scores, their probabilities p, the derivatives weight·(p − y) and weight·p(1 − p), and K + 3 rows to work in."""

    codes: Ints
    weights: Floats
    scores: Floats
    chance: Floats
    residual: Floats
    curvature: Floats
    spare: Floats


def point_at(scores: Floats, labels: Labels) -> Point:
    count, rows = scores.shape
    chance, residual, curvature = np.empty((3, count, rows))
    point = Point(*labels, scores, chance, residual, curvature, np.empty((count + 3, rows)))
    differentiate(point)
    return point


def null_intercepts(labels: Labels) -> Floats:
    """Return the best intercepts when every coefficient is zero, as a column."""
    logs = np.log(np.bincount(*labels))[:, None]
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


def residuals_of(scores: Floats, labels: Labels) -> Floats:
    """Return weight·(p − y) for scores[..., score, observation], with none of the code whose work it checks."""
    codes, weights = labels
    if scores.shape[-2] == 1:
        return (1 / (1 + np.exp(np.minimum(-scores, 700.0))) - codes) * weights
    odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
    return (odds / odds.sum(axis=-2, keepdims=True) - (np.arange(scores.shape[-2])[:, None] == codes)) * weights


@kernel
def decay(size: float) -> float:
    """Return exp(−size) as 2⁻ᵏ·exp(r) with |r| ≤ log(2)/2, which unlike the C library's exp is vectorised."""
    k = np.int32((size if size < 600 else 600.0) * (1 / LOG_2) + 0.5)
    r = k * LOG_2 - (600.0 if size > 600 else size)
    c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13 = TAYLOR
    tail = c7 + r * (c8 + r * (c9 + r * (c10 + r * (c11 + r * (c12 + r * c13)))))
    series = 1 + r * (1 + r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * (c6 + r * tail))))))
    return series * np.int64(np.int64(1023 - k) << 52).view(np.float64)


@kernel
def differentiate(point: Point) -> None:
    """Bring the rest of the point up to date with its scores."""
    codes, weights, scores, chance, residual, curvature, spare = point
    classes, rows = scores.shape
    if classes == 1:
        for i in range(rows):
            odds = decay(abs(scores[0, i]))
            likely = 1 / (1 + odds)
            chance[0, i], curvature[0, i] = (likely, odds * likely) if scores[0, i] > 0 else (odds * likely, likely)
        for i in range(rows):
            one, zero = chance[0, i], curvature[0, i]
            residual[0, i], curvature[0, i] = weights[i] * (-zero if codes[i] else one), weights[i] * one * zero
        return
    # Odds are taken against the likeliest class. ``below`` adds up those of the others, so it has no 1 to cancel.
    top, total, below = spare[-1], spare[-2], spare[-3]
    for i in range(rows):
        top[i], total[i], below[i] = -np.inf, 0.0, 0.0
    for k in range(classes):
        for i in range(rows):
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
    for k in range(classes):
        for i in range(rows):
            chance[k, i] = odds = decay(top[i] - scores[k, i])
            total[i] += odds
            below[i] += odds if odds < 1 else 0.0
    for k in range(classes):
        for i in range(rows):
            odds, lower, share = chance[k, i], below[i], 1 / total[i]
            own, rest = odds * share, (total[i] - odds if total[i] - odds > 0.5 else lower) * share
            chance[k, i], curvature[k, i] = own, weights[i] * own * rest
            residual[k, i] = weights[i] * (-rest if k == codes[i] else own)


@kernel
def mean_move(point: Point, move: Floats, mean: Floats) -> None:
    """Fill in each observation's Σ p·move over the classes, or zero for a single score."""
    for i in range(len(mean)):
        mean[i] = 0.0
    for k in range(len(move) if len(move) > 1 else 0):
        for i in range(len(mean)):
            mean[i] += point.chance[k, i] * move[k, i]


@kernel
def curvature_along(point: Point, move: Floats) -> tuple[float, float]:
    """Return the second derivative of the loss along a move of the scores, and a bound on any change of log odds."""
    weights, mean, binary = point.weights, point.spare[-1], len(move) == 1
    mean_move(point, move, mean)
    total, largest = 0.0, np.int64(0)
    for k in range(len(move)):
        for i in range(len(weights)):
            size, variance, share = abs(move[k, i] - mean[i]), point.curvature[k, i], weights[i] * point.chance[k, i]
            total += (variance if binary else share) * size * size
            # Positive floats are in the order of their bits, and a maximum of integers is vectorised.
            largest = max(largest, np.float64(size if weights[i] else 0.0).view(np.int64))
    return total, np.int64(largest).view(np.float64) * (1 if binary else 2)


@kernel
def search_line(point: Point, move: Floats, slope: float, descent: float, ridge: float) -> tuple[float, float, float]:
    """Move the point by a length that lowers the objective enough. Return it, and what ``curvature_along`` gave.

    At length t the objective changes by at most t·descent + t²·ridge/2 + the loss's excess over t·slope. Two bounds
    on that excess avoid subtracting nearly equal losses, which is how residuals of 1e-12 are reached. If no log odds
    change by more than r, the curvature q grows by at most eʳ, so the excess is at most q·t²(eʳ − r − 1)/r². And the
    loss is convex, so on each quarter of the way its slope is at most that at the quarter's end.
    """
    curvature, reach = curvature_along(point, move)
    scores, origin, change = point.scores.reshape(-1), point.spare.reshape(-1)[: move.size], move.reshape(-1)
    copy_into(origin, scores)
    length = 1.0
    while True:
        allowed, r = (SUFFICIENT - 1) * length * descent - 0.5 * length**2 * ridge, length * reach
        growth = 0.5 + r if r < 1e-3 else (expm1(r) - r) / r**2
        proven = length == 0 or length**2 * curvature * growth <= allowed
        pieces, excess = 1 if proven else 4 if r > 0.1 else 0, 0.0
        for _ in range(pieces):
            if length:
                add_multiple(scores, length / pieces, change)
            differentiate(point)
            excess += dot(change, point.residual.reshape(-1)) - slope
        if proven or (pieces > 0 and excess * length / pieces <= allowed):
            return length, curvature, reach
        copy_into(scores, origin)
        length *= 0.0 if not (r > 1e-18 and length > 1e-100) else 0.5 if r < 50 else 25 / r
