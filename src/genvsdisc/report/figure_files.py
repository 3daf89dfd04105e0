"""A study's figures/ folder. A figure is drawn only if the last publication lacks one from the same data and code."""

import gc
import hashlib
import json
import pickle
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.core.metrics import METRICS
from genvsdisc.core.source_code import code_fingerprint

_RECORD, _FORMAT = ".drawn.json", 1
_LIBRARIES = ("matplotlib", "seaborn", "pandas", "numpy", "scipy", "pillow", "fonttools")
_FONT = Path(__file__).with_name("figures") / "font" / "common.ttf"


class Drawn(TypedDict):
    """A figure's files, with their checksums. ``key`` hashes all that they came from; None if that is not known."""

    name: str
    caption: str
    inches: list[float]
    key: str | None
    files: dict[str, str]


def write_figures(analysis: Analysis, folder: Path, earlier: Path | None = None) -> list[Drawn]:
    """Fill ``folder``, with copies from the folder ``earlier`` where they are sure to be the same."""
    code = _digest([code_fingerprint(__name__), list(map(metadata.version, _LIBRARIES)), _FONT.read_bytes()])
    key = _digest([code, METRICS, _what_figures_see(analysis.results)])
    old_key, old = _intact(earlier) if earlier else (None, [])
    if earlier and old_key == key:
        figures = [_copy(figure, earlier, folder) for figure in old]
    else:
        kept = {figure["key"]: partial(_copy, figure, earlier, folder) for figure in old if earlier}
        figures = list(_draw(analysis, folder, code, key, kept))
    whole = key if all(figure["key"] for figure in figures) else None
    (folder / _RECORD).write_text(json.dumps({"format": _FORMAT, "key": whole, "figures": figures}))
    return figures


def _what_figures_see(results: StudyResults) -> StudyResults:
    """No figure shows the title, the times of the fits, or where and when they ran."""
    config = results.provenance.get("config", {})
    study = config.get("studies", {}).get(results.name, {})
    study = {key: value for key, value in study.items() if key not in ("title", "output", "seeds_per_job")}
    parts = {name: _what_figures_see(part) for name, part in results.parts.items()}
    metrics = results.metrics.drop(columns="fit_seconds", errors="ignore")
    return replace(
        results, title="", metrics=metrics, provenance={"config": study | {"root": config.get("seed")}}, parts=parts
    )


def _intact(folder: Path) -> tuple[str | None, list[Drawn]]:
    """The folder's unaltered figures, and the key of all of them if none is missing."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / _RECORD).read_bytes())
        figures = [x for x in record["figures"] if x["files"] == _checksums(folder, x["name"]) != {}]
        if record["format"] == _FORMAT:
            return record["key"] if figures == record["figures"] else None, figures
    return None, []


def _checksums(folder: Path, name: str) -> dict[str, str]:
    paths = [folder / f"{name}.{ending}" for ending in ("png", "pdf")]
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}


def _copy(figure: Drawn, source: Path, target: Path) -> Drawn:
    for name in figure["files"]:
        with suppress(shutil.SameFileError):
            shutil.copy2(source / name, target / name)
    return figure


def _draw(
    analysis: Analysis, folder: Path, code: str, everything: str, kept: Mapping[str | None, partial[Drawn]]
) -> Iterator[Drawn]:
    """A figure that is yet to be drawn has a key of its own. Any other may depend on ``everything``."""
    with _quick_imports():
        from genvsdisc.report.figures.saving import all_plates, save
        from genvsdisc.report.figures.style import styled

    with styled(), _libraries_frozen():
        for plate in all_plates(analysis):
            data = [plate.source.func.__name__, plate.source.args] if isinstance(plate.source, partial) else everything
            if (key := _digest([code, plate.name, data])) in kept:
                yield kept[key]() | {"caption": plate.caption}
                continue
            borrowed = save(plate.figure, folder / f"{plate.name}.png", folder / f"{plate.name}.pdf")
            inches, files = plate.figure.get_size_inches().tolist(), _checksums(folder, plate.name)
            yield Drawn(
                name=plate.name, caption=plate.caption, inches=inches, key=None if borrowed else key, files=files
            )


@contextmanager
def _quick_imports() -> Iterator[None]:
    """seaborn can do without SciPy, which it needs for densities and dendrograms, and then loads 0.8 s sooner."""
    hidden = [name for name in ("scipy.stats", "scipy.cluster") if name not in sys.modules]
    absent: dict[str, Any] = dict.fromkeys(hidden)
    sys.modules.update(absent)
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.enable()


@contextmanager
def _libraries_frozen() -> Iterator[None]:
    """Figures make much garbage, and each collection would walk through all the loaded libraries again."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _digest(value: Any) -> str:
    """By content: pickle alone would give equal tables different bytes, according to their layout in memory."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, pd.DataFrame):
        value = [list(map(str, value.dtypes)), [(name, _column_digest(column)) for name, column in value.items()]]
    if isinstance(value, np.ndarray):
        value = repr(value.tolist()) if value.dtype == object else [str(value.dtype), value.shape, value.tobytes()]
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        value = "".join(map(_digest, value)).encode()
    elif isinstance(value, str | int | float | None):
        value = repr(value).encode()
    return hashlib.sha256(value if isinstance(value, bytes) else pickle.dumps(value)).hexdigest()[:32]


def _column_digest(column: pd.Series) -> str:
    """Text as codes, since millions of Python strings would take gigabytes."""
    if isinstance(column.dtype, pd.StringDtype):
        codes, texts = pd.factorize(column)
        return _digest([codes, list(texts)])
    return _digest(column.to_numpy())
