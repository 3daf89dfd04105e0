"""A plain solver for any loss: proximal Newton on the whole Hessian. It is for small problems and high accuracy."""

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import Loss, parameter, sup_norm

_SWEEPS = 500
_HALVINGS = 60


def _newton_target(theta: Floats, gradient: Floats, hessian: Floats, levels: Floats) -> Floats:
    """The minimiser of the penalised quadratic model: coordinate descent finds the signs, a linear solve the rest."""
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
