"""The plan as text."""

from genvsdisc.settings.errors import printable
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.reasons import plan_rows

_HEADINGS = ("study", "estimator", "cached", "to compute", "to evaluate", "why")
_FIELDS = ("study", "estimator", "cached", "to_compute", "to_evaluate", "why")


def plan_text(plan: Plan) -> str:
    rows = plan_rows(plan)
    cells = [[printable(str(getattr(row, name))) for name in _FIELDS] for row in rows]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *cells, strict=True)]
    lines = [f"{name}: {note}" for name, study in plan.studies.items() for note in study.notes]
    for row in (_HEADINGS, *cells):
        padded = (f"{text:{side}{width}}" for text, side, width in zip(row, "<<>>><", widths, strict=True))
        lines.append("  ".join(padded).rstrip())
    lines.append(f"{sum(row.to_compute for row in rows)} fits to compute, {sum(row.cached for row in rows)} cached.")
    return "\n".join(lines)
