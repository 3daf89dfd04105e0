"""No file is lost that genvsdisc did not write, and no fit is applied to a table that has since changed."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genvsdisc.settings.errors import InputError
from genvsdisc.study.audit.explanation import refuse_stale_fits
from genvsdisc.study.config.importing import find_file, path_from
from genvsdisc.study.publishing.folder import publishing, write_config, writing_output


def publish(folder, files, **options):
    said = []
    with publishing(folder, "key", "pieces", said.append, **options) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)
    return said


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_edited_and_foreign_files_are_set_aside_and_ours_are_replaced(tmp_path):
    (tmp_path / "a.csv").write_text("foreign")
    assert len(publish(tmp_path, {"a.csv": "1", "b.csv": "1", "c.csv": "1"})) == 1
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("edited")
    assert len(publish(tmp_path, {"a.csv": "1", "c.csv": "2"})) == 2
    assert not publish(tmp_path, {"a.csv": "3"})
    kept = {"a.edited.csv": "foreign", "a.edited-2.csv": "edited", "b.edited.csv": "edited"}
    assert contents(tmp_path) == {"a.csv": "3"} | kept


@pytest.mark.parametrize("published", [False, True])
def test_an_input_is_neither_replaced_nor_moved(tmp_path, published):
    publish(tmp_path, {"a.csv": "rows"}) if published else (tmp_path / "a.csv").write_text("rows")
    with pytest.raises(InputError, match="input"):
        publish(tmp_path, {"a.csv": "results"}, inputs=[str(tmp_path / "a.csv")])
    assert contents(tmp_path) == {"a.csv": "rows"}


def test_a_written_config_is_set_aside_only_once_edited(tmp_path):
    path, said = tmp_path / "compare.yaml", []
    for text in ("first", "second"):
        write_config(path, text, {}, said.append)
    path.write_text(f"edited in {tmp_path}")
    write_config(path, "second", {}, said.append)
    assert contents(tmp_path) == {"compare.yaml": "# second\n{}\n", "compare.edited.yaml": f"edited in {tmp_path}"}
    assert len(said) == 1


def test_an_output_replaces_only_an_unedited_output(tmp_path):
    out = tmp_path / "out.csv"
    for text in ("first", "second"):
        with writing_output(out, [None]):
            out.write_text(text)
    with pytest.raises(InputError, match="overwrite"), writing_output(out, [out]):
        out.unlink()
    out.write_text(f"the training table in {tmp_path}")
    with pytest.raises(InputError, match="overwrite"), writing_output(out, []):
        out.unlink()


def test_a_path_in_a_config_survives_a_move_of_both(tmp_path):
    (tmp_path / "here/out").mkdir(parents=True)
    (tmp_path / "here/t.csv").write_text("rows")
    written = path_from(tmp_path / "here/out", str(tmp_path / "here/t.csv"))
    (tmp_path / "here").rename(tmp_path / "there")
    assert find_file(written, [tmp_path / "there/out"]).read_text() == "rows"


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.slow
def test_fits_are_stale_once_the_config_names_other_data(bench, several):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"]).assign(y=[*"uv"] * 15)
    rows.to_csv("t.csv", index=False)
    rows.assign(a=-rows.a).to_csv("corrected.csv", index=False)
    table = {"path": "t.csv", "label": "y"}
    study = {"table": [table] if several else table, "train_size": 20, "seeds": 2}
    study["estimators"] = {"nb": {"method": "naive_bayes"}}
    bench.run(study)
    folder = Path("results/a/t" if several else "results/a")
    bench.plan(study | {"title": "Another title"})
    refuse_stale_fits(folder)
    for change in ({"path": "corrected.csv"}, {"drop": ["a"]}):
        bench.plan(study | {"table": [table | change] if several else table | change})
        with pytest.raises(InputError, match="out of date"):
            refuse_stale_fits(folder)
    bench.plan(study)
    shutil.copy("corrected.csv", "t.csv")
    with pytest.raises(InputError, match="out of date"):
        refuse_stale_fits(folder)
    (alone := folder / "alone").mkdir()
    refuse_stale_fits(alone)
    Path("t.csv").unlink()
    refuse_stale_fits(folder)
