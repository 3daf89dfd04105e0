"""The weights of the best linear rule between normal classes that share a covariance."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError


def directions(p: int, s: int, classes: int, distance: float, covariance: Floats | None, seed: int | None) -> Floats:
    """Return weights w on s features, such that any two of the means Σw lie ``distance`` apart in Mahalanobis distance.

    For two classes this is w₁ − w₀, (p,), and constant on the first s features. For more it is each class's w about
    their mean, (classes, p), and those features are dealt out to the classes in turn. With a ``seed``, the features
    are chosen at random, and the weights are normal before they are scaled.
    """
    if distance < 0:
        raise InputError(f"distance is {distance}. It is the distance between the class means: choose 0 or more.")
    if classes > 2 and 0 < s < classes:
        raise InputError(
            f"s is {s}, and each of {classes} classes needs a feature of its own. Raise s, or set it to 0."
        )
    if seed is not None and seed < 0:
        raise InputError(f"truth_seed is {seed}. Choose a whole number, 0 or more, or the word seed.")
    weights = np.zeros(p if classes == 2 else (classes, p))
    if s == 0:
        return weights
    support, sizes = np.arange(s), np.ones(s)
    if seed is not None:
        rng = np.random.default_rng(seed)
        support, sizes = rng.permutation(p)[:s], rng.standard_normal(s)
    dealt = np.atleast_2d(sizes if classes == 2 else sizes * (np.arange(s) % classes == np.arange(classes)[:, None]))
    gram = (dealt if covariance is None else dealt @ covariance[np.ix_(support, support)]) @ dealt.T
    if classes == 2:
        weights[support] = distance / np.sqrt(gram.item()) * sizes
        return weights
    values, vectors = np.linalg.eigh(gram)
    corners = distance / np.sqrt(2) * (vectors / np.sqrt(values)) @ vectors.T @ dealt
    weights[:, support] = corners - corners.mean(axis=0)
    return weights


def about_mean(difference: Floats) -> Floats:
    """Return each class's weights about their mean, (classes, p)."""
    return np.outer([-0.5, 0.5], difference) if difference.ndim == 1 else difference
