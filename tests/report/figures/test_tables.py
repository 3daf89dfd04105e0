import io

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from genvsdisc.analysis.differences.features import rank_features
from genvsdisc.analysis.results import EstimatorInfo, StudyResults
from genvsdisc.report.figures.style import VERMILLION, styled
from genvsdisc.report.figures.tables import figures
from genvsdisc.tables.table import Table

NAMES = ["quiet", r"$\bad{$", "_under"]


def plates(**tables):
    info = EstimatorInfo("m", "logistic", "discriminative", "cv", "cv", {})
    drawn = list(figures(StudyResults("s", "s", "table", {}, [], [info], pd.DataFrame(), tables=tables)))
    with styled():
        for plate in drawn:
            plate.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return drawn


def test_features_are_drawn_largest_first_under_their_own_names():
    table = Table(np.eye(4, 3), np.arange(4) % 2, NAMES, ["a", "b"])
    (plate,) = plates(features=rank_features(table, {"m": [np.array([0, -3.0, 2]), np.array([0, -1.0, 0])]}))
    sizes, frequencies = plate.figure.axes
    assert [label.get_text() for label in sizes.get_yticklabels()] == [*NAMES[1:], NAMES[0]]
    assert list(sizes.lines[0].get_xdata()) == [-2, 1, 0]
    assert list(frequencies.lines[0].get_xdata()) == [1, 0.5, 0]


def test_only_sure_or_steady_edges_are_drawn():
    columns = ["feature_a", "feature_b", "estimator", "difference", "selection_frequency", "p_adjusted", "status"]
    rows = [
        [NAMES[0], NAMES[1], "one", -2.0, 1.0, 0.01, "ok"],
        [NAMES[0], NAMES[2], "one", 0.3, 0.1, 0.8, "ok"],
        [NAMES[0], NAMES[1], "two", np.nan, np.nan, np.nan, "unbounded"],
    ]
    (plate,) = plates(edges=pd.DataFrame(rows, columns=columns))
    one, two = plate.figure.axes
    assert [to_hex(edge.get_edgecolor()) for edge in one.patches] == [VERMILLION.lower()]
    assert not two.patches and "No fit: unbounded" in [text.get_text() for text in two.texts]


def test_a_simulation_has_no_such_figures():
    assert plates() == []
