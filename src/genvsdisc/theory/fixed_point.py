"""The map behind Theorem 1, which the paper draws in its Figure 1."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.theory.losses.loss import Loss

_POINTS_PER_SIDE = 10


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
    """Points once around the ℓ∞ circle, ending where they start."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    along = np.linspace(0, 4, 4 * _POINTS_PER_SIDE + 1)
    return radius * np.column_stack([np.interp(along, np.arange(5), side) for side in corners.T])
