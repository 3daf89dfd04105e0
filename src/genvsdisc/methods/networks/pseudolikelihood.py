"""The generative estimator for binary networks: fit an Ising model to each class, then threshold the difference.

The likelihood is intractable, so each node gets a lasso logistic regression on the rest (Ravikumar, Wainwright and
Lafferty 2010): the log-odds of x_j = +1 are 2(h_j + Σ_k θ_jk x_k).
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import class_means, require_rows
from genvsdisc.methods.moments.soft_threshold import soft_threshold
from genvsdisc.methods.networks.covariances import scatter
from genvsdisc.methods.networks.joint_tuning import TUNED, class_penalty_form
from genvsdisc.methods.quadratic_rules import centred_rule
from genvsdisc.methods.tuning.penalty_forms import parse_penalty
from genvsdisc.methods.tuning.search import tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.logistic.solver import logistic_path

# In the folds, the residual allowed as a share of the smallest class penalty.
_FOLD_TOLERANCE = 0.02
_MESSAGES = {
    "ok": "",
    "not_converged": "a node's KKT residual stopped above tol. Raise class_penalty or tol.",
    "separated": "the other nodes predict one without error, so its couplings are infinite. Raise class_penalty.",
}


def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    class_penalty: float | Literal["auto", "rate", "joint"] | dict[Literal["rate"], float] = "auto",
    assume_centered: bool = False,
    tol: float = 1e-6,
) -> Fit:
    """D = ST(θ̂₀ − θ̂₁), where ``penalty`` is the threshold, for features that are all ±1 or all 0 and 1.

    Parameters
    ----------
    class_penalty : the regressions' penalty. A number (0 is maximum pseudolikelihood); ``{rate: c}``, c·√(log p / n);
        ``rate``, ½·√(log p / n); or ``joint``, tuned with the threshold for the difference.
        ``auto`` is ``joint`` for a tuned threshold, 0 for a threshold of 0, and else ``rate``.
    assume_centered : take every field h to be zero, so that both values of a feature are equally common.
    tol : the largest KKT residual accepted.
    """
    check_options(class_penalty=class_penalty, tol=tol)
    if penalty.form == "plugin" or class_penalty == "likelihood":
        raise InputError("the pseudolikelihood has no plug-in penalty, and no class_penalty likelihood. Use cv.")
    unit, form = _spin_unit(sample), class_penalty_form(class_penalty, penalty)
    if isinstance(form, str):
        rate = 0.5 * np.sqrt(np.log(sample.p) / sample.n)
        sparsities = (rate * 2.0 ** np.arange(1, -6, -1)).tolist() if form == "joint" else [float(rate)]
    else:
        sparsities = [parse_penalty(form).resolved(sample.p, sample.n).value]
    whole = _Networks.of(sample, unit, sparsities, assume_centered, tol)
    if penalty.form not in TUNED and form != "joint":
        return whole.fit(0, penalty.value)
    grid = [(index, penalty.value) for index in range(len(sparsities))]
    if penalty.form in TUNED:
        shares = np.linspace(1, 0, 25 if penalty.form == "oracle" else 13) ** 2
        grid = [(index, np.abs(gap).max() * share) for index, gap in enumerate(whole.gaps) for share in shares]

    def path(_: Sample, candidates: list[tuple[int, float]]) -> list[Fit]:
        return [whole.fit(*candidate) for candidate in candidates]

    def fold_path(train: Sample, candidates: list[tuple[int, float]]) -> list[Fit]:
        part = _Networks.of(train, unit, sparsities, assume_centered, max(tol, _FOLD_TOLERANCE * sparsities[-1]))
        return [part.fit(*candidate) for candidate in candidates]

    tuning = penalty if penalty.form in TUNED else replace(penalty, form="cv")
    return tune(sample, tuning, grid, path, fold_path=fold_path, rescale=1.0)


def _spin_unit(sample: Sample) -> float:
    """Half the distance between the two values."""
    require_rows(sample)
    if sample.classes != 2 or sample.p < 2:
        raise InputError(
            f"a network difference needs two classes and two features, not {sample.classes} and {sample.p}."
        )
    for unit in (1.0, 0.5):
        if (np.abs(sample.X - (1 - unit)) == unit).all():
            return unit
    raise InputError("the pseudolikelihood needs features that are all ±1, or all 0 and 1. Use thresholded_precisions.")


@dataclass(frozen=True)
class _Networks:
    """Both classes' fits at each class penalty, on spins that are measured from ``centre``.

    Attributes
    ----------
    couplings : θ, (penalties, 2, p, p), each the mean of its two regressions.
    fields : (penalties, 2, p).
    mean, square : the two classes' average first and second moments.
    """

    sparsities: list[float]
    couplings: Floats
    fields: Floats
    kkt: Floats
    status: list[str]
    centre: Floats
    unit: float
    mean: Floats
    square: Floats
    prior_log_odds: float

    @classmethod
    def of(cls, sample: Sample, unit: float, sparsities: list[float], centred: bool, tol: float) -> "_Networks":
        spins, p, count = replace(sample, X=(sample.X - (1 - unit)) / unit), sample.p, len(sparsities)
        centre = np.zeros(p) if centred else class_means(spins).mean(axis=0)
        coefs, fields, kkt = np.zeros((count, 2, p, p)), np.zeros((count, 2, p)), np.zeros(count)
        status = ["ok"] * count
        for label in (0, 1):
            rows = spins.subset(spins.y == label)
            for node, y in enumerate(rows.X.T):
                if not np.ptp(y):
                    # A constant node has no edges, and the field of one more row on each side.
                    fields[:, label, node] = (not centred) * y[0] * np.log1p(sample.counts[label]) / 2
                    continue
                rest = np.arange(p) != node
                path = logistic_path(
                    rows.X[:, rest], y, sparsities, tol, weights=rows.weights, fit_intercept=not centred
                )
                coefs[:, label, node, rest] = path.coefs
                fields[:, label, node] = (path.intercepts + path.coefs @ centre[rest]) / 2
                kkt = np.maximum(kkt, path.kkt)
                status = [old if new == "ok" else new for old, new in zip(status, path.status, strict=True)]
        square = sum(scatter(spins, label, centre) / sample.counts[label] for label in (0, 1)) / 2
        mean, odds = class_means(spins).mean(axis=0) - centre, float(np.log(sample.counts[1] / sample.counts[0]))
        couplings = (coefs + coefs.swapaxes(2, 3)) / 4
        return cls(sparsities, couplings, fields, kkt, status, centre, unit, mean, np.asarray(square), odds)

    @property
    def gaps(self) -> Floats:
        return self.couplings[:, 0] - self.couplings[:, 1]

    def fit(self, index: int, threshold: float) -> Fit:
        difference = soft_threshold(self.couplings[index, 0] - self.couplings[index, 1], threshold)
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
