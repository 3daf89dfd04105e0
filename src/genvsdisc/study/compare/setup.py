"""Write the config of the study that ``genvsdisc compare`` runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from genvsdisc.analysis.differences.edges import network_columns
from genvsdisc.analysis.verdict.cautions import confounding
from genvsdisc.analysis.verdict.classes import default_metric, positive_class, why_not_error
from genvsdisc.core.metrics import DEFAULT_MARGIN, deciding_metrics
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import BUNDLED_PREFIX, PATHS, TEST_PATHS, TableOptions
from genvsdisc.study.cache.recipe import file_checksum
from genvsdisc.study.compare import defaults
from genvsdisc.study.compare.final_fits import check_probabilities
from genvsdisc.study.compare.preload import store_table
from genvsdisc.study.config.importing import path_from
from genvsdisc.study.publishing.folder import write_config
from genvsdisc.tables.announcement import announcement
from genvsdisc.tables.design.correction import corrected
from genvsdisc.tables.new_rows import read_test_rows
from genvsdisc.tables.reading import read_table
from genvsdisc.tables.splits import check_train_sizes
from genvsdisc.tables.table import WARNING, Table
from genvsdisc.tables.words import listing

_WRITTEN = (
    "metrics",
    "summary",
    "comparisons",
    "features",
    "signature",
    "heat_map",
    "edges",
    "roc",
    "calibration",
    "model",
)


@dataclass(frozen=True)
class Choices:
    """What the user asked of the study. What is empty or None is chosen from the table's shape."""

    sizes: list[int]
    repeats: int | None
    seed: int
    metric: str | None
    positive: str | None
    margin: float | None
    prevalence: float | None = None
    threshold: float | None = None


def prepare(options: TableOptions, choices: Choices, out: Path, say: Callable[..., None]) -> Path:
    """Read the table, and write the config for it. The table is let go before the workflow starts."""
    _check_choices(choices)
    _protect_inputs(options, out)
    checksums = {role: file_checksum(Path(path)) for role, path in options.files().items() if Path(path).is_file()}
    table = read_table(options)
    if options.test or options.split_column:
        files = dict.fromkeys(TEST_PATHS) | options.test_files() if options.test else {}
        read_test_rows(options.model_copy(update=files), table.template)
    study = _study(table, options, choices, say)
    paths = {name: path for name, path in study["table"].items() if name in PATHS}
    study["table"] |= {
        name: path_from(out, path) for name, path in paths.items() if not path.startswith(BUNDLED_PREFIX)
    }
    config = _write_config(out, {"seed": choices.seed, "studies": {"compare": study}}, say)
    store_table(table, checksums, config)
    return config


def _protect_inputs(options: TableOptions, out: Path) -> None:
    written = {out.resolve() / f"{name}.{ending}" for name in _WRITTEN for ending in ("csv", "parquet")}
    for path in options.all_files().values():
        if Path(path).resolve() in written:
            raise InputError(f"the results would overwrite {path}. Choose another folder with --out.")


def _check_choices(choices: Choices) -> None:
    check_probabilities(prevalence=choices.prevalence, threshold=choices.threshold)
    for flag, value, least in (("--repeats", choices.repeats, 2), ("--seed", choices.seed, 0)):
        if value is not None and value < least:
            raise InputError(f"{flag} is {value}. Choose {least} or more.")
    if choices.metric not in (None, *(metrics := deciding_metrics("table"))):
        raise InputError(
            f"--metric: a table cannot be judged by {choices.metric!r}. {suggest(choices.metric, metrics)}"
        )
    if choices.margin is not None and not 0 < choices.margin < math.inf:
        raise InputError(f"--margin is {choices.margin:g}. Give the smallest gap that matters, above 0, such as 0.02.")


def _study(table: Table, options: TableOptions, choices: Choices, say: Callable[..., None]) -> dict[str, Any]:
    """Say what the table holds, and plan for it."""
    say(*(WARNING + warning for warning in confounding(table)), *announcement(table, options.preparation()))
    sizes = choices.sizes or defaults.train_sizes(table)
    check_train_sizes(table, sizes)
    positive = table.class_names[positive_class(table, choices.positive)]
    if options.network:
        _, seen = corrected(table)
        names = [seen.feature_names[j] for j in network_columns(seen, options.network, options.network_features)]
        say(f"The network's features, chosen by variance without the labels unless you named them: {listing(names)}.")
    estimators, repeats = defaults.estimators(table), choices.repeats or defaults.repeats(table)
    if table.sparse and "LDA" not in estimators:
        say("LDA is left out: it would have to write out the table's zeros. Add it in a study with top_features.")
    say(f"Comparing {', '.join(estimators)} on {repeats} splits, with {', '.join(map(str, sizes))} training rows.")
    if reason := defaults.why_not_quadratic(table):
        say(f"Quadratic rules are left out: {reason}.")
    if choices.metric is None:
        reason = why_not_error(table.class_counts)
        chosen = f"AUC, since {reason}" if reason else "the error, since no class is rare"
        say(f"The verdict goes by {chosen}. Choose another metric with --metric.")
    say(f"The class of interest is {positive!r}. Choose another with --positive.", "")
    return {
        "title": f"{Path(options.path).name}, by {options.label}",
        "output": ".",
        "table": options.model_dump(exclude_defaults=True),
        "train_size": sizes,
        "seeds": repeats,
        "seeds_per_job": defaults.seeds_per_job(table, repeats),
        "metric": choices.metric or default_metric(table),
        "positive": positive,
        "margin": choices.margin or DEFAULT_MARGIN,
        **{name: value for name in ("prevalence", "threshold") if (value := getattr(choices, name)) is not None},
        "reference": True,
        "estimators": estimators,
    }


def _write_config(out: Path, config: dict[str, Any], say: Callable[..., None]) -> Path:
    path = out / "compare.yaml"
    text = "# Written by genvsdisc compare. To adapt it, copy the study into a config.yaml, without `output`.\n"
    text += yaml.safe_dump(config, sort_keys=False, default_flow_style=None)
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_config(path, text, say)
    except OSError as error:
        raise InputError(f"cannot write to {out} ({error.strerror}). Choose another folder with --out.") from None
    return path
