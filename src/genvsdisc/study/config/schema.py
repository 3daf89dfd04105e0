"""The shape of config.yaml: one definition for validation and for editors' JSON Schema."""

import re
import shlex
from functools import partial
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from genvsdisc.core.metrics import DEFAULT_MARGIN, ON_REQUEST, deciding_metrics
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import MODELS
from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.document import MisplacedError, validate
from genvsdisc.study.config.sweeps import rows_or_shares, shares, sweep, sweep_schema, whole, whole_numbers
from genvsdisc.tables.options import PUBLIC, Name, Names, TableOptions, as_list

Count = Annotated[int, BeforeValidator(partial(whole, least=1))]
Sizes = Annotated[Any, BeforeValidator(sweep(1)), WithJsonSchema(sweep_schema(1))]
Sparsities = Annotated[Any, BeforeValidator(sweep(0)), WithJsonSchema(sweep_schema(0))]
Rows = Annotated[Any, BeforeValidator(rows_or_shares), WithJsonSchema(sweep_schema(0))]
Counts = Annotated[Any, BeforeValidator(lambda sizes: whole_numbers(sizes, 0, {})), WithJsonSchema(sweep_schema(0))]
Shares = Annotated[Any, BeforeValidator(shares), WithJsonSchema(sweep_schema(0))]
Settings = Annotated[dict[str, Any], BeforeValidator(lambda written: {} if written is None else written)]
Files = Annotated[list[str], Field(description="Files that your own code reads; an edit to one recomputes.")]
Statement = Literal["theorem1", "theorem2", "theorem2_repaired", "certificate", "lemma4", "excess_risk"]
Margin = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Share = Annotated[float, Field(gt=0, lt=1, strict=True)]
_DECIDING = ", ".join(deciding_metrics("table"))
_TEXT = {"type": "string"}
_TEXTS = WithJsonSchema({"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]})


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


def _words(written: Any) -> list[str] | None:
    if written is None:
        return None
    try:
        words = [str(word) for word in written] if isinstance(written, list) else shlex.split(str(written))
    except ValueError as error:
        raise InputError(f"{written!r} cannot be split into words ({error}). Give them as a list.") from None
    if not words or isinstance(written, dict) or "\0" in "".join(words):
        raise InputError(f"{written!r} will not do. Write a program and its arguments, as in Rscript fit.R.")
    return words


class EstimatorConfig(Section):
    method: str = Field("", description="A built-in method, or an import path.", examples=list(METHODS))
    command: Annotated[list[str] | None, BeforeValidator(_words), _TEXTS] = Field(
        None, description="In place of method: a program and its arguments. No shell reads them."
    )
    returns: Literal["coefficients", "decisions"] = Field("coefficients", description="What the command writes.")
    penalty: Any = Field(None, description="A number, arithmetic, {rate: c}, {per_row: c}, cv, plugin or oracle.")
    options: Settings = Field({}, description="The method's own settings; in a simulation, also arithmetic.")
    sweep: Settings = Field({}, description="A list or a range for the penalty, or for options: one estimator each.")
    approach: Literal["generative", "discriminative", "hybrid"] | None = Field(None, description="For your own method.")
    timeout_seconds: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="A fit that takes longer is stopped, and fails."
    )
    depends: Files = []

    @model_validator(mode="after")
    def _method_or_command(self) -> "EstimatorConfig":
        if self.method and self.command:
            raise InputError("method and command both say how to fit. Remove one of them.")
        if not self.method and not self.command:
            raise MisplacedError(("method",), "this key is missing. Add it, or a command.")
        if self.method and self.returns != "coefficients":
            raise MisplacedError(("returns",), "only a command has this key. Remove it.")
        return self


class FigureConfig(Section):
    """The arguments of ``Study.plot``."""

    metric: str | None = Field(None, description="By default, the study's.")
    x: str | None = Field(None, description="n, a setting, a swept option, or arithmetic such as n / p.")
    y: str | None = Field(None, description="A second such axis, which makes it a heat map.")
    hue: str = Field("estimator", description="What the colours show.")
    col: str | None = Field(None, description="What the panels show.")
    name: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_+-]{0,79}$", description="Its file's name.")


class BoundsConfig(Section):
    statements: list[Statement] | None = Field(default=None, description="Only these; by default, all that apply.")
    costly: bool = Field(default=False, description="Work out every constant, also where that is slow.")
    survey: bool = Field(default=False, description="Search for the attained separability constant in each scenario.")


class Precision(Section):
    se: Margin = Field(description="The standard error that each mean of the study's metric is to come below.")


def _until(written: Any) -> Any:
    if written != "settled" and not isinstance(written, dict):
        raise InputError(f"{written!r} will not do. Write settled, or a standard error such as {{se: 0.002}}.")
    return written if written == "settled" else validate(Precision, written)


class SeedsConfig(Section):
    """Seeds are doubled from ``min`` wherever the answer is still open."""

    min: Annotated[int, BeforeValidator(partial(whole, least=5))] = Field(
        20, description="The seeds that every point gets."
    )
    max: Count = Field(description="The most that any point gets.")
    until: Annotated[Literal["settled"] | Precision, BeforeValidator(_until)] = "settled"

    @model_validator(mode="after")
    def _ordered(self) -> "SeedsConfig":
        if self.max < self.min:
            raise InputError(f"max is {self.max}, below min, which is {self.min}. Raise max, or lower min.")
        return self

    @property
    def looks(self) -> list[int]:
        """The numbers of seeds at which the results are looked at."""
        doubled = (self.min * 2**times for times in range(self.max.bit_length()))
        return [*(seeds for seeds in doubled if seeds < self.max), self.max]


def _seeds(written: Any) -> int | SeedsConfig:
    return validate(SeedsConfig, written) if isinstance(written, dict) else whole(written, 1)


def _splits(written: Any) -> int:
    if isinstance(written, dict):
        raise InputError("a table's splits reuse its rows, so more of them cannot settle a question. Write a number.")
    return whole(written, 1)


def _models(written: Any) -> Any:
    names = as_list(written)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{written!r} will not do. Name a model, or list several; their settings go in `params`.")
    return list(dict.fromkeys(names)) if len(set(names)) > 1 else names[0]


class CorruptConfig(Section):
    """Shares of the training rows. A list is swept."""

    flip: Shares | None = Field(default=None, description="Get another class.")
    outliers: Shares | None = Field(default=None, description="Get features that are noise, ten times as wide.")


class StudyConfig(Section):
    corrupt: CorruptConfig = CorruptConfig()
    unlabelled: Counts | None = Field(None, description="Further training rows in all, without their classes.")
    title: str | None = Field(None, description="For presentation only.")
    estimators: dict[str, EstimatorConfig] = Field(min_length=1, description="The keys are labels, free text.")
    metrics: Annotated[Names, _TEXTS] = Field(
        [], description="Further metrics: built in, or the import path of your own.", examples=[ON_REQUEST]
    )
    metric: str = Field("error", description="What the findings and a verdict go by.", examples=ON_REQUEST)
    figures: list[FigureConfig] = Field([], description="Further figures to publish.")
    target_error: float | None = Field(None, gt=0, lt=1, description="The rows that reach this error are reported.")
    seeds_per_job: Count | None = Field(None, description="By default jobs are sized by their estimated time.")
    output: str | None = Field(None, description="The folder to publish in, in place of results/<study>.")

    def changes(self) -> list[dict[str, Any]]:
        """Return each combination of the changes to the training rows, by the names of their columns."""
        given = {f"corrupt_{name}": values for name, values in self.corrupt} | {"unlabelled": self.unlabelled}
        swept = {name: values for name, values in given.items() if values}
        return [dict(zip(swept, chosen, strict=True)) for chosen in product(*swept.values())]


class SimulationConfig(StudyConfig):
    model: Annotated[str | list[str], BeforeValidator(_models)] = Field(
        description="A built-in model or an import path, or several.", examples=list(MODELS)
    )
    params: Settings = Field({}, description="The model's own settings. A list is swept; `seed` is new for each seed.")
    shift: Settings = Field({}, description="The settings in which the test rows' population differs.")
    p: Sizes = Field(description="Features.")
    s: Sparsities = Field(description="Coordinates, or edges, in which the classes differ.")
    n: Sizes = Field(description="Rows per class.")
    where: str | None = Field(None, description="Keeps the points at which this holds, such as s * log(p) < n.")
    seeds: Annotated[int | SeedsConfig, BeforeValidator(_seeds)] = Field(description="Repetitions of each cell.")
    draw: Literal["rows", "statistics"] = Field("rows", description="Sufficient statistics cost the same at any n.")
    keep_samples: bool = Field(False, description="Keep the samples in the store, in place of redrawing them.")
    refit: bool | None = Field(None, description="Refit each rule's slope and intercept; by default, for networks.")
    margin: Margin | None = Field(None, description="A smaller gap in the study's metric counts as equivalent.")
    bounds: BoundsConfig = BoundsConfig()
    known_answer: Literal["efron", "raudys", "candes_sur", "ng_jordan", "mai_zou_yuan", "cai_liu"] | None = Field(
        None, description="A published result to set the study against."
    )
    claims: list[str] = Field([], description="The paper's claims that are its question, in place of who wins.")
    depends: Files = []


class _OfVerdict(Section):
    target: Margin | None = Field(None, description="The rows that reach this value of the metric are forecast.")
    positive: Name | None = Field(
        None, description="The class of interest. Default: by order, by name, or the smaller."
    )
    prevalence: Share | None = Field(None, description="The positive class's share where the model will be used.")
    threshold: Share | None = Field(
        None, description="A row is positive from this probability. Default: 0.5, or by AUC its share."
    )
    margin: Margin = Field(DEFAULT_MARGIN, description="A smaller gap in the metric counts as equivalent.")


class _OnTables(_OfVerdict, StudyConfig):
    seeds: Annotated[int, BeforeValidator(_splits)] = Field(description="Splits at each size.")
    train_size: Rows = Field(description="Training rows in all; below 1, a share of the table.")
    estimators: dict[str, EstimatorConfig] = Field({}, description="By default, those that compare would choose.")
    metric: str = Field("", description="By default auc if a class is rare, and otherwise error.", examples=ON_REQUEST)
    reference: bool = Field(False, description="Also fit boosted trees at the largest size, outside the verdict.")


class Choices(_OfVerdict):
    """What a user may ask of the study that ``compare`` runs. What is empty or None follows from the table."""

    train_size: Annotated[list[int], BeforeValidator(as_list)] = Field(
        [], description="Training rows. Default: 80% of the table, halved in turn."
    )
    repeats: int | None = Field(None, ge=2, description="Random splits. Default: 30, or fewer beyond 1,000 rows.")
    seed: int = Field(0, ge=0, description="The root of every random stream. Default: 0.")
    metric: str | None = Field(
        None, description=f"What the verdict goes by: {_DECIDING}. Default: auc if a class is rare, else error."
    )


class TableConfig(_OnTables):
    table: TableOptions


class OneOfTables(TableOptions):
    name: Name | None = Field(default=None, description="Names its panel and its folder; by default, its file's.")
    family: Name | None = Field(default=None, description="Tables of one family count once, as do those from one file.")
    train_size: Rows | None = Field(default=None, description="In place of the study's.")
    positive: Name | None = Field(default=None, description="In place of the study's.")

    @property
    def known_as(self) -> str:
        if self.path.startswith(PUBLIC):
            return self.name or re.split("[:/]", self.path)[-1].replace(".", "_")
        return self.name or PurePath(self.path).name.partition(".")[0]


class TablesConfig(_OnTables):
    table: list[OneOfTables] = Field(min_length=1)

    def each(self) -> dict[str, TableConfig]:
        """Return the study as it would be with each table alone, by the table's name."""
        alone: dict[str, TableConfig] = {}
        for index, entry in enumerate(self.table):
            name = entry.known_as
            if not re.fullmatch(r"\w[\w +-]{0,79}", name) or name.lower() in ("figures", *map(str.lower, alone)):
                raise MisplacedError(
                    ("table", index), f"{name!r} cannot name this table's folder. Give it a plain `name` of its own."
                )
            own = {key: value for key in ("train_size", "positive") if (value := getattr(entry, key)) is not None}
            table = TableOptions(**entry.model_dump(include=set(TableOptions.model_fields), exclude_unset=True))
            alone[name] = TableConfig.model_construct(None, **dict(self) | own | {"table": table})
        return alone

    def family(self, index: int) -> str:
        """Tables from one file are related. The first one's name stands for them, since an archive moves files."""
        first = next(entry for entry in self.table if entry.path == self.table[index].path)
        return self.table[index].family or first.known_as


AnyStudy = SimulationConfig | TableConfig | TablesConfig


class ProjectConfig(Section):
    """A genvsdisc project."""

    model_config = ConfigDict(json_schema_extra={"patternProperties": {"^x-": {}}})

    seed: Annotated[int, BeforeValidator(partial(whole, least=0))] = Field(
        0, description="The root of every random stream."
    )
    store: str = Field("results/store", min_length=1, description="The cache; several projects may share one.")
    checkpoint_seconds: float = Field(30, ge=0, description="How often a job saves its finished cells.")
    studies: dict[str, AnyStudy] = Field(min_length=1)
