"""Writing one study's tables, figures and page."""

import base64
import io
import json
import os
import sys
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from genvsdisc.analysis.claims import FIGURES, judged
from genvsdisc.analysis.classics import KnownAnswer, known_answer
from genvsdisc.analysis.evidence import evidence
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.sentences import advice, details, with_evidence
from genvsdisc.core.processes import forked_map
from genvsdisc.report import glossary, page_tables, sentences
from genvsdisc.report.figures.style import Plate, save, styled
from genvsdisc.report.index import render
from genvsdisc.report.latex import summary_table
from genvsdisc.report.methods import methods, predict_command, run_command
from genvsdisc.report.table_files import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS_PER_INCH = 140


class Image(NamedTuple):
    """A figure as the page holds it: its PNG in base 64 with its size in CSS pixels, and any second one for a phone."""

    name: str
    caption: str
    versions: list[tuple[str, list[int]]]


def write_study(results: StudyResults, folder: Path, cores: int = 1) -> dict[str, Any]:
    """Fill ``folder`` with everything that a study publishes but provenance.json. Equal results give equal bytes."""
    analysis, verdict, record = Analysis(results), results.verdict, results.provenance
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    known = known_answer(analysis)
    derived = {
        name: analysis.spelled_out(getattr(analysis, name)) for name in ("summary", "comparisons", "findings", "ratios")
    }
    frames = {
        "metrics": results.metrics,
        **derived,
        "bounds": results.bounds,
        **results.tables,
        "known_answer": known and known.points,
    }
    frames = {name: frame for name, frame in frames.items() if frame is not None}
    for name, frame in frames.items():
        write_table(frame, folder, name)
    figures = _write_figures(analysis, known, folder / "figures", cores)
    claims = [] if analysis.is_table else evidence(analysis)
    for piece in claims:
        if (name := FIGURES[piece["claim"]]) in (figure.name for figure in figures):
            piece["figure"] = name
    answer = [known.sentence] if known else sentences.answer(analysis, claims)
    made_with = {
        key: record.get(key)
        for key in ("version", "libraries", "config_files", "overrides", "program")
        if key in record
    }
    # What the top of the page and the index say of the study.
    headline = {
        "title": results.title or results.name,
        "design": sentences.design(analysis),
        "question": sentences.question(analysis, known),
        "answer": answer,
        "summary": sentences.summary(analysis, answer),
        "terms": glossary.terms(analysis),
        # For a table, the verdict in full.
        "findings": [verdict["sentence"]] if verdict else answer,
        "warnings": sentences.warnings(analysis),
        "not_ok": int((results.metrics["status"] != "ok").sum()),
        "claims": claims,
        "known_answer": known.verdict if known else None,
        "kind": "table" if analysis.is_table else "simulation",
        "about_bounds": analysis.is_about_bounds,
        # The part of the provenance that the index needs.
        "made_with": made_with | {"config": {"seed": record.get("config", {}).get("seed")}},
    }
    linked = {"summary.tex": summary_table(analysis).encode(), **results.files}
    if verdict:
        linked["verdict.json"] = _json(verdict)
    page = _page(analysis, headline, figures, [*(f"{name}.csv" for name in frames), *linked])
    captions = {figure.name: figure.caption for figure in figures}
    others = {"figures/captions.json": _json(captions), "headline.json": _json(headline), "report.html": page.encode()}
    for name, content in (linked | others).items():
        (folder / name).write_bytes(content)
    return headline


def _write_figures(analysis: Analysis, known: KnownAnswer | None, folder: Path, cores: int) -> list[Image]:
    """Draw every figure that the study has something to show in. The first one leads the page."""
    _import_seaborn()
    from genvsdisc.report.figures import across_tables, bounds, curves, sweeps, tables

    leading = [bounds.figures, curves.figures] if analysis.is_about_bounds else [curves.figures, bounds.figures]
    drawers = [across_tables.figures, curves.requested, *leading, curves.crossings, sweeps.figures, tables.figures]
    with styled():
        plates = chain(curves.of_known_answer(known) if known else (), *(drawer(analysis) for drawer in drawers))
        most = 1 if analysis.results.many_tables and analysis.results.verdict else None
        return forked_map(partial(_write_figure, folder), islice(plates, most), cores)


def _write_figure(folder: Path, plate: Plate) -> Image:
    from genvsdisc.report.figures.chart import stack_panels, too_small_for_a_phone

    name, caption, figure = plate
    save(figure, png := folder / f"{name}.png", folder / f"{name}.pdf")
    versions = [_embedded(png.read_bytes(), figure)]
    if too_small_for_a_phone(figure):
        stack_panels(figure)
        save(figure, narrow := io.BytesIO())
        versions.append(_embedded(narrow.getvalue(), figure))
    return Image(name, caption, versions)


def _embedded(png: bytes, figure: "Figure") -> tuple[str, list[int]]:
    return base64.b64encode(png).decode(), [round(_PIXELS_PER_INCH * inches) for inches in figure.get_size_inches()]


def _import_seaborn() -> None:
    """Import seaborn without SciPy's densities and dendrograms, which would add a tenth to a small study's time."""
    hidden: dict[str, Any] = dict.fromkeys({"scipy.stats", "scipy.cluster"} - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        import seaborn  # noqa: F401
    finally:
        for name in hidden:
            del sys.modules[name]


def _page(analysis: Analysis, headline: dict[str, Any], figures: list[Image], files: list[str]) -> str:
    results, verdict, record = analysis.results, analysis.results.verdict, analysis.results.provenance
    # One of a study's several tables is published in a folder below the study's.
    up = "../" if results.family else ""
    shared = {
        "headline": headline,
        "results": results,
        "up": up,
        "has_index": not analysis.config.get("output"),
        "figures": figures,
        "numbers": page_tables.numbers(analysis),
        "trouble": page_tables.trouble(analysis),
        "methods": methods(analysis),
        "project": os.path.normpath(up + record["directory"]) if "directory" in record else None,
        "rerun": run_command(record, results.name),
        "files": files,
        "config": _json(record.get("config")).decode(),
    }
    if not verdict:
        claims = [claim for claim in judged(headline["claims"]) if claim.evidence]
        parts = {name: sentences.summary(Analysis(part), []) for name, part in results.parts.items()}
        return render("simulation.html", claims=claims, parts=parts, **shared)
    return render(
        "table.html",
        details=[" ".join(with_evidence(verdict)), *details(verdict)],
        advice=advice(verdict),
        predict_command=predict_command(record, os.path.normpath(up + record.get("directory", "."))),
        verdict=page_tables.verdict_tables(analysis, verdict),
        differences=list(page_tables.differences(results)),
        formula=page_tables.formula(results.tables["model"]) if "model" in results.tables else None,
        **shared,
    )


def _json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n").encode()
