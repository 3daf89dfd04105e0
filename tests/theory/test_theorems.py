import re
from collections import Counter
from math import inf, sqrt
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import norm
from sklearn.linear_model import Lasso

from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError
from genvsdisc.theory import (
    Curvature,
    ExponentialFamilyLoss,
    GMRFLoss,
    IsotropicLoss,
    LogisticLoss,
    Loss,
    PoissonLoss,
    Separability,
    cap,
    certificate,
    check_estimate,
    check_excess_risk,
    check_thresholding,
    excess_risk_constant,
    minimise,
    smallest_certified_penalty,
    theorem2_repaired,
    unique_on_support,
)


def states(checks):
    return {check.statement: check.state for check in checks}


def test_thirty_rows_break_the_printed_support_claim():
    X = np.repeat([[0.5, 0], [1, 1.3465]], 15, axis=0)
    loss = LogisticLoss(X, np.repeat([1, 0, 1, 0], [10, 5, 12, 3]), intercept=False)
    truth = np.array([np.log(4), 0])
    lemma1 = loss.separability(truth, loss.support(truth), "lemma1")
    estimate = minimise(loss, np.zeros(2), 0.002, tol=1e-13)
    printed, repaired, certified = check_estimate(loss, truth, estimate, 0.002, separability=lemma1)

    assert ((X**2).sum(axis=0) <= 30).all()
    assert printed.noise < 1e-15
    assert (printed.kappa, printed.psi, 1 / printed.beta) == pytest.approx((9.278351, 5.3608e-4, 1.3465), rel=1e-5)
    assert cap(printed.kappa, lemma1) == pytest.approx(0.0021567, abs=5e-8)
    assert estimate == pytest.approx([1.36779476, 2.6193e-5], abs=5e-9)
    assert (printed.state, printed.support_claim, printed.proved) == ("violated", "violated", 0)
    assert printed.observed < printed.bound
    assert (repaired.state, certified.state) == ("premise_unmet", "premise_unmet")
    assert repaired.reason.startswith("(iii)")


def test_no_proved_statement_is_violated(random_problem):
    seen = Counter()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        noise = 10 ** rng.uniform(-7, -0.5)
        loss, truth = random_problem(seed, noise)
        for penalty in (0.0, noise * 10 ** rng.uniform(-1, 2)):
            # A sloppy solver, and one that was given another penalty, must not produce a violation either.
            for solved_at, tol in ((penalty, 1e-12), (penalty, noise), (3 * penalty + noise, 1e-12)):
                estimate = minimise(loss, truth, solved_at, tol=tol)
                checks = check_estimate(loss, truth, estimate, penalty)
                assert states(check_estimate(loss, truth, estimate, penalty, costly=False)) == states(checks)
                seen.update(states(checks).items())
    for statement in ("theorem1", "theorem2_repaired", "certificate"):
        assert seen[statement, "violated"] == 0
        assert seen[statement, "held"] >= 5


def test_a_wrong_constant_is_caught():
    loss, truth = PoissonLoss([0.01, 1.0]), np.zeros(2)
    assert states(check_estimate(loss, truth, loss.minimiser())) == {"theorem1": "premise_unmet"}
    wrong = Separability(2, 100.0)
    assert states(check_estimate(loss, truth, loss.minimiser(), separability=wrong)) == {"theorem1": "violated"}


def test_a_wrong_constant_breaks_the_certificate_too():
    loss, truth = PoissonLoss([3.0, 1.0]), np.array([np.log(3), 0])
    checks = check_estimate(loss, truth, minimise(loss, truth, 1.5), 1.5, separability=Separability(2, inf))
    assert states(checks)["certificate"] == "violated"


def test_an_attained_bound_is_not_lost_to_rounding():
    for level in np.random.default_rng(0).uniform(0.01, 0.09, 200):
        raw = np.array([1e3 - level, 0])
        *_, certified = check_estimate(IsotropicLoss(raw), [1e3, 0], raw - [0.1, 0], 0.1)
        assert certified.observed == pytest.approx(certified.bound)
        assert certified.state == check_thresholding([1e3, 0], raw, 0.1).state == "held"


def test_a_loose_solver_is_named_as_the_reason():
    printed, *_ = check_estimate(IsotropicLoss([1.0, 0.01]), [1.0, 0.0], [0.905, 0.0], 0.1)
    assert (printed.state, printed.reason) == ("premise_unmet", "the solver's residual is too large: lower tol")


@pytest.mark.parametrize("costly", [True, False])
@pytest.mark.parametrize("penalty", [0.0, 0.1])
def test_a_nonsense_estimate_is_no_minimiser(penalty, costly):
    def found(estimate):
        return {c.state for c in check_estimate(IsotropicLoss([1.01, 0]), [1, 0], estimate, penalty, costly=costly)}

    allowed = (0.01 + penalty) / 10
    assert found([1.01 - penalty + 0.2 * allowed, 0]) == {"held"}
    assert found([1.01 - penalty + 1.1 * allowed, 0]) == found([1e3, -7]) == {"not_a_minimiser"}


@pytest.mark.parametrize("estimate", [np.zeros((2, 2)), -np.eye(2)])
def test_a_precision_outside_the_domain_is_no_minimiser(estimate):
    assert set(states(check_estimate(GMRFLoss(np.eye(2)), np.eye(2), estimate)).values()) == {"not_a_minimiser"}


class Overconfident(IsotropicLoss):
    """It claims a curvature a hundred times its own."""

    def curvature(self, truth, support):
        return Curvature(0.01)


@pytest.mark.parametrize("penalty", [0.0, 0.1])
def test_every_theorem_is_violated_by_a_false_constant(penalty):
    checks = check_estimate(Overconfident([1.01, 0]), [1, 0], [1.01 - penalty, 0], penalty)
    assert set(states(checks).values()) == {"violated"}


def test_lemma4_is_violated_by_a_threshold_that_does_not_shrink(monkeypatch):
    monkeypatch.setattr("genvsdisc.theory.checks.soft_threshold", lambda values, threshold: values)
    assert check_thresholding([1, 0], [1, 0.05], 0.1).state == "violated"


@given(st.floats(0.5, 50), st.floats(0, 0.9), st.floats(0.01, 100), st.floats(0.01, 1), st.floats(0, 1))
def test_the_repaired_premises_imply_the_certificate(kappa, incoherence, beta, share, noise):
    curvature, constants = Curvature(kappa, incoherence, incoherence), Separability(2, beta)
    penalty = 0.999 * share * 3 * curvature.psi * beta / (32 * kappa**2 * (1 + curvature.psi / 8) ** 2)
    gradient = noise * curvature.psi * penalty / 8
    repaired, certified = (form(curvature, constants, gradient, penalty) for form in (theorem2_repaired, certificate))
    assert repaired.unmet == certified.unmet == ""
    assert certified.bound <= repaired.bound


def test_the_cap_for_any_exponent():
    assert cap(2, Separability(3, 4)) == pytest.approx(4**-1.5 * 2)
    assert cap(2, Separability(2, 4, 0.1)) == pytest.approx(0.025)
    assert cap(1, Separability(2, inf)) == inf


def test_the_smallest_certified_penalty():
    assert 0.3 < smallest_certified_penalty(Curvature(1, 0.5, 0.5), Separability(2, inf), 0.1) < 0.3 * 1.011
    assert smallest_certified_penalty(Curvature(1, 1, 1), Separability(2, inf), 0.1) is None


def test_a3_fails_where_the_loss_is_flat():
    def huber(theta):
        return float(np.where(abs(theta) < 1, theta**2 / 2, abs(theta) - 0.5).sum())

    def family(statistic):
        return ExponentialFamilyLoss(
            huber, [statistic], mean=lambda t: t.clip(-1, 1), covariance=lambda t: np.diag(1.0 * (abs(t) < 0.999))
        )

    assert unique_on_support(family(0.5), np.array([0.2]), np.arange(1), 0)
    (check,) = check_estimate(family(1.0), [0.2], [50.0], separability=Separability(2, inf))
    assert check.reason.startswith("A3")


def test_a1_fails_for_a_repeated_column():
    loss = LogisticLoss(np.repeat([[1.0], [2.0], [3.0], [4.0]], 2, axis=1), [0, 1, 1, 0])
    (check,) = check_estimate(loss, np.zeros(3), np.zeros(3))
    assert check.reason.startswith("A1")


def test_the_reference_solver_agrees_with_a_lasso():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 20)), rng.normal(size=12)
    gram = X.T @ X / 12
    loss = ExponentialFamilyLoss(
        lambda t: t @ gram @ t / 2, X.T @ y / 12, mean=lambda t: gram @ t, covariance=lambda t: gram
    )
    expected = Lasso(0.05, fit_intercept=False, tol=1e-14, max_iter=100_000).fit(X, y).coef_
    np.testing.assert_allclose(minimise(loss, np.zeros(20), 0.05), expected, atol=1e-9)


def test_a_loss_without_a_minimum_or_constants_is_refused():
    with pytest.raises(InputError, match="has a minimum"):
        minimise(PoissonLoss([-1.0]), [0.0])
    unproved = ExponentialFamilyLoss(lambda theta: float(np.exp(theta).sum()), [1.0])
    with pytest.raises(InputError, match="certifies nothing"):
        check_estimate(unproved, [0.0], [0.0])
    with pytest.raises(InputError, match="2 entries"):
        check_estimate(Loss(), [0.0], [0.0, 1.0])


def test_lemma4_attains_three_at_twice_the_noise():
    truth = np.array([5.0, -5, 5, 0, 0])
    raw = truth + 0.1 * np.array([-1, 1, -1, 1, -1])
    check = check_thresholding(truth, raw, 0.2)
    assert (check.observed, check.bound) == pytest.approx((3 * sqrt(3) * 0.1,) * 2)
    assert check.state == check.support_claim == "held"
    assert check_thresholding(truth, raw, 0.09).state == "premise_unmet"


@pytest.mark.parametrize("distance", [0.2, 2.0, 8.0])
def test_the_excess_risk_constant_holds_and_is_attained(distance):
    means, rng = 3 + np.outer([-0.5, 0.5], [distance, 0]), np.random.default_rng(0)

    def check(weights, offset):
        rule = LinearRule(weights, offset - weights @ means.mean(axis=0))
        margins = rule.decision(means) / np.linalg.norm(weights)
        excess = (norm.cdf(margins[0]) + norm.sf(margins[1])) / 2 - norm.sf(distance / 2)
        return check_excess_risk(means, rule, excess)

    rules = distance * 10 ** rng.uniform(-2, 0.5, (500, 1)) * rng.normal(size=(500, 3))
    assert {check(rule[:2], rule[2]).state for rule in rules} == {"held"}
    backwards = check(np.array([-1e-9, 0]), 0)
    assert backwards.observed == pytest.approx(backwards.bound)
    assert (backwards.proved, backwards.source) == (0, "conjectured")
    assert excess_risk_constant(2) == pytest.approx(0.1707, abs=5e-5)


def test_the_documented_example_prints_what_the_docs_show(capsys):
    page = (Path(__file__).parents[2] / "docs" / "theory.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == shown
    assert "held" in shown
