"""What a method returns, and the one check of it. Every later stage may trust a fit that has passed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from math import isfinite, nan
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.rules import LinearRule, QuadraticRule, Rule

# Errors and bounds multiply a few such numbers together, and must not overflow.
_LARGEST = 1e60


@dataclass(frozen=True)
class Fit:
    """A fitted rule, and the estimate behind it.

    Parameters
    ----------
    rule : Rule or None
        None when there is nothing to predict with.
    difference : ndarray or None
        The estimate of θ₁ − θ₀: (p,), or (p, p) for a network, or (K, p) about the mean beyond two classes.
    penalty : float
        The number that was used, however it was chosen.
    status : str
        ``ok``, or the trouble: ``separated`` (the predictions count, the coefficients do not), ``not_converged``,
        ``unbounded``, ``singular`` or ``failed``.
    message : str
        The cause and the remedy, where the status is not ``ok``.
    details : dict
        Other numbers or arrays worth storing, such as ``kkt`` or each class's ``precisions``.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc import LinearRule
    >>> Fit(LinearRule(np.ones(2), 0.0), difference=np.ones(2)).status
    'ok'
    """

    rule: Rule | None
    difference: Floats | None = None
    penalty: float = nan
    status: str = "ok"
    message: str = ""
    details: dict[str, float | Floats] = field(default_factory=dict)


class MalformedFitError(ValueError):
    pass


def checked(fit: object, sample: Sample, truth: Floats | None = None) -> Fit:
    """Return the fit with its numbers as floats and arrays of floats.

    ``truth`` is the model's difference, if it has one.
    """
    if not isinstance(fit, Fit):
        raise MalformedFitError(f"the method returned {type(fit).__name__}; a method returns a genvsdisc.Fit")
    for name in ("status", "message"):
        if not isinstance(text := getattr(fit, name), str):
            raise MalformedFitError(f"the {name} is {text!r:.60}; give text, or leave it out")
    if fit.status == "ok" and fit.rule is None and fit.difference is None:
        raise MalformedFitError("the fit has neither a rule nor a difference; give it a status that says why")
    if not isinstance(fit.details, Mapping) or not all(isinstance(name, str) for name in fit.details):
        raise MalformedFitError("the details must be a dict from names to numbers or arrays")
    details = {name: _numbers(value, f"detail {name!r}") for name, value in fit.details.items() if value is not None}
    if np.ndim(details.get("calibrated", 1)):
        raise MalformedFitError("the detail 'calibrated' must be one number, 0 or 1")
    if (penalty := _numbers(fit.penalty, "penalty")).size != 1:
        raise MalformedFitError(f"the penalty has {penalty.size} values, and should be one number")
    return Fit(
        None if fit.rule is None else _rule(fit.rule, sample),
        None if fit.difference is None else _difference(fit, sample, truth),
        penalty.item(),
        fit.status,
        fit.message,
        {name: value if value.ndim else float(value) for name, value in details.items()},
    )


def _rule(rule: Rule, sample: Sample) -> Rule:
    if not callable(getattr(rule, "decision", None)):
        raise MalformedFitError(f"the rule, of type {type(rule).__name__}, has no method decision(X)")
    p, classes = sample.p, sample.classes
    if type(rule) is LinearRule:
        # Two classes may also have a score each.
        weights = _coefficients(rule.weights, "weights", [(p,), (p, 1), (p, 2)] if classes == 2 else [(p, classes)])
        scores = weights.size // p
        intercept = _coefficients(rule.intercept, "intercept", [(), (1,), (scores,)])
        if classes > 2:
            return LinearRule(weights, intercept)
        if scores == 2:
            weights, intercept = np.diff(weights), np.diff(np.broadcast_to(intercept, 2))
        return LinearRule(weights.ravel(), intercept.item())
    if type(rule) is QuadraticRule:
        return QuadraticRule(
            _coefficients(rule.matrix, "matrix", [(p, p)]),
            _coefficients(rule.intercept, "intercept", [(), (1,)]).item(),
            None if rule.weights is None else _coefficients(rule.weights, "weights", [(p,)]),
        )
    return rule


def plain_rule(rule: Rule | None, sample: Sample) -> LinearRule | QuadraticRule | None:
    """Return the rule as its coefficients alone; None if it has none, or is of a subclass that decides otherwise."""
    for kind in (LinearRule, QuadraticRule):
        if isinstance(rule, kind):
            if type(rule) is kind:
                return rule
            plain: Any = kind(*(getattr(rule, field.name) for field in fields(kind)))
            with suppress(MalformedFitError):
                plain = _rule(plain, sample)
                return plain if np.allclose(plain.decision(sample.X), np.ravel(rule.decision(sample.X))) else None
    return None


def _difference(fit: Fit, sample: Sample, truth: Floats | None) -> Floats:
    p, classes = sample.p, sample.classes
    shapes: list[tuple[int, ...]] = [(p,), (p, p)]
    shapes += [(classes, p), (classes, p, p)] if truth is None else [np.shape(truth)]
    # The coefficients of a separated fit are infinite by nature, and do not count.
    return (_shaped if fit.status == "separated" else _coefficients)(fit.difference, "difference", shapes)


def _shaped(value: object, name: str, shapes: list[tuple[int, ...]]) -> Floats:
    array = _numbers(value, name)
    if array.shape not in shapes:
        raise MalformedFitError(f"the shape of the {name} is {array.shape}, and should be {shapes[0]}")
    return array


def _coefficients(value: object, name: str, shapes: list[tuple[int, ...]]) -> Floats:
    array = _shaped(value, name, shapes)
    if not isfinite(largest := np.abs(array).max(initial=0)):
        raise MalformedFitError(f"a value in the {name} is not finite: {array[~np.isfinite(array)].flat[0]}")
    if largest > _LARGEST:
        raise MalformedFitError(f"a value in the {name} is {largest:.3g}, too large to compute with")
    return array


def _numbers(value: object, name: str) -> Floats:
    if value is not None and not isinstance(value, str):
        with suppress(TypeError, ValueError, OverflowError):
            if (array := np.asarray(value)).dtype.kind != "c":
                return array.astype(np.float64, copy=False)
    raise MalformedFitError(f"the {name} is {value!r:.60}, and should be real numbers")
