import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.special import expit

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures.style import BLUE, VERMILLION, styled
from genvsdisc.report.figures.tables import figures

NAMES = ["quiet", r"$\bad{$", "_under"]


def plates(**tables):
    verdict = {"classes": {"a": 5, "b": 5}, "threshold": None, "recommended": {"estimator": "m"}}
    infos = [EstimatorInfo(label, "logistic", "discriminative", "cv", "cv", {}) for label in ("m", "scores only")]
    with styled():
        drawn = list(
            figures(
                Analysis(StudyResults("s", "s", "table", {}, [], infos, pd.DataFrame(), tables=tables, verdict=verdict))
            )
        )
        for plate in drawn:
            plate.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return drawn


def test_features_are_drawn_largest_first_under_their_own_names_and_starred_by_q_value():
    columns = {"difference": [0, -2.0, 1], "selection_frequency": [0, 1, 0.5], "q_value": [np.nan, 0.06, 0.04]}
    (plate,) = plates(features=pd.DataFrame({"feature": NAMES, "estimator": "m", "difference_sd": 0.5, **columns}))
    sizes, frequencies = plate.figure.axes
    assert [label.get_text() for label in sizes.get_yticklabels()] == [NAMES[1], f"{NAMES[2]} *", NAMES[0]]
    assert list(sizes.lines[0].get_xdata()) == [-2, 1, 0]
    assert list(sizes.collections[0].get_segments()[0][:, 0]) == [-2.5, -1.5]
    assert list(frequencies.lines[0].get_xdata()) == [1, 0.5, 0]


@pytest.fixture
def edges():
    columns = ["feature_a", "feature_b", "estimator", "difference", "selection_frequency", "p_adjusted", "status"]
    rows = [
        [NAMES[0], NAMES[1], "one", -2.0, 1.0, 0.01, "ok"],
        [NAMES[0], NAMES[2], "one", 0.3, 0.1, 0.8, "ok"],
        [NAMES[1], NAMES[2], "one", 0.0, 0.0, 0.02, "ok"],
        [NAMES[0], NAMES[1], "two", np.nan, np.nan, np.nan, "unbounded"],
    ]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_value=table["p_adjusted"] / 3, unpenalised_difference=0.5, untested="")


def test_only_significant_or_steady_edges_are_drawn_and_a_significant_one_survives_the_penalty(edges):
    (plate,) = plates(edges=edges)
    one, two = plate.figure.axes
    assert [to_hex(edge.get_color()) for edge in one.lines[:-1]] == [BLUE.lower(), VERMILLION.lower()]
    assert not two.lines[:-1] and "unbounded" in two.get_title()


def test_untested_edges_are_dotted_and_the_caption_says_why(edges):
    (plate,) = plates(edges=edges.assign(p_value=np.nan, p_adjusted=np.nan, untested="too few rows"))
    assert [edge.get_linestyle() for edge in plate.figure.axes[0].lines[:-1]] == [":"]
    assert "too few rows" in plate.caption


def test_roc_and_calibration_show_each_class():
    x, both = [0.0, 0.25, 1.0], {"estimator": "m", "class": np.repeat(["a", "b"], 3)}
    roc = pd.DataFrame(both | {"false_positive_rate": x * 2, "sensitivity": [0, 0.5, 1, 0, 0.9, 1]})
    bins = pd.DataFrame(both | {"predicted": x * 2, "observed": 0.4, "low": 0.3, "high": 0.6, "rows": 9})
    curves, calibration = plates(roc=roc, calibration=bins)
    assert [ax.get_title() for ax in curves.figure.axes] == ["a against the rest", "b against the rest"]
    assert curves.figure.axes[1].lines[0].get_xydata().tolist() == [[0, 0], [0.25, 0.9], [1, 1]]
    assert expit(calibration.figure.axes[0].collections[0].get_segments()[1]).ravel() == pytest.approx(
        [0.25, 0.3, 0.25, 0.6]
    )


def test_a_simulation_has_no_such_figures():
    assert plates() == []
