import numpy as np
import pytest

from genvsdisc import Fit, LinearRule, QuadraticRule
from genvsdisc.core.fit import MalformedFitError, checked
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples

MODEL = Isotropic(3, 1)
(SAMPLE,) = draw_samples(MODEL, [5], [0])
W = np.array([1.0, 0.0, -2.0])
RULE = LinearRule(W, 0.5)


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        (None, "returned NoneType"),
        (Fit(None), "neither a rule nor a difference"),
        (Fit(RULE, np.full(3, np.nan)), "difference is not finite"),
        (Fit(RULE, np.ones(4)), r"difference is \(4,\), and should be \(3,\)"),
        (Fit(RULE, np.ones((2, 3))), "shape of the difference"),
        (Fit(RULE, 1.0), "shape of the difference"),
        (Fit(RULE, message=None), "message is None"),
        (Fit(RULE, status=0), "status is 0"),
        (Fit(RULE, penalty=None), "penalty is None"),
        (Fit(RULE, penalty=W), "penalty has 3 values"),
        (Fit(RULE, details=None), "details must be a dict"),
        (Fit(RULE, details={"solver": "saga"}), "detail 'solver' is 'saga'"),
        (Fit(RULE, details={"calibrated": W}), "calibrated"),
        (Fit(LinearRule(W * 1e300, 0.0)), "too large"),
        (Fit(LinearRule(W + np.inf, 0.0)), "weights is not finite: inf"),
        (Fit(LinearRule(W * 1j, 0.0)), "real numbers"),
        (Fit(LinearRule(W, W)), "shape of the intercept"),
        (Fit(QuadraticRule(W, 0.0)), "shape of the matrix"),
        (Fit(W), "no method decision"),
    ],
)
def test_a_malformed_fit_is_named(fit, expected):
    with pytest.raises(MalformedFitError, match=expected):
        checked(fit, SAMPLE, MODEL.difference)


def test_a_separated_fit_may_have_an_infinite_difference():
    assert checked(Fit(RULE, W + np.inf, status="separated"), SAMPLE).status == "separated"


@pytest.mark.parametrize(
    "rule",
    [
        LinearRule(W, np.array([0.5])),
        LinearRule(W.tolist(), np.float32(0.5)),
        LinearRule(W[:, None], 0.5),
        LinearRule(np.column_stack([W, 2 * W]), np.array([1.0, 1.5])),
    ],
)
def test_other_ways_to_write_a_rule_give_the_same_log_odds(rule):
    plain = checked(Fit(rule), SAMPLE).rule
    assert type(plain.intercept) is float
    assert plain.decision(SAMPLE.X).tolist() == RULE.decision(SAMPLE.X).tolist()
