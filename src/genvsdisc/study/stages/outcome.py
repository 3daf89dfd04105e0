"""The columns that metrics.csv takes from the fit stage."""

from typing import Any

from genvsdisc.study.stages.fit_record import DETAIL


def outcome(record: dict[str, Any]) -> dict[str, Any]:
    details = {name: value for name, value in record.items() if name.startswith(DETAIL) and isinstance(value, float)}
    return {name: record[name] for name in ("status", "penalty", "fit_seconds", "message")} | details
