"""What the rules ask: each job's inputs and resources, and the patterns of its wildcards.

The store decides what is due, and Snakemake learns it from a file's time. Every run writes the file ``_NOW`` afresh.
It is an ordinary input of a job that is due, and so newer than its output, and an ``ancient`` input of any other.

On a cluster's node nothing is planned: a job has no inputs there, and finds its description beside its log.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import ancient, report
from snakemake.sourcecache import LocalSourceFile
from snakemake.workflow import Workflow

from genvsdisc.cli.snakefile.request import Request
from genvsdisc.cli.snakefile.session import Session, logs, refuse, refusing
from genvsdisc.core.processes import collect_seldom
from genvsdisc.core.source_code import PACKAGE, SCRIPTS
from genvsdisc.settings.errors import suggest
from genvsdisc.settings.folders import INDEX_FILES, RESULTS
from genvsdisc.study.cache.key import ALL_STAGES
from genvsdisc.study.config.project import Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.execution.job import CORES
from genvsdisc.study.execution.progress import RUN, WATCHED, run_name
from genvsdisc.study.execution.run import describe, description
from genvsdisc.study.planning import costs
from genvsdisc.study.planning.jobs import Job
from genvsdisc.study.publishing.folder import read_published
from genvsdisc.study.publishing.index import is_current

Wildcards = Any
Inputs = Callable[[Wildcards], list[str]]
_SCRATCH = Path(".snakemake/genvsdisc")
_NOW = _SCRATCH / "now"
# By default glibc hands each sample's memory back to the system, and faulting it in again takes a fifth of a job.
_KEEP_FREED_MEMORY = (f"MALLOC_TRIM_THRESHOLD_={2**28}", f"MALLOC_MMAP_THRESHOLD_={2**25}")
_PUBLISHED_NAME = r"([\w +-]+/)?(figures/)?[\w.+-]+\.(csv|parquet|json|html|tex|png|pdf)"
_TABLES = ("metrics", "summary", "comparisons", "findings", "ratios")
_ALWAYS = ("report.html", "headline.json", "provenance.json", "summary.tex", "figures/error.png", "figures/error.pdf")
# Each `use rule` from one module parses its Snakefile again, and must find the same session.
_sessions: dict[str, Session] = {}


@dataclass(frozen=True)
class Planner:
    """``session`` is None on a cluster's node."""

    request: Request
    session: Session | None

    @classmethod
    def of(cls, workflow: Workflow, config: Mapping[str, Any]) -> "Planner":
        """Load and check the config, or print one message and exit."""
        # Under Snakemake's Python API, the process is the caller's.
        if "snakemake" in Path(sys.argv[0]).parts[-2:]:
            collect_seldom()
        if (request := Request(workflow)).on_a_node:
            return cls(request, None)
        if not any(session.request.workflow is workflow for session in _sessions.values()):
            _sessions.clear()
            # A run that a user's rule starts inherits both variables, and gets a name of its own.
            watched = os.environ.get(WATCHED)
            os.environ[RUN] = watched if watched and watched != os.environ.get(RUN) else run_name()
            with refusing():
                _SCRATCH.mkdir(parents=True, exist_ok=True)
                _NOW.write_text(os.environ[RUN])
        if repr(config) not in _sessions:
            with refusing():
                _sessions[repr(config)] = Session(request, *request.project(config))
        session = _sessions[repr(config)]
        names = {rule: [rule] for rule in (*ALL_STAGES, "study_file")} | {"all": ["all", f"{RESULTS}", f"{RESULTS}/"]}
        for rule, own in (
            names | {name: _target_names(study) for name, study in session.project.studies.items()}
        ).items():
            session.rule_names[rule] |= request.rule_names(own)
        return cls(request, session)

    @property
    def studies(self) -> dict[str, Study]:
        return self.session.project.studies if self.session else {}

    @property
    def logs(self) -> Path:
        return logs()

    def script(self, name: str) -> Callable[[Wildcards, int], str]:
        """Return a function that gives the command for a script, with a checkout's code first on the path."""
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        checkout = [f"PYTHONPATH={path}"] if PACKAGE.parent.name == "src" else []
        words = shlex.join([*_KEEP_FREED_MEMORY, *checkout, sys.executable, "-P", str(SCRIPTS / name)])
        # A parameter that depends on the threads triggers no rerun, so a project can be moved.
        return lambda wildcards, threads: f"exec env {CORES}={threads} NUMBA_NUM_THREADS={threads} {words}"

    # What the wildcards may match. A node is told its job, so there any name will do.

    @property
    def study_names(self) -> str:
        return _one_of(self.studies) if self.session else "[^/]+"

    @property
    def study_files(self) -> str:
        """Any bare word matches too, since it may be a study's name misspelt."""
        return rf"(?:{_one_of(self._folders())}{_PUBLISHED_NAME}|[\w+-]+)" if self.session else _one_of([])

    # Input functions. Where jobs will run, each also writes its job's description.

    def before(self, stage: str) -> Inputs:
        """Return an input function that gives the manifests of the jobs that a job waits for."""

        def inputs(wildcards: Wildcards) -> list[str]:
            if not self.session:
                return []
            job = self.session.job(stage, wildcards[0])
            if self.request.runs_jobs and stage != "settle":
                self.session.write(stage, job.name, describe(job, self.session.plan()), job.seconds)
            manifests = [str(other.manifest) for other in job.after]
            if self.request.inspecting and self.session.plan().studies[job.study.name].up_to_date:
                manifests = ancient(manifests)
            return [*manifests, _now(job.due)]

        return inputs

    def evaluations(self, checkpoints: Any) -> Inputs:
        """Where seeds are added as needed, Snakemake asks again after each run of the checkpoint ``settle_round``."""

        def inputs(wildcards: Wildcards) -> list[str]:
            name = self.session.job("aggregate", wildcards[0]).study.name if self.session else ""
            while self.session and not self.session.plan(name).studies[name].settled:
                checkpoints.settle_round.get(job=self.session.job("aggregate", name).after[0].name)
                self.session.settle(name)
            return self.before("aggregate")(wildcards)

        return inputs

    def headlines(self, wildcards: Wildcards) -> list[str]:
        if not self.session:
            return []
        plan = self.session.plan(*self.studies)
        index, page = plan.index(), plan.planner.page("index")
        files = [str(RESULTS / name / "headline.json") for name in index.studies]
        due = not (all(plan.studies[name].up_to_date for name in index.studies) and is_current(index))
        if self.request.runs_jobs:
            self.session.write("index", "index", description(plan, page.function, [page], index))
        return [*(files if due else ancient(files)), _now(due)]

    def publisher(self, wildcards: Wildcards) -> list[str]:
        """Return the manifest behind a published file, or decline it by asking for an input that nothing makes."""
        assert self.session
        file, declined = wildcards.file, [f"{wildcards.file} (not to be published)"]
        others = self.request.makers(file) - self.session.rule_names["study_file"]
        for prefix, study in self._folders().items():
            if file.startswith(prefix) and re.fullmatch(_PUBLISHED_NAME, name := file.removeprefix(prefix)):
                known = name in read_published(study.folder)["files"]
                if not known and (others or (os.path.exists(file) and name not in _published_files(study))):
                    return declined
                if (job := self.session.job("aggregate", study.name)).due:
                    return [str(job.manifest)]
                if known:
                    # To a run, the files of a study that is up to date are plain inputs.
                    return [ancient(job.manifest)] if self.request.inspecting else declined
                if self.request.is_target([file]):
                    refuse(f"the study {study.name} publishes no {file}. Its files are listed in provenance.json.")
        if self.request.is_target([file]) and not others:
            refuse(f"there is no study or rule {file!r}. {suggest(file, self.studies)}")
        return declined

    def coefficients(self, wildcards: Wildcards) -> list[str]:
        if self.session and self.request.runs_jobs:
            tasks = self.session.plan(wildcards.study).studies[wildcards.study].tasks
            fits = [part.task for part in tasks if part.task.kind == "fits"]
            self._export("coefficients", wildcards.study, fits, RESULTS / wildcards.study / "coefficients.parquet")
        return self._finished_study(wildcards.study)

    def sample(self, wildcards: Wildcards) -> list[str]:
        """A cell is spelt as in ``s=4,n=100,seed=0``. A setting with one value may be left out."""
        from genvsdisc.study.audit.export import choose_cell

        if self.session:
            chosen = dict(part.partition("=")[::2] for part in wildcards.cell.split(","))
            planned = self.session.plan(wildcards.study).studies[wildcards.study]
            with refusing():
                cell, fits = choose_cell(planned, chosen, "{}=VALUE")
            if self.request.runs_jobs:
                out = RESULTS / wildcards.study / "data" / f"{wildcards.cell}.parquet"
                self._export("sample", f"{wildcards.study}.{wildcards.cell}", fits[:1], cell, out)
        return self._finished_study(wildcards.study)

    def _export(self, rule: str, name: str, tasks: list[Any], *arguments: object) -> None:
        assert self.session
        recipes, function = [task.recipe for task in tasks], f"genvsdisc.scripts.export.{rule}"
        self.session.write(rule, name, description(self.session.plan(), function, recipes, tasks, *arguments))

    # The rules that only name something to make.

    def targets(self, included: bool) -> dict[str, Inputs]:
        studies = {name: self._files_of(study) for study in self.studies.values() for name in _target_names(study)}
        return studies if included else dict.fromkeys((f"{RESULTS}", f"{RESULTS}/"), self.all) | studies

    def all(self, wildcards: Wildcards) -> list[str]:
        """Return the files of every study, and the page that links them."""
        if self.session:
            self.session.plan(*self.studies)
        files = [file for study in self.studies.values() for file in self._files_of(study)(wildcards)]
        indexed = any(study.config.output is None for study in self.studies.values())
        return [*files, str(RESULTS / INDEX_FILES[0])] if indexed else files

    def _finished_study(self, name: str) -> list[str]:
        """Return the one input that stands for a study's publication."""
        if not self.session:
            return []
        job, prefix = self.session.job("aggregate", name), _declared_folder(self.studies[name].folder)
        return [f"{prefix}provenance.json"] if prefix is not None else [str(job.manifest)] if job.due else []

    def _files_of(self, study: Study) -> Inputs:
        def files(wildcards: Wildcards) -> list[str]:
            if not self.request.inspecting:
                return self._finished_study(study.name)
            prefix, shown = _declared_folder(study.folder), self._for_the_report(study)
            published = [] if prefix is None else [prefix + name for name in _published_files(study)]
            return [*shown, *(file for file in published if file not in shown)]

        return files

    def _for_the_report(self, study: Study) -> list[str]:
        """Return the study's page and its captioned figures, marked for ``snakemake --report``."""

        def category(wildcards: Wildcards) -> str:
            if self.session and not self.session.plan(study.name).studies[study.name].up_to_date:
                refuse(f"a report needs finished studies. First run {study.name}.")
            return study.name

        path, scratch = study.folder / "figures/captions.json", _SCRATCH.absolute() / study.name
        scratch.mkdir(exist_ok=True)
        captions = json.loads(path.read_bytes()) if path.is_file() else {}
        shown = []
        for file in (study.folder / "report.html", *(path.with_name(f"{name}.png") for name in captions)):
            if file.exists():
                # Captions hold users' labels, which must not be read as reStructuredText.
                caption = scratch / f"{file.stem}.rst"
                caption.write_text(
                    re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(captions.get(file.stem, "").split())), "utf-8"
                )
                named = shutil.copy(file, scratch) if _declared_folder(study.folder) is None else file
                shown.append(report(str(named), LocalSourceFile(str(caption)), category, labels={"file": file.stem}))
        return shown

    def _folders(self) -> dict[str, Study]:
        """Each study by how the paths of its files may begin."""
        paths = ((path, study) for study in self.studies.values() for path in (study.folder, study.folder.absolute()))
        return {prefix: study for path, study in paths if (prefix := _declared_folder(path)) is not None}

    # What a job is run with.

    def priority(self, stage: str) -> Callable[[Wildcards], int]:
        """Studies finish in the config's order. Within one, fits go first, so that short jobs fill the cores last."""
        order = list(reversed(self.studies))
        return lambda wildcards: self._of(
            stage, wildcards, lambda job: 2 * order.index(job.study.name) + (stage != "evaluate")
        )

    def threads(self, stage: str) -> Callable[[Wildcards], int]:
        def wanted(job: Job) -> int:
            alone = self.session is not None and len(self.session.plan().studies) == 1
            return costs.threads(job, self.request.local_cores, alone)

        return lambda wildcards: self._of(stage, wildcards, wanted)

    def mem_mb(self, stage: str) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: self._of(stage, wildcards, costs.megabytes) * 2 ** (attempt - 1)

    def runtime(self, stage: str) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: self._of(stage, wildcards, costs.minutes) * 2 ** (attempt - 1)

    def _of(self, stage: str, wildcards: Wildcards, amount: Callable[[Job], float]) -> int:
        return int(amount(self.session.job(stage, wildcards[0]))) if self.session else 1


def _now(due: bool) -> str:
    return str(_NOW) if due else ancient(str(_NOW))


def _published_files(study: Study) -> list[str]:
    """Return the files that a study last published, and those that it is sure to."""
    own = ["bounds"] if study.simulated else ["features"] if isinstance(study.config, TableConfig) else []
    tables = [f"{name}.{ending}" for name in (*_TABLES, *own) for ending in ("csv", "parquet")]
    verdict = ["verdict.json"] if isinstance(study.config, TableConfig) else []
    return list(dict.fromkeys([*read_published(study.folder)["files"], *_ALWAYS, *tables, *verdict]))


def _declared_folder(folder: Path) -> str | None:
    """Return how the paths of its files begin; None if Snakemake would see a wildcard or a path variable in it."""
    return None if re.search("[{}<>]", str(folder)) else "" if folder == Path() else os.path.join(folder, "")


def _target_names(study: Study) -> list[str]:
    """Return a study's targets. A folder of one word needs its slash, which leaves the word to a user's rule."""
    return [study.name, f"{study.folder}/", *([str(study.folder)] if len(study.folder.parts) > 1 else [])]


def _one_of(texts: Iterable[str]) -> str:
    """Return a regular expression. Its last branch matches nothing, for when there are no texts."""
    return f"(?:{'|'.join([*map(re.escape, texts), '(?!)'])})"
