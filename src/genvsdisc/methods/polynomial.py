"""The features, their products or both, as logistic regression and KLIEP are given them, and the rule that results."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, divide_columns
from genvsdisc.methods.moments import overall_sd, row_weights
from genvsdisc.rules import ClassQuadraticRule, LinearRule, QuadraticRule, Rule, centred_rule

Features = Literal["linear", "quadratic", "polynomial"]


def in_units(sample: Sample, features: Features, standardize: bool) -> tuple[Sample, Floats, Floats]:
    """Return the standardised sample, with each feature's centre and unit."""
    centre, X = np.zeros(sample.p), sample.X
    if not standardize:
        return sample, centre, np.ones(sample.p)
    unit, first = overall_sd(sample), dense(X[[row_weights(sample).argmax()]], "one row")[0]
    if features == "polynomial":
        centre = np.where(unit > 0, np.average(X, axis=0, weights=sample.weights), first)
        X = X - centre
    # A constant column has no spread, but its products with the others still have units.
    unit = np.where(unit > 0, unit, np.abs(first))
    unit[unit == 0] = 1.0
    return replace(sample, X=divide_columns(X, unit)), centre, unit


def design(X: Floats, features: Features) -> tuple[Floats, str]:
    """Return what the solver is given. The features themselves are their products with a column of ones."""
    return (np.column_stack([X, np.ones(len(X))]), "quadratic") if features == "polynomial" else (X, features)


def unscaled(
    estimate: Floats, intercept: Any, features: Features, centre: Floats, unit: Floats
) -> tuple[Rule, Floats, dict[str, float | Floats]]:
    """Return the rule, the difference and any slopes in the original units, from the solver's weights or its matrix."""
    if features == "linear":
        return LinearRule((weights := estimate / unit).T, intercept - weights @ centre), weights, {}
    difference = estimate[..., : len(unit), : len(unit)] / np.outer(unit, unit)
    if features == "quadratic":
        return QuadraticRule(difference, float(intercept)), difference, {}
    slopes, heights = -estimate[..., -1, :-1] / unit, intercept - estimate[..., -1, -1] / 2
    rule = (centred_rule if difference.ndim == 2 else ClassQuadraticRule)(difference, heights, slopes, centre)
    return rule, difference, {"slopes": slopes}
