"""The shape of config.yaml: one definition for validation and for editors' JSON Schema."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from genvsdisc.core.metrics import DEFAULT_MARGIN, Kind, deciding_metrics
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import Name, TableOptions
from genvsdisc.study.config.sweeps import sweep, sweep_schema, whole

Count = Annotated[int, BeforeValidator(whole(1))]
Sizes = Annotated[list[int], BeforeValidator(sweep(1)), WithJsonSchema(sweep_schema(1))]
Sparsities = Annotated[list[int], BeforeValidator(sweep(0)), WithJsonSchema(sweep_schema(0))]
Settings = Annotated[dict[str, Any], BeforeValidator(lambda written: {} if written is None else written)]
Files = Annotated[list[str], Field(description="Files that your own code reads; an edit to one recomputes.")]
Statement = Literal["theorem1", "theorem2", "theorem2_repaired", "certificate", "lemma4", "excess_risk"]
Margin = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]


def metric_choice(kind: Kind) -> Callable[[Any], str]:
    """A reader of the metric that this kind of study goes by."""

    def read(name: Any) -> str:
        if name not in (choices := deciding_metrics(kind)):
            raise InputError(f"a {kind} cannot be judged by {name!r}. {suggest(str(name), choices)}")
        return str(name)

    return read


def _metric_schema(kind: Kind) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "enum": [*deciding_metrics(kind)]})


SimulationMetric = Annotated[str, BeforeValidator(metric_choice("simulation")), _metric_schema("simulation")]
TableMetric = Annotated[str, BeforeValidator(metric_choice("table")), _metric_schema("table")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EstimatorConfig(Section):
    method: str = Field(description="A built-in method, or an import path.", examples=list(METHODS))
    penalty: Any = Field(None, description="A number, {rate: c}, {per_row: c}, cv, plugin or oracle.")
    options: Settings = Field({}, description="The method's own settings.")
    approach: Literal["generative", "discriminative"] | None = Field(None, description="For a method of your own.")
    timeout_seconds: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="A fit that takes longer is stopped, and fails."
    )
    depends: Files = []


class BoundsConfig(Section):
    statements: list[Statement] | None = Field(default=None, description="Only these; by default, all that apply.")
    costly: bool = Field(default=False, description="Work out every constant, also where that is slow.")
    survey: bool = Field(default=False, description="Search for the attained separability constant in each scenario.")


class StudyConfig(Section):
    title: str | None = Field(None, description="For presentation only.")
    seeds: Count = Field(description="Repetitions of each cell.")
    estimators: dict[str, EstimatorConfig] = Field(min_length=1, description="The keys are labels, free text.")
    target_error: float | None = Field(None, gt=0, lt=1, description="The error whose burn-in n is reported.")
    seeds_per_job: Count | None = Field(None, description="By default jobs are sized by their estimated time.")
    output: str | None = Field(None, description="The folder to publish in, in place of results/<study>.")


class SimulationConfig(StudyConfig):
    model: str = Field(description="A built-in model, or an import path.", examples=list(MODELS))
    params: Settings = Field({}, description="The model's own settings; a list is swept.")
    p: Sizes = Field(description="Features.")
    s: Sparsities = Field(description="Coordinates, or edges, in which the classes differ.")
    n: Sizes = Field(description="Rows per class.")
    draw: Literal["rows", "statistics"] = Field("rows", description="Sufficient statistics cost the same at any n.")
    keep_samples: bool = Field(False, description="Keep the samples in the store, in place of redrawing them.")
    refit: bool | None = Field(None, description="Refit each rule's slope and intercept; by default, for gmrf.")
    metric: SimulationMetric = Field("error", description="What the findings go by.")
    margin: Margin | None = Field(None, description="A smaller gap in that metric counts as equivalent.")
    bounds: BoundsConfig = BoundsConfig()
    depends: Files = []


class TableConfig(StudyConfig):
    table: TableOptions
    train_size: Sizes = Field(description="Training rows in all.")
    metric: TableMetric = Field("error", description="What the verdict and the findings go by.")
    positive: Name | None = Field(None, description="The class of interest; by default a rare one, or else the last.")
    margin: Margin = Field(DEFAULT_MARGIN, description="A smaller gap in the metric counts as equivalent.")


class ProjectConfig(Section):
    """A genvsdisc project."""

    model_config = ConfigDict(json_schema_extra={"patternProperties": {"^x-": {}}})

    seed: Annotated[int, BeforeValidator(whole(0))] = Field(0, description="The root of every random stream.")
    store: str = Field("results/store", min_length=1, description="The cache; several projects may share one.")
    checkpoint_seconds: float = Field(30, ge=0, description="How often a job saves its finished cells.")
    studies: dict[str, SimulationConfig | TableConfig] = Field(min_length=1)
