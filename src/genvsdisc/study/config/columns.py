"""The columns of metrics.csv and bounds.csv, in order."""

_ESTIMATION = ["linf_error", "l2_error", "true_positives", "false_positives"]
SCENARIO = ["model", "p", "s"]
CELL = ["n", "seed", "estimator"]
METRICS = ["status", "penalty", "error", "excess_error", *_ESTIMATION, "fit_seconds"]
SIMULATION_METRICS = ["bayes_error", "error_se", "relative_l2_error", "precision", "recall", "exact_support"]
TABLE_METRICS = ["balanced_error", "log_loss", "auc", "train_rows", "test_rows", "selected"]
BOUNDS = ["statement", "state", "observed", "bound"]
# What bounds.csv shows ahead of the constants, where some row has it.
BOUND_NOTES = ["reason", "proved"]

RESERVED = {*SCENARIO, *CELL, *METRICS, *SIMULATION_METRICS, *BOUNDS, *BOUND_NOTES, "limit_error", "message"}
