"""The one look of every figure: colours, markers and type. Draw inside ``with styled():``."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypedDict

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.report.figures.fonts import families

# Okabe and Ito's palette without its yellow, then hues from Paul Tol's muted one.
BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INDIGO, WINE, OLIVE, TEAL, INK, GREY = "#332288", "#882255", "#999933", "#44AA99", "#222222", "#777777"
PALETTE = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY, INDIGO, WINE, OLIVE, TEAL)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h")
DASHES: tuple[tuple[float, ...], ...] = ((), (3.7, 1.6), (6.4, 1.6, 1, 1.6), (1, 1.65))
DIVERGING = "RdBu_r"
PAGE_WIDTH = 7.0

_PREFERRED = {
    "generative": (BLUE, SKY, INDIGO, GREEN, TEAL),
    "discriminative": (VERMILLION, ORANGE, PURPLE, WINE, OLIVE),
}
_RC: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),  # longer decimals would run into the label
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.2,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


class Style(TypedDict, total=False):
    """Keywords of Matplotlib's ``plot``."""

    color: Any
    marker: str
    dashes: tuple[float, ...]
    linestyle: Literal["--", ":", "none"]
    linewidth: float
    markersize: float
    markerfacecolor: str


@dataclass
class Plate:
    """A figure, published as ``figures/<name>.png`` and ``.pdf``.

    ``source`` is the figure, or a call that draws it from its arguments alone, which is spared if they are unchanged.
    """

    name: str
    caption: str
    source: Figure | partial[Figure]

    @property
    def figure(self) -> Figure:
        if isinstance(self.source, partial):
            with styled():
                self.source = self.source()
        return self.source


@contextmanager
def styled() -> Iterator[None]:
    """The style, whatever the user's matplotlibrc says. Mathtext is off: write symbols in Unicode."""
    defaults: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if "backend" not in key}
    with matplotlib.rc_context(defaults | _RC | {"font.family": families()}):
        yield


def literal(text: object, width: int = 48) -> str:
    """Users' text on one line, shortened in the middle if it would not fit a figure."""
    line = re.sub(r"[\x00-\x1f\x7f]+", " ", str(text))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-(width // 2 - 1) :]}"


def breadth(text: str) -> int:
    """Its width in Latin letters."""
    return sum(2 if unicodedata.east_asian_width(sign) in "WF" else 1 for sign in text)


def estimator_styles(estimators: Sequence[EstimatorInfo]) -> dict[str, Style]:
    """By label. Generative methods are cool and discriminative ones warm, in any key order."""
    styles: dict[str, Style] = {}
    free: list[str] = []
    # Built-in methods choose first, so that adding one's own leaves their colours alone.
    order = sorted(
        estimators, key=lambda e: ("." in e.method, e.form == "oracle", _shade(e), e.method, str(e.penalty), e.label)
    )
    # The first to ask for each place goes before any runner-up, which would otherwise take a third's colour.
    firsts = {(info.approach, _shade(info)): info.label for info in reversed(order)}.values()
    for index, info in enumerate(sorted(order, key=lambda e: e.label not in firsts)):
        free = free or list(PALETTE)
        family = _PREFERRED.get(info.approach or "", (GREEN, PURPLE, OLIVE, TEAL))
        shade = _shade(info) if info.approach else zlib.crc32(info.method.encode())
        wishes = [family[(shade + step) % len(family)] for step in range(len(family))]
        colour = next(colour for colour in (*wishes, *free) if colour in free)
        free.remove(colour)
        # Dashes mark a quadratic rule, the least distinct colour of each family, and colours that repeat.
        pattern = (info.rule == "quadratic") + 2 * (colour in (TEAL, OLIVE)) + index // len(PALETTE)
        dashes = DASHES[pattern % len(DASHES)]
        styles[info.label] = Style(color=colour, marker=MARKERS[PALETTE.index(colour)], dashes=dashes)
    return {info.label: styles[info.label] for info in estimators}


def _shade(info: EstimatorInfo) -> int:
    """The place in its family that an estimator asks for, from what it is, so that it keeps it across studies."""
    ridge = info.method == "logistic" and info.options.get("l1_ratio") == 0
    if ridge or info.method == "dtrace" or (info.method == "thresholded_means" and info.penalty == 0):
        return 3
    if info.form == "cv":
        return 1
    return 2 if info.form == "plugin" or (info.form == "rate" and info.penalty != {"rate": 1}) else 0


def level_styles(levels: Sequence[str]) -> dict[str, Style]:
    """For the ordered levels of a setting, dark to light."""
    ramp, last = matplotlib.colormaps["viridis"], max(len(levels) - 1, 1)
    return {
        level: Style(color=ramp(0.72 * slot / last), marker=MARKERS[slot % len(MARKERS)])
        for slot, level in enumerate(levels)
    }
