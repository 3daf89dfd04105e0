"""The generative estimator for binary networks: fit an Ising model to each class, then threshold the difference.

The likelihood is intractable, so each node gets a lasso logistic regression on the rest (Ravikumar, Wainwright and
Lafferty 2010): the log-odds of x_j = +1 are 2(h_j + Σ_k θ_jk x_k).
"""

from dataclasses import replace
from itertools import starmap

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty, parse_penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import (
    Tolerance,
    Traits,
    method,
)
from genvsdisc.methods.moments import class_means, soft_threshold
from genvsdisc.methods.networks import ClassPenalty, class_penalty_form, scatter
from genvsdisc.methods.tuning import tune
from genvsdisc.rules import centred_rule
from genvsdisc.settings.errors import InputError

# In the folds, the residual allowed as a share of the smallest class penalty.
_FOLD_TOLERANCE = 0.02
_NO_LIKELIHOOD = "the pseudolikelihood has no class_penalty likelihood. Use rate or joint."
_MESSAGES = {
    "ok": "",
    "not_converged": "a node's KKT residual stopped above tol. Raise class_penalty or tol.",
    "separated": "the other nodes predict one without error, so its couplings are infinite. Raise class_penalty.",
}


@method(
    label="pseudolikelihood",
    meaning="It fits an Ising model to each class, node by node, and keeps only the large differences.",
    citation="Ravikumar et al. 2010",
    approach="generative",
    kind=Traits("quadratic", "Bernoulli", raw=True, correlation=True, sparse=True),
    two_classes=True,
    conflict=lambda options: _NO_LIKELIHOOD if options["class_penalty"] == "likelihood" else None,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: ClassPenalty = "auto",
    assume_centered: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Estimate D = ST(θ̂₀ − θ̂₁), where ``penalty`` is the threshold, for features that are all ±1 or all 0 and 1.

    Parameters
    ----------
    class_penalty : the regressions' penalty. A number (0 is maximum pseudolikelihood); ``{rate: c}``, c·√(log p / n);
        ``rate``, ½·√(log p / n); or ``joint``, tuned with the threshold for the difference.
        ``auto`` is ``joint`` for a tuned threshold, 0 for a threshold of 0, and else ``rate``.
    assume_centered : take every field h to be zero, so that both values of a feature are equally common.
    tol : the largest KKT residual accepted.
    """
    unit, form = _spin_unit(sample), class_penalty_form(class_penalty, penalty)
    sparsity = parse_penalty({"rate": 0.5} if isinstance(form, str) else form).resolved(sample.p, sample.n).value
    sparsities = (sparsity * 2.0 ** np.arange(1, -6, -1)).tolist() if form == "joint" else [sparsity]
    whole = _Networks(sample, unit, sparsities, assume_centered, tol)
    if not penalty.tuned and form != "joint":
        return whole.fit(0, penalty.value)
    grid = [(index, penalty.value) for index in range(len(sparsities))]
    if penalty.tuned:
        shares = np.linspace(1, 0, 25 if penalty.form == "oracle" else 13) ** 2
        grid = [(index, np.abs(gap).max() * share) for index, gap in enumerate(whole.gaps) for share in shares]

    def path(rows: Sample, candidates: list[tuple[int, float]]) -> list[Fit]:
        loose = max(tol, _FOLD_TOLERANCE * sparsities[-1])
        networks = whole if rows is sample else _Networks(rows, unit, sparsities, assume_centered, loose)
        return list(starmap(networks.fit, candidates))

    return tune(sample, penalty, grid, path, rescale=1.0)


def _spin_unit(sample: Sample) -> float:
    """Return half the distance between the two values."""
    if sample.p < 2:
        raise InputError("a network needs at least two features.")
    for unit in (1.0, 0.5):
        if (np.abs(sample.X - (1 - unit)) == unit).all():
            return unit
    raise InputError("the pseudolikelihood needs features that are all ±1, or all 0 and 1. Use thresholded_precisions.")


class _Networks:
    """Both classes' fits at each class penalty, on spins that are measured from ``centre``.

    Attributes
    ----------
    couplings : θ, (penalties, 2, p, p), each the mean of its two regressions. ``gaps`` are θ₀ − θ₁.
    fields : (penalties, 2, p).
    mean, square : the two classes' average first and second moments.
    """

    def __init__(self, sample: Sample, unit: float, sparsities: list[float], centred: bool, tol: float) -> None:
        from genvsdisc.solvers.logistic.solver import logistic_path

        spins, p, count = replace(sample, X=(sample.X - (1 - unit)) / unit), sample.p, len(sparsities)
        midpoint = class_means(spins).mean(axis=0)
        self.sparsities, self.unit, self.centre = sparsities, unit, np.zeros(p) if centred else midpoint
        coefs, self.fields = np.zeros((count, 2, p, p)), np.zeros((count, 2, p))
        self.kkt, self.status = np.zeros(count), ["ok"] * count
        for label in (0, 1):
            rows = spins.subset(spins.y == label)
            for node, y in enumerate(rows.X.T):
                if not np.ptp(y):
                    # A constant node has no edges, and the field of one more row on each side.
                    self.fields[:, label, node] = 0.0 if centred else y[0] * np.log1p(sample.counts[label]) / 2
                    continue
                rest = np.arange(p) != node
                path = logistic_path(
                    rows.X[:, rest], y, sparsities, tol, weights=rows.weights, fit_intercept=not centred
                )
                coefs[:, label, node, rest] = path.coefs
                self.fields[:, label, node] = (path.intercepts + path.coefs @ self.centre[rest]) / 2
                self.kkt = np.maximum(self.kkt, path.kkt)
                self.status = [old if new == "ok" else new for old, new in zip(self.status, path.status, strict=True)]
        self.square = sum(scatter(spins, label, self.centre) / sample.counts[label] for label in (0, 1)) / 2
        self.mean, self.prior_log_odds = midpoint - self.centre, np.log(sample.counts[1] / sample.counts[0])
        self.couplings = (coefs + coefs.mT) / 4
        self.gaps = self.couplings[:, 0] - self.couplings[:, 1]

    def fit(self, index: int, threshold: float) -> Fit:
        difference = soft_threshold(self.gaps[index], threshold)
        slope, unit, status = self.fields[index, 1] - self.fields[index, 0], self.unit, self.status[index]
        # log(Z₁/Z₀) is the score's mean integrated from one class to the other, here by the trapezoid rule.
        height = self.prior_log_odds - slope @ self.mean + np.vdot(difference, self.square) / 2
        rule = centred_rule(difference / unit**2, height, slope / unit, self.centre * unit + (1 - unit))
        details: dict[str, float | Floats] = {
            "couplings": self.couplings[index],
            "class_penalty": self.sparsities[index],
            "kkt": float(self.kkt[index]),
        }
        return Fit(rule, rule.matrix, float(threshold), status, _MESSAGES[status], details)
