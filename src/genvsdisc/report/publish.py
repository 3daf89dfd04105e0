"""Writing one study's tables, figures and page."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from genvsdisc.analysis.claims.evidence import evidence
from genvsdisc.analysis.claims.known_answers import KnownAnswer, known_answer
from genvsdisc.analysis.claims.verdicts import judged
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.core.provenance import Provenance
from genvsdisc.report.figure_files import write_figures
from genvsdisc.report.pages import Headline, render
from genvsdisc.report.table_files import write_table
from genvsdisc.report.text import page_tables, rerun, sentences, terms, verdict_tables
from genvsdisc.report.text.latex import summary_table
from genvsdisc.report.text.methods import methods

_PIXELS_PER_INCH = 135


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
    known = known_answer(analysis)
    tables = _tables(analysis) | ({"known_answer": known.points} if known else {})
    for name, table in tables.items():
        write_table(table, folder, name)
    for name, content in results.files.items():
        (folder / name).write_bytes(content)
    (folder / "summary.tex").write_text(summary_table(analysis), "utf-8")
    if results.verdict is not None:
        _write_json(results.verdict, folder / "verdict.json")
    figures = list(_write_figures(analysis, folder / "figures", earlier and earlier / "figures"))
    _write_json({figure.name: figure.caption for figure in figures}, folder / "figures" / "captions.json")
    headline = _headline(analysis, known)
    _write_json(headline, folder / "headline.json")
    files = [
        *(f"{name}.csv" for name in tables),
        "summary.tex",
        *["verdict.json"] * bool(results.verdict),
        *results.files,
    ]
    (folder / "report.html").write_text(_page(analysis, headline, figures, files), "utf-8")
    return headline


def _headline(analysis: Analysis, known: KnownAnswer | None) -> Headline:
    results, answer = analysis.results, [known.sentence] if known else sentences.answer(analysis)
    return Headline(
        title=results.title or results.name,
        design=sentences.design(analysis),
        question=sentences.question(analysis, known and known.classic.name),
        answer=answer,
        findings=[results.verdict["sentence"]] if results.verdict else answer,
        warnings=sentences.warnings(analysis),
        not_ok=int((results.metrics["status"] != "ok").sum()),
        claims=[] if analysis.is_table else evidence(analysis),
        known_answer=known.verdict if known else None,
        kind="table" if analysis.is_table else "simulation",
        made_with=_made_with(results.provenance),
    )


def _made_with(record: Provenance) -> Provenance:
    kept: Any = {
        key: value for key, value in record.items() if key in ("version", "libraries", "config_files", "overrides")
    }
    return kept | {"config": {"seed": record.get("config", {}).get("seed")}}


def _page(analysis: Analysis, headline: Headline, figures: list[Image], files: list[str]) -> str:
    results, config = analysis.results, analysis.config
    # One of a study's several tables is published in a folder below the study's. With an `output` there is no index.
    up = "../" if results.verdict and isinstance(config.get("table"), list) else ""
    back = (
        ("../report.html", "All tables") if up else None if config.get("output") else ("../index.html", "All studies")
    )
    return render(
        "table.html" if results.verdict else "simulation.html",
        headline=headline,
        results=results,
        back=back,
        up=up,
        parts={name: sentences.answer(Analysis(part)) for name, part in results.parts.items()},
        details=sentences.details(analysis, headline["answer"]),
        terms=terms.APPROACHES | (terms.OF_TABLES if analysis.is_table else terms.OF_SIMULATIONS),
        claims=[claim for claim in judged(headline["claims"]) if claim.evidence],
        figures=figures,
        verdict=verdict_tables.verdict(analysis),
        differences=list(verdict_tables.differences(analysis)),
        numbers=page_tables.numbers(analysis),
        trouble=page_tables.trouble(analysis),
        methods=methods(analysis),
        rerun=rerun.rerun(results, up),
        predict=rerun.predict(results),
        formula=verdict_tables.formula(analysis),
        files=files,
        config=json.dumps(results.provenance.get("config"), indent=2, ensure_ascii=False, default=str),
    )


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    results = analysis.results
    derived = {name: getattr(analysis, name) for name in ("summary", "comparisons", "findings", "ratios")}
    files = {"metrics": results.metrics} | {name: analysis.spelled_out(table) for name, table in derived.items()}
    return files | ({} if results.bounds is None else {"bounds": results.bounds}) | results.tables


def _write_figures(analysis: Analysis, folder: Path, earlier: Path | None) -> Iterator[Image]:
    for figure in write_figures(analysis, folder, earlier):
        data = base64.b64encode((folder / f"{figure['name']}.png").read_bytes()).decode()
        width, height = (round(_PIXELS_PER_INCH * inches) for inches in figure["inches"])
        yield Image(figure["name"], figure["caption"], data, (width, height))


def _write_json(content: object, path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
