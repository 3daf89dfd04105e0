"""Pack a study's cells into a few jobs of about equal time. A cell is a row in a job, never a job.

The jobs and their names follow from the config and the code alone, and not from the cores or what is cached.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

from genvsdisc.models.registry import MODELS
from genvsdisc.settings.folders import RESULTS
from genvsdisc.study.cache.key import STAGES, digest
from genvsdisc.study.cache.store import Cells, cells_to_json, shared
from genvsdisc.study.config.project import Study
from genvsdisc.study.planning import costs
from genvsdisc.study.planning.plan import StudyPlan
from genvsdisc.study.planning.tasks import Task

MANIFESTS = RESULTS / "manifests"
_START_SECONDS, _LONGEST_SECONDS = 0.75, 120


@dataclass(eq=False)
class Job:
    """
    Attributes
    ----------
    tasks : its cells, in an order in which they can be computed.
    after : the jobs that it waits for.
    due : whether the store lacks one of its cells, or of a job before it.
    parts : the number of jobs that share its work, itself included.
    seconds : the estimated time of the work that is due.
    tables : where it writes the pages of some of a study's tables, their names.
    """

    stage: str
    study: Study
    name: str
    tasks: dict[Task, Cells]
    after: list["Job"] = field(default_factory=list)
    due: bool = False
    parts: int = 1
    seconds: float = 0.0
    tables: tuple[str, ...] = ()

    @property
    def manifest(self) -> Path:
        return MANIFESTS / self.stage / f"{self.name}.json"


def make_jobs(plan: StudyPlan) -> list[Job]:
    """Return the jobs in an order in which they can run. The last publishes the study, or ends a round of seeds."""
    rounds = [[job for stage in STAGES for job in _pack_stage(plan.study, stage, cells)] for cells in plan.rounds]
    jobs = [job for each in rounds for job in each]
    _link(jobs)
    missing = {part.task: part.coverage.missing for part in plan.tasks}
    for job in jobs:
        lacking = {task: shared(cells, missing[task]) for task, cells in job.tasks.items()}
        job.seconds = costs.total_seconds(plan.study, lacking)
        job.due = job.seconds > 0 or any(other.due for other in job.after)
    awaited = {other for job in jobs for other in job.after}
    last = [job for job in jobs if job not in awaited]
    if not plan.settled:
        last = [Job("settle", plan.study, f"{plan.study.name}.{len(rounds)}", {}, last, due=True)]
        jobs += last
    everything = {part.task: part.task.cells for part in plan.tasks}
    whole = Job("aggregate", plan.study, plan.study.name, everything, last, not plan.up_to_date)
    whole.seconds = costs.PUBLISHING if whole.due else 0.0
    pages = list(_table_jobs(whole))
    return [*jobs, *pages, replace(whole, after=pages or last)]


def _table_jobs(whole: Job) -> Iterator[Job]:
    """Share out the pages of a study's tables. One of many has a single figure, and is quick to write."""
    names = [table.name for table in whole.study.populations] if whole.study.in_parts else []
    each = 0.2 if whole.study.many_tables else 1.0
    parts = min(_parts(each * len(names) * costs.PUBLISHING), len(names))
    for part in range(parts if parts > 1 else 0):
        own = tuple(names[part::parts])
        tasks = {task: cells for task, cells in whole.tasks.items() if task.scenario.population.name in own}
        yield replace(
            whole, name=f"{whole.name}.{digest(own)}", tasks=tasks, seconds=each * whole.seconds * len(own), tables=own
        )


def _pack_stage(study: Study, stage: str, wanted: dict[Task, Cells]) -> Iterator[Job]:
    groups: dict[str, dict[Task, Cells]] = {}
    for task in (task for task in wanted if task.recipe.stage == stage):
        groups.setdefault(_group(task), {})[task] = wanted[task]
    for group, tasks in groups.items():
        shares = _pack(study, tasks)
        label = re.sub(r"[^A-Za-z0-9_-]+", "_", group)[:30]
        for share in shares:
            content = [group, [(task.recipe.key, cells_to_json(cells)) for task, cells in share.items()]]
            name = ".".join(filter(None, [study.name, label, digest(content)]))
            yield Job(stage, study, name, share, parts=len(shares))


def _group(task: Task) -> str:
    """Our methods share jobs, and so draws. A user's code has its own, since a job's cells depend on all it loads."""
    population, estimator = task.scenario.population, task.estimator
    own = [population.name] if population.model and population.name not in MODELS else []
    if task.recipe.stage == "fit" and estimator and (not estimator.built_in or estimator.timeout is not None):
        own.insert(0, estimator.key if estimator.swept else estimator.label)
    if task.kind == "added" and "path" in task.recipe.settings:
        own.insert(0, task.recipe.settings["path"])
    # These two load libraries that the other jobs can then do without.
    return task.kind if task.kind in ("edges", "reference") else " ".join(own)


def _pack(study: Study, tasks: dict[Task, Cells]) -> list[dict[Task, Cells]]:
    """Cut along the seeds, which cost alike, and within a seed along the scenarios; for a table, then the tasks."""
    seconds = cache(partial(costs.seconds, study))
    units: dict[tuple[int, object], list[Task]] = {}
    for task, cells in tasks.items():
        for seed in cells:
            # A simulation's estimators share a draw.
            units.setdefault((seed, task.scenario if study.simulated else task), []).append(task)
    total = costs.total_seconds(study, tasks)
    parts, per_job, spent = _parts(total), study.config.seeds_per_job, 0.0
    shares: dict[int, dict[Task, Cells]] = {}
    for (seed, _), unit in sorted(units.items(), key=lambda item: item[0][0]):
        cost = sum(seconds(task, tasks[task][seed]) for task in unit)
        share = shares.setdefault(seed // per_job if per_job else int((spent + cost / 2) / total * parts), {})
        for task in unit:
            share.setdefault(task, {})[seed] = tasks[task][seed]
        spent += cost
    return [{task: share[task] for task in tasks if task in share} for share in shares.values()]


def _parts(seconds: float) -> int:
    """More jobs fill more cores, and each costs a start-up: the square root weighs the two.

    A power of two divides evenly among most machines' cores. Work is halved as soon as each half outlasts a start-up.
    """
    least = 2 if seconds > 2 * _START_SECONDS else 1
    return max(least, 2 ** math.floor(math.log2(max(seconds, 1)) / 2), math.ceil(seconds / _LONGEST_SECONDS))


def _link(jobs: list[Job]) -> None:
    # Two scenarios may share a cache key, and each want other sizes of it.
    makers: dict[tuple[str, int], dict[Job, None]] = {}
    for job in jobs:
        read: dict[Job, None] = {}
        for task, cells in job.tasks.items():
            for source, seed in product(task.recipe.sources.values(), cells):
                # A table is one cell, with the seed 0, that serves every seed.
                read |= makers.get((source.key, seed)) or makers[source.key, 0]
            for seed in cells:
                makers.setdefault((task.recipe.key, seed), {})[job] = None
        read.pop(job, None)
        implied = {earlier for other in read for earlier in other.after}
        job.after = [other for other in read if other not in implied]
