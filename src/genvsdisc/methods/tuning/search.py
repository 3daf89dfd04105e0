"""Choosing among a method's candidates, by cross-validation or by the truth."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.tuning.calibration import rescaled_log_loss
from genvsdisc.methods.tuning.folds import split_folds
from genvsdisc.methods.tuning.refit import refit_all
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.penalty import Penalty

Grid = Sequence[Any] | Floats
Path = Callable[[Sample, Any], list[Fit]]

# For a rule whose probabilities matter too. The plain log-loss alone prefers no rule at all to a weak but useful one;
# a little of it still rules out candidates that classify as well and are far too sure.
MOSTLY_RESCALED = 0.97

# A path has turned up once its held-out loss is this much above the best, at least this many candidates later.
_RISE, _PATIENCE = 0.01, 2


def tune(
    sample: Sample,
    penalty: Penalty,
    grid: Grid,
    path: Path,
    *,
    fold_path: Path | None = None,
    rescale: float = 0.0,
    block: int | None = None,
) -> Fit:
    """The fit of the best candidate under a ``cv`` or ``oracle`` penalty. Ties go to the earlier candidate.

    Parameters
    ----------
    grid : the candidates, simplest first.
    path : ``path(sample, part)`` fits a slice of the grid, in order. A candidate is out of the running if its fit
        has no rule, or if the list ends before it.
    fold_path : a cheaper ``path`` for the folds, such as one with a looser tolerance.
    rescale : the share of the log-loss that is taken at the best scale of the held-out decisions. At 0 a rule is
        judged by its probabilities, and at 1 only by how it classifies. A refitted rule is always judged at 1, since
        its slope is fitted to the training rows.
    block : cross-validate this many candidates at a time, and stop once the log-loss has clearly turned up.
        Only for a grid of one dimension.
    """
    if penalty.form == "oracle":
        return _best_by_truth(sample, penalty, path(sample, grid))
    folds = split_folds(sample, penalty.folds, penalty.seed)
    if not folds:
        message = "too few independent rows to cross-validate: a class needs two. Give the penalty as a number."
        return Fit(None, status="failed", message=message)
    block = block if block and penalty.loss == "log_loss" else len(grid)
    losses = np.empty(0)
    while len(losses) < len(grid) and not _turned_up(losses):
        part = grid[len(losses) : len(losses) + block]
        losses = np.append(losses, _held_out_losses(folds, penalty, part, fold_path or path, rescale))
    for index in np.argsort(losses.round(12), kind="stable")[: np.isfinite(losses).sum()]:
        for fit in path(sample, grid[index : index + 1]):
            if fit.rule is not None:
                return replace(fit, details=fit.details | {"cv_loss": float(losses[index])})
    return _no_candidate(path(folds[0][0], grid[:1]))


def _best_by_truth(sample: Sample, penalty: Penalty, fits: list[Fit]) -> Fit:
    if penalty.judge is None:
        raise InputError("the oracle penalty needs the true model, which only a simulation has. Use cv.")
    usable = [fit for fit in fits if fit.rule is not None]
    if not usable:
        return _no_candidate(fits)
    # The refit leaves the difference alone, so only the error depends on it.
    judged = refit_all(usable, sample) if penalty.refit and penalty.target == "error" else usable
    losses = np.array([penalty.judge(fit) for fit in judged], dtype=float)
    return usable[int(np.where(np.isnan(losses), np.inf, losses).argmin())]


def _no_candidate(fits: list[Fit]) -> Fit:
    if fits and fits[0].rule is None:
        return Fit(None, status=fits[0].status, message=f"no candidate could be fitted: {fits[0].message}")
    return Fit(None, status="failed", message="no candidate could be fitted in every fold. Give a number as penalty.")


def _turned_up(losses: Floats) -> bool:
    if len(losses) <= _PATIENCE:
        return False
    return bool(losses.argmin() < len(losses) - _PATIENCE and losses[-1] > (1 + _RISE) * losses.min())


def _held_out_losses(
    folds: list[tuple[Sample, Sample]], penalty: Penalty, grid: Grid, path: Path, rescale: float
) -> Floats:
    """Each candidate's mean loss over all the held-out rows; infinite if it failed in a fold."""
    parts = []
    for train, held in folds:
        fits = path(train, grid)
        if penalty.refit:
            fits = refit_all(fits, train)
        parts.append(_decisions(fits, held.X, train.classes, len(grid)))
    decisions = np.concatenate(parts, axis=2)
    y = np.concatenate([held.y for _, held in folds])
    weights = np.concatenate([np.ones(len(held.y)) if held.weights is None else held.weights for _, held in folds])
    usable = np.isfinite(decisions).all(axis=(0, 2))
    losses = np.full(len(grid), np.inf)
    if usable.any():
        share = 1.0 if penalty.refit else rescale
        terms = [(1.0, _error)] if penalty.loss == "error" else [(share, rescaled_log_loss), (1 - share, _log_loss)]
        losses[usable] = sum(part * loss(decisions[:, usable], y, weights) for part, loss in terms if part)
    return losses


def _decisions(fits: list[Fit], X: Floats, classes: int, candidates: int) -> Floats:
    """(K, candidates, rows) log-probabilities up to a constant; NaN for a candidate without a rule."""
    decisions = np.full((classes, candidates, X.shape[0]), np.nan)
    if classes == 2:
        decisions[0] = 0.0
        linear = [fit.rule for fit in fits if type(fit.rule) is LinearRule]
        if len(linear) == candidates:
            decisions[1] = np.array([rule.weights for rule in linear]) @ X.T + [[rule.intercept] for rule in linear]
            return decisions
    for index, fit in enumerate(fits):
        if fit.rule is not None:
            decisions[1 if classes == 2 else 0 :, index] = fit.rule.decision(X).T
    return decisions


def _log_loss(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    below_top = decisions - decisions.max(axis=0)
    losses = np.log(np.exp(below_top).sum(axis=0)) - below_top[y, :, np.arange(len(y))].T
    return losses @ weights / weights.sum()


def _error(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    return (decisions.argmax(axis=0) != y) @ weights / weights.sum()
