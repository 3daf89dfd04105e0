"""The two classes' covariances, as the network methods see them."""

from dataclasses import dataclass, replace

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import ROUNDING, class_means, class_variances
from genvsdisc.settings.errors import InputError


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
    """

    matrices: Floats
    means: Floats
    counts: Floats
    unit: Floats
    constant: Bools
    note: str

    def in_original_units(self, precision: Floats) -> Floats:
        return precision / np.outer(self.unit, self.unit)


def class_covariances(sample: Sample, *, standardize: bool, assume_centered: bool) -> ClassCovariances:
    """A feature that is constant within a class takes the pooled variance there, lest it overrule the rest."""
    if sample.classes != 2:
        raise InputError(f"a network difference needs two classes, not {sample.classes}. Compare them two at a time.")
    if sample.carries == "means" or (sample.carries == "scatter" and not assume_centered):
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
    return ClassCovariances(matrices / np.outer(unit, unit), means / unit, sample.counts, unit, constant, note)


def about_class_means(sample: Sample, moments: ClassCovariances) -> Sample:
    """The rows to cross-validate a difference on. Left in, distant means would classify so well that none is kept."""
    if not moments.means.any():
        return sample
    centres = (moments.means * moments.unit)[sample.y]
    deviations = sample.X - centres
    real = (np.abs(deviations) > ROUNDING * np.abs(centres)) & ~moments.constant[sample.y]
    return replace(sample, X=np.where(real, deviations, 0.0))


def difference_penalties(moments: ClassCovariances) -> Floats:
    """From the largest gap between the covariances to a tenth of its noise, about 1/√n times a variance."""
    top = float(np.abs(moments.matrices[0] - moments.matrices[1]).max())
    if top == 0:
        return np.ones(1)
    noise = np.median(np.einsum("yjj->yj", moments.matrices)) / np.sqrt(moments.counts.min())
    bottom = 0.1 * min(noise, top)
    return np.geomspace(top, bottom, min(int(np.log(bottom / top) / np.log(0.75)) + 2, 50))


def scatter(sample: Sample, label: int, centre: Floats) -> Floats:
    """The weighted sum of (x − centre)(x − centre)ᵀ over one class."""
    members = sample.y == label
    rows = sample.X[members] - centre
    if sample.weights is not None:
        rows *= np.sqrt(sample.weights[members])[:, None]
    return rows.T @ rows


def shrunk_to_diagonal(S: Floats, count: float) -> Floats:
    """A positive definite covariance: the correlations, shrunk by the share of their squares that noise explains."""
    variances = S.diagonal()
    squares = (S**2 / np.outer(variances, variances))[~np.eye(len(S), dtype=bool)]
    noise = (1 + squares).sum() / (count + 1)
    share = np.clip(noise / squares.sum(), 1e-8, 1.0) if squares.any() else 1.0
    return (1 - share) * S + share * np.diag(variances)
