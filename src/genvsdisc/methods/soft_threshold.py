"""The soft threshold."""

import numpy as np

from genvsdisc.arrays import Floats


def soft_threshold(values: Floats, threshold: float | Floats) -> Floats:
    """sign(v)·max(|v| − threshold, 0), entry by entry."""
    return values - np.clip(values, -threshold, threshold)
