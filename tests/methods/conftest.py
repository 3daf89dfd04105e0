import numpy as np
import pytest

from genvsdisc.core.sample import Sample


@pytest.fixture
def shifted():
    """Makes Gaussian classes of the given sizes; class k is shifted along feature k and, less, along the last."""

    def make(sizes=(30, 50), p=6, shift=1.5, seed=0):
        y = np.repeat(np.arange(len(sizes)), sizes)
        X = np.random.default_rng(seed).normal(3.0, size=(len(y), p))
        X[np.arange(len(y)), y] += shift
        X[:, -1] += y * shift / 3
        return Sample(X, y)

    return make
