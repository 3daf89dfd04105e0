"""Each classic is reproduced by its own formula, missed by other numbers, and silent outside its premises."""

from dataclasses import replace
from math import log
from typing import get_args

import numpy as np
import pytest
from scipy.special import ndtr

from genvsdisc.analysis.classics import CLASSICS, candes_sur_boundary, efron_efficiency, known_answer, raudys_error
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.evaluation.error import exact_error
from genvsdisc.models.correlated import Correlated
from genvsdisc.report.figures.curves import of_known_answer
from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.schema import SimulationConfig

MAI = {"structure": "chain", "rho": 0.5, "coefficients": [1.668, 0.834, 0, 0, 1.112]}
CAI = {"structure": "chain", "rho": 0.8, "mean_difference": [1.0] * 10}


def efron(off, label, n, p):
    return {"error": 0.2, "excess_error": 1e-3 * (0.899 * off if label == "lda" else 1)}


def raudys(off, label, n, p):
    return {"error": off * {"lda": 0.2819, "thresholded_means": 0.2071}[label]}


def candes_sur(off, label, n, p):
    return {"error": 0.3, "status": "separated" if p / (2 * n) > 0.2703 * off else "ok"}


def ng_jordan(off, label, n, p):
    rows = 4 * (log(p) if label == "naive_bayes" else p) * p ** (off - 1)
    return {"error": 0.25 * (rows / n) ** 0.3}


def near(bayes):
    return lambda off, label, n, p: {"error": bayes + 0.02 * off**3}


# For each: its methods, its design, its Bayes error, and curves that follow it when `off` is 1.
STUDIES = {
    "efron": (["lda", "logistic"], {"p": (10,), "n": (4000,)}, ndtr(-1), efron),
    "raudys": (["lda", "thresholded_means"], {"p": (100,), "n": (100,)}, ndtr(-1), raudys),
    "candes_sur": (["logistic"], {"p": (100,), "n": range(100, 250, 5)}, ndtr(-1), candes_sur),
    "ng_jordan": (
        ["naive_bayes", "logistic"],
        {
            "model": "correlated",
            "p": (16, 256),
            "s": (16, 256),
            "n": [2**k for k in range(2, 17)],
            "target_error": 0.25,
        },
        ndtr(-1),
        ng_jordan,
    ),
    "mai_zou_yuan": (["sparse_lda"], {"model": "correlated", "p": (400,), "n": (50,), "params": MAI}, 0.1, near(0.1)),
    "cai_liu": (["sparse_lda"], {"model": "correlated", "p": (100,), "n": (200,), "params": CAI}, 0.1656, near(0.1656)),
}


def study(made_up, name, off=1.0, bayes=None, **changes):
    methods, design, own_bayes, curves = STUDIES[name]
    results = made_up(
        dict.fromkeys(methods, "raw"),
        lambda label, n, p, s: curves(off, label, n, p),
        provenance={"config": {"studies": {"study": {"known_answer": name}}}},
        **{"seeds": 8} | design | changes,
    )
    penalties = {"sparse_lda": ("cv", "cv"), "naive_bayes": ("number", 1)}
    infos = [EstimatorInfo(method, method, None, *penalties.get(method, ("number", 0)), {}) for method in methods]
    return replace(results, estimators=infos, metrics=results.metrics.assign(bayes_error=bayes or own_bayes))


def verdict(results):
    return known_answer(Analysis(results)).verdict


def test_the_config_can_name_every_classic():
    assert set(get_args(get_args(SimulationConfig.model_fields["known_answer"].annotation)[0])) == set(CLASSICS)


def test_the_formulas_give_the_published_values():
    assert [efron_efficiency(d) for d in (1, 2, 3, 4)] == pytest.approx([0.995, 0.899, 0.641, 0.343], abs=5e-4)
    assert [raudys_error(2, 0.5, lda=lda) for lda in (False, True)] == pytest.approx([0.2071, 0.2819], abs=5e-5)
    # Without a signal, the boundary is Cover's.
    assert [candes_sur_boundary(d) for d in range(4)] == pytest.approx([0.5, 0.4271, 0.2703, 0.1299], abs=5e-5)


@pytest.mark.parametrize(
    ("p", "s", "params", "bayes"),
    [(400, 3, MAI, 0.1), (100, 10, CAI, 0.1656), (100, 10, CAI | {"structure": "equal", "rho": 0.5}, 0.0169)],
)
def test_the_designs_have_their_published_bayes_errors(p, s, params, bayes):
    model = Correlated(p, s, **params)
    assert exact_error(model, model.bayes_rule) == pytest.approx(bayes, abs=5e-5)


@pytest.mark.parametrize("params", [{"coefficients": [1, 1]}, {"mean_difference": [1], "distance": 3}])
def test_means_that_are_given_twice_or_disagree_with_s_are_refused(params):
    with pytest.raises(InputError, match="coefficients"):
        Correlated(4, 1, **params)


@pytest.mark.parametrize("name", CLASSICS)
def test_a_verdict_follows_the_numbers(made_up, name):
    assert verdict(study(made_up, name)) == "reproduced"
    assert verdict(study(made_up, name, off=1.5)) == "not_reproduced"
    assert verdict(study(made_up, name, seeds=1)) == "unresolved"


def test_a_wrong_bayes_error_is_not_reproduced(made_up):
    assert verdict(study(made_up, "mai_zou_yuan", bayes=0.101)) == "not_reproduced"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("efron", {"n": (100,)}),
        ("efron", {"params": {"prior": 0.2}}),
        ("raudys", {"p": (5,)}),
        ("raudys", {"model": "bernoulli"}),
        ("candes_sur", {"p": (10,)}),
        ("ng_jordan", {"model": "isotropic"}),
        ("ng_jordan", {"s": (4,)}),
        ("mai_zou_yuan", {"params": MAI | {"rho": 0.3}}),
        ("cai_liu", {"n": (100,)}),
    ],
)
def test_a_look_alike_is_not_judged(made_up, name, changes):
    results = study(made_up, name, off=1.5, **changes)
    answer = known_answer(Analysis(results))
    assert answer.verdict == "outside" and CLASSICS[name].premises in answer.sentence
    assert not list(of_known_answer(answer))


def test_a_penalised_fit_is_not_efrons_and_an_unnamed_study_has_no_answer(made_up):
    results = study(made_up, "efron", off=1.5)
    assert verdict(replace(results, estimators=[replace(i, penalty=0.1) for i in results.estimators])) == "outside"
    assert known_answer(Analysis(replace(results, provenance={}))) is None


def test_the_figure_draws_the_formula_and_the_measurement(made_up):
    (plate,) = of_known_answer(known_answer(Analysis(study(made_up, "efron", off=1.5))))
    lines = {len(line.get_xdata()) > 1: line.get_xydata() for line in plate.figure.axes[0].lines}
    assert np.interp(3, *lines[True].T) == pytest.approx(0.641, abs=0.002)
    assert lines[False][0] == pytest.approx([2, 1.5 * 0.899], rel=0.02)
