"""The coverage of the intervals on a test set, and how often new rows are said to lie far from the old."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from genvsdisc.analysis.verdict.calibration import OperatingPoint, Predictions
from genvsdisc.analysis.verdict.recommendation import score
from genvsdisc.rules import class_scores
from genvsdisc.tables.distribution import extent_of
from genvsdisc.tables.table import Table

Rows = Iterator[tuple[dict[str, str], bool]]


def tables(scale: float, data: Path | None) -> Iterator[Rows]:
    yield coverage(max(round(1000 * scale), 2))
    yield distance(max(round(200 * scale), 2))


def coverage(runs: int) -> Rows:
    """The true log-odds of two normal classes, ``apart`` standard deviations from each other."""
    for sizes, apart, repeats in (
        ((10, 10), 1.5, 1),
        ((10, 10), 3, 1),
        ((90, 10), 2, 1),
        ((100, 100), 2, 1),
        ((15, 15), 2, 4),
    ):
        rng = np.random.default_rng([*sizes, repeats])
        subjects = np.repeat(np.arange(sum(sizes)), repeats)
        y, error = np.repeat([0, 1], sizes)[subjects], ndtr(-apart / 2)
        loss = np.logaddexp(0, -apart * (apart / 2 + rng.normal(size=1_000_000))).mean()
        truth = {
            "error": error,
            "balanced_error": error,
            "auc": ndtr(apart / 2**0.5),
            "log_loss": loss,
            "sensitivity": 1 - error,
        }
        test, covered = Table(np.empty((len(y), 0)), y, [], ["a", "b"], groups=subjects), []
        for _ in range(runs):
            noise = (rng.normal(size=sum(sizes))[subjects] + rng.normal(size=len(y))) / 2**0.5
            logits = class_scores(apart * (apart * (y - 0.5) + noise))
            point = OperatingPoint(1, np.bincount(y) / len(y), balanced=False)
            found = score(Predictions(logits, np.arange(len(y)), np.ones(len(y))), test, point, test_set=True)
            covered.append([found[name]["low"] <= value <= found[name]["high"] for name, value in truth.items()])
        shares = dict(zip(truth, np.mean(covered, axis=0), strict=True))
        name = f"{sizes[0]} and {sizes[1]}{f' subjects of {repeats} rows' * (repeats > 1)}, AUC {truth['auc']:.2f}"
        cells = {metric: f"{share:.3f}" for metric, share in shares.items()}
        yield {"Test rows": name} | cells, min(shares.values()) > 0.92


def distance(runs: int) -> Rows:
    """The share of sets of 30 new rows that get a warning."""
    for rows, p, law in (
        (8, 2000, "normal"),
        (60, 2000, "normal"),
        (60, 8, "normal"),
        (500, 8, "normal"),
        (200, 20, "lognormal"),
    ):
        y, warned = np.arange(rows) % 2, []
        for run in range(runs):
            rng = np.random.default_rng([rows, p, run])
            X, new = (getattr(rng, law)(size=(size, p)) + 10 for size in (rows, 30))
            extent = extent_of(Table(X, y, [""] * p, ["a", "b"]))
            changes = (new, new + 1.5 * X.std(), new * np.where(np.arange(p), 1, 18), np.vstack([new, 2 * new[0]]))
            warned.append([any(extent.warnings(changed, [""] * 31)) for changed in changes])
        headings = ("Like the old", "Shifted by 1.5 SD", "One feature in other units", "One row doubled")
        shares = np.mean(warned, axis=0)
        cells = {name: f"{share:.2f}" for name, share in zip(headings, shares, strict=True)}
        yield {"Training table": f"{rows} × {p:,}, {law}"} | cells, shares[0] <= 0.1
