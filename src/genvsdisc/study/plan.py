"""Compare what the config asks for with what the store and the published folders hold. Nothing is written."""

from collections.abc import Collection
from dataclasses import dataclass

from genvsdisc.errors import InputError, suggest
from genvsdisc.study.config import located
from genvsdisc.study.needs import Cookbook, Need
from genvsdisc.study.preflight import preflight
from genvsdisc.study.project import Project, Study
from genvsdisc.study.publication import publication_key
from genvsdisc.study.recipe import ALL_STAGES
from genvsdisc.study.stamp import is_published, pieces_key
from genvsdisc.study.store import Cells, Coverage, Store


@dataclass(frozen=True)
class NeedPlan:
    """``to_compute`` leaves out the missing cells that an earlier need of the same run will provide."""

    need: Need
    coverage: Coverage
    to_compute: Cells
    forced: bool


@dataclass(frozen=True)
class StudyPlan:
    """``key`` hashes all that decides the published files, but for the pieces that they were made from."""

    study: Study
    needs: list[NeedPlan]
    key: str
    up_to_date: bool
    notes: list[str]


@dataclass(frozen=True)
class Plan:
    project: Project
    store: Store
    cookbook: Cookbook
    studies: dict[str, StudyPlan]


def make_plan(project: Project, names: Collection[str] = (), recompute: str | None = None) -> Plan:
    """Plan the named studies, or all. ``recompute`` is the first stage whose cached cells are to be replaced."""
    for name in names:
        if name not in project.studies:
            raise InputError(f"there is no study {name!r}. {suggest(name, project.studies)}")
    if recompute is not None and recompute not in ALL_STAGES:
        raise InputError(f"recompute takes a stage, not {recompute!r}. {suggest(recompute, ALL_STAGES)}")
    forced = ALL_STAGES[ALL_STAGES.index(recompute) :] if recompute else ()
    store, cookbook = Store(project.store), Cookbook(project.seed)
    promised: dict[str, Cells] = {}
    studies = {}
    for name, study in project.studies.items():
        if names and name not in names:
            continue
        needs = [_plan_need(need, store, promised, need.recipe.stage in forced) for need in cookbook.needs(study)]
        with located(project.document):
            notes = preflight(study, [plan.need for plan in needs if plan.to_compute], store)
        key = publication_key(study, [plan.need for plan in needs], cookbook)
        complete = not forced and not any(plan.coverage.missing for plan in needs)
        pieces = pieces_key(piece for plan in needs for piece in plan.coverage.found)
        studies[name] = StudyPlan(study, needs, key, complete and is_published(study.folder, key, pieces), notes)
    return Plan(project, store, cookbook, studies)


def _plan_need(need: Need, store: Store, promised: dict[str, Cells], forced: bool) -> NeedPlan:
    coverage = Coverage({}, need.cells, []) if forced else store.cover(need.recipe, need.cells)
    earlier = promised.setdefault(need.recipe.lineage, {})
    to_compute = {seed: rest for seed, sizes in coverage.missing.items() if (rest := sizes - earlier.get(seed, set()))}
    earlier |= {seed: sizes | earlier.get(seed, set()) for seed, sizes in to_compute.items()}
    return NeedPlan(need, coverage, to_compute, forced)
