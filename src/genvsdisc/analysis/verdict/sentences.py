"""A verdict in words. The terminal, the page and the notebook all take their sentences from here.

Each sentence is written from the record alone, so that it says nothing which verdict.json does not hold.
"""

from collections.abc import Iterator
from typing import Any

from genvsdisc.analysis.verdict.classes import why_not_error
from genvsdisc.analysis.verdict.forecast import MOST_GROWTH, USUAL_GAPS
from genvsdisc.analysis.verdict.record import APPROACHES, BALANCED, LEVEL, Cause, Estimate, Recommended, Verdict
from genvsdisc.analysis.wording import capitalised, listed, number, percent, span
from genvsdisc.core.metrics import METRICS
from genvsdisc.tables.words import counted

_FEW_SPLITS = 10
_INTERVAL = f"{1 - LEVEL:.0%} interval"
_CAUSES: dict[Cause, str] = {
    "correlation": "allowing for correlated features",
    "curvature": "a quadratic rule",
    "sparsity": "keeping only some features",
    "counts": "modelling counts as counts",
    "fitting": "the way of fitting one kind of rule",
}


def sentence(found: Verdict) -> str:
    """Write every finding on a line of its own: the verdict on the approaches, the model to use, the details."""
    return "\n".join([" ".join(with_evidence(found)), *recommendation(found), *details(found)])


def headline(found: Verdict) -> str:
    """Write the verdict on the two approaches in one sentence."""
    margin, both = f"the margin of {found['margin']:g}", "the generative and discriminative approaches"
    if not found["deciding"]:
        present = {own["approach"] for own in found["estimators"].values()}
        if absent := [side for side in APPROACHES if side not in present]:
            return f"No verdict: the study has no {' and no '.join(absent)} estimator. Add one, or set its approach."
        return (
            f"No verdict: at {found['train_size']:,} training rows, one side's fits failed or have no {_name(found)}."
        )
    if found["winner"]:
        slight = f", but by less than {margin}, so the two are equivalent in practice" if found["equivalent"] else ""
        return f"The {found['winner']} approach wins{slight}."
    if not _informed(found):
        return "Too close to call: neither approach clearly beats guessing."
    if (ends := found["leads"][-1]["interval"]) and ends[0] * ends[1] > 0:
        ahead = APPROACHES[(ends[0] > 0) == (found["better"] == "lower")]
        return f"Too close to call: the {ahead} approach scores better, but does not clearly beat guessing."
    if found["equivalent"]:
        return f"No winner: {both} are equivalent, within {margin}."
    return f"Too close to call between {both}."


def conclusion(found: Verdict) -> str:
    return " ".join([headline(found), *(_usual_gap(found) if found["deciding"] and _informed(found) else ())])


def with_evidence(found: Verdict) -> Iterator[str]:
    """Write the headline, and then the evidence for it and what qualifies it."""
    yield conclusion(found)
    if not (deciding := found["deciding"]):
        return
    for side in APPROACHES:
        sizes = [f"{lead['train_size']:,}" for lead in found["leads"] if lead["winner"] == side]
        if sizes and side != found["winner"]:
            yield f"With fewer training rows ({listed(sizes)}), the {side} approach leads."
    scores = listed(f"{_score(found, deciding[side])} for {deciding[side]} ({side})" for side in APPROACHES)
    yield f"With {found['train_size']:,} training rows and before calibration, the {_name(found)} is {scores}."
    if ends := found["leads"][-1]["interval"]:
        low, high = (number(round(end, 4) + 0, 2) for end in ends)
        yield f"The gap, generative minus discriminative, lies between {low} and {high} ({_INTERVAL})."
    else:
        yield "There is no interval: one split gives no standard error."
    splits, own, balanced = found["splits"], deciding[found["metric"]], deciding["balanced_error"]
    if lost := splits - own["splits"]:
        yield f"A failed fit leaves out {lost} of the {splits} splits."
    if 1 < splits < _FEW_SPLITS and not found["winner"] and not found["equivalent"]:
        yield f"With only {splits} splits, the intervals are wider than this table needs: 30 would do."
    clear = balanced["p_value"] is not None and balanced["p_value"] < LEVEL
    if found["metric"] == "error" and clear and balanced["difference"] * own["difference"] < 0:
        favoured = deciding[APPROACHES[balanced["difference"] > 0]]
        yield f"Balanced error, which weighs the classes equally, favours {favoured}."


def advice(found: Verdict) -> str:
    return f"Use {found['recommended']['estimator']}." if found["recommended"] else "No model can be recommended."


def recommendation(found: Verdict) -> list[str]:
    """Write a paragraph for each thing that a user of the model must know. The first names the model."""
    chosen = found["recommended"]
    advice = [" ".join(part(found, chosen)) for part in (_use, _performance)] if chosen else [_none_recommended(found)]
    tested = _on_the_test_set(found, chosen["estimator"] if chosen else found["best"])
    return [*advice, *tested, *filter(None, [" ".join(_more_rows(found))]), *_unlabelled(found), *_reference(found)]


def details(found: Verdict) -> Iterator[str]:
    """Write what lies behind the verdict on the approaches."""
    if not found["deciding"] or not _informed(found):
        return
    if found["reasons"]:
        yield " ".join(_reasons(found))
    if found["metric"] != "error" and (reason := why_not_error(found["classes"])):
        yield f"All this goes by {_name(found)}. The error could mislead: {reason}."


def decision_rule(positive: str, threshold: float | None, balanced: bool) -> str:
    """Say how ``predict`` turns probabilities into classes."""
    if threshold is not None:
        return f"A row is called {positive!r} if the probability of that class is {threshold:.3g} or more."
    return f"A row is given the class with the highest probability{' relative to its share' if balanced else ''}."


def _informed(found: Verdict) -> bool:
    return found["recommended"] is not None or any(found["beats_guessing"].values())


def _name(found: Verdict) -> str:
    return METRICS[name].label.removeprefix("0-1 ") if (name := found["metric"]) in METRICS else name


def _score(found: Verdict, label: str) -> str:
    return number(found["estimators"][label][found["metric"]])


def _rate(own: Estimate, words: str, name: str, places: int = 0) -> str:
    """Write a rate, such as ``71% of the cases (sensitivity; 62% to 79%)``."""
    estimate, low, high = (percent(value, places) for value in own.values())
    return f"{estimate} {words} ({name} {low} to {high})"


def _none_recommended(found: Verdict) -> str:
    if (best := found["best"]) is None:
        return "No model can be recommended. None of the estimators gave a result."
    if all(found["final_fits"].values()):
        return f"No model can be recommended. There is none that predict can apply. {_cannot_predict(found, best)}"
    text = "No model can be recommended. These samples do not show that any of them beats guessing."
    if (auc := found["estimators"][best]["auc"]) is None:
        return text
    return f"{text} The best, {best}, has an AUC of {number(auc)} on held-out samples, where guessing has 0.5."


def _cannot_predict(found: Verdict, best: str) -> str:
    return (
        f"{best} has the best {_name(found)}, {_score(found, best)}, but cannot be applied to new rows. "
        f"{found['final_fits'][best]}"
    )


def _use(found: Verdict, chosen: Recommended) -> Iterator[str]:
    label, ties, best = chosen["estimator"], chosen["ties"], str(found["best"])
    yield advice(found)
    if found["final_fits"][best]:
        yield f"It is the best that predict can apply. {_cannot_predict(found, best)}"
    if ties:
        yield (
            f"The choice hardly matters: {listed([label, *ties])} are as good as each other here, as far as these "
            f"samples can tell. Of them, {label} gives the best probabilities."
        )
    if found["metric"] in ("auc", "log_loss", "balanced_error"):
        estimate, low, high = map(number, chosen[found["metric"]].values())  # type: ignore[literal-required]
        yield f"Its {_name(found)} on new samples is {estimate} ({_INTERVAL} {low} to {high})."


def _performance(found: Verdict, chosen: Recommended) -> Iterator[str]:
    positive, prevalence, classes = chosen["positive"], chosen["prevalence"], found["classes"]
    yield decision_rule(positive, chosen["threshold"], found["metric"] in BALANCED)
    shares = {name: count / found["samples"] for name, count in classes.items()}
    if prevalence is not None:
        shares = {name: share * (1 - prevalence) / (1 - shares[positive]) for name, share in shares.items()}
        shares[positive] = prevalence
    largest = max(shares, key=shares.__getitem__)
    where = "By that rule" if prevalence is None else f"By that rule, where {100 * prevalence:.3g}% are {positive!r},"
    yield (
        f"{where} it is wrong for {_rate(chosen['error'], 'of new samples', _INTERVAL, 1)}, against "
        f"{percent(1 - shares[largest])} for always answering {largest!r}. It finds "
        f"{_rate(chosen['sensitivity'], f'of the {positive!r} samples', 'sensitivity;')} and clears "
        f"{_rate(chosen['specificity'], 'of the others', 'specificity;')}."
    )
    if prevalence is not None and None not in (chosen["ppv"]["estimate"], chosen["npv"]["estimate"]):
        called = _rate(chosen["ppv"], f"of those that it calls {positive!r}", "positive predictive value;", 1)
        cleared = _rate(chosen["npv"], "of those that it clears", "negative predictive value;", 1)
        yield f"It is right about {called} and {cleared}."
    if found["metric"] == "error" and (chosen["error"]["estimate"] or 0) >= 1 - shares[largest]:
        yield "It ranks the samples better than it names their classes, so judge it by AUC (--metric auc)."
    yield "To take another class as the one of interest, use --positive."


def _on_the_test_set(found: Verdict, label: str | None) -> Iterator[str]:
    if scores := (found["test"] or {}).get(str(label)):
        low, high = scores["intervals"]["error"] or (0, 1)
        yield (
            f"On the {counted(scores['rows'], 'row')} of the test set, {label} gets {scores['errors']:,} wrong: "
            f"{percent(scores['error'])} ({_INTERVAL} {percent(low)} to {percent(high)})."
        )


def _more_rows(found: Verdict) -> Iterator[str]:
    if not (forecast := found["forecast"]):
        return
    name, metric, chosen = _name(found), found["metric"], found["recommended"]
    write = percent if metric in ("error", "balanced_error") else number
    if chosen:
        if found["levelled_off"]:
            yield "The learning curve has nearly levelled off: four times the rows would likely gain under 0.02."
        scores = [
            f"{write(own['estimate'])} ({_INTERVAL} {write(own['low'])} to {write(own['high'])}) "
            f"with {own['rows']:,} rows"
            for own in forecast
        ]
        yield f"With more rows, its {name} would be about {listed(scores)}."
    else:
        low, high, rows = write(forecast[-1]["low"]), write(forecast[-1]["high"]), forecast[-1]["rows"]
        yield f"More rows may or may not help: with {rows:,}, the {name} would lie between {low} and {high}."
    if not (needed := found["rows_to_target"]):
        return
    target, most = f"the target of {write(needed['target'])}", f"{MOST_GROWTH} times the rows"
    if not chosen:
        yield f"These rows cannot tell whether more would reach {target}."
    elif needed["estimate"] == found["samples"]:
        yield f"These rows probably reach {target} already."
    elif needed["estimate"]:
        yield f"About {needed['estimate']:,} rows give an even chance of reaching {target}."
    else:
        yield f"These rules {'probably ' if needed['low'] else ''}will not reach {target}, even with {most}."
    if needed["estimate"]:
        sure = needed["high"]
        yield f"With {sure:,} that is all but certain." if sure else f"Not even {most} would make that certain."


def _unlabelled(found: Verdict) -> Iterator[str]:
    if own := found["unlabelled"]:
        low, high = own["interval"]
        outcome = "helped" if low > 0 else "did harm" if high < 0 else "did not clearly help or harm"
        yield (
            f"The {counted(own['rows'], 'row')} without a class {outcome}: {own['estimator']} learns from them, and "
            f"gains {number(own['gain'], 2)} in {_name(found)} over {own['versus']} ({_INTERVAL} {span(low, high, 2)})."
        )


def _usual_gap(found: Verdict) -> Iterator[str]:
    """Where one table cannot tell, say what many did, if the atlas has a size within a factor of 1.5."""
    usual = USUAL_GAPS.get(found["metric"], {})
    rows = next((size for size in usual if 1 / 1.5 < size / found["train_size"] < 1.5), None)
    if found["winner"] or found["equivalent"] or rows is None:
        return
    tables, median, most = usual[rows]
    worth = "so the choice usually matters little" if median < found["margin"] else "so the choice can matter"
    yield (
        f"On {tables} public tables with {rows} training rows, the best estimators of the two approaches differed in "
        f"{_name(found)} by under {median:g} on half and by under {most:g} on nine in ten, {worth}. "
        "On a second set of tables, with wide ones and documents, the gaps were somewhat larger."
    )


def _reference(found: Verdict) -> Iterator[str]:
    trees: Any = found["reference"]
    if not (gap := trees and trees["comparison"]) or not (found["recommended"] or gap["winner"] == "reference"):
        return
    outcomes = {"reference": "do better", "estimator": "do worse", None: "are not clearly better or worse"}
    among = (
        f", given the {trees['features']:,} features that differ most," if trees["features"] < found["features"] else ""
    )
    yield (
        f"For reference, boosted trees{among} {outcomes[gap['winner']]}: on {trees['splits']} of the same splits, "
        f"their {METRICS[gap['metric']].label} is {number(trees[gap['metric']])}, against {number(gap['mean'])} for "
        f"{gap['estimator']} as fitted. They are outside the verdict, and predict cannot apply them."
    )


def _reasons(found: Verdict) -> Iterator[str]:
    for reason in sorted(found["reasons"], key=lambda reason: -reason["gain"]):
        if reason["matters"]:
            pair = f"{reason['estimator']} against {reason['versus']}"
            yield f"{capitalised(_CAUSES[reason['cause']])} gains {number(reason['gain'], 2)} ({pair})."
    if unclear := [_CAUSES[reason["cause"]] for reason in found["reasons"] if not reason["matters"]]:
        yield f"There is no clear gain from {listed(unclear, last='or')}."
