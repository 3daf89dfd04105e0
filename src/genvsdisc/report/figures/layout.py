"""Which setting runs along a figure's axis, which gives its colours, and which its panels."""

import pandas as pd

from genvsdisc.analysis.results import swept_options
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import rounded, written
from genvsdisc.core.arithmetic import expression
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import literal
from genvsdisc.report.grid_of_settings import by_levels, follows, has_curves
from genvsdisc.settings.errors import InputError, suggest


def swept(analysis: Analysis) -> dict[str, dict[str, object]]:
    """What the estimators sweep: each name's values, by label. A swept penalty is plain ``penalty``."""
    found = swept_options(analysis.results.estimators)
    return {name if name != "swept_penalty" else "penalty": values for name, values in found.items()}


def default_x(analysis: Analysis) -> str:
    """n, unless each scenario has only one: then the setting with most values."""
    return "n" if has_curves(analysis) or not analysis.varying else by_levels(analysis)[-1]


def axis_label(analysis: Analysis, name: str) -> str:
    return literal(name) if name != "n" else "Training rows" if analysis.is_table else "n (rows per class)"


def arranged(
    analysis: Analysis, rows: pd.DataFrame, x: str | None, hue: str = "estimator", col: str | None = None
) -> tuple[pd.DataFrame, Grid]:
    """Rows of one of the study's tables with the columns ``x``, ``panel`` and ``hue``'s, and the grid that holds them.

    Whatever varies beyond ``x`` and ``hue`` gets panels, unless it follows from them or from the other panels.
    """
    x = x or default_x(analysis)
    asked = [name for name in (x, hue, col) if name]
    rows = _with_settings(analysis, rows.join(analysis.settings, on="scenario"), asked)
    options = [name for name in swept(analysis) if name in rows and rows[name].nunique(dropna=False) > 1]
    spare = [key for key in ("estimator", *options, *analysis.varying, "n") if key not in asked]
    spare = [key for key in spare if key == "estimator" or rows[key].nunique(dropna=False) > 1]
    # A curve against n stays within its scenario, even where no two scenarios share an n.
    known = [name for name in asked if not (name == "n" and has_curves(analysis))]
    spare = [key for key in spare if not (key == "p" and analysis.is_table)]
    facets = list(spare)
    for key in reversed(spare):
        if key != "estimator" and follows(rows, key, [*known, *(other for other in facets if other != key)]):
            facets.remove(key)
    facets += [col] if col else []
    named = [key for key in dict.fromkeys([*spare, *facets]) if key in facets or follows(rows, key, facets)]
    parts = [[_title(key, value, key in facets) for value in rows[key]] for key in named]
    rows = rows.assign(x=rows[x], panel=[", ".join(filter(None, own)) for own in zip(*parts, strict=True)] or "")
    levels = rows[facets[-1]].nunique(dropna=False) if len(facets) > 1 else 0
    panels = rows["panel"].nunique()
    columns = levels if 2 <= levels <= 4 and panels <= 4 * levels and not panels % levels else None
    return rows, Grid(axis_label(analysis, x), columns=columns)


def _title(key: str, value: object, exact: bool) -> str:
    """A setting that this model lacks is left out."""
    text = written(value) if exact else rounded(value)
    return text if key in ("estimator", "model", "table") else "" if value is None else f"{key} = {text}"


def _with_settings(analysis: Analysis, rows: pd.DataFrame, asked: list[str]) -> pd.DataFrame:
    """With a column for each name asked for: a setting, an estimator's swept value, or arithmetic on those."""
    options = swept(analysis)
    fixed = {name: value for name, value in analysis.results.params.items() if isinstance(value, int | float)}
    known = ["n", "estimator", *analysis.keys, *options, *fixed]
    needs = {name: {name} if name in known or name.isidentifier() else expression(name).names for name in asked}
    used = set().union(*needs.values())
    for name in sorted(used - set(known)):
        raise InputError(f"the study has no setting {name!r} to plot. {suggest(name, known)}")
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
