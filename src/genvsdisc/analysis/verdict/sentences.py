"""A verdict in words: a line for each finding, the verdict itself first."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from genvsdisc.analysis.paired import mean_test
from genvsdisc.analysis.verdict.classes import why_not_error
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import APPROACHES, LEVEL, Cause, Lead, Verdict
from genvsdisc.analysis.wording import capitalised, listed
from genvsdisc.core.metrics import METRICS

_FEW_SPLITS = 10
_CAUSES: dict[Cause, tuple[str, str]] = {
    "correlation": ("correlation", "Allowing for correlated features"),
    "curvature": ("curvature", "A quadratic rule"),
    "sparsity": ("sparsity", "Keeping only some features"),
    "counts": ("the model for counts", "Modelling counts as counts"),
    "fitting": ("the way of fitting", "With the same kind of rule, the {approach} fit"),
}


def sentence(found: Verdict, contests: Contests) -> str:
    lines = _lines(found, contests) if found["deciding"] else _no_verdict(found, contests)
    return "\n".join(line for line in lines if line)


def _no_verdict(found: Verdict, contests: Contests) -> list[str]:
    present = {own["approach"] for own in found["estimators"].values()}
    if absent := [side for side in APPROACHES if side not in present]:
        why = f"the study has no {' and no '.join(absent)} estimator. Add one, or set its approach."
    else:
        why = f"at {found['train_size']:,} training rows, one side's fits failed or have no {_name(found)}."
    return [f"No verdict: {why}", _best(found, contests) if found["best"] else ""]


def _lines(found: Verdict, contests: Contests) -> Iterator[str]:
    final = found["leads"][-1]
    yield " ".join(
        [
            _headline(found),
            *_with_fewer_rows(found),
            _scores(found, final),
            _reach(found, final),
            *_caveats(found, final, contests),
        ]
    )
    if not any(found["beats_guessing"].values()):
        yield _ranks_well(found, contests)
        return
    yield _best(found, contests)
    yield _threshold(found)
    yield _reasons(found)
    if len(found["pairs"]) > 1:
        yield " ".join(_pair(found, pair["rule"], pair) for pair in found["pairs"])
    if len(found["leads"]) > 1:
        yield _sizes(found)
    if not found["winner"] and not found["equivalent"]:
        yield _settling(found)
    if found["metric"] != "error" and (reason := why_not_error(found["classes"])):
        yield f"All this goes by {_name(found)}. The error could mislead: {reason}."


def _name(found: Verdict) -> str:
    return METRICS[name].label.removeprefix("0-1 ") if (name := found["metric"]) in METRICS else name


def _number(value: object) -> str:
    """Three decimals, and more for a gap too small to show in them."""
    assert isinstance(value, float)
    if 1e-8 < abs(value) < 0.001:
        return np.format_float_positional(value, 1, fractional=False)
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e4 else f"{value:.1g}"


def _score(found: Verdict, label: str) -> str:
    return _number(found["estimators"][label][found["metric"]])


def _losses(found: Verdict, lead: Lead) -> list[float]:
    """A lead's interval, turned so that negative favours the generative approach."""
    return sorted((-end if found["better"] == "higher" else end) for end in lead["interval"] or [])


def _headline(found: Verdict) -> str:
    margin = f"the margin of {found['margin']:g}"
    if found["winner"]:
        slight = f", but by less than {margin}, so the two are equivalent in practice" * found["equivalent"]
        return f"The {found['winner']} approach wins{slight}."
    if not any(found["beats_guessing"].values()):
        if found["metric"] in ("error", "balanced_error"):
            return "Too close to call: in the classes that they name, neither approach clearly beats guessing."
        return "Too close to call: neither approach clearly beats guessing."
    if (ends := _losses(found, found["leads"][-1])) and ends[0] * ends[1] > 0:
        ahead = APPROACHES[ends[0] > 0]
        return f"Too close to call: the {ahead} approach scores better, but does not clearly beat guessing."
    return (
        f"No winner: the approaches are equivalent, within {margin}." if found["equivalent"] else "Too close to call."
    )


def _with_fewer_rows(found: Verdict) -> Iterator[str]:
    """A lead at smaller sizes that the headline does not tell of."""
    for side in APPROACHES:
        sizes = [f"{lead['train_size']:,}" for lead in found["leads"] if lead["winner"] == side]
        if sizes and side != found["winner"]:
            yield f"With fewer training rows ({listed(sizes, len(sizes))}), the {side} approach leads."


def _scores(found: Verdict, final: Lead) -> str:
    sides = APPROACHES[::-1] if found["winner"] == "discriminative" else APPROACHES
    first, second = (f"{_score(found, final[side])} for {final[side]} ({side})" for side in sides)
    return f"With {final['train_size']:,} training rows, the {_name(found)} on new rows is {first} and {second}."


def _reach(found: Verdict, final: Lead) -> str:
    if not (ends := _losses(found, final)):
        return "There is no interval: one split gives no standard error."
    level = f"{1 - LEVEL:.0%} interval"
    if ends[0] * ends[1] > 0:
        least, most = sorted(map(abs, ends))
        return f"The gap lies between {_number(least)} and {_number(most)} ({level})."
    return (
        f"The generative approach could be ahead by up to {_number(abs(ends[0]))}, "
        f"or behind by up to {_number(abs(ends[1]))} ({level})."
    )


def _caveats(found: Verdict, final: Lead, contests: Contests) -> Iterator[str]:
    pair, splits = (final["generative"], final["discriminative"]), contests.scenario.values["error"].shape[-1]
    if lost := splits - contests.test(*pair).count[-1]:
        yield f"A failed fit leaves out {lost} of the {splits} splits."
    if 1 < splits < _FEW_SPLITS and not found["winner"]:
        yield f"With only {splits} splits, the intervals are wider than this table needs: 30 would do."
    if found["metric"] == "error":
        balanced = mean_test(contests.scenario, "balanced_error", *pair)
        if balanced.p_value()[-1] < LEVEL and balanced.mean[-1] * final["difference"] < 0:
            yield f"Balanced error, which weighs the classes equally, favours {pair[int(balanced.mean[-1] > 0)]}."


def _ranks_well(found: Verdict, contests: Contests) -> str:
    """A rule may rank the rows well and yet never name a rare class."""
    ranking = Contests(contests.scenario, "auc")
    for label in ranking.ranked(list(found["estimators"]))[:1]:
        low, _ = ranking.test(label).interval(LEVEL / len(found["estimators"]))
        if found["metric"] != "auc" and low[-1] > 0.5:
            return (
                f"The features do carry information: {label} ranks new rows with an AUC of "
                f"{ranking.means[label][-1]:.3f}, where guessing has 0.5. Judge by AUC (metric: auc, or --metric auc)."
            )
    return "No estimator can be recommended."


def _best(found: Verdict, contests: Contests) -> str:
    best, *close = contests.contenders(list(found["estimators"]), level=LEVEL)
    ends = np.clip([end[-1] for end in contests.test(best).interval(LEVEL)], 0, None)
    ends = np.minimum(ends, 1) if contests.metric.scale == "share" else ends
    interval = f" ({1 - LEVEL:.0%} interval {_number(ends[0])} to {_number(ends[1])})" * bool(np.isfinite(ends).all())
    line = f"Use {best}: it has the best {_name(found)}, {_score(found, best)}{interval}."
    if found["metric"] == "error" and contests.means[best][-1] >= found["majority_error"]:
        line += f" Always naming the largest class does as well, with {_number(found['majority_error'])}."
    if close:
        rivals = "any of the others" if len(close) == len(contests.means) - 1 > 2 else listed(close, len(close), "or")
        line += f" It is not clearly better than {rivals}, and having been picked flatters its score a little."
    return line


def _threshold(found: Verdict) -> str:
    own, threshold = found["estimators"][str(found["best"])], found["threshold"]
    if threshold is None or own["sensitivity"] is None:
        return ""
    positive = threshold["positive"]
    return (
        f"Calling a row {positive!r} at a probability of {threshold['probability']:.3g} or more, which is that class's "
        f"share, {found['best']} finds {own['sensitivity']:.0%} of the {found['classes'][positive]:,} such rows "
        f"(sensitivity) and clears {own['specificity']:.0%} of the others (specificity)."
    ) + " For another class, use --positive." * (len(found["classes"]) > 2)


def _reasons(found: Verdict) -> str:
    clear = sorted((reason for reason in found["reasons"] if reason["matters"]), key=lambda reason: -reason["gain"])
    opening = "What made the difference" if found["winner"] else "What made the difference between the estimators"
    parts = [f"{opening}: {listed([_CAUSES[x['cause']][0] for x in clear], len(clear))}."] if clear else []
    for reason in clear:
        how = _CAUSES[reason["cause"]][1].format(approach=found["estimators"][reason["estimator"]]["approach"])
        parts.append(f"{how} gains {_number(reason['gain'])} ({reason['estimator']} against {reason['versus']}).")
    if unclear := [_CAUSES[reason["cause"]][0] for reason in found["reasons"] if not reason["matters"]]:
        parts.append(f"There is no clear gain from {listed(unclear, len(unclear), 'or')}.")
    return " ".join(parts)


def _pair(found: Verdict, rule: str, lead: Lead) -> str:
    scores = ", ".join(f"{lead[side]} {_score(found, lead[side])}" for side in APPROACHES)
    tie = "the approaches are equivalent" if lead["equivalent"] else "it is too close to call"
    outcome = f"the {lead['winner']} approach wins" if lead["winner"] else tie
    return f"Among {rule} rules {outcome} ({scores})."


def _sizes(found: Verdict) -> str:
    parts: list[str] = []
    for winner, run in groupby(found["leads"], lambda lead: lead["winner"]):
        outcome = f"the {winner} approach leads" if winner else "neither approach clearly leads"
        first, *rest = (f"{lead['train_size']:,}" for lead in run)
        parts.append(f"with {first}{f' to {rest[-1]}' if rest else ''}{' training rows' * (not parts)}, {outcome}")
    line = capitalised(f"{'; '.join(parts)}.")
    if (crossing := found["crossing"]) and crossing["clear"]:
        final = found["leads"][-1]
        line += (
            f" Near {crossing['train_size']:,} rows, {final[crossing['above']]} overtakes {final[crossing['below']]}."
        )
    return line


def _settling(found: Verdict) -> str:
    if found["rows_to_settle"] is None:
        return "The learning curves cannot tell how many rows would settle it."
    return (
        f"If the learning curves go on as they do, a table of about {found['rows_to_settle']:,} rows would name a "
        "winner or show equivalence. That is a rough guide: the gap behind it is itself uncertain."
    )
