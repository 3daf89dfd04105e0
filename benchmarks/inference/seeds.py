"""False winners when seeds are added until a comparison is settled, and the coverage of ratios of means."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from genvsdisc.analysis.comparisons import compare, look_alpha, ratios, unsettled
from genvsdisc.analysis.curves import Scenario
from genvsdisc.study.config.schema import SeedsConfig

SIZES = np.arange(25, 201, 25)
Row = tuple[dict[str, str], bool]
Noise = Callable[[np.random.Generator, int], np.ndarray]


@cache
def real_errors() -> np.ndarray:
    """Exact errors of thresholded means at two thresholds, on nested samples: (2, sizes, 20,000 seeds)."""
    rng, truth = np.random.default_rng(0), np.where(np.arange(64) < 4, 1.0, 0.0)
    steps = rng.standard_normal((2, len(SIZES), 20_000, 64)) * np.sqrt(25)
    low, high = steps.cumsum(axis=1) / SIZES[:, None, None] + np.array([-0.5, 0.5])[:, None, None, None] * truth
    errors = []
    for constant in (1, 2):
        threshold = constant * np.sqrt(np.log(64) / SIZES)[:, None, None]
        weights = np.sign(high - low) * np.maximum(np.abs(high - low) - threshold, 0)
        size, middle = np.maximum(np.linalg.norm(weights, axis=-1), 1e-99), (weights * (low + high) / 2).sum(axis=-1)
        errors.append(sum(ndtr((side * middle - weights @ truth / 2) / size) for side in (-1, 1)) / 2)
    return np.array(errors)


def real(rng: np.random.Generator, seeds: int) -> np.ndarray:
    """Moved so that both have the same mean, and scaled like the other noises."""
    errors = real_errors()
    centred = errors[..., rng.integers(errors.shape[-1], size=seeds)] - errors.mean(axis=-1, keepdims=True)
    return centred / np.diff(errors, axis=0).std(axis=-1, keepdims=True)


def exponential(rng: np.random.Generator, seeds: int) -> np.ndarray:
    return (rng.exponential(size=(2, len(SIZES), seeds)) - 1) * np.array([1, 0])[:, None, None]


NOISES: dict[str, Noise] = {
    "Normal": lambda rng, seeds: rng.standard_normal((2, len(SIZES), seeds)),
    "Exponential": exponential,
    "Errors of thresholded means": real,
}


def settle(values: np.ndarray, looks: list[int], margin: float | None) -> Scenario:
    """What a study would publish: each estimator's values up to the look at which it stopped."""
    labels, going = ["a", "b", "worse"], np.ones(values.shape[:2], bool)
    seen, alpha = np.full(values.shape, np.nan), look_alpha(3 * len(SIZES), len(looks))
    for look in looks:
        seen[going, :look] = values[going, :look]
        going = unsettled(Scenario(0, {}, labels, SIZES, {"error": seen[..., :look]}), "error", going, alpha, margin)
    return Scenario(0, {}, labels, SIZES, {"error": seen})


def stopping(runs: int) -> Iterator[Row]:
    for (name, noise), least in ((named, least) for named in NOISES.items() for least in (10, 20)):
        rng, looks, false, equal = np.random.default_rng(least), SeedsConfig(min=least, max=320).looks, 0, 0
        for _ in range(runs):
            values = np.concatenate([noise(rng, 320), 0.5 + rng.standard_normal((1, len(SIZES), 320))])
            table = compare([settle(values, looks, None)], looks=len(looks))
            false += table["winner"][table["estimator_b"] == "b"].notna().any()
            values[1] += 0.5
            table = compare([settle(values, looks, 0.5)], {"error": 0.5}, len(looks))
            equal += table["equivalent"][table["estimator_a"] == "a"].any()
        cells = {"Noise": name, "First look": str(least), "Any false winner": f"{false / runs:.3f}"}
        limit = 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs)
        yield cells | {"Any false equivalence": f"{equal / runs:.3f}"}, max(false, equal) / runs <= limit


def ratio_coverage(runs: int) -> Iterator[Row]:
    """Excess errors are close to scaled chi-squares, with a degree of freedom for each feature."""
    for df in (1, 10):
        rng, cells, worst = np.random.default_rng([1, df]), {"Values": f"Chi-square, {df} degrees"}, 1.0
        for seeds in (10, 20, 200):
            shared, own = rng.standard_normal((2, runs, seeds, df))
            values = np.array([(shared**2).sum(axis=-1), ((shared + own) ** 2).sum(axis=-1)])
            table = ratios([Scenario(0, {}, ["a", "b"], np.arange(runs), {"excess_error": values})])
            worst = min(worst, covered := ((table["low"] <= 0.5) & (table["high"] >= 0.5)).mean())
            cells[f"{seeds} seeds"] = f"{covered:.3f}"
        yield cells, worst >= 0.93


def tables(scale: float, data: Path | None) -> Iterator[Iterator[Row]]:
    yield stopping(round(400 * scale))
    yield ratio_coverage(round(4000 * scale))
