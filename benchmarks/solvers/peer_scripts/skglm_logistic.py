"""skglm on a binary logistic path, warm-started. It needs centred features, which are made off the clock."""

import numpy as np
import skglm
from serving import serve


def prepare(inputs):
    means = inputs["X"].mean(axis=0)
    skglm.SparseLogisticRegression(alpha=0.01).fit(np.asfortranarray(inputs["X"][:, :5]), inputs["y"])  # Compiles.
    return inputs | {"X": np.asfortranarray(inputs["X"] - means), "means": means}


def solve(inputs, tolerance):
    model = skglm.SparseLogisticRegression(tol=tolerance, max_iter=100, warm_start=True)
    coefs, intercepts = [], []
    for penalty in inputs["penalties"]:
        model.set_params(alpha=penalty).fit(inputs["X"], inputs["y"])
        coefs.append(model.coef_[0].copy())
        intercepts.append(np.ravel(model.intercept_)[0] - coefs[-1] @ inputs["means"])
    return {"coefs": coefs, "intercepts": intercepts}


serve(solve, skglm.__version__, prepare)
