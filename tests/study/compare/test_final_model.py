"""The report, predict, model.csv, the test set and the scikit-learn classifier are all of one model."""

import pickle
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit, softmax
from sklearn.metrics import get_scorer, recall_score, roc_auc_score

import genvsdisc
from genvsdisc.cli.tables import predict as command
from genvsdisc.report import publish
from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare.final_fits import load_model
from genvsdisc.study.compare.formula import model_table
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan
from tests.in_process import run_here

ESTIMATORS = {
    "bayes": {"method": "naive_bayes"},
    "curved bayes": {"method": "naive_bayes", "options": {"variances": "per_class"}},
    "LDA": {"method": "lda", "penalty": 0.1},
    "QDA": {"method": "qda", "penalty": 0.3},
    "products": {"method": "logistic", "penalty": 0.002, "options": {"features": "polynomial"}},
    "svm": {"method": "sklearn.linear_model.RidgeClassifier"},
}


def clinic(rows, names, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(names), rows, p=[0.9, 0.1] if len(names) == 2 else None)
    frame = pd.DataFrame(
        {"label": np.array(names)[y], "age": rng.normal(50 + 9 * y, 10), "bmi": rng.normal(25 + 3 * y, 3)}
    )
    return frame.assign(sex=np.where(rng.random(rows) < 0.3 + 0.2 * y, "F", "M"), site=rng.choice([*"uvw"], rows))


def study(folder, frame, estimators=ESTIMATORS, table=None, **settings):
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "_write_figures", lambda *_: [publish.Image("auc", "", [("", [1, 1])])])
        frame.to_csv("t.csv", index=False)
        own = {"table": {"path": "t.csv", "label": "label"} | (table or {}), "train_size": [len(frame) * 4 // 5]}
        config = {"studies": {"s": own | {"seeds": 8, "estimators": estimators} | settings}}
        Path("config.yaml").write_text(yaml.safe_dump(config))
        run_here(make_plan(load_project([Path("config.yaml")])))
    return genvsdisc.load(folder / "results" / "s")


NEW = clinic(4000, ["control", "case"], 1)


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    NEW.to_csv((folder := tmp_path_factory.mktemp("rare")) / "new.csv", index=False)
    return study(folder, clinic(600, ["control", "case"], 0), table={"test": "new.csv"})


def by_hand(terms, frame):
    """What a spreadsheet would do with model.csv."""

    def factor(text):
        name, _, level = text.partition("=")
        return 1.0 if text == "(intercept)" else frame[name] == level if level else frame[name]

    scores = {name: np.zeros(len(frame)) for name in terms["class"]}
    for name, term, coefficient in terms[["class", "term", "coefficient"]].to_numpy():
        scores[name] += coefficient * np.prod([np.ones(len(frame)) * factor(text) for text in term.split("*")], axis=0)
    return np.column_stack(list(scores.values()))


def test_predict_does_what_the_report_and_the_test_set_say(rare):
    chosen, rows, case = rare.verdict["recommended"], rare.predict(NEW), NEW["label"] == "case"
    assert (chosen["positive"], chosen["threshold"]) == ("case", pytest.approx(rare.verdict["classes"]["case"] / 600))
    assert ((rows["prediction"] == "case") == (rows["probability_case"] >= chosen["threshold"])).all()
    truth = {
        "sensitivity": recall_score(case, rows["prediction"] == "case"),
        "error": (rows["prediction"] != NEW["label"]).mean(),
        "auc": roc_auc_score(case, rows["probability_case"]),
    }
    for name, value in truth.items():
        assert chosen[name]["low"] < value < chosen[name]["high"]
        assert rare.verdict["test"][chosen["estimator"]][name] == pytest.approx(value)
    assert rare.signature.set_index("feature").loc["age", "mean_difference"] == pytest.approx(9, abs=3)
    assert (rare.features.query("feature == 'age'")["difference"] > 0).all()


@pytest.mark.parametrize("label", ESTIMATORS)
def test_the_formula_gives_the_probabilities_of_predict(rare, label):
    terms = model_table(load_model(rare.folder, label, prevalence=0.3))
    expected = rare.predict(NEW[:50], label, prevalence=0.3)["probability_case"]
    assert set(terms["class"]) == {"case"} and terms["term"].is_unique
    assert expit(by_hand(terms, NEW[:50])[:, 0]) == pytest.approx(expected, rel=1e-8)


def test_three_classes_on_a_logarithmic_scale_have_a_formula_that_says_what_comes_first(tmp_path):
    frame = clinic(240, [*"abc"], 0)
    answer, logged = (
        study(tmp_path, frame, table={"log": True}),
        frame.assign(age=np.log2(frame.age), bmi=np.log2(frame.bmi)),
    )
    assert "log2(x)" in answer.tables["model"]["first"].iloc[0] and answer.verdict["recommended"]["threshold"] is None
    for label in ESTIMATORS:
        found = softmax(by_hand(model_table(load_model(answer.folder, label)), logged), axis=1)
        assert found == pytest.approx(answer.predict(frame, label).iloc[:, 2:].to_numpy(), rel=1e-6)


def test_the_classifier_takes_raw_columns_and_survives_a_pickle(rare):
    model, rows = pickle.loads(pickle.dumps(rare.model())), rare.predict(NEW)
    assert (
        model.classes_.tolist() == ["case", "control"]
        and (model.predict(NEW.iloc[:, ::-1]) == rows["prediction"]).all()
    )
    area = rare.verdict["test"][rare.verdict["recommended"]["estimator"]]["auc"]
    assert get_scorer("roc_auc")(model, NEW.drop(columns="label"), NEW["label"]) == pytest.approx(area)
    with pytest.raises(InputError, match="fitted already"):
        model.fit(NEW, NEW["label"])


def test_flags_of_predict_move_the_threshold_and_the_probabilities(rare, tmp_path, capsys):
    command(rare.folder, str(rare.folder / "../../new.csv"), tmp_path / "p.csv", prevalence=0.5, threshold=0.8)
    rows, plain = pd.read_csv(tmp_path / "p.csv"), rare.predict(NEW)["probability_case"]
    odds = plain / (1 - plain) * rare.verdict["classes"]["control"] / rare.verdict["classes"]["case"]
    assert rows["probability_case"].to_numpy() == pytest.approx(odds / (1 + odds))
    assert (
        (rows["prediction"] == "case") == (rows["probability_case"] >= 0.8)
    ).all() and "0.8 or more" in capsys.readouterr().out
    with pytest.raises(InputError, match="--prevalence is 5"):
        rare.predict(NEW, prevalence=5)


def test_a_best_estimator_that_cannot_predict_is_named_beside_the_best_that_can(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (400, 2)), columns=["u", "v"])
    frame["label"] = np.where((frame.u > 0.3) | (frame.v.abs() > 0.8), "yes", "no")
    estimators = {"tree": {"method": "sklearn.tree.DecisionTreeClassifier"}, "LDA": ESTIMATORS["LDA"]}
    found = (answer := study(tmp_path, frame, estimators, reference=True)).verdict
    assert (found["best"], found["recommended"]["estimator"], answer.model().model.label) == ("tree", "LDA", "LDA")
    assert found["final_fits"]["tree"] in found["sentence"]
    assert found["reference"]["error"] < 0.05 < found["estimators"]["LDA"]["error"] and len(found["estimators"]) == 2
