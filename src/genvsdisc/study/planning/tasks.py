"""A study's tasks: a recipe and the cells wanted of it, for each stage, scenario and estimator."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig
from genvsdisc.study.planning.recipes import Recipes, Task
from genvsdisc.study.planning.table_tasks import table_tasks


class Planner(Recipes):
    def tasks(self, study: Study) -> list[Task]:
        """In the order in which they can be computed, each with the most seeds that it could get."""
        tasks: list[Task] = []
        for scenario in study.scenarios:
            if isinstance(config := scenario.population.config, TableConfig):
                tasks += table_tasks(self, study, config, scenario)
            else:
                tasks += self._simulated(study, config, scenario)
        return tasks

    def _simulated(self, study: Study, config: SimulationConfig, scenario: Scenario) -> Iterator[Task]:
        @cache
        def cells_at(*sizes: int) -> Cells:
            return dict.fromkeys(range(study.looks[-1]), frozenset(sizes))

        population, cells = scenario.population, cells_at(*scenario.sizes)
        settings = {key: scenario.columns[key] for key in ("model", "p", "s")}
        settings |= {"path": population.model, "params": scenario.params, "seed": self.seed, "draw": config.draw}
        settings |= {"per_seed": scenario.per_seed} if scenario.per_seed else {}
        data = self.recipe("generate", "draws.record_checksums", settings, population.files, home=study.home)
        yield Task("data", data, cells, scenario)
        kept = {}
        if config.keep_samples:
            kept["samples"] = self.recipe("generate", "draws.record_samples", {}, data=data)
            yield Task("samples", kept["samples"], cells, scenario)
        # A fit knows of the shift, since a rule that cannot be stored decides on the test rows there and then.
        shift = {"shift": scenario.shift} if scenario.shift else {}
        for estimator, sizes in scenario.fits:
            cells = cells_at(*sizes)
            fits = self.fits("fit_simulated.fit_cells", estimator, shift, kept, data=data)
            yield Task("fits", fits, cells, scenario, estimator)
            for kind, function, settings in _measurements(study):
                metrics = self.recipe("evaluate", f"evaluate_simulated.{function}", settings, fits=fits)
                yield Task(kind, metrics, cells, scenario, estimator)
            statements = config.bounds.statements
            if statements != []:
                settings = {
                    "method": estimator.method,
                    "options": estimator.defaults | estimator.options,
                    "costly": config.bounds.costly,
                    "statements": statements and sorted(set(statements)),
                }
                bounds = self.recipe("evaluate", "evaluate_bounds.check", settings, None, kept, data=data, fits=fits)
                yield Task("bounds", bounds, cells, scenario, estimator)
        if config.bounds.survey:
            survey = self.recipe("evaluate", "evaluate_survey.search", {}, data=data)
            yield Task("survey", survey, {0: frozenset(scenario.sizes[:1])}, scenario)


def _measurements(study: Study) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each of a user's metrics is stored apart, so that an edit to one recomputes nothing else."""
    yield "metrics", "measure", {}
    if any(metric.function for metric in study.metrics):
        yield "added", "measure_scores", {}
    yield from (("added", "measure_own", {"path": metric.path}) for metric in study.metrics if metric.path)
