"""A study's published files, as Snakemake can name them."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from genvsdisc.study.config.project import Study
from genvsdisc.study.publishing.folder import read_published
from genvsdisc.study.publishing.publication import foreseen_files


class Figure(NamedTuple):
    name: str
    image: str
    caption: Path


def declared_folder(folder: Path) -> str | None:
    """How the paths of its files begin. None if Snakemake would see a wildcard or a path variable in it."""
    return None if re.search("[{}<>]", str(folder)) else "" if folder == Path() else os.path.join(folder, "")


def further_files(study: Study) -> list[str]:
    """Those that it last published, and those that it is sure to."""
    names = dict.fromkeys([*read_published(study.folder)["files"], *foreseen_files(study)])
    prefix = declared_folder(study.folder)
    return [] if prefix is None else [prefix + name for name in names]


def report_figures(study: Study, scratch: Path) -> list[Figure]:
    """The published figures, each with its caption in a file of reStructuredText."""
    folder, scratch = study.folder / "figures", scratch / "genvsdisc" / study.name
    try:
        captions = json.loads((folder / "captions.json").read_bytes())
    except (OSError, ValueError):
        return []
    scratch.mkdir(parents=True, exist_ok=True)
    figures = []
    for name, caption in captions.items():
        if (image := folder / f"{name}.png").exists():
            # Captions hold users' labels.
            plain = re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(caption.split()))
            (scratch / f"{name}.rst").write_text(plain, "utf-8")
            named = shutil.copy(image, scratch) if declared_folder(folder) is None else image
            figures.append(Figure(name, str(named), scratch / f"{name}.rst"))
    return figures
