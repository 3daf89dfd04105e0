"""The workflow from Python. Its docstrings' examples make the two folders that the other tests open."""

import doctest
import io
import json
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm
from sklearn.datasets import load_iris

import genvsdisc
from genvsdisc import InputError
from genvsdisc.api.inputs import as_file
from genvsdisc.core.source_code import closure
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.execution.progress import ProgressBar
from genvsdisc.study.planning.plan import make_plan
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.reading import read_table

RELEASED = Path(__file__).parents[1] / "released/format-1.tar.xz"
ONE = {"model": "isotropic", "p": 4, "s": 2, "n": 9, "seeds": 2, "estimators": {"a": {"method": "thresholded_means"}}}


def run_examples(documented):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(documented):
        runner.run(test)
    assert runner.tries and not runner.failures


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("notebook")):
        run_examples(genvsdisc.run)
        run_examples(genvsdisc.compare)
    return folder


@pytest.fixture
def released(tmp_path):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "results"


def curves(figure):
    return [line.get_xydata() for line in figure.axes[0].lines if line.get_marker() not in ("None", "")]


def test_what_python_ran_is_cached_drawn_and_replayed(home, monkeypatch):
    """One test, so that one worker makes the folders."""
    monkeypatch.chdir(home)
    for documented in (genvsdisc.load, genvsdisc.Study, genvsdisc.Answer, genvsdisc.Replay):
        run_examples(documented)
    assert make_plan(load_project([home / "genvsdisc-tiny.yaml"])).studies["tiny"].up_to_date

    study = genvsdisc.load("results/tiny")
    assert study.latex() == (study.folder / "summary.tex").read_text()
    means = study.metrics.query("estimator == 'means'").groupby("n")["l2_error"].mean()
    assert_allclose(curves(study.plot("l2_error", estimator="means")), [means.reset_index().to_numpy()])

    cell = study.replay("means", n=40, seed=3)
    (row,) = study.metrics.query("estimator == 'means' and n == 40 and seed == 3").itertuples()
    X, y, rule = cell.sample.X, cell.sample.y, cell.fit.rule
    gap = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert_allclose(cell.fit.difference, np.sign(gap) * np.maximum(abs(gap) - cell.fit.penalty, 0), atol=1e-12)
    assert np.linalg.norm(cell.fit.difference - cell.truth) == pytest.approx(row.l2_error)
    margins = rule.decision(np.array(cell.model.means)) * [-1, 1] / np.linalg.norm(rule.weights)
    assert norm.sf(margins).mean() == pytest.approx(row.error)
    with pytest.raises(InputError, match=r"n = 20, 40. Choose one with n=VALUE"):
        study.replay()

    answer, flowers = genvsdisc.load("iris"), load_iris(as_frame=True).frame
    assert answer.latex() == (answer.folder / "summary.tex").read_text()
    assert answer.verdict["best"] in answer._repr_html_() and len(answer.features) >= 4
    shuffled = flowers.sample(20, random_state=0).iloc[:, ::-1]
    assert (answer.predict(shuffled)["prediction"] == shuffled["target"]).mean() >= 0.9
    with pytest.raises(InputError, match=r"^[^/]*'sepal length \(cm\)'"):
        answer.predict(flowers.iloc[:, 2:])
    split = answer.replay("LDA", seed=1)
    (row,) = answer.metrics.query("estimator == 'LDA' and seed == 1").itertuples()
    assert np.mean(split.decisions["LDA"].argmax(axis=1) != split.test.y) == pytest.approx(row.error)

    config = home / "genvsdisc-tiny.yaml"
    config.write_text(config.read_text().replace("s: 4", "s: 5"))
    with pytest.raises(InputError, match="has changed since it was published"):
        study.replay(n=40)
    record = answer.folder / "provenance.json"
    record.write_text(json.dumps(answer.provenance | {"inputs": {}}))
    with pytest.raises(InputError, match="another run has since published"):
        answer.predict(flowers)


def test_a_jobs_error_is_raised_once_and_plainly(tmp_path):
    study = ONE | {"estimators": {"a": {"command": "no-such-program"}}}
    with pytest.raises(InputError, match=r"^cannot start 'no-such-program'[^\n]*$"):
        genvsdisc.run({"studies": {"a": study}}, directory=tmp_path, cores=1)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"seeds": "many"}, {}, r"genvsdisc-a.yaml, line \d+, studies.a.seeds"),
        ({}, {"studies": "b"}, "no study 'b'"),
        ({"n": np.arange(5, 7), "p": range(4, 6)}, {"cores": 0}, "cores is 0"),
        ({"metrics": [lambda fit, test, model: 0]}, {}, "Put it in a file"),
        ({"figures": [{"metric": "eror"}]}, {}, "figures.0.metric: .*Did you mean 'error'"),
        ({"figures": [{"x": "n / q"}]}, {}, "no setting 'q'"),
    ],
)
def test_a_wrong_study_is_refused_before_anything_runs(tmp_path, change, arguments, message):
    path = list(sys.path)
    with pytest.raises(InputError, match=message):
        genvsdisc.run({"studies": {"a": ONE | change}}, directory=tmp_path, **arguments)
    assert sys.path == path and not (tmp_path / "results").exists()


def test_the_default_config_is_that_of_the_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"a": ONE}}))
    with pytest.raises(InputError, match=r"cannot read config.yaml"):
        genvsdisc.run(directory="empty")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeat": 5}, "Did you mean 'repeats'"),
        ({"repeats": "many"}, "repeats: 'many' will not do"),
        ({"label": "targe"}, "no column 'targe'"),
        ({"table": np.eye(3)}, "of the type ndarray"),
    ],
)
def test_a_wrong_comparison_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        genvsdisc.compare(**{"table": load_iris(as_frame=True).frame, "label": "target", "out": tmp_path} | options)


def test_a_frame_is_read_as_its_csv_is(tmp_path):
    columns = {"label": [True, False] * 4, 7: np.arange(8) / 7, "mixed": [1.5, "2.5", None, 4] * 2}
    frame = pd.DataFrame(columns, index=pd.Index(list("abcdefgh"), name="patient"))
    frame["rare"] = pd.arrays.SparseArray([0, 0, 3.5, 0] * 2, fill_value=0)
    frame.to_csv(tmp_path / "saved.csv")
    paths = as_file(frame, tmp_path, "table"), str(tmp_path / "saved.csv")
    given, saved = (read_table(TableOptions(path=path, label="label")) for path in paths)
    assert_array_equal(given.X, saved.X)
    assert (given.feature_names, given.row_names) == (saved.feature_names, saved.row_names)
    assert Path(as_file(frame.copy(), tmp_path, "again")).read_bytes() == Path(paths[0]).read_bytes()


def test_anndata_is_written_with_its_layer_and_always_alike(tmp_path):
    anndata, counts = pytest.importorskip("anndata"), np.random.default_rng(0).poisson(1, (8, 5)).astype(float)
    obs = pd.DataFrame({"state": pd.Categorical(list("ab") * 4), "age": [1.5, np.nan] * 4}, index=list("stuvwxyz"))
    data = anndata.AnnData(np.log1p(counts), obs, layers={"counts": sparse.csr_matrix(counts)})[2:]
    first, second = (as_file(data, tmp_path, name, "counts") for name in ("first", "second"))
    table = read_table(TableOptions(path=first, label="state", layer="counts"))
    assert_array_equal(table.X.toarray(), counts[2:])
    assert table.described == {"age": ["1.5", ""] * 3} and Path(first).read_bytes() == Path(second).read_bytes()


def test_the_bar_weighs_each_job_by_its_estimated_time(tmp_path):
    (tmp_path / "fit").mkdir()
    for name, text in {
        "a.seconds": "10",
        "a.done": "",
        "b.seconds": "20",
        "b.progress": "0.5",
        "c.seconds": "50",
    }.items():
        (tmp_path / "fit" / name).write_text(text)
    ProgressBar(tmp_path, shown := io.StringIO()).refresh()
    assert "25%" in shown.getvalue()


@pytest.mark.parametrize("name", ["tiny", "gmrf", "subclass", "table"])
def test_a_released_folder_opens_with_neither_config_nor_cache(released, tmp_path, name):
    study = genvsdisc.load(shutil.move(released / name, tmp_path / "moved"))
    pd.testing.assert_frame_equal(study.summary, pd.read_parquet(study.folder / "summary.parquet"))
    published = study.summary.query("metric == 'error'")["mean"].dropna()
    drawn = [y for ax in study.plot().axes for line in ax.lines for y in line.get_ydata()]
    assert all(np.isclose(drawn, mean).any() for mean in published)
    assert (
        study.latex().count(r"\\")
        == len(study.summary.query("metric == 'error'")) / study.metrics["estimator"].nunique() + 1
    )
    assert study.headline["title"] in repr(study)
    with pytest.raises(InputError, match="a replay needs"):
        study.replay()


def test_a_table_for_a_paper_has_the_chosen_rows_and_columns(released):
    study = genvsdisc.load(released / "tiny")
    chosen = study.metrics.query("estimator == 'gen' and n == 20 and distance == 3")
    lines = study.latex(["error", "l2_error"], "estimator", "metric", n=20, distance=3).splitlines()
    (line,) = (line.split(" & ") for line in lines if line.startswith("gen &"))
    shown = [float(entry.split()[0]) for entry in line[-2:]]
    assert_allclose(shown, chosen[["error", "l2_error"]].mean(), rtol=0.05)
    for wrong, message in (({"n": 7}, "no fit has n = 7"), ({"rows": "m"}, "no setting 'm'")):
        with pytest.raises(InputError, match=message):
            study.latex(**wrong)


def test_a_folder_that_is_not_as_published_is_refused(released):
    with pytest.raises(InputError, match="Name one inside it: 'bernoulli'"):
        genvsdisc.load(released)
    shutil.copy(released / "gmrf/metrics.parquet", released / "tiny")
    with pytest.raises(InputError, match="not as it was published"):
        genvsdisc.load(released / "tiny")


def test_labels_stay_text_in_a_notebook(released):
    study = genvsdisc.load(released / "tiny")
    study.headline |= {"title": "<b>x", "findings": ["<i>y"], "warnings": ["<u>z"]}
    assert all(f"&lt;{tag}&gt;" in study._repr_html_() for tag in "biu")


def test_importing_the_package_loads_nothing_and_keeps_the_workflow_out_of_keys():
    code = "import genvsdisc, sys; print([m for m in ('numpy', 'pandas', 'yaml', 'tqdm') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
    reached = closure(["genvsdisc.*"]).files
    assert reached and not [name for name in reached if name.startswith(("genvsdisc.study", "genvsdisc.report"))]
