from pathlib import Path

import pytest


@pytest.mark.slow
def test_one_of_many_tables_has_one_figure_and_gets_the_others_alone_without_a_fit(bench):
    iris = {"path": "sklearn:iris", "label": "species"}
    tables = [iris | {"name": name, "top_features": k} for k, name in enumerate("abcde", 1)]
    estimators = {"bayes": {"method": "naive_bayes"}, "ridge": {"method": "logistic", "penalty": 0.1}}
    study = {"table": tables, "train_size": [30, 90], "seeds": 3, "estimators": estimators}
    bench.run(study)
    assert [path.name for path in Path("results/a/d/figures").glob("*.png")] == ["error.png"]
    assert Path("results/a/d/roc.csv").exists() and Path("results/a/figures/across_tables.png").exists()
    alone = study | {"table": iris | {"top_features": 4}}
    assert bench.due(alone) == bench.due(alone, "final") == 0
    bench.run(alone)
    assert Path("results/a/figures/roc.png").exists()
