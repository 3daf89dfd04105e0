"""Writing one study's tables, figures and page."""

import base64
import json
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from genvsdisc.analysis.claims.evidence import evidence
from genvsdisc.analysis.claims.verdicts import judged
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import written
from genvsdisc.report.figures import bounds as bound_figures
from genvsdisc.report.figures import curves as curve_figures
from genvsdisc.report.figures import networks as network_figures
from genvsdisc.report.figures import sweeps as sweep_figures
from genvsdisc.report.figures import tables as table_figures
from genvsdisc.report.figures.style import Plate, styled
from genvsdisc.report.pages import render
from genvsdisc.report.table_files import write_table
from genvsdisc.report.text import page_tables, sentences
from genvsdisc.report.text.latex import summary_table
from genvsdisc.tables.words import counted

_BOUND_COLUMNS = ("n", "seed", "estimator", "statement", "state", "observed", "bound")


def write_study(results: StudyResults, folder: Path) -> None:
    """Fill ``folder`` with everything that a study publishes but provenance.json. Equal results give equal bytes."""
    analysis = Analysis(results)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tables = _tables(analysis)
    for name, table in tables.items():
        write_table(table, folder, name)
    (folder / "summary.tex").write_text(summary_table(analysis), "utf-8")
    if results.verdict is not None:
        _write_json(results.verdict, folder / "verdict.json")
    figures = _write_figures(analysis, folder / "figures")
    _write_json({figure["name"]: figure["caption"] for figure in figures}, folder / "figures" / "captions.json")
    headline: dict[str, Any] = {
        "title": results.title or results.name,
        "design": _design(analysis),
        "findings": sentences.headlines(analysis),
        "not_ok": int((results.metrics["status"] != "ok").sum()),
        "claims": evidence(analysis),
    }
    _write_json(headline, folder / "headline.json")
    page = render(
        "study.html",
        headline=headline,
        details=sentences.details(analysis),
        results=results,
        claims=[claim for claim in judged(headline["claims"]) if claim.evidence],
        figures=figures,
        differences=list(page_tables.differences(analysis)),
        numbers=page_tables.numbers(analysis),
        trouble=page_tables.trouble(analysis),
        tables=list(tables),
        config=json.dumps(results.provenance.get("config"), indent=2, ensure_ascii=False, default=str),
    )
    (folder / "report.html").write_text(page, "utf-8")


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    results = analysis.results
    derived = {"summary": analysis.summary, "comparisons": analysis.comparisons, "findings": analysis.findings}
    tables = {"metrics": results.metrics} | {name: analysis.spelled_out(table) for name, table in derived.items()}
    if results.bounds is not None and len(results.bounds.columns):
        tables["bounds"] = results.bounds
    elif not analysis.is_table:
        tables["bounds"] = pd.DataFrame(columns=["model", "p", "s", *results.swept, *_BOUND_COLUMNS])
    return tables | results.tables


def _plates(analysis: Analysis) -> Iterator[Plate]:
    """The first one leads the page."""
    curves, bounds = curve_figures.figures(analysis), bound_figures.figures(analysis.results)
    yield from chain(bounds, curves) if analysis.is_about_bounds else chain(curves, bounds)
    yield from sweep_figures.figures(analysis)
    yield from network_figures.figures(analysis)
    yield from table_figures.figures(analysis.results)


def _write_figures(analysis: Analysis, folder: Path) -> list[dict[str, Any]]:
    figures = []
    with styled(), warnings.catch_warnings():
        # A label in a script that the font lacks is drawn as boxes; the page and the tables have it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for plate in _plates(analysis):
            image = folder / f"{plate.name}.png"
            plate.figure.savefig(image, metadata={"Software": None})
            plate.figure.savefig(folder / f"{plate.name}.pdf", metadata={"CreationDate": None})
            width, height = (round(125 * inches) for inches in plate.figure.get_size_inches())
            data = base64.b64encode(image.read_bytes()).decode()
            figures.append({"name": plate.name, "caption": plate.caption, "data": data, "size": (width, height)})
    return figures


def _design(analysis: Analysis) -> str:
    """The study in one line."""
    results, metrics = analysis.results, analysis.metrics
    low, high, seeds = metrics["n"].min(), metrics["n"].max(), metrics["seed"].nunique()
    sizes = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    if analysis.is_table:
        parts = ["A table", counted(int(metrics["p"].max()), "feature"), f"{sizes} training rows"]
        return " · ".join([*parts, counted(seeds, "split")])
    levels = {key: analysis.settings[key].unique() for key in analysis.keys[1:]}
    levels |= {key: [value] for key, value in results.params.items()}
    parts = [f"{key} = {', '.join(map(written, values))}" for key, values in levels.items()]
    return " · ".join([f"Model {results.model}", *parts, f"n = {sizes} per class", counted(seeds, "seed")])


def _write_json(content: Any, path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
