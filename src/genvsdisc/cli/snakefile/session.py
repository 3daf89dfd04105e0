"""One call of Snakemake, in its main process: plan the studies that it asks for, and launch their jobs."""

import json
import shutil
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event, Timer
from threading import enumerate as threads
from typing import NoReturn

from snakemake.workflow import Workflow

from genvsdisc.cli.plan_table import plan_text
from genvsdisc.cli.snakefile.request import forced_stage, refuse_partial_runs
from genvsdisc.settings.errors import InputError, say
from genvsdisc.study.cache.store import count
from genvsdisc.study.config.project import Project
from genvsdisc.study.execution.progress import closing_lines, progress_line, show_progress
from genvsdisc.study.execution.run import describe, describe_index, start
from genvsdisc.study.planning.jobs import Job, make_jobs
from genvsdisc.study.planning.plan import Plan, make_plan, next_round


def refuse(message: object) -> NoReturn:
    """Snakemake would pass over an exception in an input function, and use the files that are there, however stale."""
    say(f"Error: {message}", file=sys.stderr)
    sys.exit(1)


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        refuse(error)
    except Exception:
        refuse(traceback.format_exc())


@dataclass
class Session:
    """``rule_names`` are what each of our rules is called, which a module's ``use rule`` may change."""

    workflow: Workflow
    project: Project
    recompute: str | None
    logs: Path
    rule_names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _plan: Plan | None = None
    _jobs: dict[tuple[str, str], Job] = field(default_factory=dict)
    _started: set[str] = field(default_factory=set)
    _finished: Event = field(default_factory=Event)

    @property
    def inspecting(self) -> bool:
        """Under --summary, --dag, --report, --delete-all-output and the like, which schedule no job."""
        return self.workflow.execution_settings is None

    def plan(self, *studies: str) -> Plan:
        """The plan so far, which now has these studies. Snakemake does not say beforehand which it will need."""
        if self._plan is None or not self._plan.studies.keys() >= set(studies):
            targets = self.workflow.dag_settings.targets
            with refusing():
                self._extend([n for n in self.project.studies if n in studies or self.rule_names[n] & set(targets)])
        assert self._plan is not None
        return self._plan

    def _extend(self, names: list[str]) -> None:
        names = [name for name in names if not (self._plan and name in self._plan.studies)]
        studies = [self.project.studies[name] for name in names]
        recompute = self.recompute or forced_stage(self.workflow, self.rule_names, studies)
        self._plan = make_plan(self.project, names, recompute, self._plan)
        new = {name: self._plan.studies[name] for name in names}
        self._jobs |= {(job.stage, job.name): job for study in new.values() for job in make_jobs(study)}
        if not self.inspecting and not all(study.up_to_date for study in new.values()):
            refuse_partial_runs(self.workflow, recompute)
            say(plan_text(replace(self._plan, studies=new)), file=sys.stderr)

    def settle(self, name: str) -> None:
        """Plan a study's next round of seeds, now that the last one is in the store."""
        with refusing():
            self._plan = next_round(self.plan(), name)
        planned = self._plan.studies[name]
        self._jobs |= {(job.stage, job.name): job for job in make_jobs(planned)}
        if fits := sum(count(part.to_compute) for part in planned.tasks if part.task.kind == "fits"):
            seeds = planned.study.looks[len(planned.rounds) - 1]
            say(f"{name}: {fits:,} more fits, up to {seeds} seeds, where the answer is still open.", file=sys.stderr)

    def job(self, stage: str, name: str) -> Job:
        """A job's name is its study's, with a label and a hash after it."""
        if (stage, name) not in self._jobs:
            owners = [
                n for n in self.project.studies if name == n or (stage != "aggregate" and name.startswith(f"{n}."))
            ]
            self.plan(*owners)
        if (stage, name) not in self._jobs:
            refuse(f"the config has no {stage} job {name}. `snakemake --summary` lists those that it has.")
        return self._jobs[stage, name]

    def force(self, *outputs: object) -> None:
        """Do what ``--forcerun FILE`` does. Whether work is due depends on the store, which Snakemake cannot see."""
        self.workflow.dag.forcefiles.update(map(str, outputs))

    def launch(self, stage: str, name: str, description: Path) -> None:
        """Describe a job that is about to run. Until the scheduler is at work, and in a dry run, nothing is written."""
        if self.workflow.scheduler is None or self.workflow.dryrun or description.exists():
            return
        job = None if stage == "index" else self.job(stage, name)
        plan = self.plan()
        if stage == "aggregate" and not plan.studies[name].settled:
            return
        try:
            description.parent.mkdir(parents=True, exist_ok=True)
            if not self._started:
                self._freeze_config_files()
                show_progress(lambda: progress_line(self.plan(), self.logs), self._finished)
            if waiting := [study for name, study in plan.studies.items() if name not in self._started]:
                start(plan, waiting)
                self._started |= plan.studies.keys()
            description.write_text(json.dumps(describe(job, plan) if job else describe_index(plan)))
        except OSError as error:
            refuse(f"cannot start a job: {error}. Free some space, or allow writing there, and run again.")

    def _freeze_config_files(self) -> None:
        """Snakemake reads --configfile again in each cluster job. A copy cannot be edited or moved meanwhile."""
        given = self.workflow.config_settings
        if self.workflow.non_local_exec:
            copies = (self.logs.absolute() / f"config{index}.yaml" for index in range(len(given.configfiles)))
            given.configfiles = list(map(shutil.copy, given.configfiles, copies))

    def sum_up(self) -> None:
        self._finished.set()
        # Each job that Snakemake starts leaves a timer for its limit on their rate, and Python would wait for the last.
        for thread in threads():
            if isinstance(thread, Timer) and getattr(thread.function, "__module__", "").startswith("snakemake.sched"):
                thread.cancel()
        if self._started:
            say(*closing_lines(self.plan(), self.logs), file=sys.stderr)
