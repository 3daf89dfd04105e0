"""KLIEP: min log mean₀[exp(w·φ)] − mean₁[w·φ] + penalty·‖w‖₁, by proximal Newton steps on a working set."""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.lasso import kkt_violations, solve_on, working_set
from genvsdisc.solvers.logistic.features import Features

MOST_STEPS = 300


@dataclass(frozen=True)
class Ratio:
    """log(p₁/p₀) = coef·φ − log_mean. The status is ``ok`` or ``not_converged``."""

    coef: Floats
    log_mean: float
    kkt: float
    status: str


def ratio_path(
    reference: Features, shares: Floats, target: Floats, penalties: Floats, tol: float, max_iter: int = MOST_STEPS
) -> tuple[list[Ratio], float]:
    """Return the solutions at falling penalties, and the penalty under which there is provably no minimum, or 0.

    ``reference`` holds class 0, whose rows have these ``shares``, and ``target`` is mean₁[φ].
    """
    coef, scores = np.zeros(len(target)), np.zeros(len(shares))
    path: list[Ratio] = []
    log_mean, tilted = 0.0, shares
    for penalty in penalties:
        for steps in range(max_iter + 1):
            gradient = reference.correlate(tilted[None])[0] - target
            violations = kkt_violations(gradient, coef, penalty)
            if violations.max() <= tol or steps == max_iter:
                break
            chosen = working_set(coef, np.where(violations > tol, violations, 0.0))
            columns, start = reference.form(chosen).T - target[chosen], coef[chosen]
            step = _newton_step(columns, tilted, start, penalty, max(1e-2 * violations.max(), 0.3 * tol))
            change, size = columns @ step, np.abs(start).sum()
            promised = gradient[chosen] @ step + penalty * (np.abs(start + step).sum() - size)
            for length in 0.5 ** np.arange(60):
                trial = _tilt(scores + length * change, shares)
                fall = trial[0] - log_mean + penalty * (np.abs(start + length * step).sum() - size)
                if fall <= 0.1 * length * promised + 1e-14 * (1 + abs(log_mean)):
                    break
            coef[chosen] = start + length * step
            scores = columns @ coef[chosen]
            log_mean, tilted = _tilt(scores, shares)
            # Along a w that puts class 1's mean this far beyond every row of class 0, the objective falls for ever.
            if coef.any() and (limit := -scores.max() / np.abs(coef).sum()) > penalty:
                return path, float(limit)
        kkt = float(violations.max())
        path.append(Ratio(coef.copy(), log_mean + float(coef @ target), kkt, "ok" if kkt <= tol else "not_converged"))
    return path, 0.0


def _tilt(scores: Floats, shares: Floats) -> tuple[float, Floats]:
    """log mean[exp(scores)], and the rows' shares under the tilted law."""
    odds = shares * np.exp(scores - scores.max())
    return float(np.log(odds.sum()) + scores.max()), odds / odds.sum()


def _newton_step(columns: Floats, tilted: Floats, start: Floats, penalty: float, tol: float) -> Floats:
    """The Hessian is the tilted covariance. A little is added to it, as a feature may be constant under the tilt."""
    gradient = tilted @ columns
    spread = (columns - gradient) * np.sqrt(tilted)[:, None]
    hessian = spread.T @ spread + np.diag(1e-8 * (columns**2).mean(axis=0))
    return solve_on(hessian, gradient, np.full(len(start), penalty), start, tol) - start
