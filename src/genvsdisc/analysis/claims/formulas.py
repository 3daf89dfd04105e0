"""Classical results for two equally likely normal classes, a Mahalanobis distance Δ apart."""

import numpy as np
from scipy.special import ndtr

_Z = np.linspace(-10, 10, 2001)
_TILTS = np.linspace(0, 4, 8001)


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def efron_efficiency(distance: float) -> float:
    """(1 + Δ²/4) e^(−Δ²/8) E[1 / cosh(ΔZ/2)]: the excess error of LDA over that of logistic regression, as N grows."""
    expectation = np.trapezoid(_density(_Z) / np.cosh(distance * _Z / 2), _Z)
    return float((1 + distance**2 / 4) * np.exp(-(distance**2) / 8) * expectation)


def raudys_error(distance: float, ratio: float, *, lda: bool) -> float:
    """Φ(−Δ² / (2√(Δ² + 4p/N))) for the nearest mean, at ``ratio`` = p/N. LDA multiplies the argument by √(1 − p/N)."""
    argument = distance**2 / (2 * np.sqrt(distance**2 + 4 * ratio))
    return float(ndtr(-argument * (np.sqrt(1 - ratio) if lda else 1)))


def candes_sur_boundary(distance: float) -> float:
    """min over t of E(Z − t(Z′ + Δ/2))₊²: the p/N past which the classes can be separated."""
    # The bracket is normal, with variance 1 + t² and its mean this many standard deviations from zero.
    mean = -_TILTS * distance / (2 * np.sqrt(1 + _TILTS**2))
    return float(((1 + _TILTS**2) * ((1 + mean**2) * ndtr(mean) + mean * _density(mean))).min())
