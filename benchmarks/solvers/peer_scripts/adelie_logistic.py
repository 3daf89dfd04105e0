"""adelie on a logistic path. Coefficients come back as [penalty, class and feature]."""

import adelie
import numpy as np
from scipy.sparse import csc_matrix
from serving import serve


class Ungrouped:
    """adelie multiplies ``groups`` by K to penalise a feature's classes as one. This gives each its own group."""

    def __init__(self, features):
        self.features = features

    def __mul__(self, classes):
        return np.arange(self.features * classes)


def fit_path(X, y, penalties, tolerance):
    classes = int(y.max()) + 1
    options = {"tol": tolerance, "irls_tol": tolerance, "early_exit": False, "progress_bar": False}
    if classes == 2:
        state = adelie.grpnet(X, adelie.glm.binomial(y), lmda_path=penalties, **options)
        return state.betas, state.intercepts
    # adelie divides the multinomial loss by K.
    family = adelie.glm.multinomial(np.eye(classes)[y.astype(int)])
    state = adelie.grpnet(X, family, lmda_path=penalties / classes, groups=Ungrouped(X.shape[1]), **options)
    return state.betas[:, np.arange(X.shape[1] * classes).reshape(-1, classes).T.ravel()], state.intercepts


def prepare(inputs):
    """A sparse X comes as its compressed columns."""
    if "X" not in inputs:
        parts = inputs["values"], inputs["rows"].astype(np.int32), inputs["starts"].astype(np.int32)
        inputs["X"] = adelie.matrix.sparse(csc_matrix(parts, shape=(len(inputs["y"]), len(parts[2]) - 1)))
    return inputs


def solve(inputs, tolerance):
    coefs, intercepts = fit_path(inputs["X"], inputs["y"], inputs["penalties"], tolerance)
    return {"coefs": coefs, "intercepts": intercepts}


if __name__ == "__main__":
    serve(solve, adelie.__version__, prepare)
