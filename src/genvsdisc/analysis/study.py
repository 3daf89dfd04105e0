"""A study's results, with the tables that its figures, sentences and claims are all made from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis import comparisons
from genvsdisc.analysis.curves import Scenario, number_scenarios, split_scenarios
from genvsdisc.analysis.findings import rows as findings
from genvsdisc.analysis.findings.targets import Levels, Target, shared_target
from genvsdisc.analysis.ratios import ratios
from genvsdisc.analysis.results import EstimatorInfo, StudyResults, swept_options
from genvsdisc.analysis.summary import measured, summarise
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.analysis.wording import written
from genvsdisc.core.metrics import METRICS, Metric
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.traits import ModelTraits
from genvsdisc.theory.rates import Corollary, corollaries

_RESERVED = {*comparisons.COLUMNS, *findings.COLUMNS, "mean", "fits", "failed", "separated", "not_converged"}
_RESERVED |= {"statement", "rate", "sample_size", "predicted", "ratio"}


@dataclass(frozen=True)
class Analysis:
    """Its tables name a scenario by number; ``spelled_out`` puts the settings in the number's place."""

    results: StudyResults

    @property
    def is_table(self) -> bool:
        return self.results.traits is None

    @property
    def traits(self) -> ModelTraits:
        return self.results.traits or ModelTraits()

    @property
    def is_network(self) -> bool:
        """Whether the truth is a difference of precision matrices."""
        return self.traits.quadratic

    @property
    def metric(self) -> str:
        """What the findings go by."""
        return self.results.metric

    @cached_property
    def definitions(self) -> dict[str, Metric]:
        """What each metric is: a user's own by its name, and all of ours."""
        return METRICS | self.results.definitions

    @property
    def leading_metrics(self) -> list[str]:
        return [self.metric, "relative_l2_error"] if self.is_network else [self.metric]

    @cached_property
    def measures(self) -> list[str]:
        """The metrics with a better and a worse that this study has, its own first."""
        known = [name for name in measured(self.metrics, self.definitions) if self.definitions[name].better]
        return list(dict.fromkeys([self.metric, *known]))

    def name(self, metric: str) -> str:
        return (self.is_network and self.definitions[metric].network_label) or self.definitions[metric].label

    def family(self, info: EstimatorInfo) -> str | None:
        """In words, what a naive Bayes took the features for. In a simulation, ``auto`` is the model's family."""
        if info.method != "naive_bayes":
            return None
        chosen = info.options.get("families", "auto")
        traits = METHODS[info.method].traits({"families": self.traits.family if chosen == "auto" else chosen})
        return info.family or (traits.family if traits else None)

    @property
    def repeat(self) -> str:
        return "split" if self.is_table else "seed"

    @property
    def config(self) -> dict[str, Any]:
        """The study's own part of the config."""
        return dict(self.results.provenance.get("config", {}).get("studies", {}).get(self.results.name, {}))

    @property
    def is_about_bounds(self) -> bool:
        """Whether the study asks for the costly bounds or the survey."""
        return any(self.config.get("bounds", {}).get(switch) for switch in ("costly", "survey"))

    @property
    def labels(self) -> list[str]:
        return [info.label for info in self.results.estimators]

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {name: f"param_{name}" for name in self.results.swept if name in _RESERVED}

    @cached_property
    def keys(self) -> list[str]:
        """The columns that set a scenario apart."""
        swept = [self._renamed.get(name, name) for name in self.results.swept]
        return list(dict.fromkeys(["model", "p", "s", *swept]))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return number_scenarios(self.results.metrics.rename(columns=self._renamed), self.keys)

    @cached_property
    def settings(self) -> pd.DataFrame:
        return self.metrics.drop_duplicates("scenario").set_index("scenario")[self.keys]

    @cached_property
    def varying(self) -> list[str]:
        return [key for key in self.keys if self.settings[key].nunique(dropna=False) > 1]

    @property
    def by_levels(self) -> list[str]:
        """The varying settings, the one with most values last."""
        return sorted(self.varying, key=lambda key: self.settings[key].nunique(dropna=False))

    @cached_property
    def scenarios(self) -> list[Scenario]:
        names = measured(self.metrics, self.definitions)
        noise = [part.row_noise for part in self.results.parts.values()] or self.results.row_noise
        return split_scenarios(self.metrics, self.keys, self.labels, names, noise, self.definitions)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.metrics, self.scenarios)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        verdict = self.results.verdict
        table = comparisons.compare(self.scenarios, {self.results.metric: self.results.margin}, self.results.looks)
        return _with_verdict(table, verdict) if verdict and verdict["deciding"] else table

    @cached_property
    def ratios(self) -> pd.DataFrame:
        return ratios(self.scenarios, self.results.looks)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """With what the paper predicts beside each exponent and constant that it speaks of."""
        added = [metric.name for metric in self.results.added if metric.name != self.metric]
        table = findings.find(self.scenarios, self.comparisons, self.target, [self.metric, *added])
        predictions = pd.DataFrame(
            [
                (finding, info.label, c.metric, c.statement, c.rate, c.sample_size, predicted)
                for info in self.results.estimators
                for c in self.corollaries(info)
                for finding, predicted in (("exponent", c.exponent), ("constant", np.nan))
            ],
            columns=["finding", "estimator", "metric", "statement", "rate", "sample_size", "predicted"],
        )
        on = ["finding", "estimator", "metric"]
        return table.astype(dict.fromkeys(on, str)).merge(predictions.astype(dict.fromkeys(on, str)), "left", on)

    def corollaries(self, info: EstimatorInfo) -> list[Corollary]:
        return corollaries(self.traits, info.method, info.form, info.penalty, info.options)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The contests worth leading with: generative against discriminative, tuned alike where there are such."""
        infos = self.results.estimators
        across = [(a, b) for a in infos for b in infos if (a.approach, b.approach) == ("generative", "discriminative")]
        alike = [(a, b) for a, b in across if a.form == b.form]
        if alike:
            # Naive Bayes has nothing to tune, so it meets every rival as it is.
            alike = [(a, b) for a, b in across if a.form == b.form or a.method == "naive_bayes"]
        return [(a.label, b.label) for a, b in alike or across or combinations(infos, 2)]

    def means(self, metric: str) -> pd.DataFrame:
        return self.summary[self.summary["metric"] == metric]

    def contest(self, a: str, b: str, metric: str = "error") -> pd.DataFrame:
        """The comparisons of two estimators, turned so that the difference is a minus b."""
        rows = self.comparisons[self.comparisons["metric"] == metric]
        rows = rows[rows["estimator_a"].isin([a, b]) & rows["estimator_b"].isin([a, b])]
        if self.labels.index(a) < self.labels.index(b):
            return rows
        return rows.assign(
            estimator_a=a, estimator_b=b, difference=-rows["difference"], low=-rows["high"], high=-rows["low"]
        )

    def found(self, finding: str, **equal: Any) -> pd.DataFrame:
        """Winners and crossings are those in the study's own metric, unless another is named."""
        rows = self.findings[self.findings["finding"] == finding]
        equal = ({"metric": self.metric} if finding in ("winner", "crossing") else {}) | equal
        for column, value in equal.items():
            rows = rows[rows[column] == value]
        return rows

    def setting(self, scenario: Scenario, name: str, default: Any = None) -> Any:
        """A model's setting, whether swept or fixed."""
        return scenario.settings.get(name, self.results.params.get(name, default))

    def level(self, column: str, *by: str) -> pd.Series:
        """A column such as ``bayes_error`` that does not depend on n, by scenario, where it is known."""
        values = self.metrics[column] if column in self.metrics else pd.Series(np.nan, self.metrics.index)
        return values.astype(float).groupby([self.metrics[key] for key in ("scenario", *by)]).mean().dropna()

    @cached_property
    def bayes_errors(self) -> pd.Series:
        return self.level("bayes_error")

    @cached_property
    def target(self) -> Target:
        levels = [Levels(self._shares(s), self.bayes_errors.get(s.index, np.nan)) for s in self.scenarios]
        return shared_target(self.scenarios, self.results.metric, levels, self.results.target_error)

    def _shares(self, scenario: Scenario) -> list[float]:
        verdict = self.results.parts.get(scenario.settings.get("table", ""), self.results).verdict
        if verdict and (counts := verdict.get("classes")):
            return [count / sum(counts.values()) for count in counts.values()]
        if isinstance(classes := self.setting(scenario, "classes"), int | float | np.integer) and classes > 2:
            return [1 / int(classes)] * int(classes)
        shift = self.results.provenance.get("config", {}).get("studies", {}).get(self.results.name, {}).get("shift", {})
        prior = scenario.settings.get("shift_prior", shift.get("prior", self.setting(scenario, "prior", 0.5)))
        return [1 - prior, prior] if isinstance(prior, float) and 0 < prior < 1 else [0.5, 0.5]

    def describe(self, scenario: int, without: tuple[str, ...] = (), n: int | None = None) -> str:
        """The settings that tell a scenario or a point from the others, such as ``s = 16, n = 100``."""
        settings = self.scenarios[scenario].settings
        parts = [f"{key} = {written(settings[key])}" for key in self.varying if key not in without]
        return ", ".join(parts if n is None else [*parts, f"n = {n:,}"])

    def spelled_out(self, table: pd.DataFrame) -> pd.DataFrame:
        settings = self.settings.loc[table["scenario"].astype(int)].reset_index(drop=True)
        table = table.drop(columns="scenario").reset_index(drop=True)
        if "finding" in table and (spanning := table["finding"] == "collapse").any():
            settings[["p", "s"]] = settings[["p", "s"]].astype("Int64").mask(spanning, axis=0)
        if self.is_table:
            table.insert(1, "train_size", table["n"])
        if "estimator" in table and "finding" not in table:
            swept = swept_options(self.results.estimators).items()
            table = table.assign(
                **{f"swept_{name}" if name in table else name: table["estimator"].map(values) for name, values in swept}
            )
        return pd.concat([settings, table], axis=1)


def _with_verdict(table: pd.DataFrame, verdict: Verdict) -> pd.DataFrame:
    """A table's verdict is one test, planned ahead, so the row that it rests on carries its interval and winner."""
    final = verdict["leads"][-1]
    pair = [final["generative"], final["discriminative"]]
    chosen = (table["n"] == verdict["train_size"]) & (table["metric"] == verdict["metric"])
    (row,) = table.index[chosen & table["estimator_a"].isin(pair) & table["estimator_b"].isin(pair)]
    table = table.astype({"winner": object})
    table.loc[row, "winner"] = final[final["winner"]] if final["winner"] else None
    table.loc[row, "equivalent"] = final["equivalent"]
    if final["winner"]:
        table.loc[row, "more_seeds"] = np.nan
    if ends := final["interval"]:
        sign = 1 if table.loc[row, "estimator_a"] == pair[0] else -1
        table.loc[row, ["low", "high", "alpha"]] = [*sorted(sign * end for end in ends), verdict["level"]]
    return table
