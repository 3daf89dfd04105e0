"""The Python side of a peer. An array's file holds its number of axes, its shape and its values, all as float64."""

import sys
import time
from pathlib import Path

import numpy as np


def read_array(file):
    values = np.fromfile(file)
    axes = int(values[0])
    return np.array(values[1 + axes :].reshape(values[1 : 1 + axes].astype(int), order="F"), order="F")


def write_array(file, values):
    values = np.atleast_1d(np.asarray(values, dtype=float))
    with open(file, "wb") as stream:
        np.array([values.ndim, *values.shape], dtype=float).tofile(stream)
        values.ravel(order="F").tofile(stream)


def serve(solve, version, prepare=dict):
    """Answer each line "tolerance folder" with the seconds that ``solve`` took. ``prepare`` is not timed."""
    print("version", version, flush=True)
    loaded = None
    for line in sys.stdin:
        tolerance, folder = line.rstrip("\n").split(" ", 1)
        if folder != loaded:
            loaded, inputs = folder, prepare({file.name: read_array(file) for file in Path(folder, "in").iterdir()})
        start = time.process_time()
        outputs = solve(inputs, float(tolerance))
        seconds = time.process_time() - start
        for name, values in outputs.items():
            write_array(Path(folder, "out", name), values.toarray() if hasattr(values, "toarray") else values)
        print("seconds", seconds, flush=True)
