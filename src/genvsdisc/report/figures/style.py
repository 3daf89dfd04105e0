"""The one look of every figure: colours, markers and type. Draw inside ``with styled():``."""

import re
import warnings
import zlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from genvsdisc.analysis.estimator_info import EstimatorInfo

# Okabe and Ito's palette without its yellow, then hues from Paul Tol's muted one.
BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INDIGO, WINE, OLIVE, TEAL, INK, GREY = "#332288", "#882255", "#999933", "#44AA99", "#222222", "#777777"
PALETTE = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY, INDIGO, WINE, OLIVE, TEAL)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h")
DASHES: tuple[tuple[float, ...], ...] = ((), (3.7, 1.6), (6.4, 1.6, 1, 1.6), (1, 1.65))
DIVERGING = "RdBu_r"
PAGE_WIDTH = 7.0
# A line that marks zero or the diagonal.
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}

_PREFERRED = {
    "generative": (BLUE, SKY, INDIGO, GREEN, TEAL),
    "discriminative": (VERMILLION, ORANGE, PURPLE, WINE, OLIVE),
}
# Most text comes from a small part of DejaVu Sans, since cutting the whole font down for each PDF is slow.
fontManager.ttflist.append(
    FontEntry(str(Path(__file__).with_name("font") / "common.ttf"), name="genvsdisc", size="scalable")
)
_RC: Any = {
    "font.family": ["genvsdisc", "DejaVu Sans"],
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


# Keywords of Matplotlib's ``plot``. A legend lists the styles of one ``gid`` under that heading.
Style = dict[str, Any]


class Plate(NamedTuple):
    """A figure, published as ``figures/<name>.png`` and ``.pdf``."""

    name: str
    caption: str
    figure: Figure


def styled() -> AbstractContextManager[None]:
    """Apply the style, whatever the user's matplotlibrc says. Mathtext is off: write symbols in Unicode."""
    return matplotlib.style.context(["default", _RC])


def borrow_fonts(figure: Figure) -> bool:
    """Give each text the installed fonts that it needs beyond DejaVu Sans, and return whether any text needs one."""
    borrowed = False
    for text in figure.findobj(Text):
        if families := [family for sign in text.get_text() if not sign.isascii() and (family := _other_font(sign))]:
            text.set_fontfamily([*text.get_fontfamily(), *families])
            borrowed = True
    return borrowed


@cache
def _other_font(character: str) -> str | None:
    """Name a font that has this character, sans-serif if possible. None means that DejaVu Sans has it, or none does."""
    for font in sorted(fontManager.ttflist, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name, f.name)):
        # Matplotlib's list may be older than the machine's fonts, and its Last Resort font has a box for everything.
        if (
            Path(font.fname).is_file()
            and "Last Resort" not in font.name
            and get_font(font.fname).get_char_index(ord(character))
        ):
            return None if font.name == "DejaVu Sans" else font.name
    return None


def save(figure: Figure, png: Path | BinaryIO, pdf: Path | None = None) -> None:
    """Lay a figure out once, and write its files."""
    # The fonts for Chinese and Japanese are seldom TrueType, and Matplotlib can embed others only as outlines.
    with warnings.catch_warnings(), matplotlib.rc_context({"pdf.fonttype": 3 if borrow_fonts(figure) else 42}):
        # A label in a script that no font has is drawn as boxes; the page and the tables have it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(png, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        if pdf:
            figure.savefig(pdf, metadata={"CreationDate": None})


def literal(text: object, width: int = 48) -> str:
    """Put users' text on one line, and shorten it in the middle if it would not fit a figure."""
    line = re.sub(r"[\x00-\x1f\x7f]+", " ", str(text))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-(width // 2 - 1) :]}"


def estimator_styles(estimators: Sequence[EstimatorInfo]) -> dict[str, Style]:
    """Return styles by label. Generative methods are cool and discriminative ones warm, in any order."""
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
        styles[info.label] = Style(
            color=colour, marker=MARKERS[PALETTE.index(colour)], dashes=dashes, gid=info.approach
        )
    return {info.label: styles[info.label] for info in estimators}


def _shade(info: EstimatorInfo) -> int:
    """Return the place in its family that an estimator asks for. That follows from what it is, in any study."""
    ridge = info.method == "logistic" and info.options.get("l1_ratio") == 0
    if ridge or info.method == "dtrace" or (info.method == "thresholded_means" and info.penalty == 0):
        return 3
    if info.form == "cv":
        return 1
    return 2 if info.form == "plugin" or (info.form == "rate" and info.penalty != {"rate": 1}) else 0


def level_styles(levels: Sequence[str]) -> dict[str, Style]:
    """Return styles for the ordered levels of a setting, dark to light."""
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.72, len(levels)))
    return series_styles(levels, map(tuple, colours))


def series_styles(names: Iterable[str], colours: Iterable[Any] = PALETTE) -> dict[str, Style]:
    """Give each name the next colour and marker."""
    return {
        name: Style(color=colour, marker=marker) for name, colour, marker in zip(names, cycle(colours), cycle(MARKERS))
    }
