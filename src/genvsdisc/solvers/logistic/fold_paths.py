"""The paths of a cross-validation's folds, as weightings of the rows of one matrix."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.checks import checked_data
from genvsdisc.solvers.logistic.features import Features, LinearFeatures, rough_row_space
from genvsdisc.solvers.logistic.path_following import BLOCK, PathFollower

MOST_STEPS = 1000


class FoldPaths:
    """Every fold's scores on all rows, for a few penalties at a time, each solved from the last.

    Nothing is certified in float64, since only held-out losses are taken from these scores.

    Parameters
    ----------
    y : class codes, each of which has weight in every fold.
    weights : [fold, row], zero where a row is held out.
    lowest : the smallest penalty that may be asked for.
    """

    def __init__(self, X: Floats, y: Ints, weights: Floats, l1_ratio: float, lowest: float) -> None:
        features = checked_data(X, y, None, "linear")[0]
        if l1_ratio == 0 and isinstance(features, LinearFeatures):
            features = principal_components(features, lowest)
        self.l1_ratio, self.rows = l1_ratio, features.rows
        shares = weights / weights.sum(axis=1, keepdims=True)
        self.follower = PathFollower(
            features, y, shares, intercept=True, l1=l1_ratio, penalties=BLOCK + 1, certified=False
        )

    def scores(self, penalties: Floats, tol: Floats | float) -> Floats:
        """[fold, penalty, score, row], for penalties that go on falling."""
        l1, l2 = penalties * self.l1_ratio, penalties * (1 - self.l1_ratio)
        blocks = self.follower.follow(l1, l2, tol, MOST_STEPS)
        return np.concatenate([block.scores[..., : self.rows] for block in blocks], axis=1)


def principal_components(features: LinearFeatures, lowest: float) -> Features:
    """Ridge scores are the same after a rotation. This one leaves no more columns than rows, and none correlated."""
    if features.count <= features.rows:
        centred = features.X - features.X.mean(axis=0)
        return LinearFeatures(centred @ np.linalg.eigh(centred.T @ centred)[1])
    rows = rough_row_space(features, about_first=True)[0]
    # What the inner products lost must be small beside the penalty.
    return LinearFeatures(rows if rows.var(axis=0).max(initial=0) < 1e10 * lowest else features.row_space(True)[0])
