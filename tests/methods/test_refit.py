import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.refit import refit, refit_all
from genvsdisc.rules import LinearRule, QuadraticRule
from genvsdisc.settings.errors import InputError

DIRECTION = np.array([-1.0, 1, 0, 0, 0, 0.3])
RULES = {
    "linear": LinearRule(DIRECTION, 40.0),
    "tiny": LinearRule(1e-20 * DIRECTION, 0.0),
    "backwards": LinearRule(-1e8 * DIRECTION, 1.0),
    "quadratic": QuadraticRule(np.diag(DIRECTION), 3.0, DIRECTION),
    "other": SimpleNamespace(decision=lambda X: np.tanh(X @ DIRECTION)),
}


@pytest.mark.parametrize("name", RULES)
def test_the_refit_is_a_weighted_logistic_regression_on_the_score(shifted, name):
    sample = replace(shifted(), weights=np.random.default_rng(1).uniform(0.2, 3, 80))
    scores = RULES[name].decision(sample.X)
    scores = ((scores - scores.mean()) / scores.std())[:, None]
    reference = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(scores, sample.y, sample.weights)
    fit = refit(Fit(RULES[name], DIRECTION, 0.3), sample)
    np.testing.assert_allclose(fit.rule.decision(sample.X), reference.decision_function(scores), atol=1e-7)
    assert fit.difference is DIRECTION
    assert fit.penalty == 0.3
    assert name == "other" or type(fit.rule) is type(RULES[name])


@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize("slope", [0.1, 3, 30])
def test_heavy_tailed_scores_solve_the_score_equations(share, slope):
    rng = np.random.default_rng(0)
    x = rng.standard_cauchy(2000)
    y = (rng.random(2000) < expit(slope * x + np.log(share / (1 - share)))).astype(int)
    errors = expit(refit(Fit(LinearRule(np.ones(1), 0.0)), Sample(x[:, None], y)).rule.decision(x[:, None])) - y
    np.testing.assert_allclose([errors.mean(), errors @ x / 2000], 0, atol=1e-9)


def test_separated_scores_get_platts_finite_answer():
    sample = Sample(np.array([[5.0], [5], [5], [9], [9]]), np.array([0, 0, 0, 1, 1]))
    fit = refit(Fit(LinearRule(np.ones(1), 0.0)), sample)
    np.testing.assert_allclose(expit(fit.rule.decision(sample.X)), [1 / 5] * 3 + [3 / 4] * 2)
    assert fit.status == "ok"


def test_a_constant_score_gives_the_base_rate(shifted):
    rule = refit(Fit(LinearRule(np.zeros(6), -7.0)), shifted()).rule
    assert not rule.weights.any()
    assert rule.intercept == pytest.approx(np.log(50 / 30))


def test_what_cannot_be_refitted(shifted):
    failed, fit = Fit(None, status="failed"), Fit(RULES["linear"])
    assert refit(failed, shifted()) is failed
    assert refit(fit, replace(shifted(), carries="scatter")) is fit
    with pytest.raises(InputError, match="refit: false"):
        refit(fit, shifted((5, 5, 5)))


def test_the_light_methods_load_no_heavy_package():
    script = """
import sys
import numpy as np
from genvsdisc import Penalty, Sample
from genvsdisc.evaluation import error
from genvsdisc.methods import refit
from genvsdisc.methods import classifier, naive_bayes, shrunken_centroids, thresholded_means
sample = Sample(np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2)
for form in ("cv", "plugin"):
    refit.refit(thresholded_means.fit(sample, Penalty(form)), sample)
print(*sorted({"numba", "scipy", "sklearn", "pandas"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_candidates_refitted_together_are_as_if_alone():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    sample = Sample(rng.standard_t(2, size=(60, 3)) + np.outer(y, [0.5, 3, 1000]), y, rng.uniform(1, 3, 60))
    fits = [Fit(None, status="singular"), *(Fit(LinearRule(w, 1.0)) for w in (*np.eye(3), np.zeros(3)))]
    together = refit_all(fits, sample)
    assert together[0] is fits[0]
    for joint, fit in zip(together[1:], fits[1:], strict=True):
        np.testing.assert_allclose(
            joint.rule.decision(sample.X), refit(fit, sample).rule.decision(sample.X), atol=1e-12
        )
