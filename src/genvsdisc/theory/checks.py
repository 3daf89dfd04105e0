"""Setting an estimate against what Theorems 1 and 2 promise for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import Curvature, Loss, RestrictedLoss, Separability, parameter, sup_norm
from genvsdisc.theory.reference_solver import minimise
from genvsdisc.theory.theorems import Guarantee, certificate, theorem1, theorem2, theorem2_repaired

Theorem = Callable[[Curvature, Separability, float, float], Guarantee]
PLAIN: dict[str, Theorem] = {"theorem1": lambda curvature, constants, g, _: theorem1(curvature, constants, g)}
PENALISED: dict[str, Theorem] = {
    "theorem2": theorem2,
    "theorem2_repaired": theorem2_repaired,
    "certificate": certificate,
}
# The most multiplications spent on the constants of one estimate, without and with ``costly``.
CHEAP_BUDGET, COSTLY_BUDGET = 1e9, 1e11
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Check:
    """One statement about one estimate. The fields are the columns of bounds.csv; docs/theory.md describes them."""

    statement: str
    state: str
    observed: float
    bound: float
    proved: int = 1
    reason: str = ""
    support_claim: str = ""
    off_support: float = nan
    loss: str = ""
    part: str = ""
    loss_penalty: float = nan
    noise: float = nan
    solver_residual: float = nan
    kappa: float = nan
    psi: float = nan
    alpha: float = nan
    beta: float = nan
    gamma: float = nan
    lemma1_beta: float = nan
    excess_constant: float = nan
    source: str = ""


def within(observed: float, bound: float, scale: float = 1.0) -> bool:
    """Whether a bound holds up to the rounding of numbers of size ``scale``. Some bounds are attained exactly."""
    return observed <= bound + _ROUNDING * (bound + scale)


def state_of(unmet: str, holds: bool) -> str:
    return "premise_unmet" if unmet else "held" if holds else "violated"


def unique_on_support(loss: Loss, truth: Floats, support: Ints, penalty: float) -> bool:
    """A3: the problem restricted to the support has one solution, as it does if the Hessian is definite at one."""
    if not len(support):
        return True
    restricted = RestrictedLoss(loss, truth, support)
    try:
        solution = minimise(restricted, truth[support], penalty, tol=1e-9)
    except InputError:
        return False
    return restricted.curvature(solution, np.arange(len(support))).a1


def check_estimate(
    loss: Loss,
    truth: ArrayLike,
    estimate: ArrayLike,
    penalty: float = 0.0,
    *,
    separability: Separability | None = None,
    costly: bool = True,
) -> list[Check]:
    """Theorem 1 for a penalty of 0; otherwise Theorem 2 as printed, its repair, and the certificate.

    An estimate with optimality residual ε exactly minimises the loss tilted by a linear term of size ε. The tilt
    changes no constant and adds at most ε to the gradient, so the theorems are applied with g + ε.

    Parameters
    ----------
    separability : proved constants to use in place of the loss's own.
    costly : work out the constants even where cheap bounds on them already rule out every premise. Either way, a
        statement is left out if deciding it would exceed the budget.
    """
    centre = parameter(truth, "the truth")
    fitted = parameter(estimate, "the estimate", len(centre))
    if not 0 <= penalty < inf:
        raise InputError(f"the penalty is {penalty}. Give the finite number, 0 or more, that the estimate used.")
    theorems = PENALISED if penalty else PLAIN
    support = loss.support(centre, penalty)
    gradient, observed = sup_norm(loss.gradient(centre)), sup_norm(fitted - centre)
    strays = np.count_nonzero(fitted) - np.count_nonzero(fitted[support])

    def row(statement: str, unmet: str, bound: float = nan) -> Check:
        holds = not strays and within(observed, bound, sup_norm(centre))
        return Check(
            statement,
            state_of(unmet, holds),
            observed,
            bound,
            proved=int(statement != "theorem2"),
            reason=unmet,
            support_claim=state_of(unmet, not strays) if penalty else "",
            off_support=float(strays) if penalty else nan,
            loss=loss.name,
            loss_penalty=penalty,
            noise=gradient,
        )

    affordable = loss.cost(support) <= (COSTLY_BUDGET if costly else CHEAP_BUDGET)
    if not (costly and affordable):
        best_curvature, best_constants = loss.optimistic(centre, support)
        at_best = {
            name: theorem(best_curvature, separability or best_constants, gradient, penalty).unmet
            for name, theorem in theorems.items()
        }
        if all(at_best.values()) or not affordable:
            return [row(name, unmet) for name, unmet in at_best.items() if unmet]

    constants = separability or loss.separability(centre, support)
    if not isinstance(constants, Separability):
        raise InputError(
            f"{type(loss).__name__} has no proved constants. Pass separability=Separability(α, β, γ), or define "
            "separability(truth, support). An attained constant is only a lower bound on 1/β, and certifies nothing."
        )
    curvature, residual = loss.curvature(centre, support), loss.optimality_residual(fitted, penalty)
    unique = loss.analytic or not curvature.a1 or unique_on_support(loss, centre, support, penalty)
    checks = []
    for name, theorem in theorems.items():
        exact, tilted = (theorem(curvature, constants, g, penalty) for g in (gradient, gradient + residual))
        unmet = exact.unmet or ("" if unique else "A3: no unique solution on the support was found")
        if tilted.unmet and not unmet:
            unmet = "the solver's residual is too large: lower tol"
        checks.append(
            replace(
                row(name, unmet, tilted.bound),
                solver_residual=residual,
                kappa=curvature.kappa,
                psi=curvature.psi if penalty and curvature.a1 else nan,
                alpha=float(constants.alpha),
                beta=constants.beta,
                gamma=constants.gamma,
                source=constants.source,
            )
        )
    return checks
