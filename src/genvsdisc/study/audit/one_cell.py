"""Pick one cell of a study from what was typed on the command line."""

from typing import Any

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.plan import Plan, StudyPlan, make_plan
from genvsdisc.study.planning.tasks import Task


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
    cell = _choose(study, chosen, seed)
    tasks = (part.task for part in study.tasks if part.task.kind == "fits")
    return plan, cell, [task for task in tasks if task.scenario.columns.items() <= cell.items()]


def _choose(plan: StudyPlan, chosen: dict[str, str], seed: int) -> dict[str, Any]:
    study = plan.study
    if not 0 <= seed < study.config.seeds:
        raise InputError(f"{study.name} has the seeds 0 to {study.config.seeds - 1}. Choose one with --seed.")
    options = {key: [*dict.fromkeys(s.columns[key] for s in study.scenarios)] for key in study.scenarios[0].columns}
    options["n"] = study.sizes
    for key in chosen.keys() - options.keys():
        raise InputError(f"{study.name} does not sweep {key!r}. {suggest(key, options)}")
    cell = {}
    for key, values in options.items():
        matching = [value for value in values if key not in chosen or _means(chosen[key], value)]
        if len(matching) != 1:
            flag = f"--{key} VALUE" if key in ("p", "s", "n") else f"--param {key}=VALUE"
            raise InputError(f"{study.name} has {key} = {', '.join(map(str, values))}. Choose one with {flag}.")
        cell[key] = matching[0]
    return cell


def _means(typed: str, value: object) -> bool:
    try:
        return float(typed) == value
    except ValueError:
        return typed == str(value) or (isinstance(value, bool) and typed == str(value).lower())
