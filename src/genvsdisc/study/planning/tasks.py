"""A study's tasks: a recipe and the cells wanted of it, for each stage, scenario and estimator."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from genvsdisc.core.penalty import Penalty
from genvsdisc.core.source_code import IN_SCRIPTS, PACKAGE, Closure, closure, visit
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.key import Recipe, digest, file_checksum, library_versions
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig
from genvsdisc.tables.options import TEST_PATHS, TableOptions, public_packages

PENALTY = asdict(Penalty())
TABLE = {name: field.default for name, field in TableOptions.model_fields.items() if not field.is_required()}
ONE_CELL: Cells = {0: frozenset([0])}
_ADAPTER = "genvsdisc.methods.classifier.fit_classifier"
_JUDGE = "genvsdisc.evaluation.error.judge"
_FEWEST_REFERENCE_SPLITS, _MOST_REFERENCE_SPLITS = 4, 8


def in_play(values: Mapping[str, Any], defaults: Mapping[str, Any], named: Collection[str] = ()) -> dict[str, Any]:
    """Return the values that are not defaults, and the defaults that the code names.

    So a new option discards nobody's results, and a changed default is seen by all the code that reads it.
    """
    return {
        name: values[name]
        for name in sorted(values)
        if name in named or name not in defaults or values[name] != defaults[name]
    }


@dataclass(frozen=True, eq=False)
class Task:
    """``kind`` is table, test, data, samples, fits, final, edges, metrics, added (more metrics), bounds or survey."""

    kind: str
    recipe: Recipe
    cells: Cells
    scenario: Scenario
    estimator: Estimator | None = None

    @property
    def label(self) -> str:
        return self.estimator.label if self.estimator else ""

    def __str__(self) -> str:
        what = f"{self.kind} of {self.label}" if self.estimator else self.kind
        return ", ".join([what, *(f"{key} = {value}" for key, value in self.scenario.columns.items())])


class Planner:
    """Makes tasks from the code and the files as they are now, reading each once.

    A ``function`` is named by its script in workflow/scripts/, as in ``fit.table``. The script gives the stage.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.code, self._visit = cache(self._code), cache(visit)
        self.names = cache(lambda function, *objects: self._reached(IN_SCRIPTS + function, *objects).names)
        self._checksum = cache(file_checksum)

    def fits(
        self, function: str, estimator: Estimator, settings: dict[str, Any], kept: dict[str, Recipe], **upstream: Recipe
    ) -> Recipe:
        code = {"path": estimator.path}
        parsed = asdict(estimator.parsed_penalty)
        penalty = {name: value for name, value in parsed.items() if name not in ("seed", "judge")}
        if estimator.form == "oracle":
            code["judge"] = _JUDGE
        if estimator.command:
            # Its own stage goes through the usual one.
            settings = {"command": estimator.command, "returns": estimator.returns} | settings
            code["stage"] = IN_SCRIPTS + function
        elif estimator.built_in:
            penalty = in_play(penalty, PENALTY, self.names(function, *code.values()))
        else:
            # Not all of a user's code can be read beforehand, so it may read any of the penalty.
            code["adapter"] = _ADAPTER
        settings = code | {"penalty": penalty, "options": estimator.options} | settings
        made = self.recipe(function, settings, estimator.files, kept, None, **upstream)
        return replace(made, timeout=estimator.timeout)

    def recipe(
        self,
        function: str,
        settings: dict[str, Any],
        files: dict[str, Path] | None = None,
        shortcuts: dict[str, Recipe] | None = None,
        home: Path | None = None,
        **upstream: Recipe,
    ) -> Recipe:
        stage = function.partition(".")[0]
        function = settings["path"] if "command" in settings else IN_SCRIPTS + function
        # Stages import these by name, which is what keeps one method out of another's cache key.
        named = [function, *(settings[key] for key in ("path", "adapter", "judge", "stage") if key in settings)]
        code, libraries = self.code(*named)
        if settings.get("bundled"):
            libraries = libraries | library_versions(public_packages(settings["bundled"]))
        inputs = {role: self._checksum(path) for role, path in (files or {}).items()}
        paths = {role: str(path) for role, path in (files or {}).items()}
        folder = str(home or next(iter(upstream.values())).home)
        timeout = upstream["fits"].timeout if "fits" in upstream else None
        return Recipe(
            stage, function, settings, code, libraries, inputs, upstream, paths, shortcuts or {}, folder, timeout
        )

    def _code(self, *objects: str) -> tuple[dict[str, str], dict[str, str]]:
        """Return the fingerprints and library versions behind some import paths."""
        reached = self._reached(*objects)
        return reached.fingerprints, library_versions(reached.packages)

    def _reached(self, *objects: str) -> Closure:
        return closure([*objects, *(path.rpartition(".")[0] for path in objects)], self._visit)

    def page(self, function: str) -> Recipe:
        """Return the code, libraries and templates behind a function of aggregate.py."""
        files = (path for path in sorted((PACKAGE / "report").rglob("[!.]*.*")) if path.suffix not in (".py", ".pyc"))
        templates = {str(path.relative_to(PACKAGE)): path for path in files}
        return self.recipe(f"aggregate.{function}", {}, templates, home=Path())

    def publication_key(self, study: Study, tasks: list[Task]) -> str:
        """Hash all that decides a study's published files, beside its cells."""
        config = {key: value for key, value in study.resolved.items() if key != "seeds_per_job"}
        return digest([study.name, config, self.page("study").key, [task.recipe.key for task in tasks]], 32)

    def tasks(self, study: Study) -> list[Task]:
        """Return a study's tasks in the order of their computation, each with the most seeds that it could get."""
        tasks: list[Task] = []
        for scenario in study.scenarios:
            if isinstance(config := scenario.population.config, TableConfig):
                tasks += _table_tasks(self, study, config, scenario)
            else:
                tasks += self._simulated(study, config, scenario)
        return tasks

    def _simulated(self, study: Study, config: SimulationConfig, scenario: Scenario) -> Iterator[Task]:
        population, seeds = scenario.population, range(study.looks[-1])
        cells: Cells = dict.fromkeys(seeds, frozenset(scenario.sizes))
        settings = {key: scenario.columns[key] for key in ("model", "p", "s")}
        settings |= {"path": population.model, "params": scenario.params, "seed": self.seed, "draw": config.draw}
        settings |= {"per_seed": scenario.per_seed} if scenario.per_seed else {}
        data = self.recipe("generate.simulation", settings, population.files, home=study.home)
        yield Task("data", data, cells, scenario)
        kept = {}
        if config.keep_samples:
            kept["samples"] = self.recipe("generate.kept_samples", {}, data=data)
            yield Task("samples", kept["samples"], cells, scenario)
        # A fit knows of the shift, since a rule that cannot be stored decides on the test rows there and then.
        shift = {"shift": scenario.shift} if scenario.shift else {}
        for estimator, sizes in scenario.fits:
            cells = dict.fromkeys(seeds, frozenset(sizes))
            fits = self.fits(
                "fit.simulation", estimator, shift | (changes := _changes(scenario, estimator)), kept, data=data
            )
            yield (fitted := Task("fits", fits, cells, scenario, estimator))
            yield from self.measurements(study, fitted)
            statements = config.bounds.statements
            # The theory is of clean, labelled rows.
            if statements != [] and not changes:
                settings = {
                    "method": estimator.method,
                    "options": estimator.defaults | estimator.options,
                    "costly": config.bounds.costly,
                    "statements": statements and sorted(set(statements)),
                }
                bounds = self.recipe("evaluate.bounds", settings, None, kept, data=data, fits=fits)
                yield Task("bounds", bounds, cells, scenario, estimator)
        if config.bounds.survey:
            survey = self.recipe("evaluate.separability", {}, data=data)
            yield Task("survey", survey, {0: frozenset(scenario.sizes[:1])}, scenario)

    def measurements(self, study: Study, fitted: Task) -> Iterator[Task]:
        """Each of a user's metrics is stored apart, so that an edit to one recomputes nothing else."""

        def measuring(kind: str, function: str, **settings: str) -> Task:
            return replace(fitted, kind=kind, recipe=self.recipe(f"evaluate.{function}", settings, fits=fitted.recipe))

        yield measuring("metrics", "simulation" if study.simulated else "table")
        if study.simulated and any(metric.function for metric in study.metrics):
            yield measuring("added", "simulation_scores")
        yield from (measuring("added", "own_metric", path=metric.path) for metric in study.metrics if metric.path)


def _table_tasks(make: Planner, study: Study, config: TableConfig, scenario: Scenario) -> Iterator[Task]:
    cells: Cells = dict.fromkeys(range(config.seeds), frozenset(scenario.sizes))
    reader = "generate.table"
    reading = in_play(config.table.reading(), TABLE, make.names(reader))
    files = scenario.population.files
    own_files = {role: path for role, path in files.items() if role in TEST_PATHS}
    table = make.recipe(reader, reading, own_files, home=study.home)
    yield Task("table", table, ONE_CELL, scenario)
    whole = {"table": table}
    if config.table.test or config.table.split_column:
        apart = {role: files[own] for role, own in TEST_PATHS.items() if own in files} if config.table.test else files
        settings = {name: value for name, value in reading.items() if name != "bundled"}
        whole["test"] = make.recipe("generate.test_set", settings, apart, table=table)
        yield Task("test", whole["test"], ONE_CELL, scenario)
    further = {"unlabelled": rows} if (rows := scenario.changes.get("unlabelled")) else {}
    data = make.recipe("generate.splits", {"seed": make.seed} | further, table=table)
    yield Task("data", data, cells, scenario)
    for estimator in scenario.population.estimators:
        settings = {"preparation": config.table.preparation() | _inputs(estimator)} | _changes(scenario, estimator)
        fits = make.fits("fit.table", estimator, settings, {}, data=data)
        yield (fitted := Task("fits", fits, cells, scenario, estimator))
        final = make.fits("fit.final", estimator, settings | {"seed": make.seed}, {}, **whole)
        yield Task("final", final, ONE_CELL, scenario, estimator)
        yield from make.measurements(study, fitted)
    if config.reference:
        # A large table has few splits, each of which tells more and takes longer.
        splits = min(config.seeds, max(-(-config.seeds // 4), _FEWEST_REFERENCE_SPLITS), _MOST_REFERENCE_SPLITS)
        first: Cells = dict.fromkeys(range(splits), frozenset(scenario.sizes[-1:]))
        yield Task("reference", make.recipe("fit.reference", _changes(scenario, None), data=data), first, scenario)
    if config.table.network:
        settings = {"seed": make.seed, "network": config.table.network_settings()}
        yield Task("edges", make.recipe("fit.network", settings, table=table), ONE_CELL, scenario)


def _changes(scenario: Scenario, estimator: Estimator | None) -> dict[str, Any]:
    """Return the changes that reach an estimator. With none, its fits are those of the clean study."""
    changes = {name.removeprefix("corrupt_"): value for name, value in scenario.changes.items() if value}
    if not (estimator and (estimator.options.get("semi_supervised") if estimator.built_in else not estimator.command)):
        changes.pop("unlabelled", None)
    return {"changes": changes} if changes else {}


def _inputs(estimator: Estimator) -> dict[str, bool]:
    """Return how a method wants a table's columns."""
    if (traits := estimator.traits) is None:
        return {"mixed": False}
    wanted = {"raw": traits.raw, "sparse": traits.sparse_rows}
    return {"mixed": METHODS[estimator.method].mixed} | {name: True for name in wanted if wanted[name]}
