"""The option that every method with a solver takes."""

from math import inf

from genvsdisc.settings.errors import InputError


def check_tolerance(tol: float) -> None:
    if not 0 < tol < inf:
        raise InputError(f"tol is {tol}. It is the largest KKT residual accepted: choose a positive number.")
