import io
from dataclasses import asdict

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims import premises_begin
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.report.figures.bounds import figures
from genvsdisc.theory import Check
from genvsdisc.theory.survey import survey


def plates(bounds=None, **tables):
    found = {
        plate.name: plate
        for plate in figures(Analysis(StudyResults("x", "x", "m", {}, [], [], pd.DataFrame(), bounds, tables=tables)))
    }
    for plate in found.values():
        plate.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return found


def checks(states, statement="theorem1", beta=1.0):
    cell = {"p": 4, "s": 2, "seed": 0, "estimator": r"$\broken"}
    return pd.DataFrame(
        cell | {"n": n} | asdict(Check(statement, state, 1 / n, 2 / n, beta=beta)) for n, state in states.items()
    )


def test_the_marker_is_where_the_premise_holds_for_good():
    bounds = checks({10: "held", 100: "premise_unmet", 1000: "held", 10_000: "held"})
    assert premises_begin(bounds) == 1000
    (marked,) = (line for line in plates(bounds)["bounds"].figure.axes[0].lines if line.get_marker() == "o")
    np.testing.assert_allclose(marked.get_xydata(), [[1000, 2e-3], [10_000, 2e-4]])


def test_nothing_is_drawn_where_no_premise_is_at_stake():
    assert plates() == {}
    assert plates(checks({10: "premise_unmet", 100: "premise_unmet"})) == {}
    assert plates(checks({10: "held", 100: "held"}, "excess_risk").drop(columns="beta")) == {}


def test_a_violation_is_always_shown():
    plate = plates(checks({10: "violated", 100: "premise_unmet"}, "lemma4", np.nan))["bounds"]
    (crosses,) = (line for line in plate.figure.axes[0].lines if line.get_marker() == "x")
    assert crosses.get_xydata().tolist() == [[10, 0.1]]


def test_the_survey_is_drawn_against_the_size_that_varies():
    tables = {"separability": [], "fixed_point": []}
    for s in (0, 1, 4):
        model = Isotropic(8, s)
        for name, rows in survey(model, next(draw_samples(model, [2000], [0]))).items():
            tables[name] += [row | {"p": 8, "s": s} for row in rows]
    found = plates(**{name: pd.DataFrame(rows) for name, rows in tables.items()})
    assert list(found) == ["separability", "fixed_point"]
    (ax,) = found["separability"].figure.axes
    assert ax.get_title() == "against s, at p = 8"
    (logistic,) = (line for line in ax.lines if line.get_marker() == "s")
    assert list(logistic.get_xdata()) == [1, 4]
    assert np.diff(logistic.get_ydata()) > 0
