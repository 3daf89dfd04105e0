"""Setting an estimate against what Theorems 1 and 2, Lemma 4 and the bound on excess risk promise for it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import erf, inf, nan, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import Curvature, Loss, RestrictedLoss, Separability, parameter, sup_norm
from genvsdisc.theory.numerical import minimise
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
# An estimate is no minimiser if its optimality residual exceeds both this share of gradient plus penalty, which is the
# scale of every bound, and this floor, which is ten times the solvers' default tolerance.
RESIDUAL_SHARE, RESIDUAL_FLOOR = 0.1, 1e-5
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Check:
    """One statement about one estimate. The fields are the columns of bounds.csv; docs/theory.md describes them.

    Parameters
    ----------
    statement : str
        The result that was checked.
    state : str
        ``held``, ``violated``, ``premise_unmet`` or ``not_a_minimiser``.
    observed : float
        The estimate's error.
    bound : float
        The statement's bound on it.
    proved, reason, support_claim, off_support : int or str or float
        Whether the statement is proved, a premise that is unmet, and how its claim about the support fared.
    loss, part, loss_penalty, noise, solver_residual : str or float
        The problem that was checked.
    kappa, psi, alpha, beta, gamma, lemma1_beta, lemma1_state, excess_constant, source : float or str
        The constants, and where they came from.

    Examples
    --------
    >>> from genvsdisc.theory import check_thresholding
    >>> check = check_thresholding([1.0, 0.0], [1.1, 0.05], 0.2)
    >>> check.statement, check.state
    ('lemma4', 'held')
    """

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
    lemma1_state: str = ""
    excess_constant: float = nan
    source: str = ""


def within(observed: float, bound: float, scale: float = 1.0) -> bool:
    """Return whether a bound holds up to rounding at this ``scale``. Some bounds are attained exactly."""
    return observed <= bound + _ROUNDING * (bound + scale)


def state_of(unmet: str, holds: bool) -> str:
    return "premise_unmet" if unmet else "held" if holds else "violated"


def unique_on_support(loss: Loss, truth: Floats, support: Ints, penalty: float) -> bool:
    """A3: the problem restricted to the support has one solution, as it does if the Hessian is definite at one.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    truth : ndarray
        The true parameter, θ*.
    support : ndarray
        The positions of its non-zeros, as ``loss.support(truth)`` gives them.
    penalty : float
        The weight λ of the ℓ1 penalty.

    Returns
    -------
    bool
        Whether A3 holds.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc.theory import IsotropicLoss
    >>> unique_on_support(IsotropicLoss([1.0, 0.0]), np.array([1.0, 0.0]), np.array([0]), 0.1)
    True
    """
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
    changes no constant and adds at most ε to the gradient, so the theorems are applied with g + ε. That would
    stretch a bound round any estimate at all, so past ε = max((g + penalty) / 10, 1e-5) the state is
    ``not_a_minimiser``, and no statement speaks of it.

    Parameters
    ----------
    loss : Loss
        The empirical loss.
    truth : array_like
        The true parameter, θ*.
    estimate : array_like
        The minimiser, θ̂.
    penalty : float
        The weight λ of the ℓ1 penalty.
    separability : Separability or None
        Proved constants to use in place of the loss's own.
    costly : bool
        Work out the constants even where cheap bounds on them already rule out every premise. Either way, a statement
        is left out if deciding it would exceed the budget.

    Returns
    -------
    list of Check
        One for each statement.

    Examples
    --------
    >>> from genvsdisc.theory import IsotropicLoss
    >>> [check.state for check in check_estimate(IsotropicLoss([1.01, 0.01]), [1.0, 0.0], [0.91, 0.0], 0.1)]
    ['held', 'held', 'held']
    """
    centre = parameter(truth, "the truth")
    fitted = parameter(estimate, "the estimate", len(centre))
    if not 0 <= penalty < inf:
        raise InputError(f"the penalty is {penalty}. Give the finite number, 0 or more, that the estimate used.")
    gradient = sup_norm(loss.gradient(centre))
    theorems, support = (PENALISED, loss.support(centre)) if penalty else (PLAIN, loss.support(centre, 0.0))
    observed = sup_norm(fitted - centre)
    strays = np.count_nonzero(fitted) - np.count_nonzero(fitted[support])

    residual = loss.optimality_residual(fitted, penalty)
    allowed = max(RESIDUAL_SHARE * (gradient + penalty), RESIDUAL_FLOOR)
    unsolved = "" if residual <= allowed else f"the optimality residual is above {allowed:.2g}: lower tol"
    scale = sup_norm(centre)

    def state(unmet: str, holds: bool) -> str:
        return "not_a_minimiser" if unsolved else state_of(unmet, holds)

    def outcome(found: Guarantee) -> str:
        return state(found.unmet, not strays and within(observed, found.bound, scale))

    def row(statement: str, found: Guarantee, **constants: Any) -> Check:
        return Check(
            statement,
            outcome(found),
            observed,
            found.bound,
            proved=int(statement != "theorem2"),
            reason=unsolved or found.unmet,
            support_claim=state(found.unmet, not strays) if penalty else "",
            off_support=float(strays) if penalty else nan,
            loss=loss.name,
            loss_penalty=penalty,
            noise=gradient,
            solver_residual=residual,
            **constants,
        )

    affordable = loss.cost(support) <= (COSTLY_BUDGET if costly else CHEAP_BUDGET)
    if not (costly and affordable):
        best_curvature, best_constants = loss.optimistic(centre, support)
        at_best = {
            name: theorem(best_curvature, separability or best_constants, gradient, penalty).unmet or unsolved
            for name, theorem in theorems.items()
        }
        if all(at_best.values()) or not affordable:
            return [row(name, Guarantee(nan, unmet)) for name, unmet in at_best.items() if unmet]

    constants = separability or loss.separability(centre, support)
    if not isinstance(constants, Separability):
        raise InputError(
            f"{type(loss).__name__} has no proved constants. Pass separability=Separability(α, β, γ), or define "
            "separability(truth, support). An attained constant is only a lower bound on 1/β, and certifies nothing."
        )
    curvature, printed = loss.curvature(centre, support), loss.lemma1(centre, support)
    unique = loss.analytic or not curvature.a1 or unique_on_support(loss, centre, support, penalty)

    def guarantee(theorem: Theorem, used: Separability) -> Guarantee:
        exact = theorem(curvature, used, gradient, penalty)
        tilted = exact if unsolved else theorem(curvature, used, gradient + residual, penalty)
        unmet = exact.unmet or ("" if unique else "A3: no unique solution on the support was found")
        return Guarantee(tilted.bound, unmet or (tilted.unmet and "the solver's residual is too large: lower tol"))

    return [
        row(
            name,
            guarantee(theorem, constants),
            kappa=curvature.kappa,
            psi=curvature.psi if penalty and curvature.a1 else nan,
            alpha=float(constants.alpha),
            beta=constants.beta,
            gamma=constants.gamma,
            source=constants.source,
            lemma1_beta=printed.beta if printed else nan,
            lemma1_state=outcome(guarantee(theorem, printed)) if printed else "",
        )
        for name, theorem in theorems.items()
    ]


def soft_threshold(values: Floats, threshold: float) -> Floats:
    """Written apart from the methods' own, since the theory shares no code with what it checks."""
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def check_thresholding(truth: ArrayLike, raw: ArrayLike, threshold: float) -> Check:
    """Check Lemma 4: if e = ‖raw − truth‖∞ ≤ λ, there is no false support, and no error exceeds λ + e.

    The row reports the ℓ2 error and √s (λ + e); the ℓ∞ and ℓ1 claims have to hold as well.

    Parameters
    ----------
    truth : array_like
        The true parameter, θ*.
    raw : array_like
        The estimate before thresholding.
    threshold : float
        λ.

    Returns
    -------
    Check
        For the statement ``lemma4``.

    Examples
    --------
    >>> round(check_thresholding([1.0, 0.0], [1.1, 0.05], 0.2).bound, 3)
    0.3
    """
    centre = parameter(truth, "the truth")
    noisy = parameter(raw, "the raw estimate", len(centre))
    if not 0 <= threshold < inf:
        raise InputError(f"the threshold is {threshold}. Give a finite number, 0 or more.")
    noise, size = sup_norm(noisy - centre), np.count_nonzero(centre)
    errors = np.abs(soft_threshold(noisy, threshold) - centre)
    strays = np.count_nonzero(errors[centre == 0])
    reach, scale, length = threshold + noise, sup_norm(centre), float(np.linalg.norm(errors))
    norms = ((sup_norm(errors), 1.0), (length, sqrt(size)), (float(errors.sum()), float(size)))
    holds = not strays and all(within(error, factor * reach, factor * scale) for error, factor in norms)
    unmet = "" if threshold >= noise else "the threshold is below the noise"
    return Check(
        "lemma4",
        state_of(unmet, holds),
        length,
        sqrt(size) * reach,
        reason=unmet,
        support_claim=state_of(unmet, not strays),
        off_support=float(strays),
        loss_penalty=threshold,
        noise=noise,
    )


def excess_risk_constant(distance: float) -> float:
    """Return the conjectured C = (2Φ(δ) − 1)/(4δ²), for means 2δ apart. A vanishing backward rule attains it.

    Parameters
    ----------
    distance : float
        2δ, the distance between the means.

    Returns
    -------
    float
        C.

    Examples
    --------
    >>> round(excess_risk_constant(2.0), 4)
    0.1707
    """
    if not distance > 0:
        raise InputError(f"the means lie {distance} apart. The excess-risk bound needs them to differ.")
    return erf(distance / (2 * sqrt(2))) / distance**2


def check_excess_risk(means: Floats, rule: LinearRule, excess_error: float) -> Check:
    """excess ≤ C (‖w − w*‖² + (w·m + b)²). Taking the offset at the midpoint m keeps C free of p.

    Parameters
    ----------
    means : ndarray
        The true means of the two isotropic classes, (2, p).
    rule : LinearRule
        The fitted rule.
    excess_error : float
        The rule's 0-1 error less the Bayes error.

    Returns
    -------
    Check
        For the statement ``excess_risk``.

    Examples
    --------
    >>> import numpy as np
    >>> check_excess_risk(np.array([[-1.0], [1.0]]), LinearRule(np.array([1.0]), 0.0), 0.0).state
    'held'
    """
    best = means[1] - means[0]
    constant, gap = excess_risk_constant(sqrt(best @ best)), rule.weights - best
    offset = float(rule.weights @ (means[0] + means[1]) / 2 + rule.intercept)
    bound = constant * (float(gap @ gap) + offset**2)
    state = state_of("", within(excess_error, bound))
    return Check("excess_risk", state, excess_error, bound, proved=0, excess_constant=constant, source="conjectured")
