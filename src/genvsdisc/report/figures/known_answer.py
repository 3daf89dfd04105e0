"""A study's measurements on the formula of the published result that it names."""

from collections.abc import Iterator
from itertools import cycle
from math import nan

import pandas as pd

from genvsdisc.analysis.claims.known_answers import known_answer
from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures.chart import Chart, plates
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import BLUE, GREEN, INDIGO, INK, ORANGE, PURPLE, VERMILLION, Plate, Style

_LOOKS = list(zip((BLUE, VERMILLION, GREEN, PURPLE, ORANGE, INDIGO), "o^sDvP", strict=True))
_FORMULA = Style(color=INK, linestyle="--", linewidth=0.8)


def figures(analysis: Analysis) -> Iterator[Plate]:
    if (answer := known_answer(analysis)) is None or (points := answer.points.dropna(subset="x")).empty:
        return
    points = points.assign(panel=points["scenario"])
    styles = {
        series: Style(color=colour, marker=marker)
        for series, (colour, marker) in zip(points["series"].unique(), cycle(_LOOKS))
    }
    measured = points.assign(y=points["estimate"], hue=points["series"]).dropna(subset="y")
    formulas = points.assign(y=points["expected"], hue="formula for " + points["series"])
    classic = answer.classic
    chart = Chart(
        # A missing value after each point keeps it from being joined to the next, which would hide the formula.
        pd.concat([formulas, measured, measured.assign(y=nan, low=nan, high=nan)]),
        styles | dict.fromkeys(formulas["hue"], _FORMULA),
        Grid(*classic.axes, sharey=False, height=2.6),
        styles | {"known answer": _FORMULA},
        log_x="x" in classic.logarithmic,
        log_y="y" in classic.logarithmic,
        bars=True,
    )
    caption = f"{answer.sentence} Dashed: {classic.formula}. Bars are 95% intervals; known_answer.csv has the numbers."
    yield from plates(chart, "known_answer", caption)
