"""The index, a simulation and a table in Chromium, offline, at the widths of a laptop and a phone."""

import shutil
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from genvsdisc.analysis.differences.summary import what_differs
from genvsdisc.analysis.verdict.approaches import verdict
from genvsdisc.report.index import write_index
from genvsdisc.report.publish import write_study
from genvsdisc.tables.table import Table

playwright = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")

pytestmark = pytest.mark.slow

SCRIPT = "<img src=x onerror=console.error(1)>"
FIELD = {"means with a rather long label": "thresholded", SCRIPT: "lasso", "肿瘤": "lasso_cv", "raw": "raw"}
PAGES = ("index.html", "study #1/report.html", "clinic/report.html", "tumours/report.html")
RECORD = {"directory": "../..", "config_files": ["config.yaml"], "version": "1.0", "inputs": {"a/" * 40: "f" * 64}}
# Whatever reaches past the window, or holds more than it shows.
CLIPPED = """() => [...document.querySelectorAll("html, body *")].filter(part => {
  const box = part.getBoundingClientRect(), style = getComputedStyle(part);
  const hides = (overflow, more) => (overflow !== "visible" || part === document.documentElement) && more > 1;
  if (!part.checkVisibility() || part.tagName === "INPUT") return false;
  return box.left < -1 || box.right > document.documentElement.clientWidth + 1
    || hides(style.overflowX, part.scrollWidth - part.clientWidth)
    || part !== document.documentElement && hides(style.overflowY, part.scrollHeight - part.clientHeight);
}).map(part => part.outerHTML.slice(0, 80))"""


# The smallest text in the images of each width and height, in their own pixels.
SMALLEST = {}


def measuring(savefig):
    def save(figure, *arguments, **options):
        savefig(figure, *arguments, **options)
        points = min(text.get_fontsize() for text in figure.findobj(Text) if text.get_visible() and text.get_text())
        dpi = matplotlib.rcParams["savefig.dpi"]
        size = tuple(int(inches * dpi + 1e-6) for inches in figure.get_size_inches())
        SMALLEST[size] = min(points * dpi / 72, SMALLEST.get(size, np.inf))

    return save


@pytest.fixture(scope="module")
def site(made_up, tmp_path_factory):
    def errors(label, n, p, s):
        error = 0.15 + (1 + list(FIELD).index(label)) * (s or 2) / (n + 20 * (s or 2))
        return {"error": error} if s else {"error": error, "balanced_error": error, "auc": 1 - error, "log_loss": error}

    simulation = made_up(FIELD, errors, s=(4, 16, 64), n=range(25, 425, 25), seeds=6, title="A title " + "x" * 80)
    simulation.metrics.loc[1, ["status", "message", "error"]] = ["failed", "It broke: " + "y" * 90, np.nan]
    table = made_up(FIELD, errors, model="table", s=(None,), n=(100, 400))
    rows = table.metrics.drop(columns="bayes_error").eval("train_size = n\ntrain_rows = n\ntest_rows = 500 - n")
    data = Table(np.zeros((500, 3)), np.arange(500) % 2, list("abc"), ["well", SCRIPT], warnings=["A doubt."])
    found = verdict(replace(table, metrics=rows), data)
    folder, y = tmp_path_factory.mktemp("results"), np.arange(60) % 3
    genes = np.random.default_rng(0).normal(size=(60, 900)) + 3 * (y[:, None] == np.arange(900) // 200)
    tables = what_differs(Table(genes, y, [f"g{j}" for j in range(900)], ["BL", "EWS", "NB"]), {}).tables
    tumours = replace(
        table, metrics=rows, tables=tables, verdict=found | {"classes": dict.fromkeys(["BL", "EWS", "NB"], 20)}
    )
    studies = {"study #1": simulation, "clinic": replace(table, metrics=rows, verdict=found), "tumours": tumours}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", measuring(Figure.savefig))
        for name, results in studies.items():
            write_study(replace(results, provenance=RECORD), folder / name)
            (folder / name / "provenance.json").touch()
    write_index({name: folder / name for name in studies}, folder / "index.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-gpu"]
        yield driver.chromium.launch(executable_path=path, args=offline)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(offline=True)


@pytest.fixture
def visit(tab, site):
    """Open a page. The test fails if the console has an error, or if a page asks for any other file."""
    complaints = []
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
        "request": lambda request: request.is_navigation_request() or complaints.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(name, width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((site / name).as_uri())
        return tab

    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert complaints == []


def unfold(page):
    page.evaluate("""async () => {
      document.querySelectorAll("details").forEach(part => part.open = true);
      for (const frame of [1, 2, 3]) await new Promise(requestAnimationFrame);
    }""")


def dead_links(page):
    def is_dead(url):
        path, fragment = unquote(url.path), unquote(url.fragment)
        try:
            with open(path, "rb") as file:
                return url.scheme != "file" or (fragment and f'id="{fragment}"'.encode() not in file.read())
        except OSError:
            return True

    return [link for link in set(page.evaluate("[...document.links].map(a => a.href)")) if is_dead(urlsplit(link))]


def serious_faults(page):
    found = axe.Axe().run(page).response["violations"]
    return [
        (fault["id"], fault["nodes"][0]["html"][:99]) for fault in found if fault["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", PAGES[:3])
def test_nothing_is_clipped_no_link_is_dead_and_axe_finds_no_serious_fault(visit, name, width):
    page = visit(name, width)
    assert page.evaluate(CLIPPED) == []
    unfold(page)
    assert page.evaluate(CLIPPED) == [] and dead_links(page) == [] and serious_faults(page) == []
    assert SCRIPT in page.inner_text("main")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_those_checks_can_fail(visit):
    page = visit("index.html", 390)
    faults = (
        '<p style="overflow: auto; white-space: nowrap; color: #ddd">' + "wide " * 99 + "<a href='#nowhere'>x</a></p>"
    )
    page.evaluate("html => document.querySelector('main').insertAdjacentHTML('beforeend', html)", faults)
    assert page.evaluate(CLIPPED) and len(dead_links(page)) == 1 and serious_faults(page)


def test_a_long_table_has_every_row_and_sorts_and_filters(visit, site):
    page = visit(PAGES[1])
    page.click("nav >> text=Statistics")
    page.click("summary:text-is('Paired winners')")
    part = page.locator("details:has(> summary:text-is('Paired winners'))")
    rows, winners = (
        part.locator("tbody tr:visible"),
        pd.read_csv(site / "study #1/findings.csv").query("finding == 'winner'"),
    )
    assert rows.count() == 20
    part.get_by_text("Show all").click()
    assert rows.count() == len(winners) == 288
    part.get_by_role("button", name="difference in").click()
    shown = [float(text.replace("−", "-")) for text in rows.locator("td:nth-child(5)").all_inner_texts()]
    np.testing.assert_allclose(shown, sorted(winners["estimate"]), rtol=0.006)
    part.get_by_label("Filter").fill("s = 4 n=100 raw")
    assert rows.count() == 3
    part.get_by_label("Filter").fill("winner=too close to call")
    assert rows.count() == (winners["outcome"] == "too close to call").sum() > 0


def test_a_filter_sees_every_feature_and_never_gives_a_false_zero(visit, site):
    page, genes = visit(PAGES[3]), pd.read_csv(site / "tumours/signature.csv")
    part = page.locator("details:has(> summary:text-is('The features that differ most clearly'))")
    late, found = genes["feature"][450], genes["q_value"] < 0.05
    assert found[450]
    for query, count in {
        "higher in=BL": (genes["higher_in"] == "BL").sum(),
        "q-value<0.05": found.sum(),
        "q_value < 0.05 and Higher In = EWS": (found & (genes["higher_in"] == "EWS")).sum(),
        f"feature={late}": 1,
    }.items():
        part.get_by_label("Filter").fill(query)
        assert f" of {count} matching rows" in part.get_by_role("status").inner_text(), query
    part.get_by_label("Filter").fill("size>3")
    assert "Name a column" in part.get_by_role("status").inner_text()
    part.get_by_label("Filter").fill("")
    part.get_by_label("higher in", exact=True).select_option("NB")
    assert f" of {(genes['higher_in'] == 'NB').sum()} matching" in part.get_by_role("status").inner_text()


@pytest.mark.parametrize("name", PAGES[1:])
def test_the_smallest_text_in_a_figure_has_nine_pixels_on_a_phone(visit, name):
    unfold(page := visit(name, 390))
    images = page.evaluate("[...document.images].map(own => [own.naturalWidth, own.naturalHeight, own.clientWidth])")
    assert images and min(SMALLEST[width, height] * shown / width for width, height, shown in images) >= 9


def test_evidence_is_linked_where_it_stands_and_there_is_a_way_back(visit):
    page = visit("index.html")
    page.click(".finding >> text=Evidence")
    playwright.expect(page.locator("#generative_always_better")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0
    page.click("text=All studies")
    page.wait_for_url("**/index.html")


def test_a_figure_can_be_enlarged_on_a_phone(visit):
    page = visit(PAGES[1], 390)
    page.locator("text=Enlarge").first.click()
    assert page.locator("dialog img").bounding_box()["width"] <= 390
    page.click("dialog >> text=Close")
    playwright.expect(page.locator("dialog")).to_have_count(0)
    page.wait_for_function("history.state === null")
    page.locator("text=Enlarge").first.click()
    page.go_back()
    playwright.expect(page.locator("dialog")).to_have_count(0)
    assert page.url.endswith("report.html")
