"""The exact 0-1 error of a quadratic rule between two centred normal classes."""

from math import cos, exp, pi, sin, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.model import GaussianModel
from genvsdisc.rules import QuadraticRule

# The contour runs over log|t| in this range. Below it the integrand is linear in t, and is summed in closed form.
FIRST_NODE, LAST_NODE = -16.0, 70.0
NODES_AT_A_TIME = 256
NEGLIGIBLE_EXPONENT = -36.0


def quadratic_rule_error(model: GaussianModel, rule: QuadraticRule) -> float | None:
    """Return the error, or None unless both classes have mean zero and the rule has no linear term."""
    if np.any(model.means) or (rule.weights is not None and np.any(rule.weights)):
        return None
    used = np.flatnonzero(rule.matrix.any(axis=0) | rule.matrix.any(axis=1))
    block = np.ix_(used, used)
    matrix = (rule.matrix[block] + rule.matrix[block].T) / 2
    says_zero = []
    for label in (0, 1):
        root = np.eye(len(used)) if model.covariances is None else np.linalg.cholesky(model.covariances[label][block])
        weights = np.linalg.eigvalsh(root.T @ matrix @ root).astype(np.float64)
        says_zero.append(chi_square_sum_tail(weights, 2 * rule.intercept))
    return (1 - model.prior) * (1 - says_zero[0]) + model.prior * says_zero[1]


def chi_square_sum_tail(weights: Floats, x: float) -> float:
    """P(Σ weights_k z_k² ≥ x) for independent standard normals z, to about 1e-12 in absolute terms.

    On the imaginary axis, where Imhof inverts the moment generating function, the integrand of a low-rank form
    oscillates and decays slowly. All its singularities are real, so the path may lean to t = exp(v + iω), where

        P = ω/π + (1/π) ∫ Im exp(−t x − ½ Σ log(1 − 2 weights_k t)) dv

    and the trapezoid rule converges geometrically.
    """
    weights = weights[np.abs(weights) > 1e-14 * np.abs(weights).max(initial=0.0)]
    if not len(weights) or np.isinf(x):
        return float(x <= 0)
    if x < 0:
        return 1 - chi_square_sum_tail(-weights, -x)
    scale = max(float(np.abs(weights).max()), x)
    weights, x = weights / scale, x / scale
    # The integrand can reach exp(rank·lean²/4), so a form of high rank leans less and takes shorter steps.
    lean = min(pi / 6, 3 / sqrt(len(weights)))
    angle, step = pi / 2 - lean, lean / 5
    total = (weights.sum() - x) * sin(angle) * exp(FIRST_NODE) / np.expm1(step)
    for start in np.arange(FIRST_NODE, LAST_NODE, step * NODES_AT_A_TIME):
        radii = np.exp(start + step * np.arange(NODES_AT_A_TIME))
        doubled = 2 * np.outer(radii, weights)
        real, imaginary = 1 - doubled * cos(angle), doubled * sin(angle)
        log_modulus = -radii * x * cos(angle) - np.log(real**2 + imaginary**2).sum(axis=1) / 4
        phase = -radii * x * sin(angle) + np.arctan2(imaginary, real).sum(axis=1) / 2
        total += np.exp(log_modulus) @ np.sin(phase)
        if log_modulus[-1] < NEGLIGIBLE_EXPONENT:
            break
    return float(np.clip((angle + step * total) / pi, 0.0, 1.0))
