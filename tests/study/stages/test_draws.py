import numpy as np
import pytest

from genvsdisc.core.source_code import load_function
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.sampling import draw_samples
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.stages import draws


class Gappy(Isotropic):
    def draw(self, label, rows, rng):
        X = super().draw(label, rows, rng)
        return np.where(X > 3.5, np.nan, X)


@pytest.mark.parametrize("kind", [Isotropic, Gappy])
@pytest.mark.parametrize("params", [{}, {"prior": 0.2}, {"classes": 3}])
@pytest.mark.parametrize("draw", ["rows", "statistics"])
def test_a_checksum_is_that_of_its_sample_whatever_else_is_asked_for(kind, params, draw, monkeypatch):
    model = kind(7, 3, **params)
    monkeypatch.setattr(draws, "model_of", lambda data, seed: model)
    data = Recipe("generate", "", {"seed": 0, "model": "m", "p": 7, "s": 3, "params": params, "draw": draw}, {}, {})
    generate = load_function("genvsdisc.scripts.generate.simulation")
    sizes = [3, 64, 150]
    together = dict(generate(data, 1, sizes, None))
    for n, sample in zip(sizes, draw_samples(model, sizes, draws.stream_of(data, 1), draw != "rows"), strict=True):
        X, weights = np.nan_to_num(sample.X), 1 if sample.weights is None else sample.weights / sample.weights.max()
        projection = (np.cos(np.arange(len(X))) * weights) @ X @ np.cos(np.arange(7))
        assert together[n][0] == pytest.approx({"projection": projection, "norm": np.linalg.norm(X)}, rel=1e-10)
        assert dict(generate(data, 1, [n], None))[n] == together[n]
    assert np.isnan(sample.X).any() == (kind is Gappy and draw == "rows")
