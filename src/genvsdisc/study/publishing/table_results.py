"""What a table study publishes besides its metrics: the verdict, the curves of held-out rows, and what differs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genvsdisc.analysis.differences.graphml import graphml
from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.analysis.results import EstimatorInfo, StudyResults
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.analysis.verdict.classes import positive_class
from genvsdisc.analysis.verdict.confounding import confounding
from genvsdisc.analysis.verdict.diagnostics import diagnose
from genvsdisc.analysis.verdict.kept_apart import cautions_apart, scores_apart
from genvsdisc.analysis.verdict.predictions import HeldOut, row_noise
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.core.arrays import Floats
from genvsdisc.methods.registry import METHODS, Traits
from genvsdisc.study.cache.reading import CellReader
from genvsdisc.study.compare.final_fits import CARRIED, FILE, About, pack, why_not_stored
from genvsdisc.study.publishing.gather import Source
from genvsdisc.study.stages.splits import splits
from genvsdisc.tables.announcement import description
from genvsdisc.tables.design.correction import corrected
from genvsdisc.tables.extent import extent_of
from genvsdisc.tables.table import Table


def with_table(
    results: StudyResults, table: Table, sources: list[Source], reader: CellReader, config: dict[str, Any]
) -> StudyResults:
    """``config`` is the study's, with its ranges written out."""
    fits = _StoredFits(sources, reader, config["train_size"], config["seeds"], len(table.y))
    labels, sizes = [info.label for info in results.estimators], config["train_size"]
    traits = {info.label: own for info in results.estimators if (own := _traits(info, table))}
    noise = row_noise(table, sizes, (fits.held_out(label, sizes) for label in labels))
    positive = positive_class(table, config["positive"])
    diagnostics = diagnose(table, positive, {label: fits.held_out(label, sizes[-1:]) for label in labels})
    edges = [record for source in sources if source.kind == "edges" for record in reader.records(source.recipe, 0, 0)]
    selecting = [label for label, own in traits.items() if own.sparse]
    differences = what_differs(table, {label: fits.differences(label, sizes[-1]) for label in labels}, edges, selecting)
    found = verdict(
        results.metrics,
        {info.label: info.approach for info in results.estimators},
        table,
        metric=results.metric,
        definitions=results.definitions,
        margin=config["margin"],
        traits=traits,
        row_noise=noise,
        diagnostics=diagnostics,
    )
    found["differences"], found["networks_differ"] = differences.notes, differences.networks_differ
    found["warnings"] = [*confounding(table), *found["warnings"], *differences.warnings]
    files = {FILE: _use_final_fits(found, table, sources, reader, config["table"])}
    if edges:
        files["network.graphml"] = graphml(differences.tables["edges"], table.class_names)
    return replace(
        results,
        estimators=[
            replace(info, rule=own.rule, family=own.family) if (own := traits.get(info.label)) else info
            for info in results.estimators
        ],
        tables=differences.tables | {"roc": diagnostics.roc, "calibration": diagnostics.calibration},
        verdict=found,
        reading=description(table, config["table"]),
        row_noise=noise,
        files=files,
    )


def _use_final_fits(
    found: Verdict, table: Table, sources: list[Source], reader: CellReader, options: dict[str, Any]
) -> bytes:
    """Add what the fits to all rows come to, and give the file that holds them."""
    records = {str(s.estimator): reader.record(s.recipe, 0, 0) for s in sources if s.kind == "final"}
    found["final_fits"] = {label: why_not_stored(record) for label, record in records.items()}
    for source in (source for source in sources if source.kind == "test"):
        test, threshold = Table.from_record(reader.record(source.recipe, 0, 0)), found["threshold"]
        assert threshold is not None
        positive = table.class_names.index(threshold["positive"])
        found["test"] = scored = {
            label: scores_apart(
                test, record["decision"], bool(record["calibrated"]), positive, threshold["probability"]
            )
            for label, record in records.items()
            if "decision" in record
        }
        found["warnings"] += cautions_apart(table, test)
        found["warnings"] += [
            f"{label} has no test score. {found['final_fits'][label]}" for label in records if label not in scored
        ]
    correction, seen = corrected(table)
    extent = extent_of(seen)
    if found["test"] is not None:
        far = extent.warnings(correction.apply(test.X, test.covariates), test.row_names or [])
        found["warnings"] += [f"Test rows: {warning}" for warning in far]
    reading = {name: options[name] for name in CARRIED if options.get(name) is not None}
    informed = any(found.get("beats_guessing", {"generative": True}).values())
    return pack(About(table.template, extent, reading, found["best"], informed, found["final_fits"]), records)


def _traits(info: EstimatorInfo, table: Table) -> Traits | None:
    """A built-in method's, with the family that it gave to this table's columns."""
    if info.method not in METHODS or (traits := METHODS[info.method].traits(info.options)) is None:
        return None
    if METHODS[info.method].mixed and table.levels:
        numeric = len(table.levels) < len(table.feature_names)
        return replace(traits, family=f"{traits.family} and categorical" if numeric else "categorical")
    return traits


class _StoredFits:
    """Reads an estimator's fits seed by seed, which is the order in which they are stored."""

    def __init__(self, sources: list[Source], reader: CellReader, sizes: list[int], seeds: int, rows: int) -> None:
        self.reader, self.seeds = reader, range(seeds)
        self.recipes = {source.estimator: source.recipe for source in sources if source.kind == "fits"}
        (data,) = (source.recipe for source in sources if source.kind == "data")
        self.tested = {
            (n, seed): np.bincount(test, minlength=rows).astype(bool)
            for seed in self.seeds
            for n, _, test in splits(data, seed, sizes, reader)
        }

    def held_out(self, label: str, sizes: Sequence[int]) -> Iterator[HeldOut]:
        for seed in self.seeds:
            for n in sizes:
                if "decision" in (record := self.reader.record(self.recipes[label], n, seed)):
                    rows = np.flatnonzero(self.tested[n, seed])
                    yield HeldOut(n, rows, record["decision"], bool(record["calibrated"]))

    def differences(self, label: str, n: int) -> Iterator[Floats]:
        for seed in self.seeds:
            record = self.reader.record(self.recipes[label], n, seed)
            if "difference" in record and record["status"] != "separated":
                yield record["difference"]
