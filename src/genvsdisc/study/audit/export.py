"""One cell as plain files: its data set, the truth, and each estimator's fitted parameters."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.core.fit import Fit
from genvsdisc.report.table_files import write_table
from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.one_cell import find_cell
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.recipes import Task
from genvsdisc.study.stages.draws import model_of, samples
from genvsdisc.study.stages.fit_record import fit_to_record
from genvsdisc.study.stages.splits import splits, table_of


def export_cell(project: Project, name: str | None, chosen: dict[str, str], seed: int, out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name another folder with --out.")
    plan, cell, fits = find_cell(project, name, chosen, seed)
    (study,) = plan.studies.values()
    if not study.up_to_date:
        raise InputError(
            f"the published files of {study.study.name} are not those of this config, so the cell might not match "
            "them. Run the study first; if it ran with --config, give the same here."
        )
    reader = CellReader(plan.store)
    data, truth = (_simulated if study.study.simulated else _table)(fits[0], cell["n"], seed, reader)
    fitted = {task.estimator.label: reader.record(task.recipe, cell["n"], seed) for task in fits if task.estimator}
    out.mkdir(parents=True, exist_ok=True)
    write_table(data, out, "data")
    for file, content in {"cell": cell | {"seed": seed}, "truth": truth, "fits": fitted}.items():
        if content:
            (out / f"{file}.json").write_text(json.dumps(_plain(content), ensure_ascii=False), encoding="utf-8")


def _simulated(task: Task, n: int, seed: int, reader: CellReader) -> tuple[pd.DataFrame, dict[str, Any]]:
    ((_, sample),) = samples(task.recipe, seed, [n], reader)
    leading = pd.DataFrame({"label": sample.y} | ({} if sample.weights is None else {"weight": sample.weights}))
    data = leading.join(pd.DataFrame(sample.X, columns=[f"x{j + 1}" for j in range(sample.p)]))
    model = model_of(task.recipe.upstream["data"], seed)
    parameters = {key: getattr(model, key, None) for key in ("prior", "means", "covariances", "precisions", "natural")}
    truth = fit_to_record(Fit(model.bayes_rule, model.difference)) | parameters
    return data, {key: value for key, value in truth.items() if value is not None}


def _table(task: Task, n: int, seed: int, reader: CellReader) -> tuple[pd.DataFrame, dict[str, Any]]:
    table = table_of(task.recipe.upstream["data"], reader)
    ((_, train, _),) = splits(task.recipe.upstream["data"], seed, [n], reader)
    features = pd.DataFrame(table.X)
    for index, levels in table.levels.items():
        features[index] = features[index].map(dict(enumerate(levels)))
    features.columns = table.feature_names
    leading = {"label": np.array(table.class_names)[table.y], "split": "test"}
    data = pd.DataFrame(leading).join(features, rsuffix=" (feature)")
    data.loc[train, "split"] = "train"
    return data, {}


def _plain(value: Any) -> Any:
    """As strict JSON, where a number that is not finite is null."""
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, float | tuple | np.ndarray):
        return np.where(np.isfinite(value), np.asarray(value, object), np.asarray(None)).tolist()
    return value
