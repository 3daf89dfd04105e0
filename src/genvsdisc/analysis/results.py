"""The record of a study's results, which the aggregate stage hands to the report."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from genvsdisc.analysis.curves import RowNoise
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.core.arrays import Floats
from genvsdisc.core.metrics import Metric, metrics_of
from genvsdisc.core.provenance import Provenance
from genvsdisc.models.registry import ModelTraits


@dataclass(frozen=True)
class Network:
    """The true difference of one scenario, and each estimator's estimate of it in one cell."""

    cell: dict[str, Any]
    truth: Floats
    estimates: dict[str, Floats]


@dataclass(frozen=True)
class TableColumns:
    """What a table's methods paragraph must know: its numbers of features and missing values, and of what kind."""

    numeric: int
    categorical: int
    missing: int
    moderated_scale: bool
    subjects: str | None
    copies: bool


@dataclass(frozen=True)
class StudyResults:
    """One study's numbers.

    Attributes
    ----------
    model : the model's name or import path, those of several with commas between, or ``table``.
    traits : what the models all declare, with no ``theory`` where the design is outside the paper's. None for a table.
    params : the model's settings that are the same in every cell; for a table, the changes to its training rows.
    swept : the names of the swept settings, each a column of ``metrics``.
    metrics, bounds : the rows of metrics.csv and bounds.csv.
    target_error : the error whose burn-in n is reported; None leaves the choice to the report.
    tables : further tables to publish, by file name without the ending, such as ``features`` or ``edges``.
    files : further files to publish, by name.
    verdict : the content of verdict.json, for a table.
    reading : what was read from the table, one sentence each.
    provenance : the content of provenance.json, less the checksums of the published files.
    metric, margin : what the verdict and the findings go by, and the gap in it that counts as equivalent.
    target : for a table, the value of the metric for which the rows are forecast.
    row_noise : for a table, what ``split_scenarios`` needs to give intervals that are about new rows.
    added : the metrics that the study asked for, beside the usual ones.
    looks : how often the results could be looked at while seeds were added; the intervals allow for that.
    defaults, meanings : the models' default settings; and what the models and their settings mean, by name.
    sizes, calibrated, family : for one of several tables, the rows of each size as the config writes it; the means of
        the calibrated rules by ``n`` and ``estimator``; and the name that related tables share.
    setting : for one of several tables, its values in the study's swept columns.
    parts : where the study has several tables or settings of one, the results of each, by the name of its folder.
    many_tables : whether those are so many that only the leading figures are drawn.
    """

    name: str
    title: str
    model: str
    params: dict[str, Any]
    swept: list[str]
    estimators: list[EstimatorInfo]
    metrics: pd.DataFrame
    bounds: pd.DataFrame | None = None
    target_error: float | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    networks: list[Network] = field(default_factory=list)
    verdict: Verdict | None = None
    reading: list[str] = field(default_factory=list)
    traits: ModelTraits | None = None
    provenance: Provenance = field(default_factory=Provenance)
    metric: str = "error"
    margin: float | None = None
    target: float | None = None
    row_noise: RowNoise = field(default_factory=RowNoise)
    added: list[Metric] = field(default_factory=list)
    looks: int = 1
    defaults: dict[str, Any] = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)
    columns: TableColumns | None = None
    sizes: dict[float, int] = field(default_factory=dict)
    calibrated: pd.DataFrame | None = None
    family: str = ""
    setting: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, "StudyResults"] = field(default_factory=dict)
    many_tables: bool = False

    @property
    def definitions(self) -> dict[str, Metric]:
        """The study's metrics by name."""
        return {metric.name: metric for metric in metrics_of("simulation" if self.traits else "table", self.added)}
