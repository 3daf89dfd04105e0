"""What the theory needs to know about a loss."""

from dataclasses import dataclass
from math import inf

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError


@dataclass(frozen=True)
class Separability:
    """A proved claim: ‖R(Δ)‖∞ ≤ ‖Δ‖∞^alpha / beta whenever ‖Δ‖∞ ≤ gamma. ``source`` names the proof.

    Parameters
    ----------
    alpha : float
        The power, above 1.
    beta : float
        The larger, the more separable. It is infinite for a quadratic loss.
    gamma : float
        The radius within which the claim holds.
    source : str
        A name for the proof.

    Examples
    --------
    >>> Separability(alpha=2, beta=4).remainder_bound(0.5)
    0.0625
    """

    alpha: float
    beta: float
    gamma: float = inf
    source: str = "user"

    def __post_init__(self) -> None:
        if not (1 < self.alpha < inf and self.beta > 0 and self.gamma > 0):
            raise InputError(
                f"(α, β, γ) is {(self.alpha, self.beta, self.gamma)}. Give α above 1, and β and γ above 0; "
                "β and γ may be infinite."
            )

    def remainder_bound(self, radius: float) -> float:
        return radius**self.alpha / self.beta


QUADRATIC = Separability(2, inf, inf, "quadratic")


@dataclass(frozen=True)
class Curvature:
    """The Hessian at the truth, seen from a support S. With M = H_{SᶜS} H_SS⁻¹ and ⦀·⦀ the largest absolute row sum:

    Parameters
    ----------
    kappa : float
        ⦀H_SS⁻¹⦀; infinite where A1 fails.
    incoherence : float
        ⦀M⦀.
    penalised_incoherence : float
        The same over the columns of penalised coordinates.

    Examples
    --------
    >>> Curvature(kappa=2.0, incoherence=0.25, penalised_incoherence=0.25).psi
    0.75
    """

    kappa: float
    incoherence: float = 0.0
    penalised_incoherence: float = 0.0

    @property
    def psi(self) -> float:
        return 1 - self.incoherence

    @property
    def a1(self) -> bool:
        """H_SS is positive definite."""
        return self.kappa < inf

    @property
    def a2(self) -> bool:
        """The other coordinates are irrepresentable."""
        return self.psi > 0


def row_sum_norm(matrix: Floats) -> float:
    return float(np.abs(matrix).sum(axis=1).max(initial=0.0))


def sup_norm(values: Floats) -> float:
    return float(np.abs(values).max(initial=0.0))


def definite_inverse(matrix: Floats) -> Floats | None:
    """Return the inverse of a symmetric matrix, or None unless it is positive definite beyond rounding."""
    values, vectors = np.linalg.eigh(matrix)
    if len(values) and values[0] <= len(values) * np.finfo(float).eps * abs(values[-1]):
        return None
    return (vectors / values) @ vectors.T


class Loss:
    """A convex empirical loss of a flat parameter vector.

    A subclass needs ``value``, ``gradient`` and ``hessian``, and ``separability`` for the theorems to apply. The other
    methods follow from those; override them where structure makes them cheaper.

    Attributes
    ----------
    unpenalised : tuple of int
        Coordinates that the ℓ1 penalty leaves free. They always count as part of the support.
    analytic : bool
        Whether the loss is real-analytic, in which case A1 implies A3.

    Examples
    --------
    >>> import numpy as np
    >>> class Quartic(Loss):
    ...     def value(self, theta):
    ...         return np.sum(theta**4) / 4
    ...
    ...     def gradient(self, theta):
    ...         return theta**3
    ...
    ...     def hessian(self, theta):
    ...         return np.diag(3 * theta**2)
    >>> Quartic().remainder(np.ones(1), np.ones(1))
    array([4.])
    """

    name = "user"
    unpenalised: tuple[int, ...] = ()
    analytic = False

    def value(self, theta: Floats) -> float:
        """Infinite outside the domain."""
        raise NotImplementedError(f"{type(self).__name__} needs a method value(theta).")

    def gradient(self, theta: Floats) -> Floats:
        raise NotImplementedError(f"{type(self).__name__} needs a method gradient(theta).")

    def hessian(self, theta: Floats) -> Floats:
        raise NotImplementedError(f"{type(self).__name__} needs a method hessian(theta).")

    def separability(self, truth: Floats, support: Ints) -> Separability | None:
        """Proved constants for steps on ``support``, or None where none are known."""
        return None

    def lemma1(self, truth: Floats, support: Ints) -> Separability | None:
        """Return the constants of the paper's Lemma 1, for the loss that it is about."""
        return None

    def support(self, truth: Floats, penalty: float = 1.0) -> Ints:
        """The true non-zeros and whatever is not penalised, which at a penalty of 0 is everything."""
        return np.flatnonzero((truth != 0) | (penalty * self.penalty_weights(len(truth)) == 0))

    def penalty_weights(self, size: int) -> Floats:
        weights = np.ones(size)
        weights[list(self.unpenalised)] = 0
        return weights

    def hessian_product(self, theta: Floats, step: Floats) -> Floats:
        return self.hessian(theta) @ step

    def hessian_columns(self, theta: Floats, columns: Ints) -> Floats:
        return self.hessian(theta)[:, columns]

    def admissible(self, step: Floats) -> Floats:
        """Return the nearest step that keeps the parameter's structure, such as symmetry."""
        return step

    def remainder(self, truth: Floats, step: Floats) -> Floats:
        """R(Δ) = ∇L(θ* + Δ) − ∇L(θ*) − ∇²L(θ*) Δ."""
        return self.gradient(truth + step) - self.gradient(truth) - self.hessian_product(truth, step)

    def curvature(self, truth: Floats, support: Ints) -> Curvature:
        columns = self.hessian_columns(truth, support)
        inverse = definite_inverse(columns[support])
        if inverse is None:
            return Curvature(inf, inf, inf)
        leak = np.abs(columns @ inverse)
        leak[support] = 0
        penalised = self.penalty_weights(len(truth))[support]
        return Curvature(row_sum_norm(inverse), float(leak.sum(axis=1).max()), float((leak @ penalised).max()))

    def optimistic(self, truth: Floats, support: Ints) -> tuple[Curvature, Separability]:
        """Cheap constants, no worse than the real ones: a premise that fails with them fails."""
        return Curvature(0.0), QUADRATIC

    def cost(self, support: Ints) -> float:
        """Roughly how many multiplications ``curvature`` and ``separability`` take."""
        return 0.0

    def optimality_residual(self, theta: Floats, penalty: float) -> float:
        """Return the ℓ∞ distance from zero to the subdifferential of the penalised loss."""
        gradient, levels = self.gradient(theta), penalty * self.penalty_weights(len(theta))
        slack = np.maximum(np.abs(gradient) - levels, 0)
        return sup_norm(np.where(theta == 0, slack, gradient + levels * np.sign(theta)))


class RestrictedLoss(Loss):
    """A loss as a function of some coordinates, with the others held at ``anchor``.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    anchor : ndarray
        A whole parameter.
    coordinates : ndarray
        The positions that may move.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc.theory import IsotropicLoss
    >>> RestrictedLoss(IsotropicLoss([1.0, 2.0]), np.zeros(2), np.array([1])).gradient(np.zeros(1))
    array([-2.])
    """

    def __init__(self, loss: Loss, anchor: Floats, coordinates: Ints) -> None:
        self.loss, self.anchor, self.coordinates = loss, anchor, coordinates
        self.name, self.analytic = loss.name, loss.analytic
        self.unpenalised = tuple(np.flatnonzero(np.isin(coordinates, loss.unpenalised)).tolist())

    def embedded(self, theta: Floats) -> Floats:
        whole = self.anchor.copy()
        whole[self.coordinates] = theta
        return whole

    def value(self, theta: Floats) -> float:
        return self.loss.value(self.embedded(theta))

    def gradient(self, theta: Floats) -> Floats:
        return self.loss.gradient(self.embedded(theta))[self.coordinates]

    def hessian(self, theta: Floats) -> Floats:
        return self.loss.hessian_columns(self.embedded(theta), self.coordinates)[self.coordinates]

    def separability(self, truth: Floats, support: Ints) -> Separability | None:
        return self.loss.separability(self.embedded(truth), self.coordinates[support])


def parameter(values: object, what: str, size: int | None = None) -> Floats:
    """Return a user's parameter as a flat vector of floats; a matrix is read row by row."""
    vector = np.asarray(values, dtype=float).ravel()
    if not len(vector) or not np.isfinite(vector).all():
        raise InputError(f"{what} is empty or has an entry that is not finite. Give a finite number per coordinate.")
    if size is not None and len(vector) != size:
        raise InputError(f"{what} has {len(vector)} entries where the truth has {size}. Give one per coordinate.")
    return vector
