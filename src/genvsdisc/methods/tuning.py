"""Choosing a method's penalty, by cross-validation or by the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import stored
from genvsdisc.methods.moments import row_weights
from genvsdisc.methods.refit import refit_all
from genvsdisc.settings.errors import InputError

_NEVER_HELD_OUT = -1
_HYPERGEOMETRIC_LIMIT = 10**9
Grid = Sequence[Any] | Floats
Path = Callable[[Sample, Any], list[Fit]]
# Takes a slice of the grid. Gives [score, candidate, held-out row], fold after fold. Two classes have one score.
Decisions = Callable[[Any], Floats]

# For a rule whose probabilities matter too. The plain log-loss alone prefers no rule at all to a weak but useful one;
# a little of it still rules out candidates that classify as well and are far too sure.
MOSTLY_RESCALED = 0.97

# A path has turned up once its held-out loss is this much above the best, at least this many candidates later.
_RISE, _PATIENCE = 0.01, 2
# Inside the first block, and inside a later one: the rise that ends the path, and the number of values in X from which
# a candidate costs so much more to fit than to score that it pays to look.
_STEEP_RISE, _LARGE = (0.05, 0.02), (500_000, 30_000)
_NEWTON_STEPS = 60
# Scoring makes a dozen arrays as large as the decisions, so a tall table's candidates are scored a few at a time.
_MOST_DECISIONS = 200_000


@dataclass(frozen=True, kw_only=True)
class SplitSample(Sample):
    """A sample that brings its own folds: ``splits[fold]`` counts each row in the training and the held-out part."""

    splits: Ints


class Fold(NamedTuple):
    """Each row's weight in the training part and in the held-out part. It is zero where the row is not there."""

    train: Floats
    held: Floats


def part_of(sample: Sample, weights: Floats) -> Sample:
    """Return the rows that have weight in one part of a fold."""
    unweighted = sample.weights is None and weights.max() == 1
    return replace(sample, weights=None if unweighted else weights).subset(weights > 0)


def deal_folds(sample: Sample, folds: int, seed: int) -> list[Fold]:
    """Return stratified folds. Every training part has every class, so a tiny sample gets fewer folds."""
    if sample.carries in ("means", "scatter"):
        raise InputError("cross-validation needs rows to hold out. Use draw: rows, or a penalty other than cv.")
    rng, weights = np.random.default_rng(seed), row_weights(sample)
    if isinstance(sample, SplitSample):
        dealt = sample.splits * weights
    else:
        held = (
            _share_counts(sample, folds, rng)
            if sample.carries == "counts"
            else weights * _assign_rows(sample, folds, rng)
        )
        dealt = np.stack([weights - held, held], axis=1)
    return [fold for fold in map(Fold._make, dealt) if fold.held.any() and np.bincount(sample.y, fold.train).all()]


def _assign_rows(sample: Sample, folds: int, rng: np.random.Generator) -> Bools:
    """Deal out the subjects class by class; one with rows of several classes counts under its commonest."""
    subject = np.arange(len(sample.y)) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    cells = (subject.max() + 1) * sample.classes
    rows = np.bincount(subject * sample.classes + sample.y, minlength=cells).reshape(-1, sample.classes)
    present = rows > 0
    sole_source = present[:, present.sum(axis=0) == 1].any(axis=1)
    stratum = rows.argmax(axis=1)
    order = rng.permutation(np.flatnonzero(~sole_source))
    order = order[np.argsort(stratum[order], kind="stable")]
    fold = np.full(len(rows), _NEVER_HELD_OUT)
    if len(order):
        fold[order] = np.arange(len(order)) % min(folds, np.bincount(stratum[order]).max())
    return fold[subject] == np.arange(fold.max() + 1)[:, None]


def _share_counts(sample: Sample, folds: int, rng: np.random.Generator) -> Floats:
    """Return how many of each distinct row's observations each fold holds out, as if they were dealt one by one."""
    shares = np.zeros((folds, len(sample.y)))
    for label in range(sample.classes):
        members = sample.y == label
        left = np.rint(row_weights(sample)[members]).astype(np.int64)
        if left.sum() >= _HYPERGEOMETRIC_LIMIT:
            shares[:, members] = rng.multinomial(left, np.full(folds, 1 / folds)).T
        elif left.sum() > 1:
            for index in range(folds):
                taken = rng.multivariate_hypergeometric(left, left.sum() // (folds - index))
                shares[index, members] = taken
                left = left - taken
    return shares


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
    """Return the fit of the best candidate under a ``cv`` or ``oracle`` penalty. Ties go to the earlier candidate.

    Parameters
    ----------
    sample : Sample
        The training rows.
    penalty : Penalty
        As the method received it. Any form but ``oracle`` is cross-validated.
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
    held = np.array([fold.held for fold in folds])
    y, weights = sample.y[held.nonzero()[1]], held[held > 0]
    losses = np.empty(0)
    while (start := len(losses)) < len(grid) and not _turned_up(losses, block):
        stride = (2 if start else 4) if size > _LARGE[start >= block] else block
        decisions = decide(grid[start : start + min(stride, block - start % block)])
        parts = np.array_split(decisions, min(1 + decisions.size // _MOST_DECISIONS, decisions.shape[1]), axis=1)
        losses = np.concatenate([losses, *(held_out_losses(part, y, weights, penalty, rescale) for part in parts)])
    del decide, decisions, parts  # They can be larger than all that the last fit needs.
    for index in np.argsort(losses.round(12), kind="stable")[: np.isfinite(losses).sum()]:
        for fit in path(sample, grid[index : index + 1]):
            if fit.rule is not None:
                return replace(fit, details=fit.details | {"cv_loss": float(losses[index])})
    return _no_candidate(path(part_of(sample, folds[0].train), grid[:1]))


def _turned_up(losses: Floats, block: int) -> bool:
    """Return whether the held-out loss has passed its minimum. Inside a block, it must have risen twice running."""
    if len(losses) <= _PATIENCE or losses.argmin() >= len(losses) - _PATIENCE:
        return False
    if len(losses) % block == 0:
        return bool(losses[-1] > (1 + _RISE) * losses.min())
    return bool(losses[-3] < losses[-2] < losses[-1] > (1 + _STEEP_RISE[len(losses) > block]) * losses.min())


def tune_bounded(
    sample: Sample, penalty: Penalty, top: float, shares: Floats, path: Callable[..., list[Fit]], block: int
) -> Fit:
    """Tune a lasso whose loss can be unbounded, at ``shares`` of the ``top`` penalty, which keeps no feature.

    In the folds, ``path`` is given a ``looseness``: the residual allowed, as a share of the smallest penalty.
    """
    # A fold of a few rows can be unbounded even at the penalty that leaves the whole sample no feature.
    grid = top * np.append(4.0, shares) if top else np.ones(1)
    fold_path = partial(path, looseness=1e-3)
    return tune(sample, penalty, grid, path, fold_path=fold_path, rescale=MOSTLY_RESCALED, block=block)


def unbounded(penalty: float, cause: str, limit: float, top: float) -> Fit:
    """Return the fit at a penalty under the ``limit``, where the loss has no minimum."""
    message = (
        f"the loss is unbounded below at the penalty {penalty:g}, because {cause}. Use cv, or a larger penalty: all "
        f"below {limit:.3g} are unbounded, and {top:.3g} gives an estimate of zero."
    )
    return Fit(None, None, penalty, "unbounded", message)


def true_losses(sample: Sample, penalty: Penalty, fits: list[Fit]) -> Floats:
    """Return the oracle's loss for each of these fits, which have rules. It is infinite in place of NaN."""
    if penalty.judge is None:
        raise InputError("the oracle penalty needs the true model, which only a simulation has. Use cv.")
    # The refit leaves the difference alone, so only the error depends on it.
    judged = refit_all(fits, sample) if penalty.refit and penalty.target == "error" else fits
    losses = np.array([penalty.judge(fit) for fit in judged], dtype=float)
    return np.where(np.isnan(losses), np.inf, losses)


def _best_by_truth(sample: Sample, penalty: Penalty, fits: list[Fit]) -> Fit:
    usable = [fit for fit in fits if fit.rule is not None]
    losses = true_losses(sample, penalty, usable)
    return usable[losses.argmin()] if usable else _no_candidate(fits)


def _no_candidate(fits: list[Fit]) -> Fit:
    if fits and fits[0].rule is None:
        return Fit(None, status=fits[0].status, message=f"no candidate could be fitted: {fits[0].message}")
    return Fit(None, status="failed", message="no candidate could be fitted in every fold. Give a number as penalty.")


def _fold_by_fold(sample: Sample, folds: list[Fold], path: Path, refitted: bool, grid: Grid) -> Floats:
    """Return the held-out decisions, which are NaN for a candidate without a rule. One fold is copied at a time."""
    parts = []
    for fold in folds:
        train, X = part_of(sample, fold.train), sample.X[fold.held > 0]
        fits = refit_all(path(train, grid), train) if refitted else path(train, grid)
        decisions = np.full((1 if sample.classes == 2 else sample.classes, len(grid), X.shape[0]), np.nan)
        for index, fit in enumerate(fits):
            if fit.rule is not None:
                decisions[:, index] = fit.rule.decision(X).T
        parts.append(decisions)
    return np.concatenate(parts, axis=2)


def held_out_losses(decisions: Floats, y: Ints, weights: Floats, penalty: Penalty, rescale: float) -> Floats:
    """Return each candidate's mean loss over all the held-out rows; infinite if it failed in a fold."""
    usable = np.asarray(np.isfinite(decisions).all(axis=(0, 2)))
    decisions, shares = np.where(usable[:, None], decisions, 0.0), weights / weights.sum()
    if len(decisions) == 1:
        decisions = np.concatenate([np.zeros_like(decisions), decisions])
    if penalty.loss == "error":
        return np.where(usable, (decisions.argmax(axis=0) != y) @ shares, np.inf)
    below_top = decisions - decisions.max(axis=0)
    # The likeliest class has the odds 1 at any scale, so only its rivals are computed with.
    rivals = below_top.min(axis=0)[None] if len(decisions) == 2 else np.sort(below_top, axis=0)[:-1]
    losses = (np.log(1 + np.exp(rivals).sum(axis=0)) - below_top[y, :, np.arange(len(y))].T) @ shares
    if share := 1.0 if penalty.refit else rescale:
        losses = (1 - share) * losses + share * _rescaled_log_loss(below_top, rivals, y, weights)
    return np.where(usable, losses, np.inf)


def _rescaled_log_loss(below_top: Floats, rivals: Floats, y: Ints, weights: Floats) -> Floats:
    """Return each candidate's mean log-loss once its decisions are multiplied by the best t ≥ 0.

    No such factor changes a prediction, so this is a smooth measure of how well a rule classifies, however over- or
    underconfident it is. Softened labels keep t finite.
    """
    # A row of a class of n observations is taken to belong to it with chance (n + 1) / (n + 2).
    shares, classes, softening = weights / weights.sum(), len(below_top), 1 / (np.bincount(y, weights)[y] + 2)
    labels = np.where(np.arange(classes)[:, None] == y, 1 - softening, softening / (classes - 1))
    observed = -(below_top @ (labels * shares)[..., None]).sum(axis=(0, 2))
    # In units of the observed shortfall.
    rivals = rivals / np.where(observed > 0, observed, 1.0)[:, None]
    factor = _best_factor(rivals, shares)
    return np.log(1 + np.exp(factor[:, None] * rivals).sum(axis=0)) @ shares + factor


def _best_factor(rivals: Floats, shares: Floats) -> Floats:
    """Return the t at which a class drawn with odds exp(t·rivals) falls short of the top by 1 on average, or 0.

    The shortfall decays about exponentially, so Newton's method is applied to its logarithm. A candidate that has
    converged rests, so that it does not depend on the others.
    """
    count = rivals.shape[1]
    (factor, low), high, done = np.zeros((2, count)), np.full(count, np.inf), np.zeros(count, bool)
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            odds = np.exp(factor[:, None] * rivals)
            share = 1 / (1 + odds.sum(axis=0))
            odds *= rivals
            mean = odds.sum(axis=0) * share
            shortfall, slope = -(mean @ shares), ((odds * rivals).sum(axis=0) * share - mean * mean) @ shares
            low, high = np.where(shortfall > 1, (factor, high), (low, factor))
            aim = factor + (miss := np.log(shortfall)) * shortfall / slope
            # From far beyond the root, a step can return to where the last one began.
            trusted = (aim >= low) & (aim <= high) & (miss > -2)
            factor = np.where(done, factor, np.where(trusted, aim, (low + high) / 2))
            if (done := done | (trusted & (np.abs(miss) < 3e-3)) | (high == 0)).all():
                break
    return factor
