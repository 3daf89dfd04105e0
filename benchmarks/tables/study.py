"""A table study in one process, from the product's own splits, preparation, methods, metrics and verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from genvsdisc.analysis.curves import RowNoise, Scenario, split_scenarios
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.analysis.verdict.calibration import HeldOut, row_noise
from genvsdisc.analysis.verdict.classes import positive_class
from genvsdisc.analysis.verdict.recommendation import FinalModels, final_models, operating_point
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.core.metrics import deciding_metrics
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.methods.registry import METHODS
from genvsdisc.study.compare.defaults import Written
from genvsdisc.study.compare.final_fits import FinalFit, FinalModel, describe_models, why_not_stored
from genvsdisc.study.compare.plain_data import rebuild
from genvsdisc.study.publishing.table_results import on_table
from genvsdisc.study.stages.final_fit import final_record
from genvsdisc.study.stages.table_fits import fit_rows, judged
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.preparation import split
from genvsdisc.tables.table import Table


def fit_settings(written: Written, seed: int = 0) -> dict[str, Any]:
    """What the plan would give the fit stage for this estimator."""
    entry, options = METHODS[written["method"]], written.get("options", {})
    traits, penalty = entry.traits(options), asdict(parse_penalty(written.get("penalty", entry.default_penalty)))
    return {
        "path": entry.path,
        "penalty": {name: value for name, value in penalty.items() if name not in ("seed", "judge")},
        "options": options,
        "preparation": {"mixed": entry.mixed, "raw": traits.raw, "sparse": traits.sparse_rows},
        "seed": seed,
    }


@dataclass(frozen=True)
class Study:
    """The fits are made once, and can then be judged by any metric."""

    table: Table
    estimators: Mapping[str, Written]
    metrics: pd.DataFrame
    noise: RowNoise
    held_out: dict[str, list[HeldOut]]

    @cached_property
    def finals(self) -> dict[str, dict[str, Any]]:
        return {label: final_record(fit_settings(written), self.table) for label, written in self.estimators.items()}

    def models(self, metric: str, prevalence: float | None = None) -> FinalModels:
        point = operating_point(self.table, positive_class(self.table, None), metric, prevalence)
        moments = {label: (own["centre"], own["spread"]) for label, own in self.finals.items() if "spread" in own}
        why_not = {label: why_not_stored(record) for label, record in self.finals.items()}
        return final_models(self.table, point, self.held_out, moments, why_not)

    def verdict(self, metric: str = "error", models: FinalModels | None = None) -> Verdict:
        infos = [
            on_table(
                EstimatorInfo(label, own["method"], METHODS[own["method"]].approach, "", None, own.get("options", {})),
                self.table,
            )
            for label, own in self.estimators.items()
        ]
        results = StudyResults("", "", "table", {}, [], infos, self.metrics, metric=metric, row_noise=self.noise)
        return verdict(results, self.table, models)

    def handed_over(self, metric: str, prevalence: float | None = None) -> tuple[Verdict, dict[str, FinalModel], str]:
        """The verdict, each model that ``predict`` could apply, and the label of the one that it applies unasked."""
        found = self.verdict(metric, models := self.models(metric, prevalence))
        about = describe_models(self.table, corrected(self.table)[1], {"label": "label"}, found, models)
        fits = {label: FinalFit(*rebuild(self.finals[label])) for label in about.calibrations}
        return found, {label: FinalModel(label, about, fit, about.point) for label, fit in fits.items()}, about.default

    def scenario(self, *, plain: bool = False) -> Scenario:
        """With ``plain``, its tests use Nadeau and Bengio's variance alone."""
        noises = [] if plain else [self.noise]
        return split_scenarios(self.metrics, [], list(self.estimators), deciding_metrics("table"), noises)[0]


def run_study(table: Table, estimators: Mapping[str, Written], sizes: Sequence[int], splits: int, run: int) -> Study:
    sample, rows = table.sample(), []
    predictions: dict[str, list[HeldOut]] = {label: [] for label in estimators}
    for seed in range(splits):
        for size in sizes:
            train, test = split(sample, size, [run, seed])
            cell = {"scenario": 0, "n": size, "train_size": size, "seed": seed}
            cell |= {"train_rows": len(train), "test_rows": len(test)}
            training, finish = table.rows(train), partial(judged, held_out=table.rows(test))
            for label, written in estimators.items():
                record = fit_rows(fit_settings(written), training, [run, seed], finish)
                rows.append(cell | {"estimator": label, "status": record["status"], "message": record["message"]})
                if (decision := record.get("decision")) is not None:
                    on_training = record["centre"], record["spread"], record["training_auc"]
                    predictions[label].append(HeldOut(size, test, decision, True, *on_training))
                    rows[-1] |= held_out_metrics(decision, sample.y[test], True)
    largest = {label: [own for own in each if own.train_size == sizes[-1]] for label, each in predictions.items()}
    return Study(table, estimators, pd.DataFrame(rows), row_noise(table, sizes, predictions.values()), largest)
