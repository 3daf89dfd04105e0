"""A user's draw decides the population, whatever the parent class says and however it treats its rows."""

import numpy as np
import pytest
from scipy.stats import norm

from genvsdisc.evaluation.error import rule_error
from genvsdisc.evaluation.scores import scores
from genvsdisc.models.correlated import Correlated
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.ising import Ising
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.model import GaussianModel, Model, as_declared
from genvsdisc.models.product import Bernoulli, Poisson
from genvsdisc.models.registry import traits_of
from genvsdisc.models.sampling import FreshRows, draw_samples
from genvsdisc.rules import LinearRule


class Flipping:
    def draw(self, label, rows, rng):
        own, other = super().draw(label, rows, rng), super().draw(1 - label, rows, rng)
        return np.where(rng.random((rows, 1)) < 0.1, other, own)


class Outliers(Model):
    def draw(self, label, rows, rng):
        X = rng.normal(label, size=(rows, self.p))
        X[: round(0.1 * rows)] = 50
        return X


@pytest.mark.parametrize("parent", [Isotropic, Correlated, Bernoulli, Poisson, GMRF, Ising])
def test_flipped_labels_give_their_own_error_and_nothing_of_the_parents(parent):
    clean, kind = parent(6, 3), type("Noisy", (Flipping, parent), {})
    model = as_declared(kind(6, 3))
    exact, _ = rule_error(clean.bayes_rule, FreshRows(clean, [0]))
    error, se = rule_error(clean.bayes_rule, FreshRows(model, [0]))
    assert 0 < se < 0.004
    assert error == pytest.approx(0.9 * exact + 0.1 * (1 - exact), abs=4 * se)
    assert (model.difference, model.bayes_rule, model.statistics, traits_of(kind).theory) == (None,) * 4
    assert not any(hasattr(model, name) for name in ("means", "natural", "precisions", "naive_rule"))
    assert (traits_of(kind).family, traits_of(kind).quadratic) == (parent.family, parent.quadratic)


def test_scores_come_from_the_draws_too():
    model = as_declared(type("Noisy", (Flipping, Isotropic), {})(1, 1))
    auc = scores(LinearRule(np.ones(1), -1.0), None, True, FreshRows(model, [0]))["auc"]
    assert auc == pytest.approx(0.5 + 0.8 * (norm.cdf(np.sqrt(2)) - 0.5), abs=0.01)


def test_what_the_class_says_itself_is_kept():
    class Declared(Flipping, Isotropic):
        theory = "misspecified"

        def __init__(self, p, s):
            super().__init__(p, s, prior=0.3)
            self.bayes_rule, self.note = self.bayes_rule, "mine"

        def error(self, rule):
            return 0.125

    class Again(Declared):
        def draw(self, label, rows, rng):
            return -super().draw(label, rows, rng)

    model = as_declared(Declared(3, 1))
    assert rule_error(model.bayes_rule, FreshRows(model, [0])) == (0.125, 0)
    assert (model.difference, model.prior, model.note, traits_of(Declared).theory) == (
        None,
        0.3,
        "mine",
        "misspecified",
    )
    assert as_declared(Again(3, 1)).bayes_rule is None
    assert not hasattr(as_declared(Again(3, 1)), "error")


def test_a_class_keeps_everything_if_it_says_so_or_overrides_no_draw():
    first = type("First", (GaussianModel,), {"draw": Isotropic.draw})
    same = type("Same", (Isotropic,), {"draw": Isotropic.draw, "inherit_distribution": True})
    for kind in (first, same, type("Plain", (Isotropic,), {})):
        assert isinstance(as_declared(kind(3, 1)), kind)


def test_a_share_of_the_rows_is_that_share_at_every_size():
    model, sizes = Outliers(2, 1), [10, 70, 1000]
    for sample in draw_samples(model, sizes, [0]):
        assert np.mean(sample.X[:, 0] == 50) == 0.1
    rare = FreshRows(Outliers(2, 1, prior=0.02), [0])
    test, places = rare.sample
    assert np.mean(test.X[test.y == 1, 0] == 50) == pytest.approx(0.1, abs=4 * np.sqrt(0.09 / test.counts[1]))
    np.testing.assert_array_equal(test.X[:, 0], rare.decisions(LinearRule(np.array([1.0, 0]), 0.0))[places])
