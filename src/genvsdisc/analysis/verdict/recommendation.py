"""The final models of a table study: their calibration and scores, and the choice of the one that is handed over."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from genvsdisc.analysis.verdict.calibration import Calibration, OperatingPoint, Predictions, calibrate
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.predictions import HeldOut
from genvsdisc.analysis.verdict.record import BALANCED, Estimate, Recommended, TestScores
from genvsdisc.analysis.verdict.scores import score
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.table import Table


@dataclass(frozen=True)
class Candidate:
    """An estimator that is calibrated, and scored as ``predict`` would apply it.

    Attributes
    ----------
    calibration : that of its fit to all rows; None if that fit gave no rule.
    """

    calibration: Calibration | None
    held_out: Predictions
    scores: dict[str, Estimate]


@dataclass(frozen=True)
class FinalModels:
    """``why_not`` says for each estimator why ``predict`` cannot apply it, or holds None if it can."""

    point: OperatingPoint
    candidates: dict[str, Candidate]
    why_not: dict[str, str | None]

    def choose(self, contests: Contests) -> list[str]:
        """The estimators within one standard error of the best that ``predict`` can apply, the one to use first.

        Among these the lowest calibrated log-loss decides. A fit to all rows that has kept no feature is a last resort.
        """
        usable = {label: own for label, own in self.candidates.items() if self.why_not[label] is None}
        varying = [label for label, own in usable.items() if own.calibration and own.calibration.slope]
        ranked = contests.ranked(varying or list(usable))
        tests = {label: contests.test(label, ranked[0]) for label in ranked}
        tied = [label for label, test in tests.items() if abs(test.mean[-1]) <= np.nan_to_num(test.se[-1])]
        return sorted(tied, key=lambda label: usable[label].scores["log_loss"]["estimate"] or 0.0)

    def recommend(self, contests: Contests, class_names: list[str]) -> Recommended | None:
        """The first choice, if the interval of its AUC shows that it beats guessing."""
        if not (choices := self.choose(contests)):
            return None
        own, point = self.candidates[choices[0]], self.point
        if not (own.calibration and own.calibration.slope and (own.scores["auc"]["low"] or 0) > 0.5):
            return None
        return Recommended(
            estimator=choices[0],
            positive=class_names[point.positive],
            threshold=point.threshold,
            prevalence=point.prevalence,
            ties=choices[1:],
            **own.scores,  # type: ignore[typeddict-item]
        )

    def test_scores(self, label: str, decision: Floats, test: Table) -> TestScores:
        """The scores of a final model whose rule gave these decisions on a test set."""
        calibration, rows = self.candidates[label].calibration, np.arange(len(test.y))
        assert calibration is not None
        logits = self.point.or_shares(calibration.logits(decision), test.blank)
        found = score(Predictions(logits, rows, np.ones(len(rows))), test, self.point, test_set=True)
        return TestScores(
            **{name: own["estimate"] for name, own in found.items()},  # type: ignore[typeddict-item]
            rows=len(rows),
            errors=int((self.point.classes(logits) != test.y).sum()),
            intervals={name: None if own["low"] is None else [own["low"], own["high"]] for name, own in found.items()},
        )


def operating_point(
    table: Table, positive: int, metric: str, prevalence: float | None = None, threshold: float | None = None
) -> OperatingPoint:
    return OperatingPoint(positive, np.bincount(table.y) / len(table.y), metric in BALANCED, prevalence, threshold)


def final_models(
    table: Table,
    point: OperatingPoint,
    held_out: Mapping[str, Iterable[HeldOut]],
    moments: Mapping[str, tuple[Floats, float]],
    why_not: Mapping[str, str | None],
) -> FinalModels:
    """Calibrate and score each estimator from its predictions at the largest size.

    ``moments`` has the centre and spread of the scores that each fit to all rows gave to those rows.
    """
    candidates, reasons = {}, dict(why_not)
    for label, predictions in held_out.items():
        if not (splits := list(predictions)):
            reasons[label] = reasons[label] or "None of its fits at the largest size gave a rule to calibrate it with."
            continue
        calibration, pooled = calibrate(splits, table.y)
        final = calibration.for_fit(*moments[label]) if label in moments else None
        candidates[label] = Candidate(final, pooled, score(pooled, table, point))
    return FinalModels(point, candidates, reasons)
