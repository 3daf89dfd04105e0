import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from genvsdisc.analysis.comparisons import compare, measured, summarise
from genvsdisc.analysis.curves import split_scenarios
from genvsdisc.core.metrics import METRICS, Metric, measurements
from genvsdisc.evaluation import held_out


def test_planning_can_read_the_table_without_numpy():
    code = "import sys, genvsdisc.core.metrics; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_function_lies_in_the_module_that_the_cache_key_covers():
    paths = [metric.function for metric in METRICS.values() if metric.function]
    assert {path.rpartition(".")[0] for path in paths} == {held_out.__name__}


def test_a_new_metric_is_one_function_and_one_row(monkeypatch):
    monkeypatch.setattr(held_out, "accuracy", lambda decision, y, _: 1.0 * ((decision > 0) == y), raising=False)
    path = f"{held_out.__name__}.accuracy"
    row = Metric("accuracy", "accuracy", "", "decisions", "higher", "share", ("table",), compared=True, function=path)
    monkeypatch.setitem(METRICS, "accuracy", row)
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    metrics = pd.DataFrame(
        {"scenario": 0, "n": 10, "seed": seed, "estimator": label, "status": "ok"}
        | held_out.held_out_metrics(strength * (y - 0.5) + rng.normal(size=100), y, True)
        for label, strength in (("weak", 0.5), ("strong", 3))
        for seed in range(10)
    )
    assert measurements("table")[-1] == "accuracy"
    means = summarise(metrics).set_index(["estimator", "metric"])["mean"]
    assert means["weak", "accuracy"] == pytest.approx(1 - means["weak", "error"])
    table = compare(split_scenarios(metrics, [], ["weak", "strong"], measured(metrics)))
    assert table.set_index("metric").loc["accuracy", "winner"] == "strong"
