"""A table study in one process, from the product's own splits, preparation, methods, metrics and verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from genvsdisc.analysis.curves import RowNoise, Scenario, split_scenarios
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.analysis.verdict.predictions import HeldOut, row_noise
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.core.lazy import load
from genvsdisc.core.metrics import deciding_metrics
from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.methods.registry import METHODS
from genvsdisc.methods.tuning.penalty_forms import parse_penalty
from genvsdisc.study.compare.defaults import Written
from genvsdisc.tables.design.correction import correct
from genvsdisc.tables.preparation import prepare
from genvsdisc.tables.splits import split
from genvsdisc.tables.table import Table


@dataclass(frozen=True)
class Study:
    """The fits are made once, and can then be judged by any metric."""

    table: Table
    estimators: Mapping[str, Written]
    metrics: pd.DataFrame
    noise: RowNoise

    def verdict(self, metric: str = "error") -> Verdict:
        entries = {label: METHODS[written["method"]] for label, written in self.estimators.items()}
        approaches = {label: entry.approach for label, entry in entries.items()}
        traits = {label: entry.traits(self.estimators[label].get("options", {})) for label, entry in entries.items()}
        return verdict(self.metrics, approaches, self.table, metric=metric, traits=traits, row_noise=self.noise)

    def scenario(self, *, released: bool = False) -> Scenario:
        """With ``released``, its tests use Nadeau and Bengio's variance alone."""
        noise = None if released else self.noise
        return split_scenarios(self.metrics, [], list(self.estimators), deciding_metrics("table"), noise)[0]


def run_study(table: Table, estimators: Mapping[str, Written], sizes: Sequence[int], splits: int, run: int) -> Study:
    sample, rows = table.sample(), []
    predictions: dict[str, list[HeldOut]] = {label: [] for label in estimators}
    for seed in range(splits):
        for size in sizes:
            train, test = split(sample, size, [run, seed])
            cell = {"scenario": 0, "n": size, "train_size": size, "seed": seed}
            cell |= {"train_rows": len(train), "test_rows": len(test)}
            correction, corrected = correct(table.rows(train))
            covariates = None if table.covariates is None else table.covariates[test]
            prepared, new = {}, correction.apply(table.X[test], covariates)
            for label, written in estimators.items():
                entry, options = METHODS[written["method"]], written.get("options", {})
                if (inputs := (entry.mixed, entry.traits(options).raw)) not in prepared:
                    preparation = prepare(corrected, mixed=inputs[0], raw=inputs[1], moderate=table.moderated)
                    prepared[inputs] = preparation.sample, preparation.transform(new)
                training, held_out = prepared[inputs]
                penalty = replace(parse_penalty(written.get("penalty", entry.default_penalty)), seed=seed)
                fit = load(entry.path)(training, penalty.resolved(training.p, training.n, training.classes), **options)
                rows.append(cell | {"estimator": label, "status": fit.status, "message": fit.message})
                if fit.rule is not None:
                    predictions[label].append(HeldOut(size, test, fit.rule.decision(held_out), True))
                    rows[-1] |= held_out_metrics(predictions[label][-1].decision, sample.y[test], True)
    return Study(table, estimators, pd.DataFrame(rows), row_noise(table, sizes, predictions.values()))
