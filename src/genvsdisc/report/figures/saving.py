"""Which figures a study has, and drawing them into files."""

import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures import bounds, curves, known_answer, networks, requested, sweeps, tables
from genvsdisc.report.figures.fonts import borrow_fonts
from genvsdisc.report.figures.style import Plate


def all_plates(analysis: Analysis) -> Iterator[Plate]:
    """The first one leads the page."""
    yield from known_answer.figures(analysis)
    yield from requested.figures(analysis)
    measured, proved = curves.figures(analysis), bounds.figures(analysis.results)
    yield from chain(proved, measured) if analysis.is_about_bounds else chain(measured, proved)
    for module in (sweeps, networks, tables):
        yield from module.figures(analysis)


def save(figure: Figure, png: Path, pdf: Path) -> bool:
    """Write both files, and say whether they depend on which fonts the machine has."""
    borrowed = borrow_fonts(figure)
    # The fonts for Chinese and Japanese are seldom TrueType, and Matplotlib can embed others only as outlines.
    with warnings.catch_warnings(), matplotlib.rc_context({"pdf.fonttype": 3} if borrowed else {}):
        # A label in a script that no font has is drawn as boxes; the page and the tables have it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(png, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, metadata={"CreationDate": None})
    return borrowed
