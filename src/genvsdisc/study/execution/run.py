"""Get a plan's jobs under way: clear what is to be recomputed, and describe each job."""

import pickle

from genvsdisc.study.audit.cleaning import claim, discard
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.store import union
from genvsdisc.study.execution.job import Description
from genvsdisc.study.planning.jobs import Job
from genvsdisc.study.planning.plan import Plan, StudyPlan
from genvsdisc.study.planning.tasks import Task

_COMPUTE = "genvsdisc.study.execution.compute.fill_store"


def start(plan: Plan, studies: list[StudyPlan]) -> None:
    """Discard the cells that are to be recomputed, and record which cache keys the project uses."""
    parts = [part for study in studies for part in study.tasks]
    if forced := [(part.task.recipe, union([part.forced, part.coverage.missing])) for part in parts if part.forced]:
        discard(plan.store, forced)
    claim(plan)


def describe(job: Job, plan: Plan) -> Description:
    recipes = [task.recipe for task in job.tasks]
    if job.stage == "aggregate":
        page = plan.planner.page("study")
        return description(plan, page.function, [page, *recipes], plan.publication(job.study.name))
    # Scenarios that share a cache key share their work.
    shared: dict[str, list[Task]] = {}
    for task in job.tasks:
        shared.setdefault(task.recipe.key, []).append(task)
    cells = [(tasks[0].recipe, union(map(job.tasks.__getitem__, tasks))) for tasks in shared.values()]
    return description(plan, _COMPUTE, recipes, cells, plan.project.checkpoint_seconds)


def description(plan: Plan, function: str, recipes: list[Recipe], *arguments: object) -> Description:
    search = list(map(str, plan.project.search))
    return Description(function, pickle.dumps(arguments), recipes, plan.project.store, search)
