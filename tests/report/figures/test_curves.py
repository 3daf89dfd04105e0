"""Any metric against any setting, drawn from made-up results whose means are known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_rgb

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.core.metrics import Metric
from genvsdisc.report import page_tables
from genvsdisc.report.figures.chart import Chart, Grid, draw
from genvsdisc.report.figures.curves import figures, means_chart
from genvsdisc.report.figures.style import PALETTE, Style, estimator_styles, styled
from genvsdisc.settings.errors import InputError

DUEL = {"gen": "thresholded", "disc": "lasso"}


def curves(label, n, p, s):
    return {"error": 0.15 + (1 if label == "gen" else 2) * s / (n + 20 * s), "l2_error": s / n}


@pytest.fixture(autouse=True)
def style():
    with styled():
        yield


def plot(*arguments, **axes):
    return draw(means_chart(*arguments, **axes))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts() if text.get_text() != " "]


@pytest.mark.parametrize(
    ("asked", "titles", "names"),
    [
        ({"x": "s"}, ["n = 25", "n = 50"], ["generative", "gen", "discriminative", "disc"]),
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


def derived(made_up, points):
    """A study of these (p, s, n) alone."""
    p, s, n = (sorted(set(values)) for values in zip(*points, strict=True))
    results = made_up(DUEL, lambda label, n, p, s: {"error": s / n}, p=p, s=s, n=n, seeds=2)
    kept = results.metrics.set_index(["p", "s", "n"]).index.isin(points)
    return Analysis(replace(results, metrics=results.metrics[kept]))


def test_a_derived_setting_makes_no_panels_of_its_own(made_up):
    ragged = derived(made_up, [(16, 4, 8), (16, 4, 32), (100, 10, 50), (100, 10, 200)])
    axes = plot(ragged, "error").axes
    assert [ax.get_title() for ax in axes] == ["p = 16, s = 4", "p = 100, s = 10"]
    assert [list(ax.lines[0].get_xdata()) for ax in axes] == [[8, 32], [50, 200]]
    (ax,) = plot(derived(made_up, [(16, 4, 32), (36, 6, 72), (64, 8, 128)]), "error").axes
    assert ax.get_xlabel() == "p" and list(ax.lines[0].get_xdata()) == [16, 36, 64]


def test_a_phase_diagram_has_each_mean_in_its_square_and_blanks_elsewhere(made_up):
    analysis = derived(made_up, [(100, 10, 50), (100, 10, 200), (100, 20, 200)])
    first, _, bar = plot(analysis, "error", x="n / p", y="s / p").axes
    ticks = [[label.get_text() for label in axis.get_ticklabels()] for axis in (first.xaxis, first.yaxis)]
    assert ticks == [["0.5", "2"], ["0.1", "0.2"]] and first.get_title() == "gen"
    scale = Normalize(*bar.get_ylim())
    means = analysis.metrics.query("estimator == 'gen'").groupby(["s", "n"])["error"].mean().unstack()
    np.testing.assert_allclose(first.collections[0].get_array(), colormaps["viridis"](scale(means.to_numpy())))
    with pytest.raises(InputError, match="no setting 'q'"):
        plot(analysis, "error", x="n / q")


def test_a_swept_option_is_an_axis_and_gets_a_figure(made_up):
    mixes = {"net (mix=0.2)": 0.2, "net (mix=1)": 1.0}
    results = made_up(dict.fromkeys(mixes, "lasso"), lambda label, n, *_: {"error": mixes[label] / n}, n=(5, 10))
    infos = [replace(info, key="net", swept={"mix": mixes[info.label]}) for info in results.estimators]
    analysis = Analysis(replace(results, estimators=infos))
    figure = {plate.name: plate for plate in figures(analysis)}["sweep_mix"].figure
    assert legend(figure) == ["n = 5", "n = 10"]
    np.testing.assert_allclose(figure.axes[0].lines[1].get_xydata(), [[0.2, 0.02], [1, 0.1]], rtol=0.02)
    assert legend(plot(analysis, "error", x="mix")) == ["discriminative", "net", "Bayes error"]


def test_a_curve_is_broken_where_a_value_is_missing():
    rows = pd.DataFrame({"x": range(5), "y": [1, 2, np.nan, 4, 5], "hue": "a", "panel": ""})
    (ax,) = draw(Chart(rows, {"a": Style(color="k", marker="o")}, Grid())).axes
    assert [list(line.get_xdata()) for line in ax.lines] == [[0, 1], [3, 4]]


def test_a_new_row_of_the_table_of_metrics_gets_a_figure_and_a_table(made_up):
    skill = Metric("skill", "sheer skill", "It is made up.", "decisions", "higher")
    analysis = Analysis(made_up(DUEL, lambda label, n, p, s: {"error": 0.2, "skill": n}, seeds=1, added=[skill]))
    plate = {plate.name: plate for plate in figures(analysis)}["skill"]
    assert plate.figure.axes[0].get_ylabel() == "Sheer skill" and "It is made up." in plate.caption
    table = {table.title: table for table in page_tables.numbers(analysis)}["Sheer skill"]
    assert table.rows[0] == ["25", "25", "25"] and "higher is better" in table.note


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
