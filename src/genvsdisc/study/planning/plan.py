"""Compare what the config asks for with what the store and the published folders hold. Nothing is written."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.recipe import ALL_STAGES
from genvsdisc.study.cache.store import Cells, Coverage, Store, union, without
from genvsdisc.study.config.loading import located
from genvsdisc.study.config.project import Project, Study
from genvsdisc.study.planning.preflight import preflight
from genvsdisc.study.planning.recipes import Task
from genvsdisc.study.planning.tasks import Planner
from genvsdisc.study.publishing.folder import is_published, pieces_key
from genvsdisc.study.publishing.publication import publication_key

RECOMPUTE = (*ALL_STAGES, "failed")
# By lineage and time limit, since what times out under one limit is no use under a longer one.
_Promised = dict[tuple[str, float | None], Cells]


@dataclass(frozen=True)
class TaskPlan:
    """``to_compute`` leaves out the missing cells that an earlier task of the same run will provide."""

    task: Task
    coverage: Coverage
    to_compute: Cells
    forced: bool


@dataclass(frozen=True)
class StudyPlan:
    """``key`` hashes all that decides the published files, but for the pieces that they were made from."""

    study: Study
    tasks: list[TaskPlan]
    key: str
    up_to_date: bool
    notes: list[str]


@dataclass(frozen=True)
class Plan:
    """``promised`` are the cells that it computes, by lineage."""

    project: Project
    store: Store
    planner: Planner
    studies: dict[str, StudyPlan]
    promised: _Promised


def make_plan(
    project: Project, names: Collection[str] = (), recompute: str | None = None, earlier: Plan | None = None
) -> Plan:
    """Plan the named studies, or all, beside those of an ``earlier`` plan for the same run.

    ``recompute`` is the first stage whose cached cells are to be replaced, or ``failed`` for the failed fits alone.
    """
    for name in names:
        if name not in project.studies:
            raise InputError(f"there is no study {name!r}. {suggest(name, project.studies)}")
    if recompute not in (None, *RECOMPUTE):
        raise InputError(f"recompute takes a stage or failed, not {recompute!r}. {suggest(recompute, RECOMPUTE)}")
    earlier = earlier or Plan(project, Store(project.store), Planner(project.seed), {}, {})
    store, planner, studies, promised = earlier.store, earlier.planner, dict(earlier.studies), earlier.promised
    for name, study in project.studies.items():
        if name in studies or (names and name not in names):
            continue
        tasks = [_plan_task(task, store, promised, _forced(task, store, recompute)) for task in planner.tasks(study)]
        with located(project.document):
            notes = preflight(study, [plan.task for plan in tasks if plan.to_compute], store)
        key = publication_key(study, [plan.task for plan in tasks], planner)
        complete = recompute != "aggregate" and not any(plan.coverage.missing for plan in tasks)
        pieces = pieces_key(piece for plan in tasks for piece in plan.coverage.found)
        studies[name] = StudyPlan(study, tasks, key, complete and is_published(study.folder, key, pieces), notes)
    return Plan(project, store, planner, studies, promised)


def _forced(task: Task, store: Store, recompute: str | None) -> Cells:
    if recompute != "failed":
        return task.cells if recompute and task.recipe.stage in ALL_STAGES[ALL_STAGES.index(recompute) :] else {}
    fits = task.recipe.upstream.get("fits", task.recipe)
    return union(cells for piece, cells in store.cover(fits, task.cells).found.items() if piece.failed)


def _plan_task(task: Task, store: Store, promised: _Promised, forced: Cells) -> TaskPlan:
    coverage = store.cover(task.recipe, without(task.cells, forced) if forced else task.cells)
    if forced:
        coverage = replace(coverage, missing=union([coverage.missing, forced]))
    earlier = promised.setdefault((task.recipe.lineage, task.recipe.timeout), {})
    to_compute = without(coverage.missing, earlier)
    earlier |= union([earlier, to_compute])
    return TaskPlan(task, coverage, to_compute, bool(forced))
