"""The logistic loss as a function of the scores.

Arrays have one row per score and one column per observation. Two classes have one score, the log odds; K > 2 classes
have K. Small probabilities keep their relative accuracy, since 1 − p is never found by subtraction.
"""

from math import exp, factorial, log, log1p
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel

LOG_2 = log(2)
TAYLOR = np.array([1 / factorial(power) for power in range(13, -1, -1)])


class Labels(NamedTuple):
    """Class codes, and weights that sum to one."""

    codes: Ints
    weights: Floats


class Point(NamedTuple):
    """Scores, their probabilities p, and the derivatives of the loss: weight·(p − y) and weight·p(1 − p)."""

    scores: Floats
    chance: Floats
    residual: Floats
    curvature: Floats


def point_at(scores: Floats, labels: Labels) -> Point:
    point = Point(scores, np.empty(scores.shape), np.empty(scores.shape), np.empty(scores.shape))
    differentiate(labels, point)
    return point


def residuals_of(all_scores: Floats, labels: Labels) -> Floats:
    """The residuals for each of several arrays of scores."""
    residuals, spare = np.empty_like(all_scores), np.empty((2, *all_scores.shape[1:]))
    chance, curvature = spare[0], spare[1]
    for t in range(len(all_scores)):
        differentiate(labels, Point(all_scores[t], chance, residuals[t], curvature))
    return residuals


@kernel
def differentiate(labels: Labels, point: Point) -> None:
    """Bring the rest of the point up to date with its scores."""
    if len(point.scores) == 1:
        differentiate_binary(labels, point)
    else:
        differentiate_multinomial(labels, point)


@kernel
def decay(values: Floats, out: Floats, spare: Floats) -> None:
    """out = exp(−|values|) as 2⁻ᵏ·exp(r) with |r| ≤ log(2)/2, which unlike the C library's exp is vectorised."""
    exponents = spare.view(np.int64)
    for i in range(len(values)):
        size = abs(values[i])
        k = np.int32((size if size < 600 else 600.0) * (1 / LOG_2) + 0.5)
        r, total = k * LOG_2 - (600.0 if size > 600 else size), 0.0
        for term in TAYLOR:
            total = total * r + term
        out[i], exponents[i] = total, np.int64(1023 - k) << 52
    for i in range(len(values)):
        out[i] *= spare[i]


@kernel
def differentiate_binary(labels: Labels, point: Point) -> None:
    scores, chance, residual, curvature = point.scores[0], point.chance[0], point.residual[0], point.curvature[0]
    codes, weights = labels
    decay(scores, chance, curvature)
    for i in range(len(codes)):
        likely = 1 / (1 + chance[i])
        unlikely = chance[i] * likely
        chance[i], curvature[i] = (likely, unlikely) if scores[i] > 0 else (unlikely, likely)
    for i in range(len(codes)):
        one, zero = chance[i], curvature[i]
        residual[i] = weights[i] * (-zero if codes[i] else one)
        curvature[i] = weights[i] * one * zero


@kernel
def likeliest_class(scores: Floats, i: int) -> int:
    top = 0
    for k in range(1, len(scores)):
        if scores[k, i] > scores[top, i]:
            top = k
    return top


@kernel
def differentiate_multinomial(labels: Labels, point: Point) -> None:
    scores, chance, residual, curvature = point
    codes, weights = labels
    for i in range(len(codes)):
        top = likeliest_class(scores, i)
        others = 0.0
        for k in range(len(scores)):
            chance[k, i] = 1.0 if k == top else exp(scores[k, i] - scores[top, i])
            others += 0.0 if k == top else chance[k, i]
        share = 1 / (1 + others)
        for k in range(len(scores)):
            chance[k, i] *= share
            rest = others * share if k == top else 1 - chance[k, i]
            residual[k, i] = weights[i] * (-rest if k == codes[i] else chance[k, i])
            curvature[k, i] = weights[i] * chance[k, i] * rest


@kernel
def mean_loss(labels: Labels, scores: Floats) -> float:
    total = 0.0
    for i in range(scores.shape[1]):
        if len(scores) == 1:
            margin = scores[0, i] if labels.codes[i] else -scores[0, i]
            shortfall, others = max(-margin, 0.0), exp(-abs(margin))
        else:
            top = likeliest_class(scores, i)
            shortfall, others = scores[top, i] - scores[labels.codes[i], i], 0.0
            for k in range(len(scores)):
                others += 0.0 if k == top else exp(scores[k, i] - scores[top, i])
        total += labels.weights[i] * (shortfall + log1p(others))
    return total


@kernel
def curvature_along(labels: Labels, point: Point, move: np.ndarray) -> tuple[float, float]:
    """The second derivative of the loss along a move of the scores, and the most that it changes any log odds."""
    total = reach = 0.0
    if len(move) == 1:
        for i in range(move.shape[1]):
            total += point.curvature[0, i] * move[0, i] * move[0, i]
            reach = max(reach, abs(move[0, i]))
        return total, reach
    for i in range(move.shape[1]):
        mean, low, high = 0.0, np.inf, -np.inf
        for k in range(len(move)):
            mean += point.chance[k, i] * move[k, i]
            low, high = min(low, move[k, i]), max(high, move[k, i])
        for k in range(len(move)):
            total += labels.weights[i] * point.chance[k, i] * (move[k, i] - mean) * (move[k, i] - mean)
        reach = max(reach, high - low)
    return total, reach
