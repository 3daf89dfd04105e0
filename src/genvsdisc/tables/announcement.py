"""What a run says about its table before it starts, and again on the page."""

from collections.abc import Mapping
from typing import Any

from genvsdisc.tables.table import WARNING, Table


def announcement(table: Table, options: Mapping[str, Any]) -> list[str]:
    """The warnings, and then the description."""
    return [WARNING + warning for warning in table.warnings] + description(table, options)


def description(table: Table, options: Mapping[str, Any]) -> list[str]:
    """What was read, and what each split will do to it."""
    lines = list(table.notes)
    if options["standardize"] and len(table.levels) < len(table.feature_names):
        scaled = "scaled by the mean of their own deviation and the median one," if table.moderated else "standardised"
        lines.append(f"Numeric features are {scaled} on each split's training rows, unless standardize is turned off.")
    if options["top_features"]:
        lines.append(f"Each split keeps its training rows' top {options['top_features']} features.")
    return lines
