"""How often the intervals of crossings and of rows to a target hold the truth, and how wide they are. The mark is 90%.

The truth is a root of a closed form, or for real fits that of a fine grid with seeds of its own.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from genvsdisc.analysis.comparisons import compare
from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.findings import burn_ins, crossings
from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.error import exact_error
from genvsdisc.methods import logistic, naive_bayes
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.sampling import draw_samples
from genvsdisc.rules import LinearRule

RUNS, LEAST_COVERAGE = 200, 0.9
GRIDS = {"4": 4.0, "2": 2.0, "√2": 2**0.5}
# The curve that overtakes, the one that leads at first, and a target for the former.
SHAPES = {
    "Powers of n": (lambda n: 0.16 + 1.4 * n**-0.7, lambda n: 0.2 + 0.4 * n**-0.7, 0.22),
    "Raudys's formula": (
        lambda n: ndtr(-2 / np.sqrt(4 + 400 / n)),
        lambda n: ndtr(-1.28 / np.sqrt(2.56 + 40 / n)),
        0.25,
    ),
    "A plateau, then a fall": (lambda n: 0.16 + 0.34 / (1 + (n / 70) ** 2), lambda n: 0.22 + 0.5 / n**0.5, 0.25),
}
# Real fits: the model, the sizes and the grids made of them, a fine grid about each truth, and the target.
MODEL = Correlated(20, 5, rho=0.3)
SIZES, TARGET = 8 * 2 ** np.arange(7), 0.2
SUBGRIDS = {"4, from 8": slice(0, None, 2), "4, from 16": slice(1, None, 2), "2": slice(None)}
FINE = np.array([57, 64, 72, 81, 91, 102, 114])


def _findings(sizes, errors, target):
    """The crossing at which the first estimator overtakes the second, if any, and the first's rows to target."""
    scenario = Scenario(0, {}, ["late", "early"], sizes, {"error": errors})
    found = [row for row in crossings(scenario, compare([scenario])) if row["estimator"] == "late"]
    return (found[-1] if found else None), next(burn_ins(scenario, target))


def _row(name, grid, seeds, runs, truths):
    cells, passes = {"Curves": name, "Factor": grid, "Seeds": str(seeds)}, True
    for finding, rows, truth in zip(("Crossing", "Rows to target"), zip(*runs, strict=True), truths, strict=True):
        covered = np.mean([row is not None and row["low"] <= truth <= row["high"] for row in rows])
        widths = [row["high"] / row["low"] if row and row["low"] else np.inf for row in rows]
        cells |= {f"{finding} covered": f"{covered:.1%}", f"{finding}, high / low": f"{np.median(widths):.2f}"}
        passes &= covered >= LEAST_COVERAGE
    return cells, passes


def _noisy(curve, sizes, seeds, rng):
    """Skewed noise that shrinks with n, and is as dependent across n as nested samples are."""
    steps = np.sqrt(np.diff(sizes, prepend=0))[:, None] * rng.standard_normal((len(sizes), seeds))
    z = steps.cumsum(axis=0) / np.sqrt(sizes)[:, None]
    return curve(sizes)[:, None] + 0.15 / np.sqrt(sizes)[:, None] * (z + 0.15 * (z**2 - 1))


def _root(gap):
    return brentq(gap, 10, 2000)


def _closed_forms(runs):
    for name, (late, early, target) in SHAPES.items():
        truths = _root(lambda n: late(n) - early(n)), _root(lambda n: late(n) - target)  # noqa: B023
        for grid, factor in GRIDS.items():
            for seeds in (20, 200):
                rng, found = np.random.default_rng(0), []
                for _ in range(runs):
                    # Each run's grid starts elsewhere, so the truth falls anywhere between two sizes.
                    sizes = np.round(8 * factor ** (np.arange(np.log(300) / np.log(factor)) + rng.random()))
                    errors = np.array([_noisy(curve, sizes, seeds, rng) for curve in (late, early)])
                    found.append(_findings(sizes.astype(np.int64), errors, target))
                yield _row(name, grid, seeds, found, truths)


def _fitted_errors(sizes, seeds, stream):
    """(estimators, sizes, seeds): exact errors of unpenalised logistic regression and naive Bayes."""
    errors = np.empty((2, len(sizes), seeds))
    for seed in range(seeds):
        for slot, sample in enumerate(draw_samples(MODEL, sizes, [stream, seed])):
            fits = logistic.fit(sample, Penalty(value=0)), naive_bayes.fit(sample, Penalty(value=1))
            # Only a plain rule has an exact error, and naive Bayes gives a subclass.
            rules = [LinearRule(fit.rule.weights, fit.rule.intercept) for fit in fits]
            errors[:, slot, seed] = [float(exact_error(MODEL, rule)) for rule in rules]
    return errors


def _true_sizes(seeds):
    late, early = _fitted_errors(FINE, seeds, stream=1).mean(axis=2)
    return [np.exp(np.interp(0, -gap, np.log(FINE), np.nan, np.nan)) for gap in (late - early, late - TARGET)]


def _real_fits(runs, truths):
    """Runs of 20 seeds share none. Runs of 200 are drawn with replacement from all of those seeds."""
    name = "Logistic and naive Bayes on `correlated`: crossing at {:.0f}, target at {:.0f}".format(*truths)
    pool, rng = _fitted_errors(SIZES, 20 * runs, stream=3), np.random.default_rng(0)
    for slots in (np.arange(20 * runs).reshape(runs, 20), rng.integers(20 * runs, size=(runs, 200))):
        for grid, kept in SUBGRIDS.items():
            found = [_findings(SIZES[kept], pool[:, kept][..., run], TARGET) for run in slots]
            yield _row(name, grid, slots.shape[1], found, truths)


def tables(scale, data):
    yield _closed_forms(round(RUNS * scale))
    yield _real_fits(round(RUNS * scale), _true_sizes(round(20 * RUNS * scale)))
