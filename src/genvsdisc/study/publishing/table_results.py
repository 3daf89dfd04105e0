"""What a table study publishes besides its metrics: the verdict, the curves of held-out rows, and what differs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.comparisons import USABLE
from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults, TableColumns
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.analysis.verdict.calibration import HeldOut, calibrated_means, row_noise
from genvsdisc.analysis.verdict.cautions import cautions_of_test_set, confounding
from genvsdisc.analysis.verdict.classes import positive_class
from genvsdisc.analysis.verdict.recommendation import FinalModels, diagnostic_curves, final_models, operating_point
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.analysis.verdict.sentences import sentence
from genvsdisc.core.arrays import Floats
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.cache.records import CellReader
from genvsdisc.study.compare.final_fits import (
    FILE,
    FinalFit,
    FinalModel,
    describe_models,
    pack,
    why_not_stored,
)
from genvsdisc.study.compare.formula import model_table
from genvsdisc.study.compare.plain_data import rebuild
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.publishing.gather import Sources
from genvsdisc.study.stages.splits import splits
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.new_rows import CARRIED
from genvsdisc.tables.table import Table, description


def with_table(
    results: StudyResults, table: Table, sources: Sources, reader: CellReader, config: TableConfig
) -> StudyResults:
    """Add the verdict and all that goes with it. ``config`` is the study's, as it is for this table."""
    whole, table = table, replace(table, unlabelled=None)
    fits = _StoredFits(sources, reader, config.train_size, config.seeds, len(table.y))
    labels, sizes = [info.label for info in results.estimators], config.train_size
    results = replace(
        results,
        estimators=[on_table(info, table) for info in results.estimators],
        row_noise=row_noise(table, sizes, (fits.held_out(label, sizes) for label in labels)),
    )
    if results.family:
        means = [
            {"n": n, "estimator": label} | calibrated_means(own, table.y)
            for label, n in product(labels, sizes)
            if (own := list(fits.held_out(label, [n])))
        ]
        results = replace(results, calibrated=pd.DataFrame(means) if means else None)
    positive = positive_class(table, config.positive)
    point = operating_point(table, positive, results.metric, config.prevalence, config.threshold)
    models = final_models(
        table,
        point,
        {label: fits.held_out(label, sizes[-1:]) for label in labels},
        {label: fits.moments(label, record) for label, record in fits.finals.items() if record["status"] in USABLE},
        {label: why_not_stored(record) for label, record in fits.finals.items()},
    )
    edges = [record for task in sources if task.kind == "edges" for record in reader.records(task.recipe, 0, 0)]
    selecting = [info.label for info in results.estimators if info.traits and info.traits.sparse]
    coefficients = {label: fits.differences(label, sizes[-1]) for label in labels}
    differences = what_differs(table, coefficients, edges, selecting, positive)
    tests = [Table.from_record(reader.record(task.recipe, 0, 0)) for task in sources if task.kind == "test"]
    found = verdict(results, whole, models, fits.trees)
    found["differences"], found["networks_differ"] = differences.notes, differences.networks_differ
    found["warnings"] = [*confounding(table), *found["warnings"], *differences.warnings]
    if {"corrupt_flip", "corrupt_outliers"} & results.params.keys():
        found["warnings"].insert(
            0, "The study corrupts the training rows, the final models' too. Do not predict with those."
        )
    correction, seen = corrected(table)
    reading = {name: value for name in CARRIED if (value := getattr(config.table, name)) is not None}
    about = describe_models(table, seen, reading, found, models)
    for test in tests:
        _score_test_set(found, table, test, models, fits.finals)
        far = about.extent.warnings(correction.apply(test.X, test.covariates), test.row_names or [])
        found["warnings"] += [f"Test rows: {warning}" for warning in far]
    files = {FILE: pack(about, fits.finals), **differences.files}
    held_out = {label: own.held_out for label, own in models.candidates.items()}
    tables = differences.tables | diagnostic_curves(table, positive, held_out)
    if found["recommended"]:
        label = found["recommended"]["estimator"]
        tables["model"] = model_table(FinalModel(label, about, FinalFit(*rebuild(fits.finals[label])), point))
    missing, categorical = 0 if table.sparse else int(np.isnan(table.X).sum()), len(table.levels)
    columns = TableColumns(
        table.X.shape[1] - categorical, categorical, missing, table.moderated, table.design.subjects, table.copies_only
    )
    read = description(table, dict(config.table))
    return replace(results, tables=tables, verdict=found, reading=read, files=files, columns=columns)


def _score_test_set(
    found: Verdict, table: Table, test: Table, models: FinalModels, finals: dict[str, dict[str, Any]]
) -> None:
    scored = [label for label, record in finals.items() if "decision" in record and label in models.candidates]
    found["test"] = {label: models.test_scores(label, finals[label]["decision"], test) for label in scored}
    found["warnings"] += cautions_of_test_set(table, test)
    found["warnings"] += [
        f"{label} has no test score. {models.why_not[label]}" for label in finals if label not in scored
    ]
    found["sentence"] = sentence(found)


def on_table(info: EstimatorInfo, table: Table) -> EstimatorInfo:
    """Fill in a built-in method's rule, and the family that it gave to this table's columns."""
    if (traits := info.traits) is None:
        return info
    family = traits.family
    if METHODS[info.method].mixed and table.levels:
        family = f"{family} and categorical" if len(table.levels) < len(table.feature_names) else "categorical"
    return replace(info, rule=traits.rule, family=family)


class _StoredFits:
    """A reader of each estimator's fits. It goes seed by seed, which is the order in which they are stored."""

    def __init__(self, sources: Sources, reader: CellReader, sizes: list[int], seeds: int, rows: int) -> None:
        self.reader, self.seeds = reader, range(seeds)
        self.recipes = {task.label: task.recipe for task in sources if task.kind == "fits"}
        self.finals = {task.label: reader.record(task.recipe, 0, 0) for task in sources if task.kind == "final"}
        references = (task for task in sources if task.kind == "reference")
        self.trees = [reader.record(task.recipe, sizes[-1], seed) for task in references for seed in task.cells]
        # Fits that were adopted from an earlier release lack their scores' moments. Then none is standardised.
        self.standardised = {
            label: all("spread" in own for own in (*self._records(label, sizes[-1]), final) if own["status"] in USABLE)
            for label, final in self.finals.items()
        }
        (data,) = (task.recipe for task in sources if task.kind == "data")
        self.tested = {
            (n, seed): np.bincount(test, minlength=rows).astype(bool)
            for seed in self.seeds
            for n, _, test in splits(data, seed, sizes, reader)
        }

    def _records(self, label: str, n: int) -> Iterator[dict[str, Any]]:
        return (self.reader.record(self.recipes[label], n, seed) for seed in self.seeds)

    def moments(self, label: str, record: dict[str, Any]) -> tuple[Floats, float]:
        return (
            (record["centre"], record["spread"])
            if self.standardised[label] and "spread" in record
            else (np.zeros(1), 1.0)
        )

    def held_out(self, label: str, sizes: Sequence[int]) -> Iterator[HeldOut]:
        for seed in self.seeds:
            for n in sizes:
                if "decision" in (record := self.reader.record(self.recipes[label], n, seed)):
                    rows = np.flatnonzero(self.tested[n, seed])
                    on_training = *self.moments(label, record), record.get("training_auc", np.nan)
                    yield HeldOut(n, rows, record["decision"], bool(record["calibrated"]), *on_training)

    def differences(self, label: str, n: int) -> Iterator[Floats]:
        return (
            own["difference"] for own in self._records(label, n) if "difference" in own and own["status"] != "separated"
        )
