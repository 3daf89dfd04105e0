"""A study's tasks: a recipe and the cells wanted of it, for each stage, scenario and estimator."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from genvsdisc.core.source_code import closure
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.libraries import library_versions
from genvsdisc.study.cache.recipe import Recipe, file_checksum
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig

ONE_CELL: Cells = {0: frozenset([0])}
_STAGES = "genvsdisc.study.stages"
_ADAPTER = "genvsdisc.methods.classifier.fit_classifier"
_JUDGE = "genvsdisc.evaluation.oracle.judge"


@dataclass(frozen=True, eq=False)
class Task:
    """``kind`` is table, data, samples, fits, edges, metrics, bounds or survey."""

    kind: str
    recipe: Recipe
    cells: Cells
    scenario: Scenario
    estimator: Estimator | None = None


class Planner:
    """Makes recipes from the code and files as they are now, reading each once."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.code = cache(self._code)
        self._checksum = cache(file_checksum)

    def tasks(self, study: Study) -> list[Task]:
        """In the order in which they can be computed."""
        cells = dict.fromkeys(range(study.config.seeds), frozenset(study.sizes))
        if isinstance(study.config, TableConfig):
            return list(self._table(study, study.config, cells))
        return [task for scenario in study.scenarios for task in self._simulated(study, study.config, scenario, cells)]

    def _simulated(self, study: Study, config: SimulationConfig, scenario: Scenario, cells: Cells) -> Iterator[Task]:
        settings = {key: scenario.columns[key] for key in ("model", "p", "s")}
        settings |= {"path": study.model, "params": scenario.params, "seed": self.seed, "draw": config.draw}
        data = self._recipe("generate", "draws.record_checksums", settings, study.files)
        yield Task("data", data, cells, scenario)
        kept = {}
        if config.keep_samples:
            kept["samples"] = self._recipe("generate", "draws.record_samples", {}, data=data)
            yield Task("samples", kept["samples"], cells, scenario)
        for estimator in study.estimators:
            fits = self._recipe("fit", "fit_simulated.fit_cells", _method(estimator), estimator.files, kept, data=data)
            yield Task("fits", fits, cells, scenario, estimator)
            metrics = self._recipe("evaluate", "evaluate_simulated.measure", {}, fits=fits)
            yield Task("metrics", metrics, cells, scenario, estimator)
            statements = config.bounds.statements
            if statements != []:
                settings = {
                    "method": estimator.method,
                    "options": estimator.defaults | estimator.options,
                    "costly": config.bounds.costly,
                    "statements": statements and sorted(set(statements)),
                }
                bounds = self._recipe("evaluate", "evaluate_bounds.check", settings, None, kept, data=data, fits=fits)
                yield Task("bounds", bounds, cells, scenario, estimator)
        if config.bounds.survey:
            survey = self._recipe("evaluate", "evaluate_survey.search", {}, data=data)
            yield Task("survey", survey, {0: frozenset(study.sizes[:1])}, scenario)

    def _table(self, study: Study, config: TableConfig, cells: Cells) -> Iterator[Task]:
        (scenario,) = study.scenarios
        table = self._recipe("generate", "generate_table.record_table", config.table.reading(), study.files)
        yield Task("table", table, ONE_CELL, scenario)
        data = self._recipe("generate", "splits.record_checksums", {"seed": self.seed}, table=table)
        yield Task("data", data, cells, scenario)
        for estimator in study.estimators:
            settings = _method(estimator) | {"preparation": config.table.preparation() | _inputs(estimator)}
            fits = self._recipe("fit", "fit_table.fit_cells", settings, estimator.files, data=data)
            yield Task("fits", fits, cells, scenario, estimator)
            metrics = self._recipe("evaluate", "evaluate_table.measure", {}, fits=fits)
            yield Task("metrics", metrics, cells, scenario, estimator)
        if config.table.network:
            settings = {"seed": self.seed, "network": config.table.network_settings()}
            yield Task("edges", self._recipe("fit", "fit_network.fit_edges", settings, table=table), ONE_CELL, scenario)

    def _recipe(
        self,
        stage: str,
        function: str,
        settings: dict[str, Any],
        files: dict[str, Path] | None = None,
        shortcuts: dict[str, Recipe] | None = None,
        **upstream: Recipe,
    ) -> Recipe:
        function = f"{_STAGES}.{function}"
        # Stages import these by name, which is what keeps one method out of another's lineage.
        named = [function, *(settings[key] for key in ("path", "adapter", "judge") if key in settings)]
        code, libraries = self.code(*named)
        if settings.get("bundled"):
            libraries = libraries | library_versions(["sklearn"])
        inputs = {role: self._checksum(path) for role, path in (files or {}).items()}
        paths = {role: str(path) for role, path in (files or {}).items()}
        return Recipe(stage, function, settings, code, libraries, inputs, upstream, paths, shortcuts or {})

    @staticmethod
    def _code(*objects: str) -> tuple[dict[str, str], dict[str, str]]:
        """The fingerprints and library versions behind some import paths."""
        reached = closure([*objects, *(path.rpartition(".")[0] for path in objects)])
        return reached.fingerprints, library_versions(reached.packages)


def _inputs(estimator: Estimator) -> dict[str, bool]:
    """How a method wants a table's columns."""
    traits = METHODS[estimator.method].traits(estimator.options) if estimator.built_in else None
    return {"mixed": estimator.mixed} | ({"raw": True} if traits and traits.raw else {})


def _method(estimator: Estimator) -> dict[str, Any]:
    penalty = {name: value for name, value in asdict(estimator.penalty).items() if name not in ("seed", "judge")}
    settings = {"path": estimator.path, "penalty": penalty, "options": estimator.options}
    if not estimator.built_in:
        settings["adapter"] = _ADAPTER
    if estimator.penalty.form == "oracle":
        settings["judge"] = _JUDGE
    return settings
