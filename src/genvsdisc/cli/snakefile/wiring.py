"""The input functions, patterns and resources of the rules.

A cluster's node parses the Snakefile again. There the config is not loaded and nothing is planned: a job has no
inputs, and finds its description in the run's folder.
"""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import ancient, report
from snakemake.sourcecache import LocalSourceFile
from snakemake.workflow import Workflow

from genvsdisc.cli.snakefile.files import declared_folder, further_files, report_figures
from genvsdisc.cli.snakefile.request import requested_project
from genvsdisc.cli.snakefile.session import Session, refuse, refusing
from genvsdisc.core.garbage import collect_seldom
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.settings.errors import suggest
from genvsdisc.settings.folders import INDEX_FILES, LOGS, RESULTS
from genvsdisc.study.cache.recipe import ALL_STAGES
from genvsdisc.study.config.project import Study
from genvsdisc.study.execution.worker import SUMMED_UP
from genvsdisc.study.planning import costs
from genvsdisc.study.planning.jobs import Job
from genvsdisc.study.publishing.folder import read_published
from genvsdisc.study.publishing.index import is_current
from genvsdisc.study.publishing.publication import index_description

Wildcards = Any
_RUN = "GENVSDISC_RUN"
# By default glibc hands each sample's memory back to the system, and faulting it in again takes a fifth of a job.
_KEEP_FREED_MEMORY = (f"MALLOC_TRIM_THRESHOLD_={2**28}", f"MALLOC_MMAP_THRESHOLD_={2**25}")
_PUBLISHED_NAME = r"([\w +-]+/)?(figures/)?[\w.+-]+\.(csv|parquet|json|html|tex|png|pdf)"


@dataclass(frozen=True)
class Wiring:
    """``session`` is None on a node. ``included`` says that another Snakefile has ours as an ``include:``."""

    workflow: Workflow
    session: Session | None
    included: bool

    @classmethod
    def of(cls, workflow: Workflow, config: Mapping[str, Any]) -> "Wiring":
        """Load and check the config, or print one message and exit."""
        nested = len(workflow.included_stack) > len(["Snakefile", "common.smk"])
        included = nested and workflow.modifier.is_main_snakefile()
        if not nested and _from_the_command_line():
            collect_seldom()
        if not workflow.is_main_process:
            return cls(workflow, None, included)
        os.environ[_RUN] = f"{workflow.start_time:%Y%m%d-%H%M%S-%f}"
        os.environ[SUMMED_UP] = "" if nested else "yes"
        _end_quietly_at_ctrl_c()
        # Each `use rule` from one module parses its Snakefile again.
        sessions = vars(workflow).setdefault("genvsdisc_sessions", {})
        if (module := workflow.modifier.namespace) not in sessions:
            with refusing():
                project, recompute = requested_project(workflow, config)
            sessions[module] = Session(workflow, project, recompute, LOGS / os.environ[_RUN])
        session = sessions[module]
        names = {rule: [rule] for rule in (*ALL_STAGES, "aggregate_elsewhere", "study_file")}
        names["all"] = ["all", f"{RESULTS}", f"{RESULTS}/"]
        names |= {name: _target_names(study) for name, study in session.project.studies.items()}
        for rule, own in names.items():
            session.rule_names[rule] |= set(map(workflow.modifier.avail_rulename, own)) - {None}
        return cls(workflow, session, included)

    @property
    def studies(self) -> dict[str, Study]:
        return self.session.project.studies if self.session else {}

    @property
    def logs(self) -> Path:
        return LOGS / os.environ[_RUN]

    # What the wildcards may match. A node is told its job, so there any name will do.

    @property
    def jobs(self) -> str:
        return rf"{self._names(lambda study: True)}\.[\w.-]+"

    @property
    def studies_in_results(self) -> str:
        return self._names(lambda study: study.config.output is None)

    @property
    def studies_elsewhere(self) -> str:
        return self._names(lambda study: study.config.output is not None)

    @property
    def study_files(self) -> str:
        """Also any bare word, which may be a study's name misspelt."""
        return rf"(?:{_one_of(self._folders())}{_PUBLISHED_NAME}|[\w+-]+)" if self.session else _one_of([])

    def _names(self, wanted: Callable[[Study], bool]) -> str:
        return _one_of(name for name, study in self.studies.items() if wanted(study)) if self.session else "[^/]+"

    # Inputs. The store says what is due, and a file's time must not. But Snakemake skips all that lies beyond an
    # `ancient` input whose job runs, even what is forced, so that flag is kept for where nothing is due.

    def manifests_before(self, stage: str) -> Callable[[Wildcards], list[str]]:
        def manifests(wildcards: Wildcards) -> list[str]:
            if not self.session:
                return []
            job = self.session.job(stage, wildcards[0])
            if job.due:
                self.session.force(job.manifest)
            inputs = [str(other.manifest) for other in job.after]
            # Where it has a record of the job, Snakemake tells a touched file by its checksum.
            recorded = self.workflow.persistence.metadata(self.workflow.inputfile(str(job.manifest)))
            return inputs if recorded or self.session.job("aggregate", job.study.name).due else ancient(inputs)

        return manifests

    def evaluations(self, checkpoints: Any) -> Callable[[Wildcards], list[str]]:
        """Where seeds are added as needed, Snakemake asks again after each run of the checkpoint ``settle_round``."""

        def manifests(wildcards: Wildcards) -> list[str]:
            while self.session and not self.session.plan(name := wildcards[0]).studies[name].settled:
                publishing = self.session.job("aggregate", name)
                self.session.force(publishing.manifest)
                checkpoints.settle_round.get(job=publishing.after[0].name)
                self.session.settle(name)
            return self.manifests_before("aggregate")(wildcards)

        return manifests

    @property
    def targets(self) -> dict[str, Callable[[Wildcards], list[str]]]:
        """The inputs of the rules that only name something to make."""
        studies = {name: self.files_of(study.name) for study in self.studies.values() for name in _target_names(study)}
        return dict.fromkeys(() if self.included else (f"{RESULTS}", f"{RESULTS}/"), self.everything) | studies

    def everything(self, wildcards: Wildcards) -> list[str]:
        if not self.session:
            return []
        self.session.plan(*self.studies)
        files = [file for name in self.studies for file in self.files_of(name)(wildcards)]
        indexed = any(study.config.output is None for study in self.studies.values())
        return [*files, str(RESULTS / INDEX_FILES[0])] if indexed else files

    def files_of(self, name: str) -> Callable[[Wildcards], list[str]]:
        def files(wildcards: Wildcards) -> list[str]:
            assert self.session
            study, job = self.studies[name], self.session.job("aggregate", name)
            last = [str(job.manifest if study.config.output is not None else study.folder / "report.html")]
            if not self.session.inspecting:
                return last
            # A run has no need to ask for every file, but --summary, --delete-all-output and --report do.
            figures = [
                report(
                    figure.image,
                    caption=LocalSourceFile(str(figure.caption)),
                    category=lambda wildcards: self._finished(name),
                    labels={"figure": figure.name},
                )
                for figure in report_figures(study, self.workflow.snakemake_tmp_dir)
            ]
            return [*last, *figures, *(file for file in further_files(study) if file not in figures)]

        return files

    def headlines(self, wildcards: Wildcards) -> list[str]:
        if not self.session:
            return []
        plan = self.session.plan(*self.studies)
        index = index_description(plan)
        inputs = [str(RESULTS / name / "headline.json") for name in index["studies"]]
        if all(plan.studies[name].up_to_date for name in index["studies"]) and is_current(index):
            return list(ancient(inputs))
        self.session.force(RESULTS / INDEX_FILES[0])
        return inputs

    def manifest_behind(self, wildcards: Wildcards) -> list[str]:
        """For a file that is not ours, an input that nothing makes: that is how a rule declines."""
        assert self.session
        file, names = wildcards.file, self.session.rule_names
        declined = [f"{file} (not published by a study)"]
        makers = {rule.name for rule in self.workflow.rules if rule.is_producer(file)} - names["study_file"]
        if makers & names["aggregate"]:
            return declined
        for prefix, study in self._folders().items():
            if file.startswith(prefix) and re.fullmatch(_PUBLISHED_NAME, name := file.removeprefix(prefix)):
                known = name in read_published(study.folder)["files"]
                if not known and (makers or os.path.exists(file)):
                    return declined
                job = self.session.job("aggregate", study.name)
                if known or job.due:
                    return [ancient(job.manifest) if self.session.inspecting and not job.due else str(job.manifest)]
                if file in self.workflow.dag_settings.targets:
                    refuse(f"the study {study.name} publishes no {file}. Its files are listed in provenance.json.")
        if file in self.workflow.dag_settings.targets and not makers:
            refuse(f"there is no study or rule {file!r}. {suggest(file, [rule.name for rule in self.workflow.rules])}")
        return declined

    def finished_study(self, wildcards: Wildcards) -> str:
        return self._finished(wildcards.study)

    # What a job is run with.

    def worker(self, stage: str) -> Callable[..., list[str]]:
        # Snakemake does not take a change in a function of `input` for a reason to run again.
        def command(wildcards: Wildcards, input: object) -> list[str]:
            name = wildcards[0] if wildcards else stage
            description = self.logs / stage / f"{name}.json"
            if self.session:
                self.session.launch(stage, name, description)
            # -P keeps the user's folder off the path, where a file such as random.py would hide a module of Python's.
            return [*_environment(), sys.executable, "-P", "-m", "genvsdisc.study.execution.worker", str(description)]

        return command

    def priority(self, stage: str) -> Callable[[Wildcards], int]:
        """Studies finish in the config's order. Within one, fits go first, so that short jobs fill the cores last."""
        order, urgent = list(reversed(self.studies)), int(stage != "evaluate")

        def priority(wildcards: Wildcards) -> int:
            return 2 * order.index(self.session.job(stage, wildcards[0]).study.name) + urgent if self.session else 0

        return priority

    def threads(self, stage: str) -> Callable[[Wildcards], int]:
        def threads(wildcards: Wildcards) -> int:
            resources = self.workflow.resource_settings
            # How many cores a cluster's nodes have is not known here.
            if not self.session or resources.nodes or not resources.cores:
                return 1
            job = self.session.job(stage, wildcards[0])
            return max(1, resources.cores // job.parts) if costs.gains_from_threads(job.study, job.tasks) else 1

        return threads

    def mem_mb(self, stage: str) -> Callable[[Wildcards, int], int]:
        return self._doubling(stage, lambda job: costs.megabytes(job.study, job.stage, job.tasks))

    def runtime(self, stage: str) -> Callable[[Wildcards, int], int]:
        return self._doubling(stage, lambda job: costs.minutes(job.study, job.stage, job.tasks))

    def back_up_published(self, wildcards: Wildcards, rulename: str) -> None:
        """Snakemake restores a failed job's ``update`` outputs, or else deletes them, but copies only a local job's.

        This is a resource because those are worked out before each attempt.
        """
        if self.session and self.workflow.scheduler and self.workflow.non_local_exec:
            files, _ = self.workflow.get_rule(rulename).expand_output({"study": wildcards.study})
            for file in filter(os.path.exists, files):
                self.workflow.persistence.backup_output(Path(file))

    def sum_up(self) -> None:
        if self.session:
            self.session.sum_up()

    def _doubling(self, stage: str, first: Callable[[Job], float]) -> Callable[[Wildcards, int], int]:
        def amount(wildcards: Wildcards, attempt: int) -> int:
            return int(first(self.session.job(stage, wildcards[0])) * 2 ** (attempt - 1)) if self.session else 1

        return amount

    def _folders(self) -> dict[str, Study]:
        """Each study by how the paths of its files may begin."""
        spellings = (
            (path, study) for study in self.studies.values() for path in (study.folder, study.folder.absolute())
        )
        return {prefix: study for path, study in spellings if (prefix := declared_folder(path)) is not None}

    def _finished(self, study: str) -> str:
        """A file's category in Snakemake's report, which is worked out for nothing else."""
        assert self.session
        if self.session.inspecting and not self.session.plan(study).studies[study].up_to_date:
            refuse(f"a report needs finished studies. First run {study}.")
        return study


def _target_names(study: Study) -> list[str]:
    """A folder that is one word needs its slash, which leaves the word free for a user's rule."""
    return [study.name, f"{study.folder}/", *([str(study.folder)] if len(study.folder.parts) > 1 else [])]


def _one_of(texts: Iterable[str]) -> str:
    """A regular expression. Its last branch matches nothing, for when there are no texts."""
    return f"(?:{'|'.join([*map(re.escape, texts), '(?!)'])})"


def _environment() -> list[str]:
    """The start of a job's command, which puts a checkout's code first on the path."""
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    return ["env", *_KEEP_FREED_MEMORY, *([f"PYTHONPATH={path}"] if PACKAGE.parent.name == "src" else [])]


def _from_the_command_line() -> bool:
    """Under Snakemake's Python API the process is the caller's."""
    return any(frame.f_globals.get("__name__") == "snakemake.cli" for frame, _ in traceback.walk_stack(None))


def _end_quietly_at_ctrl_c() -> None:
    """Snakemake catches it only while it waits for jobs."""
    other = sys.excepthook
    sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else other(kind, *rest)
