"""The logistic loss as a function of the scores.

Arrays have one row per score and one column per observation. Two classes have one score, the log odds; K > 2 classes
have K. Small probabilities keep their relative accuracy, since 1 − p is never found by subtraction.
"""

from math import expm1, factorial, log
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import copy_into

LOG_2 = log(2)
TAYLOR = tuple(1 / factorial(power) for power in range(2, 14))
SUFFICIENT = 0.01
"""The share of the predicted decrease that a step must achieve."""


class Labels(NamedTuple):
    """Class codes, and weights that sum to one."""

    codes: Ints
    weights: Floats


class Point(NamedTuple):
    """Scores, their probabilities p, the derivatives weight·(p − y) and weight·p(1 − p), and K + 3 rows to work in."""

    scores: Floats
    chance: Floats
    residual: Floats
    curvature: Floats
    spare: Floats


def blank_point(scores: Floats) -> Point:
    count, rows = scores.shape
    chance, residual, curvature = np.empty((3, count, rows))
    return Point(scores, chance, residual, curvature, np.empty((count + 3, rows)))


def point_at(scores: Floats, labels: Labels) -> Point:
    point = blank_point(scores)
    differentiate(labels, point)
    return point


def residuals_of(scores: Floats, labels: Labels) -> Floats:
    """weight·(p − y) for scores[..., score, observation]. It shares no code with the steps, whose work it checks."""
    codes, weights = labels
    if scores.shape[-2] == 1:
        return (1 / (1 + np.exp(np.minimum(-scores, 700.0))) - codes) * weights
    odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
    return (odds / odds.sum(axis=-2, keepdims=True) - (np.arange(scores.shape[-2])[:, None] == codes)) * weights


@bare_kernel
def decay(size: float) -> float:
    """exp(−size) as 2⁻ᵏ·exp(r) with |r| ≤ log(2)/2, which unlike the C library's exp is vectorised."""
    k = np.int32((size if size < 600 else 600.0) * (1 / LOG_2) + 0.5)
    r = k * LOG_2 - (600.0 if size > 600 else size)
    c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13 = TAYLOR
    tail = c7 + r * (c8 + r * (c9 + r * (c10 + r * (c11 + r * (c12 + r * c13)))))
    series = 1 + r * (1 + r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * (c6 + r * tail))))))
    return series * np.int64(np.int64(1023 - k) << 52).view(np.float64)


@bare_kernel
def differentiate(labels: Labels, point: Point) -> None:
    """Bring the rest of the point up to date with its scores."""
    scores, chance, residual, curvature, spare = point
    codes, weights = labels
    if len(scores) == 1:
        for i in range(len(codes)):
            odds = decay(abs(scores[0, i]))
            likely = 1 / (1 + odds)
            chance[0, i], curvature[0, i] = (likely, odds * likely) if scores[0, i] > 0 else (odds * likely, likely)
        for i in range(len(codes)):
            one, zero = chance[0, i], curvature[0, i]
            residual[0, i], curvature[0, i] = weights[i] * (-zero if codes[i] else one), weights[i] * one * zero
        return
    # Odds are taken against the likeliest class. ``below`` adds up those of the others, so it has no 1 to cancel.
    top, total, below = spare[-1], spare[-2], spare[-3]
    for i in range(len(codes)):
        top[i], total[i], below[i] = -np.inf, 0.0, 0.0
    for k in range(len(scores)):
        for i in range(len(codes)):
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
    for k in range(len(scores)):
        for i in range(len(codes)):
            chance[k, i] = odds = decay(top[i] - scores[k, i])
            total[i] += odds
            below[i] += odds if scores[k, i] < top[i] else 0.0
    for k in range(len(scores)):
        for i in range(len(codes)):
            odds, lower, share = chance[k, i], below[i], 1 / total[i]
            own, rest = odds * share, (total[i] - odds if total[i] - odds > 0.5 else lower) * share
            chance[k, i], curvature[k, i] = own, weights[i] * own * rest
            residual[k, i] = weights[i] * (-rest if k == codes[i] else own)


@bare_kernel
def curvature_along(weights: Floats, point: Point, move: Floats) -> tuple[float, float]:
    """The second derivative of the loss along a move of the scores, and a bound on the change of any log odds."""
    mean, binary = point.spare[-1], len(move) == 1
    for i in range(len(weights)):
        mean[i] = 0.0
    for k in range(0 if binary else len(move)):
        for i in range(len(weights)):
            mean[i] += point.chance[k, i] * move[k, i]
    total, largest = 0.0, np.int64(0)
    for k in range(len(move)):
        for i in range(len(weights)):
            size, variance, share = abs(move[k, i] - mean[i]), point.curvature[k, i], weights[i] * point.chance[k, i]
            total += (variance if binary else share) * size * size
            # Positive floats are in the order of their bits, and a maximum of integers is vectorised.
            bits = np.float64(size if weights[i] else 0.0).view(np.int64)
            largest = bits if bits > largest else largest
    return total, np.int64(largest).view(np.float64) * (1 if binary else 2)


@bare_kernel
def search_line(
    labels: Labels, point: Point, move: Floats, slope: float, descent: float, ridge: float
) -> tuple[float, float, float]:
    """Move the point by a length that lowers the objective enough.

    At length t the objective changes by at most t·descent + t²·ridge/2 + the loss's excess over t·slope. Two bounds
    on that excess avoid subtracting nearly equal losses. Curvature grows by at most e^reach along the move; and the
    loss is convex, so on each quarter of the way its slope is at most that at the quarter's end.

    Returns the length, and what ``curvature_along`` gave at the start.
    """
    scores, origin = point.scores, point.spare
    curvature, reach = curvature_along(labels.weights, point, move)
    for k in range(len(move)):
        copy_into(origin[k], scores[k])
    length = 1.0
    while True:
        allowed, r = (SUFFICIENT - 1) * length * descent - 0.5 * length * length * ridge, length * reach
        growth = 0.5 + r if r < 1e-3 else (expm1(r) - r) / (r * r)
        proven = length == 0 or length * length * curvature * growth <= allowed
        pieces, excess = 1 if proven else 4 if r > 0.1 else 0, 0.0
        for piece in range(pieces):
            along = length * (piece + 1) / pieces
            for k in range(len(move)):
                for i in range(move.shape[1]):
                    scores[k, i] = origin[k, i] + along * move[k, i]
            differentiate(labels, point)
            excess -= slope
            for k in range(0 if proven else len(move)):
                for i in range(move.shape[1]):
                    excess += point.residual[k, i] * move[k, i]
        if proven or (pieces > 0 and excess * length / pieces <= allowed):
            return length, curvature, reach
        length *= 0.0 if not (r > 1e-18 and length > 1e-100) else 0.5 if r < 50 else 25 / r
