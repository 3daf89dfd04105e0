"""What an archive holds of a table study whose table may not be shared: summaries over many rows, and nothing else.

The files, columns and keys are listed, so that one which is added later stays out until someone has judged it.
Pages and warnings name rows and quote cells. Means, coefficients and final fits can give a row's values away.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from genvsdisc.report.table_files import write_file
from genvsdisc.study.publishing.folder import checksums
from genvsdisc.study.stages.fitting import DETAIL

_WHOLE = {"summary", "comparisons", "findings", "ratios", "edges", "across_tables", "table_means"}
_FIGURES = (
    "error",
    "balanced_error",
    "auc",
    "log_loss",
    "brier",
    "paired_",
    "other_metrics",
    "plot_",
    "network",
    "across_tables",
)
_FEATURES = (
    "feature",
    "estimator",
    "selection_frequency",
    "rank",
    "higher_in",
    "lower_in",
    "kind",
    "p_value",
    "q_value",
)
_KEYS = {
    "verdict.json": {
        *("winner", "sentence", "metric", "better", "margin", "equivalent", "best", "pairs", "leads", "reasons"),
        *("rows_to_settle", "estimators", "threshold", "differences", "networks_differ", "samples", "features"),
        *("classes", "train_size", "level", "majority_error", "deciding", "beats_guessing", "crossing"),
        *("test", "recommended", "reference", "splits", "forecast", "levelled_off", "unlabelled", "rows_to_target"),
    },
    "headline.json": {"title", "design", "question", "answer", "findings", "not_ok", "claims", "kind", "made_with"},
}


def copy_summaries(folder: Path, names: Iterable[str], target: Path) -> None:
    """Copy what may be shared of these published files, with a provenance.json that lists the copies."""
    for name in names:
        source, copy, file = folder / name, target / name, PurePath(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.stem.startswith(_FIGURES) if file.parent.name == "figures" else file.stem in _WHOLE:
            shutil.copyfile(source, copy)
        elif file.name in _KEYS:
            content = json.loads(source.read_bytes())
            _write_json({key: value for key, value in content.items() if key in _KEYS[file.name]}, copy)
        elif file.stem in ("metrics", "features") and file.suffix in (".csv", ".parquet"):
            table = pd.read_parquet(source.with_suffix(".parquet"))
            # A method's message and details are whatever it chose to say of its rows.
            scores = [column for column in table if column != "message" and not column.startswith(DETAIL)]
            write_file(table.filter(scores if file.stem == "metrics" else _FEATURES), copy)
    record = json.loads((folder / "provenance.json").read_bytes())
    _write_json(record | {"published": checksums(target)}, target / "provenance.json")


def _write_json(content: Any, path: Path) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
