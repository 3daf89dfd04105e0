"""What the Snakefile asks of the package: the plan for one command line, and the files that meet it."""

import json
import os
import re
import sys
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from genvsdisc.cli.plan_table import plan_text
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.cache.recipe import ALL_STAGES
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.project import INDEX_FILES, LOGS, RESULTS, Project
from genvsdisc.study.execution.progress import closing_message, show_progress
from genvsdisc.study.execution.run import Run
from genvsdisc.study.planning.plan import make_plan

_MOST_SLOTS = 256
# By default glibc hands each sample's memory back to the system, and faulting it in again takes a fifth of a job.
_KEEP_FREED_MEMORY = (f"MALLOC_TRIM_THRESHOLD_={2**28}", f"MALLOC_MMAP_THRESHOLD_={2**25}")


@dataclass(frozen=True)
class Invocation:
    """``asked`` maps each target on the command line to its study, or to None for all of them."""

    run: Run
    asked: dict[str, str | None]
    reporting: bool
    finished: Event = field(default_factory=Event)

    @classmethod
    def begin(
        cls, arguments: Namespace, config_files: list[Path], overrides: dict[str, Any], shipped: Path, slots: int | None
    ) -> "Invocation":
        """Validate, plan and say what will be computed; or print one message and exit."""
        own = Path("config.yaml")
        try:
            recompute = overrides.pop("recompute", None) or _forced_stage(arguments)
            _refuse_partial_runs(arguments, recompute)
            project = load_project(config_files or [own if own.exists() else shipped], overrides)
            asked = {target: _study_of(target, project) for target in arguments.targets}
            names = [] if None in asked.values() else list(filter(None, asked.values()))
            plan = make_plan(project, names, recompute)
            for target, name in asked.items():
                if name not in (None, target) and plan.studies[str(name)].up_to_date and not Path(target).exists():
                    raise InputError(
                        f"the study {name} publishes no {target}. Its files are listed in provenance.json."
                    )
            reporting = bool(arguments.report or arguments.reporter) and not arguments.report_after_run
            if reporting and (outdated := [name for name, study in plan.studies.items() if not study.up_to_date]):
                raise InputError(f"a report needs finished studies. First run {', '.join(outdated)}.")
            run = Run(plan, min(slots or 1, _MOST_SLOTS))
        except (InputError, OSError) as error:
            sys.exit(f"Error: {error}")
        if any(not study.up_to_date for study in plan.studies.values()):
            print(plan_text(plan), file=sys.stderr)
        return cls(run, asked, reporting)

    def targets(self) -> dict[str, str | None]:
        studies: dict[str, str | None] = {name: name for name in self.run.plan.studies}
        return {target: study for target, study in (studies | self.asked).items() if target != "all"}

    def files(self, study: str | None) -> list[str]:
        if self.reporting:
            return [path for path, figure in self.figures().items() if study in (None, figure["study"])]
        # Snakemake would run a rule that has no input at all, and not say that there is nothing to be done.
        return self.run.receipts(study) or [str(self.run.plan.project.config_files[0])]

    def figures(self) -> dict[str, dict[str, str]]:
        """The published figures by path, for ``--report``."""
        figures = {}
        for study, plan in self.run.plan.studies.items() if self.reporting else ():
            folder = plan.study.folder / "figures"
            for name, caption in json.loads((folder / "captions.json").read_bytes()).items():
                # Captions hold users' labels, and are about to be read as reStructuredText.
                plain = re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(caption.split()))
                figures[str(folder / f"{name}.png")] = {"study": study, "name": name, "caption": plain}
        return figures

    def start(self) -> None:
        try:
            self.run.start()
        except OSError as error:
            sys.exit(f"Error: cannot start the run: {error}. Free some space, or allow writing there, and run again.")
        show_progress(self.run, self.finished)

    def finish(self) -> None:
        self.finished.set()
        print(closing_message(self.run), end="", file=sys.stderr)


def job_needs(invocation: Invocation | None, stage: str, run: str, job: str) -> dict[str, Any]:
    """From the plan in the main process, and from the job's description on a cluster's node."""
    if invocation is not None:
        return invocation.run.needs_of(stage, job)
    return dict(json.loads((LOGS / run / stage / f"{job}.json").read_text()))


def job_environment(source: list[str]) -> list[str]:
    """The start of a job's command, which puts a checkout's code first on the path."""
    path = os.pathsep.join(filter(None, [*source, os.environ.get("PYTHONPATH")]))
    return ["env", *_KEEP_FREED_MEMORY, *([f"PYTHONPATH={path}"] if source else [])]


def _forced_stage(arguments: Namespace) -> str | None:
    """Snakemake's own ways to force work mean the same here."""
    named = ALL_STAGES if arguments.forceall else arguments.forcerun or ()
    for name in set(named) - set(ALL_STAGES):
        raise InputError(f"--forcerun takes stages, not {name!r}. Put a study ahead of it: {name} --forcerun fit.")
    return next((stage for stage in ALL_STAGES if stage in named), "aggregate" if arguments.force else None)


def _refuse_partial_runs(arguments: Namespace, recompute: str | None) -> None:
    if arguments.touch or arguments.no_hooks:
        raise InputError(
            "--touch and --no-hooks do not apply here: the cache goes by content, and a hook starts the run. "
            "Leave them out; `genvsdisc plan` says what is to be computed and why."
        )
    if recompute and (arguments.until or arguments.omit_from):
        raise InputError("with --until or --omit-from, forcing would discard cells and not redo them. Leave them out.")


def _study_of(target: str, project: Project) -> str | None:
    if target in project.studies:
        return target
    path = Path(target).resolve()
    if target == "all" or path in (RESULTS.resolve() / name for name in ("", *INDEX_FILES)):
        return None
    for name, study in project.studies.items():
        if path.is_relative_to(study.folder.resolve()):
            return name
    raise InputError(f"there is no study {target!r}. {suggest(target, project.studies)}")
