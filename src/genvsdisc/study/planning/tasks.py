"""A study's tasks: a recipe and the cells wanted of it, for each stage, scenario and estimator."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from genvsdisc.core.source_code import Closure, closure
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.libraries import library_versions
from genvsdisc.study.cache.recipe import Recipe, file_checksum
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig
from genvsdisc.study.planning.defaults import PENALTY, TABLE, in_play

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

    def __str__(self) -> str:
        what = f"{self.kind} of {self.estimator.label}" if self.estimator else self.kind
        return ", ".join([what, *(f"{key} = {value}" for key, value in self.scenario.columns.items())])


class Planner:
    """Makes recipes from the code and files as they are now, reading each once."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.code = cache(self._code)
        self._names = cache(lambda *objects: _reached(*objects).names)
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
        data = self._recipe("generate", "draws.record_checksums", settings, study.files, home=study.home)
        yield Task("data", data, cells, scenario)
        kept = {}
        if config.keep_samples:
            kept["samples"] = self._recipe("generate", "draws.record_samples", {}, data=data)
            yield Task("samples", kept["samples"], cells, scenario)
        for estimator in study.estimators:
            fits = self._fits("fit_simulated.fit_cells", estimator, {}, kept, data)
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
        reader = "generate_table.record_table"
        reading = in_play(config.table.reading(), TABLE, self._names(f"{_STAGES}.{reader}"))
        table = self._recipe("generate", reader, reading, study.files, home=study.home)
        yield Task("table", table, ONE_CELL, scenario)
        data = self._recipe("generate", "splits.record_checksums", {"seed": self.seed}, table=table)
        yield Task("data", data, cells, scenario)
        for estimator in study.estimators:
            settings: dict[str, Any] = {"preparation": config.table.preparation() | _inputs(estimator)}
            fits = self._fits("fit_table.fit_cells", estimator, settings, {}, data)
            yield Task("fits", fits, cells, scenario, estimator)
            metrics = self._recipe("evaluate", "evaluate_table.measure", {}, fits=fits)
            yield Task("metrics", metrics, cells, scenario, estimator)
        if config.table.network:
            settings = {"seed": self.seed, "network": config.table.network_settings()}
            yield Task("edges", self._recipe("fit", "fit_network.fit_edges", settings, table=table), ONE_CELL, scenario)

    def _fits(
        self, function: str, estimator: Estimator, settings: dict[str, Any], kept: dict[str, Recipe], data: Recipe
    ) -> Recipe:
        code = {"path": estimator.path}
        penalty = {name: value for name, value in asdict(estimator.penalty).items() if name not in ("seed", "judge")}
        if estimator.penalty.form == "oracle":
            code["judge"] = _JUDGE
        if estimator.built_in:
            penalty = in_play(penalty, PENALTY, self._names(f"{_STAGES}.{function}", *code.values()))
        else:
            # Not all of a user's code can be read beforehand, so it may read any of the penalty.
            code["adapter"] = _ADAPTER
        settings = code | {"penalty": penalty, "options": estimator.options} | settings
        return replace(
            self._recipe("fit", function, settings, estimator.files, kept, data=data), timeout=estimator.timeout
        )

    def _recipe(
        self,
        stage: str,
        function: str,
        settings: dict[str, Any],
        files: dict[str, Path] | None = None,
        shortcuts: dict[str, Recipe] | None = None,
        home: Path | None = None,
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
        folder = str(home or next(iter(upstream.values())).home)
        timeout = upstream["fits"].timeout if "fits" in upstream else None
        return Recipe(
            stage, function, settings, code, libraries, inputs, upstream, paths, shortcuts or {}, folder, timeout
        )

    @staticmethod
    def _code(*objects: str) -> tuple[dict[str, str], dict[str, str]]:
        """The fingerprints and library versions behind some import paths."""
        reached = _reached(*objects)
        return reached.fingerprints, library_versions(reached.packages)


def _inputs(estimator: Estimator) -> dict[str, bool]:
    """How a method wants a table's columns."""
    traits = METHODS[estimator.method].traits(estimator.options) if estimator.built_in else None
    return {"mixed": estimator.mixed} | ({"raw": True} if traits and traits.raw else {})


def _reached(*objects: str) -> Closure:
    return closure([*objects, *(path.rpartition(".")[0] for path in objects)])
