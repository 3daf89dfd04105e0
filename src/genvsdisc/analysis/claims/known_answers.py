"""A study against the published result that it names as its ``known_answer``."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims.classics import CLASSICS, Classic, Point
from genvsdisc.analysis.claims.verdicts import OUTSIDE, UNRESOLVED
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import number, span
from genvsdisc.tables.words import counted

REPRODUCED, NOT_REPRODUCED = "reproduced", "not_reproduced"


class KnownAnswer(NamedTuple):
    """``points`` are the rows of known_answer.csv."""

    classic: Classic
    points: pd.DataFrame
    verdict: str
    sentence: str


def known_answer(analysis: Analysis) -> KnownAnswer | None:
    """A check is met if its interval lies inside its range, and missed if it lies wholly outside.

    The result is reproduced if every check is met, and not if any is missed. So noise leaves it unresolved.
    """
    if (name := analysis.config.get("known_answer")) is None:
        return None
    classic = CLASSICS[name]
    points = pd.DataFrame(list(classic.points(analysis)), columns=list(Point._fields))
    met = (points["low"] >= points["least"]) & (points["high"] <= points["most"])
    missed = (points["high"] < points["least"]) | (points["low"] > points["most"])
    points["outcome"] = np.select([points["least"].isna(), met, missed], ["", REPRODUCED, NOT_REPRODUCED], UNRESOLVED)
    checks = points[points["outcome"] != ""]
    if checks.empty:
        return KnownAnswer(classic, points, OUTSIDE, f"{classic.name} is not tested here. It needs {classic.premises}.")
    verdict = next(word for word in (NOT_REPRODUCED, UNRESOLVED, REPRODUCED) if (checks["outcome"] == word).any())
    alike = checks[checks["outcome"] == verdict]
    worst = alike.iloc[(alike["estimate"] - alike["expected"]).abs().fillna(np.inf).argmax()]
    count = counted(len(checks), "check")
    outcome = {
        REPRODUCED: f"is reproduced, in {len(alike)} of {count}",
        NOT_REPRODUCED: f"is not reproduced: it is missed in {len(alike)} of {count}",
        UNRESOLVED: f"is unresolved: more seeds or sizes are needed for {len(alike)} of {count}",
    }[verdict]
    where = worst["series"] + ("" if np.isnan(worst["x"]) else f" at {number(worst['x'])}")
    where += f" ({worst['scenario']})" if worst["scenario"] else ""
    sentence = (
        f"{classic.name} {outcome}. We check {classic.checked}. The farthest off is {where}: "
        f"{number(worst['estimate'])} ({span(worst['low'], worst['high'])}) against {number(worst['expected'])}."
    )
    return KnownAnswer(classic, points, verdict, sentence)
