"""Write the config of the study that ``genvsdisc compare`` runs."""

from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from genvsdisc.analysis.differences.edges import network_columns
from genvsdisc.analysis.verdict.cautions import confounding
from genvsdisc.analysis.verdict.classes import default_metric, positive_class, why_not_error
from genvsdisc.core.metrics import deciding_metrics
from genvsdisc.settings.errors import InputError, require
from genvsdisc.study.cache.key import file_checksum
from genvsdisc.study.cache.records import RecordWriter
from genvsdisc.study.cache.store import Store, machine
from genvsdisc.study.compare import defaults
from genvsdisc.study.config.checks import check_target
from genvsdisc.study.config.document import MisplacedError, validate
from genvsdisc.study.config.importing import path_from
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.schema import Choices
from genvsdisc.study.planning.tasks import ONE_CELL, Planner
from genvsdisc.study.publishing.folder import write_config
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.new_rows import read_test_rows, read_whole_table
from genvsdisc.tables.options import PATHS, PUBLIC, TEST_PATHS, TableOptions
from genvsdisc.tables.preparation import check_train_sizes
from genvsdisc.tables.table import WARNING, Table, announcement
from genvsdisc.tables.words import listing

_TABLES = {"metrics", "summary", "comparisons", "features", "signature", "edges", "roc", "calibration", "model"}
_HEADING = "Written by genvsdisc compare. To adapt it, copy the study into a config.yaml, without `output`."


def prepare(flags: Mapping[str, Any], out: Path, say: Callable[..., None]) -> Path:
    """Check the flags of ``compare``, read the table, and return the config that was written for it in ``out``."""
    given = {name: value for name, value in flags.items() if value is not None}
    chosen = {name: given.pop(name) for name in Choices.model_fields if name in given}
    try:
        choices, options = validate(Choices, chosen), validate(TableOptions, given)
    except MisplacedError as error:
        flag = f"--{str(error.place[0]).replace('_', '-')}: " if error.place else ""
        raise InputError(f"{flag}{error}") from None
    if choices.metric is not None:
        require([choices.metric], deciding_metrics("table"), "--metric: a table cannot be judged by")
    for path in (Path(path).resolve() for path in options.all_files().values()):
        if path.parent == out.resolve() and path.stem in _TABLES and path.suffix in (".csv", ".parquet"):
            raise InputError(f"the results would overwrite {path}. Choose another folder with --out.")
    checksums = {role: file_checksum(Path(path)) for role, path in options.files().items() if Path(path).is_file()}
    table = read_whole_table(options)
    if options.test or options.split_column:
        files = dict.fromkeys(TEST_PATHS) | options.test_files() if options.test else {}
        read_test_rows(options.model_copy(update=files), table.template)
    study = _study(table, options, choices, say)
    paths = {name: path for name, path in study["table"].items() if name in PATHS}
    study["table"] |= {name: path_from(out, path) for name, path in paths.items() if not path.startswith(PUBLIC)}
    config = out / "compare.yaml"
    write_config(config, _HEADING, {"seed": choices.seed, "studies": {"compare": study}}, say)
    store_table(table, checksums, config)
    return config


def _study(table: Table, options: TableOptions, choices: Choices, say: Callable[..., None]) -> dict[str, Any]:
    """Say what the table holds, and plan for it."""
    say(*(WARNING + warning for warning in confounding(table)), *announcement(table, options.preparation()))
    sizes = sorted(set(choices.train_size)) or defaults.train_sizes(table)
    check_train_sizes(table, sizes)
    check_target(choices.target, choices.metric or default_metric(table))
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
        "metric": choices.metric or default_metric(table),
        "positive": positive,
        **choices.model_dump(include={"margin", "prevalence", "threshold", "target"}, exclude_none=True),
        "reference": True,
        "estimators": estimators,
    }


def store_table(table: Table, checksums: dict[str, str], config: Path) -> None:
    """``config`` has the table's study alone, and runs in its own folder. ``checksums`` are from before the read."""
    with chdir(config.parent):
        project = load_project([config])
        (study,) = project.studies.values()
        store, recipe = Store(project.store), Planner(project.seed).tasks(study)[0].recipe
        if recipe.inputs == checksums and store.cover(recipe, ONE_CELL).missing:
            writer = RecordWriter()
            writer.add(0, 0, [table.to_record()])
            store.write(recipe, writer.cells, writer.members(), machine())
