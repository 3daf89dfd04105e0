"""What a config leaves to its table: sizes that are shares, sizes that the table cannot give, and the estimators."""

import json
from pathlib import Path
from typing import Any

from genvsdisc.core.lazy import load
from genvsdisc.core.scratch import remembered
from genvsdisc.core.source_code import closure
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import file_checksum, library_versions
from genvsdisc.study.config.schema import EstimatorConfig, TableConfig
from genvsdisc.tables.options import TEST_PATHS, TableOptions, public_packages

_DEFAULTS = "genvsdisc.study.compare.defaults"


def table_facts(options: TableOptions, files: dict[str, Path]) -> dict[str, Any]:
    """Return ``defaults.facts``. Reading a table is slow, so they are remembered under all that decides them."""
    own = {role: path for role, path in files.items() if role in TEST_PATHS}
    code = closure([_DEFAULTS])
    libraries = library_versions([*code.packages, *public_packages(options.path)])
    key = [options.reading(), {role: file_checksum(path) for role, path in own.items()}, code.fingerprints, libraries]
    located = options.model_copy(update={role: str(path) for role, path in own.items()})
    text = json.dumps(key, sort_keys=True, default=str)
    return dict(remembered("tables", text.encode(), lambda: load(f"{_DEFAULTS}.facts")(located)))


def completed(
    config: TableConfig, files: dict[str, Path], unlabelled: int, skip: bool
) -> tuple[TableConfig, dict[float, int], int]:
    """Return the config in rows and with estimators, the rows of each size, and the table's values if it was read.

    With ``skip``, a size that the table cannot give is left out.
    """
    if not skip and min(config.train_size) >= 1 and config.estimators:
        return config, {size: size for size in config.train_size}, 0
    facts = table_facts(config.table, files)
    rows = {size: int(size) if size >= 1 else round(size * facts["rows"]) for size in config.train_size}
    fewest, most = facts["fewest"], facts["most"] - unlabelled
    if not (kept := {size: n for size, n in rows.items() if not skip or fewest <= n <= most}):
        raise InputError(
            f"this table can give none of the training sizes. Give it a `train_size` from {fewest} to {most}."
        )
    estimators = config.estimators or {label: EstimatorConfig(**own) for label, own in facts["estimators"].items()}
    update = {"train_size": sorted(set(kept.values())), "estimators": estimators}
    return config.model_copy(update=update), kept, facts["values"]
