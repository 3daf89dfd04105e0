"""The plan in words: per study and estimator, what is cached, what is to compute, and why."""

from dataclasses import dataclass
from itertools import islice

from genvsdisc.settings.errors import printable
from genvsdisc.study.cache.store import count
from genvsdisc.study.planning.history import History
from genvsdisc.study.planning.plan import Plan, StudyPlan, TaskPlan

_ADOPT = " (`genvsdisc adopt` keeps the cached cells, if a recomputed sample agrees)"
_HEADINGS = ("study", "estimator", "cached", "to compute", "to evaluate", "why")
_FIELDS = ("study", "estimator", "cached", "to_compute", "to_evaluate", "why")


@dataclass(frozen=True)
class PlanRow:
    """Fits; ``shared`` are those that an earlier row computes. ``to_evaluate`` counts cells, whatever the reason."""

    study: str
    estimator: str
    cached: int
    shared: int
    to_compute: int
    to_evaluate: int
    why: str


def plan_rows(plan: Plan) -> list[PlanRow]:
    rows, history = [], History(plan.store)
    for study in plan.studies.values():
        groups: dict[str, list[TaskPlan]] = {}
        for part in study.tasks:
            if part.task.estimator or part.task.kind == "edges":
                groups.setdefault(part.task.label or "(network)", []).append(part)
        rows += [_row(study, label, parts, history) for label, parts in groups.items()]
    return rows


def _row(study: StudyPlan, label: str, parts: list[TaskPlan], history: History) -> PlanRow:
    fits = [part for part in parts if part.task.kind in ("fits", "edges")]
    missing = sum(count(part.coverage.missing) for part in fits)
    to_compute = sum(count(part.to_compute) for part in fits)
    evaluations = {
        (id(part.task.scenario), seed, n)
        for part in parts
        if part.task.recipe.stage == "evaluate"
        for seed, sizes in part.to_compute.items()
        for n in sizes
    }
    pending = [part for part in (fits if to_compute else parts) if part.to_compute]
    why = "; ".join(dict.fromkeys(_why(part, history) for part in pending))
    if not why:
        why = "computed for an earlier row" if missing else "up to date" if study.up_to_date else "publish only"
    cached = sum(count(part.task.cells) for part in fits) - missing
    return PlanRow(study.study.name, label, cached, missing - to_compute, to_compute, len(evaluations), why)


def _why(part: TaskPlan, history: History) -> str:
    recipe, coverage = part.task.recipe, part.coverage
    if coverage.damaged:
        return "a cache file is damaged"
    if coverage.outdated:
        return ", ".join(coverage.outdated)
    adoptable = [before.key for before in islice(history.adoptable(recipe, coverage.missing), 1)]
    earlier = adoptable or ([] if coverage.found else history.earlier(recipe))
    changes = [change.text for cache_key in earlier[:1] for change in history.changes(recipe, cache_key)]
    return (", ".join(dict.fromkeys(changes)) or "new cells") + (_ADOPT if adoptable else "")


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
