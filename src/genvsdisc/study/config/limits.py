"""Sizes past which a study is surely a slip of the pen."""

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.project import Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig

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
    """The size of one cell's sample, and of its p by p matrices where the model has them."""
    population = scenario.population
    if not isinstance(population.config, SimulationConfig):
        # A table's shape is not known before it is read; as numbers it is seldom four times its file.
        return 4.0 * sum(path.stat().st_size for path in population.files.values())
    p, classes = scenario.columns["p"], scenario.params.get("classes")
    rows = (classes if isinstance(classes, int) else 2) * (n if population.config.draw == "rows" else 1)
    matrices = 8 if population.traits and population.traits.holds_matrices else 0
    return 8.0 * p * (rows + matrices * p)
