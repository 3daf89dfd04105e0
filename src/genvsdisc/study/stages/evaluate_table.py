"""The errors of a table's fits, on the rows that each left out."""

from typing import TYPE_CHECKING

import numpy as np

from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.evaluation.own_metric import own_value
from genvsdisc.study.stages.fit_record import fit_from_record
from genvsdisc.study.stages.outcome import outcome
from genvsdisc.study.stages.splits import splits, table_of

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def measure(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    fits = recipe.upstream["fits"]
    data = fits.upstream["data"]
    for n, train, test in splits(data, seed, sizes, reader):
        record = reader.record(fits, n, seed)
        row = outcome(record) | {"train_rows": len(train), "test_rows": len(test)}
        if "decision" in record:
            row |= held_out_metrics(record["decision"], table_of(data, reader).y[test], bool(record["calibrated"]))
        if "difference" in record:
            row["selected"] = int(np.atleast_2d(record["difference"]).any(axis=0).sum())
        yield n, [row]


def measure_own(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    """A user's metric sees the held-out rows as they were read."""
    fits = recipe.upstream["fits"]
    data = fits.upstream["data"]
    whole = table_of(data, reader).sample()
    for n, _, test in splits(data, seed, sizes, reader):
        record = reader.record(fits, n, seed)
        fit, where = fit_from_record(record), f"{n} training rows and seed {seed}"
        yield n, [own_value(recipe.settings["path"], fit, record.get("decision"), whole.subset(test), None, where)]
