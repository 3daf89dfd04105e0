"""Empty panels under a legend. Margins are fixed in inches, because a layout engine draws each figure twice."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from genvsdisc.report.figures.style import PAGE_WIDTH, Style, breadth, literal


@dataclass(frozen=True)
class Grid:
    """``height`` is a panel's, and ``left`` and ``right`` are the margins, in inches."""

    xlabel: str = ""
    ylabel: str = ""
    columns: int | None = None
    sharex: bool = True
    sharey: bool = True
    height: float = 1.75
    left: float = 0.68
    right: float = 0.15

    def figure(self, titles: Sequence[str], legend: Mapping[str, Style]) -> tuple[Figure, list[Axes]]:
        """One panel per title, row by row."""
        count = len(titles)
        columns = min(count, self.columns or (2 if count == 4 else 4 if count > 9 or count in (7, 8) else 3))
        rows = math.ceil(count / columns)
        width = max(PAGE_WIDTH if columns > 1 else 4.4, 1.5 * columns)
        across = 0.16 if self.sharey else 0.6
        panel = (width - self.left - self.right - across * (columns - 1)) / columns
        titles = [_wrapped(literal(title, 120), int(panel * 15.5)) for title in titles]
        heading = 0.1 + 0.15 * max(title.count("\n") + bool(title) for title in titles)
        down = heading + (0.1 if self.sharex and count % columns == 0 else 0.42)
        names = [literal(label) for label in legend]
        entries = [0.5 + 0.066 * breadth(name) for name in names] or [width]
        per_line = len(entries) if sum(entries) <= width else max(1, int(width / max(entries)))
        top, bottom = heading + 0.19 * math.ceil(len(names) / per_line) + 0.06 * bool(names), 0.48
        total = top + rows * self.height + (rows - 1) * down + bottom
        figure = Figure(figsize=(width, total))
        margins = (self.left / width, bottom / total, 1 - self.right / width, 1 - top / total)
        figure.subplots_adjust(*margins, wspace=across / panel, hspace=down / self.height)
        axes = list(figure.subplots(rows, columns, sharex=self.sharex, sharey=self.sharey, squeeze=False).flat)
        for ax in axes[count:]:
            ax.remove()
        for index, (ax, title) in enumerate(zip(axes, titles, strict=False)):
            # Placing and naming the labels here spares Matplotlib and seaborn from measuring every tick.
            ax.set(title=title, xlabel=self.xlabel or " ", ylabel=self.ylabel or " ")
            ax.xaxis.set_label_coords(0.5, -0.25 / self.height)
            ax.yaxis.set_label_coords(-(self.left - 0.2) / panel, 0.5)
            lowest = index + columns >= count
            ax.xaxis.label.set_visible(lowest or not self.sharex)
            ax.yaxis.label.set_visible(index % columns == 0)
            if lowest and index < (rows - 1) * columns:
                ax.tick_params(labelbottom=True)
        if legend:
            handles = [Line2D([], [], **style) for style in legend.values()]
            # Matplotlib may hide a label that starts with an underscore, so the text is set afterwards.
            key = figure.legend(handles, ["-"] * len(names), loc="upper center", ncols=per_line, columnspacing=1.4)
            for text, name in zip(key.get_texts(), names, strict=True):
                text.set_text(name)
        return figure, axes[:count]


def _wrapped(title: str, width: int) -> str:
    """Broken between settings rather than inside one."""
    glued = title.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    if max(map(len, glued.split(" "))) > width:
        glued = title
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
