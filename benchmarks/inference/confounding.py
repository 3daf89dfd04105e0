"""Null designs with and without their remedies, the level of the warnings, and the tests that hold covariates."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.tables.study import run_study
from genvsdisc.analysis.differences.feature_tests import feature_tests
from genvsdisc.analysis.verdict.cautions import confounding
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare import defaults
from genvsdisc.tables.adjustment import covariate_coding, regress
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.preparation import prepare
from genvsdisc.tables.reading import check_depth, read_table
from genvsdisc.tables.table import Design, Table

Rows = Iterator[tuple[dict[str, str], bool]]
ROWS, GENES = 60, 2000
Y = np.repeat([0, 1], ROWS // 2)
# 26 of each class's 30 rows are in its own batch.
BATCH = np.where(np.arange(ROWS) % 30 < 26, Y, 1 - Y)


def tables(scale: float, data: Path | None) -> Iterator[Rows]:
    yield null_designs(max(round(10 * scale), 1))
    yield trace_of_depth(max(round(20 * scale), 2))
    yield slopes(max(round(100 * scale), 2))
    yield false_warnings(max(round(500 * scale), 2))
    yield modelled_tests(max(round(300 * scale), 2))


def counts(
    rng: np.random.Generator, depth: float = 1, shift: float = 0, rows: int = ROWS, genes: int = GENES, level: float = 4
):
    """Negative binomial with dispersion 0.1. A batch moves a tenth of the genes by ``shift`` in log2, up or down."""
    means = np.outer(rng.lognormal(0, 0.15, rows) * depth ** np.resize(Y, rows), rng.lognormal(level, 1.5, genes))
    means[:, : genes // 10] *= 2.0 ** np.outer(shift * np.resize(BATCH, rows), rng.choice([-1, 1], genes // 10))
    return rng.negative_binomial(10, 10 / (10 + means)).astype(float)


def _read(X: np.ndarray, batch: np.ndarray, **options: object) -> Table:
    names = [f"s{i}" for i in range(ROWS)]
    with TemporaryDirectory() as folder:
        pd.DataFrame(X.T.astype(int), [f"g{j}" for j in range(GENES)], names).to_csv(f"{folder}/counts.csv")
        pd.DataFrame({"id": names, "label": Y, "batch": batch}).to_csv(f"{folder}/sheet.csv", index=False)
        paths = {"path": f"{folder}/counts.csv", "samples": f"{folder}/sheet.csv"}
        return read_table(TableOptions(label="label", log=True, **paths, **options))


def _deep(table: Table) -> bool:
    """Whether the check of depth refuses the table, or warns of it."""
    try:
        check_depth(table, said := [])
    except InputError:
        return True
    return bool(said)


def _found(table: Table) -> int:
    return int((feature_tests(corrected(table, "trend")[1]).q_value < 0.05).sum())


def null_designs(seeds: int) -> Rows:
    """``compare``'s own estimators on 30 splits. With nothing confounded, the AUC strays from ½ by chance alone."""
    designs = {
        "Cases 1.5 times as deep": ({"depth": 1.5}, np.arange(ROWS) % 2, {"normalize": "median_ratio"}),
        "A confounded batch": ({"shift": 1}, BATCH, {"adjust": ["batch"]}),
        "Nothing confounded": ({}, np.arange(ROWS) % 2, {}),
    }
    for index, (name, (drawn, batch, remedy)) in enumerate(designs.items()):
        runs = []
        for seed in range(seeds):
            X = counts(np.random.default_rng([index, seed]), **drawn)
            plain, mended = _read(X, batch, normalize="none"), _read(X, batch, **{"normalize": "none"} | remedy)
            study = run_study(mended, defaults.estimators(mended), [48], 30, seed)
            aucs, informed = study.metrics.groupby("estimator")["auc"].mean(), study.verdict()["beats_guessing"]
            warned = [_deep(plain) or any(confounding(plain)), any(confounding(mended))]
            runs.append(
                [*warned, _found(plain), _found(mended), aucs.mean(), (aucs - 0.5).abs().max(), any(informed.values())]
            )
        warned, still, before, after, auc, farthest, informed = np.array(runs, float).T
        passing = (after == 0) & (abs(auc - 0.5) <= 0.1)
        cells = {
            "Design": name,
            "Refused or warned without the flag": f"{warned.sum():.0f} of {seeds}",
            "With it": f"{still.sum():.0f}",
            "Median features at q < 0.05, without": f"{np.median(before):.0f}",
            "Seeds with none, with": f"{(after == 0).sum()}",
            "AUC, mean of the estimators": f"{auc.mean():.3f} ({auc.min():.2f} to {auc.max():.2f})",
            "Seeds within 0.1 of ½": f"{(abs(auc - 0.5) <= 0.1).sum()}",
            "For every estimator": f"{(farthest <= 0.1).sum()}",
            "Said to beat guessing": f"{informed.sum():.0f}",
        }
        yield cells, not remedy or (passing & (warned > 0)).mean() >= 0.9


def trace_of_depth(runs: int) -> Rows:
    """The AUC on fresh rows of the difference of means, where only depth differs and the median count is 12."""
    for normalize in ("median_ratio", "cpm", "clr"):
        aucs = []
        for run in range(runs):
            X = counts(np.random.default_rng(run), depth=1.5, rows=4 * ROWS, level=2.5)
            table, row = Table(X[:ROWS], Y, [""] * GENES, ["a", "b"], design=Design(normalize, log_offset=1)), []
            for correction, seen in (corrected(table, "logarithm"), corrected(table)):
                prepared = prepare(seen.sample(), mixed=False, moderate=True)
                decision = prepared.transform(correction.apply(X[ROWS:])) @ ((Y - 0.5) @ prepared.sample.X)
                row.append(held_out_metrics(decision, np.tile(Y, 3), False)["auc"])
            aucs.append(row)
        plain, ours = np.mean(aucs, axis=0)
        yield (
            {"`--normalize`": normalize, "Plain logarithms": f"{plain:.3f}", "Less the trend": f"{ours:.3f}"},
            ours < 0.55,
        )


def slopes(runs: int) -> Rows:
    """The AUC on fresh rows of the difference of means, by how a confounded batch's slopes were fitted."""
    design, Z = Design(covariates={"batch": ["a", "b"]}), BATCH[:, None].astype(float)
    coded = covariate_coding(Z, design).transform(Z)
    for differing, size in ((0, 0), (200, 0.5), (50, 1), (10, 3)):
        aucs = []
        for run in range(runs):
            rng = np.random.default_rng([differing, run])
            means = np.outer(BATCH, np.arange(GENES) < GENES // 10) + size * np.outer(
                Y, np.arange(GENES)[::-1] < differing
            )
            X, new = means + rng.normal(size=(2, ROWS, GENES))
            fitted = regress(X, Y, coded)
            ours = corrected(Table(X, Y, [""] * GENES, ["a", "b"], design=design, covariates=Z))[0].adjustment.slopes
            aucs.append([])
            for slope in (0 * ours, fitted.slopes - fitted.borrowed, fitted.slopes, ours):
                weights = (Y - 0.5) @ (X - coded @ slope)
                aucs[-1].append(held_out_metrics((new - coded @ slope) @ weights, Y, False)["auc"])
        headings = ("Not adjusted", "Beside the class", "Without the class", "`--adjust`")
        mean = np.mean(aucs, axis=0)
        cells = {"Features that differ": f"{differing}, by {size} SD" if size else "None"}
        yield (
            cells | {name: f"{auc:.3f}" for name, auc in zip(headings, mean, strict=True)},
            bool(size) or abs(mean[-1] - 0.5) < 0.03,
        )


def false_warnings(runs: int) -> Rows:
    """Raw counts with gaps, and a sheet of six columns, none of which has to do with the class.

    Depth differs by chance, and is tested at the features' own level of 5%.
    """
    for sizes in ((4, 4), (30, 30), (10, 90), (20, 20, 20)):
        y, said = np.repeat(range(len(sizes)), sizes), []
        for run in range(runs):
            rng = np.random.default_rng([*sizes, run])
            X = counts(rng, rows=len(y), genes=100)
            X[:, :20][rng.random((len(y), 20)) < rng.uniform(0, 0.4, (len(y), 1))] = np.nan
            sheet = {f"levels {k}": [f"l{level}" for level in rng.integers(k, size=len(y))] for k in (2, 3, 6, 12)}
            sheet |= {"age": rng.normal(50, 10, len(y)), "dose": rng.lognormal(0, 1.5, len(y))}
            described = {name: list(map(str, values)) for name, values in sheet.items()}
            names = list(map(str, range(100)))
            table = Table(
                np.log2(X + 1),
                y,
                names,
                names[: len(sizes)],
                described=described,
                design=Design(log_offset=1, whole=True),
            )
            found = " ".join(confounding(table))
            said.append(
                [
                    _deep(table),
                    "'levels" in found or "'age'" in found or "'dose'" in found,
                    "missing" in found,
                    bool(found),
                ]
            )
        shares = np.mean(said, axis=0)
        cells = dict(
            zip(("Depth", "Sheet", "Missing values", "Either"), (f"{share:.3f}" for share in shares), strict=True)
        )
        yield (
            {"Rows in each class": ", ".join(map(str, sizes))} | cells,
            shares[-1] < 0.06 and shares[0] < 0.05 + 2.5 * np.sqrt(0.05 / runs),
        )


def modelled_tests(runs: int) -> Rows:
    """200 features, of which the covariate moves all, and the class none or 20."""
    unequal = np.repeat([0, 1], [45, 15])
    designs = {
        "Confounded batch": (Y, BATCH, None, 1),
        "Confounded age": (Y, Y + np.random.default_rng(0).normal(size=ROWS), None, 1),
        "45 and 15 rows, the smaller class twice as spread": (unequal, BATCH, None, 1 + unequal),
        "Three classes": (np.arange(ROWS) // 20, BATCH, None, 1),
        "20 subjects of 3 rows": (Y, BATCH, np.arange(ROWS) // 3, 1),
        "25 pairs, and 10 subjects seen once": (Y, BATCH[::-1] * (np.arange(ROWS) % 2), np.r_[0:30, 5:35], 1),
    }
    for index, (name, (y, covariate, groups, spread)) in enumerate(designs.items()):
        design, shares = Design(covariates={"z": None}, paired="pairs" in name), []
        for run in range(runs):
            rng = np.random.default_rng([index, run])
            X = rng.normal(size=(ROWS, 200)) * np.reshape(spread, (-1, 1)) + np.outer(covariate, rng.normal(size=200))
            X += 0 if groups is None else rng.normal(size=(ROWS, 200))[groups]
            X[:, :10][rng.random((ROWS, 10)) < 0.1] = np.nan
            names = list(map(str, range(200)))
            table = Table(
                X, y, names, names[: y.max() + 1], groups=groups, design=design, covariates=covariate[:, None] * 1.0
            )
            null = feature_tests(table)
            power = feature_tests(replace(table, X=X + 1.5 * np.outer(y == 1, np.arange(200) >= 180))).q_value[180:]
            shares.append([(null.p_value < 0.05).mean(), (null.q_value < 0.05).any(), (power < 0.05).mean()])
        level, false, power = np.mean(shares, axis=0)
        cells = {"Design": name, "p < 0.05": f"{level:.3f}", "Any q < 0.05": f"{false:.3f}", "Power": f"{power:.2f}"}
        yield cells, level < 0.06 and false < 0.05 + 2.5 * np.sqrt(0.05 / runs)
