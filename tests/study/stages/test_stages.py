import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from genvsdisc import Fit, InputError, LinearRule
from genvsdisc.evaluation.error import rule_error, sampled_error
from genvsdisc.evaluation.scores import estimation_errors
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import FreshRows, draw_samples
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.jobs import make_jobs
from genvsdisc.study.planning.plan import make_plan
from genvsdisc.study.stages.fitting import fit_from_record
from genvsdisc.study.stages.simulated_fits import stored_rule


@dataclass(frozen=True)
class Signed(LinearRule):
    sign: float = 1.0

    def decision(self, X):
        return self.sign * super().decision(X)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_a_subclass_of_a_linear_rule_is_scored_by_its_own_decisions(sign):
    model = Isotropic(3, 1, centre=0.0)
    (sample,), fresh = draw_samples(model, [10], [0]), FreshRows(model, [0])
    record = stored_rule(Fit(Signed(model.difference, 0.0, sign)), sample, fresh, refitted=False)
    stored = fit_from_record(record | {"penalty": 0.0, "status": "ok", "message": ""}).rule
    error, se = rule_error(stored, fresh) if stored else sampled_error(record["decision"], fresh)
    assert (se == 0) == (sign > 0)
    assert abs(error - norm.cdf(-sign)) <= 4 * se + 1e-12


def test_a_networks_support_is_its_edges():
    truth = np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0.0]])
    estimate = np.array([[5, 2, 3], [2, 0, 0], [3, 0, 0.0]])
    errors = estimation_errors(estimate, truth)
    assert (errors["true_positives"], errors["false_positives"], errors["recall"]) == (1, 1, 0.5)
    assert (errors["linf_error"], errors["l2_error"]) == (5, pytest.approx(np.sqrt(25 + 18 + 2)))


def test_one_slow_scenario_fills_every_core_and_a_quick_one_takes_one_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def fit_jobs(p, tuned="{method: logistic, penalty: cv}"):
        study = f"{{model: isotropic, p: {p}, s: 4, n: 500, seeds: 20, estimators: {{a: {tuned}}}}}"
        Path("config.yaml").write_text(f"studies: {{one: {study}}}")
        jobs = make_jobs(make_plan(load_project([Path("config.yaml")])).studies["one"])
        return [sum(map(len, job.tasks.values())) for job in jobs if job.stage == "fit"]

    assert fit_jobs(40_000) == [5, 5, 5, 5]
    assert fit_jobs(8) == [20]


@dataclass(frozen=True)
class Columns:
    rule: LinearRule
    columns: int

    def decision(self, X):
        return np.tile(self.rule.decision(X)[:, None], self.columns)


def test_a_decision_in_one_column_is_read_as_log_odds():
    model = Isotropic(3, 1)
    fresh = FreshRows(model, [0])
    assert (fresh.decisions(Columns(model.bayes_rule, 1)) == fresh.decisions(model.bayes_rule)).all()
    with pytest.raises(ValueError, match="has shape"):
        fresh.decisions(Columns(model.bayes_rule, 3))


def test_a_study_of_a_subclass_that_draws_otherwise_publishes_the_error_of_its_draws(numbers):
    Path("noisy.py").write_text(
        "from genvsdisc.models.isotropic import Isotropic\n\nclass Noisy(Isotropic):\n"
        "    def draw(self, label, rows, rng):\n"
        "        return rng.standard_normal((rows, self.p)) + self.means[label ^ (rng.random(rows) < 0.02)]\n"
    )
    estimators = {"means": {"method": "thresholded_means", "penalty": 0}}
    study = {"model": "noisy.Noisy", "p": 2, "s": 1, "n": [5000], "seeds": 10, "estimators": estimators}
    metrics = numbers.run(study)
    assert metrics.error.mean() == pytest.approx(0.02 + 0.96 * norm.cdf(-1), abs=4 * metrics.error_se[0] / 10**0.5)
    assert metrics[["bayes_error", "l2_error"]].isna().all(axis=None)
    with pytest.raises(InputError, match="sufficient statistics"):
        numbers.plan(study | {"draw": "statistics"})
