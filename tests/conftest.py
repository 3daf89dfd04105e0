import os
from itertools import product
from pathlib import Path

# Tests run side by side, one to a core.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that start the whole workflow are slow. Those on Slurm mostly wait, so they go first."""
    for item in items:
        if item.path.parent.name in ("workflow", "cli", "api", "archive"):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name != "test_cluster.py")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which the project may not redistribute."""
    folder = Path(os.environ.get("GENVSDISC_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "pima.csv").exists():
        pytest.skip("the public tables are absent: set GENVSDISC_DATA to their folder")
    return folder


KINDS = {
    "thresholded": ("thresholded_means", "generative", "rate", {"rate": 1}),
    "raw": ("thresholded_means", "generative", "number", 0),
    "lasso": ("logistic", "discriminative", "rate", {"rate": 1}),
    "lasso_cv": ("logistic", "discriminative", "cv", "cv"),
    "precisions": ("thresholded_precisions", "generative", "cv", "cv"),
    "bayes": ("naive_bayes", "generative", "number", 1.0),
}


@pytest.fixture(scope="session")
def made_up():
    """Build a study whose true curves are known: ``curves(label, n, p, s, **swept)`` gives a point's mean metrics."""
    import numpy as np
    import pandas as pd

    from genvsdisc.analysis.estimator_info import EstimatorInfo
    from genvsdisc.analysis.results import StudyResults
    from genvsdisc.models.registry import traits_of

    def build(estimators, curves, *, n=(25, 50, 100, 200, 400), p=(512,), s=(4,), seeds=12, sweep=None, **fields):
        rng, rows, sweep = np.random.default_rng(0), [], sweep or {}
        model = fields.pop("model", "isotropic")
        for features, sparsity, *values, size, seed, label in product(
            p, s, *sweep.values(), n, range(seeds), estimators
        ):
            swept = dict(zip(sweep, values, strict=True))
            cell = {"model": model, "p": features, "s": sparsity, **swept, "n": size, "seed": seed, "estimator": label}
            means = curves(label, size, features, sparsity, **swept)
            noisy = {name: mean * rng.normal(1, 0.01) for name, mean in means.items() if name.endswith("error")}
            fixed = {"status": "ok", "message": "", "penalty": 0.1, "fit_seconds": 0.001, "bayes_error": 0.15}
            rows.append(cell | fixed | means | noisy)
        infos = [EstimatorInfo(label, *KINDS[kind], {}) for label, kind in estimators.items()]
        defaults = {
            "name": "study",
            "title": "A study",
            "model": model,
            "traits": None if model == "table" else traits_of(model),
            "params": {},
            "swept": list(sweep),
        }
        return StudyResults(**defaults | fields, estimators=infos, metrics=pd.DataFrame(rows))

    return build
