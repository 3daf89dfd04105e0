"""The statistics over seeds, against SciPy, closed forms, and simulations whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from genvsdisc.analysis.comparisons import compare, summarise
from genvsdisc.analysis.curves import Scenario, Splits
from genvsdisc.analysis.findings import (
    burn_ins,
    collapses,
    crossings,
    default_target,
    find,
    guessing,
    rates,
    shared_target,
)
from genvsdisc.analysis.study import Analysis

SIZES = np.array([25, 50, 100, 200, 400, 800])
LOG_N = np.log(SIZES)


def scenario(*curves, metric="error", sizes=SIZES, p=64, s=4):
    values = np.array(curves, dtype=float)
    return Scenario(0, {"p": p, "s": s}, list("abc"[: len(curves)]), sizes[: values.shape[1]], {metric: values})


def nested_noise(rng, seeds, sizes=6):
    """Unit noise that is as dependent across n as the means of samples that double."""
    steps = np.r_[1, 2.0 ** np.arange(sizes - 1)][:, None]
    return np.cumsum(np.sqrt(steps) * rng.standard_normal((sizes, seeds)), axis=0) / np.sqrt(steps.cumsum(axis=0))


def exact(curve, seeds=6):
    return np.repeat(np.asarray(curve, dtype=float)[:, None], seeds, axis=1)


def assert_share(hits, chance):
    """Within three binomial standard errors."""
    assert abs(np.mean(hits) - chance) <= 3 * np.sqrt(chance * (1 - chance) / len(hits))


def test_the_summary_counts_the_fits_that_a_mean_leaves_out():
    metrics = pd.DataFrame(
        {
            "status": ["ok", "ok", "separated", "failed"],
            "error": [0.1, 0.2, 0.6, np.nan],
            "l2_error": [1, 3, np.nan, np.nan],
        }
    ).assign(scenario=0, n=10, estimator="a")
    summary = summarise(metrics).set_index("metric")
    assert summary.loc["error", ["mean", "se"]].tolist() == pytest.approx([0.3, stats.sem([0.1, 0.2, 0.6])])
    assert summary.loc["l2_error", ["mean", "count", "fits", "failed", "separated"]].tolist() == [2, 2, 4, 1, 1]


def test_rows_are_paired_by_seed_whatever_their_order(made_up):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 10))
    rows = pd.DataFrame({"estimator": ["a"] * 10 + ["b"] * 10, "seed": [*range(10)] * 2, "error": [*a, *b]})
    rows = rows.drop(index=3).sample(frac=1, random_state=0).assign(model="isotropic", p=8, s=1, n=5, rho=None)
    results = made_up({"a": "thresholded", "b": "lasso"}, lambda *_: {})
    (row,) = Analysis(replace(results, metrics=rows, swept=["rho"])).comparisons.to_dict("records")
    test = stats.ttest_rel(np.delete(a, 3), np.delete(b, 3))
    assert row["count"] == 9
    assert row["difference"] / row["se"] == pytest.approx(test.statistic)
    low, high = test.confidence_interval(0.95)
    widened = sorted([low - row["low"], row["high"] - high])
    assert widened[0] == pytest.approx(0, abs=1e-12) and widened[1] > 0


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [4, 10, 30])
def test_equal_estimators_get_a_winner_anywhere_in_one_study_of_twenty(seeds):
    rng = np.random.default_rng(seeds)
    tables = [compare([scenario(*(nested_noise(rng, seeds) for _ in range(3)))]) for _ in range(400)]
    assert_share([table["winner"].notna().any() for table in tables], 0.05)
    uncorrected = [(table["difference"].abs() > stats.t.ppf(0.975, seeds - 1) * table["se"]).any() for table in tables]
    assert np.mean(uncorrected) > 0.3


@pytest.mark.slow
def test_skewed_differences_name_no_more_false_winners():
    rng = np.random.default_rng(0)
    draws = rng.gamma(4, size=(300, 48, 20)) - 4
    tables = [compare([scenario(difference, 0 * difference, sizes=np.arange(1, 49))]) for difference in draws]
    assert_share([table["winner"].notna().any() for table in tables], 0.05)
    assert (stats.ttest_1samp(draws, 0, axis=2).pvalue < 0.05 / 48).any(axis=1).mean() > 0.1


def test_the_suggested_seeds_settle_a_comparison_four_times_in_five():
    rng = np.random.default_rng(0)
    pilot = stats.zscore(rng.standard_normal((1, 20)), axis=1, ddof=1) + 0.3
    seeds = 20 + int(compare([scenario(pilot, 0 * pilot)])["more_seeds"].item())
    draws = rng.normal(0.3, 1, (2000, seeds))
    assert_share(stats.ttest_1samp(draws, 0, axis=1).pvalue < 0.05, 0.8)


def test_rounding_error_and_a_few_equal_differences_name_no_winner():
    errors = np.random.default_rng(0).uniform(0.1, 0.4, (1, 50))
    assert compare([scenario(errors, errors * (1 + 1e-15))])["winner"].isna().all()
    for seeds, wins in ((1, False), (3, False), (6, True)):
        table = compare([scenario(exact([0.2], seeds), exact([0.5], seeds))])
        assert (table["winner"] == "a").item() == wins


def test_a_higher_auc_wins():
    noise = nested_noise(np.random.default_rng(0), 10) / 100
    assert set(compare([scenario(0.9 + noise, 0.7 - noise, metric="auc")])["winner"]) == {"a"}


def test_splits_of_a_table_get_the_corrected_error_which_no_more_splits_remove():
    difference = stats.zscore(np.random.default_rng(0).standard_normal((1, 200)), axis=1, ddof=1) + 0.5
    independent = scenario(difference, 0 * difference)
    (row,) = compare([replace(independent, splits=Splits(np.array([40.0]), np.array([20.0])))]).to_dict("records")
    assert compare([independent])["winner"].item() == "b"
    assert row["se"] == pytest.approx(np.sqrt(1 / 200 + 20 / 40))
    assert pd.isna(row["winner"]) and row["more_seeds"] == np.inf


def test_burn_in_is_the_last_descent_and_is_open_beyond_the_sizes():
    curves = [0.5, 0.2, 0.3, 0.2, 0.1, 0.1], [0.2] * 6, [0.5] * 6
    bouncing, early, late = burn_ins(scenario(*map(exact, curves)), 0.25)
    assert bouncing["estimate"] == pytest.approx(np.sqrt(100 * 200))
    assert (early["outcome"], early["low"], early["high"]) == ("below_range", 0, 25)
    assert (late["outcome"], late["low"], late["high"]) == ("above_range", 800, np.inf)
    assert np.isnan([early["estimate"], late["estimate"]]).all()


def test_the_default_target_lies_between_the_best_and_the_worst():
    assert default_target(stats.norm.cdf(-1), 0.5) == 0.25
    assert 0.495 < default_target(0.495, 0.5) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [5, 20])
def test_intervals_cover_a_known_burn_in_crossing_and_exponent(seeds):
    rng = np.random.default_rng(seeds)
    falling = (0.25 - 0.05 * (LOG_N - np.log(140)))[:, None]
    covered = {"burn_in": [], "crossing": [], "exponent": [], "constant": []}
    for _ in range(300):
        pair = scenario(falling + 0.01 * nested_noise(rng, seeds), 0.25 + 0.01 * nested_noise(rng, seeds))
        power = 3 * np.sqrt(np.log(64) / SIZES)[:, None] * (1 + 0.2 * nested_noise(rng, seeds))
        rows = [next(burn_ins(pair, 0.25)), *crossings(pair, compare([pair]))]
        rows += rates(scenario(power, metric="linf_error"))
        for row, truth in zip(rows, (140, 140, -0.5, 3), strict=True):
            covered[row["finding"]].append(row["low"] <= truth <= row["high"])
    for hits in covered.values():
        assert_share(hits, 0.95)


CURVES = {
    "power": lambda n: 0.1 + 0.15 * (n / 100) ** -0.8,
    "sigmoid": lambda n: 0.15 + 0.3 / (1 + 2 * (n / 100) ** 2),
    "concave": lambda n: 0.5 * 2 ** -((n / 100) ** 0.6),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", CURVES)
@pytest.mark.parametrize(("factor", "widest"), [(4, 2.5), (2**0.5, 1.1)])
def test_intervals_cover_on_a_coarse_grid_and_are_narrow_on_a_fine_one(shape, factor, widest):
    """Each curve passes 0.25 at n = 100, which falls anywhere between two sizes."""
    rng, rows = np.random.default_rng(0), []
    for offset in np.linspace(0, 1, 60, endpoint=False):
        sizes = np.round(6 * factor ** (np.arange(np.log(300) / np.log(factor)) + offset)).astype(int)
        noise = 0.01 * rng.standard_normal((len(sizes), 100))
        pair = scenario(CURVES[shape](sizes)[:, None] + noise, 0.25 + 0 * noise, sizes=sizes)
        rows += [next(burn_ins(pair, 0.25)), *crossings(pair, compare([pair]))]
    low, high = np.array([(row["low"], row["high"]) for row in rows]).T
    assert len(rows) == 120 and np.mean((low <= 100) & (high >= 100)) >= 0.9
    assert np.median(high / low) < widest


def test_two_sizes_say_only_that_the_burn_in_lies_between_them():
    (row,) = burn_ins(scenario(exact([0.4, 0.2])), 0.25)
    assert (row["low"], row["high"]) == pytest.approx((25, 50))


def test_findings_by_auc_mirror_those_by_error():
    errors = exact([0.45, 0.4, 0.3, 0.2, 0.12, 0.1], 10), exact([0.35, 0.3, 0.27, 0.25, 0.24, 0.24], 10)
    errors += 0.01 * np.random.default_rng(0).standard_normal((2, 6, 10))
    tables = []
    for metric, values in (("error", errors), ("auc", 1 - errors)):
        pair = [scenario(*values, metric=metric)]
        tables.append(find(pair, compare(pair), shared_target(pair, metric, [([0.5, 0.5], np.nan)]), [metric]))
    by_error, by_auc = (table[table["finding"] != "winner"] for table in tables)
    assert set(tables[1]["metric"]) == {"auc"} and tables[0]["outcome"].equals(tables[1]["outcome"])
    assert by_auc["outcome"].tolist() == ["measured", "above_range", "measured"]
    pd.testing.assert_frame_equal(*(t[["estimator", "estimate", "low", "high"]] for t in (by_error, by_auc)))
    assert by_auc["target"].iloc[0] == pytest.approx(1 - by_error["target"].iloc[0])


def test_the_target_beats_naming_the_majority():
    rare = [([0.9, 0.1], np.nan)]
    assert 0.08 < shared_target([scenario(exact([0.45, 0.2, 0.08]))], "error", rare).value < 0.1
    assert np.isnan(shared_target([scenario(exact([0.45, 0.2, 0.11]))], "error", rare).value)
    assert shared_target([scenario(exact([0.6, 0.8]), metric="auc")], "auc", rare, 0.3) == ("error", 0.3)
    assert guessing("log_loss", [0.9, 0.1]) == pytest.approx(stats.entropy([0.9, 0.1]))


def test_the_hardest_scenario_that_can_learn_sets_the_one_target():
    levels = [([0.5, 0.5], bayes_error) for bayes_error in (0.05, 0.3, 0.5)]
    assert shared_target([scenario(exact([0.5, 0.5]))] * 3, "error", levels).value == pytest.approx(0.35)


def test_a_crossing_needs_a_win_on_each_side():
    wobble = 0.01 * stats.zscore(nested_noise(np.random.default_rng(0), 10), axis=1)
    flat = exact([0.3] * 6, 10)

    def found(gaps):
        pair = scenario(flat + exact(gaps, 10) + wobble, flat)
        return list(crossings(pair, compare([pair])))

    (clear,) = found([-0.1, -0.1, -0.1, 0.1, 0.1, 0.1])
    assert (clear["estimator"], clear["versus"], clear["outcome"]) == ("b", "a", "measured")
    assert clear["estimate"] == pytest.approx(np.sqrt(100 * 200))
    (faint,) = found([-0.1, -0.1, -0.1, -0.1, -0.1, 0.001])
    assert (faint["outcome"], faint["high"]) == ("unresolved", np.inf)
    (always,) = found([0.1] * 6)
    assert (always["estimator"], always["versus"], always["outcome"]) == ("b", "a", "always")
    for gaps in ([0.001] * 6, [0.001, 0.001, -0.001, -0.001, 0.001, 0.001]):
        assert [row["outcome"] for row in found(gaps)] == ["unresolved"]


def test_curves_collapse_on_their_own_axis_alone():
    group = [scenario(exact(np.sqrt(s * np.log(64) / SIZES)), metric="l2_error", s=s) for s in (2, 8)]
    spread = {row["axis"]: row["estimate"] for row in collapses(group)}
    assert spread["n / (s log p)"] == pytest.approx(0, abs=1e-6)
    assert spread["n"] == pytest.approx(np.std(np.log([1, 2]), ddof=1))
