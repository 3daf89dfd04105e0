"""Numerical tools for any loss: a plain solver, the map behind Theorem 1, and a search for large remainders.

The solver is proximal Newton on the whole Hessian, for small problems and high accuracy. The search shows how loose a
proved constant is, and can certify nothing.
"""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import Loss, parameter, sup_norm

_SWEEPS = 500
_HALVINGS = 60
_POINTS_PER_SIDE = 10
_RADII = np.geomspace(1, 0.01, 9)
_CLIMBS = 8
_ROUNDING = 1e-12


def _newton_target(theta: Floats, gradient: Floats, hessian: Floats, levels: Floats) -> Floats:
    """Minimise the penalised quadratic model: coordinate descent finds the signs, and a linear solve the rest."""
    # The ridge keeps a singular Hessian usable; it changes the steps but not the solution.
    hessian = hessian + 1e-12 * (sup_norm(hessian) or 1.0) * np.eye(len(theta))
    target, slope = theta.copy(), gradient.copy()
    for _ in range(_SWEEPS):
        signs = np.sign(target)
        free = (signs != 0) | (levels == 0)
        exact = target.copy()
        exact[free] -= np.linalg.solve(hessian[np.ix_(free, free)], (slope + levels * signs)[free])
        feasible = np.abs(slope + hessian @ (exact - target)) <= levels
        if np.where(free, (np.sign(exact) == signs) | (levels == 0), feasible).all():
            return exact
        for j, bend in enumerate(np.diag(hessian)):
            pull = bend * target[j] - slope[j]
            moved = np.sign(pull) * max(abs(pull) - levels[j], 0.0) / bend
            slope += (moved - target[j]) * hessian[j]
            target[j] = moved
    return target


def minimise(loss: Loss, start: ArrayLike, penalty: float = 0.0, *, tol: float = 1e-11, max_iter: int = 200) -> Floats:
    """argmin L(θ) + penalty·‖θ‖₁ over the penalised coordinates, to an optimality residual of ``tol``.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    start : array_like
        Where to begin.
    penalty : float
        The weight λ of the ℓ1 penalty.
    tol : float
        The optimality residual to reach.
    max_iter : int
        The most Newton steps.

    Returns
    -------
    ndarray
        The minimiser.

    Examples
    --------
    >>> from genvsdisc.theory import IsotropicLoss
    >>> minimise(IsotropicLoss([1.0, 0.1]), [0.0, 0.0], penalty=0.25).round(6)
    array([0.75, 0.  ])
    """
    theta = parameter(start, "the start").copy()
    if not 0 <= penalty < np.inf:
        raise InputError(f"the penalty is {penalty}. Give a finite number, 0 or more.")
    levels = penalty * loss.penalty_weights(len(theta))

    def objective(point: Floats) -> float:
        with np.errstate(all="ignore"):
            return loss.value(point) + float(levels @ np.abs(point))

    if not np.isfinite(objective(theta)):
        raise InputError("the loss is not finite at the start. Start inside its domain.")
    for _ in range(max_iter):
        if loss.optimality_residual(theta, penalty) <= tol:
            return theta
        gradient, current = loss.gradient(theta), objective(theta)
        step = loss.admissible(_newton_target(theta, gradient, loss.hessian(theta), levels) - theta)
        promised = gradient @ step + levels @ (np.abs(theta + step) - np.abs(theta))
        # Near the solution the decrease is below rounding, and the full step has to pass.
        ceiling = current + 1e-13 * (1 + abs(current))
        lengths = (0.5**k for k in range(_HALVINGS))
        length = next((t for t in lengths if objective(theta + t * step) <= ceiling + 1e-4 * t * promised), None)
        if length is None:
            break
        theta = theta + length * step
    raise InputError(
        f"the solver stopped at a residual of {loss.optimality_residual(theta, penalty):.1e}, above tol = {tol:g}. "
        "Check that the loss is convex, has a minimum, and agrees with its gradient and Hessian; or raise tol."
    )


def fixed_point_map(loss: Loss, truth: Floats, steps: Floats) -> Floats:
    """F(Δ) = −H⁻¹(∇L(θ*) + R(Δ)) for each row Δ of ``steps``. Its fixed point is θ̂ − θ*.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    truth : ndarray
        The true parameter, θ*.
    steps : ndarray
        The points Δ, one in each row.

    Returns
    -------
    ndarray
        Their images.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc.theory import IsotropicLoss
    >>> fixed_point_map(IsotropicLoss([1.5]), np.ones(1), np.zeros((1, 1)))
    array([[0.5]])
    """
    gradients = np.array([loss.gradient(truth + step) for step in steps])
    return steps - np.linalg.solve(loss.hessian(truth), gradients.T).T


def square_boundary(radius: float) -> Floats:
    """Return points once around the ℓ∞ circle, ending where they start."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    along = np.linspace(0, 4, 4 * _POINTS_PER_SIDE + 1)
    return radius * np.column_stack([np.interp(along, np.arange(5), side) for side in corners.T])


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
