"""Fonts for figures: a small one for most text, and the machine's own for the scripts that DejaVu Sans lacks."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_COMMON = font_manager.FontEntry(
    str(Path(__file__).with_name("font") / "common.ttf"), name="genvsdisc", size="scalable"
)


@cache
def families() -> list[str]:
    font_manager.fontManager.ttflist.append(_COMMON)
    return [_COMMON.name, "DejaVu Sans"]


def borrow_fonts(figure: Figure) -> bool:
    """Give each text the installed fonts that it needs beyond ours, and say whether any text needs some."""
    # Users' text is in titles, labels and legends. Asking an axis for all its children would make every tick.
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        for axis in (ax.xaxis, ax.yaxis):
            texts += [tick.label1 for tick in axis.majorTicks]
    lacking = [(text, characters) for text in texts if (characters := _lacking(text))]
    for text, characters in lacking:
        text.set_fontfamily([*families(), *dict.fromkeys(filter(None, map(_family_with, characters)))])
    return bool(lacking)


def _lacking(text: Text) -> list[str]:
    return [sign for sign in text.get_text() if not sign.isascii() and not _has(_dejavu(), sign)]


@cache
def _dejavu() -> str:
    return font_manager.findfont("DejaVu Sans")


def _has(path: str, character: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(character)))


@cache
def _family_with(character: str) -> str | None:
    """Matplotlib's list of fonts may be older than the machine's, so ask the machine."""
    for path in _installed():
        # A font may be damaged, or hold only bitmaps, as those for emoji do.
        with suppress(RuntimeError, OSError):
            if _has(path, character):
                font_manager.fontManager.addfont(path)
                return str(font_manager.get_font(path).family_name)
    return None


@cache
def _installed() -> list[str]:
    """Plain sans-serif fonts first."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))
