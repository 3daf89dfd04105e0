"""A numerical search for large remainders. It shows how loose a proved constant is, and can certify nothing."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import Loss, parameter, sup_norm

_RADII = np.geomspace(1, 0.01, 9)
_CLIMBS = 8
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Attained:
    """``inverse_beta`` is ‖R(step)‖∞ / ‖step‖∞^α at the worst step found: a lower bound on 1/β."""

    inverse_beta: float
    step: Floats


def attained_constant(
    loss: Loss,
    truth: ArrayLike,
    support: ArrayLike | None = None,
    *,
    radius: float = 1.0,
    alpha: float = 2.0,
    starts: int = 8,
    seed: int = 0,
) -> Attained:
    """Search the corners of cubes of up to ``radius`` on ``support``, or on all coordinates if it is None.

    From each starting corner, the search moves to the corner that the largest entry of the remainder rises towards.
    Compare the result with a proved constant only if ``radius`` is at most its γ.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    truth : array_like
        The true parameter, θ*.
    support : array_like or None
        The positions of its non-zeros, as ``loss.support(truth)`` gives them.
    radius : float
        The largest ‖Δ‖∞ that is tried.
    alpha : float
        The power α.
    starts : int
        The number of starting corners.
    seed : int
        Of those corners.

    Returns
    -------
    Attained
        The worst ``step`` found, and its ``inverse_beta``: a lower bound on 1/β.

    Examples
    --------
    >>> from genvsdisc.theory import PoissonLoss
    >>> round(attained_constant(PoissonLoss([1.0]), [0.0]).inverse_beta, 3)  # e − 2
    0.718
    """
    centre = parameter(truth, "the truth")
    if not 0 < radius < inf:
        raise InputError(f"the radius is {radius}. Give a finite number above 0.")
    mask = np.zeros(len(centre))
    mask[slice(None) if support is None else np.asarray(support, dtype=int)] = 1
    rng = np.random.default_rng(seed)
    best = Attained(0.0, np.zeros(len(centre)))
    # Taking rounding off keeps the result a lower bound.
    rounding = _ROUNDING * (sup_norm(centre) + sup_norm(loss.gradient(centre)) + radius)

    def corner(direction: Floats) -> Floats:
        return mask * np.where(loss.admissible(direction) < 0, -1.0, 1.0)

    def measure(step: Floats) -> tuple[float, Floats]:
        nonlocal best
        with np.errstate(all="ignore"):
            if not step.any() or not np.isfinite(loss.value(centre + step)):
                return 0.0, step
        remainder = loss.remainder(centre, step)
        ratio = (sup_norm(remainder) - rounding) / sup_norm(step) ** alpha
        if ratio > best.inverse_beta:
            best = Attained(ratio, step)
        return ratio, remainder

    def climb(step: Floats) -> None:
        reached = 0.0
        for _ in range(_CLIMBS):
            ratio, remainder = measure(step)
            if ratio <= reached * (1 + 1e-6):
                return
            reached, worst = ratio, np.argmax(np.abs(remainder))
            entry = np.zeros(len(centre))
            entry[worst] = np.sign(remainder[worst])
            rise = loss.hessian_product(centre + step, entry) - loss.hessian_product(centre, entry)
            step = sup_norm(step) * corner(rise)

    def rescale(direction: Floats) -> None:
        for size in radius * _RADII:
            measure(size * direction)
            measure(-size * direction)

    rescale(corner(centre))
    size = sup_norm(best.step) or radius
    # The signs of a column of the Hessian show how the coordinates reinforce each other.
    coupled = loss.hessian_product(centre, 1.0 * (np.arange(len(centre)) == np.argmax(mask)))
    for direction in (best.step, mask, -mask, coupled, -coupled, *rng.standard_normal((starts, len(centre)))):
        climb(size * corner(direction))
    rescale(np.sign(best.step))
    climb(best.step)
    return best
