"""Pick one cell of a study from what was typed on the command line."""

from typing import Any

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.plan import Plan, StudyPlan, make_plan
from genvsdisc.study.planning.recipes import Task


def find_cell(
    project: Project, name: str | None, chosen: dict[str, str], seed: int
) -> tuple[Plan, dict[str, Any], list[Task]]:
    """The study's plan, the cell's columns, and the tasks that fit it.

    ``chosen`` gives p, s, n and swept settings as they were typed; one with a single value may be left out.
    """
    if name is None and len(project.studies) > 1:
        raise InputError(f"name the study: {', '.join(project.studies)}.")
    plan = make_plan(project, [name] if name else ())
    (study,) = plan.studies.values()
    cell = _choose(study, chosen)
    tasks = [part.task for part in study.tasks if part.task.kind == "fits"]
    tasks = [task for task in tasks if task.scenario.columns.items() <= cell.items()]
    seeds = max(seed for task in tasks for seed, sizes in task.cells.items() if cell["n"] in sizes)
    if not 0 <= seed <= seeds:
        raise InputError(f"{study.study.name} has the seeds 0 to {seeds}. Choose one with --seed.")
    return plan, cell, [task for task in tasks if cell["n"] in task.cells.get(seed, ())]


def _choose(plan: StudyPlan, chosen: dict[str, str]) -> dict[str, Any]:
    study = plan.study
    points = [scenario.columns | {"n": n} for scenario in study.scenarios for n in scenario.sizes]
    for key in chosen.keys() - points[0].keys():
        raise InputError(f"{study.name} does not sweep {key!r}. {suggest(key, points[0])}")
    # What was typed comes first, since it may leave a derived setting only one value.
    for key in sorted(points[0], key=lambda key: key not in chosen):
        values = [*dict.fromkeys(point[key] for point in points)]
        matching = [value for value in values if key not in chosen or _means(chosen[key], value)]
        if len(matching) != 1:
            flag = f"--{key} VALUE" if key in ("p", "s", "n") else f"--param {key}=VALUE"
            raise InputError(f"{study.name} has {key} = {', '.join(map(str, values))}. Choose one with {flag}.")
        points = [point for point in points if point[key] == matching[0]]
    return points[0]


def _means(typed: str, value: object) -> bool:
    try:
        return float(typed) == value
    except ValueError:
        return typed == str(value) or (isinstance(value, bool) and typed == str(value).lower())
