"""Figures are used again only where drawing them would give the same bytes."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.image import imread

from genvsdisc.analysis.results import Network
from genvsdisc.analysis.study import Analysis
from genvsdisc.report import publish as figure_files
from genvsdisc.report import publish as saving
from genvsdisc.report.figures.chart import Grid
from genvsdisc.report.figures.style import Style, styled


@pytest.fixture(scope="module")
def results(made_up):
    results = made_up({"gen": "thresholded"}, lambda label, n, p, s: {"error": 5 / n, "l2_error": 9 / n}, n=(25, 50))
    return replace(results, networks=[Network({}, np.eye(2), {"gen": np.eye(2)})])


@pytest.fixture(scope="module")
def earlier(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    figure_files.write_figures(Analysis(results), folder)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def drawn(monkeypatch, earlier, tmp_path):
    """The names that are drawn when these results follow the earlier ones."""

    def publish(results, earlier=earlier):
        names = []
        monkeypatch.setattr(saving, "save", lambda figure, png, pdf: names.append(png.stem))
        figure_files.write_figures(Analysis(results), tmp_path, earlier)
        return names

    return publish


def test_a_new_title_or_new_times_draw_nothing_and_would_have_drawn_the_same(results, earlier, drawn, tmp_path_factory):
    again = replace(results, title="New", metrics=results.metrics.assign(fit_seconds=9), provenance={"created": "now"})
    fresh = tmp_path_factory.mktemp("fresh")
    figure_files.write_figures(Analysis(again), fresh)
    assert contents(fresh) == contents(earlier)
    assert drawn(again) == []


def test_one_changed_number_draws_the_figures_that_may_show_it(results, earlier, drawn, tmp_path):
    metrics = results.metrics.copy()
    metrics.loc[0, "l2_error"] += 1e-12
    assert drawn(replace(results, metrics=metrics)) == ["l2_error", "difference_maps"]
    assert (tmp_path / "error.pdf").read_bytes() == (earlier / "error.pdf").read_bytes()


def test_a_changed_matrix_or_approach_is_drawn(results, drawn):
    assert drawn(replace(results, networks=[Network({}, -np.eye(2), {"gen": np.eye(2)})])) == ["difference_maps"]
    assert "error" in drawn(replace(results, estimators=[replace(results.estimators[0], approach="discriminative")]))


@pytest.mark.parametrize("what", ["genvsdisc.report.figure_files.code_fingerprint", "importlib.metadata.version"])
def test_other_code_or_libraries_draw_everything(results, drawn, monkeypatch, what):
    monkeypatch.setattr(what, lambda name: "other")
    assert drawn(results) == ["error", "l2_error", "difference_maps"]


@pytest.mark.parametrize(("name", "count"), [("error.png", 1), ("error.pdf", 1), (".drawn.json", 3)])
def test_a_damaged_file_is_drawn_again(results, earlier, drawn, tmp_path_factory, name, count):
    damaged = tmp_path_factory.mktemp("damaged")
    for file, content in contents(earlier).items():
        (damaged / file).write_bytes(content[:-5] if file == name else content)
    names = drawn(results, damaged)
    assert names[0] == "error" and len(names) == count


def test_publishing_loads_matplotlib_only_to_draw():
    code = "import sys, genvsdisc.report.publish; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_chinese_and_japanese_labels_are_drawn_with_an_installed_font(tmp_path):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("the machine has no Noto CJK font")
    images = []
    # Boxes would be the same for any two labels of one script and length.
    for label in ("肿瘤がん", "正常ひと"):
        with styled():
            figure, _ = Grid().figure([""], {label: Style(color="k")})
            assert saving.save(figure, tmp_path / "x.png", tmp_path / "x.pdf")
        images.append(imread(tmp_path / "x.png"))
    assert (images[0] != images[1]).any()
    assert b"CJK" in (tmp_path / "x.pdf").read_bytes()
