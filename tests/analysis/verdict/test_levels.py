"""Small versions of benchmarks/tables, with the real estimators."""

from importlib import import_module

import numpy as np
import pytest

from genvsdisc.analysis.comparisons import summarise
from genvsdisc.study.compare import defaults

pytestmark = pytest.mark.slow


@pytest.fixture
def levels(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    return import_module("benchmarks.tables.levels")


@pytest.mark.parametrize("design", ["rare", "visits"])
def test_intervals_at_a_twentieth_of_the_rows_cover_and_are_narrow(levels, design):
    found = levels.intervals(getattr(levels.designs, design), levels.NAIVE_BAYES | levels.RIDGE, [20], 30, 12)
    assert found["coverage"].mean() >= 0.93
    assert found.xs("difference", level="quantity")["width"].max() < 0.25


def test_a_table_s_summary_is_less_sure_of_new_rows_than_of_its_splits(levels):
    rng = np.random.default_rng(0)
    studies = [
        levels.run_study(levels.designs.correlated(rng, 100), levels.NAIVE_BAYES, [80], 40, 0) for _ in range(20)
    ]
    rows = [summarise(study.metrics, [study.scenario()]).iloc[0] for study in studies]
    between_tables = np.std([row["mean"] for row in rows], ddof=1)
    assert np.mean([row["se"] for row in rows]) < between_tables / 2
    assert 0.7 < np.mean([row["corrected_se"] for row in rows]) / between_tables < 1.5


def test_noise_gets_no_winner(levels):
    rng = np.random.default_rng(0)
    for run in range(6):
        table = levels.designs.noise(rng, [25, 15], 3)
        found = levels.run_study(table, defaults.estimators(table), [32], 5, run).verdict()
        assert not any(lead["winner"] for lead in [*found["leads"], *found["pairs"]])


@pytest.mark.parametrize(
    ("design", "winner", "cause"), [("correlated", None, "correlation"), ("log_normal", "discriminative", "fitting")]
)
def test_the_verdict_is_fair(levels, design, winner, cause):
    table = getattr(levels.designs, design)(np.random.default_rng(0))
    found = levels.run_study(table, defaults.estimators(table), defaults.train_sizes(table)[-1:], 10, 0).verdict()
    assert found["winner"] == winner
    leading = max(found["reasons"], key=lambda reason: reason["gain"])
    assert (leading["cause"], leading["matters"]) == (cause, True)


def test_on_word_counts_the_generative_approach_leads_at_a_small_size(levels):
    table = levels.designs.documents(np.random.default_rng(0))
    found = levels.run_study(table, defaults.estimators(table), [80], 10, 0).verdict()
    assert (found["winner"], found["best"]) == ("generative", "multinomial naive Bayes")
