"""Seeds that are added until the answer is settled."""

import pandas as pd
import pytest

from genvsdisc.study.cache.store import count

ESTIMATORS = {
    label: {"method": "thresholded_means", "penalty": penalty}
    for label, penalty in {"a": {"rate": 1}, "b": {"rate": 0.8}, "c": 0, "never": 99}.items()
}
FIXED = {
    "model": "isotropic",
    "p": 30,
    "s": [2, 8],
    "n": [20, 80],
    "bounds": {"statements": []},
    "estimators": ESTIMATORS,
}
SETTLING = FIXED | {"seeds": {"min": 8, "max": 60, "until": "settled"}, "margin": 0.01}


@pytest.mark.slow
def test_seeds_go_only_where_a_comparison_is_open_whatever_is_cached(numbers):
    first = numbers.run(SETTLING).drop(columns="fit_seconds")
    seeds = first.groupby(["s", "n", "estimator"]).size()
    assert set(seeds) <= {8, 16, 32, 60}
    assert seeds.max() == 60
    assert (seeds.xs("never", level="estimator") == 8).all()
    compared = numbers.table("comparisons").query("metric == 'error'")
    assert (compared["winner"].notna() | compared["equivalent"] | (compared["count"] == 60)).all()
    assert compared["alpha"].to_numpy() == pytest.approx(0.05 / (4 * 6 * 4))
    assert numbers.plan(SETTLING).studies["a"].up_to_date

    assert numbers.due(FIXED | {"seeds": 60}) == 16 * 60 - len(first)
    numbers.run(FIXED | {"seeds": 60})
    assert numbers.due(SETTLING) == 0
    pd.testing.assert_frame_equal(numbers.run(SETTLING).drop(columns="fit_seconds"), first)

    # Later rounds must not come back from the cache when a recomputation is asked for.
    forced = numbers.plan(SETTLING, "fit").studies["a"]
    assert sum(count(part.forced) for part in forced.tasks if part.task.kind == "fits") == 16 * 60
    assert not forced.settled


@pytest.mark.slow
def test_seeds_stop_at_the_first_look_with_a_small_enough_standard_error(numbers):
    metrics = numbers.run(FIXED | {"seeds": {"min": 5, "max": 40, "until": {"se": 0.002}}})
    counts = set()
    for _, errors in metrics.groupby(["s", "n", "estimator"])["error"]:
        counts.add(len(errors))
        assert len(errors) == next((look for look in (5, 10, 20) if errors[:look].sem() <= 0.002), 40)
    assert len(counts) > 1
