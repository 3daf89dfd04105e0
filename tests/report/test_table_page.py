"""The page of a user's table, from made-up scores and the real verdict."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.analysis.verdict.calibration import HeldOut
from genvsdisc.analysis.verdict.recommendation import final_models, operating_point
from genvsdisc.analysis.wording import number, percent
from genvsdisc.report import publish
from genvsdisc.report.figures import curves
from genvsdisc.report.figures.style import styled
from genvsdisc.report.index import write_index
from genvsdisc.report.sentences import answer
from genvsdisc.tables.table import Table

FIELD = {"bayes": "bayes", "lasso": "lasso_cv", "products": "lasso", "zqda": "precisions"}
RULES = {"bayes": "linear", "lasso": "linear", "products": "quadratic", "zqda": "quadratic"}
# The errors rank the estimators the other way round.
AUC = {"bayes": 0.6, "lasso": 0.7, "products": 0.8, "zqda": 0.9}


def judged(made_up, metric, balanced_error=0.2, signal=2.0):
    def scores(label, n, p, s):
        rows = {"train_size": n, "train_rows": n, "test_rows": 500 - n, "log_loss": 0.5}
        return rows | {"auc": AUC[label], "error": AUC[label] - 0.5, "balanced_error": balanced_error}

    results = made_up(FIELD, scores, model="table", s=(None,), n=(100, 400), metric=metric)
    results.metrics["auc"] += np.random.default_rng(1).normal(0, 0.002, len(results.metrics))
    del results.metrics["bayes_error"]
    y = (np.arange(500) < 50).astype(int)
    table = Table(np.zeros((500, 3)), y, list("abc"), ["well", "ill"], warnings=["A <b>doubt</b> about the table."])
    decision = signal * y + np.random.default_rng(2).normal(size=500)
    held_out = dict.fromkeys(FIELD, [HeldOut(400, np.arange(500), decision, True, 0.0, 1.0)])  # noqa: RUF024
    point, moments = operating_point(table, 1, metric), dict.fromkeys(FIELD, (0.0, 1.0))
    results = replace(results, estimators=[replace(info, rule=RULES[info.label]) for info in results.estimators])
    models = final_models(table, point, held_out, moments, dict.fromkeys(FIELD))
    return replace(results, verdict=verdict(results, table, models))


@pytest.fixture(scope="module")
def folder(made_up, tmp_path_factory):
    results, folder = judged(made_up, "auc"), tmp_path_factory.mktemp("results") / "clinic"
    results.verdict["differences"] = ["One feature differs."]
    feature = {"feature": ["a"], "estimator": "lasso", "difference": 1.0, "p_value": 0.00123, "q_value": 0.0456}
    edge = {"feature_a": ["a"], "feature_b": "b", "p_adjusted": 0.0321}
    tables = {"features": pd.DataFrame(feature), "edges": pd.DataFrame(feature | edge).drop(columns="feature")}
    signature = {"feature": ["a", "b"], "higher_in": "ill", "mean_difference": 1.0, "p_value": 0.01, "stability": 0.5}
    tables["signature"] = pd.DataFrame(signature | {"q_value": [0.02, 0.06]})
    scores = {"error": 0.05, "rows": 20, "errors": 1, "intervals": {"error": [0.001, 0.25]}}
    results.verdict.update(test={"zqda": scores})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "_write_figures", lambda *_: [publish.Image("auc", "", [("", [1, 1])])])
        publish.write_study(replace(results, tables=tables), folder)
    write_index({"clinic": folder}, folder.parent / "index.html")
    return folder


def rows(folder, title):
    section = (folder / "report.html").read_text("utf-8").split(f"<summary>{title}</summary>")[1].split("</details>")[0]
    header, *body = (re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row) for row in re.findall("<tr>(.*?)</tr>", section))
    return [dict(zip(header, map(html.unescape, row), strict=True)) for row in body]


def test_the_page_opens_with_the_warnings_and_plain_advice_and_folds_the_statistics(folder):
    page = html.unescape((folder / "report.html").read_text("utf-8"))
    chosen = json.loads((folder / "verdict.json").read_text())["recommended"]
    parts = [
        "A <b>doubt</b>",
        f"Use {chosen['estimator']}.",
        number(chosen["auc"]["estimate"]),
        *(percent(chosen["error"][end]) for end in ("estimate", "low", "high")),
        *(percent(chosen[rate]["estimate"], 0) for rate in ("sensitivity", "specificity")),
        "5.0% (95% interval 0.1% to 25.0%)",
        "The classes differ in 1 of the 2 features",
        "The generative approach wins",
        "genvsdisc predict",
        '<details class="part" id="numbers">',
    ]
    page = page[page.index("<main>") :]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    index = (folder.parent / "index.html").read_text("utf-8")
    assert "A &lt;b&gt;doubt" in index and "Use zqda" in index
    assert not any("claim" in text.split("<main>")[1].split("</main>")[0] for text in (page, index))


def test_no_method_is_recommended_where_none_beats_guessing(made_up):
    results = judged(made_up, "error", balanced_error=0.5, signal=0.0)
    text = " ".join(answer(Analysis(results)))
    assert results.verdict["recommended"] is None and "Use " not in text and "sensitivity" not in text


def test_the_page_has_each_matched_pair_and_each_size_with_how_large_the_gap_could_be(folder):
    linear, quadratic = rows(folder, "Matched pairs")
    assert [linear[key] for key in ("rule", "winner", "generative")] == ["linear", "discriminative", "bayes"]
    assert [quadratic[key] for key in ("rule", "winner", "generative")] == ["quadratic", "generative", "zqda"]
    low, high = map(float, quadratic["interval"].split(" to "))
    assert 0 < low < 0.1 < high and float(quadratic["gap in AUC"]) == pytest.approx(0.1, abs=0.005)
    assert [row["training rows"] for row in rows(folder, "Who leads at which size")] == ["100", "400"]


def test_estimators_are_ranked_by_the_chosen_metric_with_their_rates_and_threshold(folder):
    field = rows(folder, "All the methods")
    assert [row["method"] for row in field] == ["zqda (recommended)", "products", "lasso", "bayes"]
    for row in field:
        error, found, cleared = (float(row[name].rstrip("%")) for name in ("error", "sensitivity", "specificity"))
        assert error == pytest.approx(0.1 * (100 - found) + 0.9 * (100 - cleared), abs=0.1)
    assert (folder / "summary.tex").read_text("utf-8").startswith("% Mean AUC")
    assert "difference in AUC" in rows(folder, "Paired winners")[0]


def test_features_and_edges_show_their_tests(folder):
    (feature,), (edge,) = rows(folder, "Each method&#39;s leading features"), rows(folder, "Leading edges")
    assert [feature["q-value"], edge["p-value"], edge["p adjusted"]] == ["0.0456", "0.00123", "0.0321"]
    assert "One feature differs." in (folder / "report.html").read_text("utf-8")


def test_figures_lead_with_the_chosen_metric_and_draw_the_verdicts_own_gaps(made_up):
    results = judged(made_up, "auc")
    with styled():
        plates = {plate.name: plate for plate in curves.figures(Analysis(results))}
    assert list(plates) == ["auc", "paired_auc", "error", "paired_error", "other_metrics"]
    axes = plates["paired_auc"].figure.axes
    assert list(axes[0].lines[0].get_ydata()) == [lead["difference"] for lead in results.verdict["leads"]]
    assert plates["paired_error"].figure.axes[0].get_title() == "bayes − lasso"


@pytest.mark.parametrize(("balanced_error", "winner"), [(0.2, "bayes"), (0.5, None)])
def test_the_comparisons_never_contradict_the_verdict(made_up, balanced_error, winner):
    results = judged(made_up, "error", balanced_error)
    row = Analysis(results).duel("bayes", "lasso").iloc[-1]
    assert row["winner"] == winner
    assert [row["low"], row["high"]] == pytest.approx(results.verdict["leads"][-1]["interval"])
