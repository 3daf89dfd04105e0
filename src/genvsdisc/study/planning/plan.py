"""Compare what the config asks for with what the store and the published folders hold. Nothing is written."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.cache.key import ALL_STAGES
from genvsdisc.study.cache.store import Cells, Coverage, Store, union, without
from genvsdisc.study.config.document import local_name, located
from genvsdisc.study.config.project import Project, Study
from genvsdisc.study.config.schema import SeedsConfig
from genvsdisc.study.planning.preflight import preflight
from genvsdisc.study.planning.tasks import Planner, Task
from genvsdisc.study.publishing.folder import Index, Publication, files_key, is_published

RECOMPUTE = (*ALL_STAGES, "failed")
# By stage, cache key and time limit, since what times out under one limit is no use under a longer one.
_Promised = dict[tuple[str, str, float | None], Cells]


@dataclass(frozen=True)
class TaskPlan:
    """``to_compute`` leaves out the missing cells that an earlier task of the same run will provide.

    The ``forced`` cells are to be discarded first, and may lie in rounds that are not yet planned.
    """

    task: Task
    coverage: Coverage
    to_compute: Cells
    forced: Cells


@dataclass(frozen=True)
class StudyPlan:
    """
    Attributes
    ----------
    key : hashes all that decides the published files, but for the cache files that they were made from.
    rounds : the tasks' cells, in one round unless seeds are added as needed.
    settled : whether no round can follow these. Otherwise the study is planned again once they are computed.
    """

    study: Study
    tasks: list[TaskPlan]
    key: str
    up_to_date: bool
    notes: list[str]
    rounds: list[dict[Task, Cells]]
    settled: bool


@dataclass(frozen=True)
class Plan:
    """``promised`` are the cells that it computes, by cache key."""

    project: Project
    store: Store
    planner: Planner
    studies: dict[str, StudyPlan]
    promised: _Promised

    def index(self) -> Index:
        """The index may show any study of the config that publishes in results/, planned or not."""
        keys = {
            name: self.studies[name].key
            if name in self.studies
            else self.planner.publication_key(study, self.planner.tasks(study))
            for name, study in self.project.studies.items()
            if study.config.output is None
        }
        return Index(self.planner.page("index").key, keys)

    def publication(self, name: str) -> Publication:
        planned, project = self.studies[name], self.project
        files, tasks = [local_name(file) for file in project.config_files], [part.task for part in planned.tasks]
        return Publication(planned.study, planned.key, tasks, self.index(), project.seed, files, project.overrides)


def make_plan(
    project: Project, names: Collection[str] = (), recompute: str | None = None, earlier: Plan | None = None
) -> Plan:
    """Plan the named studies, or all, beside those of an ``earlier`` plan for the same run.

    ``recompute`` is the first stage whose cached cells are to be replaced, or ``failed`` for the failed fits alone.
    Without it, only the fits that failed with an ``OSError`` are.
    """
    require(names, project.studies, "there is no study")
    if recompute is not None:
        require([recompute], RECOMPUTE, "recompute takes a stage or failed, not")
    earlier = earlier or Plan(project, Store(project.store), Planner(project.seed), {}, {})
    again = recompute or "retry"
    wanted = [
        study for name, study in project.studies.items() if name not in earlier.studies and name in (names or [name])
    ]
    return replace(
        earlier, studies=earlier.studies | {study.name: _plan_study(study, earlier, again) for study in wanted}
    )


def next_round(plan: Plan, name: str) -> Plan:
    """Plan a study again, once all that was planned of it is in the store."""
    before = plan.studies[name]
    after = _plan_study(before.study, plan, None)
    if not after.settled and len(after.rounds) <= len(before.rounds):
        raise InputError(f"cached cells of {name} were removed during the run. Run the same command again.")
    return replace(plan, studies=plan.studies | {name: replace(after, up_to_date=False)})


def _plan_study(study: Study, plan: Plan, recompute: str | None) -> StudyPlan:
    store, widest = plan.store, plan.planner.tasks(study)
    forced = {task: _forced(task, store, recompute) for task in widest}

    def cover(task: Task, cells: Cells) -> Coverage:
        if not forced[task]:
            return store.cover(task.recipe, cells)
        coverage = store.cover(task.recipe, kept := without(cells, forced[task]))
        why = (
            "fits that failed with an OSError are tried again"
            if recompute == "retry"
            else "recomputation was asked for"
        )
        return replace(coverage, missing=union([coverage.missing, without(cells, kept)]), outdated=[why])

    rounds, settled = [{task: task.cells for task in widest}], True
    if isinstance(seeds := study.config.seeds, SeedsConfig):
        from genvsdisc.study.planning.rounds import rounds_of

        rounds, settled = rounds_of(study, seeds, widest, cover)
    parts = {}
    for task in widest:
        cells = union(each[task] for each in rounds if task in each)
        coverage = cover(task, cells)
        promised = plan.promised.setdefault((task.recipe.stage, task.recipe.key, task.recipe.timeout), {})
        to_compute = without(coverage.missing, promised)
        promised |= union([promised, to_compute])
        parts[task] = TaskPlan(replace(task, cells=cells), coverage, to_compute, forced[task])
    with located(plan.project.document):
        notes = preflight(study, [part.task for part in parts.values() if part.to_compute], store)
    if not settled:
        notes.append(
            f"this is the round up to {study.looks[len(rounds) - 1]} seeds. "
            f"Up to {study.looks[-1]} follow, where its results call for them."
        )
    key = plan.planner.publication_key(study, widest)
    complete = recompute != "aggregate" and not any(part.coverage.missing for part in parts.values())
    files = files_key(file for part in parts.values() for file in part.coverage.found)
    rounds = [{parts[task].task: cells for task, cells in each.items()} for each in rounds]
    up_to_date = complete and is_published(study.folder, key, files)
    return StudyPlan(study, list(parts.values()), key, up_to_date, notes, rounds, settled)


def _forced(task: Task, store: Store, recompute: str | None) -> Cells:
    if recompute not in ("failed", "retry"):
        return task.cells if recompute and task.recipe.stage in ALL_STAGES[ALL_STAGES.index(recompute) :] else {}
    # Each of the two is also a flag in a cache file's header.
    fits = task.recipe.upstream.get("fits", task.recipe)
    flagged = {file for file in store.cache_files(fits, task.cells) if file.header.get(recompute)}
    found = store.cover(fits, task.cells).found if flagged else {}
    return union(cells for file, cells in found.items() if file in flagged)
