"""A test for each feature: are its means, or the shares of its levels, the same in every class?

The statistic is Brown and Forsythe's F, on one mean for each subject and class, with a covariance summed over subjects.
For two classes of one size that is Welch's t, and for subjects seen in both classes the paired t. A feature with
two values, of which each subject has one, makes a table of counts and gets Fisher's exact test.
With covariates or pairs, the same kind of F comes from a linear model that holds them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import digamma, fdtrc, polygamma
from scipy.stats import false_discovery_control, hypergeom

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.tables.adjustment import covariate_columns, regress_subjects
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Table

# Variances are moderated where their own degrees of freedom are few, and enough features share one scale.
FEW_DF = 30
FEWEST_FEATURES = 50
_WEAKEST_PRIOR = 1.0
_BLOCK_CELLS = 1_000_000
# Beyond this the prior is as good as exact.
_MOST_DF = 1e6


@dataclass(frozen=True)
class FeatureTests:
    """One p-value and q-value for each feature: 1 if it is constant, and NaN unless two classes have two values each.

    ``prior_df`` is what moderation added to each variance's degrees of freedom; 0 if there was none.
    """

    p_value: Floats
    q_value: Floats
    prior_df: float


class _MeanSquares(NamedTuple):
    """The two mean squares of an F test and their degrees of freedom, with one value for each column.

    Attributes
    ----------
    unfloored : ``within`` before it was raised to the pooled variance.
    planned_df : what ``within_df`` would be if the classes varied alike.
    exact : the exact p-value, or NaN where there is none.
    """

    between: Floats
    within: Floats
    unfloored: Floats
    between_df: Floats
    within_df: Floats
    planned_df: Floats
    mean: Floats
    discrete: Bools
    exact: Floats


def feature_tests(table: Table) -> FeatureTests:
    """Test each feature. A categorical one is tested level by level, and combined by Simes's rule."""
    subjects, holds = subjects_of(table.sample())
    rows = np.arange(len(table.y))
    summing = csr_array((np.ones(len(rows)), (subjects * holds.shape[1] + table.y, rows)), (holds.size, len(rows)))
    covariates = covariate_columns(table.covariates, table.design, len(rows))
    sources, parts = [], []
    for source, columns in _blocks(table, max(_BLOCK_CELLS // max(holds.size, len(rows)), 1)):
        sources.append(source)
        parts.append(
            _model_squares(columns, covariates, table)
            if table.design.modelled
            else _mean_squares(columns, summing, holds)
        )
    source, squares = np.concatenate(sources), _MeanSquares(*map(np.concatenate, zip(*parts, strict=True)))
    squares, prior_df = _moderated(squares)
    by_column = fdtrc(squares.between_df, squares.within_df, squares.between / squares.within)
    by_column = np.where(np.isnan(squares.exact), by_column, squares.exact)

    p_value = np.full(len(table.feature_names), np.nan)
    p_value[source] = by_column
    for feature in table.levels:
        levels = by_column[(source == feature) & np.isfinite(by_column)]
        p_value[feature] = false_discovery_control(levels).min() if len(levels) else np.nan
    q_value, tested = np.full(len(p_value), np.nan), np.isfinite(p_value)
    q_value[tested] = false_discovery_control(p_value[tested])
    # A constant cannot be a false finding, so it does not count against the others.
    constant = np.equal(*table.extremes)
    p_value[constant] = q_value[constant] = 1
    return FeatureTests(p_value, q_value, prior_df)


def _blocks(table: Table, width: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield a few columns at a time with their features: numbers as they are, and an indicator for each level."""
    wanted = [(j, level) for j in range(table.X.shape[1]) for level in range(len(table.levels.get(j, [None])))]
    X = table.X.tocsc() if is_sparse(table.X) else table.X
    for start in range(0, len(wanted), width):
        source, level = np.array(wanted[start : start + width]).T
        values = X[:, source].toarray() if is_sparse(X) else X[:, source]
        yield source, np.where(np.isin(source, list(table.levels)) & ~np.isnan(values), values == level, values)


def _mean_squares(columns: Floats, summing: csr_array, holds: Bools) -> _MeanSquares:
    lowest, highest = np.fmin.reduce(columns, axis=0), np.fmax.reduce(columns, axis=0)
    two_valued = ~((columns > lowest) & (columns < highest)).any(axis=0)
    # Arrays are (columns, subjects, classes) from here on.
    totals, counts = (
        (summing @ part).T.reshape(-1, *holds.shape) for part in (np.nan_to_num(columns - lowest), ~np.isnan(columns))
    )
    observed = (counts > 0) & ((counts > 0).sum(axis=1, keepdims=True) > 1)
    values = observed * totals / np.maximum(counts, 1)
    sizes = observed.sum(axis=1)
    used, n = sizes > 0, np.maximum(sizes, 2)
    contrasts = np.where(used.sum(axis=1) > 1, used.sum(axis=1) - 1, np.nan)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    means = values.sum(axis=1) / n
    mean = (shares * means).sum(axis=1)
    between = (sizes * (means - mean[:, None]) ** 2).sum(axis=1)

    # Each subject's pull on the class means, and on their spread about the mean of all.
    residuals = observed * (values - means[:, None])
    pulls = residuals / np.sqrt(n * (n - 1))[:, None]
    pulls = (pulls - pulls @ shares[:, :, None]) * np.sqrt(sizes)[:, None]
    parts = (pulls**2).sum(axis=2)
    covariance = pulls.transpose(0, 2, 1) @ pulls

    # A small class of skewed values often misses its tail, and has both a low mean and a low variance. So the pooled
    # variance is a floor. Two values can leave no variance within classes at all: their floor is that of all rows.
    discrete = two_valued | (parts.sum(axis=1) <= 1e-20 * between)
    squares = (residuals**2).sum(axis=1)
    rest = np.maximum(sizes.sum(axis=1) - 1 - np.where(discrete, 0, contrasts), 1)
    pooled = (squares.sum(axis=1) + discrete * between) / rest
    lacking = np.maximum(pooled - ((1 - shares) * squares / (n - 1)).sum(axis=1) / contrasts, 0)
    roots = np.sqrt(shares)
    covariance += lacking[:, None, None] * (used[:, None] * np.eye(holds.shape[1]) - roots[:, None] * roots[..., None])

    within = np.einsum("ckk->c", covariance)
    varies = within > 0
    within[~varies] = np.nan
    # Scaled by its largest eigenvalue, a χ² keeps the far tail that false discovery rates rest on.
    largest = np.linalg.eigvalsh(np.nan_to_num(covariance))[:, -1]
    counted = varies & two_valued & (observed.sum(axis=2) <= 1).all(axis=1)
    counted &= ((values == 0) | np.isclose(values, (highest - lowest)[:, None, None], 1e-9, 0)).all(axis=(1, 2))
    exact = np.full(len(within), np.nan)
    exact[counted] = _fisher((values[counted] > 0).sum(axis=1), sizes[counted])
    planned = satterthwaite((observed * ((1 - shares) / n)[:, None]).sum(axis=2), holds, observed)
    return _MeanSquares(
        between=between / contrasts,
        within=within / contrasts,
        unfloored=parts.sum(axis=1) / contrasts,
        between_df=within / np.where(varies, largest, 1),
        within_df=np.minimum(satterthwaite(parts, holds, observed), planned),
        planned_df=planned,
        mean=mean + lowest,
        discrete=discrete,
        exact=exact,
    )


def _model_squares(columns: Floats, covariates: Floats, table: Table) -> _MeanSquares:
    """Return a linear model's mean squares. As in Welch's test, each class's variance has its own weight."""
    lowest, highest = np.fmin.reduce(columns, axis=0), np.fmax.reduce(columns, axis=0)
    fitted = regress_subjects(columns - lowest, table.y, covariates, table.groups, paired=table.design.paired)
    squares, df = fitted.squares.sum(axis=0), fitted.df.sum(axis=0)
    # A feature that the covariates explain wholly leaves only rounding.
    tested = (df > 0.5) & (fitted.contrasts > 0) & (fitted.between + squares > 1e-20 * (highest - lowest) ** 2)
    contrasts, own = np.where(tested, fitted.contrasts, np.nan), np.where(fitted.df > 0, fitted.df, np.inf)
    discrete = ~((columns > lowest) & (columns < highest)).any(axis=0) | (squares <= 1e-20 * fitted.between)
    say = fitted.leverage / contrasts
    parts = say * fitted.squares / own
    pooled = (squares + discrete * fitted.between) / (df + discrete * contrasts)
    with np.errstate(divide="ignore", invalid="ignore"):
        planned = np.minimum(1 / (say**2 / own).sum(axis=0), df)
        within_df = np.fmin(parts.sum(axis=0) ** 2 / (parts**2 / own).sum(axis=0), planned)
    return _MeanSquares(
        between=fitted.between / contrasts,
        within=np.maximum(parts.sum(axis=0), pooled),
        unfloored=parts.sum(axis=0),
        between_df=contrasts,
        within_df=within_df,
        planned_df=planned,
        mean=np.nansum(columns, axis=0) / np.maximum((~np.isnan(columns)).sum(axis=0), 1),
        discrete=discrete,
        exact=np.full(len(contrasts), np.nan),
    )


def _fisher(hits: Ints, sizes: Ints) -> Floats:
    """Return twice the smaller tail of each class against the rest, combined by Simes's rule over the classes."""
    tables = np.broadcast_arrays(hits, sizes.sum(axis=1, keepdims=True), hits.sum(axis=1, keepdims=True), sizes)
    # The tails are slow to compute, and most tables recur.
    (hit, *margins), slots = np.unique(np.reshape(tables, (4, hits.size)), axis=1, return_inverse=True)
    tails = np.minimum(hypergeom.cdf(hit, *margins), hypergeom.sf(hit - 1, *margins))[slots].reshape(hits.shape)
    return (np.sort(np.minimum(2 * tails, 1)) * hits.shape[1] / np.arange(1, hits.shape[1] + 1)).min(axis=1)


def _moderated(squares: _MeanSquares) -> tuple[_MeanSquares, float]:
    """Return the mean squares after empirical Bayes moderation, and the degrees of freedom that this adds."""
    alike = np.isfinite(squares.within) & ~squares.discrete
    df, means = squares.planned_df[alike], squares.mean[alike]
    if alike.sum() < FEWEST_FEATURES or np.median(df).round(6) > FEW_DF:
        return squares, 0.0
    own = squares.within[alike]
    prior, prior_df = _fit_prior(own, df, means)
    # The floor makes variances look more alike than they are.
    if (prior_df := min(prior_df, _fit_prior(squares.unfloored[alike], df, means)[1])) < _WEAKEST_PRIOR:
        return squares, 0.0
    within, gained = squares.within.copy(), np.zeros(len(alike))
    # A variance too large to have come from the prior is left alone, since shrinking it would make a false finding.
    gained[alike] = np.where(fdtrc(df, prior_df, own / prior) > 1 / len(own), min(prior_df, df.sum()), 0)
    within[alike] = (df * own + gained[alike] * prior) / (df + gained[alike])
    # A variance that is low by chance hides how unequal the classes are, which the typical feature shows.
    between_df, within_df = (
        np.where(alike, np.minimum(own, np.median(own[alike])), own) for own in (squares.between_df, squares.within_df)
    )
    moderated = squares._replace(within=within, between_df=between_df, within_df=within_df + gained)
    return moderated, float(gained.max())


def _fit_prior(variances: Floats, df: Floats, means: Floats) -> tuple[Floats, float]:
    """Return each feature's prior variance and the prior's degrees of freedom, by limma's method with a trend.

    That matches the mean and the variance of the logarithms, about a natural spline with four knots.
    """
    logs = np.log(variances) - digamma(df / 2) + np.log(df / 2)
    # The variance of counts and intensities goes with a power of their mean.
    level = np.log(means) if (means > 0).all() else means
    knots = np.unique(np.quantile(level, [0, 1 / 3, 2 / 3, 1]))
    basis = np.ones((len(level), 1))
    # Centred features have means that differ by rounding alone.
    if np.ptp(means) > 1e-8 * np.sqrt(np.median(variances)):
        basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(level)
    trend = basis @ np.linalg.lstsq(basis, logs)[0]
    excess = ((logs - trend) ** 2).sum() / (len(logs) - basis.shape[1]) - polygamma(1, df / 2).mean()
    half = _MOST_DF / 2
    if excess > polygamma(1, half):
        half = brentq(lambda x: polygamma(1, x) - excess, 1e-6, half)
    return np.exp(trend + digamma(half) - np.log(half)), 2 * half


def satterthwaite(parts: Floats, holds: Bools, observed: Bools) -> Floats:
    """Return the degrees of freedom of a variance that is a sum over subjects.

    That is Welch's value where each subject has one class, and subjects − 1 where all have every class. Subjects who
    hold the same classes are taken to vary alike, and each class that they hold costs them its mean.

    Parameters
    ----------
    parts : (tests, subjects), what each subject adds to the variance.
    holds : (subjects, classes), the classes that each subject has rows of.
    observed : (tests, subjects, classes), where each test has a value; or (1, subjects, classes) for all alike.
    """
    sizes = observed.sum(axis=1)
    sizes = np.where(sizes > 1, sizes, np.inf)
    present = observed.max(axis=2)
    kinds, kind_of = np.unique(holds, axis=0, return_inverse=True)
    uncertainty = np.zeros(len(parts))
    for index, kind in enumerate(kinds):
        members = kind_of == index
        df = np.maximum(present[:, members].sum(axis=1), 1) * (1 - 1 / sizes[:, kind].min(axis=1))
        uncertainty += parts[:, members].sum(axis=1) ** 2 / df
    return np.divide(parts.sum(axis=1) ** 2, uncertainty, out=np.full(len(parts), np.inf), where=uncertainty > 0)
