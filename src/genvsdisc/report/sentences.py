"""A study's design, question, answer and warnings, in words. Those of a table's verdict are in ``analysis.verdict``."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from genvsdisc.analysis.across_tables import leading_rivals
from genvsdisc.analysis.claims import CLAIMS, LOSSES, MET, STATEMENTS, Evidence, judged, premises_begin
from genvsdisc.analysis.classics import KnownAnswer
from genvsdisc.analysis.contests import Contest, contest, ranking, sides_of, tally
from genvsdisc.analysis.estimator_info import semi_supervised_pairs
from genvsdisc.analysis.findings import PREDICTED_AXIS
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.analysis.verdict.sentences import advice, conclusion, headline, recommendation
from genvsdisc.analysis.wording import capitalised, extent, levels, listed, number, percent, span
from genvsdisc.report.methods import design_settings, population
from genvsdisc.tables.words import counted

# Curves whose log errors spread more than this, about a factor 1.25, are not one curve.
_COLLAPSED = 0.22
_MOST_OWN = 3
_TROUBLE = {
    "separated": "separated the classes perfectly",
    "not_converged": "did not converge",
    "not_a_minimiser": "stopped far from the minimum",
    "unbounded": "had no minimum",
    "singular": "met a singular covariance",
}


def design(analysis: Analysis) -> str:
    """Describe the study in one line."""
    results, sizes = analysis.results, levels(analysis.metrics["n"].unique().tolist())
    if verdict := results.verdict:
        parts = [counted(verdict["samples"], "sample"), counted(verdict["features"], "feature")]
    elif analysis.is_table:
        parts = [_tables(analysis), f"{sizes} training rows"]
    else:
        parts = [f"{results.model} model", *design_settings(analysis), f"n = {sizes}"]
    return " · ".join([*parts, analysis.repeats])


def _tables(analysis: Analysis) -> str:
    tables = counted(len({part.setting.get("table") for part in analysis.results.parts.values()}), "table")
    changes = [f"{key} = {levels(analysis.settings[key].tolist())}" for key in analysis.results.swept if key != "table"]
    return f"{tables} with {listed(changes)}" if changes else tables


def question(analysis: Analysis, known: KnownAnswer | None) -> str:
    results, name = analysis.results, analysis.plain_name(analysis.metric)
    if verdict := results.verdict:
        classes = listed([f"{name} ({count:,})" for name, count in verdict["classes"].items()], 6)
        return (
            f"We compared {counted(len(analysis.labels), 'method')} of sorting {counted(verdict['samples'], 'sample')} "
            f"into {classes}, from {counted(verdict['features'], 'feature')}. In each of {analysis.repeats}, every "
            f"method learnt from {verdict['train_size']:,} of the samples and was tested on the others."
        )
    if analysis.is_table:
        return f"Which method does best on {_tables(analysis)}, from few rows to many?"
    if "separability" in results.tables:
        return "How separable is each loss: how far can its remainder spread an error in one parameter to the others?"
    if known:
        asked = f"{known.classic.name} is a published result. Does this software reproduce it"
    elif claims := analysis.config.get("claims"):
        asked = f"Is the paper right that {'; and that '.join(CLAIMS[x][0].lower() + CLAIMS[x][1:-1] for x in claims)}"
    elif analysis.is_about_bounds:
        asked = "Do the error bounds hold, and from what sample size are their premises met"
    else:
        named = {info.label: f"{info.label} ({info.approach})" for info in results.estimators if info.approach}
        sides = [named.get(side, side) for side in dict.fromkeys(sides_of(analysis).values())]
        varied = [*analysis.chosen, "the sample size n"] if analysis.has_curves else analysis.chosen
        asked = f"Which has the better {name}, " if len(sides) > 1 else f"What is the {name} of "
        asked += listed(sides, 4, "or") + (f", and how does that depend on {listed(varied)}" if varied else "")
    return f"{asked}? The data are simulated: {population(analysis)}."


def answer(analysis: Analysis, evidence: Sequence[Evidence] = ()) -> list[str]:
    """Write a paragraph for each finding, the main one first."""
    results = analysis.results
    if verdict := results.verdict:
        features = [_top_features(results.tables["signature"])] if "signature" in results.tables else []
        return [*recommendation(verdict), *_own_estimators(analysis), *features, conclusion(verdict)]
    if "across_tables" in results.tables:
        winners = Counter(part.verdict["winner"] for part in results.parts.values() if part.verdict)
        counts = [
            f"{f'the {side}' if side else 'neither'} approach wins on {counted(count, 'table')}"
            for side, count in winners.most_common()
        ]
        rivals = leading_rivals(results.tables["across_tables"], results)
        across = [" ".join(_across_tables(pair, analysis.plain_name(analysis.metric))) for pair in rivals]
        alone = [f"Taking each table alone, at its largest size, {listed(counts)}."] * (results.swept == ["table"])
        rule = "Each interval is for its gap alone. To count as ahead, a lead must also allow for all pairs and sizes."
        return [*across, *[rule] * bool(across), *_own_estimators(analysis), *alone]
    if asked := analysis.config.get("claims"):
        claims = [claim for name in asked for claim in judged(list(evidence)) if claim.claim == name]
        return [
            " ".join(
                [f"{capitalised(claim.verdict)}: “{claim.statement}”", *(x["evidence"] for x in claim.evidence[:2])]
            )
            for claim in claims
        ] + [*_collapse(analysis), *_bounds(analysis)]
    if analysis.is_about_bounds and (theory := list(_bounds(analysis))):
        return [*_separability(results), *theory]
    contests = [contest(analysis, metric) for metric in analysis.leading_metrics]
    paragraphs = [" ".join(_outcome(own)) for own in contests if len(own.winners)]
    if not any(own.widest for own in contests):
        paragraphs.append(_final_means(analysis))
    return [
        *_unlabelled(analysis),
        *paragraphs,
        *_own_estimators(analysis),
        *_empty_fits(analysis),
        *_collapse(analysis),
        *_bounds(analysis),
    ]


def summary(analysis: Analysis, paragraphs: list[str]) -> list[str]:
    """Return the part of the answer that an index shows."""
    if verdict := analysis.results.verdict:
        return [f"{headline(verdict)} {advice(verdict)}"]
    if "across_tables" in analysis.results.tables:
        return paragraphs
    return paragraphs[: 2 if analysis.is_network or analysis.config.get("claims") else 1]


def warnings(analysis: Analysis) -> list[str]:
    """Write what a reader must know before trusting any number. A table's verdict gathers its own."""
    if verdict := analysis.results.verdict:
        return verdict["warnings"]
    if parts := analysis.results.parts:
        return list(_warnings_by_kind(parts))
    metrics = analysis.metrics
    counts = metrics[metrics["status"] != "ok"].groupby(["status", "estimator"], observed=True).size()
    if counts.empty:
        return []
    kinds = [f"{n:,} of {label} {_TROUBLE.get(status, 'failed')}" for (status, label), n in counts.nlargest(99).items()]
    text = f"Not every fit succeeded. Among the {counted(len(metrics), 'fit')}, {listed(kinds, 8)}."
    if lost := metrics[analysis.metric].isna().sum():
        text += f" The means leave out {counted(lost, 'fit')}, which may flatter the methods concerned."
    if "separated" in counts:
        text += " A separated fit counts for the error, but not for the means about coefficients."
    return [text]


def _warnings_by_kind(parts: dict[str, StudyResults]) -> Iterator[str]:
    """Give each kind of warning once. Two of one kind start with the same words, names and numbers apart."""
    kinds: dict[str, dict[str, str]] = {}
    for name, part in parts.items():
        for text in part.verdict["warnings"] if part.verdict else ():
            plain = re.sub("|".join([r"'[^']*'", *(re.escape(info.label) for info in part.estimators)]), "", text)
            kinds.setdefault(" ".join(re.findall("[a-z]{3,}", plain.lower())[:3]), {}).setdefault(name, text)
    for (name, text), *others in (own.items() for own in kinds.values()):
        alike = f" The pages of {listed([other for other, _ in others], 8)} have such a warning too." if others else ""
        yield f"{name}: {text}{alike}"


def _across_tables(pair: pd.DataFrame, metric: str) -> Iterator[str]:
    """Say how one pair's lead changes from few rows to many."""

    def sizes(own: Iterable[float]) -> str:
        rows, shares = [f"{size:,.0f}" for size in own if size >= 1], [f"{size:.0%}" for size in own if size < 1]
        return listed(
            [*([f"{listed(rows)} rows"] if rows else []), *([f"{listed(shares)} of the rows"] if shares else [])]
        )

    a, b, where = pair.iloc[0][["estimator", "versus", "where"]]
    outcomes = [
        f"{f'{winner} is ahead' if winner else 'it is too close to call'} with {sizes(own.tolist())}"
        for winner, own in pair["train_size"].groupby(pair["winner"].fillna(""), sort=False)
    ]
    yield f"Between {a} and {b}, in {metric} across the tables{where and f' at {where}'}, {'; '.join(outcomes)}."
    ends = [
        f"{number(x.mean_difference, 2)}{'' if np.isnan(x.low) else f' (95% interval {span(x.low, x.high, 2)})'} with "
        f"{sizes([x.train_size])}, where {a} is better on {x.wins} of {counted(x.tables, 'table')}"
        for x in pair.iloc[sorted({0, len(pair) - 1})].itertuples()
    ]
    yield f"The mean gap, {a} minus {b}, is {'; and '.join(ends)}."


def _top_features(signature: pd.DataFrame) -> str:
    if (found := signature.loc[signature["q_value"] < LEVEL, "feature"]).empty:
        return "No single feature clearly differs between the classes."
    return f"The classes differ in {len(found):,} of the {counted(len(signature), 'feature')}: {listed(found, 5)}."


def _values(metric: str, *means: float) -> list[str]:
    """Write means with enough digits to tell them apart. ``metric`` is the name in a sentence."""
    for more in range(4):
        texts = [percent(x, 1 + more) if metric in ("error", "balanced error") else number(x, 3 + more) for x in means]
        if len(set(texts)) == len(set(means)):
            break
    return texts


def _outcome(found: Contest) -> Iterator[str]:
    """Say who wins a simulation, where, and by how much."""
    yield f"In {found.metric}, {tally(found.winners, found.sides)}."
    if found.divide:
        key, wins = found.divide
        yield f"The wins are {listed(f'for {side} where {key} is {levels(own)}' for side, own in wins.items())}."
    if row := found.widest:
        own, rival = _values(found.metric, row["mean_a"], row["mean_b"])
        yield (
            f"The widest significant gap is at {row['place']}, where the {found.metric} is {own} for "
            f"{row['estimator_a']} and {rival} for {row['estimator_b']}."
        )
    for (a, b), rows in islice(found.crossings.groupby(["estimator", "versus"], sort=False), 2):
        sizes = [f"n = {number(float(f'{x.estimate:.2g}'))}{x.place and f' when {x.place}'}" for x in rows.itertuples()]
        yield f"As the sample grows, {a} overtakes {b} near {listed(sizes, 4)}."


def _unlabelled(analysis: Analysis) -> Iterator[str]:
    for a, b in semi_supervised_pairs(analysis.results.estimators) if "unlabelled" in analysis.keys else ():
        rows = analysis.duel(a, b, analysis.metric)
        if len(rows := rows[rows["scenario"].map(analysis.settings["unlabelled"]) > 0]):
            yield f"Where there are unlabelled rows, from which {a} learns, {tally(rows['winner'], [a, b])}."


def _own_estimators(analysis: Analysis) -> Iterator[str]:
    """Say how each of the user's own estimators does against each of ours, or else against each other."""
    infos, rows = analysis.results.estimators, having(analysis.duels, metric=analysis.metric)
    own = [label for label in ranking(analysis, analysis.metric) if not infos[analysis.labels.index(label)].traits]
    for label in own[:_MOST_OWN] if len(infos) > 2 or analysis.results.verdict else ():
        duels = having(rows, estimator_a=label)
        duels = duels if len(own) == len(infos) else duels[~duels["estimator_b"].isin(own)]
        counts = [
            f"against {rival} it wins at {(part['winner'] == label).sum():,} and loses at "
            f"{(part['winner'] == rival).sum():,}"
            for rival, part in duels.groupby("estimator_b", sort=False)
        ]
        if counts:
            points = counted(
                len(duels.drop_duplicates(["scenario", "n"])), "size" if analysis.results.verdict else "point"
            )
            yield (
                f"Your estimator {label} was compared in {analysis.plain_name(analysis.metric)} at {points}: "
                f"{'; '.join(counts[:8])}. The rest is too close to call."
            )


def _final_means(analysis: Analysis) -> str:
    name, rows = analysis.plain_name(analysis.metric), analysis.means(analysis.metric).dropna(subset="mean")
    if rows.empty:
        return f"No fit gave a value for the {name}."
    groups = having(rows, n=rows["n"].max()).groupby("estimator")["mean"]
    means = [f"{' to '.join(_values(name, *sorted({own.min(), own.max()})))} for {label}" for label, own in groups]
    return f"At n = {rows['n'].max():,}, the {name} is {listed(means, 8)}."


def _empty_fits(analysis: Analysis) -> Iterator[str]:
    """Point out rules with no feature. They predict one class, so a contest against them says little."""
    rows = analysis.metrics
    if "true_positives" not in rows:
        return
    empty = (rows["true_positives"] + rows["false_positives"] == 0) & (rows["s"] > 0)
    points = rows.assign(empty=empty).groupby(["estimator", "scenario", "n"])
    # A rule may use more than its difference shows, as one with means and precisions does. Then its error varies.
    constant = points["empty"].all() & np.isclose(points["error"].min(), points["error"].max())
    for label, own in constant.groupby("estimator"):
        if own.any():
            yield (
                f"At {own.sum():,} of the {counted(len(own), 'point')}, {label} selects nothing in any seed and "
                "predicts one class for every row. A win against it says little there."
            )


def _collapse(analysis: Analysis) -> Iterator[str]:
    rows = analysis.found("collapse", metric="l2_error")
    if {"p", "s"} <= set(analysis.varying) and len(rows):
        spreads = rows.pivot_table("estimate", "estimator", "axis")
        parts = [
            f"{f'one curve against {own.idxmin()}' if own.min() <= _COLLAPSED else 'no single curve'} for {label}"
            for label, own in spreads.iterrows()
        ]
        yield (
            f"The {analysis.name('l2_error')} follows {listed(parts, 6)}. For a sparse estimator, theory predicts one "
            f"curve against {PREDICTED_AXIS['l2_error']}."
        )


def _bounds(analysis: Analysis) -> Iterator[str]:
    """Report any violated bound, and in a study about the bounds also from which n their premises are met."""
    if (bounds := analysis.results.bounds) is None or bounds.empty:
        return
    bounds = bounds.assign(statement=bounds["statement"].astype(str).replace(STATEMENTS))
    checks = f"{bounds['state'].isin(MET).sum():,} of {counted(len(bounds), 'check')} whose premises are met"
    if len(broken := having(bounds, state="violated")["statement"].value_counts()):
        yield f"Not every bound holds. Among the {checks}, {listed(f'{x} fails in {k:,}' for x, k in broken.items())}."
    elif analysis.is_about_bounds:
        met = bounds.loc[bounds["state"].isin(MET), "statement"].value_counts()
        each = "; ".join(f"{count:,} of {statement}" for statement, count in met.items())
        yield f"No bound is violated, in the {checks}{each and f': {each}'}."
    if not analysis.is_about_bounds:
        return
    # The bound on excess risk has no premise to wait for.
    for label, rows in bounds[bounds["statement"] != STATEMENTS["excess_risk"]].groupby("estimator", observed=True):
        starts = pd.Series({name: premises_begin(own) or np.inf for name, own in rows.groupby("statement")})
        parts = [
            f"{f'from n = {n:,.0f}' if n < np.inf else 'at no size studied'} for {listed(own.index)}"
            for n, own in starts.groupby(starts)
        ]
        yield f"With {label}, the premises are met in nearly every seed {'; '.join(parts)}."


def _separability(results: StudyResults) -> Iterator[str]:
    if (rows := results.tables.get("separability")) is None or (
        rows := rows.query("design == 'standard' and s > 0")
    ).empty:
        return
    found = [
        f"{extent(own, 2)} for {LOSSES[key]}" for key, own in rows.groupby(["loss", "steps"])["attained_inverse_beta"]
    ]
    beyond = (rows["attained_inverse_beta"] > rows["lemma_inverse_beta"] * (1 + 1e-9) + 1e-12).sum()
    yield (
        f"The constant 1/β, which is lower for a more separable loss, was found to reach {listed(found)}. It passes "
        f"the paper's upper bound in {beyond or 'none'} of the {counted(len(rows), 'case')} searched."
    )
