"""Single cells and coefficients, picked as a user types them and written as plain files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sparse_rows import dense
from genvsdisc.report.table_files import write_table
from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.cache.records import CellReader
from genvsdisc.study.cache.store import Store
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.plan import Plan, StudyPlan, make_plan
from genvsdisc.study.planning.tasks import Task
from genvsdisc.study.stages.draws import model_of, samples
from genvsdisc.study.stages.fitting import fit_to_record
from genvsdisc.study.stages.splits import splits, table_of

_PARAMETERS = ("prior", "means", "covariances", "precisions", "natural")


def find_cell(
    project: Project, name: str | None, chosen: dict[str, str], spelling: str = ""
) -> tuple[Plan, dict[str, Any], list[Task]]:
    """Plan a study, and return the plan with what ``choose_cell`` does."""
    if name is None and len(project.studies) > 1:
        raise InputError(f"name the study: {', '.join(project.studies)}.")
    plan = make_plan(project, [name] if name else ())
    (study,) = plan.studies.values()
    return plan, *choose_cell(study, chosen, spelling)


def choose_cell(plan: StudyPlan, chosen: dict[str, str], spelling: str = "") -> tuple[dict[str, Any], list[Task]]:
    """Return a cell's columns, and the tasks that fit it.

    ``chosen`` gives p, s, n, the seed and swept settings as they were typed. One with a single value may be left out,
    and the seed is 0 by default. ``spelling`` shows in a message how to give one, if not by a flag.
    """
    study, seed = plan.study, chosen.get("seed", "0")
    points = [scenario.columns | {"n": n} for scenario in study.scenarios for n in scenario.sizes]
    require(sorted(chosen.keys() - {"seed"}), points[0], f"{study.name} does not sweep")

    def refusal(key: str, values: str) -> InputError:
        flag = f"--{key} VALUE" if key in ("p", "s", "n", "seed") else f"--param {key}=VALUE"
        return InputError(f"{study.name} has {key} = {values}. Choose one with {spelling.format(key) or flag}.")

    # What was typed comes first, since it may leave a derived setting only one value.
    for key in sorted(points[0], key=lambda key: key not in chosen):
        values = [*dict.fromkeys(point[key] for point in points)]
        matching = [value for value in values if key not in chosen or _means(chosen[key], value)]
        if len(matching) != 1:
            raise refusal(key, ", ".join(map(str, values)))
        points = [point for point in points if point[key] == matching[0]]
    cell = points[0]
    tasks = [x.task for x in plan.tasks if x.task.kind == "fits" and x.task.scenario.columns.items() <= cell.items()]
    last = max(own for task in tasks for own, sizes in task.cells.items() if cell["n"] in sizes)
    if not seed.isdecimal() or int(seed) > last:
        raise refusal("seed", f"0 to {last}")
    return cell | {"seed": int(seed)}, [task for task in tasks if cell["n"] in task.cells.get(int(seed), ())]


def _means(typed: str, value: object) -> bool:
    try:
        return float(typed) == value
    except ValueError:
        return typed == str(value) or (isinstance(value, bool) and typed == str(value).lower())


def export_cell(project: Project, name: str | None, chosen: dict[str, str], out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name another folder with --out.")
    plan, cell, fits = find_cell(project, name, chosen)
    (study,) = plan.studies.values()
    if not study.up_to_date:
        raise InputError(
            f"the published files of {study.study.name} are not those of this config, so the cell might not match "
            "them. Run the study first; if it ran with --config, give the same here."
        )
    reader, n, seed = CellReader(plan.store), cell["n"], cell["seed"]
    fitted = {task.label: reader.record(task.recipe, n, seed) for task in fits}
    contents = {"cell": cell, "fits": fitted}
    if study.study.simulated:
        model = model_of(fits[0].recipe.upstream["data"], seed)
        truth = fit_to_record(Fit(model.bayes_rule, model.difference)) | {
            k: getattr(model, k, None) for k in _PARAMETERS
        }
        contents["truth"] = {key: value for key, value in truth.items() if value is not None}
    out.mkdir(parents=True, exist_ok=True)
    write_table(sample_frame(fits[0], n, seed, reader), out, "data")
    for file, content in contents.items():
        (out / f"{file}.json").write_text(json.dumps(_plain(content), ensure_ascii=False), encoding="utf-8")


def sample_frame(task: Task, n: int, seed: int, reader: CellReader) -> pd.DataFrame:
    """Return a simulation's sample, or a table as it was read with a column that gives the split."""
    data = task.recipe.upstream["data"]
    if "table" not in data.upstream:
        ((_, sample),) = samples(task.recipe, seed, [n], reader)
        leading = pd.DataFrame({"label": sample.y} | ({} if sample.weights is None else {"weight": sample.weights}))
        return leading.join(pd.DataFrame(sample.X, columns=[f"x{j + 1}" for j in range(sample.p)]))
    table, ((_, train, test),) = table_of(data, reader), splits(data, seed, [n], reader)
    features = pd.DataFrame(dense(table.X, "an export"))
    for index, levels in table.levels.items():
        features[index] = features[index].map(dict(enumerate(levels)))
    features.columns = table.feature_names
    split = np.select([np.isin(features.index, rows) for rows in (train, test)], ["train", "test"], "unlabelled")
    return pd.DataFrame({"label": np.array(table.class_names)[table.y], "split": split}).join(
        features, rsuffix=" (feature)"
    )


def write_coefficients(fits: list[Task], store: Store, out: Path) -> None:
    """Write every entry of each fit's ``difference``, one seed at a time, so that memory does not grow with the study.

    A term is a feature, or ``a*b`` for an entry of a network. Beyond two classes, there is a row for each ``class``.
    """
    reader = CellReader(store)
    # A swept setting may mix types, which a column of Parquet cannot.
    settings = pd.DataFrame([task.scenario.columns for task in fits]).convert_dtypes()
    settings = settings.astype(dict.fromkeys(settings.select_dtypes(object), "string"))
    texts = [(name, pa.string()) for name in ("estimator", "class", "term")]
    own = pa.schema([("n", pa.int64()), ("seed", pa.int64()), *texts, ("coefficient", pa.float64())])
    cells = pa.Table.from_pandas(settings, preserve_index=False)
    with ParquetWriter(out, pa.schema([*cells.schema, *own])) as writer:
        for place, task in enumerate(fits):
            data = task.recipe.upstream["data"]
            table = table_of(data, reader) if "table" in data.upstream else None
            names = table.feature_names if table else [f"x{j + 1}" for j in range(data.settings["p"])]
            classes = table.class_names if table else list(map(str, range(len(model_of(data, 0).class_shares))))
            for seed, sizes in task.cells.items():
                parts = [
                    _terms(record["difference"], names, classes).assign(n=n, seed=seed, estimator=task.label)
                    for n in sorted(sizes)
                    if "difference" in (record := reader.record(task.recipe, n, seed))
                ]
                if parts:
                    rows = pa.Table.from_pandas(pd.concat(parts), own, preserve_index=False)
                    writer.write_table(
                        pa.table([*cells.take([place] * len(rows)).columns, *rows.columns], schema=writer.schema)
                    )


def _terms(difference: Floats, names: list[str], classes: list[str]) -> pd.DataFrame:
    """Between two classes, the difference is the second's less the first's."""
    rows = difference[None] if len(classes) == 2 else difference
    terms = np.array(names, object)
    if rows.ndim == 3:
        first, second = np.triu_indices(len(names))
        rows, terms = rows[:, first, second], terms[first] + "*" + terms[second]
    owners = np.repeat(classes[-len(rows) :], len(terms))
    return pd.DataFrame({"class": owners, "term": np.tile(terms, len(rows)), "coefficient": rows.ravel()})


def _plain(value: Any) -> Any:
    """Return the value as strict JSON, where a number that is not finite is null."""
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, float | tuple | np.ndarray):
        return np.where(np.isfinite(value), np.asarray(value, object), np.asarray(None)).tolist()
    return value
