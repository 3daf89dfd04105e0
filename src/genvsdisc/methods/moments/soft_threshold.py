"""The soft threshold."""

import numpy as np

from genvsdisc.core.arrays import Floats


def soft_threshold(values: Floats, threshold: float | Floats) -> Floats:
    """sign(v)·max(|v| − threshold, 0), entry by entry."""
    return values - np.maximum(np.minimum(values, threshold), -threshold)


def threshold_grid(values: Floats, fine: bool = False) -> Floats:
    """Falling thresholds, from one that removes every value to zero, closer together where they are small."""
    # The margin keeps the first candidate empty despite rounding.
    return (1 + 1e-12) * np.abs(values).max() * np.linspace(1, 0, 61 if fine else 25) ** 2
