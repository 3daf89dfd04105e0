"""Which of a study's settings go on a chart's axis, in its colours and in its panels."""

import pandas as pd

from genvsdisc.analysis.estimator_info import swept_options
from genvsdisc.analysis.study import Analysis, follows
from genvsdisc.analysis.wording import rounded, written
from genvsdisc.core.arithmetic import expression
from genvsdisc.report.figures.chart import Grid
from genvsdisc.report.figures.style import literal
from genvsdisc.settings.errors import require


def swept(analysis: Analysis) -> dict[str, dict[str, object]]:
    """Return what the estimators sweep: each name's values, by label. A swept penalty is plain ``penalty``."""
    found = swept_options(analysis.results.estimators)
    return {name if name != "swept_penalty" else "penalty": values for name, values in found.items()}


def default_x(analysis: Analysis) -> str:
    """Return n, unless each scenario has only one: then the setting with most values."""
    return "n" if analysis.has_curves or not analysis.varying else analysis.by_levels[-1]


def axis_label(analysis: Analysis, name: str) -> str:
    if name != "n":
        return literal(name)
    if analysis.is_table:
        return "Training rows"
    return "n (half of the rows)" if analysis.priors != {0.5} else "n (rows per class)"


def arranged(
    analysis: Analysis, rows: pd.DataFrame, x: str, hue: str = "estimator", col: str | None = None
) -> tuple[pd.DataFrame, Grid]:
    """Give rows of one of the study's tables the columns ``x``, ``hue`` and ``panel``, and return their grid too.

    Whatever varies beyond ``x`` and ``hue`` gets panels, unless it follows from them or from the other panels.
    """
    asked = [name for name in (x, hue, col) if name]
    rows = _with_settings(analysis, rows.join(analysis.settings, on="scenario"), asked)
    spare = [key for key in ("estimator", *swept(analysis), *analysis.varying, "n") if key in rows and key not in asked]
    spare = [key for key in spare if key == "estimator" or rows[key].nunique(dropna=False) > 1]
    # A curve against n stays within its scenario, even where no two scenarios share an n.
    known = [name for name in asked if not (name == "n" and analysis.has_curves)]
    spare = [key for key in spare if not (key == "p" and analysis.is_table)]
    facets = list(spare)
    for key in reversed(spare):
        if key != "estimator" and follows(rows, key, [*known, *(other for other in facets if other != key)]):
            facets.remove(key)
    facets += [col] if col else []
    named = [key for key in dict.fromkeys([*spare, *facets]) if key in facets or follows(rows, key, facets)]
    parts = [[_title(key, value, key in facets) for value in rows[key]] for key in named]
    rows = rows.assign(
        x=rows[x], hue=rows[hue], panel=[", ".join(filter(None, own)) for own in zip(*parts, strict=True)] or ""
    )
    count = rows[facets[-1]].nunique(dropna=False) if len(facets) > 1 else 0
    panels = rows["panel"].nunique()
    columns = count if 2 <= count <= 4 and panels <= 4 * count and not panels % count else None
    return rows, Grid(axis_label(analysis, x), columns=columns, height=2.3 if panels == 1 else 1.75)


def _title(key: str, value: object, exact: bool) -> str:
    """Write one setting of a panel's title. One that this model lacks is left out."""
    text = written(value) if exact else rounded(value)
    return text if key in ("estimator", "model", "table") else "" if value is None else f"{key} = {text}"


def _with_settings(analysis: Analysis, rows: pd.DataFrame, asked: list[str]) -> pd.DataFrame:
    """Add a column for each name asked for: a setting, an estimator's swept value, or arithmetic on those."""
    options = swept(analysis)
    fixed = {name: value for name, value in analysis.results.params.items() if isinstance(value, int | float)}
    known = ["n", "estimator", *analysis.keys, *options, *fixed]
    needs = {name: {name} if name in known or name.isidentifier() else expression(name).names for name in asked}
    used = set().union(*needs.values())
    require(sorted(used), known, "the study has no setting")
    if axes := sorted(used & set(options) - set(analysis.keys)):
        # The members of a sweep become one estimator, and those that lack the value have no place.
        rows = rows.assign(**{name: rows["estimator"].map(values) for name, values in options.items()}).dropna(
            subset=axes
        )
        rows["estimator"] = rows["estimator"].map({info.label: info.key for info in analysis.results.estimators})
    rows = rows.assign(**{name: fixed[name] for name in used & set(fixed)})
    for name in (name for name in asked if name not in rows):
        values = rows[sorted(needs[name])].to_dict("records") or [{}] * len(rows)
        rows[name] = [float(f"{expression(name)(settings):.12g}") for settings in values]
    return rows
