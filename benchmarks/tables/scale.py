"""Check what docs/benchmarks.md claims of ``genvsdisc compare``. The exit status is 1 if a claim fails.

    python benchmarks/tables.py [shuffled] [halves] [scale] [--runs N] [--data FOLDER]

The folder holds alon_colon.csv and sachs.csv, which the project may not redistribute. Without it, simulated tables of
the same shapes stand in.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import psutil
from scipy.stats import binom

from genvsdisc.analysis.differences.edges import differing_edges
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.methods import logistic, naive_bayes, shrunken_centroids, thresholded_means
from genvsdisc.methods.registry import METHODS
from genvsdisc.settings.penalty import parse_penalty
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.study.compare import defaults
from genvsdisc.tables.preparation import prepare
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.splits import split
from genvsdisc.tables.table import Table

FITS = {m.__name__.rpartition(".")[2]: m.fit for m in (logistic, naive_bayes, shrunken_centroids, thresholded_means)}
SPLITS = 15


def plausibly_five_percent(hits, runs):
    return binom.sf(hits - 1, runs, 0.05) > 0.01


def simulated(counts, p, rng):
    """Correlated features with heavy tails, and no difference between the classes."""
    y = np.repeat([0, 1], counts)
    X = rng.standard_t(5, size=(len(y), p)) + rng.normal(size=(len(y), 3)) @ rng.normal(size=(3, p))
    return Table(X, y, [f"g{j}" for j in range(p)], ["a", "b"])


def judge(table, run):
    """The verdict of compare's estimators at its largest training size, and the metrics behind it."""
    sample, size, estimators = table.sample(), defaults.train_sizes(table)[-1], defaults.estimators(table)
    rows = []
    for seed in range(SPLITS):
        train, test = split(sample, size, [run, seed])
        for label, estimator in estimators.items():
            entry = METHODS[estimator["method"]]
            prepared = prepare(sample.subset(train), mixed=entry.mixed)
            penalty = parse_penalty(estimator.get("penalty", entry.default_penalty)).resolved(sample.p, size / 2)
            fit = FITS[estimator["method"]](prepared.sample, penalty, **estimator.get("options", {}))
            scores = held_out_metrics(fit.rule.decision(prepared.transform(sample.X[test])), sample.y[test], True)
            cell = {"estimator": label, "seed": seed, "train_size": size, "train_rows": size, "test_rows": len(test)}
            rows.append(cell | scores)
    approaches = {label: METHODS[estimator["method"]].approach for label, estimator in estimators.items()}
    metrics = pd.DataFrame(rows)
    return verdict(metrics, approaches, table), metrics


def shuffled(runs, data):
    rng = np.random.default_rng(0)
    cancer = read_table(TableOptions(path="sklearn:breast_cancer", label="label"))
    tables = {
        "breast cancer, 114 × 10": Table(cancer.X[::5, :10], cancer.y[::5], cancer.feature_names[:10], ["a", "b"])
    }
    if data:
        tables["Alon"] = read_table(TableOptions(path=str(data / "alon_colon.csv"), label="label", log=True))
    else:
        tables["simulated, 62 × 2000"] = simulated([22, 40], 2000, rng)
    passed = True
    for name, table in tables.items():
        verdicts, metrics = zip(
            *(judge(replace(table, y=rng.permutation(table.y)), run) for run in range(runs)), strict=True
        )
        winners = sum(found["winner"] is not None for found in verdicts)
        balanced = np.array([rows["balanced_error"].mean() for rows in metrics])
        se = balanced.std(ddof=1) / np.sqrt(runs)
        print(
            f"Shuffled {name}: a winner in {winners} of {runs} runs. "
            f"Balanced error {balanced.mean():.3f} ± {se:.3f}; error {pd.concat(metrics)['error'].mean():.3f}, "
            f"against {verdicts[0]['majority_error']:.3f} for naming the larger class."
        )
        passed &= plausibly_five_percent(winners, runs) and abs(balanced.mean() - 0.5) < 3 * se
    return passed


def halves(runs, data):
    rng = np.random.default_rng(0)
    name, table, rows = "a simulated condition", simulated([853, 1], 11, rng), np.arange(853)
    if data:
        name, table = "Sachs cd3cd28", read_table(TableOptions(path=str(data / "sachs.csv"), label="label", log=True))
        rows = np.flatnonzero(table.y == table.class_names.index("cd3cd28"))
    passed = True
    for size, first in ((853, 426), (60, 15)):
        hits = 0
        for run in range(runs):
            X, y = table.X[rng.permutation(rows)[:size]], (np.arange(size) >= first).astype(np.int64)
            edges = differing_edges(
                Table(X, y, table.feature_names, ["a", "b"]), stream=[run], network=11, permutations=100
            )
            hits += any(edge["p_adjusted"] < 0.05 for edge in edges)
        print(
            f"Random parts of {name}, {first} and {size - first} rows: an adjusted p < 0.05 in {hits} of {runs} runs."
        )
        passed &= plausibly_five_percent(hits, runs)
    return passed


def measure(command):
    """Elapsed seconds, CPU seconds and the peak of the memory held by all the command's processes, in GB."""
    start, before, peak = time.monotonic(), os.times(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"this failed: {' '.join(command)}")
    return time.monotonic() - start, sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e9


def scale(runs, data):
    """The claims are judged on CPU time, which other work on the machine disturbs less."""
    rng, costs = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in (80, 800):
            table = simulated([rows // 2] * 2, 12_000, rng)
            table.X[table.y == 1, :20] += 1.5
            frame = pd.DataFrame(table.X.round(4), columns=table.feature_names).assign(label=table.y)
            frame.to_csv(path := f"{folder}/{rows}.csv", index=False)
            program = str(Path(sys.executable).with_name("genvsdisc"))
            costs[rows] = measure([program, "compare", path, "--label", "label", "--out", path[:-4], "--cores", "2"])
            print("{} × 12,000: {:.0f} s elapsed, {:.0f} s of CPU, {:.2f} GB.".format(rows, *costs[rows]), flush=True)
    print(f"Ten times the rows took {costs[800][1] / costs[80][1]:.1f} times the CPU.")
    return costs[80][1] < 2 * 60 and costs[80][2] < 2 and costs[800][1] < 15 * costs[80][1]


if __name__ == "__main__":
    checks = {"shuffled": shuffled, "halves": halves, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(checks)}; all by default")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--data", type=Path, default=os.environ.get("GENVSDISC_DATA"))
    arguments = parser.parse_args()
    failed = [name for name in arguments.checks or checks if not checks[name](arguments.runs, arguments.data)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
