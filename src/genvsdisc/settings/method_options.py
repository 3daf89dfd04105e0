"""The values that the built-in methods' options may take. An option means the same in every method that has it."""

from math import inf
from numbers import Real
from typing import Any

from genvsdisc.settings.errors import InputError, suggest

FAMILIES = ("gaussian", "bernoulli", "poisson", "multinomial", "categorical")
_CLASS_PENALTIES = ("auto", "rate", "likelihood", "joint")
_CHOICES = {
    "features": ("linear", "quadratic", "polynomial"),
    "variances": ("unit", "pooled", "per_class"),
    "families": ("auto", *FAMILIES[:-1]),
}
_SHARES = {
    "l1_ratio": "from 0 (ridge) to 1 (lasso)",
    "pooling": "from 0 (each class's own covariance) to 1 (the pooled one)",
}
_POSITIVE = {"tol": "the largest KKT residual accepted", "sigma": "the noise's standard deviation"}


def check_options(**options: Any) -> None:
    """Refuse a value that no method could use."""
    for name, value in options.items():
        if name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"unknown {name} {value!r}. {suggest(value, _CHOICES[name])}")
        if name in _SHARES and not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(f"{name} is {value!r}. Choose a value {_SHARES[name]}.")
        estimated = name == "sigma" and value is None
        if name in _POSITIVE and not estimated and not (isinstance(value, Real) and 0 < float(value) < inf):
            raise InputError(f"{name} is {value!r}. It is {_POSITIVE[name]}: choose a positive number.")
    if options.get("sigma") is not None and options.get("standardize"):
        raise InputError("standardize estimates each feature's noise level, so sigma has no use. Remove one of them.")
    if "class_penalty" in options:
        _check_class_penalty(options["class_penalty"])


def check_shrinkage(penalty: float) -> None:
    if not 0 <= penalty <= 1:
        raise InputError(
            f"the penalty is {penalty:g}, but it is the share by which the covariance moves to its diagonal. "
            "Choose a number from 0 to 1, cv or plugin."
        )


def _check_class_penalty(written: Any) -> None:
    if isinstance(written, str):
        if written not in _CLASS_PENALTIES:
            raise InputError(f"unknown class_penalty {written!r}. {suggest(written, _CLASS_PENALTIES)}")
        return
    size = written["rate"] if isinstance(written, dict) and list(written) == ["rate"] else written
    if isinstance(size, bool) or not (isinstance(size, Real) and 0 <= float(size) < inf):
        raise InputError(
            f"class_penalty is {written!r}. Choose a number, 0 or more, {{rate: c}}, or one of "
            f"{', '.join(_CLASS_PENALTIES)}."
        )
