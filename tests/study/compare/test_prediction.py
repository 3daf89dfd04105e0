import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import mmwrite
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from genvsdisc.cli.tables import predict as command
from genvsdisc.methods.registry import METHODS
from genvsdisc.rules import log_probabilities
from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare import final_fits
from genvsdisc.study.compare.final_fits import FILE, About, load_model, pack, why_not_stored
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.planning.plan import make_plan
from genvsdisc.study.stages.final_fit import final_record
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.distribution import extent_of, learn_imputer
from genvsdisc.tables.new_rows import read_test_rows
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table
from tests.in_process import run_here

RELEASED = Path(__file__).parents[2] / "released"


def final_fit(folder, path, method="naive_bayes", penalty=None, options=None, **reading):
    """Store a fit with no calibration. Returns the table, and the live fit's decisions on its rows."""
    table, options = read_table(TableOptions(path=str(path), label="label", **reading)), options or {}
    settings = {
        "path": method,
        "adapter": "genvsdisc.methods.classifier.fit_classifier",
        "preparation": {"mixed": False},
    }
    if entry := METHODS.get(method):
        traits = entry.traits(options)
        inputs = {"mixed": entry.mixed, "raw": traits.raw, "sparse": traits.sparse_rows}
        settings = {"path": entry.path, "preparation": inputs}
    settings |= {"penalty": penalty or {"form": "number", "value": 1.0}, "options": options, "seed": 0}
    record, seen = final_record(settings, table, test=table), corrected(table)[1]
    shared = table.template, extent_of(seen), {"label": "label"}, "it", True, {"it": why_not_stored(record)}
    (folder / FILE).write_bytes(pack(About(*shared, imputer=learn_imputer(seen)), {"it": record}))
    return table, record


def predict(folder, table, estimator=None, **keywords):
    return final_fits.predict(load_model(Path(folder), estimator), table, **keywords)


def clinic(rows=80, classes=2, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    frame = pd.DataFrame({"patient": [f"{i:03}" for i in range(rows)], "label": np.array(["no", "yes", "odd"])[y]})
    frame["sugar"], frame["weight"] = rng.normal(100 + 15 * y, 10), rng.normal(70, 5 + 4 * y)
    frame["smoker"] = np.where(rng.random(rows) < 0.2 + 0.3 * y, "Often", "Never")
    return frame.assign(weight=frame["weight"].mask(np.arange(rows) % 11 == 0))


def chances(folder, frame, warnings=None, **reading):
    frame.to_csv(folder / "new.csv", index=False)
    rows = predict(folder, folder / "new.csv", warn=pytest.fail if warnings is None else warnings.append, **reading)
    return rows.filter(like="probability_").to_numpy()


@pytest.fixture
def trained(tmp_path):
    clinic().to_csv(tmp_path / "t.csv", index=False)
    final_fit(tmp_path, tmp_path / "t.csv", log=True)
    return tmp_path


@pytest.mark.parametrize(
    ("method", "options", "classes"),
    [
        *(
            (name, {}, 2)
            for name, entry in METHODS.items()
            if entry.traits({}) and name not in ("kliep", "pseudolikelihood")
        ),
        *((name, {}, 3) for name in ("naive_bayes", "qda", "logistic")),
        ("naive_bayes", {"variances": "per_class"}, 2),
        ("naive_bayes", {"families": "bernoulli"}, 2),
        ("logistic", {"features": "polynomial"}, 3),
    ],
)
def test_a_stored_fit_decides_as_the_live_one_whatever_the_order_of_the_columns(tmp_path, method, options, classes):
    (frame := clinic(classes=classes)).to_csv(tmp_path / "t.csv", index=False)
    _, record = final_fit(tmp_path, tmp_path / "t.csv", method, {"form": "number", "value": 0.05}, options, log=True)
    found = chances(tmp_path, frame.drop(columns="label").iloc[::-1, ::-1].assign(extra=1))
    assert_allclose(found[::-1], np.exp(log_probabilities(record["decision"])), atol=1e-12)


def test_the_command_keeps_identifiers_and_one_row_gets_what_it_gets_among_many(trained, capsys):
    new = clinic(seed=1).assign(smoker=lambda frame: frame["smoker"].str.upper()).rename(columns={"sugar": "Sugar"})
    new.to_csv(trained / "many.csv", index=False, sep=";", decimal=",")
    command(trained, str(trained / "many.csv"), trained / "out" / "p.csv")
    rows = pd.read_csv(trained / "out" / "p.csv", dtype={"patient": str})
    assert list(rows) == ["patient", "prediction", "probability_no", "probability_yes"] and not capsys.readouterr().err
    assert rows["patient"].equals(new["patient"]) and (rows["prediction"] == new["label"]).mean() > 0.7
    assert_allclose(chances(trained, clinic(seed=1)[3:4]), rows.iloc[3:4, 2:])
    with pytest.raises(InputError, match="overwrite"):
        command(trained, str(trained / "many.csv"), trained / "many.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="weight"), "1 feature of the training table is missing: 'weight'"),
        (lambda frame: frame.assign(sugar="high"), "line 2, column 3 \\('sugar'\\) holds 'high'"),
        (lambda frame: frame.assign(sugar=0), "'sugar' holds 0, which has no logarithm"),
        (lambda frame: pd.concat([frame, frame["sugar"]], axis=1), "2 columns are named 'sugar'"),
    ],
)
def test_rows_that_cannot_be_read_as_the_old_were_are_refused(trained, change, message):
    with pytest.raises(InputError, match=message):
        chances(trained, change(clinic()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sugar": lambda frame: frame["sugar"] / 18}, "Most new values of 'sugar' lie far outside"),
        ({"sugar": lambda frame: frame["sugar"].mask(frame.index == 7, 9000)}, "1 new row of 80 lies far .*'007'"),
        ({"smoker": "Pipe"}, "No training row has 'Pipe' in 'smoker'"),
        ({"weight": np.nan}, "No new row has a value of 'weight'"),
        (
            {
                name: lambda frame, name=name: frame[name].mask(frame.index == 7)
                for name in ("sugar", "weight", "smoker")
            },
            "No value that the fit can use is in 1 row: '007'",
        ),
    ],
)
def test_rows_unlike_the_old_are_warned_of(trained, change, message):
    chances(trained, clinic(seed=1).assign(**change), warnings := [])
    assert pd.Series(warnings).str.contains(message).any(), warnings


def test_a_damaged_absent_or_later_file_is_named(trained):
    content = (trained / FILE).read_bytes()
    for spoil, message in (
        (lambda: (trained / FILE).write_bytes(content[:-99]), "is damaged"),
        (lambda: np.savez(trained / FILE, format=99), "later release"),
        ((trained / FILE).unlink, "holds no final_fits.npz"),
    ):
        spoil()
        with pytest.raises(InputError, match=message):
            chances(trained, clinic())


def test_new_documents_are_counted_as_scikit_learn_counts_them(tmp_path):
    rng, words = np.random.default_rng(0), np.array([f"w{i}" for i in range(150)])
    texts = [" ".join(rng.choice(words[20 * (i % 2) :][:130], 9)) + f", Only{i}!" for i in range(50)]
    frame = pd.DataFrame({"label": np.arange(50) % 2, "note": texts})
    frame[:40].to_csv(tmp_path / "t.csv", index=False)
    peer = make_pipeline(CountVectorizer(min_df=2), MultinomialNB()).fit(texts[:40], frame["label"][:40])
    final_fit(tmp_path, tmp_path / "t.csv", options={"families": "multinomial"}, text="note")
    assert_allclose(chances(tmp_path, frame[40:], []), peer.predict_proba(texts[40:]))
    assert_allclose(chances(tmp_path, frame[40:][["note"]], []), peer.predict_proba(texts[40:]))
    # scikit-learn's own gets the counts unscaled, and can be scored but not stored.
    _, record = final_fit(tmp_path, tmp_path / "t.csv", "sklearn.naive_bayes.MultinomialNB", text="note")
    assert_allclose(log_probabilities(record["decision"]), peer.predict_log_proba(texts[:40]), atol=1e-9)
    with pytest.raises(InputError, match="not plain data"):
        chances(tmp_path, frame)


def test_a_sparse_matrix_and_a_table_of_its_values_get_one_prediction(tmp_path):
    X, genes = np.random.default_rng(0).poisson(0.8, (30, 12)), [f"G{j}" for j in range(12)]
    (folder := tmp_path / "cells").mkdir()
    mmwrite(folder / "matrix.mtx", sparse.coo_array(X.T))
    (folder / "features.tsv").write_text("\n".join(genes))
    (folder / "barcodes.tsv").write_text("\n".join(f"c{i}" for i in range(30)))
    (tmp_path / "s.csv").write_text("id,label\n" + "".join(f"c{i},{i % 2}\n" for i in range(30)))
    design = {"normalize": "cpm", "log": True, "samples": str(tmp_path / "s.csv")}
    table, _ = final_fit(tmp_path, folder, "shrunken_centroids", {"form": "number", "value": 0.1}, **design)
    rows = predict(tmp_path, folder, warn=pytest.fail)
    assert table.sparse and rows.iloc[3, 0] == "c3"
    assert_allclose(chances(tmp_path, pd.DataFrame(X, columns=genes).iloc[:, ::-1]), rows.iloc[:, 2:])


def test_shrunken_centroids_make_at_most_one_error_on_khans_split(tmp_path, public_data):
    path, split = public_data / "khan_srbct.csv", {"split_column": "split"}
    table, _ = final_fit(tmp_path, path, "shrunken_centroids", {"form": "cv"}, **split)
    test = read_test_rows(TableOptions(path=str(path), label="label", **split), table.template)
    called = predict(tmp_path, path, warn=pytest.fail).set_index("sample").loc[test.row_names, "prediction"]
    assert (len(table.y), len(test.y)) == (63, 20) and (called != np.array(table.class_names)[test.y]).sum() <= 1


@pytest.mark.parametrize("folder", [RELEASED / "final-fits-1", RELEASED / "final-fits-2"], ids=lambda path: path.name)
def test_each_format_still_predicts_what_it_did(folder):
    expected = pd.read_csv(folder / "expected.csv")
    for label, rows in expected.groupby("estimator"):
        found = predict(folder, folder / "new.csv", label, warn=lambda _: None)
        assert_allclose(found["probability_yes"], rows["probability_yes"], rtol=1e-9)


@pytest.mark.slow
def test_a_whole_study_of_counts_learns_nothing_from_the_test_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, y, batch = np.random.default_rng(0), np.arange(48) % 2, np.arange(48) // 2 % 3
    means = np.outer(1.6**y, np.geomspace(3, 900, 60)) * 2.0 ** np.outer(batch, np.arange(60) % 2)
    means[:, 40] *= 4.0**y
    names = [f"s{i}" for i in range(48)]
    counts = pd.DataFrame(rng.poisson(means).T, [f"<g&{j}>" for j in range(60)], names)
    sheet = pd.DataFrame({"id": names, "label": y, "batch": batch, "part": ["train"] * 36 + ["test"] * 12})
    counts.to_csv("all.csv"), counts.iloc[:, :36].to_csv("old.csv"), counts.iloc[::-1, 36:].to_csv("new.csv")
    sheet.to_csv("sheet.csv", index=False)
    design = {"samples": "sheet.csv", "normalize": "median_ratio", "min_count": 10, "log": True, "adjust": ["batch"]}
    table = design | {"path": "old.csv", "label": "label", "test": "new.csv", "network": 3, "permutations": 19}
    estimators = {"bayes": {"method": "naive_bayes"}, "near": {"method": "sklearn.neighbors.KNeighborsClassifier"}}
    study = {"table": table, "train_size": [24], "seeds": 3, "estimators": estimators, "metric": "brier"}
    Path("config.yaml").write_text(yaml.safe_dump({"studies": {"s": study | {"metrics": ["brier"]}}}))
    run_here(make_plan(load_project([Path("config.yaml")])))
    # Predicting needs neither the cache nor the training table.
    shutil.rmtree("results/store"), Path("old.csv").unlink()
    out = Path("results/s")
    verdict, top = json.loads((out / "verdict.json").read_text()), pd.read_csv(out / "signature.csv").iloc[0]
    assert (top["feature"], top["higher_in"]) == ("<g&40>", 1) and top["fold_change"] == pytest.approx(4, rel=0.1)
    assert verdict["metric"] == "brier" and verdict["test"]["near"]["rows"] == 12
    assert verdict["final_fits"]["bayes"] is None and "not plain data" in verdict["final_fits"]["near"]
    assert len(ElementTree.parse(out / "network.graphml").findall(".//{*}node")) == 3
    assert {"signature.png", "heat_map.png"} <= {path.name for path in (out / "figures").iterdir()}

    rows = predict(out, "new.csv", "bayes", samples="sheet.csv", warn=pytest.fail)
    given = rows.iloc[:, 2:].to_numpy()[np.arange(12), y[36:]]
    assert -np.log(given).mean() == pytest.approx(verdict["test"]["bayes"]["log_loss"], abs=1e-12)
    final_fit(tmp_path, "all.csv", split_column="part", **design)
    again = predict(tmp_path, "all.csv", samples="sheet.csv", warn=pytest.fail)[36:]
    logits = load_model(out, "bayes").calibration.logits(np.log(again.iloc[:, 2:].to_numpy()))
    assert_allclose(log_probabilities(logits), np.log(rows.iloc[:, 2:]), atol=1e-9)
    with pytest.raises(InputError, match=r"adjusts for 'batch'.*--samples"):
        predict(out, "new.csv", "bayes")
    with pytest.raises(InputError, match=r"cannot predict.*among 'bayes'"):
        predict(out, "new.csv", "near")
