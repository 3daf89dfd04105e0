"""One call of Snakemake, in its main process: plan the studies that it asks for, and describe their jobs."""

import os
import pickle
import signal
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import current_thread, main_thread
from typing import NoReturn

from genvsdisc.cli.snakefile.request import Request
from genvsdisc.settings.errors import InputError, say
from genvsdisc.settings.folders import LOGS, RESULTS
from genvsdisc.study.cache.key import ALL_STAGES
from genvsdisc.study.cache.store import count
from genvsdisc.study.config.project import Project
from genvsdisc.study.execution.job import SUMMED_UP, Description
from genvsdisc.study.execution.progress import RUN, WATCHED, ProgressBar, errors, reported
from genvsdisc.study.execution.run import start
from genvsdisc.study.planning.jobs import Job, make_jobs
from genvsdisc.study.planning.plan import Plan, make_plan, next_round
from genvsdisc.study.planning.reasons import plan_text


def logs() -> Path:
    return LOGS / os.environ[RUN]


def refuse(message: object) -> NoReturn:
    """End the run. Snakemake would pass over an exception in an input function, and use any stale files."""
    say(f"Error: {message}", file=sys.stderr)
    if os.environ.get(WATCHED) == os.environ[RUN]:
        (logs() / "plan").mkdir(parents=True, exist_ok=True)
        (logs() / "plan/plan.error").write_text(str(message), "utf-8", "backslashreplace")
    sys.exit(1)


@contextmanager
def refusing() -> Iterator[None]:
    """Turn an error into one message. Ctrl-C acts at once, where asyncio would wait for the planning to end."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler) if current_thread() is main_thread() else None
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, OSError) as error:
        refuse(error)
    except Exception:
        refuse(traceback.format_exc())
    finally:
        if handler is not None:
            signal.signal(signal.SIGINT, handler)


@dataclass
class Session:
    """``rule_names`` are what each of our rules is called, which a module's ``use rule`` may change."""

    request: Request
    project: Project
    recompute: str | None
    rule_names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _plan: Plan | None = None
    _jobs: dict[tuple[str, str], Job] = field(default_factory=dict)
    _bar: ProgressBar | None = None

    def plan(self, *studies: str) -> Plan:
        """Return the plan so far, with these studies. Snakemake does not say beforehand which it will need."""
        planned = self._plan.studies.keys() if self._plan else set()
        if self._plan is None or not planned >= set(studies):
            asked = (n for n in self.project.studies if n in studies or self.request.is_target(self.rule_names[n]))
            with refusing():
                self._extend([name for name in asked if name not in planned])
        assert self._plan is not None
        return self._plan

    def _extend(self, names: list[str]) -> None:
        folders = {name: self.project.studies[name].folder for name in names}
        recompute = self.recompute or self.request.forced_stage(self.rule_names, folders)
        self._plan = make_plan(self.project, names, recompute, self._plan)
        new = {name: self._plan.studies[name] for name in names}
        self._jobs |= {(job.stage, job.name): job for study in new.values() for job in make_jobs(study)}
        if not self.request.inspecting and not all(study.up_to_date for study in new.values()):
            self.request.check_run(recompute, {name for stage in ALL_STAGES for name in self.rule_names[stage]})
            say(plan_text(replace(self._plan, studies=new)), file=sys.stderr)
            if self.request.runs_jobs:
                start(self._plan, list(new.values()))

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
        """Find a job by its name, which is its study's with anything more after a dot."""
        if name in self.project.studies:
            self.plan(name)
        elif (stage, name) not in self._jobs:
            self.plan(*(study for study in self.project.studies if name.startswith(f"{study}.")))
        if (stage, name) not in self._jobs:
            refuse(f"the config has no {stage} job {name}. `snakemake --summary` lists those that it has.")
        return self._jobs[stage, name]

    def write(self, rule: str, name: str, description: Description, seconds: float = 0.0) -> None:
        """Put a job's description, and its estimated time, beside its log."""
        with refusing():
            (logs() / rule).mkdir(parents=True, exist_ok=True)
            # Snakemake asks again after a checkpoint, when the job may be running.
            if not (path := logs() / rule / f"{name}.job").exists():
                path.write_bytes(pickle.dumps(description))
                path.with_suffix(".seconds").write_text(str(seconds))

    def begin(self) -> None:
        os.environ[SUMMED_UP] = "yes"
        if sys.stderr.isatty():
            self._bar = ProgressBar(logs(), sys.stderr)
            self._bar.start()

    def sum_up(self) -> None:
        """Say what went wrong and which folders were not brought up to date, or else where to start reading."""
        if self._bar:
            self._bar.close()
        lines = [*reported(logs(), "notes"), *reported(logs(), "warnings"), *(f"Error: {x}" for x in errors(logs()))]
        due = [
            planned.study for planned in (self._plan.studies.values() if self._plan else ()) if not planned.up_to_date
        ]
        unfinished = [study for study in due if not (logs() / "aggregate" / f"{study.name}.done").exists()]
        for study in unfinished:
            stale = (study.folder / "metrics.csv").exists()
            earlier = f" {study.folder} still holds an earlier run's files." if stale else ""
            lines.append(f"{study.name} was not published; its finished cells are kept.{earlier}")
        if not unfinished and any(study.config.output is None for study in due):
            lines.append(f"All studies: {(RESULTS / 'index.html').absolute()}")
        say(*lines, file=sys.stderr)
