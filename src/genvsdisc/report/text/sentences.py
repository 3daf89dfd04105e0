"""A study's findings in a few sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, extent, listed, metric_name, number, span, tally, with_interval
from genvsdisc.tables.words import counted

_MOST_PAIRS = 4
# Curves whose log errors spread more than this, about a factor 1.25, are not one curve.
_COLLAPSED = 0.22


def headlines(analysis: Analysis) -> list[str]:
    """What the index shows. A table's verdict stands alone, so that nothing can contradict it."""
    if verdict := analysis.results.verdict:
        return [verdict["sentence"]]
    if analysis.is_about_bounds and (theory := _bounds(analysis)):
        return theory
    return [*_performance(analysis), *(_bounds(analysis) if _is_violated(analysis) else [])]


def details(analysis: Analysis) -> list[str]:
    """What the study's own page adds."""
    if analysis.results.verdict:
        return list(_trouble(analysis))
    every = [*_performance(analysis), *_burn_ins(analysis), *_bounds(analysis), *_trouble(analysis)]
    said = headlines(analysis)
    return [sentence for sentence in every if sentence not in said]


def _performance(analysis: Analysis) -> list[str]:
    if analysis.metrics["error"].isna().all():
        return ["No fit gave an error to report."]
    metrics = ["error", "relative_l2_error"] if analysis.results.model == "gmrf" else ["error"]
    pairs = analysis.pairs[:_MOST_PAIRS]
    contests = [text for metric in metrics for a, b in pairs for text in _contest(analysis, a, b, metric)]
    return [*(contests or [_final_errors(analysis)]), *_collapse(analysis)]


def _is_violated(analysis: Analysis) -> bool:
    bounds = analysis.results.bounds
    return bounds is not None and not bounds.empty and bool((bounds["state"] == "violated").any())


def _bounds(analysis: Analysis) -> list[str]:
    bounds = analysis.results.bounds
    if bounds is None or bounds.empty:
        return []
    met = bounds.loc[bounds["state"] != "premise_unmet", ["statement", "state"]].astype(str)
    text = f"The theory's premises are met in {len(met):,} of {counted(len(bounds), 'check')}"
    if met.empty:
        return [f"{text}."]
    broken = met.loc[met["state"] == "violated", "statement"].value_counts()
    violations = [f"{statement} is violated in {count:,}" for statement, count in broken.items()]
    outcome = listed(violations, 6) if violations else "The bound holds in every one"
    return [f"{text}, for {listed(list(met['statement'].unique()), 6)}. {outcome}."]


def _place(analysis: Analysis, scenario: int, n: int) -> str:
    return ", ".join(filter(None, [analysis.describe(scenario), f"n = {n:,}"]))


def _contest(analysis: Analysis, a: str, b: str, metric: str) -> Iterator[str]:
    rows = analysis.contest(a, b, metric)
    rows = rows[rows["count"] > 0]
    if rows.empty:
        return
    parts = [f"In {metric_name(metric, analysis.results.model)}, {tally(rows, a, b)}."]
    won = rows[rows["winner"].notna()]
    if len(won):
        widest = won.loc[won["difference"].abs().idxmax()]
        ends = sorted(np.abs([widest["low"], widest["high"]]))
        parts.append(
            f"The widest gap is {number(abs(widest['difference']))} ({span(*ends)}), for {widest['winner']} at "
            f"{_place(analysis, widest['scenario'], widest['n'])}."
        )
    leaders = won.groupby("scenario")["winner"].agg(set)
    sole = [[analysis.describe(index) for index, winners in leaders.items() if winners == {x}] for x in (a, b)]
    if all(sole):
        parts.append(f"The order reverses: {a} leads at {listed(sole[0], 3)}, and {b} at {listed(sole[1], 3)}.")
    if metric == "error":
        parts += _crossings(analysis, a, b)
    if (
        metric == "error"
        and len(more := rows["more_seeds"].dropna())
        and np.isfinite(half := more.quantile(0.5, "higher"))
    ):
        which = "the close cell" if len(rows) - len(won) == 1 else f"{(more <= half).sum()} of the close cells"
        parts.append(f"About {counted(int(float(f'{half:.2g}')), 'more seed')} would settle {which}.")
    yield " ".join(parts)


def _crossings(analysis: Analysis, a: str, b: str) -> Iterator[str]:
    for first, second in ((a, b), (b, a)):
        rows = analysis.found("crossing", outcome="measured", estimator=first, versus=second)
        if len(rows):
            yield f"{first} overtakes {second} at n = {_by_scenario(analysis, rows)}."


def _by_scenario(analysis: Analysis, rows: pd.DataFrame) -> str:
    return listed(
        [" for ".join(filter(None, [with_interval(row), analysis.describe(row.scenario)])) for row in rows.itertuples()]
    )


def _final_errors(analysis: Analysis) -> str:
    rows = analysis.summary[analysis.summary["metric"] == "error"].dropna(subset="mean")
    n = rows["n"].max()
    ends = rows[rows["n"] == n].groupby("estimator", sort=False)["mean"].agg(["min", "max"])
    errors = [f"{label} errs {extent(low, high)}" for label, low, high in ends.itertuples()]
    return f"At n = {n:,}, {listed(errors)}."


def _burn_ins(analysis: Analysis) -> Iterator[str]:
    rows = analysis.found("burn_in")
    if len(analysis.scenarios) > 4 or not (rows["outcome"] == "measured").any():
        return
    targets = rows["target"].unique()
    goal = f"an error of {number(targets[0])}" if len(targets) == 1 else "the target error"
    for label in analysis.labels[:_MOST_PAIRS]:
        if len(own := rows[rows["estimator"] == label]):
            yield f"The n that {label} needs for {goal} is {_by_scenario(analysis, own)}."


def _collapse(analysis: Analysis) -> Iterator[str]:
    if not {"p", "s"} <= set(analysis.varying):
        return
    for label, rows in analysis.found("collapse", metric="l2_error").groupby("estimator", sort=False):
        spreads = rows.groupby("axis", sort=False)["estimate"].mean()
        close = spreads.min() <= _COLLAPSED
        outcome = f"lie closest together against {spreads.idxmin()}" if close else "collapse on none of the axes"
        yield (
            f"{capitalised(metric_name('l2_error', analysis.results.model))} curves of {label} {outcome}: "
            "their spread is "
            f"{listed([f'{number(spread, 2)} on {axis}' for axis, spread in spreads.items()])}."
        )


def _trouble(analysis: Analysis) -> Iterator[str]:
    metrics = analysis.metrics
    counts = metrics.loc[metrics["status"] != "ok", "status"].value_counts()
    if counts.sum():
        kinds = listed([f"{count:,} {str(status).replace('_', ' ')}" for status, count in counts.items() if count], 6)
        text = f"Of {counted(len(metrics), 'fit')}, some were not ok: {kinds}."
        if lost := int(metrics["error"].isna().sum()):
            text += f" The mean errors leave out {counted(lost, 'fit')}, which may flatter the estimators concerned."
        if counts.get("separated") and not analysis.is_table:
            text += " A separated fit counts for error, and is left out of the means about coefficients."
        yield text
