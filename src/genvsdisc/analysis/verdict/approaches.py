"""The verdict on a table: which approach suits it, if the table can tell."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from genvsdisc.analysis.curves import Scenario, mean_of, mean_test, moments, split_scenarios
from genvsdisc.analysis.estimator_info import EstimatorInfo, semi_supervised_pairs
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.verdict.cautions import cautions
from genvsdisc.analysis.verdict.contests import Contests, reasons
from genvsdisc.analysis.verdict.recommendation import FinalModels
from genvsdisc.analysis.verdict.record import (
    APPROACHES,
    LEVEL,
    Crossing,
    Lead,
    Pair,
    Reference,
    ReferenceComparison,
    RowsToTarget,
    Threshold,
    Unlabelled,
    Verdict,
    known,
)
from genvsdisc.analysis.verdict.sentences import sentence
from genvsdisc.core.metrics import DEFAULT_MARGIN, FORECAST_METRICS, deciding_metrics
from genvsdisc.tables.table import Table


def verdict(
    results: StudyResults, table: Table, models: FinalModels | None = None, trees: Sequence[Mapping[str, Any]] = ()
) -> Verdict:
    """Return the content of verdict.json.

    The winner rests on one test, planned ahead: of the study's metric, at the largest training size. An approach wins
    if one of its estimators beats every estimator of the other, and also beats guessing. The smaller sizes share a
    level of their own, and each kind of rule has one.

    Parameters
    ----------
    models : the calibrated final fits, of which one may be recommended.
    trees : the metrics of the boosted trees on the first splits, if they were fitted.
    """
    infos, labels = results.estimators, [info.label for info in results.estimators]
    deciding = [name for name, own in results.definitions.items() if own.can_decide]
    points = results.metrics.assign(scenario=0)
    (scenario,) = split_scenarios(points, [], labels, deciding, [results.row_noise], results.definitions)
    contests, margin = Contests(scenario, results.metric), DEFAULT_MARGIN if results.margin is None else results.margin
    lead = partial(_lead, contests, len(table.class_names), margin)
    smaller, final = range(len(scenario.sizes) - 1), lead(infos)
    leads = [*(lead(infos, at, LEVEL / len(smaller)) for at in smaller), final]
    pairs = {rule: lead([info for info in infos if info.rule == rule]) for rule in ("linear", "quadratic")}
    best = next(iter(contests.ranked(labels)), None)
    found = Verdict(
        winner=final["winner"] if final else None,
        sentence="",
        warnings=list(cautions(results, contests, table)),
        metric=results.metric,
        better=contests.metric.better,
        margin=margin,
        equivalent=bool(final and final["equivalent"]),
        best=best,
        recommended=models.recommend(contests, table.class_names) if models else None,
        reference=_reference(trees, contests, best) if trees else None,
        unlabelled=_unlabelled(
            contests, infos, results.params.get("unlabelled", 0) + len(table.unlabelled.y if table.unlabelled else ())
        ),
        forecast=[],
        levelled_off=False,
        rows_to_target=None,
        pairs=[Pair(rule=rule, **own) for rule, own in pairs.items() if own],
        leads=list(filter(None, leads)),
        reasons=[],
        rows_to_settle=None,
        estimators={info.label: _summary(scenario, info, models) for info in infos},
        threshold=None,
        differences=[],
        networks_differ=None,
        samples=len(table.y),
        features=len(table.feature_names),
        classes=table.class_counts,
        train_size=int(scenario.sizes[-1]),
        splits=scenario.values[results.metric].shape[-1],
        level=LEVEL,
        majority_error=1 - max(table.class_counts.values()) / len(table.y),
        deciding=None,
        crossing=None,
        test=None,
        final_fits=models.why_not if models else dict.fromkeys(labels),
    )
    if final:
        a, b = final["generative"], final["discriminative"]
        tests = {name: _difference(scenario, name, a, b) for name in deciding}
        found["deciding"] = {"train_size": final["train_size"], "generative": a, "discriminative": b, **tests}
        found["crossing"] = _crossing(contests, a, b)
        # The best of many guessers looks informed too often, unless they share the level, which is here one-sided.
        shared = min(LEVEL, 2 * LEVEL / len(infos))
        found["beats_guessing"] = {
            side: side == final["winner"] or _beats_guessing(contests, len(table.class_names), final[side], -1, shared)
            for side in APPROACHES
        }
    if models:
        found["threshold"] = Threshold(
            positive=table.class_names[models.point.positive], probability=models.point.threshold
        )
        _forecast(found, models, models.choose(contests), results.target)
    if not final or found["recommended"] or any(found["beats_guessing"].values()):
        found["reasons"] = list(reasons(contests, infos))
    found["sentence"] = sentence(found)
    return found


def _forecast(found: Verdict, models: FinalModels, choices: list[str], target: float | None) -> None:
    if not choices or (metric := found["metric"]) not in FORECAST_METRICS:
        return
    if curve := models.learning_curve(choices[0], found["samples"], found["estimators"][choices[0]]["auc"]):
        found["forecast"] = curve.forecast(metric)
        found["levelled_off"] = bool(found["recommended"]) and curve.levelled_off(metric)
        if target is not None:
            # Where nothing beats guessing, a number of rows would rest on other tables alone.
            unknown = RowsToTarget(target=target, estimate=None, low=None, high=None)
            found["rows_to_target"] = curve.rows_to(metric, target) if found["recommended"] else unknown


def _unlabelled(contests: Contests, infos: Sequence[EstimatorInfo], rows: int) -> Unlabelled | None:
    for a, b in semi_supervised_pairs(infos) if rows else ():
        if np.isfinite((test := contests.test(a, b)).df[-1]):
            gain, *ends = (float(-contests.metric.sign * own[-1]) for own in (test.mean, *test.interval(LEVEL)))
            return Unlabelled(rows=rows, estimator=a, versus=b, gain=gain, interval=sorted(ends))
    return None


def _lead(
    contests: Contests, classes: int, margin: float, infos: Sequence[EstimatorInfo], at: int = -1, alpha: float = LEVEL
) -> Lead | None:
    """Return the contest between the approaches among these estimators, or None if one of them has no fit."""
    generative, discriminative = ([info.label for info in infos if info.approach == side] for side in APPROACHES)
    if (gap := contests.gap(generative, discriminative, at, alpha)) is None:
        return None
    # Equivalence takes two one-sided tests, each at the level alpha.
    inner = contests.gap(generative, discriminative, at, 2 * alpha)
    wins = gap.leader is not None and _beats_guessing(contests, classes, (gap.first, gap.second)[gap.leader], at)
    return Lead(
        train_size=int(contests.scenario.sizes[at]),
        winner=APPROACHES[gap.leader == 1] if wins else None,
        generative=gap.first,
        discriminative=gap.second,
        difference=contests.metric.sign * gap.difference,
        interval=contests.in_units(gap),
        equivalent=bool(inner and -margin < inner.low and inner.high < margin),
    )


def _beats_guessing(contests: Contests, classes: int, label: str, at: int, alpha: float = LEVEL) -> bool:
    """Test against guessing: by balanced error if the metric is of the predicted classes, and otherwise by AUC.

    Where labels are noise, always naming the larger class beats an overfitted rule, and that is no reason to win.
    """
    if contests.metric.name in ("error", "balanced_error"):
        return bool(mean_test(contests.scenario, "balanced_error", label).interval(alpha)[1][at] < 1 - 1 / classes)
    return bool(mean_test(contests.scenario, "auc", label).interval(alpha)[0][at] > 0.5)


def _summary(scenario: Scenario, info: EstimatorInfo, models: FinalModels | None) -> dict[str, Any]:
    """Return an estimator's means as fitted, and the scores of its final model under ``calibrated``."""
    means = {name: known(moments(scenario.of(name, info.label))[0][-1]) for name in scenario.values}
    scores = models.candidates[info.label].scores if models and info.label in models.candidates else {}
    calibrated = {name: score["estimate"] for name, score in scores.items()}
    rates = {name: calibrated.get(name) for name in ("sensitivity", "specificity")}
    return {
        "approach": info.approach,
        "rule": info.rule,
        "family": info.family,
        **means,
        **rates,
        "calibrated": calibrated,
    }


def _difference(scenario: Scenario, metric: str, generative: str, discriminative: str) -> dict[str, Any]:
    test = mean_test(scenario, metric, generative, discriminative)
    values = np.array([scenario.of(metric, generative), scenario.of(metric, discriminative)])[:, -1]
    means, ends = moments(values + 0 * values[::-1])[0], np.transpose(test.interval(LEVEL))[-1]
    return {
        **dict(zip(APPROACHES, map(known, means), strict=True)),
        "difference": known(test.mean[-1]),
        "se": known(test.se[-1]),
        "interval": ends.tolist() if np.isfinite(ends).all() else None,
        "p_value": known(test.p_value()[-1]),
        "splits": int(test.count[-1]),
    }


def _crossing(contests: Contests, generative: str, discriminative: str) -> Crossing | None:
    """Find where the two estimators' means last change order, interpolated in log size."""
    test = contests.test(generative, discriminative)
    apart = np.abs(test.mean) > 0
    sizes, excess = contests.scenario.sizes[apart].tolist(), contests.metric.sign * test.mean[apart]
    changes = np.flatnonzero(excess[:-1] * excess[1:] < 0)
    if not len(changes):
        return None
    after = changes[-1] + 1
    (low, high), (first, second) = sizes[after - 1 : after + 1], excess[after - 1 : after + 1].tolist()
    leads = np.sign(excess) * (test.p_value()[apart] < LEVEL)
    return Crossing(
        train_size=round(low * (high / low) ** (first / (first - second))),
        between=[low, high],
        below=APPROACHES[first > 0],
        above=APPROACHES[second > 0],
        clear=np.sign(first) in leads[:after] and np.sign(second) in leads[after:],
    )


def _reference(trees: Sequence[Mapping[str, Any]], contests: Contests, label: str | None) -> Reference:
    """Summarise the boosted trees' metrics on the first splits at the largest size, and test them against ``label``."""
    means: Any = {name: known(np.mean([own[name] for own in trees])) for name in deciding_metrics("table")}
    found: Reference = means | {"splits": len(trees), "features": int(trees[0]["features"]), "comparison": None}
    scenario = contests.scenario
    metric = contests.metric.name if means.get(contests.metric.name) is not None else "error"
    if label and np.isfinite((theirs := scenario.of(metric, label)[:, : len(trees)])[-1]).all():
        test = mean_of(scenario, [own[metric] for own in trees] - theirs)
        ahead = "reference" if scenario.definitions[metric].sign * test.mean[-1] < 0 else "estimator"
        found["comparison"] = ReferenceComparison(
            metric=metric,
            estimator=label,
            mean=float(theirs[-1].mean()),
            p_value=known(p_value := test.p_value()[-1]),
            winner=ahead if p_value < LEVEL else None,
        )
    return found
