"""A validated project: its studies, with every sweep, name and default worked out."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.core.metrics import METRICS, Metric
from genvsdisc.core.penalty import Penalty
from genvsdisc.models.registry import ModelTraits
from genvsdisc.settings.folders import RESULTS
from genvsdisc.study.config.document import Document, Place
from genvsdisc.study.config.schema import AnyStudy, SimulationConfig, TableConfig, TablesConfig


@dataclass(frozen=True, kw_only=True)
class Estimator(EstimatorInfo):
    """A method or command with its options and penalty, as the config asks for it, and all that it takes to run it.

    Attributes
    ----------
    options : those that differ from ``defaults``.
    files : what a user's own code reads.
    formula, formulas : arithmetic that gives the ``parsed_penalty``, and some options, at each point.
    command, returns : the program that fits, with its arguments, and whether it writes coefficients or decisions.
    """

    path: str
    built_in: bool
    parsed_penalty: Penalty
    defaults: dict[str, Any]
    files: dict[str, Path]
    timeout: float | None
    formula: str | None
    formulas: dict[str, str]
    command: list[str] | None = None
    returns: str = "coefficients"


@dataclass(frozen=True)
class Population:
    """One of a study's models or tables.

    Attributes
    ----------
    config : the study's, as it would be with this table alone.
    model, traits : the model's import path, and what its class declares. None for a table.
    files : the table's, or what a user's model reads.
    estimators : with the options that the model implies.
    sizes, values : a table's rows for each size as it is written, and its number of values if it has been read.
    table, place : a table's name, and where in its study it is written. It comes once for each change to its rows.
    family : what related tables share.
    """

    name: str
    config: SimulationConfig | TableConfig
    model: str | None
    traits: ModelTraits | None
    files: dict[str, Path]
    estimators: list[Estimator]
    sizes: dict[float, int] = field(default_factory=dict)
    values: int = 0
    table: str = ""
    place: Place = ()
    family: str = ""


@dataclass(frozen=True, eq=False)
class Scenario:
    """One point of a sweep, which ``columns`` name in the tables.

    Attributes
    ----------
    params : the model's settings that differ from its defaults.
    fits : each estimator with its sizes; one whose penalty is a formula comes once for each value.
    per_seed : the settings that get a new random number for each seed.
    shift : the settings in which the test rows' model differs.
    changes : the changes to the training rows, by the names of their columns.
    """

    population: Population
    columns: dict[str, Any]
    params: dict[str, Any]
    sizes: list[int]
    fits: list[tuple[Estimator, list[int]]]
    per_seed: list[str] = field(default_factory=list)
    shift: dict[str, Any] = field(default_factory=dict)
    changes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """A checked study. ``metrics`` are those that it adds to the usual ones, and ``home`` is the config's folder."""

    name: str
    config: AnyStudy
    populations: list[Population]
    scenarios: list[Scenario]
    metrics: list[Metric]
    metric: str
    home: Path

    @property
    def simulated(self) -> bool:
        return isinstance(self.config, SimulationConfig)

    @property
    def in_parts(self) -> bool:
        """Whether it has several tables, or settings of one, each with a folder and a page of its own."""
        return isinstance(self.config, TablesConfig) or (not self.simulated and len(self.populations) > 1)

    @property
    def many_tables(self) -> bool:
        """Whether it has so many that every figure of each would take most of the run."""
        return not self.simulated and len(self.populations) > 4

    @property
    def estimators(self) -> list[Estimator]:
        """One of each label. Tables that are left to choose their own may differ in which they have."""
        found: dict[str, Estimator] = {}
        for estimator in (own for population in self.populations for own in population.estimators):
            found.setdefault(estimator.label, estimator)
        return list(found.values())

    @property
    def definitions(self) -> dict[str, Metric]:
        return METRICS | {metric.name: metric for metric in self.metrics}

    @property
    def looks(self) -> list[int]:
        """The numbers of seeds after which the results are looked at: one, unless seeds are added as needed."""
        seeds = self.config.seeds
        return [seeds] if isinstance(seeds, int) else seeds.looks

    @property
    def folder(self) -> Path:
        return Path(self.config.output).expanduser() if self.config.output else RESULTS / self.name

    @property
    def swept(self) -> list[str]:
        return [name for name in self.scenarios[0].columns if name not in ("model", "p", "s")]

    @property
    def resolved(self) -> dict[str, Any]:
        """The config with its ranges written out, in an order that the file's does not change."""
        return dict(json.loads(json.dumps(self.config.model_dump(), sort_keys=True, default=str)))


@dataclass(frozen=True)
class Project:
    """A checked config. ``overrides`` came from ``--config``; users' modules and files are looked for in ``search``."""

    seed: int
    store: Path
    checkpoint_seconds: float
    studies: dict[str, Study]
    config_files: list[Path]
    overrides: dict[str, Any]
    search: list[Path]
    document: Document
