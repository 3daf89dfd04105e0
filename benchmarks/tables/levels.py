"""How often the verdict errs, and how often it speaks. Each check prints its figures and says whether it passed."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.tables import designs
from benchmarks.tables.study import Study, run_study
from genvsdisc.analysis.curves import mean_test
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.compare import defaults
from genvsdisc.study.compare.defaults import Written
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.table import Table

SPLITS = 30
SHARES = (0.05, 0.2, 0.4, 0.8)
NAIVE_BAYES: dict[str, Written] = {"naive Bayes": {"method": "naive_bayes"}}
RIDGE: dict[str, Written] = {"ridge": {"method": "logistic", "penalty": {"per_row": 1}, "options": {"l1_ratio": 0.0}}}
LDA: dict[str, Written] = {"LDA": {"method": "lda", "penalty": "cv"}}
LASSO: dict[str, Written] = {"lasso": {"method": "logistic", "penalty": "cv"}}


def shuffled(runs: int = 200, splits: int = 10) -> bool:
    """compare's own estimators, where the labels are noise."""
    rng, passed = np.random.default_rng(0), True
    cancer = read_table(TableOptions(path="sklearn:breast_cancer", label="label"))
    tables = {
        "breast cancer, 114 × 5": (designs.as_table(cancer.X[::5, :5], cancer.y[::5]), [91]),
        "45 × 200, with a class of 8": (designs.noise(rng, [37, 8], 200), [12, 36]),
    }
    for name, (table, sizes) in tables.items():
        estimators = defaults.estimators(table)
        counts = {metric: Counter[str]() for metric in ("error", "auc")}
        for run in range(runs):
            study = run_study(replace(table, y=rng.permutation(table.y)), estimators, sizes, splits, run)
            for metric, count in counts.items():
                found = study.verdict(metric)
                count["winner"] += found["winner"] is not None
                count["any"] += any(lead["winner"] for lead in [*found["leads"], *found["pairs"]])
                count["informed"] += any(found["beats_guessing"].values())
        for metric, count in counts.items():
            print(
                f"Shuffled {name}, {len(estimators)} estimators, by {metric}: of {runs} runs, a winner in "
                f"{count['winner']}; at any size or in any pair, {count['any']}; beats guessing, {count['informed']}.",
                flush=True,
            )
            passed &= max(count.values()) <= LEVEL * runs
    return passed


def intervals(
    draw: Callable[[designs.Rng], Table], estimators: Mapping[str, Written], sizes: list[int], runs: int, splits: int
) -> pd.DataFrame:
    """For each metric, size and quantity: the coverage over fresh tables, and the width against Nadeau and Bengio's.

    The truth is the mean over all the tables, since each one's mean over splits is unbiased for it. The quantities are
    each pair's ``difference``, each estimator's own ``mean``, and the ``gap`` between the approaches' best.
    """
    rng, rows, gaps = np.random.default_rng(1), [], []
    for run in range(runs):
        study = run_study(draw(rng), estimators, sizes, splits, run)
        new, plain = study.scenario(), study.scenario(plain=True)
        for metric in ("error", "auc"):
            for who in [*combinations(estimators, 2), *combinations(estimators, 1)]:
                test = mean_test(new, metric, *who)
                columns = sizes, test.mean, *test.interval(LEVEL), test.se / mean_test(plain, metric, *who).se
                quantity = "difference" if len(who) == 2 else "mean"
                rows += [(metric, quantity, " − ".join(who), *row) for row in zip(*columns, strict=True)]
            gaps.append((metric, *study.verdict(metric)["leads"][-1]["interval"]))
    found = pd.DataFrame(rows, columns=["metric", "quantity", "who", "size", "estimate", "low", "high", "width"])
    found["truth"] = found.groupby(["metric", "who", "size"])["estimate"].transform("mean")
    truths = found[found["size"] == sizes[-1]].groupby(["metric", "who"])["truth"].first()
    gap = pd.DataFrame(gaps, columns=["metric", "low", "high"]).assign(quantity="gap", who="", size=sizes[-1])
    gap["truth"] = gap["metric"].map({metric: _gap(truths[metric], estimators, metric) for metric in ("error", "auc")})
    found = pd.concat([found, gap]).eval("coverage = (low <= truth) & (truth <= high)")
    return found.groupby(["metric", "quantity", "size", "who"])[["coverage", "width"]].mean()


def _sides(estimators: Mapping[str, Written]) -> list[list[str]]:
    approaches = {label: METHODS[written["method"]].approach for label, written in estimators.items()}
    return [[label for label in estimators if approaches[label] == side] for side in ("generative", "discriminative")]


def _gap(means: pd.Series, estimators: Mapping[str, Written], metric: str = "error") -> float:
    generative, discriminative = (means[side].agg("max" if metric == "auc" else "min") for side in _sides(estimators))
    return float(generative - discriminative)


def coverage(runs: int = 100) -> bool:
    """Each design has as many splits as compare would give it."""
    cases = {
        "400 correlated rows": (lambda rng: designs.correlated(rng, 400, rho=0.6), NAIVE_BAYES | LDA | LASSO, 400),
        "400 rows with 12% events": (designs.rare, NAIVE_BAYES | LDA | RIDGE, 400),
        "120 subjects with about 420 rows": (designs.visits, NAIVE_BAYES | LDA | RIDGE, 420),
        "9,000 correlated rows": (lambda rng: designs.correlated(rng, 9000, rho=0.6), NAIVE_BAYES | RIDGE, 9000),
    }
    passed = True
    for name, (draw, estimators, rows) in cases.items():
        splits = defaults.repeats(draw(np.random.default_rng(0)))
        found = intervals(draw, estimators, [round(share * rows) for share in SHARES], runs, splits)
        points = found.groupby(["metric", "quantity", "size"]).agg(
            coverage=("coverage", "mean"), lowest=("coverage", "min"), width=("width", "mean")
        )
        print(f"{name}, {runs} runs. The mean and lowest over estimators or pairs; width over Nadeau and Bengio's.")
        print(points.round(3).to_string(), flush=True)
        differences = points.xs("difference", level="quantity")
        passed &= differences["coverage"].min() >= 0.93 and differences.groupby("metric")["width"].first().max() <= 0.2
    return bool(passed)


def plain_winner(study: Study) -> str | None:
    """Nadeau and Bengio's test, with the level shared among all of a side's estimators."""
    scenario, sides = study.scenario(plain=True), _sides(study.estimators)
    for name, own, rivals in (("generative", *sides), ("discriminative", *sides[::-1])):
        for label in own:
            if all(
                mean_test(scenario, "error", label, rival).interval(LEVEL / len(own))[1][-1] < 0 for rival in rivals
            ):
                return name
    return None


def power(runs: int = 36, splits: int = SPLITS) -> bool:
    """compare's own estimators on log-normal features, whose σ is set so that the discriminative side leads by 0.05."""
    rng, passed = np.random.default_rng(2), True
    for rows, sigma, count in ((200, 0.68, runs), (400, 0.72, runs), (1600, 0.87, runs // 3)):
        tables = [designs.log_normal(rng, rows, sigma) for _ in range(count)]
        estimators = defaults.estimators(tables[0])
        studies = [run_study(table, estimators, [rows * 4 // 5], splits, run) for run, table in enumerate(tables)]
        gap = _gap(pd.concat(study.metrics for study in studies).groupby("estimator")["error"].mean(), estimators)
        verdicts = [study.verdict() for study in studies]
        new = sum(found["winner"] == "discriminative" for found in verdicts)
        plain = sum(plain_winner(study) == "discriminative" for study in studies)
        covered = sum(low <= gap <= high for low, high in (found["leads"][-1]["interval"] for found in verdicts))
        print(
            f"{rows:,} rows, a true gap of {gap:.3f}: found in {new} of {count} runs, and by Nadeau and Bengio's in "
            f"{plain}. The gap's interval covers in {covered}.",
            flush=True,
        )
        passed &= new >= plain
    return passed
