"""Sizes past which a study is surely a slip of the pen."""

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.project import Scenario, Study
from genvsdisc.study.config.schema import SimulationConfig

MOST_CELLS = 10_000_000
# Planning holds an entry for each seed of each task.
MOST_CURVES = 1_000_000
MOST_SCENARIOS = 10_000
MOST_CELL_BYTES = 16e9


def check_count(scenarios: int, sizes: int, seeds: int, estimators: int) -> None:
    curves = scenarios * seeds * estimators
    if curves * sizes > MOST_CELLS or curves > MOST_CURVES or scenarios > MOST_SCENARIOS:
        raise InputError(
            f"it asks for {curves * sizes:,} fits: {scenarios:,} × {sizes:,} × {seeds:,} × {estimators:,} scenarios, "
            f"sizes, seeds and estimators; the limits are {MOST_CELLS:,} fits, {MOST_CURVES:,} at each size, and "
            f"{MOST_SCENARIOS:,} scenarios. Use fewer seeds or values, or split the study."
        )


def cell_bytes(study: Study, scenario: Scenario, n: int) -> float:
    """The size of one cell's sample, and of its p by p matrices where the model has them."""
    if not isinstance(study.config, SimulationConfig):
        # A table's shape is not known before it is read; as numbers it is seldom four times its file.
        return 4.0 * sum(path.stat().st_size for path in study.files.values())
    p = scenario.columns["p"]
    rows = 2 * n if study.config.draw == "rows" else 2
    matrices = 8 if study.traits and study.traits.holds_matrices else 0
    return 8.0 * p * (rows + matrices * p)


def check_memory(study: Study) -> None:
    largest = cell_bytes(study, study.scenarios[-1], study.sizes[-1])
    if study.model and largest > MOST_CELL_BYTES:
        raise InputError(
            f"one cell (p = {study.scenarios[-1].columns['p']:,}, n = {study.sizes[-1]:,}) needs "
            f"{largest / 1e9:,.0f} GB of memory; the limit is {MOST_CELL_BYTES / 1e9:.0f} GB. "
            "Lower p or n, or use draw: statistics, whose cost does not grow with n."
        )
