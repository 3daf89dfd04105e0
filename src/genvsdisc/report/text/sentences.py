"""A study's design, findings and warnings in a few sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genvsdisc.analysis.leaders import contests, ranking
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, extent, listed, number, span, tally, with_interval, written
from genvsdisc.tables.words import counted

_MOST_PAIRS = 4
# Curves whose log errors spread more than this, about a factor 1.25, are not one curve.
_COLLAPSED = 0.22


def design(analysis: Analysis) -> str:
    """The study in one line."""
    results, metrics = analysis.results, analysis.metrics
    sizes = " to ".join(f"{n:,}" for n in sorted({metrics["n"].min(), metrics["n"].max()}))
    if analysis.is_table:
        parts = ["A table", counted(int(metrics["p"].max()), "feature"), f"{sizes} training rows"]
    else:
        levels = {key: analysis.settings[key].unique() for key in analysis.keys[1:]}
        levels |= {key: [value] for key, value in results.params.items()}
        settings = [f"{key} = {', '.join(map(written, values))}" for key, values in levels.items()]
        parts = [f"Model {results.model}", *settings, f"n = {sizes} per class"]
    families = [f"family of {info.label}: {family}" for info in results.estimators if (family := analysis.family(info))]
    return " · ".join([*parts, counted(metrics["seed"].nunique(), analysis.repeat), *families])


def headlines(analysis: Analysis) -> list[str]:
    """What the index shows. A table's verdict stands alone, so that nothing can contradict it."""
    if verdict := analysis.results.verdict:
        return [verdict["sentence"]]
    theory, violated = _bounds(analysis)
    if analysis.is_about_bounds and theory:
        return theory
    return [*_performance(analysis), *(theory if violated else [])]


def details(analysis: Analysis) -> list[str]:
    """What a simulation's own page adds to its headlines."""
    if analysis.results.verdict:
        return []
    return [*(_performance(analysis) if analysis.is_about_bounds else []), *_burn_ins(analysis), *_bounds(analysis)[0]]


def warnings(analysis: Analysis) -> list[str]:
    """What a reader must know before trusting any number. A table's verdict gathers its own."""
    if verdict := analysis.results.verdict:
        return verdict["warnings"]
    metrics = analysis.metrics
    troubled = metrics[metrics["status"] != "ok"]
    if troubled.empty:
        return []
    counts = troubled.groupby(["status", "estimator"], observed=True).size().sort_values(ascending=False, kind="stable")
    kinds = [f"{count:,} of {label} ({status.replace('_', ' ')})" for (status, label), count in counts.items()]
    text = f"Not every fit succeeded. Of {counted(len(metrics), 'fit')}, these did not: {listed(kinds, 8)}."
    if lost := int(metrics[analysis.metric].isna().sum()):
        text += f" The means leave out {counted(lost, 'fit')}, which may flatter the estimators concerned."
    if (troubled["status"] == "separated").any():
        text += " A separated fit counts for error, and is left out of the means about coefficients."
    return [text]


def _performance(analysis: Analysis) -> list[str]:
    if analysis.metrics[analysis.metric].isna().all():
        return ["No fit gave an error to report."]
    sentences = []
    for metric in analysis.leading_metrics:
        pairs = contests(analysis, metric, _MOST_PAIRS)
        sentences += [text for a, b in pairs for text in _contest(analysis, a, b, metric)]
        if pairs and (rest := set(analysis.pairs) - set(pairs)):
            sentences.append(f"comparisons.csv has {counted(len(rest), 'more pair')}, of estimators that rank lower.")
    return [*(sentences or [_final_means(analysis)]), *_collapse(analysis)]


def _bounds(analysis: Analysis) -> tuple[list[str], bool]:
    """What became of the theory's checks, and whether any was violated."""
    bounds = analysis.results.bounds
    if bounds is None or bounds.empty:
        return [], False
    met = bounds.loc[bounds["state"] != "premise_unmet", ["statement", "state"]].astype(str)
    text = f"The theory's premises are met in {len(met):,} of {counted(len(bounds), 'check')}"
    if met.empty:
        return [f"{text}."], False
    broken = met.loc[met["state"] == "violated", "statement"].value_counts()
    violations = [f"{statement} is violated in {count:,}" for statement, count in broken.items()]
    outcome = listed(violations, 6) if violations else "The bound holds in every one"
    return [f"{text}, for {listed(list(met['statement'].unique()), 6)}. {outcome}."], bool(violations)


def _contest(analysis: Analysis, a: str, b: str, metric: str) -> Iterator[str]:
    rows = analysis.contest(a, b, metric)
    rows = rows[rows["count"] > 0]
    if rows.empty:
        return
    parts = [f"In {analysis.name(metric)}, {tally(rows, a, b)}."]
    won = rows[rows["winner"].notna()]
    if len(won):
        widest = won.loc[won["difference"].abs().idxmax()]
        ends = sorted(np.abs([widest["low"], widest["high"]]))
        parts.append(
            f"The widest sure gap is {number(abs(widest['difference']))} ({span(*ends)}), for {widest['winner']} at "
            f"{analysis.describe(widest['scenario'], n=widest['n'])}."
        )
    leaders = won.groupby("scenario")["winner"].agg(set)
    sole = [[analysis.describe(index) for index, winners in leaders.items() if winners == {x}] for x in (a, b)]
    if all(sole):
        parts.append(f"The order reverses: {a} leads at {listed(sole[0], 3)}, and {b} at {listed(sole[1], 3)}.")
    for first, second in ((a, b), (b, a)):
        if len(found := analysis.found("crossing", metric=metric, outcome="measured", estimator=first, versus=second)):
            parts.append(f"{first} overtakes {second} at n = {_by_scenario(analysis, found)}.")
    more = rows["more_seeds"].dropna()
    if metric == analysis.metric and len(more) and np.isfinite(half := more.quantile(0.5, "higher")):
        which = "the close point" if len(rows) - len(won) == 1 else f"{(more <= half).sum()} of the close points"
        parts.append(f"About {counted(int(float(f'{half:.2g}')), 'more seed')} would settle {which}.")
    yield " ".join(parts)


def _by_scenario(analysis: Analysis, rows: pd.DataFrame) -> str:
    return listed(
        [" for ".join(filter(None, [with_interval(row), analysis.describe(row.scenario)])) for row in rows.itertuples()]
    )


def _final_means(analysis: Analysis) -> str:
    rows = analysis.means(analysis.metric).dropna(subset="mean")
    n = rows["n"].max()
    means = [f"{extent(own)} for {label}" for label, own in rows[rows["n"] == n].groupby("estimator")["mean"]]
    return f"At n = {n:,}, the {analysis.name(analysis.metric)} is {listed(means, len(means))}."


def _burn_ins(analysis: Analysis) -> Iterator[str]:
    rows = analysis.found("burn_in")
    if len(analysis.scenarios) > 4 or not (rows["outcome"] == "measured").any():
        return
    metric, target = rows.iloc[0][["metric", "target"]]
    for label in ranking(analysis, metric):
        if len(own := rows[rows["estimator"] == label]):
            goal = f"{analysis.name(metric)} of {number(target)}"
            yield f"The n at which {label} reaches the target {goal} is {_by_scenario(analysis, own)}."


def _collapse(analysis: Analysis) -> Iterator[str]:
    if not {"p", "s"} <= set(analysis.varying):
        return
    for label, rows in analysis.found("collapse", metric="l2_error").groupby("estimator", sort=False):
        spreads = rows.groupby("axis", sort=False)["estimate"].mean()
        close = spreads.min() <= _COLLAPSED
        outcome = f"lie closest together against {spreads.idxmin()}" if close else "collapse on none of the axes"
        each = listed([f"{number(spread, 2)} on {axis}" for axis, spread in spreads.items()])
        yield f"{capitalised(analysis.name('l2_error'))} curves of {label} {outcome}: their spread is {each}."
