"""The analysis of a published study, rebuilt from its folder alone."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.core.metrics import Metric
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.registry import ModelTraits, traits_of
from genvsdisc.settings.errors import InputError, require
from genvsdisc.tables.words import listing


@dataclass(frozen=True)
class StoredAnalysis(Analysis):
    """An analysis that has the ``published`` summary at hand."""

    published: pd.DataFrame

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table's standard errors came from its rows, which are not published. So they are taken as they stand."""
        summary = super().summary
        if not self.is_table or "corrected_se" not in self.published:
            return summary
        keys = [*self.results.swept, "n", "estimator", "metric"]
        errors = self.spelled_out(summary)[keys].merge(self.published, "left", keys)["corrected_se"]
        return summary.assign(corrected_se=errors.to_numpy())


def stored_analysis(
    tables: Mapping[str, pd.DataFrame], record: Mapping[str, Any], verdict: Any, only: Mapping[str, Any]
) -> Analysis:
    """Analyse the rows of ``metrics`` that have the values in ``only``. ``record`` is provenance.json."""
    config, metrics = record["config"]["studies"][record["study"]], _chosen(tables["metrics"], only)
    swept = [name for name in record["pieces"][0]["scenario"] if name not in ("model", "p", "s")]
    described = record.get("described") or _described_by_config(config)
    labels = set(metrics["estimator"])
    results = StudyResults(
        name=record["study"],
        title=config["title"] or record["study"],
        model=", ".join(dict.fromkeys(metrics["model"])),
        params={name: value for name, value in config.get("params", {}).items() if name not in swept},
        swept=swept,
        estimators=[_built(EstimatorInfo, info) for info in described["estimators"] if info["label"] in labels],
        metrics=metrics,
        target_error=config["target_error"],
        # The first release's verdict.json has no metric, and lacks more that the figures read.
        verdict=verdict if verdict and "metric" in verdict else None,
        traits=described["traits"] and _built(ModelTraits, described["traits"]),
        provenance=record,  # type: ignore[arg-type]
        metric=described["metric"],
        added=[_built(Metric, metric) for metric in record.get("metrics", [])],
    )
    return StoredAnalysis(results, tables["summary"])


def _built(kind: Any, stored: Mapping[str, Any]) -> Any:
    return kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored})


def _described_by_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Describe the estimators of a folder whose provenance.json is too old to have ``described``."""
    estimators = []
    for label, written in config["estimators"].items():
        entry = METHODS.get(written["method"])
        penalty = written["penalty"] if written["penalty"] is not None else entry.default_penalty if entry else 0
        approach = written["approach"] or (entry and entry.approach) or None
        estimators.append(
            written | {"label": label, "approach": approach, "penalty": penalty, "form": parse_penalty(penalty).form}
        )
    traits = vars(traits_of(config["model"])) if "model" in config else None
    return {"estimators": estimators, "traits": traits, "metric": config.get("metric", "error")}


def _chosen(metrics: pd.DataFrame, only: Mapping[str, Any]) -> pd.DataFrame:
    for name, values in only.items():
        require([name], list(metrics), "the study has no setting")
        wanted, found = np.ravel(np.array(values, dtype=object)).tolist(), metrics[name].drop_duplicates().tolist()
        if absent := [value for value in wanted or [None] if value not in found]:
            raise InputError(f"no fit has {name} = {absent[0]!r}. Choose from {listing(found)}.")
        metrics = metrics[metrics[name].isin(wanted)]
    return metrics.reset_index(drop=True)
