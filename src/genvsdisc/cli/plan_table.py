"""The plan as text."""

from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.reasons import plan_rows

_HEADINGS = ("study", "estimator", "cached", "to compute", "to evaluate", "why")


def plan_text(plan: Plan) -> str:
    rows = plan_rows(plan)
    cells = [(r.study, r.estimator, *map(str, (r.cached, r.to_compute, r.to_evaluate)), r.why) for r in rows]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *cells, strict=True)]
    lines = [f"{name}: {note}" for name, study in plan.studies.items() for note in study.notes]
    for row in (_HEADINGS, *cells):
        padded = (f"{text:{side}{width}}" for text, side, width in zip(row, "<<>>><", widths, strict=True))
        lines.append("  ".join(padded).rstrip())
    lines.append(f"{sum(row.to_compute for row in rows)} fits to compute, {sum(row.cached for row in rows)} cached.")
    return "\n".join(lines)
