"""Which approach suits a table, if the table can tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from genvsdisc.analysis.curves import RowNoise, Scenario, moments, split_scenarios
from genvsdisc.analysis.paired import mean_test
from genvsdisc.analysis.verdict import evidence
from genvsdisc.analysis.verdict.cautions import cautions
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.projection import rows_to_settle
from genvsdisc.analysis.verdict.reasons import reasons
from genvsdisc.analysis.verdict.recommendation import FinalModels
from genvsdisc.analysis.verdict.record import APPROACHES, LEVEL, Approach, EstimatorSummary, Lead, Pair, Verdict
from genvsdisc.analysis.verdict.reference import reference
from genvsdisc.analysis.verdict.sentences import sentence
from genvsdisc.core.metrics import DEFAULT_MARGIN, Metric, metrics_of
from genvsdisc.methods.declaration import Traits
from genvsdisc.tables.table import Table

_RULES = ("linear", "quadratic")


def verdict(
    metrics: pd.DataFrame,
    approaches: Mapping[str, str | None],
    table: Table,
    *,
    metric: str = "error",
    margin: float = DEFAULT_MARGIN,
    traits: Mapping[str, Traits] | None = None,
    row_noise: RowNoise | None = None,
    models: FinalModels | None = None,
    trees: Sequence[Mapping[str, Any]] = (),
    definitions: Mapping[str, Metric] | None = None,
) -> Verdict:
    """The content of verdict.json.

    The winner rests on one test, planned ahead: of ``metric``, at the largest training size. An approach wins if one
    of its estimators beats every estimator of the other, and also beats guessing. The smaller sizes share a level of
    their own, and each kind of rule has one.

    Parameters
    ----------
    approaches : by label, in the order of the estimators in ``row_noise``.
    traits : of the estimators whose kind of rule is known.
    models : the calibrated final fits, of which one may be recommended.
    trees : the metrics of the boosted trees on the first splits, if they were fitted.
    definitions : the study's metrics, if it has added any.
    """
    traits, labels = traits or {}, list(approaches)
    points = metrics.assign(scenario=0, n=metrics["train_size"])
    definitions = definitions or {own.name: own for own in metrics_of("table")}
    deciding = [name for name, own in definitions.items() if own.can_decide]
    (scenario,) = split_scenarios(points, [], labels, deciding, row_noise, definitions)
    contests = Contests(scenario, metric)
    judge = _Judge(contests, approaches, len(table.class_names), margin)
    smaller = range(len(scenario.sizes) - 1)
    final = judge.lead(labels)
    leads = [*(judge.lead(labels, at, LEVEL / len(smaller)) for at in smaller), final]
    pairs = {rule: judge.lead([label for label in traits if traits[label].rule == rule]) for rule in _RULES}
    found = Verdict(
        winner=final["winner"] if final else None,
        sentence="",
        warnings=list(cautions(metrics, contests, approaches, traits, table)),
        metric=metric,
        better=contests.metric.better,
        margin=margin,
        equivalent=bool(final and final["equivalent"]),
        best=next(iter(contests.ranked(labels)), None),
        recommended=None,
        reference=None,
        pairs=[Pair(rule=rule, **lead) for rule, lead in pairs.items() if lead],
        leads=[lead for lead in leads if lead],
        reasons=[],
        rows_to_settle=None,
        estimators={label: _summary(scenario, label, approaches[label], traits, models) for label in labels},
        threshold=None,
        differences=[],
        networks_differ=None,
        samples=len(table.y),
        features=len(table.feature_names),
        classes=table.class_counts,
        train_size=int(scenario.sizes[-1]),
        splits=scenario.values[metric].shape[-1],
        level=LEVEL,
        majority_error=1 - max(table.class_counts.values()) / len(table.y),
        deciding=None,
        crossing=None,
        evidence=evidence.evidence(scenario, *judge.sides(labels)),
        test=None,
        final_fits=models.why_not if models else dict.fromkeys(labels),
    )
    if final:
        _add_deciding(found, final, judge)
    if models:
        found["threshold"] = {
            "positive": table.class_names[models.point.positive],
            "probability": models.point.threshold,
        }
        found["recommended"] = models.recommend(contests, table.class_names)
    if trees:
        found["reference"] = reference(trees, scenario, metric, found["best"])
    if not final or found["recommended"] or any(found["beats_guessing"].values()):
        found["reasons"] = list(reasons(contests, approaches, traits))
    found["sentence"] = sentence(found)
    return found


@dataclass(frozen=True)
class _Judge:
    contests: Contests
    approaches: Mapping[str, str | None]
    classes: int
    margin: float

    def sides(self, labels: Sequence[str]) -> tuple[list[str], list[str]]:
        generative, discriminative = ([x for x in labels if self.approaches[x] == side] for side in APPROACHES)
        return generative, discriminative

    def lead(self, labels: Sequence[str], at: int = -1, alpha: float = LEVEL) -> Lead | None:
        """The contest between the approaches among these estimators; None if one of them has no fit."""
        sides = self.sides(labels)
        if (gap := self.contests.gap(*sides, at, alpha)) is None:
            return None
        winner: Approach | None = None
        if gap.leader is not None and self.beats_guessing((gap.first, gap.second)[gap.leader], at):
            winner = APPROACHES[gap.leader]
        return Lead(
            train_size=int(self.contests.scenario.sizes[at]),
            winner=winner,
            generative=gap.first,
            discriminative=gap.second,
            difference=self.contests.metric.sign * gap.difference,
            interval=self.contests.in_units(gap),
            equivalent=self.contests.equivalent(*sides, self.margin, at, alpha),
        )

    def beats_guessing(self, label: str, at: int = -1, alpha: float = LEVEL) -> bool:
        """Where labels are noise, always naming the larger class beats an overfitted rule; that is no reason to win.

        A metric of the classes that are named is held to the balanced error of guessing, and any other to its AUC.
        """
        if self.contests.metric.name in ("error", "balanced_error"):
            _, high = mean_test(self.contests.scenario, "balanced_error", label).interval(alpha)
            return bool(high[at] < 1 - 1 / self.classes)
        low, _ = mean_test(self.contests.scenario, "auc", label).interval(alpha)
        return bool(low[at] > 0.5)


def _add_deciding(found: Verdict, final: Lead, judge: _Judge) -> None:
    """What concerns the two estimators that speak for the approaches."""
    pair = final["generative"], final["discriminative"]
    *_, found["deciding"] = (x for x in found["evidence"] if (x["generative"], x["discriminative"]) == pair)
    found["crossing"] = evidence.crossing(judge.contests, *pair)
    # The best of many guessers looks informed too often, unless they share the level, which is here one-sided.
    shared = min(LEVEL, 2 * LEVEL / len(judge.approaches))
    found["beats_guessing"] = {
        side: side == final["winner"] or judge.beats_guessing(final[side], alpha=shared) for side in APPROACHES
    }
    if any(found["beats_guessing"].values()) and not final["winner"] and not final["equivalent"]:
        sides = judge.sides(list(judge.approaches))
        found["rows_to_settle"] = rows_to_settle(judge.contests, *sides, found["samples"], judge.margin)


def _summary(
    scenario: Scenario, label: str, approach: str | None, traits: Mapping[str, Traits], models: FinalModels | None
) -> EstimatorSummary:
    own, index = traits.get(label), scenario.estimators.index(label)
    described = {"approach": approach, "rule": own.rule if own else None, "family": own.family if own else None}
    means = {name: evidence.known(moments(values[index])[0][-1]) for name, values in scenario.values.items()}
    scores = models.candidates[label].scores if models and label in models.candidates else {}
    calibrated = {name: score["estimate"] for name, score in scores.items()}
    rates = {name: calibrated.get(name) for name in ("sensitivity", "specificity")}
    return described | means | rates | {"calibrated": calibrated}
