"""The plan in words: per study and estimator, what is cached, what is to compute, and why."""

from dataclasses import dataclass
from typing import Any

from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.store import Piece, Store, count
from genvsdisc.study.planning.plan import Plan, StudyPlan, TaskPlan

_MOST_NAMED = 3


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
    rows = []
    for study in plan.studies.values():
        groups: dict[str, list[TaskPlan]] = {}
        for part in study.tasks:
            if part.task.estimator or part.task.kind == "edges":
                groups.setdefault(part.task.estimator.label if part.task.estimator else "(network)", []).append(part)
        rows += [_row(study, label, parts, plan.store) for label, parts in groups.items()]
    return rows


def _row(study: StudyPlan, label: str, parts: list[TaskPlan], store: Store) -> PlanRow:
    fits = [part for part in parts if part.task.recipe.stage == "fit"]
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
    why = "; ".join(dict.fromkeys(_why(part, store) for part in pending))
    if not why:
        why = "computed for an earlier row" if missing else "up to date" if study.up_to_date else "publish only"
    cached = sum(count(part.task.cells) for part in fits) - missing
    return PlanRow(study.study.name, label, cached, missing - to_compute, to_compute, len(evaluations), why)


def _why(part: TaskPlan, store: Store) -> str:
    if part.forced:
        return "recomputation was asked for"
    if part.coverage.damaged:
        return "a cache file is damaged"
    recipe = part.task.recipe
    changes = (
        [] if part.coverage.found else _changes(recipe, _latest(store, recipe.stage, f"{recipe.request}-*"), store)
    )
    return ", ".join(dict.fromkeys(changes)) or "new cells"


def _latest(store: Store, stage: str, lineages: str) -> dict[str, Any] | None:
    """The recipe of the newest piece among some lineages."""
    headers = [Piece(path).header for path in (store.root / stage).glob(f"{lineages}/*/*.npz")]
    newest = max(filter(None, headers), key=lambda header: header["created"], default=None)
    return newest and newest["recipe"]


def _changes(recipe: Recipe, old: dict[str, Any] | None, store: Store) -> list[str]:
    if old is None:
        return []

    def differing(part: str) -> list[str]:
        new = getattr(recipe, part)
        return sorted(name for name in new.keys() | old[part].keys() if new.get(name) != old[part].get(name))

    changes = [
        f"{name} {old['libraries'].get(name, 'unused')} -> {recipe.libraries.get(name, 'unused')}"
        for name in differing("libraries")
    ]
    if modules := differing("code"):
        others = f" and {len(modules) - _MOST_NAMED} more" * (len(modules) > _MOST_NAMED)
        changes.append(f"code of {', '.join(modules[:_MOST_NAMED])}{others} changed")
    changes += [f"{recipe.paths.get(role, role)} changed" for role in differing("inputs")]
    for role, source in recipe.upstream.items():
        if old["upstream"][role] != source.lineage:
            changes += _changes(source, _latest(store, source.stage, old["upstream"][role]), store)
    return changes
