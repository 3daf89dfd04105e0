import numpy as np
import pytest

from genvsdisc.models.correlated import Correlated
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import class_sizes, draw_samples
from genvsdisc.settings.errors import InputError


@pytest.mark.parametrize("statistics", [False, True])
def test_a_sample_does_not_depend_on_the_other_sizes(statistics):
    model = Isotropic(5, 2) if statistics else Correlated(5, 2)
    (alone,) = draw_samples(model, [70], [1, 2], statistics)
    _, among, _ = draw_samples(model, [3, 70, 500], [1, 2], statistics)
    (other,) = draw_samples(model, [70], [1, 3], statistics)
    np.testing.assert_array_equal(alone.X, among.X)
    assert not np.isin(other.X, alone.X).any()


def test_samples_are_nested_and_the_classes_independent():
    small, large = draw_samples(Isotropic(3, 0, prior=0.25), [10, 100], [0])
    assert small.counts.tolist() == [15, 5]
    for label, rows in enumerate([15, 5]):
        np.testing.assert_array_equal(small.X[small.y == label], large.X[large.y == label][:rows])
    assert len(np.unique(large.X)) == large.X.size


@pytest.mark.parametrize(("n", "prior", "sizes"), [(25, 0.5, (25, 25)), (2, 0.001, (3, 1)), (1, 0.999, (1, 1))])
def test_each_class_gets_a_row(n, prior, sizes):
    assert class_sizes(n, prior) == sizes


def test_a_draw_of_the_wrong_shape_is_explained():
    class Transposed(Model):
        def draw(self, label, rows, rng):
            return np.zeros((self.p, rows))

    with pytest.raises(InputError, match=r"Transposed\.draw returned shape"):
        next(draw_samples(Transposed(3, 1), [5], [0]))
