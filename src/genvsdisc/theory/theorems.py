"""The theorems as arithmetic: constants in, a bound and the first unmet premise out.

``gradient`` is always g = ‖∇L(θ*)‖∞. Every premise only gets harder as g, κ, the incoherences and 1/β grow.
"""

from dataclasses import dataclass
from math import exp, inf, log, nan, sqrt

import numpy as np

from genvsdisc.theory.losses.loss import Curvature, Separability

_SINGULAR = "A1: the Hessian on the support is singular"
_OVERFLOW = 709


@dataclass(frozen=True)
class Guarantee:
    """A bound on ‖θ̂ − θ*‖∞, which is promised only if ``unmet`` is empty."""

    bound: float
    unmet: str = ""


def _first_unmet(*premises: tuple[bool, str]) -> str:
    return next((reason for met, reason in premises if not met), "")


def cap(kappa: float, separability: Separability) -> float:
    """min{γ/(2κ), (β/(2κ)^α)^(1/(α−1))}: the largest gradient for which the fixed-point argument works.

    Parameters
    ----------
    kappa : float
        κ, the largest absolute row sum of the inverse Hessian.
    separability : Separability
        The proved constants α, β and γ.

    Returns
    -------
    float
        The cap.

    Examples
    --------
    >>> from genvsdisc.theory import Separability
    >>> round(cap(1.0, Separability(alpha=2, beta=2)), 6)
    0.5
    """
    if kappa in (0, inf):
        return 0.0 if kappa else inf
    alpha, beta = separability.alpha, separability.beta
    exponent = (log(beta) - alpha * log(2 * kappa)) / (alpha - 1)
    return min(separability.gamma / (2 * kappa), inf if exponent > _OVERFLOW else exp(exponent))


def theorem1(curvature: Curvature, separability: Separability, gradient: float) -> Guarantee:
    """Apply Theorem 1, for the unpenalised estimator, with constants over all coordinates.

    Parameters
    ----------
    curvature : Curvature
        As ``loss.curvature(truth, support)`` gives it.
    separability : Separability
        The proved constants α, β and γ.
    gradient : float
        g = ‖∇L(θ*)‖∞, the noise at the truth.

    Returns
    -------
    Guarantee
        Its ``bound`` on ‖θ̂ − θ*‖∞ is promised only if ``unmet``, the first premise that fails, is empty.

    Examples
    --------
    >>> from genvsdisc.theory import Curvature, Separability
    >>> theorem1(Curvature(kappa=1.0), Separability(alpha=2, beta=100), 0.01)
    Guarantee(bound=0.02, unmet='')
    """
    if not curvature.a1:
        return Guarantee(nan, _SINGULAR)
    small = gradient <= cap(curvature.kappa, separability)
    return Guarantee(2 * curvature.kappa * gradient, _first_unmet((small, "the gradient exceeds the cap")))


def theorem2(curvature: Curvature, separability: Separability, gradient: float, penalty: float) -> Guarantee:
    """Apply Theorem 2 as printed. Its premises do not secure its claim on the support; see ``theorem2_repaired``.

    Parameters
    ----------
    curvature : Curvature
        As ``loss.curvature(truth, support)`` gives it.
    separability : Separability
        The proved constants α, β and γ.
    gradient : float
        g = ‖∇L(θ*)‖∞, the noise at the truth.
    penalty : float
        The weight λ of the ℓ1 penalty.

    Returns
    -------
    Guarantee
        Its ``bound`` on ‖θ̂ − θ*‖∞ is promised only if ``unmet``, the first premise that fails, is empty.

    Examples
    --------
    >>> from genvsdisc.theory import Curvature, Separability
    >>> theorem2(Curvature(kappa=1.0), Separability(alpha=2, beta=100), 0.05, 0.1).unmet
    '(i): the penalty is too small for the gradient'
    """
    if not curvature.a1:
        return Guarantee(nan, _SINGULAR)
    unmet = _first_unmet(
        (curvature.a2, "A2: the incoherence is 1 or more"),
        (gradient <= curvature.psi * penalty / 8, "(i): the penalty is too small for the gradient"),
        (gradient + penalty <= cap(curvature.kappa, separability), "(ii): gradient plus penalty exceeds the cap"),
    )
    return Guarantee(2 * curvature.kappa * (gradient + penalty), unmet)


def theorem2_repaired(curvature: Curvature, separability: Separability, gradient: float, penalty: float) -> Guarantee:
    """Apply Theorem 2 with condition (iii): the remainder at the bound is at most 3ψλ/8.

    Parameters
    ----------
    curvature : Curvature
        As ``loss.curvature(truth, support)`` gives it.
    separability : Separability
        The proved constants α, β and γ.
    gradient : float
        g = ‖∇L(θ*)‖∞, the noise at the truth.
    penalty : float
        The weight λ of the ℓ1 penalty.

    Returns
    -------
    Guarantee
        Its ``bound`` on ‖θ̂ − θ*‖∞ is promised only if ``unmet``, the first premise that fails, is empty.

    Examples
    --------
    >>> from genvsdisc.theory import Curvature, Separability
    >>> theorem2_repaired(Curvature(kappa=1.0), Separability(alpha=2, beta=1), 0.01, 0.1).unmet
    '(iii): the remainder is too large for the penalty'
    """
    printed = theorem2(curvature, separability, gradient, penalty)
    if printed.unmet or separability.remainder_bound(printed.bound) <= 3 * curvature.psi * penalty / 8:
        return printed
    return Guarantee(printed.bound, "(iii): the remainder is too large for the penalty")


def certificate(curvature: Curvature, separability: Separability, gradient: float, penalty: float) -> Guarantee:
    """Apply the theorem's argument with no slack: the smallest cube that maps into itself, and dual feasibility.

    Parameters
    ----------
    curvature : Curvature
        As ``loss.curvature(truth, support)`` gives it.
    separability : Separability
        The proved constants α, β and γ.
    gradient : float
        g = ‖∇L(θ*)‖∞, the noise at the truth.
    penalty : float
        The weight λ of the ℓ1 penalty.

    Returns
    -------
    Guarantee
        Its ``bound`` on ‖θ̂ − θ*‖∞ is promised only if ``unmet``, the first premise that fails, is empty.

    Examples
    --------
    >>> from genvsdisc.theory import Curvature, Separability
    >>> round(certificate(Curvature(kappa=1.0), Separability(alpha=2, beta=100), 0.01, 0.1).bound, 3)
    0.11
    """
    if not curvature.a1:
        return Guarantee(nan, _SINGULAR)
    if separability.alpha != 2 and separability.beta < inf:
        return Guarantee(nan, "the certificate needs α = 2")
    push = curvature.kappa * (gradient + penalty)
    discriminant = 1 - 4 * curvature.kappa * push / separability.beta
    radius = 2 * push / (1 + sqrt(discriminant)) if discriminant >= 0 else nan
    noise = gradient + separability.remainder_bound(radius)
    outside = curvature.penalised_incoherence * penalty + (1 + curvature.incoherence) * noise
    unmet = _first_unmet(
        (radius <= separability.gamma, "no cube within γ maps into itself"),
        (outside < penalty, "the gradient off the support may reach the penalty"),
    )
    return Guarantee(radius, unmet)


def smallest_certified_penalty(curvature: Curvature, separability: Separability, gradient: float) -> float | None:
    """Return the first certified penalty on a grid that rises by 1% from g to 10⁶ g; None if there is none.

    Parameters
    ----------
    curvature : Curvature
        As ``loss.curvature(truth, support)`` gives it.
    separability : Separability
        The proved constants α, β and γ.
    gradient : float
        g = ‖∇L(θ*)‖∞, the noise at the truth.

    Returns
    -------
    float or None
        The penalty.

    Examples
    --------
    >>> from genvsdisc.theory import Curvature, Separability
    >>> round(smallest_certified_penalty(Curvature(kappa=1.0), Separability(alpha=2, beta=100), 0.1), 2)
    0.1
    """
    grid = max(gradient, np.finfo(float).eps) * np.geomspace(1, 1e6, 1390)
    return next(
        (level for level in grid.tolist() if not certificate(curvature, separability, gradient, level).unmet), None
    )
