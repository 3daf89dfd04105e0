import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from inspect import signature

import numpy as np
import pytest

from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import parse_penalty
from genvsdisc.methods.refit import refit
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.model import Model
from genvsdisc.models.product import Bernoulli, Poisson
from genvsdisc.models.sampling import draw_samples
from genvsdisc.settings.errors import InputError
from genvsdisc.theory import STATEMENTS, check_fit, corollaries
from genvsdisc.theory.survey import survey

PENALISED = ["theorem2", "theorem2_repaired", "certificate"]
WEAK_CHAIN = GMRF(8, 2, rho=0.1)
BINARY = Bernoulli(6, 2, effect=1.0)
CENTRED = {"assume_centered": True, "tol": 1e-11}
PLAIN = CENTRED | {"class_penalty": 0}


def draw(model, n, seed=0):
    return next(draw_samples(model, [n], [seed], statistics=n > 10**5))


def fitted(sample, method, penalty, options):
    function = import_module(f"genvsdisc.methods.{method}").fit
    defaults = {name: p.default for name, p in signature(function).parameters.items() if p.default is not p.empty}
    return function(sample, parse_penalty(penalty).resolved(sample.p, sample.n), **options), defaults | options


def rows(model, n, method, penalty, options, seed=0, **settings):
    sample = draw(model, n, seed)
    fit, options = fitted(sample, method, penalty, options)
    assert fit.status == "ok"
    return check_fit(model, sample, fit, method=method, options=options, **settings)


def states(found):
    return {row["statement"]: row["state"] for row in found}


CASES = [
    (Isotropic(16, 2), "thresholded_means", 0, {}, ["theorem1"]),
    (Isotropic(16, 2, prior=0.1), "thresholded_means", {"rate": 60}, {}, [*PENALISED, "lemma4"]),
    (Isotropic(16, 0), "thresholded_means", {"rate": 40}, {}, [*PENALISED, "lemma4"]),
    (Isotropic(16, 2), "naive_bayes", 1, {"variances": "unit"}, ["theorem1"]),
    (BINARY, "naive_bayes", 0, {}, ["theorem1"]),
    (BINARY, "naive_bayes", 1000, {}, ["theorem1"]),
    (Poisson(16, 2, prior=0.3), "naive_bayes", 1000, {}, ["theorem1"]),
    (BINARY, "logistic", 0, {"tol": 1e-11}, ["theorem1"]),
    (BINARY, "logistic", {"rate": 8}, {"tol": 1e-11}, PENALISED),
    (Bernoulli(6, 2, prior=0.2, rate=0.3), "logistic", {"rate": 8}, {"tol": 1e-11}, PENALISED),
    (WEAK_CHAIN, "thresholded_precisions", 0, CENTRED, ["theorem1"]),
    (WEAK_CHAIN, "thresholded_precisions", 0.01, CENTRED | {"class_penalty": 0.002}, [*PENALISED, "lemma4"]),
    (WEAK_CHAIN, "thresholded_precisions", 0.01, PLAIN | {"diagonal": False}, ["theorem1", "lemma4"]),
    (WEAK_CHAIN, "thresholded_precisions", "plugin", PLAIN, ["theorem1"]),
    (WEAK_CHAIN, "dtrace", {"rate": 80}, CENTRED, PENALISED),
]  # fmt: skip


@pytest.mark.parametrize(("model", "method", "penalty", "options", "expected"), CASES)
def test_every_statement_that_applies_holds_at_large_n(model, method, penalty, options, expected):
    found = rows(model, 10**11, method, penalty, options)
    assert list(states(found).items()) == [(statement, "held") for statement in expected]
    for row in found:
        assert all(isinstance(value, float | int | str) for value in row.values())
        # Were the loss not the one that the method minimises, the residual would absorb the mismatch unseen.
        assert not row["solver_residual"] > 1e-10


@pytest.mark.parametrize(("model", "method", "penalty", "options", "expected"), CASES)
def test_the_cheap_route_reaches_the_same_states(model, method, penalty, options, expected):
    for seed, n in enumerate([300, 3000, 10**6, 10**7, 10**8]):
        cheap, costly = (states(rows(model, n, method, penalty, options, seed, costly=c)) for c in (False, True))
        assert cheap == costly
        assert "violated" not in cheap.values()


@pytest.mark.parametrize("options", [{"l1_ratio": 0.5}, {"standardize": True}, {"features": "quadratic"}])
def test_other_estimators_get_no_theorem(options):
    assert rows(BINARY, 10**8, "logistic", {"rate": 8}, options) == []


def test_covariances_are_centred_as_the_method_centres_them():
    for method, options in (("thresholded_precisions", {"class_penalty": 0.05}), ("dtrace", {})):
        found = rows(WEAK_CHAIN, 50, method, 0.05, options | {"tol": 1e-10}, costly=True)
        assert found[0]["solver_residual"] < 1e-9


def test_a_refit_changes_no_row():
    model = GMRF(5, 2, rho=0.3)
    sample = draw(model, 400)
    fit, options = fitted(sample, "logistic", 0.02, {"features": "quadratic", "tol": 1e-10})
    refitted = refit(fit, sample)
    refitted = replace(refitted, details=refitted.details | {"unrefitted_intercept": fit.rule.intercept})
    before, after = (
        check_fit(model, sample, f, method="logistic", options=options, costly=True) for f in (fit, refitted)
    )
    np.testing.assert_equal(after, before)
    assert before[0]["solver_residual"] < 1e-9
    assert before[0]["lemma1_beta"] < before[0]["beta"]


@pytest.mark.parametrize(("model", "method", "penalty", "options", "expected"), CASES)
def test_a_doubled_estimate_holds_no_theorem(model, method, penalty, options, expected):
    sample = draw(model, 10**8)
    fit, options = fitted(sample, method, penalty, options)
    details = fit.details | ({"precisions": 2 * fit.details["precisions"]} if "precisions" in fit.details else {})
    wrong = replace(fit, difference=2 * fit.difference + 0.1, details=details)
    found = states(check_fit(model, sample, wrong, method=method, options=options))
    assert set(found.values()) <= {"not_a_minimiser"}


def test_lemma1_as_printed_needs_far_more_rows_than_the_gram_constant():
    early, late = (rows(BINARY, n, "logistic", {"rate": 8}, {"tol": 1e-11})[0] for n in (10**8, 10**11))
    assert (early["state"], early["lemma1_state"]) == ("held", "premise_unmet")
    assert (late["state"], late["lemma1_state"]) == ("held", "held")


def test_a_polynomial_fit_is_not_set_against_the_quadratic_loss():
    assert rows(WEAK_CHAIN, 200, "logistic", 0.01, {"features": "polynomial"}) == []


def test_one_class_out_of_reach_leaves_the_premise_unmet():
    (row,) = rows(Bernoulli(4, 2, rate=0.05, prior=1e-5), 10**6, "naive_bayes", 1, {})
    assert (row["state"], row["part"]) == ("premise_unmet", "class 1")


def test_figure2_lies_outside_theorem2():
    found = rows(Isotropic(512, 16), 400, "logistic", {"rate": 0.25}, {}, excess_error=0.01)
    assert states(found) == dict.fromkeys(PENALISED, "premise_unmet") | {"excess_risk": "held"}
    assert all(np.isnan(row["kappa"]) for row in found)


def test_any_linear_rule_gets_the_excess_risk_bound_where_classes_are_equally_likely():
    for prior, expected in ((0.5, {"excess_risk": "violated"}), (0.3, {})):
        model = Isotropic(4, 2, prior=prior)
        found = check_fit(model, draw(model, 5), Fit(model.bayes_rule), method="my.fit", options={}, excess_error=0.1)
        assert states(found) == expected


def test_nothing_applies_without_a_fit_or_a_truth():
    sample = draw(Isotropic(4, 2), 50)
    for method in ("thresholded_means", "logistic", "naive_bayes", "thresholded_precisions", "dtrace"):
        fit, options = fitted(sample, method, 0.1, {})
        assert check_fit(Model(4, 2), sample, fit, method=method, options=options, excess_error=0.1) == []
        assert check_fit(Isotropic(4, 2), sample, Fit(None, status="failed"), method=method, options=options) == []
    assert {row["design"] for row in survey(Model(4, 2), sample)["separability"]} == {"standard"}


def test_statements_are_chosen_by_name():
    arguments = (Isotropic(4, 2), 50, "thresholded_means", 0.5, {})
    assert list(states(rows(*arguments, excess_error=0.0))) == list(STATEMENTS[1:])
    assert list(states(rows(*arguments, statements=["lemma4"]))) == ["lemma4"]
    with pytest.raises(InputError, match="Did you mean 'lemma4'"):
        rows(*arguments, statements=["lemma_4"])


def test_checking_loads_no_heavy_library():
    code = "import sys, genvsdisc.theory.statements, genvsdisc.theory.survey; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"numba", "pandas", "sklearn", "scipy", "genvsdisc.methods"}


def attained(p, s):
    model = Isotropic(p, s)
    table = survey(model, draw(model, 20))["separability"]
    return {(r["loss"], r["steps"]): r["attained_inverse_beta"] for r in table if r["design"] == "standard"}


def test_the_survey_shows_what_each_loss_depends_on():
    base, wide, dense = attained(16, 2), attained(64, 2), attained(64, 32)
    assert base["isotropic", "support"] == dense["isotropic", "support"] == 0
    assert wide["gmrf", "support"] == pytest.approx(base["gmrf", "support"], rel=0.01)
    assert wide["gmrf", "all"] == pytest.approx(4 * base["gmrf", "all"], rel=0.1)
    assert wide["logistic", "support"] < 1.3 * base["logistic", "support"]
    assert dense["logistic", "support"] > 3 * wide["logistic", "support"]


@pytest.mark.parametrize(("model", "n"), [(BINARY, 2000), (WEAK_CHAIN, 10**6), (Poisson(4, 2), 10**6)])
def test_the_map_sends_the_square_into_itself_and_settles_on_the_estimate(model, n):
    table = survey(model, draw(model, n))["fixed_point"]
    image, iterates, solution = (
        np.array([[row["x"], row["y"]] for row in table if row["curve"] == curve])
        for curve in ("image", "iterate", "solution")
    )
    assert table[0]["premise_met"]
    assert np.abs(image).max() <= table[0]["radius"]
    np.testing.assert_allclose(iterates[-1], solution[0], atol=1e-4 * table[0]["radius"])


def test_corollaries_need_a_penalty_at_the_rate():
    def names(*arguments):
        return [corollary.statement for corollary in corollaries(*arguments)]

    assert names("gmrf", "thresholded_precisions", "rate") == ["corollary5", "lemma6"]
    assert names("isotropic", "thresholded_means", "number", 0) == ["corollary4"]
    assert names("isotropic", "logistic", "cv") == names("correlated", "thresholded_means", "rate") == []
    assert names("isotropic", "logistic", "rate", {"rate": 1}, {"l1_ratio": 0.5}) == []
    for class_penalty, count in ((0.003, 0), (0, 2), ({"rate": 20}, 2)):
        assert len(names("gmrf", "thresholded_precisions", "rate", None, {"class_penalty": class_penalty})) == count
    linf, l2 = corollaries("isotropic", "logistic", "rate")
    assert (linf.rate, l2.rate) == ("√(log p / n)", "√(s log p / n)")
