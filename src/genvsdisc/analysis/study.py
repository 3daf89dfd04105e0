"""A study's results, with the tables that its figures, sentences and claims are all made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.comparisons import COMPARISON_COLUMNS, compare, measured, ratios, summarise, turned
from genvsdisc.analysis.curves import RowNoise, Scenario, split_scenarios
from genvsdisc.analysis.estimator_info import EstimatorInfo, swept_options
from genvsdisc.analysis.findings import FINDING_COLUMNS, Target, find, shared_target
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.verdict.record import Verdict
from genvsdisc.analysis.wording import rounded, written
from genvsdisc.core.metrics import METRICS, Metric
from genvsdisc.models.registry import ModelTraits
from genvsdisc.tables.words import counted
from genvsdisc.theory.rates import Corollary, corollaries

_RESERVED = {*COMPARISON_COLUMNS, *FINDING_COLUMNS, "mean", "fits", "failed", "separated", "not_converged"}
_RESERVED |= {"statement", "rate", "sample_size", "predicted", "ratio"}


@dataclass(frozen=True)
class Analysis:
    """A study's derived tables. They name a scenario by number; ``spelled_out`` puts its settings in that place."""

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
        """The metric that the findings go by."""
        return self.results.metric

    @cached_property
    def definitions(self) -> dict[str, Metric]:
        """Each metric's definition: a user's own by its name, and all of ours."""
        return METRICS | self.results.definitions

    @cached_property
    def measures(self) -> list[str]:
        """The metrics with a better and a worse that this study has, its own first."""
        known = [name for name in measured(self.metrics, self.definitions) if self.definitions[name].better]
        return list(dict.fromkeys([self.metric, *known]))

    def name(self, metric: str) -> str:
        return (self.is_network and self.definitions[metric].network_label) or self.definitions[metric].label

    def plain_name(self, metric: str) -> str:
        return self.name(metric).removeprefix("0-1 ")

    def family(self, info: EstimatorInfo) -> str | None:
        """Say what a naive Bayes took the features for. In a simulation, ``auto`` is the model's family."""
        if info.method == "naive_bayes" and info.options.get("families", "auto") == "auto":
            info = replace(info, options={"families": self.traits.family})
        return info.family or (info.traits.family if info.traits else None)

    @property
    def repeats(self) -> str:
        """The seeds or splits in words, such as ``20 seeds``, or ``20 to 160 seeds`` where the points differ."""
        counts = self.summary["fits"]
        most = counted(counts.max(), "split" if self.is_table else "seed")
        return most if counts.min() == counts.max() else f"{counts.min():,} to {most}"

    @property
    def config(self) -> dict[str, Any]:
        """The study's own part of the config."""
        return self.results.provenance.get("config", {}).get("studies", {}).get(self.results.name, {})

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
        """The rows of metrics.csv. ``scenario`` numbers the combinations of the ``keys`` in order of appearance."""
        rows = self.results.metrics.rename(columns=self._renamed)
        return rows.assign(scenario=rows.groupby(self.keys, sort=False, dropna=False, observed=True).ngroup())

    @cached_property
    def settings(self) -> pd.DataFrame:
        return self.metrics.drop_duplicates("scenario").set_index("scenario")[self.keys]

    @cached_property
    def varying(self) -> list[str]:
        return [key for key in self.keys if self.settings[key].nunique(dropna=False) > 1]

    @cached_property
    def chosen(self) -> list[str]:
        """The varying settings, less those that follow from the others, as ``s: round(sqrt(p))`` does."""
        keys = [key for key in self.varying if not (self.is_table and key in ("p", "s"))]
        for key in reversed(keys.copy()):
            if follows(self.settings, key, [other for other in keys if other != key]):
                keys.remove(key)
        return keys

    @property
    def by_levels(self) -> list[str]:
        """The chosen settings, the one with most values last."""
        return sorted(self.chosen, key=lambda key: self.settings[key].nunique(dropna=False))

    @property
    def has_curves(self) -> bool:
        """Whether some scenario has several sizes."""
        return any(len(scenario.sizes) > 1 for scenario in self.scenarios)

    @property
    def leading_metrics(self) -> list[str]:
        return [self.metric, "relative_l2_error"] if self.is_network else [self.metric]

    @cached_property
    def scenarios(self) -> list[Scenario]:
        names = measured(self.metrics, self.definitions)
        noises = [_for_labels(part, self.labels) for part in self.results.parts.values() or [self.results]]
        return split_scenarios(self.metrics, self.keys, self.labels, names, noises, self.definitions)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.metrics, self.scenarios)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        verdict = self.results.verdict
        table = compare(self.scenarios, {self.metric: self.results.margin}, self.results.looks)
        return _with_verdict(table, verdict) if verdict and verdict["deciding"] else table

    @cached_property
    def ratios(self) -> pd.DataFrame:
        return ratios(self.scenarios, self.results.looks)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The rows of findings.csv, with the paper's prediction beside each exponent and constant."""
        added = [metric.name for metric in self.results.added if metric.name != self.metric]
        table = find(self.scenarios, self.comparisons, self.target, [self.metric, *added])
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

    def means(self, metric: str) -> pd.DataFrame:
        """Return the summary's rows of one metric."""
        return having(self.summary, metric=metric)

    @cached_property
    def duels(self) -> pd.DataFrame:
        """The comparisons that have paired fits, each both ways round."""
        rows = self.comparisons[self.comparisons["count"] > 0]
        other_way = turned(rows, {"estimator_a": "estimator_b", "low": "high"}, ["difference", "low", "high"])
        return pd.concat([rows, other_way], ignore_index=True)

    def duel(self, a: str, b: str, metric: str = "error") -> pd.DataFrame:
        """Return the comparisons of a minus b."""
        return having(self.duels, estimator_a=a, estimator_b=b, metric=metric)

    def found(self, finding: str, **equal: Any) -> pd.DataFrame:
        """Return the findings of one kind that have the values in ``equal``."""
        return having(self.findings, finding=finding, **equal)

    def setting(self, scenario: Scenario, name: str, default: Any = None) -> Any:
        """Return a model's setting, whether it is swept or fixed."""
        return scenario.settings.get(name, self.results.params.get(name, default))

    @property
    def priors(self) -> set[float]:
        """The shares of the second class in the training rows."""
        return {prior if isinstance(prior := self.setting(s, "prior"), float) else 0.5 for s in self.scenarios}

    def per_scenario(self, column: str, *by: str) -> pd.Series:
        """Return by scenario a column that does not depend on n, such as ``bayes_error``, where known."""
        values = self.metrics[column] if column in self.metrics else pd.Series(np.nan, self.metrics.index)
        return values.astype(float).groupby([self.metrics[key] for key in ("scenario", *by)]).mean().dropna()

    @cached_property
    def bayes_errors(self) -> pd.Series:
        return self.per_scenario("bayes_error")

    @cached_property
    def target(self) -> Target:
        levels = [(self._shares(s), self.bayes_errors.get(s.index, np.nan)) for s in self.scenarios]
        return shared_target(self.scenarios, self.metric, levels, self.results.target_error)

    def _shares(self, scenario: Scenario) -> list[float]:
        parts = list(self.results.parts.values())
        verdict = (parts[scenario.index] if parts else self.results).verdict
        if verdict and (counts := verdict.get("classes")):
            return [count / sum(counts.values()) for count in counts.values()]
        if isinstance(classes := self.setting(scenario, "classes"), int | float | np.integer) and classes > 2:
            return [1 / int(classes)] * int(classes)
        shift = self.config.get("shift", {})
        prior = scenario.settings.get("shift_prior", shift.get("prior", self.setting(scenario, "prior", 0.5)))
        return [1 - prior, prior] if isinstance(prior, float) and 0 < prior < 1 else [0.5, 0.5]

    def describe(self, scenario: int, without: tuple[str, ...] = (), n: int | None = None) -> str:
        """Write the settings that tell a scenario or a point from the others, such as ``s = 16, n = 100``."""
        settings = self.scenarios[scenario].settings
        parts = [f"{key} = {rounded(settings[key])}" for key in self.varying if key not in without]
        return ", ".join(parts if n is None else [*parts, f"n = {n:,}"])

    def spelled_out(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table as it is published, with a column for each setting."""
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


def _for_labels(part: StudyResults, labels: list[str]) -> RowNoise:
    """Return a table's noise for all of a study's estimators, of which it may lack some."""
    places = pd.Index([info.label for info in part.estimators]).get_indexer(labels)
    padded = {
        metric: np.pad(covariance, [(0, 0), (0, 1), (0, 1)], constant_values=np.nan)[:, places][:, :, places]
        for metric, covariance in part.row_noise.covariance.items()
    }
    return replace(part.row_noise, covariance=padded)


def having(rows: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    """Return the rows whose columns have these values."""
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows


def follows(rows: pd.DataFrame, key: str, others: Sequence[str]) -> bool:
    """Return whether rows that agree in the ``others`` agree in ``key``."""
    cases = set(zip(*(map(written, rows[name].tolist()) for name in (key, *others)), strict=True))
    return len(cases) == len({case[1:] for case in cases})


def _with_verdict(table: pd.DataFrame, verdict: Verdict) -> pd.DataFrame:
    """Give the verdict's interval and winner to the row that it rests on, since that one test was planned ahead."""
    final = verdict["leads"][-1]
    pair = [final["generative"], final["discriminative"]]
    rows = having(table, n=verdict["train_size"], metric=verdict["metric"])
    (row,) = rows.index[rows["estimator_a"].isin(pair) & rows["estimator_b"].isin(pair)]
    table = table.astype({"winner": object})
    table.loc[row, ["winner", "equivalent"]] = final["winner"] and final[final["winner"]], final["equivalent"]
    if final["winner"]:
        table.loc[row, "more_seeds"] = np.nan
    if ends := final["interval"]:
        sign = 1 if table.loc[row, "estimator_a"] == pair[0] else -1
        table.loc[row, ["low", "high", "alpha"]] = [*sorted(sign * end for end in ends), verdict["level"]]
    return table
