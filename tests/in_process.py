"""Run a plan's jobs one after another without Snakemake, which takes seconds to start."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from genvsdisc.study.execution.job import execute
from genvsdisc.study.execution.run import describe, start
from genvsdisc.study.planning.jobs import make_jobs
from genvsdisc.study.planning.plan import next_round


def run_here(plan):
    start(plan, list(plan.studies.values()))
    for name in plan.studies:
        while not plan.studies[name].settled:
            _run_due(make_jobs(plan.studies[name])[:-2], plan)
            plan = next_round(plan, name)
        _run_due(make_jobs(plan.studies[name]), plan)


def _run_due(jobs, plan):
    for job in (job for job in jobs if job.due):
        # Each gets a process, since users' modules must not outlive a job.
        with ProcessPoolExecutor(1, get_context("fork")) as process:
            process.submit(_execute, describe(job, plan)).result()


def _execute(description):
    execute(description)
