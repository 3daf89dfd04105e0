"""The classifier that goes with an estimate of Θ₁ − Θ₀.

With m the midpoint of the means, δ their difference and u = x − m, two normal classes have the log-odds

    −uᵀDu/2 + uᵀ(Θ₀ + Θ₁)δ/2 − δᵀDδ/8 + ½ log(det Θ₁ / det Θ₀) + the prior log-odds.
"""

from collections.abc import Sequence

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import QuadraticRule
from genvsdisc.methods.networks.covariances import ClassCovariances
from genvsdisc.methods.quadratic_rules import centred_rule


def mean_weights(moments: ClassCovariances, precisions: Sequence[Floats], shrink: bool = True) -> Floats:
    """(Θ₀ + Θ₁)δ/2, less the share that noise in δ explains, so that equal means add little to the rule."""
    pooled = (precisions[0] + precisions[1]) / 2
    shift = moments.means[1] - moments.means[0]
    weights = pooled @ shift
    if not shrink or not shift.any():
        return weights
    noise = np.vdot(pooled, np.tensordot(1 / moments.counts, moments.matrices, 1))
    # Some is always kept: if nothing else differs, the means still decide.
    return weights * max(1 - noise / (shift @ weights), 0.05)


def network_rule(
    moments: ClassCovariances, difference: Floats, covariances: Sequence[Floats] | None, weights: Floats | None
) -> QuadraticRule:
    """The rule in the original units, from arguments in the units of ``moments``.

    ``covariances`` are positive definite estimates, or None if the intercept is going to be refitted.
    """
    intercept = float(np.log(moments.counts[1] / moments.counts[0]))
    if covariances is not None:
        intercept += half_log_det_ratio(difference, covariances)
    matrix = moments.in_original_units(difference)
    if weights is None or not moments.means.any():
        return QuadraticRule(matrix, intercept)
    midpoint, shift = moments.means.mean(axis=0), moments.means[1] - moments.means[0]
    height = intercept - shift @ difference @ shift / 8
    return centred_rule(matrix, height, weights / moments.unit, midpoint * moments.unit)


def half_log_det_ratio(difference: Floats, covariances: Sequence[Floats]) -> float:
    """½ Σ ab·log(a/b)/(a − b), over the paired eigenvalues a of Σ₀D and b of Σ₁D.

    For D = Θ₁ − Θ₀, ab = a − b and this is ½ log(det Θ₁ / det Θ₀). Unlike that, it exists for every D and is
    proportional to it, so that shrinking D does not move the boundary.
    """
    used = np.flatnonzero(difference.any(axis=0))
    block = np.ix_(used, used)
    roots = np.linalg.cholesky(np.stack([covariance[block] for covariance in covariances]))
    a, b = np.linalg.eigvalsh(roots.transpose(0, 2, 1) @ difference[block] @ roots)
    agree = a * b > 0
    a, ratio = a[agree], a[agree] / b[agree]
    return float(a @ np.divide(np.log(ratio), ratio - 1, out=np.ones(len(a)), where=ratio != 1)) / 2
