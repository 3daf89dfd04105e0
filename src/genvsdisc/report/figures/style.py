"""The one look of every figure: colours, type, facets and legends.

Draw inside ``with styled():``. Margins are fixed in inches, because a layout engine draws each figure twice.
"""

import math
import re
import textwrap
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from genvsdisc.analysis.results import EstimatorInfo

# Okabe and Ito's palette without its yellow, then hues from Paul Tol's muted one.
BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INDIGO, WINE, OLIVE, TEAL, INK, GREY = "#332288", "#882255", "#999933", "#44AA99", "#222222", "#777777"
PALETTE = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY, INDIGO, WINE, OLIVE, TEAL)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h")
DASHES = ("-", "--", "-.", ":")
DIVERGING = "RdBu_r"
PAGE_WIDTH = 7.0

_PREFERRED = {
    "generative": (BLUE, SKY, INDIGO, GREEN, TEAL),
    "discriminative": (VERMILLION, ORANGE, PURPLE, WINE, OLIVE),
}
_RC: Any = {
    "font.family": "DejaVu Sans",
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
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.2,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


@dataclass(frozen=True)
class Plate:
    """A figure, published as ``figures/<name>.png`` and ``.pdf``."""

    name: str
    caption: str
    figure: Figure


@contextmanager
def styled() -> Iterator[None]:
    """The style, whatever the user's matplotlibrc says. Mathtext is off: write symbols in Unicode."""
    defaults: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if "backend" not in key}
    with matplotlib.rc_context(defaults | _RC):
        yield


def literal(text: object, width: int = 48) -> str:
    """Users' text on one line, shortened in the middle if it would not fit a figure."""
    line = re.sub(r"[\x00-\x1f\x7f]+", " ", str(text))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-(width // 2 - 1) :]}"


def estimator_styles(estimators: Sequence[EstimatorInfo]) -> dict[str, dict[str, Any]]:
    """Label to ``plot`` keywords. Generative methods are cool and discriminative ones warm, in any key order."""
    styles: dict[str, dict[str, Any]] = {}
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
        dashes = DASHES[index // len(PALETTE) % len(DASHES)]
        styles[info.label] = {"color": colour, "marker": MARKERS[PALETTE.index(colour)], "linestyle": dashes}
    return {info.label: styles[info.label] for info in estimators}


def _shade(info: EstimatorInfo) -> int:
    """The place in its family that an estimator asks for, from what it is, so that it keeps it across studies."""
    ridge = info.method == "logistic" and info.options.get("l1_ratio") == 0
    if ridge or info.method == "dtrace" or (info.method == "thresholded_means" and info.penalty == 0):
        return 3
    if info.form == "cv":
        return 1
    return 2 if info.form == "plugin" or (info.form == "rate" and info.penalty != {"rate": 1}) else 0


def facet_grid(
    titles: Sequence[str],
    xlabel: str = "",
    ylabel: str = "",
    *,
    columns: int | None = None,
    legend: Mapping[str, Mapping[str, Any]] | None = None,
    sharex: bool = True,
    sharey: bool = True,
    height: float = 1.75,
    left: float = 0.68,
    right: float = 0.15,
) -> tuple[Figure, list[Axes]]:
    """One panel per title, row by row. ``legend`` maps labels to ``plot`` keywords; sizes are in inches."""
    count = len(titles)
    columns = min(count, columns or (2 if count == 4 else 4 if count > 9 or count in (7, 8) else 3))
    rows = math.ceil(count / columns)
    width = max(PAGE_WIDTH if columns > 1 else 4.4, 1.5 * columns)
    across = 0.16 if sharey else 0.6
    panel = (width - left - right - across * (columns - 1)) / columns
    titles = [_wrapped(title, int(panel * 15.5)) for title in titles]
    heading = 0.1 + 0.15 * max(title.count("\n") + bool(title) for title in titles)
    down = heading + (0.1 if sharex and count % columns == 0 else 0.42)
    names = [literal(label) for label in legend or {}]
    entries = [0.5 + 0.066 * len(name) for name in names] or [width]
    per_line = len(entries) if sum(entries) <= width else max(1, int(width / max(entries)))
    top, bottom = heading + 0.19 * math.ceil(len(names) / per_line) + 0.06 * bool(names), 0.48
    total = top + rows * height + (rows - 1) * down + bottom
    figure = Figure(figsize=(width, total))
    axes: list[Axes] = []
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        x, y = left + column * (panel + across), total - top - height - row * (height + down)
        first = axes[0] if axes else None
        box = (x / width, y / total, panel / width, height / total)
        ax = figure.add_axes(box, sharex=first if sharex else None, sharey=first if sharey else None)
        ax.set_title(title)
        lowest = index + columns >= count
        ax.tick_params(labelbottom=lowest or not sharex, labelleft=column == 0 or not sharey)
        # Placing the labels ourselves spares measuring every tick.
        ax.xaxis.set_label_coords(0.5, -0.25 / height)
        ax.yaxis.set_label_coords(-(left - 0.2) / panel, 0.5)
        ax.set(xlabel=xlabel if lowest else "", ylabel=ylabel if column == 0 else "")
        axes.append(ax)
    if legend:
        handles = [Line2D([], [], **keywords) for keywords in legend.values()]
        # Matplotlib may hide a label that starts with an underscore, so the text is set afterwards.
        key = figure.legend(handles, ["-"] * len(names), loc="upper center", ncols=per_line, columnspacing=1.4)
        for text, name in zip(key.get_texts(), names, strict=True):
            text.set_text(name)
    return figure, axes


def _wrapped(title: str, width: int) -> str:
    """Broken between settings rather than inside one."""
    glued = title.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return textwrap.fill(glued, width, max_lines=4, placeholder="…").replace("\N{NO-BREAK SPACE}", " ")


def log_axis(ax: Axes, which: str) -> None:
    """Make axis ``x`` or ``y`` logarithmic, with plain labels. Call it after plotting: ticks follow the data's span."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    if axis.get_scale() != "log":
        (ax.set_xscale if which == "x" else ax.set_yscale)("log")
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low) if low > 0 else 3
    subs = (1,) if decades > 2.4 else (1, 3) if decades > 1.6 else (1, 2, 5) if decades > 0.7 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=subs, numticks=6 if decades > 2.4 else 12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, powers=low < 2e-4 or high > 5e4)))
    axis.set_minor_locator(NullLocator())


def _tick(value: float, powers: bool) -> str:
    if not powers or value <= 0:
        return f"{value:g}"
    mantissa, exponent = f"{value:e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"


def ramp(count: int) -> list[Any]:
    """Colours for the ordered levels of a setting, dark to light."""
    return [matplotlib.colormaps["viridis"](0.72 * level / max(count - 1, 1)) for level in range(count)]
