"""What the network methods share: the two classes' covariances, the rule, and tuning two penalties together.

With D = Θ₁ − Θ₀, m the midpoint of the means, δ their difference and u = x − m, two normal classes have the log-odds

    −uᵀDu/2 + uᵀ(Θ₀ + Θ₁)δ/2 − δᵀDδ/8 + ½ log(det Θ₁ / det Θ₀) + the prior log-odds.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import Check, is_positive
from genvsdisc.methods.moments import ROUNDING, class_means, class_variances
from genvsdisc.methods.tuning import true_losses, tune
from genvsdisc.rules import QuadraticRule, centred_rule
from genvsdisc.settings.errors import InputError

_WORDS = ("auto", "rate", "likelihood", "joint")


def _is_class_penalty(written: Any) -> bool:
    size = written["rate"] if isinstance(written, dict) and list(written) == ["rate"] else written
    return written in _WORDS or (not isinstance(size, bool) and (size == 0 or is_positive(size)))


CLASS_PENALTY = Check(_is_class_penalty, f"Choose a number, 0 or more, {{rate: c}}, or one of {', '.join(_WORDS)}.")
ClassPenalty = Annotated[
    float | Literal["auto", "rate", "likelihood", "joint"] | dict[Literal["rate"], float], CLASS_PENALTY
]


@dataclass(frozen=True)
class ClassCovariances:
    """Moments of the features divided by ``unit``.

    Attributes
    ----------
    matrices : (2, p, p), each divided by its class's count.
    means : (2, p); zero if the data are assumed centred.
    unit : (p,), one scale for both classes, since a scale for each would change the difference.
    constant : (2, p), the features without variance in each class.
    note : what was done about them.
    in_fold : they are of a fold's training rows, where a looser tolerance will do.
    needs_intercept : False where a rule's intercept will be refitted or ignored, which saves up to half of the cost.
    """

    matrices: Floats
    means: Floats
    counts: Floats
    unit: Floats
    constant: Bools
    note: str
    standardized: bool
    centred: bool
    in_fold: bool = False
    needs_intercept: bool = True

    @property
    def sizes(self) -> str:
        return f"n = {self.counts[0]:g} and {self.counts[1]:g}, p = {len(self.unit)}"

    def in_original_units(self, precision: Floats) -> Floats:
        return precision / np.outer(self.unit, self.unit)


def class_covariances(sample: Sample, *, standardize: bool, assume_centered: bool) -> ClassCovariances:
    """Return the two classes' moments.

    A feature that is constant within a class takes the pooled variance there, lest it overrule the rest.
    """
    if sample.carries == "scatter" and not assume_centered:
        raise InputError("these statistics hold no covariance about the mean. Use draw: rows, or assume_centered.")
    means = np.zeros((2, sample.p)) if assume_centered else class_means(sample)
    matrices = np.stack([scatter(sample, label, means[label]) / sample.counts[label] for label in (0, 1)])
    variances = np.einsum("yjj->yj", matrices)
    constant = class_variances(variances, means, sample.counts[:, None])[0] == 0
    matrices *= ~(constant[:, :, None] | constant[:, None, :])
    pooled = sample.counts @ variances / sample.counts.sum()
    # Constant in both classes: the gap between the means sets the scale, if there is one.
    pooled = np.where(pooled > 0, pooled, (means[1] - means[0]) ** 2 / 16)
    pooled[pooled == 0] = np.median(pooled[pooled > 0]) if pooled.any() else 1.0
    variances[:] = np.where(constant, pooled, variances)
    unit = np.sqrt(pooled) if standardize else np.ones(sample.p)
    count = constant.any(axis=0).sum()
    note = f"{count} of {sample.p} features are constant within a class, and took the pooled variance." if count else ""
    return ClassCovariances(
        matrices / np.outer(unit, unit), means / unit, sample.counts, unit, constant, note, standardize, assume_centered
    )


def _about_class_means(sample: Sample, moments: ClassCovariances) -> Sample:
    """Return the rows to cross-validate a difference on.

    Left in, distant means would classify so well that none is kept.
    """
    if not moments.means.any():
        return sample
    centres = (moments.means * moments.unit)[sample.y]
    deviations = sample.X - centres
    real = (np.abs(deviations) > ROUNDING * np.abs(centres)) & ~moments.constant[sample.y]
    return replace(sample, X=np.where(real, deviations, 0.0))


def difference_penalties(moments: ClassCovariances) -> Floats:
    """Return penalties from the largest gap between the covariances to a tenth of its noise, a variance over √n."""
    top = float(np.abs(moments.matrices[0] - moments.matrices[1]).max())
    if top == 0:
        return np.ones(1)
    noise = np.median(np.einsum("yjj->yj", moments.matrices)) / np.sqrt(moments.counts.min())
    bottom = 0.1 * min(noise, top)
    return np.geomspace(top, bottom, min(int(np.log(bottom / top) / np.log(0.75)) + 2, 50))


def scatter(sample: Sample, label: int, centre: Floats) -> Floats:
    """Return the weighted sum of (x − centre)(x − centre)ᵀ over one class."""
    members = sample.y == label
    rows = sample.X[members] - centre
    if sample.weights is not None:
        rows *= np.sqrt(sample.weights[members])[:, None]
    return rows.T @ rows


def shrunk_to_diagonal(S: Floats, count: float) -> Floats:
    """Return a positive definite covariance, whose correlations are shrunk by the share that noise explains."""
    variances = S.diagonal()
    squares = (S**2 / np.outer(variances, variances))[~np.eye(len(S), dtype=bool)]
    noise = (1 + squares).sum() / (count + 1)
    share = np.clip(noise / squares.sum(), 1e-8, 1.0) if squares.any() else 1.0
    return (1 - share) * S + share * np.diag(variances)


def mean_weights(moments: ClassCovariances, precisions: Sequence[Floats], shrink: bool = True) -> Floats:
    """Return (Θ₀ + Θ₁)δ/2, less the share that noise in δ explains, so that equal means add little to the rule."""
    pooled = (precisions[0] + precisions[1]) / 2
    shift = moments.means[1] - moments.means[0]
    weights = pooled @ shift
    if not shrink or not shift.any():
        return weights
    noise = np.vdot(pooled, np.tensordot(1 / moments.counts, moments.matrices, 1))
    # Some is always kept: if nothing else differs, the means still decide.
    return weights * max(1 - noise / (shift @ weights), 0.05)


def network_rule(
    moments: ClassCovariances, difference: Floats, covariances: Sequence[Floats], weights: Floats | None
) -> QuadraticRule:
    """Return the rule in the original units, from arguments in the units of ``moments``.

    ``covariances`` are positive definite estimates.
    """
    intercept = float(np.log(moments.counts[1] / moments.counts[0]))
    if moments.needs_intercept:
        intercept += _half_log_det_ratio(difference, covariances)
    matrix = moments.in_original_units(difference)
    if weights is None or not moments.means.any():
        return QuadraticRule(matrix, intercept)
    midpoint, shift = moments.means.mean(axis=0), moments.means[1] - moments.means[0]
    height = intercept - shift @ difference @ shift / 8
    return centred_rule(matrix, height, weights / moments.unit, midpoint * moments.unit)


def _half_log_det_ratio(difference: Floats, covariances: Sequence[Floats]) -> float:
    """Return ½ Σ ab·log(a/b)/(a − b), over the paired eigenvalues a of Σ₀D and b of Σ₁D.

    For D = Θ₁ − Θ₀, ab = a − b and this is ½ log(det Θ₁ / det Θ₀). Unlike that, it exists for every D and is
    proportional to it, so that shrinking D does not move the boundary.
    """
    used = np.flatnonzero(difference.any(axis=0))
    block = np.ix_(used, used)
    roots = np.linalg.cholesky(np.stack([covariance[block] for covariance in covariances]))
    a, b = np.linalg.eigvalsh(roots.transpose(0, 2, 1) @ difference[block] @ roots)
    agree = a * b > 0
    a, ratio = a[agree], a[agree] / b[agree]
    return float(a @ np.divide(np.log(ratio), ratio - 1, out=np.ones(len(a)), where=ratio != 1)) / 2


def class_penalty_form(class_penalty: Any, penalty: Penalty) -> Any:
    """Return the option as written, with ``auto`` worked out."""
    if class_penalty != "auto":
        return class_penalty
    return "joint" if penalty.tuned else 0.0 if penalty.form == "number" and penalty.value == 0 else "rate"


def tune_difference(
    sample: Sample,
    penalty: Penalty,
    moments: ClassCovariances,
    grid: Floats,
    path: Callable[[ClassCovariances, Floats], Iterable[Fit]],
    block: int | None = None,
) -> Fit:
    """Return the best fit of ``path(covariances, penalties)``, which is given ``moments`` or a fold's covariances.

    With a ``block``, the search stops once the loss has turned up. A fixed penalty is scored by cross-validation.
    """
    if penalty.form != "oracle":
        sample = _about_class_means(sample, moments)

    def whole_path(_: Sample, penalties: Floats) -> list[Fit]:
        fits = path(moments, penalties)
        if block and penalty.form == "oracle":
            # A path's dense end is slow.
            return [_best_until_turned_up(fits, sample, penalty, patience=3, rise=1.25)]
        return list(fits)

    def fold_path(train: Sample, penalties: Floats) -> list[Fit]:
        own = class_covariances(train, standardize=moments.standardized, assume_centered=True)
        return list(path(replace(own, in_fold=True, needs_intercept=not penalty.refit), penalties))

    return tune(sample, penalty, grid, whole_path, fold_path=fold_path, rescale=1.0, block=block)


def best_of_class_penalties(sample: Sample, penalty: Penalty, fits: Iterable[Fit]) -> Fit:
    """Return the best of the tuned fits at falling class penalties. Cross-validation stops after two do not help."""
    return _best_until_turned_up(fits, sample, penalty, patience=np.inf if penalty.form == "oracle" else 2, rise=1.02)


def _best_until_turned_up(fits: Iterable[Fit], sample: Sample, penalty: Penalty, patience: float, rise: float) -> Fit:
    """Return the best fit. The search ends ``patience`` fits past it, once the loss is ``rise`` times as high."""
    taken, losses = [], []
    for fit in fits:
        taken.append(fit)
        losses.append(_tuning_loss(fit, sample, penalty))
        if np.argmin(losses) < len(losses) - patience and losses[-1] > rise * min(losses):
            break
    return taken[np.argmin(losses)]


def _tuning_loss(fit: Fit, sample: Sample, penalty: Penalty) -> float:
    """Return the true loss under ``oracle``, and else the held-out loss that the fit was chosen by."""
    if fit.rule is None:
        return np.inf
    return float(true_losses(sample, penalty, [fit])[0] if penalty.form == "oracle" else fit.details["cv_loss"])
