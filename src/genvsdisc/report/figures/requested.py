"""The figures that a study asks for under ``figures``."""

import re
from collections.abc import Iterator

from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures.curves import requested
from genvsdisc.report.figures.style import Plate


def figures(analysis: Analysis) -> Iterator[Plate]:
    """Their names begin with ``plot_``, so that none can replace one of the usual figures."""
    results, study, taken = analysis.results, analysis.config, set[str]()
    # One of several tables has no column `table` to draw by.
    for asked in () if isinstance(study.get("table"), list) and not results.parts else study.get("figures", ()):
        axes = {key: value for key in ("x", "y", "hue", "col") if (value := asked[key])}
        metric, against = asked["metric"] or analysis.metric, [axes[key] for key in ("x", "y") if key in axes]
        name = "plot_" + (asked["name"] or re.sub(r"[^A-Za-z0-9]+", "_", " by ".join([metric, *against])).strip("_"))
        while name.lower() in taken:
            name += "+"
        taken.add(name.lower())
        yield from requested(analysis, name, metric, **axes)
