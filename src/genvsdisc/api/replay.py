"""One cell of a finished study, drawn again."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.own_code import passing_imports
from genvsdisc.core.sample import Sample
from genvsdisc.core.source_code import PACKAGE
from genvsdisc.models.model import Model
from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.audit.export import find_cell
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.records import CellReader
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.stages import draws, splits
from genvsdisc.study.stages.changes import corrupted
from genvsdisc.study.stages.fitting import fit_from_record


@dataclass(frozen=True)
class Replay:
    """One cell of a study, as ``Study.replay`` returns it.

    Parameters
    ----------
    cell : dict
        Its settings, n and seed.
    sample : Sample
        The training rows. Those of a table are as they were read, before any preparation.
    truth : ndarray or None
        The true difference, which each fit's ``difference`` estimates. A table has none.
    fits : dict of str to Fit
        The stored fits, by estimator. A rule is stored only in a simulation, and if it is linear or quadratic.
    model : Model or None
        The population, in a simulation.
    test : Sample or None
        The held-out rows, in a table.
    decisions : dict of str to ndarray
        In a table, each estimator's decisions on ``test``.

    Examples
    --------
    >>> import genvsdisc
    >>> genvsdisc.load("results/tiny").replay("means", n=20).cell["n"]
    20
    """

    cell: dict[str, Any]
    sample: Sample
    truth: Floats | None
    fits: dict[str, Fit]
    model: Model | None
    test: Sample | None
    decisions: dict[str, Floats]

    @property
    def fit(self) -> Fit:
        """The fit of the estimator that was named, or of the only one."""
        if len(self.fits) > 1:
            raise InputError(
                f"there are several fits. Name an estimator in replay, or use fits: {', '.join(self.fits)}."
            )
        return next(iter(self.fits.values()))


def replay(folder: Path, record: Mapping[str, Any], label: str | None, seed: int, chosen: Mapping[str, Any]) -> Replay:
    """``record`` is the folder's provenance.json."""
    home, name = folder / record["directory"], record["study"]
    if not all((home / file).is_file() for file in record["config_files"]):
        raise InputError(f"a replay needs {record['config_files'][0]} and the cache, where they were. Put them back.")
    with chdir(home), passing_imports():
        project = load_project([Path(file) for file in record["config_files"]], record["overrides"])
        if name not in project.studies or project.studies[name].folder.resolve() != folder.resolve():
            raise InputError(f"the config no longer publishes {name} in {folder}. Restore it, or run it again.")
        typed = {key: str(value) for key, value in {**chosen, "seed": seed}.items()}
        plan, cell, tasks = find_cell(project, name, typed, "{}=VALUE")
        if not plan.studies[name].up_to_date:
            raise InputError(
                f"the config, code or cache of {name} has changed since it was published, so the cell might not "
                "match it. Run it again; after an upgrade, `genvsdisc adopt` keeps the fits."
            )
        recipes = {task.label: task.recipe for task in tasks}
        if label is not None:
            require([label], recipes, "there is no estimator")
        # Only the estimators that learn from rows without a class are given them.
        first = max(recipes.values(), key=lambda recipe: len(recipe.settings.get("changes", ())))
        reader, n, changes = CellReader(plan.store), cell["n"], first.settings.get("changes", {})
        records = {key: reader.record(recipe, n, seed) for key, recipe in recipes.items() if label in (None, key)}
        fits, data = {key: fit_from_record(stored) for key, stored in records.items()}, first.upstream["data"]
        if cell["model"] == "table":
            whole = splits.table_of(data, reader)
            ((_, train, test),) = splits.splits(data, seed, [n], reader)
            decisions = {key: stored["decision"] for key, stored in records.items() if "decision" in stored}
            rows = corrupted(splits.training_rows(whole, train, test), changes, splits.stream_of(data, seed))
            sample = replace(rows.sample(), unlabelled=rows.unlabelled.X) if rows.unlabelled else rows.sample()
            return Replay(cell, sample, None, fits, None, whole.sample().subset(test), decisions)
        with _imported_afresh(data):
            ((_, sample),) = draws.samples(first, seed, [n], reader)
            model = draws.model_of(data, seed)
            truth = None if model.difference is None else np.asarray(model.difference)
        return Replay(cell, sample, truth, fits, model, None, {})


@contextmanager
def _imported_afresh(data: Recipe) -> Iterator[None]:
    """A notebook may hold the user's model as it was before an edit."""
    own = [name for name in data.code if name.partition(".")[0] != PACKAGE.name]
    hidden = {name: sys.modules.pop(name) for name in own if name in sys.modules}
    draws.forget_models()
    try:
        yield
    finally:
        sys.modules.update(hidden)
