"""The fit stage of a command. It goes twice through the stage of any other method.

The first time only collects the samples, and the rows on which decisions are asked. The command is then called for
many cells at once, and the second time hands out its answers in the same order.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.source_code import load_function
from genvsdisc.rules import LinearRule
from genvsdisc.study.stages.command_files import Command, Request, write_request, write_rows

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader, Computed
    from genvsdisc.study.cache.store import Cells

# A batch ends with the seed that takes it past either, so that an interruption loses little and the disk does not fill.
_MOST_CELLS, _MOST_NUMBERS = 500, 20_000_000

_Seed = tuple[int, tuple[int, ...]]
# By cache key: the seeds that this job will ask for, and those whose cells have been answered.
_foreseen: dict[str, list[_Seed]] = {}
_answered: dict[str, dict[_Seed, list[Request]]] = defaultdict(dict)


def foresee(recipe: "Recipe", cells: "Cells") -> None:
    _foreseen[recipe.key] = [(seed, tuple(sorted(sizes))) for seed, sizes in cells.items()]


def fit_cells(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    wanted, ahead = (seed, tuple(sizes)), _foreseen.get(recipe.key, [])
    if wanted not in _answered[recipe.key]:
        _answered[recipe.key] = _call(recipe, ahead[ahead.index(wanted) :] if wanted in ahead else [wanted], reader)
    requests = iter(_answered[recipe.key].pop(wanted))
    used: list[Request] = []

    def hand_out(sample: Sample, penalty: Penalty, /, **options: Any) -> Fit:
        used.append(request := next(requests))
        return _fit(request, sample, penalty)

    for n, records in _stage(recipe, wanted, reader, hand_out):
        if used and (answer := used.pop().answer):
            timed = {"fit_seconds": answer.details.get("seconds", nan)} | ({"timed_out": 1} if answer.timed_out else {})
            records = [record | timed for record in records]
        yield n, records


def _stage(recipe: "Recipe", seed: _Seed, reader: "CellReader", method: Callable[..., Fit]) -> "Computed":
    stand_in = replace(recipe, settings=recipe.settings | {"method": method})
    return load_function(recipe.settings["stage"])(stand_in, seed[0], list(seed[1]), reader)


def _call(recipe: "Recipe", seeds: list[_Seed], reader: "CellReader") -> dict[_Seed, list[Request]]:
    """Return the answered requests of the first few seeds."""
    with TemporaryDirectory(prefix="genvsdisc-") as folder:
        batch, by_seed = _Batch(Path(folder), recipe.settings["returns"] == "decisions"), {}
        for seed in seeds:
            before = len(batch.requests)
            for _ in _stage(recipe, seed, reader, batch.collect):
                batch.write_test_rows()
            by_seed[seed] = batch.requests[before:]
            if len(batch.requests) >= _MOST_CELLS or batch.numbers >= _MOST_NUMBERS:
                break
        command = Command(recipe.settings["command"], Path(recipe.home), batch.folder, recipe.timeout or np.inf)
        command.answer(batch.requests)
    return by_seed


@dataclass
class _Batch:
    """It stands in for the method and for its rule, and writes down what they are given."""

    folder: Path
    decides: bool
    requests: list[Request] = field(default_factory=list)
    numbers: int = 0
    _asked: list[Floats] = field(default_factory=list)
    _written: dict[bytes, Path] = field(default_factory=dict)

    def collect(self, sample: Sample, penalty: Penalty, /, **options: Any) -> Fit:
        self.requests.append(write_request(self.folder / f"cell{len(self.requests) + 1}", sample, penalty, options))
        self.numbers += sample.X.size
        return Fit(self if self.decides else None, status="ok" if self.decides else "failed")

    def decision(self, X: Floats) -> Floats:
        self._asked.append(X)
        scores, classes = np.linspace(-1, 1, len(X)), self.requests[-1].line["classes"]
        return scores if classes == 2 else np.outer(scores, np.arange(classes))

    def write_test_rows(self) -> None:
        """A simulation's sizes share their test rows, which are then written once."""
        if not self._asked:
            return
        request, blocks, self._asked = self.requests[-1], self._asked, []
        request.test_rows, path = sum(map(len, blocks)), request.folder / "test.csv"
        content = b"".join(hashlib.sha256(np.ascontiguousarray(X).data).digest() for X in blocks)
        if content in self._written:
            os.link(self._written[content], path)
        else:
            write_rows(self._written.setdefault(content, path), blocks)
            self.numbers += sum(X.size for X in blocks)


@dataclass(frozen=True)
class _GivenDecisions:
    rows: Iterator[Floats]

    def decision(self, X: Floats) -> Floats:
        return np.array([next(self.rows) for _ in range(len(X))])


def _fit(request: Request, sample: Sample, penalty: Penalty) -> Fit:
    assert request.answer
    values = request.answer.values
    if values is None:
        return Fit(None, status="failed", message=f"the command {request.answer.message}"[:500])
    shape = (request.test_rows or sample.p + 1, 1 if sample.classes == 2 else sample.classes)
    if values.shape != shape:
        wrong = f"has {values.shape[0]} lines of {values.shape[1]} numbers, and should have {shape[0]} of {shape[1]}"
        return Fit(None, status="failed", message=f"the command's {request.expected.name} {wrong}")
    values = values[:, 0] if sample.classes == 2 else values
    details: dict[str, Any] = {name: value for name, value in request.answer.details.items() if name != "seconds"}
    used = details.pop("penalty", penalty.value if penalty.form == "number" else nan)
    if request.test_rows:
        return Fit(_GivenDecisions(iter(values)), None, used, details=details)
    return Fit(LinearRule(values[1:], values[0]), values[1:].T, used, details=details)
