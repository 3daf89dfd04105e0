"""The time and memory of whole runs of ``genvsdisc compare``, beside the script that an analyst would write.

The script tunes scikit-learn's estimators of the same kinds, at the same sizes. It makes one split, and its time is
multiplied by the number of ours. It writes no report. On long-tailed tables its lasso of products takes over a quarter
of an hour a split, so it is stopped once it has taken MOST_RATIO times as long as we do.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import yaml
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler

# Numeric, categorical, of six classes, wide, long-tailed, mixed, and tall with a rare class.
TABLES = ("pima", "votes", "dermatology", "prostate_singh", "cell_segmentation", "credit_spain", "lending_club")
# The longest of these runs, about a minute.
FOR_CORES = "cell_segmentation"
MOST_RATIO = 20


class Run(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float
    study: dict[str, Any]


def run_compare(table: Path, cores: int) -> Run:
    """The memory is the peak of all its processes together, in which a page that they share counts once."""
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("genvsdisc"), "compare", table, "--label", "label", "--out", out]
        before, start, peak = os.times(), time.perf_counter(), 0
        process = psutil.Popen([*map(str, command), "--cores", str(cores)], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(
                    peak, sum(own.memory_full_info().pss for own in [process, *process.children(recursive=True)])
                )
            except psutil.Error:
                continue
            time.sleep(0.5)
        if process.returncode:
            raise SystemExit(f"compare failed on {table}.")
        study = yaml.safe_load(Path(out, "compare.yaml").read_text())["studies"]["compare"]
        return Run(time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e9, study)


def _peer(label: str, classes: int) -> Any:
    shrinkages = np.linspace(0.05, 1, 10)
    lasso = LogisticRegressionCV(l1_ratios=[1], solver="liblinear" if classes == 2 else "saga", scoring="neg_log_loss")
    centroids = GridSearchCV(NearestCentroid(), {"shrink_threshold": np.geomspace(0.1, 10, 10)})
    return {
        "thresholded means": centroids,
        "shrunken centroids": centroids,
        "naive Bayes": GaussianNB(),
        "Bernoulli naive Bayes": BernoulliNB(),
        "multinomial naive Bayes": make_pipeline(MinMaxScaler(clip=True), MultinomialNB()),
        "LDA": GridSearchCV(LinearDiscriminantAnalysis("lsqr"), {"shrinkage": shrinkages}),
        "QDA": GridSearchCV(QuadraticDiscriminantAnalysis(solver="eigen"), {"shrinkage": shrinkages}),
        "lasso logistic": lasso,
        "ridge logistic": LogisticRegressionCV(l1_ratios=[0], scoring="neg_log_loss"),
        "polynomial logistic": make_pipeline(PolynomialFeatures(include_bias=False), lasso),
    }[label]


def script(table: Path, study: dict[str, Any], seconds: Any) -> None:
    X = pd.read_csv(table)
    y, start = X.pop("label"), time.process_time()
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    with warnings.catch_warnings(action="ignore"):
        for size in study["train_size"]:
            train, test, known, _ = train_test_split(X, y, train_size=size, stratify=y, random_state=0)
            for label in study["estimators"]:
                make_pipeline(prepare, _peer(label, y.nunique())).fit(train, known).predict(test)
    seconds.value = time.process_time() - start


def script_ratio(table: Path, ours: Run) -> float:
    """The script's CPU time over ours, or MOST_RATIO if it was stopped."""
    seconds, per_split = multiprocessing.Value("d", np.inf), ours.cpu / ours.study["seeds"]
    process = multiprocessing.Process(target=script, args=(table, ours.study, seconds))
    process.start()
    while process.is_alive() and sum(psutil.Process(process.pid).cpu_times()[:2]) < MOST_RATIO * per_split + 2:
        process.join(1)
    process.kill()
    process.join()
    if process.exitcode > 0:
        raise SystemExit(f"The script failed on {table}.")
    return min(seconds.value / per_split, MOST_RATIO)


def speed(data: Path) -> bool:
    ratios = []
    for name in TABLES:
        ours = run_compare(table := data / "corpus" / f"{name}.csv.gz", 2)
        ratios.append(script_ratio(table, ours))
        ratio = f"over {MOST_RATIO}" if ratios[-1] == MOST_RATIO else f"{ratios[-1]:.1f}"
        print(f"{name}: {ours.wall:.0f} s, and {ours.cpu:.0f} of CPU; the script takes {ratio}×.", flush=True)
        if name == FOR_CORES:
            one = run_compare(table, 1)
            gain = one.wall / ours.wall
            print(f"One core takes {one.wall:.0f} s, and {one.cpu:.0f} of CPU: {gain:.2f} times as long.", flush=True)
    return min(ratios) >= 5 and gain >= 1.6


def tall() -> bool:
    rng = np.random.default_rng(0)
    y, X = rng.random(200_000) < 0.35, rng.normal(size=(200_000, 8)) + 0.5 * rng.normal(size=(200_000, 1))
    with tempfile.TemporaryDirectory() as folder:
        frame = pd.DataFrame((X + np.outer(y, np.linspace(0, 1, 8))).round(4), columns=list("abcdefgh"))
        frame.assign(label=y.astype(int)).to_csv(table := Path(folder, "tall.csv"), index=False)
        ours = run_compare(table, 2)
    print(f"200,000 × 8: {ours.wall:.0f} s, {ours.cpu:.0f} of CPU, and {ours.gigabytes:.2f} GB.")
    return ours.gigabytes <= 1.5
