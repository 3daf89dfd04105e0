import numpy as np
import pytest
import yaml

from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.checks import check_against_table
from genvsdisc.study.config.loading import load_project
from genvsdisc.tables.table import Table

TABLE = Table(np.array([[1.0, -1], [2, 0]]), np.array([0, 1]), ["u", "v"], ["0", "1"])


def check(tmp_path, changes):
    study = {"table": {"path": "sklearn:iris", "label": "y"}, "train_size": 20, "seeds": 2}
    study |= {"estimators": {"e": {"method": "lda"}}} | changes
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"a": study}}))
    loaded = load_project([tmp_path / "config.yaml"]).studies["a"]
    check_against_table(loaded.config, loaded.estimators, TABLE)
    return loaded.config


def test_a_config_may_name_a_class_by_a_number(tmp_path):
    config = check(tmp_path, {"positive": 1})
    assert (config.positive, config.margin) == ("1", 0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metric": "AUC"}, "metric: .*auc"),
        ({"metric": ["auc"]}, "must be a valid string"),
        ({"margin": -0.1}, "margin: .*greater than 0"),
        ({"positive": 2}, "no class '2'"),
        ({"estimators": {"e": {"method": "lda", "penalty": 1.5}}}, "from 0 to 1"),
        ({"estimators": {"e": {"method": "lda", "timeout_seconds": 0}}}, "timeout_seconds"),
        ({"estimators": {"e": {"method": "naive_bayes", "options": {"families": "poisson"}}}}, "'v' has negative"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        check(tmp_path, changes)
