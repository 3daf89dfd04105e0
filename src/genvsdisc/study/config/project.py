"""A validated project: its studies, with every sweep, name and default worked out."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genvsdisc.models.traits import ModelTraits
from genvsdisc.settings.penalty import Penalty
from genvsdisc.study.config.schema import SimulationConfig, TableConfig
from genvsdisc.study.config.yaml_file import Document

RESULTS = Path("results")
LOGS = RESULTS / "logs"
INDEX_FILES = ("index.html", "claims.csv", "claims.parquet")


@dataclass(frozen=True)
class Scenario:
    """One point of a sweep. ``columns`` name it in the tables; ``params`` are the settings that differ from default."""

    columns: dict[str, Any]
    params: dict[str, Any]


@dataclass(frozen=True)
class Estimator:
    """``options`` are those that differ from ``defaults``; ``files`` are what a user's own code reads."""

    label: str
    method: str
    path: str
    built_in: bool
    approach: str | None
    mixed: bool
    written_penalty: Any
    penalty: Penalty
    options: dict[str, Any]
    defaults: dict[str, Any]
    files: dict[str, Path]
    timeout: float | None


@dataclass(frozen=True)
class Study:
    """
    Attributes
    ----------
    model, traits : the model's import path, and what its class declares. None for a table.
    files : the table's, or what a user's model reads.
    home : the config's folder.
    """

    name: str
    config: SimulationConfig | TableConfig
    model: str | None
    traits: ModelTraits | None
    scenarios: list[Scenario]
    sizes: list[int]
    estimators: list[Estimator]
    files: dict[str, Path]
    home: Path

    @property
    def quadratic(self) -> bool:
        return self.traits is not None and self.traits.quadratic

    @property
    def folder(self) -> Path:
        return Path(self.config.output).expanduser() if self.config.output else RESULTS / self.name

    @property
    def swept(self) -> list[str]:
        return [name for name in self.scenarios[0].columns if name not in ("model", "p", "s")]

    @property
    def resolved(self) -> dict[str, Any]:
        """The study's config with its ranges written out, in an order that the file's does not change."""
        return dict(json.loads(json.dumps(self.config.model_dump(), sort_keys=True, default=str)))


@dataclass(frozen=True)
class Project:
    """``overrides`` came from ``--config``; users' modules and files are looked for in the folders of ``search``."""

    seed: int
    store: Path
    checkpoint_seconds: float
    studies: dict[str, Study]
    config_files: list[Path]
    overrides: dict[str, Any]
    search: list[Path]
    document: Document
