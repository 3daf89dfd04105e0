"""The plan in words: per study and estimator, what is cached, what is to compute, and why."""

from dataclasses import dataclass
from itertools import islice

from genvsdisc.study.cache.store import count
from genvsdisc.study.planning.history import History
from genvsdisc.study.planning.plan import Plan, StudyPlan, TaskPlan

_ADOPT = " (`genvsdisc adopt` keeps the cached cells, if a recomputed sample agrees)"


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
                groups.setdefault(part.task.estimator.label if part.task.estimator else "(network)", []).append(part)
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
    adoptable = [before.lineage for before, _ in islice(history.adoptable(recipe, coverage.missing), 1)]
    earlier = adoptable or ([] if coverage.found else history.earlier(recipe))
    changes = [change.text for lineage in earlier[:1] for change in history.changes(recipe, lineage)]
    return (", ".join(dict.fromkeys(changes)) or "new cells") + _ADOPT * bool(adoptable)
