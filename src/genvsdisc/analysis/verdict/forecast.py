"""What more rows would give: a forecast of the learning curve beyond the table.

A small table's own curve is too noisy to extend. The forecast goes by the optimism of the training AUC instead, of
which more rows turn a part into true gain (Cortes et al. 1993). Where the AUC is uncertain, it also leans towards what
other tables reached. Other metrics follow the AUC as they would if the scores were normal in each class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtr, ndtri

from genvsdisc.analysis.verdict.record import Estimate, Forecast, RowsToTarget
from genvsdisc.core.arrays import Floats

# `python -m benchmarks.tables pilots` fits these on its development tables, and judges them on the others.
# Endless rows would gain this share of the optimism, and of the way from a wholly uncertain AUC to the usual one.
OF_OPTIMISM, OF_WAY, USUAL_AUC = 0.1, 0.49, 0.83
_MOST_OPTIMISM, _LITTLE_OPTIMISM = 0.3, 0.03
# An AUC whose interval is this wide counts as wholly uncertain.
_WIDEST = 0.3
# A target that takes more than this many times the rows is out of reach.
MOST_GROWTH = 16
_LITTLE_GAIN = 0.01
_NORMAL_SCORES = ndtri((np.arange(400) + 0.5) / 400)
# By training size: the atlas's tables, and the median and the ninth decile of the absolute gap between each approach's
# best estimator. atlas/analyse.py computes them, and judges them on other tables.
USUAL_GAPS: dict[str, dict[int, tuple[int, float, float]]] = {
    "error": {
        20: (47, 0.014, 0.03),
        40: (47, 0.008, 0.029),
        80: (47, 0.007, 0.019),
        160: (45, 0.004, 0.013),
        320: (34, 0.003, 0.012),
        640: (28, 0.002, 0.013),
    },
    "auc": {
        20: (47, 0.007, 0.024),
        40: (47, 0.005, 0.02),
        80: (47, 0.005, 0.014),
        160: (45, 0.004, 0.011),
        320: (34, 0.003, 0.014),
        640: (28, 0.003, 0.018),
    },
}


@dataclass(frozen=True)
class LearningCurve:
    """A model's present scores, from which its curve is continued.

    Attributes
    ----------
    optimism : the mean AUC of its fits on their training rows, less that on their held-out rows.
    prior, threshold : the positive class's share, and the probability from which a row is called positive.
    """

    rows: int
    scores: dict[str, Estimate]
    optimism: float
    prior: float = 0.5
    threshold: float = 0.5

    @property
    def predictors(self) -> tuple[float, float, float]:
        """The AUC, its optimism, and its uncertainty from 0 to 1."""
        auc, low, high = np.array(list(self.scores["auc"].values()), float)
        return auc, float(np.clip(self.optimism, 0, _MOST_OPTIMISM)), min((high - low) / _WIDEST, 1) ** 2

    def at(self, metric: str, growth: float) -> Estimate:
        """Return the score with ``growth`` times the rows. Its interval is the present one, moved by the gain.

        The worse end takes no credit from other tables, since this one may hold no signal.
        """
        auc, optimism, uncertainty = self.predictors
        whole = max(OF_OPTIMISM * optimism + OF_WAY * uncertainty * (USUAL_AUC - auc), 0)
        limits = np.array([whole, min(whole, OF_OPTIMISM * optimism), max(whole, OF_OPTIMISM * optimism)])
        gains, now = np.minimum(limits * (1 - 1 / growth), 1 - auc), np.array(list(self.scores[metric].values()), float)
        if metric == "auc":
            moved = np.minimum(now + gains, 1)
        else:
            ratios = [self._binormal(metric, auc + gain) / self._binormal(metric, auc) for gain in gains[[0, 2, 1]]]
            moved = now * np.minimum(ratios, 1)
        return Estimate(estimate=float(moved[0]), low=float(moved[1]), high=float(moved[2]))

    def levelled_off(self, metric: str) -> bool:
        """Return whether the fits hardly overfit, and four times the rows are forecast to gain little."""
        gain = (self.at(metric, 4)["estimate"] or 0) - (self.scores[metric]["estimate"] or 0)
        # Near an AUC of 1, a slight optimism can be all that is left to gain, which is much of the error.
        most = _LITTLE_OPTIMISM if metric == "auc" else min(_LITTLE_OPTIMISM, (1 - self.predictors[0]) / 5)
        return metric in ("auc", "error") and bool(self.optimism < most and abs(gain) < _LITTLE_GAIN)

    def forecast(self, metric: str) -> list[Forecast]:
        return [Forecast(rows=growth * self.rows, **self.at(metric, growth)) for growth in (2, 4)]

    def rows_to(self, metric: str, target: float) -> RowsToTarget:
        """Return the rows from which the estimate, the better end and the worse end each reach the target."""
        sign = -1 if metric == "auc" else 1
        growths: Floats = np.geomspace(1, MOST_GROWTH, 81)
        scores = [self.scores[metric], *(self.at(metric, growth) for growth in growths[1:])]
        reached = sign * np.array([list(own.values()) for own in scores], float) <= sign * target + 1e-12
        estimate, *ends = (self._rounded(growths[own][0]) if own.any() else None for own in reached.T)
        low, high = ends[::sign]
        return RowsToTarget(target=target, estimate=estimate, low=low, high=high)

    def _rounded(self, growth: float) -> int:
        return self.rows if growth == 1 else max(int(float(f"{growth * self.rows:.2g}")), self.rows + 1)

    def _binormal(self, metric: str, auc: float) -> float:
        """Return the loss of calibrated scores that are normal in each class, with one variance and this AUC."""
        distance, odds = np.sqrt(2) * ndtri(np.clip(auc, 0.501, 1 - 1e-6)), logit(self.prior)
        # How far each class's log-odds lie on its own side of zero, on average.
        signs = np.array([-1, 1])
        margins, shares = distance**2 / 2 + signs * odds, np.array([1 - self.prior, self.prior])
        if metric == "log_loss":
            return float(shares @ np.logaddexp(0, distance * _NORMAL_SCORES - margins[:, None]).mean(axis=1))
        errors = ndtr((signs * logit(self.threshold) - margins) / distance)
        return float(shares @ errors if metric == "error" else errors.mean()) + 1e-12
