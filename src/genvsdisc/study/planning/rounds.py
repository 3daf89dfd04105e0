"""Seeds in rounds, for ``seeds: {min, max, until}``.

Each round follows from the stored metrics of the rounds before it, and from nothing else. So the rounds are worked out
afresh from the store by every plan, and neither the cores nor any further cached seeds can change them.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from genvsdisc.analysis import curves
from genvsdisc.analysis.comparisons import imprecise, look_alpha, unsettled
from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.study.cache.records import RecordReader
from genvsdisc.study.cache.store import Cells, Coverage
from genvsdisc.study.config.project import Scenario, Study
from genvsdisc.study.config.schema import SeedsConfig
from genvsdisc.study.planning.tasks import Task


def rounds_of(
    study: Study, seeds: SeedsConfig, tasks: list[Task], cover: Callable[[Task, Cells], Coverage]
) -> tuple[list[dict[Task, Cells]], bool]:
    """Return the cells of each round that is known, and whether those are all the rounds."""
    labels = [estimator.label for estimator in study.estimators]
    shapes = {scenario: (len(labels), len(scenario.sizes)) for scenario in study.scenarios}
    going = {scenario: np.ones(shape, bool) for scenario, shape in shapes.items()}
    values = {scenario: np.full((*shape, seeds.max), np.nan) for scenario, shape in shapes.items()}
    alpha = look_alpha(max(comb(len(labels), 2), 1) * sum(sizes for _, sizes in shapes.values()), len(seeds.looks))
    rounds = []
    for first, look in zip([0, *seeds.looks], seeds.looks, strict=False):
        rounds.append({task: cells for task in tasks if (cells := _share(task, going, labels, range(first, look)))})
        if look == seeds.max:
            break
        for task, cells in rounds[-1].items():
            if task.estimator and _measures(task, study):
                if (coverage := cover(task, cells)).missing:
                    return rounds, False
                _read(coverage, study.metric, task.scenario, values[task.scenario][labels.index(task.label)])
        for scenario in (scenario for scenario in study.scenarios if going[scenario].any()):
            seen = {study.metric: values[scenario][..., :look]}
            points = curves.Scenario(0, {}, labels, np.array(scenario.sizes), seen, definitions=study.definitions)
            if seeds.until == "settled":
                going[scenario] = unsettled(points, study.metric, going[scenario], alpha, study.config.margin)
            else:
                going[scenario] = imprecise(points, study.metric, going[scenario], seeds.until.se)
        if not any(still.any() for still in going.values()):
            break
    return rounds, True


def _share(task: Task, going: dict[Scenario, Bools], labels: list[str], seeds: range) -> Cells:
    still = going[task.scenario]
    wanted = still[labels.index(task.label)] if task.estimator else still.any(axis=0)
    sizes = task.cells[0] & {n for n, keep in zip(task.scenario.sizes, np.ravel(wanted), strict=True) if keep}
    return {seed: sizes for seed in seeds if seed in task.cells} if sizes else {}


def _measures(task: Task, study: Study) -> bool:
    metric = study.definitions[study.metric]
    if metric not in study.metrics:
        return task.kind == "metrics"
    return task.kind == "added" and task.recipe.settings.get("path") == metric.path


def _read(coverage: Coverage, metric: str, scenario: Scenario, values: Floats) -> None:
    """Into ``values``, (sizes, seeds)."""
    for file, cells in coverage.found.items():
        reader = RecordReader(file)
        if metric in reader.scalar_names:
            rows = reader.rows_of(cells)
            found = reader.column(metric)[rows]
            places = np.searchsorted(scenario.sizes, reader.n[rows]), reader.seed[rows]
            values[places] = np.where(np.isfinite(found), found, np.nan)
