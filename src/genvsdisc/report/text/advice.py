"""The opening of a table's page: a few plain sentences, for a reader who is no statistician."""

from collections.abc import Iterator

import numpy as np

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import LEVEL, Verdict
from genvsdisc.analysis.wording import capitalised, listed, number, percent
from genvsdisc.tables.words import counted

_TOP_FEATURES = 5


def what_was_compared(analysis: Analysis, found: Verdict) -> str:
    classes = listed([f"{name} ({count:,})" for name, count in found["classes"].items()], 6)
    splits = analysis.metrics["seed"].nunique()
    return (
        f"We compared {counted(len(analysis.labels), 'method')} of sorting {counted(found['samples'], 'sample')} into "
        f"{classes}, from {counted(found['features'], 'feature')}. Each method learnt from {found['train_size']:,} of "
        f"the samples and was tested on the others{f', {splits:,} times over' if splits > 1 else ''}."
    )


def recommends(found: Verdict) -> bool:
    return found["best"] is not None and any(found.get("beats_guessing", {"": True}).values())


def advice(analysis: Analysis, found: Verdict) -> list[str]:
    """A paragraph for each finding. The first sentence says which method to use."""
    if (best := found["best"]) is None:
        return ["No method can be recommended. None of them gave a result."]
    contests = Contests(analysis.scenarios[0], found["metric"])
    informed = recommends(found)
    opening = _recommended(analysis, found, contests, best) if informed else _not_recommended(found, best)
    rates = _rates(found, best) if informed else []
    return [" ".join(opening), *_kept_apart(found, best), *rates, *_top_features(analysis, found), _approaches(found)]


def _against_the_majority(found: Verdict) -> str:
    largest = max(found["classes"], key=found["classes"].__getitem__)
    return f"against {percent(found['majority_error'])} for always answering “{largest}”"


def _recommended(analysis: Analysis, found: Verdict, contests: Contests, best: str) -> Iterator[str]:
    error = percent(found["estimators"][best]["error"])
    yield f"Use {best}. It is wrong for {error} of new samples, {_against_the_majority(found)}."
    low, high = (end[-1] for end in Contests(contests.scenario, "error").test(best).interval(LEVEL))
    if np.isfinite([low, high]).all():
        yield f"Its true rate is likely between {percent(max(low, 0))} and {percent(min(high, 1))} (95% interval)."
    if found["metric"] != "error":
        yield (
            f"It was chosen for its {analysis.name(found['metric'])}, "
            f"{number(contests.means[best][-1])}, and not for that rate."
        )
    if close := contests.contenders(list(found["estimators"]), level=LEVEL)[1:]:
        rivals = "any other method" if len(close) == len(analysis.labels) - 1 > 1 else listed(close, 4, "or")
        yield f"It is not clearly better than {rivals}, and being picked as the best flatters it a little."


def _not_recommended(found: Verdict, best: str) -> Iterator[str]:
    yield (
        "No method can be recommended. This table does not show that any of them beats guessing. The best, "
        f"{best}, was wrong for {percent(found['estimators'][best]['error'])} of the held-out samples, "
        f"{_against_the_majority(found)}, and with these samples that could be chance."
    )
    # The verdict's second line tells of a method that ranks the samples well all the same.
    yield from (line for line in found["sentence"].splitlines()[1:2] if "AUC" in line)


def _kept_apart(found: Verdict, best: str) -> Iterator[str]:
    if scores := (found.get("test") or {}).get(best):
        ends = scores["intervals"].get("error")
        interval = f" (95% interval {percent(ends[0])} to {percent(ends[1])})" if ends else ""
        yield (
            f"On the {counted(scores['rows'], 'sample')} kept apart for a final test, it made "
            f"{counted(scores['errors'], 'mistake')}: {percent(scores['error'])}{interval}."
        )


def _rates(found: Verdict, best: str) -> Iterator[str]:
    own, threshold = found["estimators"][best], found["threshold"]
    if threshold and own["sensitivity"] is not None:
        yield (
            f"It finds {percent(own['sensitivity'], 0)} of the “{threshold['positive']}” "
            "samples (sensitivity) and clears "
            f"{percent(own['specificity'], 0)} of the others (specificity), if a probability of "
            f"{percent(threshold['probability'], 0)} or more, that class's share, counts as “{threshold['positive']}”."
        )


def _top_features(analysis: Analysis, found: Verdict) -> Iterator[str]:
    if (signature := analysis.results.tables.get("signature")) is None:
        return
    if (sure := signature[signature["q_value"] < LEVEL]).empty:
        yield "No single feature clearly differs between the classes."
        return
    groups = sure.head(_TOP_FEATURES).groupby("higher_in", sort=False, dropna=False)["feature"]
    named = [
        listed(list(map(str, names)), _TOP_FEATURES) + (f" (higher in “{name}”)" if name in found["classes"] else "")
        for name, names in groups
    ]
    clearest = ", most clearly in" if len(sure) > _TOP_FEATURES else ":"
    yield (
        f"The classes differ in {len(sure):,} of the {counted(len(signature), 'feature')}{clearest} {'; '.join(named)}."
    )


def _approaches(found: Verdict) -> str:
    if not found["deciding"]:
        return found["sentence"].splitlines()[0]
    if found["winner"]:
        other = "generative" if found["winner"] == "discriminative" else "discriminative"
        slight = ", but by too little to matter" if found["equivalent"] else ""
        text = f"on this table the {found['winner']} approach beats the {other} one{slight}"
    elif found["equivalent"]:
        text = (
            f"on this table the generative and discriminative approaches are equivalent, to within {found['margin']:g}"
        )
    else:
        text = "whether the generative or the discriminative approach suits this table better is too close to call"
    return f"{capitalised(text)}."
