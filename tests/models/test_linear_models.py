from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import stats

from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.error import exact_error, limit_error
from genvsdisc.methods.registry import METHODS
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.product import Bernoulli, Poisson
from genvsdisc.models.sampling import draw_samples
from genvsdisc.settings.errors import InputError

DENSITIES = {
    Isotropic: lambda model, k, X: stats.norm.logpdf(X, model.means[k]).sum(axis=1),
    Correlated: lambda model, k, X: stats.multivariate_normal.logpdf(X, model.means[k], model.covariances[k]),
    Bernoulli: lambda model, k, X: stats.bernoulli.logpmf(X, model.means[k]).sum(axis=1),
    Poisson: lambda model, k, X: stats.poisson.logpmf(X, model.means[k]).sum(axis=1),
}


@pytest.mark.parametrize("s", [0, 3])
@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (Isotropic, {"centre": -2.0}),
        (Correlated, {"rho": -0.1}),
        (Correlated, {"structure": "chain"}),
        (Bernoulli, {"rate": 0.2, "effect": -2.0}),
        (Poisson, {}),
    ],
)
def test_the_bayes_rule_is_the_ratio_of_the_densities(cls, params, s):
    model = cls(6, s, prior=0.2, **params)
    X = model.draw(1, 50, np.random.default_rng(0))
    odds = np.log(0.25) + DENSITIES[cls](model, 1, X) - DENSITIES[cls](model, 0, X)
    np.testing.assert_allclose(model.bayes_rule.decision(X), odds, atol=1e-10)


def test_the_isotropic_defaults_are_the_papers():
    model = Isotropic(512, 16)
    np.testing.assert_array_equal(model.means[:, [0, 15, 16]], [[0.75, 0.75, 1], [1.25, 1.25, 1]])
    assert exact_error(model, model.bayes_rule) == pytest.approx(0.158655, abs=1e-6)


def test_bernoulli_cells_are_distinct_and_multinomial():
    model = Bernoulli(4, 2, rate=0.3)
    cells, counts = model.draw_statistics(1, 10**10, np.random.default_rng(0))
    assert len(np.unique(cells, axis=0)) == len(cells) == 16
    assert stats.chisquare(counts, 1e10 * np.exp(DENSITIES[Bernoulli](model, 1, cells))).pvalue > 1e-3


@pytest.mark.parametrize("method", ["naive_bayes", "thresholded_means", "logistic"])
@pytest.mark.slow
def test_each_method_flattens_at_its_closed_form_limit(method):
    p, s, rho = 10, 2, 0.5
    model = Correlated(p, s, rho=rho)
    # Σ has eigenvalue 1 − ρ + pρ along the ones and 1 − ρ across them; the support has s²/p of its length along.
    spectrum, lengths = np.array([1 - rho + p * rho, 1 - rho]), np.array([s * s / p, s - s * s / p])
    margin = lengths @ spectrum**2 / np.sqrt((lengths @ spectrum**3) * (lengths @ spectrum))
    limit = limit_error(model, METHODS[method].path, Penalty(), {})
    assert limit == pytest.approx(stats.norm.sf(1 if method == "logistic" else margin))
    (sample,) = draw_samples(model, [50_000], [0])
    fit = resolve_name(METHODS[method].path)(sample, Penalty())
    assert exact_error(model, fit.rule) == pytest.approx(limit, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "method", "penalty", "options"),
    [
        (Isotropic(5, 2), "naive_bayes", Penalty(), {}),
        (Correlated(5, 2), "logistic", Penalty(value=0.1), {}),
        (Correlated(5, 2), "logistic", Penalty("cv"), {"features": "quadratic"}),
        (Correlated(5, 2), "thresholded_means", Penalty("cv"), {}),
        (Correlated(5, 2, prior=0.2), "naive_bayes", Penalty(refit=True), {}),
        (Correlated(5, 2), "dtrace", Penalty(), {}),
    ],
)
def test_no_limit_is_claimed_where_the_formula_does_not_apply(model, method, penalty, options):
    assert limit_error(model, METHODS[method].path, penalty, options) is None


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (Isotropic, {"prior": 1.0}),
        (Isotropic, {"distance": -1.0}),
        (Correlated, {"rho": -0.3}),
        (Correlated, {"rho": 1.0}),
        (Correlated, {"structure": "ring"}),
        (Bernoulli, {"rate": 1.0}),
        (Bernoulli, {"effect": 1000.0}),
        (Poisson, {"rate": 0.0}),
        (Poisson, {"rate": 1e9}),
    ],
)
def test_impossible_settings_are_named(cls, params):
    with pytest.raises(InputError, match=next(iter(params))):
        cls(5, 2, **params)
