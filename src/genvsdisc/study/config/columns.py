"""The columns of metrics.csv and bounds.csv, in order."""

from genvsdisc.core.metrics import Kind, metrics_of

SCENARIO = ["model", "p", "s"]
CELL = ["n", "seed", "estimator"]
BOUNDS = ["statement", "state", "observed", "bound"]
# What bounds.csv shows ahead of the constants, where some row has it.
BOUND_NOTES = ["reason", "proved"]

# Users' scripts may count on these positions, so any other metric comes after them.
_ESTIMATION = ["linf_error", "l2_error", "true_positives", "false_positives"]
_SHARED = ["status", "penalty", "error", "excess_error", *_ESTIMATION, "fit_seconds"]
_FIXED = {
    "simulation": [*_SHARED, "bayes_error", "error_se", "relative_l2_error", "precision", "recall", "exact_support"],
    "table": [*_SHARED, "balanced_error", "log_loss", "auc", "train_rows", "test_rows", "selected"],
}


def measurements(kind: Kind) -> list[str]:
    """The columns of metrics.csv that follow the cell's."""
    return list(dict.fromkeys([*_FIXED[kind], *(metric.name for metric in metrics_of(kind))]))


RESERVED = {*SCENARIO, *CELL, *measurements("simulation"), *BOUNDS, *BOUND_NOTES, "limit_error", "message"}
