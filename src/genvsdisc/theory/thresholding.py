"""Lemma 4: what soft-thresholding makes of an ℓ∞ guarantee."""

from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.checks import Check, state_of, within
from genvsdisc.theory.losses.loss import parameter, sup_norm


def soft_threshold(values: Floats, threshold: float) -> Floats:
    """Written apart from the methods' own, since the theory shares no code with what it checks."""
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def check_thresholding(truth: ArrayLike, raw: ArrayLike, threshold: float) -> Check:
    """The sharp form, for e = ‖raw − truth‖∞ ≤ λ: no false support, and errors of at most λ + e on each of s entries.

    The row reports the ℓ2 error and √s (λ + e); the ℓ∞ and ℓ1 claims have to hold as well.

    Parameters
    ----------
    truth : array_like
        The true parameter, θ*.
    raw : array_like
        The estimate before thresholding.
    threshold : float
        λ.

    Returns
    -------
    Check
        For the statement ``lemma4``.

    Examples
    --------
    >>> round(check_thresholding([1.0, 0.0], [1.1, 0.05], 0.2).bound, 3)
    0.3
    """
    centre = parameter(truth, "the truth")
    noisy = parameter(raw, "the raw estimate", len(centre))
    if not 0 <= threshold < inf:
        raise InputError(f"the threshold is {threshold}. Give a finite number, 0 or more.")
    noise, size = sup_norm(noisy - centre), np.count_nonzero(centre)
    errors = np.abs(soft_threshold(noisy, threshold) - centre)
    strays = np.count_nonzero(errors[centre == 0])
    reach, scale, length = threshold + noise, sup_norm(centre), float(np.linalg.norm(errors))
    norms = ((sup_norm(errors), 1.0), (length, sqrt(size)), (float(errors.sum()), float(size)))
    holds = not strays and all(within(error, factor * reach, factor * scale) for error, factor in norms)
    unmet = "" if threshold >= noise else "the threshold is below the noise"
    return Check(
        "lemma4",
        state_of(unmet, holds),
        length,
        sqrt(size) * reach,
        reason=unmet,
        support_claim=state_of(unmet, not strays),
        off_support=float(strays),
        loss_penalty=threshold,
        noise=noise,
    )
