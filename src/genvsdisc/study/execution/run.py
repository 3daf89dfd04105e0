"""Get a plan's jobs under way: clear what is to be recomputed, and describe each job."""

import os
import pickle

from genvsdisc.core.source_code import IN_SCRIPTS
from genvsdisc.settings.folders import LOGS
from genvsdisc.study.audit.cleaning import claim, discard
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.store import union
from genvsdisc.study.execution.job import Description
from genvsdisc.study.execution.progress import RUN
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
    if job.stage == "aggregate":
        page, publication = plan.planner.page("study"), plan.publication(job.study.name)
        # The tables' pages wait among this run's logs for the job that publishes them.
        handover = LOGS / os.environ.get(RUN, "") / "aggregate" / f"{job.study.name}.tables"
        function = f"{IN_SCRIPTS}aggregate.{'tables' if job.tables else 'study'}"
        arguments = (publication, handover, job.tables) if job.tables else (publication, handover)
        return description(plan, function, [page, *(task.recipe for task in publication.tasks)], *arguments)
    # Scenarios that share a cache key share their work.
    shared: dict[str, list[Task]] = {}
    for task in job.tasks:
        shared.setdefault(task.recipe.key, []).append(task)
    cells = [(tasks[0].recipe, union(map(job.tasks.__getitem__, tasks))) for tasks in shared.values()]
    return description(plan, _COMPUTE, [task.recipe for task in job.tasks], cells, plan.project.checkpoint_seconds)


def description(plan: Plan, function: str, recipes: list[Recipe], *arguments: object) -> Description:
    search = list(map(str, plan.project.search))
    return Description(function, pickle.dumps(arguments), recipes, plan.project.store, search)
