import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from genvsdisc.analysis.study import Analysis
from genvsdisc.study.cache.store import count
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan
from tests.in_process import run_here


class Bench:
    """One study, in an empty folder, run without Snakemake."""

    def plan(self, study, recompute=None, **top):
        Path("config.yaml").write_text(yaml.safe_dump({"studies": {"a": study}} | top, sort_keys=False))
        return make_plan(load_project([Path("config.yaml")]), recompute=recompute)

    def due(self, study, kind="fits"):
        return sum(count(part.to_compute) for part in self.plan(study).studies["a"].tasks if part.task.kind == kind)

    def run(self, study, recompute=None, **top):
        run_here(self.plan(study, recompute, **top))
        return self.table("metrics")

    def table(self, name):
        return pd.read_csv(f"results/a/{name}.csv")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return Bench()


@pytest.fixture
def numbers(bench, monkeypatch):
    """The same, publishing the tables alone."""

    def write_tables(results, folder, cores):
        analysis = Analysis(results)
        results.metrics.to_csv(folder / "metrics.csv", index=False)
        for name in ("summary", "comparisons", "findings", "ratios"):
            analysis.spelled_out(getattr(analysis, name)).to_csv(folder / f"{name}.csv", index=False)
        return {"warnings": []}

    monkeypatch.setattr("genvsdisc.report.publish.write_study", write_tables)
    monkeypatch.setattr("genvsdisc.study.publishing.index.refresh_index", lambda *arguments, **keywords: None)
    return bench
