"""One run of the workflow: its folder of job descriptions, logs and receipts.

Snakemake's outputs are the receipts, and never files of the store. So it cannot delete cached work, a killed run
leaves no lock that the next one meets, and a cluster job reads its description and does not plan again.
"""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from genvsdisc.study.audit.cleaning import claim, discard
from genvsdisc.study.cache.recipe import recipes_to_json
from genvsdisc.study.cache.store import Cells, cells_to_json
from genvsdisc.study.config.project import LOGS, RESULTS
from genvsdisc.study.config.yaml_file import local_name
from genvsdisc.study.planning.jobs import Job, make_jobs
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Task
from genvsdisc.study.publishing.folder import read_published
from genvsdisc.study.publishing.index import index_job
from genvsdisc.study.publishing.publication import AGGREGATE, INDEX, page_recipe


class Run:
    def __init__(self, plan: Plan, slots: int) -> None:
        self.plan = plan
        self.folder = LOGS / f"{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
        self.jobs = make_jobs(plan, slots)
        self.index = index_job(plan)
        if self.index is not None:
            last = [job for job in self.jobs if job.stage == "aggregate"]
            self.jobs.append(Job("index", "index", "", after=last, seconds=5, megabytes=600))
        self._by_name = {(job.stage, job.name): (rank, job) for rank, job in enumerate(reversed(self.jobs), 1)}

    def path(self, job: Job, ending: str) -> Path:
        return self.folder / job.stage / f"{job.name}.{ending}"

    def receipts(self, study: str | None = None) -> list[str]:
        """What Snakemake must make to bring one study, or all, up to date."""
        last = [job for job in self.jobs if job.stage in ("aggregate", "index")]
        return [str(self.path(job, "done")) for job in last if study is None or job.study in (study, "")]

    def needs_of(self, stage: str, name: str) -> dict[str, Any]:
        """What Snakemake has to know about a job. By their priorities, studies finish in the config's order."""
        priority, job = self._by_name[stage, name]
        after = [str(self.path(other, "done")) for other in job.after]
        return {
            "after": after,
            "priority": priority,
            "threads": job.threads,
            "seconds": job.seconds,
            "megabytes": job.megabytes,
        }

    def start(self) -> None:
        """Describe the jobs, and clear away what is damaged or is to be recomputed."""
        parts = [part for study in self.plan.studies.values() for part in study.tasks]
        if forced := [(part.task.recipe, part.task.cells) for part in parts if part.forced]:
            discard(self.plan.store, forced)
        for path in {piece.path for part in parts for piece in part.coverage.damaged}:
            print(f"Replacing the damaged cache file {path}", file=sys.stderr)
            path.unlink(missing_ok=True)
        claim(self.plan)
        if self.index is not None:
            for name in read_published(RESULTS)["files"]:
                (RESULTS / name).unlink(missing_ok=True)
        for job in self.jobs:
            self.path(job, "json").parent.mkdir(parents=True, exist_ok=True)
            self.path(job, "json").write_text(json.dumps(self._describe(job)))

    def _describe(self, job: Job) -> dict[str, Any]:
        project = self.plan.project
        described = self.needs_of(job.stage, job.name) | {
            "store": str(project.store),
            "search": list(map(str, project.search)),
            "checkpoint_seconds": project.checkpoint_seconds,
        }
        if job.stage == "index":
            return described | {
                "index": self.index,
                "recipes": recipes_to_json([page_recipe(INDEX, self.plan.planner)]),
            }
        if job.stage != "aggregate":
            due = [_task(task, cells) for task, cells in job.tasks.items()]
            return described | {"tasks": due, "recipes": recipes_to_json(task.recipe for task in job.tasks)}
        planned = self.plan.studies[job.study]
        study, tasks = planned.study, [part.task for part in planned.tasks]
        pages = page_recipe(AGGREGATE, self.plan.planner)
        estimators = [
            {
                key: value
                for key, value in asdict(estimator).items()
                if key in ("label", "method", "approach", "options")
            }
            | {"form": estimator.penalty.form, "penalty": estimator.written_penalty}
            for estimator in study.estimators
        ]
        return described | {
            "tasks": [_task(task, task.cells) for task in tasks],
            "recipes": recipes_to_json([pages, *(task.recipe for task in tasks)]),
            "study": {
                "name": study.name,
                "folder": str(study.folder),
                "key": planned.key,
                "config": study.resolved,
                "seed": project.seed,
                "config_files": [local_name(file) for file in project.config_files],
                "overrides": project.overrides,
                "swept": study.swept,
                "quadratic": study.quadratic,
                "estimators": estimators,
            },
        }


def _task(task: Task, cells: Cells) -> dict[str, Any]:
    return {
        "kind": task.kind,
        "lineage": task.recipe.lineage,
        "cells": cells_to_json(cells),
        "columns": task.scenario.columns,
        "estimator": task.estimator and task.estimator.label,
    }
