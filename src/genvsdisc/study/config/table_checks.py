"""The checks of a table study's config that need the table itself."""

import numpy as np

from genvsdisc.analysis.verdict.classes import positive_class
from genvsdisc.methods.registry import METHODS
from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.project import Study
from genvsdisc.study.config.schema import TableConfig
from genvsdisc.study.config.validation import at
from genvsdisc.tables.table import Table


def check_against_table(study: Study, config: TableConfig, table: Table) -> None:
    with at("positive"):
        positive_class(table, config.positive)
    negative = [table.feature_names[j] for j in np.flatnonzero(table.extremes[0] < 0)]
    for estimator in study.estimators:
        traits = METHODS[estimator.method].traits(estimator.options) if estimator.built_in else None
        if traits and traits.raw and negative:
            with at("estimators", estimator.key, "options", "families"):
                raise InputError(
                    f"the {traits.family} family is for counts, but the feature {negative[0]!r} has negative values. "
                    "Use the family gaussian, or drop such features."
                )
