"""The table of metrics. Summaries, comparisons, figures, pages, metrics.csv and the config's schema all read it.

A new metric is one function and one row here. Planning reads this module, so it imports no NumPy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["simulation", "table"]

# The gap in a table's metric that is taken not to matter: one row in a hundred.
DEFAULT_MARGIN = 0.01
_HELD_OUT = "genvsdisc.evaluation.held_out"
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


@dataclass(frozen=True)
class Metric:
    """One number that each fit is measured by.

    Attributes
    ----------
    name : its column in metrics.csv.
    label : its name in a sentence.
    meaning : a sentence that defines it, for a reader who has not met it.
    needs : a rule's ``decisions`` on new rows; decisions that are log-odds (``probabilities``); the model's
        ``bayes_rule``; the model's true difference (``truth``); or the ``fit`` alone.
    better : which way is better; None for a number that only describes a fit.
    scale : ``share`` runs from 0 to 1; ``log`` is positive and spans decades; ``linear`` is any other.
    kinds : the kinds of study that measure it unasked. Any study may list one that has a ``function``.
    summarised, compared : whether it has rows in summary.csv, and in comparisons.csv.
    function : for a metric of held-out rows, the import path of ``f(decision, y, calibrated)``. That gives one value
        for each row: their mean is the metric, and their spread is how it would vary with other rows.
    network_label : its name where the difference is a matrix.
    path : for a user's own, the import path of ``f(fit, test, model)``.
    """

    name: str
    label: str
    meaning: str
    needs: Literal["decisions", "probabilities", "bayes_rule", "truth", "fit"]
    better: Literal["lower", "higher"] | None = "lower"
    scale: Literal["share", "log", "linear"] = "linear"
    kinds: tuple[Kind, ...] = ("simulation",)
    summarised: bool = True
    compared: bool = False
    function: str | None = None
    network_label: str | None = None
    path: str | None = None

    @property
    def sign(self) -> int:
        """What turns the metric into a loss: −1 where higher is better, and otherwise 1."""
        return -1 if self.better == "higher" else 1

    @property
    def can_decide(self) -> bool:
        """Whether a verdict and findings can go by it."""
        return self.compared and self.needs in ("decisions", "probabilities")


# fmt: off
_ROWS = (
    Metric("error", "0-1 error", "It is the share of new rows that are given the wrong class.",
           "decisions", "lower", "share", ("simulation", "table"), compared=True, function=f"{_HELD_OUT}.error"),
    Metric("excess_error", "excess error", "It is the error less the Bayes error.", "bayes_rule", "lower", "log"),
    Metric("balanced_error", "balanced error", "It is the error within each class, averaged over the classes.",
           "decisions", "lower", "share", ("table",), compared=True, function=f"{_HELD_OUT}.balanced_error"),
    Metric("log_loss", "log-loss", "It is minus the mean logarithm of the probability given to the true class.",
           "probabilities", "lower", "linear", ("table",), compared=True, function=f"{_HELD_OUT}.log_loss"),
    Metric("auc", "AUC", "It is the chance that a row of a class outscores a row outside it: 0.5 is guessing.",
           "decisions", "higher", "share", ("table",), compared=True, function=f"{_HELD_OUT}.auc"),
    Metric("brier", "Brier score", "It is the mean squared gap between the predicted probabilities and what happened.",
           "probabilities", "lower", "linear", (), compared=True, function=f"{_HELD_OUT}.brier"),
    Metric("linf_error", "ℓ∞ error", "It is the largest error in any entry of the estimated difference.",
           "truth", "lower", "log", compared=True, network_label="entrywise error"),
    Metric("l2_error", "ℓ2 error", "It is the distance between the estimated difference and the true one.",
           "truth", "lower", "log", compared=True, network_label="Frobenius error"),
    Metric("relative_l2_error", "relative ℓ2 error",
           "It is the distance from the true difference over that difference's size, so zero scores 1.",
           "truth", "lower", "log", compared=True, network_label="relative Frobenius error"),
    Metric("true_positives", "true positives", "It counts the selected entries that truly differ.", "truth", "higher"),
    Metric("false_positives", "false positives", "It counts the selected entries that do not differ.", "truth"),
    Metric("precision", "precision",
           "It is the share of selected entries that truly differ, among fits that select any.",
           "truth", "higher", "share"),
    Metric("recall", "recall", "It is the share of the entries that truly differ that are selected.",
           "truth", "higher", "share"),
    Metric("exact_support", "exact recovery",
           "It is the share of fits that select the entries that truly differ, and no others.",
           "truth", "higher", "share"),
    Metric("selected", "selected", "It counts the features whose coefficient is not zero.",
           "fit", None, "linear", ("table",)),
    Metric("penalty", "penalty", "It is the penalty that was used, however it was chosen.",
           "fit", None, "log", ("simulation", "table")),
    # Not summarised, so that the summary depends on the config and the code alone.
    Metric("fit_seconds", "seconds to fit", "It is the time that the fit took, with its tuning.",
           "fit", "lower", "log", ("simulation", "table"), summarised=False),
)
# fmt: on
METRICS = {metric.name: metric for metric in _ROWS}


FORECAST_METRICS = ("auc", "error", "balanced_error", "log_loss")
# A study of many tables also gives these metrics after calibration.
CALIBRATED = {"calibrated_error": "error", "calibrated_log_loss": "log_loss"}
ON_REQUEST = [metric.name for metric in _ROWS if metric.function]


def metrics_of(kind: Kind, added: Iterable[Metric] = ()) -> list[Metric]:
    """Return the metrics that this kind of study measures, in the table's order, and then the ``added`` ones."""
    usual = [metric for metric in METRICS.values() if kind in metric.kinds]
    return list({metric.name: metric for metric in (*usual, *added)}.values())


def deciding_metrics(kind: Kind) -> list[str]:
    """Return the metrics that a verdict can go by, among those that this kind of study measures unasked."""
    return [metric.name for metric in metrics_of(kind) if metric.can_decide]


def own_metric(path: str, better: Literal["lower", "higher"]) -> Metric:
    name = path.rpartition(".")[2]
    return Metric(name, name, f"It is the study's own function, {path}.", "decisions", better, compared=True, path=path)


def measurements(kind: Kind) -> list[str]:
    """Return the columns of metrics.csv that follow the cell's."""
    return list(dict.fromkeys([*_FIXED[kind], *(metric.name for metric in metrics_of(kind))]))


RESERVED = {*SCENARIO, *CELL, *measurements("simulation"), *BOUNDS, *BOUND_NOTES, "limit_error", "message"}
