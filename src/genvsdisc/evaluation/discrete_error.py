"""The exact 0-1 error under discrete models, which rests on P(w·x + b > 0) for independent features.

With few weights, or few distinct sums, the values of w·x are listed and the answer is exact. Otherwise the
characteristic function is inverted, and the answer is accepted only when it has settled and no atom lies on the
boundary.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.models.ising import MOST_LISTED, ForestSpins, GibbsSpins, Ising, ListedSpins, product_sums
from genvsdisc.rules import LinearRule, QuadraticRule

Complexes = NDArray[np.complex128]

# What the inversion must settle to.
TOLERANCE = 2e-5
# Sums this close, beside a largest weight of 1, are equal but for rounding.
_TIE = 1e-11
_NEGLIGIBLE_ATOM = 1e-16
_FADED = 1e-7


def chances_of_positive_sum(means: Floats, weights: Floats, intercept: float, binary: bool = True) -> Floats | None:
    """Return each class's chance of a positive decision, or None. The largest weight must be 1 in size.

    The features are independent, and Bernoulli or Poisson with these means, (2, p).
    """
    used = np.flatnonzero(weights)
    used = used[np.argsort(-np.abs(weights[used]), kind="stable")]
    attempts = _attempts(means[:, used], weights[used], intercept, binary)
    return next((np.clip(chances, 0, 1) for chances in attempts if chances is not None), None)


def _attempts(means: Floats, weights: Floats, intercept: float, binary: bool) -> Iterator[Floats | None]:
    """Yield each method's answer or None, the cheapest first."""
    distinct = 1 + np.count_nonzero(np.diff(np.abs(weights)) < -_TIE)
    if len(weights) <= (26 if binary else 5) or distinct <= 3:
        yield _by_listing(means, weights, intercept, binary, most=2**14)
    yield _by_inversion(means, weights, intercept, binary, side=48)
    yield _by_inversion(means, weights, intercept, binary, side=160)
    yield _by_listing(means, weights, intercept, binary, most=2**17)
    yield _by_inversion(means, weights, intercept, binary, side=400)


def _by_listing(means: Floats, weights: Floats, intercept: float, binary: bool, most: int) -> Floats | None:
    """List the sums over two halves of the features, and count the pairs whose total is positive."""
    halves: list[tuple[Floats, Floats]] = []
    sums, chances = np.zeros(1), np.ones((2, 1))
    for column, weight in enumerate(weights):
        values, masses = _marginal(means[:, column], binary)
        if not halves and (len(sums) * len(values) > most or 2 * column >= len(weights)):
            halves.append((sums, chances))
            sums, chances = np.zeros(1), np.ones((2, 1))
        if len(sums) * len(values) > most:
            return None
        sums = (weight * values[:, None] + sums).ravel()
        chances = (masses[:, :, None] * chances[:, None, :]).reshape(2, -1)
        sums, chances = _merged(sums, chances)
    others, other_chances = halves[0] if halves else (np.zeros(1), np.ones((2, 1)))
    at_least = np.column_stack([np.cumsum(chances[:, ::-1], axis=1)[:, ::-1], np.zeros(2)])
    first_positive = np.searchsorted(sums, _TIE * (1 + abs(intercept)) - intercept - others, side="right")
    return (other_chances * at_least[:, first_positive]).sum(axis=1)


def _marginal(means: Floats, binary: bool) -> tuple[Floats, Floats]:
    """Return one feature's values, and their chances in each class."""
    if binary:
        return np.array([0.0, 1.0]), np.array([1 - means, means]).T
    reach = 9 * np.sqrt(means) + 12
    values = np.arange(max(np.floor((means - reach).min()), 0.0), (means + reach).max())
    logs = np.cumsum(np.log(means[:, None] / np.maximum(values, 1)), axis=1)
    masses = np.exp(logs - logs.max(axis=1, keepdims=True))
    kept = masses.max(axis=0) > _NEGLIGIBLE_ATOM
    return values[kept], masses[:, kept] / masses.sum(axis=1, keepdims=True)


def _merged(sums: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Sort the sums, join equal ones, and drop those of negligible chance."""
    order = np.argsort(sums, kind="stable")
    sums, chances = sums[order], chances.take(order, axis=1)
    starts = np.flatnonzero(np.diff(sums, prepend=-np.inf) > _TIE)
    sums, chances = sums[starts], np.add.reduceat(chances, starts, axis=1)
    kept = chances[0] + chances[1] > _NEGLIGIBLE_ATOM
    return sums[kept], chances.compress(kept, axis=1)


def _by_inversion(means: Floats, weights: Floats, intercept: float, binary: bool, side: int) -> Floats | None:
    """½ + Σ_k Im φ((k + ½) step) / (π (k + ½)) over side² terms, exact in the limit while |decision| < 2π / step."""
    variances = (means * (1 - means) if binary else means) @ weights**2
    # By Bernstein's inequality a decision strays further than this from its mean with chance below 2e^-18.
    radius = 6 + np.sqrt(36 + 36 * variances)
    centres = means @ weights + intercept
    if (np.abs(centres) > radius).all():
        return (centres > 0).astype(np.float64)
    step = 2 * np.pi / (np.abs(centres) + radius).max()
    # e^{i (k + ½) step w} for k = side·a + b is coarse[a] · fine[b], which spares most of the exponentials.
    angles = step * np.append(weights, intercept)[:, None]
    coarse, fine = np.exp(1j * angles * side * np.arange(side)), np.exp(1j * angles * (np.arange(side) + 0.5))
    product = _bernoulli_product if binary else _poisson_product
    phi = product(means, coarse[:-1], fine[:-1]) * np.outer(coarse[-1], fine[-1]).ravel()
    terms = np.arange(side**2) + 0.5
    series = phi.imag / (np.pi * terms)
    full, half, quarter = (0.5 + series[:, : len(terms) // cut] @ _taper(len(terms) // cut) for cut in (1, 2, 4))
    # An atom on the boundary would be split in two. Its mass is the mean of Re φ at high frequencies.
    window = (terms * (len(terms) - terms)) ** 3
    atom = phi.real @ window / window.sum()
    return full if np.abs([full - half, (half - quarter) / 2, atom / 2]).max() <= TOLERANCE else None


def _taper(count: int) -> Floats:
    """Return weights that fall smoothly from 1 to 0 over the second half, so that distant atoms do not ring."""
    along = np.clip(np.linspace(-1, 1, count), 0, 1)
    return 1 - along * along * (3 - 2 * along)


def _poisson_product(means: Floats, coarse: Complexes, fine: Complexes) -> Complexes:
    """exp Σ_j μ_j (e^{i t w_j} − 1), for each class."""
    return np.exp(np.stack([((coarse.T * rates) @ fine).ravel() - rates.sum() for rates in means]))


def _bernoulli_product(means: Floats, coarse: Complexes, fine: Complexes) -> Complexes:
    """Π_j (1 − q_j + q_j e^{i t w_j}), for each class. No factor exceeds 1, so a faded frequency is dropped.

    Many fade by a bound: a factor's squared size is 1 − x with x = 2q(1 − q)(1 − cos t w), and log(1 − x) ≤ −x − x²/2.
    """
    side, v = fine.shape[1], (means * (1 - means)).min(axis=0)
    waves = (coarse.T * (v + 2 * v**2)) @ fine - (coarse.T**2 * (v**2 / 2)) @ fine**2
    live = np.flatnonzero(waves.real - (v + 1.5 * v**2).sum() > np.log(_FADED))
    product, start = np.ones((2, len(live)), dtype=np.complex128), 0
    while start < len(fine) and len(live):
        block = slice(start, start + max(2**14 // len(live), 2))
        phases = coarse[block].take(live // side, axis=1) * fine[block].take(live % side, axis=1) - 1
        product *= (1 + means[:, block, None] * phases).prod(axis=1)
        kept = np.abs(product).max(axis=0) > _FADED
        live, product, start = live[kept], product.compress(kept, axis=1), block.stop
    phi = np.zeros((2, side**2), dtype=np.complex128)
    phi[:, live] = product
    return phi


def ising_error(model: Ising, rule: LinearRule | QuadraticRule) -> float | None:
    """Return the error, or None on a large graph with cycles, or where the rule ties too many bonds together."""
    zero, one = model.spins
    matrix = np.zeros((model.p, model.p)) if isinstance(rule, LinearRule) else (rule.matrix + rule.matrix.T) / 2
    weights = np.zeros(model.p) if rule.weights is None else rule.weights
    if np.shape(weights) != (model.p,) or isinstance(zero, GibbsSpins):
        return None
    (first, second), singles = np.nonzero(np.triu(matrix, 1)), np.flatnonzero(weights)
    coefficients = np.concatenate([-matrix[first, second], weights[singles]])
    constant = float(np.squeeze(rule.intercept) - matrix.trace() / 2)
    if not len(coefficients):
        return 1 - model.prior if constant > 0 else model.prior
    if len(coefficients) > max(model.p, MOST_LISTED**2) or not np.isfinite([*coefficients, constant]).all():
        return None
    sets = np.vstack([zero.ancestry[first] ^ zero.ancestry[second], zero.ancestry[singles]])
    largest = np.abs(coefficients).max()
    coefficients, constant = coefficients / largest, constant / largest
    says_one = None
    if isinstance(zero, ListedSpins) and isinstance(one, ListedSpins):
        positive = product_sums(sets, coefficients) + constant > _TIE
        says_one = np.array([zero.chances @ positive, one.chances @ positive])
    elif isinstance(zero, ForestSpins) and isinstance(one, ForestSpins):
        says_one = _on_bonds(sets, coefficients, constant, np.stack([zero.agreement, one.agreement]))
    return None if says_one is None else float((1 - model.prior) * says_one[0] + model.prior * (1 - says_one[1]))


def _on_bonds(sets: Bools, coefficients: Floats, constant: float, agreement: Floats) -> Floats | None:
    """Return each class's chance of a positive decision. Bonds that only occur together count as one, their product."""
    used = sets.any(axis=0)
    sets, group = np.unique(sets[:, used], axis=1, return_inverse=True)
    means = np.ones((sets.shape[1], 2))
    np.multiply.at(means, group.ravel(), 2 * agreement.T[used] - 1)
    plus = (1 + means.T) / 2
    if (sets.sum(axis=0) == 1).all():
        # No two terms share a bond, so the decision is a sum of independent ones. A sign is twice a bit, less 1.
        return chances_of_positive_sum(plus[:, sets.argmax(axis=1)], coefficients, (constant - coefficients.sum()) / 2)
    if sets.shape[1] > MOST_LISTED:
        return None
    positive = product_sums(sets, coefficients) + constant > _TIE
    chances = (reduce(np.multiply.outer, np.column_stack([q, 1 - q])[::-1]).ravel() for q in plus)
    return np.array([each @ positive for each in chances])
