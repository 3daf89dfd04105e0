"""Writing one study's tables, figures and page."""

import base64
import gc
import json
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from genvsdisc.analysis.claims.evidence import evidence
from genvsdisc.analysis.claims.verdicts import judged
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures import bounds, curves, networks, sweeps, tables
from genvsdisc.report.figures.style import Plate, styled
from genvsdisc.report.pages import Headline, render
from genvsdisc.report.table_files import write_table
from genvsdisc.report.text import page_tables, sentences, verdict_tables
from genvsdisc.report.text.latex import summary_table


class Image(NamedTuple):
    """A figure as the page holds it: ``data`` is the PNG in base 64, and ``size`` is in CSS pixels."""

    name: str
    caption: str
    data: str
    size: tuple[int, int]


def write_study(results: StudyResults, folder: Path) -> Headline:
    """Fill ``folder`` with everything that a study publishes but provenance.json. Equal results give equal bytes."""
    analysis = Analysis(results)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    files = _tables(analysis)
    for name, table in files.items():
        write_table(table, folder, name)
    for name, content in results.files.items():
        (folder / name).write_bytes(content)
    (folder / "summary.tex").write_text(summary_table(analysis), "utf-8")
    if results.verdict is not None:
        _write_json(results.verdict, folder / "verdict.json")
    figures = list(_write_figures(analysis, folder / "figures"))
    _write_json({figure.name: figure.caption for figure in figures}, folder / "figures" / "captions.json")
    headline = Headline(
        title=results.title or results.name,
        design=sentences.design(analysis),
        findings=sentences.headlines(analysis),
        warnings=sentences.warnings(analysis),
        not_ok=int((results.metrics["status"] != "ok").sum()),
        claims=evidence(analysis),
    )
    _write_json(headline, folder / "headline.json")
    page = render(
        "study.html",
        headline=headline,
        details=[sentence for sentence in sentences.details(analysis) if sentence not in headline["findings"]],
        results=results,
        claims=[claim for claim in judged(headline["claims"]) if claim.evidence],
        figures=figures,
        verdict=verdict_tables.verdict(analysis),
        differences=list(verdict_tables.differences(analysis)),
        numbers=page_tables.numbers(analysis),
        trouble=page_tables.trouble(analysis),
        tables=list(files),
        config=json.dumps(results.provenance.get("config"), indent=2, ensure_ascii=False, default=str),
    )
    (folder / "report.html").write_text(page, "utf-8")
    return headline


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    results = analysis.results
    derived = {"summary": analysis.summary, "comparisons": analysis.comparisons, "findings": analysis.findings}
    files = {"metrics": results.metrics} | {name: analysis.spelled_out(table) for name, table in derived.items()}
    return files | ({} if results.bounds is None else {"bounds": results.bounds}) | results.tables


def _plates(analysis: Analysis) -> Iterator[Plate]:
    """The first one leads the page."""
    measured, proved = curves.figures(analysis), bounds.figures(analysis.results)
    yield from chain(proved, measured) if analysis.is_about_bounds else chain(measured, proved)
    for module in (sweeps, networks, tables):
        yield from module.figures(analysis)


def _write_figures(analysis: Analysis, folder: Path) -> Iterator[Image]:
    with styled(), warnings.catch_warnings(), ExitStack() as afterwards:
        # Figures make much garbage, and each collection would walk through all the loaded libraries again.
        gc.freeze()
        afterwards.callback(gc.unfreeze)
        # A label in a script that the font lacks is drawn as boxes; the page and the tables have it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for plate in _plates(analysis):
            image = folder / f"{plate.name}.png"
            plate.figure.savefig(image, metadata={"Software": None})
            plate.figure.savefig(folder / f"{plate.name}.pdf", metadata={"CreationDate": None})
            width, height = (round(125 * inches) for inches in plate.figure.get_size_inches())
            yield Image(plate.name, plate.caption, base64.b64encode(image.read_bytes()).decode(), (width, height))


def _write_json(content: object, path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
