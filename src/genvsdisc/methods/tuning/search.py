"""Choosing among a method's candidates, by cross-validation or by the truth."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import stored
from genvsdisc.methods.tuning.calibration import log_loss, rescaled_log_loss
from genvsdisc.methods.tuning.folds import Fold, deal_folds
from genvsdisc.methods.tuning.refit import refit_all
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.penalty import Penalty

Grid = Sequence[Any] | Floats
Path = Callable[[Sample, Any], list[Fit]]
# Takes a slice of the grid. Gives (K, candidates, held-out rows) log-probabilities up to a constant, fold after fold.
Decisions = Callable[[Any], Floats]

# For a rule whose probabilities matter too. The plain log-loss alone prefers no rule at all to a weak but useful one;
# a little of it still rules out candidates that classify as well and are far too sure.
MOSTLY_RESCALED = 0.97

# A path has turned up once its held-out loss is this much above the best, at least this many candidates later.
_RISE, _PATIENCE = 0.01, 2
# Inside the first block, or a later one, it must be this much above, after rising at each of so many candidates.
_STEEP_RISE, _LATER_RISE, _RISES = 0.05, 0.02, 2
# From so many values on, a candidate of the first block, or of a later one, costs much more to fit than to judge.
_LARGE, _MEDIUM = 500_000, 30_000


def tune(
    sample: Sample,
    penalty: Penalty,
    grid: Grid,
    path: Path,
    *,
    fold_path: Path | None = None,
    rescale: float = 0.0,
    block: int | None = None,
    all_folds: Callable[[list[Fold]], Decisions] | None = None,
) -> Fit:
    """The fit of the best candidate under a ``cv`` or ``oracle`` penalty. Ties go to the earlier candidate.

    Parameters
    ----------
    sample : Sample
        The training rows.
    penalty : Penalty
        As the method received it.
    grid : sequence
        The candidates, simplest first.
    path : callable
        ``path(sample, part)`` fits a slice of the grid, in order. A candidate is out of the running if its fit has no
        rule, or if the list ends before it.
    fold_path : callable, optional
        A cheaper ``path`` for the folds, such as one with a looser tolerance.
    rescale : float
        The share of the log-loss that is taken at the best scale of the held-out decisions. At 0 a rule is judged by
        its probabilities, and at 1 only by how it classifies. A refitted rule is always judged at 1, since its slope is
        fitted to the training rows.
    block : int or None
        Cross-validate this many candidates at a time, and stop once the log-loss has clearly turned up. Only for a grid
        of one dimension.
    all_folds : callable or None
        Takes the place of ``fold_path``, for a method that fits all folds on the one sample, and goes on from one slice
        of the grid to the next. A large sample is asked for short slices, so that a steep rise ends a block early. A
        refitted rule needs each fold's fits, and does not use it.

    Returns
    -------
    Fit
        The best candidate's, on all rows.

    Examples
    --------
    >>> import numpy as np
    >>> from genvsdisc import Fit, LinearRule, Penalty, Sample
    >>> def path(sample, slopes):
    ...     return [Fit(LinearRule(np.array([slope]), 0.0), penalty=slope) for slope in slopes]
    >>> sample = Sample(np.linspace(-1, 1, 20)[:, None], np.arange(20) // 10)
    >>> tune(sample, Penalty("cv"), [-1.0, 1.0], path).penalty
    1.0
    """
    if penalty.form == "oracle":
        return _best_by_truth(sample, penalty, path(sample, grid))
    folds = deal_folds(sample, penalty.folds, penalty.seed)
    if not folds:
        message = "too few independent rows to cross-validate: a class needs two. Give the penalty as a number."
        return Fit(None, status="failed", message=message)
    block = block if block and penalty.loss == "log_loss" else len(grid)
    if all_folds and not penalty.refit:
        decide, size = all_folds(folds), stored(sample.X).size * (sample.classes - 1) * (block < len(grid))
    else:
        decide, size = partial(_fold_by_fold, sample, folds, fold_path or path, penalty.refit), 0
    y = np.concatenate([sample.y[held.rows] for _, held in folds])
    weights = np.concatenate([np.ones(len(held.rows)) if held.weights is None else held.weights for _, held in folds])
    losses = np.empty(0)
    while len(losses) < len(grid) and not _turned_up(losses, block):
        stride = (2 if len(losses) else 4) if size > (_LARGE if len(losses) < block else _MEDIUM) else block
        count = min(stride, block - len(losses) % block)
        decisions = decide(grid[len(losses) : len(losses) + count])
        losses = np.append(losses, _losses(decisions, y, weights, penalty, rescale))
    for index in np.argsort(losses.round(12), kind="stable")[: np.isfinite(losses).sum()]:
        for fit in path(sample, grid[index : index + 1]):
            if fit.rule is not None:
                return replace(fit, details=fit.details | {"cv_loss": float(losses[index])})
    return _no_candidate(path(folds[0].train.of(sample), grid[:1]))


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


def _turned_up(losses: Floats, block: int) -> bool:
    if len(losses) <= _PATIENCE or losses.argmin() >= len(losses) - _PATIENCE:
        return False
    if len(losses) % block == 0:
        return bool(losses[-1] > (1 + _RISE) * losses.min())
    rise = _STEEP_RISE if len(losses) < block else _LATER_RISE
    return bool(losses[-1] > (1 + rise) * losses.min() and (np.diff(losses[-1 - _RISES :]) > 0).all())


def _fold_by_fold(sample: Sample, folds: list[Fold], path: Path, refitted: bool, grid: Grid) -> Floats:
    """Only one fold's rows are copied at a time."""

    def decisions(fold: Fold) -> Floats:
        train = fold.train.of(sample)
        fits = refit_all(path(train, grid), train) if refitted else path(train, grid)
        return _decisions(fits, sample.X[fold.held.rows], sample.classes, len(grid))

    return np.concatenate([decisions(fold) for fold in folds], axis=2)


def with_reference(scores: Floats) -> Floats:
    """Decisions from (scores, candidates, rows), where two classes have a single score, the log-odds."""
    return np.concatenate([np.zeros_like(scores), scores]) if len(scores) == 1 else scores


def _losses(decisions: Floats, y: Ints, weights: Floats, penalty: Penalty, rescale: float) -> Floats:
    """Each candidate's mean loss over all the held-out rows; infinite if it failed in a fold."""
    usable = np.isfinite(decisions).all(axis=(0, 2))
    losses = np.full(usable.size, np.inf)
    if usable.any():
        share, kept = 1.0 if penalty.refit else rescale, decisions if usable.all() else decisions[:, usable]
        terms = [(1.0, _error)] if penalty.loss == "error" else [(share, rescaled_log_loss), (1 - share, log_loss)]
        losses[usable] = sum(part * loss(kept, y, weights) for part, loss in terms if part)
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


def _error(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    return (decisions.argmax(axis=0) != y) @ weights / weights.sum()
