"""After an upgrade, carry cached cells over to the new code where a recomputed sample agrees with them."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache

from genvsdisc.core.provenance import Adopted, Header
from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.verification import TOLERANCE, RecomputingReader, differing
from genvsdisc.study.cache.key import Conditions, Recipe
from genvsdisc.study.cache.records import RecordReader
from genvsdisc.study.cache.store import CacheFile, Cells, count, machine, now, union, without
from genvsdisc.study.execution.compute import Runner
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.planning.history import History
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.planning.tasks import Task


@dataclass(frozen=True)
class Trial:
    """The (n, seed) that were recomputed, and the first fields that did not match."""

    cells: list[tuple[int, int]]
    trouble: list[str]
    conditions: Conditions


@dataclass(frozen=True)
class Adoption:
    """What became of one task's cells under an earlier cache key. They were kept if there is no ``refusal``."""

    study: str
    task: Task
    cells: int
    recomputed: int
    refusal: str


def adopt(plan: Plan, sample_size: int) -> Iterator[Adoption]:
    tasks = [(name, part.task) for name, study in plan.studies.items() for part in study.tasks]
    guard = Guard(task.recipe for _, task in tasks)
    guard.begin()
    with ExitStack() as stack:
        reader = RecomputingReader(plan.store)
        # One for each method, so that none is recorded as loading another's files.
        runners = cache(lambda method: stack.enter_context(Runner(reader, guard)))
        adopter = _Adopter(History(plan.store), runners, sample_size)
        for name, task in tasks:
            yield from adopter.adopt(name, task)


class _Adopter:
    def __init__(self, history: History, runners: Callable[[str | None], Runner], sample_size: int) -> None:
        self.history, self.store, self.runners, self.sample_size = history, history.store, runners, sample_size
        self.tasks: dict[str, Task] = {}
        self.same_data = cache(self._same_data)

    def adopt(self, study: str, task: Task) -> Iterator[Adoption]:
        """Adopt a task's cells, from the newest cache key back. Tasks must come in the order of their computation."""
        recipe = task.recipe
        self.tasks[recipe.key] = task
        for before in self.history.adoptable(recipe, task.cells):
            wanted = self._with_its_fits(recipe, before.key, self.store.cover(recipe, task.cells).missing)
            if not (files := self._sound(before, wanted)):
                continue
            cells = sum(map(count, files.values()))
            if not self._upstream_agrees(recipe, before.key):
                yield Adoption(study, task, cells, 0, "the data that they came from would differ")
                continue
            trial = self._try(task, files)
            if not trial.trouble:
                self._carry(task, before.key, files, trial)
            refusal = f"the recomputed {', '.join(trial.trouble)} did not match" if trial.trouble else ""
            yield Adoption(study, task, cells, len(trial.cells), refusal)

    def _with_its_fits(self, recipe: Recipe, cache_key: str, cells: Cells) -> Cells:
        """An evaluation may only stay with the very fits that it was made from."""
        fits, old_fits = recipe.upstream.get("fits"), self.history.upstream(cache_key).get("fits")
        if fits is None:
            return cells
        return union(
            given
            for file, given in self.store.cover(fits, cells).found.items()
            if old_fits == fits.key or ("adopted" in file.header and file.header["adopted"]["source"] == old_fits)
        )

    def _sound(self, before: Recipe, cells: Cells) -> dict[CacheFile, Cells]:
        """Return the stored cells, less failed fits, which the new code may well manage."""
        sound = {}
        for file, given in self.store.cover(before, cells).found.items():
            reader = RecordReader(file)
            if before.stage == "fit" and "status" in reader.scalar_names:
                failed = reader.column("status") == "failed"
                pairs = zip(reader.n[failed].tolist(), reader.seed[failed].tolist(), strict=True)
                given = without(given, union({seed: frozenset([n])} for n, seed in pairs))
            if given:
                sound[file] = given
        return sound

    def _upstream_agrees(self, recipe: Recipe, cache_key: str) -> bool:
        old = self.history.upstream(cache_key)
        return all(
            self.same_data(source.key, old[role])
            for role, source in recipe.upstream.items()
            if source.stage == "generate"
        )

    def _same_data(self, cache_key: str, old_key: str) -> bool:
        """Fits that select nothing would agree on any data, so the data are compared too."""
        if cache_key == old_key:
            return True
        task = self.tasks[cache_key]
        files = self._sound(replace(task.recipe, stored_as=old_key), task.cells)
        # These are a table's names and what was said of it, which no fit sees.
        agrees = bool(files) and not set(self._try(task, files).trouble) - {"text", "rows"}
        return agrees and self._upstream_agrees(task.recipe, old_key)

    def _try(self, task: Task, files: dict[CacheFile, Cells]) -> Trial:
        """Return one cell of the smallest size, one of the largest, and others at random."""
        held = [(n, seed, file) for file, cells in files.items() for seed in cells for n in sorted(cells[seed])]
        random.Random(task.recipe.key).shuffle(held)
        ends = [choose(held, key=lambda cell: cell[0]) for choose in (max, min)]
        sample = list(dict.fromkeys(ends + held[: self.sample_size]))[: self.sample_size]
        runner, tried, conditions = self.runners(task.recipe.settings.get("path")), [], Conditions()
        for n, seed, file in sample:
            tried.append((n, seed))
            try:
                (cell,) = runner.cells(task.recipe, seed, [n])
            except InputError as error:
                return Trial(tried, [f"cell ({error})"], Conditions())
            if trouble := differing(cell.records, RecordReader(file).records(n, seed), task.recipe.stage):
                return Trial(tried, trouble, Conditions())
            conditions |= cell.conditions
        return Trial(tried, [], conditions)

    def _carry(self, task: Task, cache_key: str, files: dict[CacheFile, Cells], trial: Trial) -> None:
        evidence: Adopted = {
            "source": cache_key,
            "on": now(),
            "release": machine()["release"],
            "across": list(dict.fromkeys(change.text for change in self.history.changes(task.recipe, cache_key))),
            "recomputed": [{"n": n, "seed": seed} for n, seed in trial.cells],
            "tolerance": TOLERANCE,
            "before": None,
        }
        for file, cells in files.items():
            about: Header = {**file.origin, **(file.conditions | trial.conditions).to_header()}
            about["adopted"] = {**evidence, "before": file.header.get("adopted")}
            self.runners(None).guard.check()
            self.store.write(task.recipe, cells, RecordReader(file).members(cells), about)
