"""Pack the cells to compute into a few jobs of about equal time. A cell is a row in a job, never a job."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from genvsdisc.study.cache.recipe import STAGES, Recipe
from genvsdisc.study.cache.store import Cells, count
from genvsdisc.study.planning import costs
from genvsdisc.study.planning.plan import Plan, StudyPlan
from genvsdisc.study.planning.tasks import Task

_LONGEST_SECONDS = 120
# Below this, another job's start-up costs more than it saves.
_SHORTEST_SECONDS = 1.0


@dataclass(eq=False)
class Job:
    """``tasks`` are in the order in which they can be computed; ``after`` are the jobs whose cells it reads."""

    stage: str
    name: str
    study: str
    tasks: dict[Task, Cells] = field(default_factory=dict)
    after: list["Job"] = field(default_factory=list)
    seconds: float = 0.0
    megabytes: float = 0.0
    threads: int = 1

    @property
    def cells(self) -> int:
        return sum(map(count, self.tasks.values()))


def make_jobs(plan: Plan, slots: int) -> list[Job]:
    """The jobs of every study that is not up to date, for ``slots`` jobs at a time."""
    jobs: list[Job] = []
    for study in plan.studies.values():
        if not study.up_to_date:
            packed = [job for stage in STAGES for job in _pack_stage(study, stage, slots)]
            rows = sum(count(part.task.cells) for part in study.tasks if part.task.kind == "metrics")
            name = study.study.name
            last = Job("aggregate", name, name, {}, [], costs.aggregate_seconds(rows), costs.aggregate_megabytes(rows))
            jobs += [*packed, last]
    _link(jobs, plan)
    return jobs


def _pack_stage(plan: StudyPlan, stage: str, slots: int) -> Iterator[Job]:
    # A fit job serves one estimator, so that it imports one method.
    groups: dict[str, dict[Task, Cells]] = {}
    for part in plan.tasks:
        if part.to_compute and part.task.recipe.stage == stage:
            group = "" if stage != "fit" else part.task.estimator.label if part.task.estimator else "edges"
            groups.setdefault(group, {})[part.task] = part.to_compute
    number = 0
    for group, tasks in groups.items():
        jobs = _pack(plan, stage, tasks, slots)
        for job in jobs:
            number += 1
            job.name = ".".join(filter(None, [job.study, re.sub(r"[^A-Za-z0-9_-]+", "_", group)[:30], str(number)]))
            for task, cells in job.tasks.items():
                largest = max(map(max, set(cells.values())))
                job.megabytes = max(job.megabytes, costs.cell_megabytes(plan.study, task, largest))
                if costs.gains_from_threads(plan.study, task, largest):
                    job.threads = max(1, slots // len(jobs))
            yield job


def _pack(plan: StudyPlan, stage: str, tasks: dict[Task, Cells], slots: int) -> list[Job]:
    """Cut along the seeds, which cost alike, and within a seed along the scenarios."""
    seconds = cache(partial(costs.seconds, plan.study))
    units: dict[tuple[int, int], list[Task]] = {}
    scenarios = {id(scenario): index for index, scenario in enumerate(plan.study.scenarios)}
    for task, cells in tasks.items():
        for seed in cells:
            units.setdefault((seed, scenarios[id(task.scenario)]), []).append(task)
    total = sum(seconds(task, sizes) for task, cells in tasks.items() for sizes in cells.values())
    parts = max(min(slots, int(total / _SHORTEST_SECONDS)), math.ceil(total / _LONGEST_SECONDS), 1)
    if parts > slots:
        parts += -parts % slots
    jobs: dict[int, Job] = {}
    spent, per_job = 0.0, plan.study.config.seeds_per_job
    for (seed, _), unit in sorted(units.items()):
        cost = sum(seconds(task, tasks[task][seed]) for task in unit)
        part = seed // per_job if per_job else int((spent + cost / 2) / total * parts)
        job = jobs.get(part) or jobs.setdefault(part, Job(stage, "", plan.study.name))
        for task in unit:
            job.tasks.setdefault(task, {})[seed] = tasks[task][seed]
        job.seconds += cost
        spent += cost
    order = {task: index for index, task in enumerate(tasks)}
    for job in jobs.values():
        job.tasks = dict(sorted(job.tasks.items(), key=lambda task: order[task[0]]))
    return list(jobs.values())


def _link(jobs: list[Job], plan: Plan) -> None:
    makers: dict[str, list[tuple[Job, Cells]]] = {}
    for job in jobs:
        for task, cells in job.tasks.items():
            makers.setdefault(task.recipe.lineage, []).append((job, cells))

    def making(recipe: Recipe, wanted: Cells) -> Iterator[Job]:
        for job, cells in makers.get(recipe.lineage, []):
            # A table is one cell that serves every seed.
            whole = any(task.kind == "table" and task.recipe.lineage == recipe.lineage for task in job.tasks)
            if whole or any(sizes & wanted[seed] for seed, sizes in cells.items() if seed in wanted):
                yield job

    for job in jobs:
        reads = [(source, cells) for task, cells in job.tasks.items() for source in [*task.recipe.ancestry()][:-1]]
        if job.stage == "aggregate":
            reads = [(part.task.recipe, part.task.cells) for part in plan.studies[job.study].tasks]
        job.after = [*dict.fromkeys(other for read in reads for other in making(*read) if other is not job)]
