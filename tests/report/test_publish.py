"""A study's folder and the index, from made-up results whose labels are awkward."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.image import imread

from genvsdisc.analysis.evidence import evidence
from genvsdisc.analysis.results import Network
from genvsdisc.analysis.study import Analysis
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.registry import traits_of
from genvsdisc.report import publish
from genvsdisc.report.figures import curves as curve_figures, sweeps as sweep_figures
from genvsdisc.report.figures.chart import Grid
from genvsdisc.report.figures.style import estimator_styles, save, styled
from genvsdisc.report.index import write_index
from genvsdisc.report.latex import summary_table
from genvsdisc.report.methods import methods
from genvsdisc.report.sentences import answer

GEN, DISC = r"_$\frac{$ 100%", "=<img src=x onerror=document.title='run'>"
DUEL = {GEN: "thresholded", DISC: "lasso"}


def errors(label, n, p, s, **swept):
    return {"error": 0.15 + (1 if label == GEN else 2) * s / (n + 20 * s)}


def everything(label, n, p, s, **swept):
    error = errors(label, n, p, s)["error"]
    return {
        "error": error,
        "excess_error": error - 0.15,
        "l2_error": error * s,
        "relative_l2_error": error,
        "recall": 1 - error,
    }


@pytest.fixture(scope="module")
def results(made_up):
    results = made_up(DUEL, errors, s=(4, 16), title="<b>A title</b> " + "x" * 80)
    results.metrics.loc[[1, 3], ["status", "message", "error"]] = ["failed", "<i>It broke</i>", np.nan]
    return results


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "my study #1"
    publish.write_study(results, folder)
    write_index({folder.name: folder}, folder.parent / "index.html")
    return folder


def plates(results, *modules):
    with styled():
        return {plate.name: plate for module in modules for plate in module.figures(Analysis(results))}


def test_every_table_has_a_twin_and_every_figure_a_pdf_and_a_caption(folder):
    tables = {"metrics", "summary", "comparisons", "findings", "ratios"}
    assert {path.stem for path in folder.glob("*.csv")} == {path.stem for path in folder.glob("*.parquet")} == tables
    captions = json.loads((folder / "figures" / "captions.json").read_text("utf-8"))
    for ending in ("png", "pdf"):
        assert {path.stem for path in folder.glob(f"figures/*.{ending}")} == set(captions) >= {"error"}


def test_the_same_results_give_the_same_bytes(results, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    publish.write_study(results, tmp_path)
    for path in folder.rglob("*.*"):
        assert path.read_bytes() == (tmp_path / path.relative_to(folder)).read_bytes(), path.name


def test_failed_fits_are_counted_listed_and_flagged(folder):
    summary = pd.read_parquet(folder / "summary.parquet").query("metric == 'error' and failed > 0")
    assert summary[["s", "n", "estimator", "count", "failed"]].to_numpy().tolist() == [[4, 25, DISC, 10, 2]]
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;i&gt;It broke" in page and "leave out 2 fits" in page and "10 of 12 fits" in page
    assert (folder / "summary.tex").read_text("utf-8").count(r"$^\dagger$") == 1


def test_failed_fits_are_a_warning_above_the_findings_and_on_the_index(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert page.index("<b>Warning.</b> Not every fit succeeded") < page.index('class="finding"')
    assert "Not every fit succeeded" in (folder.parent / "index.html").read_text("utf-8")


def test_latex_escapes_labels_and_has_a_row_per_point(folder):
    text = (folder / "summary.tex").read_text("utf-8")
    assert r"\_\$\textbackslash{}frac\{\$ 100\%" in text
    assert [line.count("&") for line in text.splitlines() if line.endswith(r"\\")] == [3] * 11


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_table_compiles_whatever_the_labels(made_up, tmp_path):
    labels = [GEN, DISC, "ℓ₁, α ≤ ½·√Σ − μ", 'naïve "a--b" !`', "#1 & ~^|\x07"]
    # A sample of every script and block of signs, and the whole of Latin and Greek.
    codes = [*range(0x80, 0x400), *range(0x400, 0xD800, 199), *range(0x2000, 0x2300), 0x1F600]
    labels += ["".join(map(chr, codes[start : start + 100])) for start in range(0, len(codes), 100)]
    results = made_up(dict.fromkeys(labels, "lasso"), errors, n=(25,), seeds=2, sweep={"[a_b": ["[x", "*y"]})
    (tmp_path / "summary.tex").write_text(summary_table(Analysis(results)), "utf-8")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{summary}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper"]
    run = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]


def test_the_main_figure_shows_the_means_the_bayes_error_and_labels_as_written(results):
    figure = plates(results, curve_figures)["error"].figure
    assert [ax.get_title() for ax in figure.axes] == ["s = 4", "s = 16"]
    assert [text.get_text() for text in figure.legends[0].get_texts() if text.get_text() != " "] == [
        *("generative", GEN, "other", "Bayes error", "discriminative", DISC)
    ]
    means = results.metrics.query("s == 16").groupby(["estimator", "n"])["error"].mean()
    for line, expected in zip(figure.axes[1].lines, (means[GEN], means[DISC], [0.15] * 2), strict=True):
        np.testing.assert_allclose(line.get_ydata(), expected)


def test_colours_follow_what_an_estimator_is_in_any_order(made_up):
    kinds = {"a": "thresholded", "b": "lasso", "c": "lasso_cv", "d": "raw", "e": "lasso"}
    infos = made_up(kinds, errors, seeds=1).estimators
    styles = estimator_styles(infos)
    assert styles == estimator_styles(infos[::-1])
    assert len({style["color"] for style in styles.values()}) == 5
    assert all(estimator_styles([info])[info.label] == styles[info.label] for info in infos[:4])


def test_ridge_keeps_its_colour_beside_a_lasso(made_up):
    (lasso,) = made_up({"lasso": "lasso_cv"}, errors, seeds=1).estimators
    ridge = replace(lasso, label="ridge", options={"l1_ratio": 0.0})
    assert estimator_styles([lasso, ridge]) == estimator_styles([lasso]) | estimator_styles([ridge])


def test_a_users_method_takes_no_built_in_ones_colour(made_up):
    (means,) = made_up({"means": "thresholded"}, errors, seeds=1).estimators
    own = replace(means, label="own", method="mine.fit")
    assert estimator_styles([own, means])["means"] == estimator_styles([means])["means"]


def test_a_method_that_predicts_one_class_is_pointed_out(made_up):
    def curves(label, n, p, s):
        return {"error": 0.3, "true_positives": int(label == GEN or n > 50), "false_positives": 0}

    results = made_up(DUEL, curves)
    assert "one class" not in " ".join(answer(Analysis(results)))
    results.metrics.loc[results.metrics["true_positives"] == 0, "error"] = 0.5
    assert answer(Analysis(results))[-1].startswith(f"At 2 of the 5 points, {DISC} selects nothing in any seed")


@pytest.mark.parametrize(
    ("model", "options", "family"),
    [("isotropic", {}, "normal"), ("poisson", {}, "Poisson"), ("poisson", {"families": "multinomial"}, "multinomial")],
)
def test_a_simulation_names_the_family_of_its_naive_bayes(made_up, model, options, family):
    results = made_up({"nb": "bayes"}, errors, model=model, seeds=1)
    results = replace(results, estimators=[replace(results.estimators[0], options=options)])
    assert f"naive Bayes with {family} features" in methods(Analysis(results))


def test_a_subclass_of_gmrf_gets_the_figures_and_claims_of_gmrf(made_up):
    class Mine(GMRF):
        pass

    results = made_up({GEN: "precisions", DISC: "lasso_cv"}, everything, model="gmrf", n=(25, 50))
    mine = replace(results, model="mine.Mine", traits=traits_of(Mine))
    captions = [{name: plate.caption for name, plate in plates(x, curve_figures).items()} for x in (results, mine)]
    assert captions[0] == captions[1] and "Frobenius" in captions[1]["paired_relative_l2_error"]
    assert evidence(Analysis(mine)) == evidence(Analysis(results)) != []


def test_curves_that_stay_apart_are_not_said_to_collapse(made_up):
    def curves(label, n, p, s):
        return {"error": 0.2, "l2_error": np.sqrt((s * np.log(p) if label == "sparse" else p) / n)}

    results = made_up({"sparse": "thresholded", "raw": "raw"}, curves, p=(64, 1024), s=(4, 8))
    text = " ".join(answer(Analysis(results)))
    assert "n / (s log p) for sparse" in text and "no single curve for raw" in text


def test_the_map_colours_each_point_by_its_winner(made_up):
    def curves(label, n, p, s, dense_rank):
        return {"error": 0.3 if label == DISC else {0: 0.2, 5: 0.3, 10: 0.4}[dense_rank]}

    results = made_up(DUEL, curves, n=(50,), s=(2, 4), sweep={"dense_rank": [10, 0, 5]})
    figure = plates(results, sweep_figures)["who_wins"].figure
    key = figure.legends[0]
    colours = {text.get_text(): line.get_color() for text, line in zip(key.get_texts(), key.get_lines(), strict=True)}
    row = [colours[GEN], colours["too close to call"], colours[DISC]]
    np.testing.assert_allclose(figure.axes[0].collections[0].get_array(), [row, row])


def test_a_lone_edge_of_a_large_network_stays_visible(results):
    truth = np.zeros((1001, 1001))
    truth[3, 999] = truth[999, 3] = -1
    with_network = replace(results, networks=[Network({"n": 400}, truth, {GEN: truth / 2})])
    axes = plates(with_network, sweep_figures)["difference_maps"].figure.axes
    assert [ax.images[0].get_array().min() for ax in axes[:2]] == [-1, -0.5]


def nothing(label, n, p, s):
    return dict.fromkeys(("error", "l2_error", "bayes_error"), np.nan) | {"status": "unbounded"}


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({"seeds": 1, "n": (50,)}, "at the one point"),
        ({"estimators": {GEN: "raw"}, "p": (1, 8), "s": (0, 1), "n": (5, 9)}, "At n = 9, the error is"),
        ({"curves": nothing, "p": (8, 16), "s": (1, 2)}, "No fit gave a value"),
        ({"curves": lambda *_: {"error": 0.5, "bayes_error": np.nan}}, "too close to call, at all 5 points"),
        ({"n": (50,), "sweep": {"mean": ["a", None, 2]}, "model": "gmrf"}, "at all 3 points"),
    ],
)
def test_thin_results_are_published(made_up, tmp_path, monkeypatch, changes, headline):
    # Drawing without writing images keeps this quick.
    def draw(analysis, *folders):
        plates(analysis.results, curve_figures, sweep_figures)["error"].figure.draw_without_rendering()
        return [publish.Image("error", "", [("", [1, 1])])]

    monkeypatch.setattr(publish, "_write_figures", draw)
    publish.write_study(made_up(**{"estimators": DUEL, "curves": everything} | changes), tmp_path)
    assert headline in json.loads((tmp_path / "headline.json").read_text("utf-8"))["findings"][0]


def test_a_violated_bound_is_in_the_headline(results):
    bounds = pd.DataFrame(
        {"statement": ["lemma4", "theorem2", "theorem1"], "state": ["held", "violated", "premise_unmet"]}
    )
    last = answer(Analysis(replace(results, bounds=bounds)))[-1]
    assert "the 2 of 3 checks whose premises are met, Theorem 2 as printed fails in 1." in last
    assert "check" not in answer(Analysis(replace(results, bounds=bounds.iloc[:1])))[-1]


def test_the_index_lists_every_claim_and_loads_no_matplotlib(folder):
    claims = pd.read_csv(folder.parent / "claims.csv").set_index("claim")
    assert claims.loc["generative_always_better", ["verdict", "study"]].tolist() == ["supported", folder.name]
    assert claims.loc["dense_networks", "verdict"] == "unresolved"
    assert 'href="my%20study%20%231/report.html"' in (folder.parent / "index.html").read_text("utf-8")
    code = "import sys, genvsdisc.report.index; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_chinese_and_japanese_labels_are_drawn_with_an_installed_font(tmp_path):
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("Matplotlib lists no Noto CJK font")
    images = []
    # Boxes would be the same for any two labels of one script and length.
    for label in ("肿瘤がん", "正常ひと"):
        with styled():
            save(Grid().figure([""], {label: {"color": "k"}})[0], tmp_path / "x.png", tmp_path / "x.pdf")
        images.append(imread(tmp_path / "x.png"))
    assert (images[0] != images[1]).any()
    assert b"CJK" in (tmp_path / "x.pdf").read_bytes()
