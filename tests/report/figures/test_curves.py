"""Any metric against any setting, drawn from made-up results whose means are known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.core.metrics import METRICS, Metric
from genvsdisc.report.figures.chart import Chart, draw
from genvsdisc.report.figures.curves import figures, plot
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import PALETTE, Style, estimator_styles, styled
from genvsdisc.report.text import page_tables, sentences
from genvsdisc.settings.errors import InputError

DUEL = {"gen": "thresholded", "disc": "lasso"}


def curves(label, n, p, s):
    return {"error": 0.15 + (1 if label == "gen" else 2) * s / (n + 20 * s), "l2_error": s / n}


@pytest.fixture(autouse=True)
def style():
    with styled():
        yield


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize(
    ("asked", "titles", "names"),
    [
        ({"x": "s"}, ["n = 25", "n = 50"], ["gen", "disc"]),
        ({"x": "n", "hue": "s", "col": "estimator"}, ["gen", "disc"], ["s = 2", "s = 4", "s = 8"]),
    ],
)
def test_any_setting_can_be_the_axis_the_colour_or_the_panel(made_up, asked, titles, names):
    results = made_up(DUEL, curves, s=(2, 4, 8), n=(25, 50))
    figure = plot(Analysis(results), "l2_error", **asked)
    assert [ax.get_title() for ax in figure.axes] == titles and legend(figure) == names
    rows = results.metrics.query("estimator == 'disc' and " + ("n == 50" if asked["x"] == "s" else "s == 8"))
    expected = rows.groupby(asked["x"])["l2_error"].agg(["mean", "sem"])
    ax = figure.axes[-1]
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), expected["mean"].reset_index())
    band = np.unique(ax.collections[-1].get_paths()[0].vertices[:, 1])
    ends = [*(expected["mean"] - expected["sem"]), *(expected["mean"] + expected["sem"])]
    np.testing.assert_allclose(band, sorted(ends))


def test_an_unknown_metric_or_setting_is_refused_with_a_suggestion(made_up):
    analysis = Analysis(made_up(DUEL, curves, seeds=2))
    with pytest.raises(InputError, match=r"no metric 'eror'.*'error'"):
        plot(analysis, "eror")
    with pytest.raises(InputError, match="no setting 'rho'"):
        plot(analysis, "error", col="rho")


def test_a_curve_is_broken_where_a_value_is_missing():
    rows = pd.DataFrame({"x": range(5), "y": [1, 2, np.nan, 4, 5], "hue": "a", "panel": ""})
    (ax,) = draw(Chart(rows, {"a": Style(color="k", marker="o")}, Grid())).axes
    assert [list(line.get_xdata()) for line in ax.lines] == [[0, 1], [3, 4]]


def test_a_new_row_of_the_table_of_metrics_gets_a_figure_and_a_table(made_up, monkeypatch):
    monkeypatch.setitem(METRICS, "skill", Metric("skill", "sheer skill", "It is made up.", "decisions", "higher"))
    analysis = Analysis(made_up(DUEL, lambda label, n, p, s: {"error": 0.2, "skill": n}, seeds=1))
    plate = {plate.name: plate for plate in figures(analysis)}["skill"]
    assert plate.figure.axes[0].get_ylabel() == "Sheer skill" and "It is made up." in plate.caption
    table = {table.title: table for table in page_tables.numbers(analysis)}["Sheer skill"]
    assert table.rows[0] == ["25", "25", "25"] and "higher is better" in table.note


@pytest.mark.parametrize("kind", ["lasso", "lasso_cv"])
def test_the_winner_is_never_left_out_whatever_its_label_or_tuning(made_up, kind):
    field = dict.fromkeys(["a1", "a2", "a3", "a4"], "thresholded") | dict.fromkeys(["b1", "b2", "b3"], "lasso")
    errors = {"zebra": 0.2, "a4": 0.3}
    analysis = Analysis(made_up(field | {"zebra": kind}, lambda label, *_: {"error": errors.get(label, 0.4)}))
    assert "zebra beats a4 in all 5 points" in sentences.headlines(analysis)[0]
    drawn = {plate.name: plate.figure for plate in figures(analysis)}
    assert legend(drawn["error"])[:8] == [*field, "zebra"]
    assert {"zebra", "a4"} == set(legend(drawn["paired_error"])[0].split(" − "))


def test_an_estimator_that_wins_only_at_small_sizes_is_in_the_headlines(made_up):
    field = dict.fromkeys(["a1", "a2", "a3", "early"], "thresholded") | dict.fromkeys(["b1", "b2", "b3"], "lasso")

    def errors(label, n, p, s):
        return {"error": (0.2 if n == 25 else 0.45) if label == "early" else 0.3}

    assert any("early" in text for text in sentences.headlines(Analysis(made_up(field, errors))))


def test_a_field_of_eight_differs_in_marker_and_in_colour_or_dashes():
    info = EstimatorInfo("", "", "generative", "cv", "cv", {})
    methods = ["thresholded_means", "shrunken_centroids", "naive_bayes", "lda", "qda"]
    field = [replace(info, label=method, method=method) for method in methods]
    for label, options in {"lasso": {}, "ridge": {"l1_ratio": 0}, "products": {"features": "polynomial"}}.items():
        field.append(replace(info, label=label, method="logistic", approach="discriminative", options=options))
    # No two may be more alike than the closest two of Okabe and Ito's palette, which is made to be told apart.
    least = min(distance(a, b) for a, b in combinations(PALETTE[:6], 2))
    for a, b in combinations(estimator_styles(field).values(), 2):
        assert a["marker"] != b["marker"] and a["color"] != b["color"]
        assert distance(a["color"], b["color"]) >= least or a["dashes"] != b["dashes"]


def distance(a, b):
    return np.linalg.norm(np.subtract(to_rgb(a), to_rgb(b)))
