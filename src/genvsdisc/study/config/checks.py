"""The checks of a whole study: its size, its figures, and its estimators against its table."""

from typing import TYPE_CHECKING

from genvsdisc.analysis.claims import CLAIMS
from genvsdisc.core.arithmetic import expression
from genvsdisc.core.metrics import FORECAST_METRICS, metrics_of
from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.config.document import MisplacedError, at
from genvsdisc.study.config.project import Estimator, Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig, TableConfig

if TYPE_CHECKING:
    from genvsdisc.tables.table import Table

MOST_CELLS = 10_000_000
# Planning holds an entry for each seed of each task.
MOST_CURVES = 1_000_000
MOST_SCENARIOS = 10_000
# Before `where` is applied.
MOST_POINTS = 200_000
MOST_CELL_BYTES = 16e9


def check_size(study: Study) -> None:
    scenarios, seeds, estimators = len(study.scenarios), study.looks[-1], len(study.estimators)
    fits = sum(len(scenario.sizes) for scenario in study.scenarios) * seeds * estimators
    curves = sum(len(scenario.fits) for scenario in study.scenarios) * seeds
    if fits > MOST_CELLS or curves > MOST_CURVES or scenarios > MOST_SCENARIOS:
        sizes = max(len(scenario.sizes) for scenario in study.scenarios)
        raise InputError(
            f"it asks for {fits:,} fits: {scenarios:,} × {sizes:,} × {seeds:,} × {estimators:,} scenarios, "
            f"sizes, seeds and estimators; the limits are {MOST_CELLS:,} fits, {MOST_CURVES:,} at each size, and "
            f"{MOST_SCENARIOS:,} scenarios. Use fewer seeds or values, or split the study."
        )
    if getattr(study.config.seeds, "until", None) == "settled" and estimators < 2:
        raise InputError("one estimator has no comparison to settle. Add another, or write until: {se: 0.002}.")
    for scenario in study.scenarios if study.simulated else ():
        if (size := cell_bytes(scenario, scenario.sizes[-1])) > MOST_CELL_BYTES:
            raise InputError(
                f"one cell (p = {scenario.columns['p']:,}, n = {scenario.sizes[-1]:,}) needs "
                f"{size / 1e9:,.0f} GB of memory; the limit is {MOST_CELL_BYTES / 1e9:.0f} GB. "
                "Lower p or n, or use draw: statistics, whose cost does not grow with n."
            )


def cell_bytes(scenario: Scenario, n: int) -> float:
    """Return the size of one cell's sample, and of its p by p matrices where the model has them."""
    population = scenario.population
    if not isinstance(population.config, SimulationConfig):
        # A table's shape is not known before it is read; as numbers it is seldom four times its file.
        return 4.0 * sum(path.stat().st_size for path in population.files.values()) or 16.0 * population.values
    p, classes = scenario.columns["p"], scenario.params.get("classes")
    rows = (classes if isinstance(classes, int) else 2) * (n if population.config.draw == "rows" else 1)
    matrices = 8 if population.traits and population.traits.holds_matrices else 0
    return 8.0 * p * (rows + matrices * p)


def check_target(target: float | None, metric: str) -> None:
    """``metric`` is empty where each table chooses between the error and the AUC."""
    if target is None:
        return
    if metric not in FORECAST_METRICS:
        raise InputError(f"a target needs one of the metrics {', '.join(FORECAST_METRICS)}. Name one.")
    if metric != "log_loss" and not (0.5 < target < 1 if metric == "auc" else target < 1):
        raise InputError(
            f"{target:g} will not do for the {metric}. Write a share, such as {0.9 if metric == 'auc' else 0.1}."
        )


def check_figures(study: Study) -> None:
    with at("claims"):
        require(getattr(study.config, "claims", ()), CLAIMS, "there is no claim")
    metrics = [m.name for m in metrics_of("simulation" if study.simulated else "table", study.metrics) if m.summarised]
    swept = [name for estimator in study.estimators for name in estimator.swept]
    axes = dict.fromkeys(["n", "estimator", "p", "s", *study.scenarios[0].columns, *swept])
    axes |= dict.fromkeys(name.removeprefix("swept_") for name in swept)
    for index, figure in enumerate(study.config.figures):
        for key, name in figure.model_dump(exclude={"name"}, exclude_none=True).items():
            with at("figures", index, key):
                named = expression(name).names if key in ("x", "y") and not name.isidentifier() else [name]
                known, kind = ([*metrics, "crossing"], "metric") if key == "metric" else (list(axes), "setting")
                require(sorted(named), known, f"the study has no {kind}")


def check_against_table(config: TableConfig, estimators: list[Estimator], table: "Table") -> None:
    from genvsdisc.analysis.verdict.classes import positive_class

    with at("positive"):
        positive_class(table, config.positive)
    negative = [name for name, low in zip(table.feature_names, table.extremes[0], strict=True) if low < 0]
    for estimator in estimators:
        if (traits := estimator.traits) and traits.raw and negative:
            raise MisplacedError(
                ("estimators", estimator.key, "options", "families"),
                f"the {traits.family} family is for counts, but the feature {negative[0]!r} has negative values. "
                "Use the family gaussian, or drop such features.",
            )
