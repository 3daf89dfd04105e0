"""A study's question, answer, details and warnings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims.premises import lemma1_begins, premises_begin
from genvsdisc.analysis.findings.scaling import PREDICTED_AXIS
from genvsdisc.analysis.leaders import contests, ranking
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict import sentences as verdict_sentences
from genvsdisc.analysis.verdict.record import LEVEL, Verdict
from genvsdisc.analysis.wording import capitalised, extent, listed, percent
from genvsdisc.report.grid_of_settings import chosen, has_curves
from genvsdisc.report.text.contests import (
    among_many,
    between,
    between_approaches,
    has_sides,
    plain_name,
    seeds_to_settle,
    sizes_by_scenario,
    values,
)
from genvsdisc.report.text.methods import levels, population, repeats, settings
from genvsdisc.tables.words import counted

_MOST_PAIRS = 4
_TOP_FEATURES = 5
# Curves whose log errors spread more than this, about a factor 1.25, are not one curve.
_COLLAPSED = 0.22
_STATEMENTS = {
    "theorem1": "Theorem 1",
    "theorem2": "Theorem 2 as printed",
    "theorem2_repaired": "Theorem 2 as repaired",
    "lemma4": "Lemma 4",
    "certificate": "the certificate",
    "excess_risk": "the conjectured bound on excess risk",
}
_TROUBLE = {
    "separated": "separated the classes perfectly",
    "not_converged": "did not converge",
    "not_a_minimiser": "stopped far from the minimum",
    "unbounded": "had no minimum",
    "singular": "met a singular covariance",
}


def design(analysis: Analysis) -> str:
    """The study in one line."""
    results, sizes = analysis.results, levels(analysis.metrics["n"].unique().tolist())
    if verdict := results.verdict:
        parts = [counted(verdict["samples"], "sample"), counted(verdict["features"], "feature")]
    elif analysis.is_table:
        parts = [counted(len(results.parts), "table"), f"{sizes} training rows"]
    else:
        parts = [f"{results.model} model", *settings(analysis), f"n = {sizes}"]
    return " · ".join([*parts, repeats(analysis)])


def question(analysis: Analysis, classic: str | None = None) -> str:
    """``classic`` names a published result that the study is to reproduce."""
    results = analysis.results
    if results.verdict:
        return _what_was_compared(analysis, results.verdict)
    if analysis.is_table:
        return f"Which method classifies new samples best, on each of {counted(len(results.parts), 'table')}?"
    data = f"The data are simulated: {population(analysis)}."
    if classic:
        return f"{classic} is a published result. Does this software reproduce it? {data}"
    if "separability" in results.tables:
        return "How separable is each loss: how far can its remainder spread an error in one parameter to the others?"
    if analysis.is_about_bounds:
        return f"Do the paper's error bounds hold, and from what sample size are their premises met? {data}"
    goal = (
        "classifies new rows better"
        if analysis.metric == "error"
        else f"has the better {analysis.name(analysis.metric)}"
    )
    if len(analysis.labels) == 1:
        asked = f"What {plain_name(analysis, analysis.metric)} does {analysis.labels[0]} have"
    elif has_sides(analysis):
        asked = f"Which {goal}, the generative or the discriminative approach"
    else:
        named = [f"{info.label} ({info.approach})" if info.approach else info.label for info in results.estimators]
        asked = (
            f"Which {goal}, {listed(named, 2, 'or')}"
            if len(named) == 2
            else f"Which of {len(named)} methods {goal.replace('better', 'best')}"
        )
    varied = [*chosen(analysis), *(["the sample size n"] if has_curves(analysis) else [])]
    depends = f", and how does that depend on {listed(varied, 9)}" if varied else ""
    rates = " Do the errors of estimation fall as theory says?" if any(_collapse(analysis)) else ""
    return f"{asked}{depends}?{rates} {data}"


def answer(analysis: Analysis) -> list[str]:
    """A paragraph for each finding, the main one first."""
    if verdict := analysis.results.verdict:
        return [
            *verdict_sentences.recommendation(verdict),
            *_top_features(analysis, verdict),
            verdict_sentences.headline(verdict),
        ]
    if analysis.results.parts:
        winners = [part.verdict["winner"] for part in analysis.results.parts.values() if part.verdict]
        sides = {"generative": "the generative approach wins", "discriminative": "the discriminative approach wins"}
        outcomes = sides | {None: "neither approach is a clear winner"}
        counts = [
            f"{text} on {counted(winners.count(side), 'table')}" for side, text in outcomes.items() if side in winners
        ]
        return [f"{capitalised(listed(counts))}."]
    theory, violated = _bounds(analysis)
    if analysis.is_about_bounds and theory:
        return [*_separability(analysis), *theory]
    return [*_performance(analysis), *_learning_nothing(analysis), *_collapse(analysis), *(theory if violated else [])]


def details(analysis: Analysis, said: list[str]) -> list[str]:
    """What a study's own page adds to its answer."""
    if verdict := analysis.results.verdict:
        return [verdict_sentences.contest(verdict), *verdict_sentences.details(verdict)]
    if analysis.is_table:
        return ["The figures compare all pairs and tables at once, so they are stricter than each table's own verdict."]
    sizes = levels(analysis.metrics["n"].unique().tolist())
    points = len(analysis.means("error").drop_duplicates(["scenario", "n"]))
    found = [
        f"The study has {counted(points, 'point')}, with "
        f"{listed([*settings(analysis), f'n = {sizes} rows per class'], 99)}. "
        f"Each was simulated with {repeats(analysis)}. A winner is named only where the gap is beyond chance, allowing "
        "for the number of comparisons."
    ]
    for metric in analysis.leading_metrics:
        pairs = contests(analysis, metric, _MOST_PAIRS)
        for a, b in pairs:
            text = between(analysis, a, b, metric)
            first = metric == analysis.metric and (a, b) == pairs[0]
            more = [*_efficiency(analysis, a, b), *seeds_to_settle(analysis, a, b)] if first else []
            found.append(" ".join(more if any(text[1:] in paragraph for paragraph in said) else [text, *more]))
        if pairs and (rest := set(analysis.pairs) - set(pairs)):
            found.append(
                f"Under Statistics, “Paired winners” has {counted(len(rest), 'more pair')}, of methods that rank lower."
            )
    found += [*_learning_nothing(analysis), *_rows_to_reach(analysis), *_bounds(analysis)[0]]
    return [text for text in found if text and text not in said]


def warnings(analysis: Analysis) -> list[str]:
    """What a reader must know before trusting any number. A table's verdict gathers its own."""
    if verdict := analysis.results.verdict:
        return verdict["warnings"]
    if parts := analysis.results.parts:
        return [f"{name}: {text}" for name, part in parts.items() if part.verdict for text in part.verdict["warnings"]]
    metrics = analysis.metrics
    troubled = metrics[metrics["status"] != "ok"]
    if troubled.empty:
        return []
    counts = troubled.groupby(["status", "estimator"], observed=True).size().sort_values(ascending=False, kind="stable")
    kinds = [f"{count:,} of {label} {_TROUBLE.get(status, 'failed')}" for (status, label), count in counts.items()]
    text = f"Not every fit succeeded. Among the {counted(len(metrics), 'fit')}, {listed(kinds, 8)}."
    if lost := int(metrics[analysis.metric].isna().sum()):
        text += f" The means leave out {counted(lost, 'fit')}, which may flatter the methods concerned."
    if (troubled["status"] == "separated").any():
        text += " A separated fit counts for the error, but not for the means about coefficients."
    return [text]


def _what_was_compared(analysis: Analysis, found: Verdict) -> str:
    classes = listed([f"{name} ({count:,})" for name, count in found["classes"].items()], 6)
    splits = analysis.metrics["seed"].nunique()
    return (
        f"We compared {counted(len(analysis.labels), 'method')} of sorting {counted(found['samples'], 'sample')} into "
        f"{classes}, from {counted(found['features'], 'feature')}. Each method learnt from {found['train_size']:,} of "
        f"the samples and was tested on the others{f', {splits:,} times over' if splits > 1 else ''}."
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


def _performance(analysis: Analysis) -> list[str]:
    if analysis.metrics[analysis.metric].isna().all():
        return [f"No fit gave a value for the {plain_name(analysis, analysis.metric)}."]
    found = [among_many(analysis, analysis.metric)] if len(analysis.labels) > 2 and not has_sides(analysis) else []
    for metric in analysis.leading_metrics:
        if pairs := contests(analysis, metric, 1):
            found.append(
                between_approaches(analysis, metric) if has_sides(analysis) else between(analysis, *pairs[0], metric)
            )
    # That one method overtakes another is worth telling even where a third beats both.
    crossed = analysis.found("crossing", metric=analysis.metric, outcome="measured")[["estimator", "versus"]]
    pairs = contests(analysis, analysis.metric, _MOST_PAIRS)
    pairs = [pair for pair in pairs if set(pair) in map(set, crossed.to_numpy())]
    for a, b in pairs[:1]:
        if (text := between(analysis, a, b, analysis.metric)) not in found:
            found.append(f"Taking {a} and {b} alone, {text[0].lower()}{text[1:]}")
    return list(filter(None, dict.fromkeys(found))) or [_final_means(analysis)]


def _final_means(analysis: Analysis) -> str:
    rows = analysis.means(analysis.metric).dropna(subset="mean")
    n = rows["n"].max()
    means = [
        " to ".join(dict.fromkeys(values(analysis.metric, own.min(), own.max()))) + f" for {label}"
        for label, own in rows[rows["n"] == n].groupby("estimator")["mean"]
    ]
    return f"At n = {n:,}, the {plain_name(analysis, analysis.metric)} is {listed(means, len(means))}."


def _learning_nothing(analysis: Analysis) -> Iterator[str]:
    """A rule with no feature names one class, and a contest against it is no contest."""
    rows = analysis.metrics
    if "true_positives" not in rows:
        return
    empty = (rows["true_positives"] + rows["false_positives"] == 0) & (rows["s"] > 0)
    by_point = rows.assign(empty=empty).groupby(["estimator", "scenario", "n"], sort=False)
    points = by_point.agg(empty=("empty", "all"), low=("error", "min"), high=("error", "max"))
    # A rule may use more than its difference shows, as one with means and precisions does. Then its error varies.
    points["empty"] &= np.isclose(points["low"], points["high"])
    for info in analysis.results.estimators:
        own = points.loc[info.label]
        if len(blank := own[own["empty"]]):
            errors = " to ".join(dict.fromkeys(map(percent, (blank["low"].min(), blank["high"].max()))))
            cause = " Its penalty is too strong there, so those points say little of the approach." * (
                info.form in ("number", "rate", "per_row")
            )
            yield (
                f"At {len(blank):,} of the {counted(len(own), 'point')}, {info.label} selects nothing in any seed and "
                f"predicts one class for every row, for an error of {errors}.{cause}"
            )


def _efficiency(analysis: Analysis, a: str, b: str) -> Iterator[str]:
    rows = analysis.ratios
    rows = rows[
        (rows["metric"] == "excess_error") & rows["estimator_a"].isin([a, b]) & rows["estimator_b"].isin([a, b])
    ]
    # A ratio is absent where a mean is zero, and an earlier one must not pass for the last.
    largest = rows["scenario"].map(analysis.means("error").groupby("scenario")["n"].max())
    if analysis.metric == "error" and len(rows := rows[rows["n"] == largest]):
        ratios, (first, second) = rows["ratio"], rows.iloc[0][["estimator_a", "estimator_b"]]
        if np.log(ratios).mean() < 0:
            ratios, first, second = 1 / ratios, second, first
        times = "about" if extent(ratios, 2) == "1" else f"{extent(ratios, 2)} times"
        yield f"{'At the largest n, ' * has_curves(analysis)}{first} has {times} the excess error of {second}."


def _bounds(analysis: Analysis) -> tuple[list[str], bool]:
    """What became of the theory's checks, and whether any was violated."""
    bounds = analysis.results.bounds
    if bounds is None or bounds.empty:
        return [], False
    met = bounds[bounds["state"].isin(["held", "violated"])]
    if met.empty:
        none = f"The bounds promise nothing here: their premises are met in none of {counted(len(bounds), 'check')}."
        return [none] * analysis.is_about_bounds, False
    names = met["statement"].astype(str).map(lambda statement: _STATEMENTS.get(statement, statement))
    broken = names[met["state"] == "violated"].value_counts()
    checks = f"the {len(met):,} of {counted(len(bounds), 'check')} whose premises are met"
    if len(broken):
        found = [
            f"Not every bound holds. Among {checks}, {listed([f'{x} fails in {k:,}' for x, k in broken.items()], 6)}."
        ]
    else:
        found = [f"None of the paper's error bounds is violated, in {checks}."]
    return [*found, *(_premises(bounds) if analysis.is_about_bounds else [])], bool(len(broken))


def _premises(bounds: pd.DataFrame) -> Iterator[str]:
    """From which n each estimator's premises are met. The bound on excess risk has none to wait for."""
    for label, rows in bounds[bounds["statement"] != "excess_risk"].groupby("estimator", observed=True):
        starts: dict[float, list[str]] = {}
        for statement, own in rows.groupby("statement", observed=True):
            starts.setdefault(premises_begin(own) or np.inf, []).append(_STATEMENTS.get(statement, statement))
        parts = [
            f"{f'from n = {n:,.0f}' if n < np.inf else 'at no size studied'} for {listed(names, 6)}"
            for n, names in sorted(starts.items())
        ]
        looser = [
            f"{f'n = {n:,.0f}' if n else 'more rows than were studied'} for {_STATEMENTS[name]}"
            for name, n in lemma1_begins(rows).items()
        ]
        text = f"With {label}, the premises are met in nearly every seed {'; '.join(parts)}."
        if looser:
            text += f" That is with our sharper constant. With the paper's, from Lemma 1, it takes {listed(looser)}."
        yield text


def _separability(analysis: Analysis) -> Iterator[str]:
    if (rows := analysis.results.tables.get("separability")) is None:
        return
    rows = rows[(rows["design"] == "standard") & (rows["s"] > 0)]
    kinds = {"isotropic": "the isotropic loss", "logistic": "the logistic loss", "gmrf": "a chain network's loss"}
    found = [
        f"{extent(own['attained_inverse_beta'], 2)} for "
        f"{kinds.get(loss, loss)}{' with every pair free' * (steps == 'all')}"
        for (loss, steps), own in rows.groupby(["loss", "steps"])
    ]
    if found:
        beyond = int((rows["attained_inverse_beta"] > rows["lemma_inverse_beta"] * (1 + 1e-9) + 1e-12).sum())
        yield (
            f"The constant 1/β, which is lower for a more separable loss, was found to reach {listed(found, 6)}. It "
            f"passes the paper's upper bound in {beyond or 'none'} of the {counted(len(rows), 'case')} searched."
        )


def _rows_to_reach(analysis: Analysis) -> Iterator[str]:
    rows = analysis.found("burn_in")
    if len(analysis.scenarios) > 4 or not (rows["outcome"] == "measured").any():
        return
    metric, target = rows.iloc[0][["metric", "target"]]
    own = {label: rows[rows["estimator"] == label] for label in ranking(analysis, metric)[:2]}
    needs = [f"{label} needs {sizes_by_scenario(analysis, found)}" for label, found in own.items() if len(found)]
    yield (
        f"To bring the {plain_name(analysis, metric)} to {values(metric, target)[0].replace('.0%', '%')}, "
        f"{'; '.join(needs)}."
    )


def _collapse(analysis: Analysis) -> Iterator[str]:
    rows = analysis.found("collapse", metric="l2_error")
    if not {"p", "s"} <= set(analysis.varying) or rows.empty:
        return
    spreads = rows.groupby(["estimator", "axis"], sort=False)["estimate"].mean().unstack()
    axes = spreads.idxmin(axis=1).where(spreads.min(axis=1) <= _COLLAPSED, "")
    parts = [
        f"{f'depends on n, p and s mainly through {axis}' if axis else 'follows no single curve'} for "
        f"{listed(list(own.index), 6)}"
        for axis, own in sorted(axes.groupby(axes), key=lambda group: not group[0])
    ]
    yield (
        f"The {analysis.name('l2_error')} {', and '.join(parts)}. For a sparse estimator, theory "
        "predicts one curve against "
        f"{PREDICTED_AXIS['l2_error']}."
    )
