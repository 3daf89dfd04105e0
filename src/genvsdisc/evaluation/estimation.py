"""How far an estimated difference lies from the true one."""

from math import nan, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats


def estimation_errors(estimate: Floats, truth: Floats, classes: int = 2) -> dict[str, float]:
    """Norms run over every entry, so a matrix's ℓ2 error is Frobenius. A matrix's support is its edges.

    Beyond two classes only the differences between them mean anything, and the support is the features that have any.
    """
    by_class = classes > 2 and len(truth) == classes
    gap, centred = estimate - truth, truth
    if by_class:
        gap, centred = gap - gap.mean(axis=0), truth - truth.mean(axis=0)
        estimate, truth = np.ptp(estimate, axis=0), np.ptp(truth, axis=0)
    l2_error, size = sqrt(np.vdot(gap, gap)), sqrt(np.vdot(centred, centred))
    entries = np.triu_indices(len(truth), 1) if truth.ndim == 2 else slice(None)
    chosen, real = estimate[entries] != 0, truth[entries] != 0
    hits, picks, targets = (int(np.count_nonzero(each)) for each in (chosen & real, chosen, real))
    return {
        "linf_error": float(np.abs(gap).max()),
        "l2_error": l2_error,
        "relative_l2_error": l2_error / size if size else nan,
        "true_positives": hits,
        "false_positives": picks - hits,
        "precision": hits / picks if picks else nan,
        "recall": hits / targets if targets else nan,
        "exact_support": int(hits == picks == targets),
    }
