"""Get a plan's jobs under way: clear what is to be recomputed, and describe each job."""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from genvsdisc.study.audit.cleaning import claim, discard
from genvsdisc.study.cache.recipe import Recipe, recipes_to_json
from genvsdisc.study.cache.store import Cells, cells_to_json, union
from genvsdisc.study.config.document import local_name
from genvsdisc.study.config.project import Estimator, written_out
from genvsdisc.study.execution.descriptions import (
    AggregateJob,
    ComputeJob,
    EstimatorDescription,
    IndexJob,
    JobDescription,
    StudyDescription,
    TaskDescription,
)
from genvsdisc.study.execution.worker import COMPUTE, execute
from genvsdisc.study.planning.jobs import Job, make_jobs
from genvsdisc.study.planning.plan import Plan, StudyPlan, next_round
from genvsdisc.study.planning.recipes import Task
from genvsdisc.study.publishing.publication import AGGREGATE, INDEX, index_description, page_recipe


def run_here(plan: Plan) -> None:
    """Bring the plan's studies up to date without Snakemake, one job after another."""
    start(plan, list(plan.studies.values()))
    with TemporaryDirectory() as scratch:
        for name in plan.studies:
            while not plan.studies[name].settled:
                _run_due(make_jobs(plan.studies[name])[:-2], plan, Path(scratch))
                plan = next_round(plan, name)
            _run_due(make_jobs(plan.studies[name]), plan, Path(scratch))


def _run_due(jobs: list[Job], plan: Plan, scratch: Path) -> None:
    for job in (job for job in jobs if job.due):
        # A process each, since users' modules must not outlive a job.
        with ProcessPoolExecutor(1, get_context("fork")) as process:
            process.submit(execute, json.loads(json.dumps(describe(job, plan))), scratch / "progress").result()


def start(plan: Plan, studies: list[StudyPlan]) -> None:
    """Before the first job of these studies."""
    parts = [part for study in studies for part in study.tasks]
    if forced := [(part.task.recipe, union([part.forced, part.coverage.missing])) for part in parts if part.forced]:
        discard(plan.store, forced)
    claim(plan)


def describe(job: Job, plan: Plan) -> ComputeJob | AggregateJob:
    tasks = [_task(task, cells) for task, cells in job.tasks.items()]
    recipes = [task.recipe for task in job.tasks]
    if job.stage != "aggregate":
        return {**_job(COMPUTE, recipes, plan), "tasks": tasks, "checkpoint_seconds": plan.project.checkpoint_seconds}
    return {
        **_job(AGGREGATE, [page_recipe(AGGREGATE, plan.planner), *recipes], plan),
        "tasks": tasks,
        "study": _study(plan.studies[job.study.name], plan),
        "index": index_description(plan),
    }


def describe_index(plan: Plan) -> IndexJob:
    return {**_job(INDEX, [page_recipe(INDEX, plan.planner)], plan), "index": index_description(plan)}


def _job(function: str, recipes: list[Recipe], plan: Plan) -> JobDescription:
    return {
        "function": function,
        "store": str(plan.project.store),
        "search": list(map(str, plan.project.search)),
        "recipes": recipes_to_json(recipes),
    }


def _task(task: Task, cells: Cells) -> TaskDescription:
    return {
        "kind": task.kind,
        "lineage": task.recipe.lineage,
        "cells": cells_to_json(cells),
        "columns": task.scenario.columns,
        "estimator": task.estimator.label if task.estimator else None,
    }


def _study(planned: StudyPlan, plan: Plan) -> StudyDescription:
    study, project = planned.study, plan.project
    return {
        "name": study.name,
        "folder": str(study.folder),
        "key": planned.key,
        "config": study.resolved,
        "seed": project.seed,
        "config_files": [local_name(file) for file in project.config_files],
        "overrides": project.overrides,
        "swept": study.swept,
        "estimators": [_estimator(estimator) for estimator in study.estimators],
        "metrics": [asdict(metric) for metric in study.metrics],
        "metric": study.metric,
        "looks": study.looks,
        "tables": {
            table.name: written_out(table.config) for table in study.populations if table.config is not study.config
        },
    }


def _estimator(estimator: Estimator) -> EstimatorDescription:
    return {
        "label": estimator.label,
        "method": estimator.method,
        "approach": estimator.approach,
        "form": estimator.penalty.form,
        "penalty": estimator.written_penalty,
        "options": estimator.options,
        "key": estimator.key,
        "swept": estimator.swept,
    }
