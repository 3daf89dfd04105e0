"""Writing one study's tables, figures and page."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from genvsdisc.analysis.claims.evidence import evidence
from genvsdisc.analysis.claims.known_answers import known_answer
from genvsdisc.analysis.claims.verdicts import judged
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figure_files import write_figures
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


def write_study(results: StudyResults, folder: Path, earlier: Path | None = None) -> Headline:
    """Fill ``folder`` with everything that a study publishes but provenance.json. Equal results give equal bytes.

    ``earlier`` is the study's last publication, whose figures are used again where nothing behind them has changed.
    """
    analysis = Analysis(results)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    answer = known_answer(analysis)
    files = _tables(analysis) | ({"known_answer": answer.points} if answer else {})
    for name, table in files.items():
        write_table(table, folder, name)
    for name, content in results.files.items():
        (folder / name).write_bytes(content)
    (folder / "summary.tex").write_text(summary_table(analysis), "utf-8")
    if results.verdict is not None:
        _write_json(results.verdict, folder / "verdict.json")
    figures = list(_write_figures(analysis, folder / "figures", earlier and earlier / "figures"))
    _write_json({figure.name: figure.caption for figure in figures}, folder / "figures" / "captions.json")
    headline = Headline(
        title=results.title or results.name,
        design=sentences.design(analysis),
        findings=[*([answer.sentence] if answer else []), *sentences.headlines(analysis)],
        warnings=sentences.warnings(analysis),
        not_ok=int((results.metrics["status"] != "ok").sum()),
        claims=evidence(analysis),
        known_answer=answer.verdict if answer else None,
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
    derived = {
        "summary": analysis.summary,
        "comparisons": analysis.comparisons,
        "findings": analysis.findings,
        "ratios": analysis.ratios,
    }
    files = {"metrics": results.metrics} | {name: analysis.spelled_out(table) for name, table in derived.items()}
    return files | ({} if results.bounds is None else {"bounds": results.bounds}) | results.tables


def _write_figures(analysis: Analysis, folder: Path, earlier: Path | None) -> Iterator[Image]:
    for figure in write_figures(analysis, folder, earlier):
        data = base64.b64encode((folder / f"{figure['name']}.png").read_bytes()).decode()
        width, height = (round(125 * inches) for inches in figure["inches"])
        yield Image(figure["name"], figure["caption"], data, (width, height))


def _write_json(content: object, path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
