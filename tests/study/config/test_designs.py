"""Derived settings, `where`, several populations and swept estimators."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.export import find_cell

MEANS = {"means": {"method": "thresholded_means", "penalty": 0}}
BASE = {"model": "isotropic", "p": 16, "s": 4, "n": 20, "seeds": 3, "bounds": {"statements": []}, "estimators": MEANS}


def cells(plan):
    tasks = (part.task for part in plan.studies["a"].tasks)
    return {(task.recipe.key, n) for task in tasks for n in task.cells[0]}


def points(plan):
    return [(*list(scenario.columns.values())[1:], scenario.sizes) for scenario in plan.project.studies["a"].scenarios]


def test_a_derived_cell_is_the_one_written_out(bench):
    derived = {"s": "round(sqrt(p))", "n": ["p // 2", "2 * p"], "params": {"distance": "0.1 * (s - 1)"}}
    formula = {"means": {"method": "thresholded_means", "penalty": "s / 40"}}
    written = {"n": [8, 32], "params": {"distance": 0.3}, "estimators": {"means": MEANS["means"] | {"penalty": 0.1}}}
    assert cells(bench.plan(BASE | derived | {"estimators": formula})) == cells(bench.plan(BASE | written))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"p": "n // 2", "n": [20, 40]}, [(10, 4, [20]), (20, 4, [40])]),
        ({"p": [4, 16], "s": [2, 8], "where": "s <= p"}, [(4, 2, [20]), (16, 2, [20]), (16, 8, [20])]),
        ({"s": [2, 8], "n": [10, 30], "where": "s * log(p) < n"}, [(16, 2, [10, 30]), (16, 8, [30])]),
        ({"n": {"from": "p", "to": "3 * p", "step": "p"}}, [(16, 4, [16, 32, 48])]),
        ({"n": "round(80 / distance ** 2)"}, [(16, 4, [20])]),
        ({"n": [4, 16], "params": {"distance": "8 / sqrt(n)"}}, [(16, 4, 2.0, [16]), (16, 4, 4.0, [4])]),
        (
            {"model": ["isotropic", "correlated"], "params": {"rho": [0.1, 0.2]}},
            [(16, 4, None, [20]), (16, 4, 0.1, [20]), (16, 4, 0.2, [20])],
        ),
    ],
)
def test_the_grid(bench, changes, expected):
    assert points(bench.plan(BASE | changes)) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s": "open('x')"}, r"line 5, studies.a.s: .* is not arithmetic"),
        ({"n": "9 ** 9 ** p"}, r"line 6, studies.a.n: .* exceeds"),
        ({"n": "p / 3"}, r"studies.a.n: 'p / 3' is 5.33+ at p = 16.*round\(p / 3\)"),
        ({"p": "2 * n", "n": "p"}, "worked out from itself"),
        ({"where": "s > p"}, "studies.a.where: .* holds at no point"),
        ({"where": "s - p"}, "Write a condition"),
        ({"where": "seed < 2"}, "'seed' is not a setting"),
        ({"params": {"distance": "p.x"}}, "studies.a.params.distance: .* not arithmetic"),
        ({"model": ["isotropic", "correlated"], "params": {"rhoo": 0.1}}, "unknown setting 'rhoo'"),
        ({"shift": {"classes": 3}}, "studies.a.shift: the test rows must have the classes"),
        ({"params": {"classes": 3, "prior": 0.2}}, "prior is for two classes"),
        ({"p": {"from": 1, "to": 9000, "step": 1}, "s": {"from": 0, "to": "p", "step": 1}}, "the grid has over"),
        ({"seeds": {"max": 10}}, "below min"),
        ({"seeds": {"max": 40}}, "no comparison to settle"),
        ({"seeds": {"max": 40, "until": {"sd": 1}}}, "seeds.until.sd: unknown key 'sd'. Choose from: se"),
        ({"metrics": ["acu"]}, "studies.a.metrics: unknown metric 'acu'. Did you mean 'auc'"),
        ({"metrics": ["math.sqrt"]}, r"a function of \(fit, test, model\)"),
        ({"estimators": {"a": {"method": "lda", "penalty": "p / 8"}}}, "a.penalty: lda takes a penalty from 0 to 1"),
        ({"estimators": {"a": {"method": "logistic", "sweep": {"l1_ratio": [2]}}}}, "a.sweep: l1_ratio is 2"),
        ({"estimators": {"a": {"method": "logistic", "sweep": {"l1_ratio": 1}}}}, "List the values"),
        ({"estimators": {"a": {"method": "lda", "penalty": 1, "sweep": {"penalty": [0]}}}}, "both set and swept"),
    ],
)
def test_a_mistake_is_refused_with_its_place(bench, changes, message):
    with pytest.raises(InputError, match=message):
        bench.plan(BASE | changes)


def test_text_that_a_users_model_takes_stays_text(bench):
    Path("texts.py").write_text(
        "import genvsdisc\nclass M(genvsdisc.Model):\n"
        "    def __init__(self, p, s, kind='a', rule='b', label: str = '', size=1):\n        super().__init__(p, s)\n"
        "    def draw(self, label, rows, rng):\n        return rng.random((rows, self.p))\n"
    )
    params = {"kind": "n", "rule": "x-y/2", "label": "2 * p", "size": "2 * p"}
    (scenario,) = bench.plan(BASE | {"model": "texts.M", "params": params}).project.studies["a"].scenarios
    assert scenario.params == params | {"size": 32}


def test_a_swept_estimator_is_the_one_written_out_and_its_value_is_a_column(numbers):
    net = {"method": "logistic", "sweep": {"l1_ratio": [0.2, 1], "penalty": {"rate": [0.5]}}}
    plain = {"method": "logistic", "penalty": {"rate": 0.5}}
    metrics = numbers.run(BASE | {"estimators": {"net": net}})
    assert numbers.due(BASE | {"estimators": {"a": plain, "b": plain | {"options": {"l1_ratio": 0.2}}}}) == 0
    for table in (metrics, numbers.table("summary")):
        assert table[["estimator", "l1_ratio", "swept_penalty"]].drop_duplicates().to_numpy().tolist() == [
            ["net (l1_ratio=0.2, penalty=rate 0.5)", 0.2, 0.5],
            ["net (l1_ratio=1, penalty=rate 0.5)", 1, 0.5],
        ]


def test_a_swept_range_and_a_derived_cell_can_be_named(bench):
    means = {"method": "thresholded_means", "sweep": {"penalty": {"from": 0.01, "to": 1, "points": 3}}}
    project = bench.plan(BASE | {"p": [16, 36], "s": "round(sqrt(p))", "n": "p", "estimators": {"m": means}}).project
    _, cell, fits = find_cell(project, "a", {"n": "36"}, 0)
    assert cell == {"model": "isotropic", "p": 36, "s": 6, "n": 36, "seed": 0}
    assert [task.estimator.label for task in fits] == ["m (penalty=0.01)", "m (penalty=0.1)", "m (penalty=1)"]


def test_a_fresh_truth_is_new_for_each_seed_and_the_same_for_each_estimator(numbers):
    nothing = {"method": "thresholded_means", "penalty": 99}
    study = BASE | {
        "params": {"truth_seed": "seed"},
        "n": [5, 9],
        "estimators": {"a": nothing, "b": nothing | {"penalty": 98}},
    }
    # An estimate of zero misses by the truth's largest entry.
    largest = numbers.run(study).groupby("seed")["linf_error"]
    assert (largest.nunique() == 1).all()
    assert largest.first().nunique() == 3
    assert not set(numbers.run(study, seed=1)["linf_error"]) & set(largest.first())


def test_a_shift_moves_the_test_rows_alone(numbers):
    opaque = {"method": "sklearn.naive_bayes.GaussianNB"}
    study = BASE | {"p": 4, "n": 4000, "seeds": 1, "shift": {"centre": [1, 1.5]}, "estimators": MEANS | {"nb": opaque}}
    metrics = numbers.run(study)
    # Both classes move by one standard deviation along the best rule's direction.
    expected = np.where(metrics["shift_centre"] == 1, norm.cdf(-1), (0.5 + norm.cdf(-2)) / 2)
    assert metrics["error"].to_numpy() == pytest.approx(expected, abs=0.015)
    assert metrics["bayes_error"].to_numpy() == pytest.approx(norm.cdf(-1))
    assert metrics.query("estimator == 'means'")["l2_error"].nunique() == 1


@pytest.mark.slow
def test_each_of_several_tables_gets_the_numbers_and_the_verdict_that_it_gets_alone(bench):
    wine = {"path": "sklearn:wine", "label": "target"}
    iris = {"path": "sklearn:iris", "label": "target", "name": "flowers", "train_size": 30}
    estimators = {"nb": {"method": "naive_bayes"}, "lr": {"method": "logistic", "penalty": 0.05}}
    study = {"table": [wine, iris], "train_size": [20, 60], "seeds": 4, "estimators": estimators}
    both, summary = bench.run(study), bench.table("summary")
    assert both.groupby("table")["p"].first().to_dict() == {"flowers": 4, "wine": 13}
    assert bench.due(study | {"table": wine}) == 0
    own = summary.query("table == 'wine'").drop(columns="table").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, bench.table("wine/summary"))
    assert Path("results/a/flowers/verdict.json").exists()
