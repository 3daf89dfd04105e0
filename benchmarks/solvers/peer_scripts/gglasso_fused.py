"""GGLasso's ADMM on the fused graphical lasso of two classes, from the identity."""

import io
from contextlib import redirect_stdout
from importlib.metadata import version

import numpy as np
from gglasso.solver.admm_solver import ADMM_MGL
from serving import serve


def prepare(inputs):
    inputs = inputs | {"S": np.ascontiguousarray(inputs["S"])}
    solve(inputs | {"S": inputs["S"][:, :5, :5].copy()}, 1e-2)  # Compiles.
    return inputs


def solve(inputs, tolerance):
    start = np.stack([np.eye(inputs["S"].shape[1])] * 2)
    with redirect_stdout(io.StringIO()):
        solution, _ = ADMM_MGL(
            inputs["S"], *inputs["penalties"], "FGL", start, tol=tolerance * 1e-3, rtol=tolerance, max_iter=10_000
        )
    return {"precisions": solution["Theta"]}


serve(solve, version("gglasso"), prepare)
