"""Compute cells, each with the conditions under which it holds."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import reduce
from math import nan
from operator import or_
from typing import NamedTuple

from genvsdisc.core.lazy import load
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.conditions import Conditions, conditions_of_failure
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import Record
from genvsdisc.study.cache.store import Cells, Piece
from genvsdisc.study.execution.guard import Guard
from genvsdisc.study.execution.isolation import ChildEndedError, Isolated


class Cell(NamedTuple):
    n: int
    records: list[Record]
    conditions: Conditions

    @property
    def failed(self) -> bool:
        return any(record.get("status") == "failed" for record in self.records)

    @property
    def retry(self) -> bool:
        return any("retry" in record for record in self.records)


class Runner(AbstractContextManager["Runner"]):
    """A user's method, or one with a time limit, runs in a second process, so that its crash costs one row."""

    def __init__(self, reader: CellReader, guard: Guard) -> None:
        self.reader, self.guard = reader, guard
        self._child = Isolated(self._cells_in_child)
        self._recipes: dict[str, Recipe] = {}

    def __exit__(self, *exception: object) -> None:
        self._child.stop()

    def check(self) -> None:
        self.guard.check(self._child.loaded)

    def foresee(self, recipe: Recipe, cells: Cells) -> None:
        """Say which cells will be asked for, in this order, so that a command can be called once for many."""
        if "command" in recipe.settings:
            load(f"{recipe.function.rpartition('.')[0]}.foresee")(recipe, cells)

    def cells(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        apart = recipe.stage == "fit" and ("adapter" in recipe.settings or recipe.timeout is not None)
        make = (
            self._cells_by_command if "command" in recipe.settings else self._cells_apart if apart else self._cells_here
        )
        for cell in make(recipe, seed, sizes):
            conditions = cell.conditions | conditions_of_failure() if cell.failed else cell.conditions
            if files := self.guard.beyond_lineage(recipe, self.guard.loaded | self._child.loaded):
                conditions |= self.reader.store.files.conditions(files, recipe.home)
            yield Cell(cell.n, cell.records, conditions)

    def _cells_here(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        # Other recipes' cells are computed between these, with the same reader.
        self.reader.pieces_read = read = set[Piece]()
        for n, records in load(recipe.function)(recipe, seed, sizes, self.reader):
            yield Cell(n, records, reduce(or_, (piece.conditions for piece in read), Conditions()))
            self.reader.pieces_read = read

    def _cells_by_command(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        for cell in self._cells_here(recipe, seed, sizes):
            late = any("timed_out" in record for record in cell.records)
            yield cell._replace(conditions=cell.conditions | Conditions(timeout=recipe.timeout if late else None))

    def _cells_in_child(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        # Imports are not timed, and the stages remember a table by its recipe, of which each message has a copy.
        load(recipe.function), load(recipe.settings["path"])
        return self._cells_here(self._recipes.setdefault(recipe.lineage, recipe), seed, sizes)

    def _cells_apart(self, recipe: Recipe, seed: int, sizes: list[int]) -> Iterator[Cell]:
        remaining = list(sizes)
        while remaining:
            try:
                for cell in self._child.run((recipe, seed, list(remaining)), recipe.timeout):
                    remaining.remove(cell.n)
                    yield cell
            except ChildEndedError as ending:
                n = remaining.pop(0)
                where = f"{recipe.settings['path']}, at n = {n} and seed {seed},"
                if ending.from_outside:
                    raise InputError(
                        f"{where} {ending}, perhaps for want of memory or at a wall-time limit. "
                        "The finished cells are kept: run again."
                    ) from None
                print(f"{where} {ending}", flush=True)
                row = {"status": "failed", "message": f"the method {ending}", "penalty": nan, "fit_seconds": nan}
                yield Cell(n, [row], Conditions(timeout=recipe.timeout if ending.timed_out else None))
