"""final_fits.npz: each estimator fitted to all rows, with all that it takes to apply it to new ones.

The file has parts, each a layout with its arrays, whose members are named ``part/name``. Text is stored as UTF-8.
"""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genvsdisc.core.rules import Rule
from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare.plain_data import LAYOUT, flatten, rebuild
from genvsdisc.tables.design.correction import Correction
from genvsdisc.tables.extent import Extent
from genvsdisc.tables.preparation import Coding
from genvsdisc.tables.table import Template

FILE = "final_fits.npz"
FORMAT = 1
# The options that new rows are read with too: those about the values and the program that wrote them.
CARRIED = ("label", "missing", "censored", "letter_case", "comment", "decimal", "encoding", "sheet", "layer")


class FinalFit(NamedTuple):
    """The rule's decisions are log-odds if it is ``calibrated``."""

    correction: Correction
    coding: Coding
    rule: Rule
    calibrated: bool


class About(NamedTuple):
    """
    Attributes
    ----------
    reading : the table's options that hold for new rows too.
    informed : whether the study found that any estimator beats guessing.
    why_not : by label, why a fit is not stored; None if it is.
    """

    template: Template
    extent: Extent
    reading: dict[str, Any]
    best: str | None
    informed: bool
    why_not: dict[str, str | None]


def why_not_stored(record: Mapping[str, Any]) -> str | None:
    if LAYOUT in record:
        return None
    if "not_plain" in record:
        return (
            f"Its rule, a {record['not_plain'].rpartition('.')[2]}, is not plain data, and nothing is stored as a "
            "pickle: only built-in, linear and quadratic rules can be stored. --test still scores it."
        )
    return f"Its fit to all rows gave no rule ({record['status']}). {record['message']}".strip()


def pack(about: About, records: Mapping[str, Mapping[str, Any]]) -> bytes:
    """``records`` are the stored cells of the final fits, by label."""
    parts = {"about": flatten(about)} | {str(i): records[label] for i, label in enumerate(about.why_not)}
    members: dict[str, Any] = {
        f"{part}/{name}": np.frombuffer(value.encode(), np.uint8) if name == LAYOUT else value
        for part, flat in parts.items()
        for name, value in flat.items()
        if name.startswith(LAYOUT)
    }
    np.savez_compressed(buffer := io.BytesIO(), format=FORMAT, **members)
    return buffer.getvalue()


def read_about(folder: Path) -> About:
    return About(*_read(folder, "about"))


def read_fit(folder: Path, about: About, label: str) -> FinalFit:
    return FinalFit(*_read(folder, str(list(about.why_not).index(label))))


def _read(folder: Path, part: str) -> Any:
    if not (path := folder / FILE).is_file():
        raise InputError(
            f"{folder} holds no {FILE}. Name the --out folder of genvsdisc compare, or a table study's folder of "
            "results. If an earlier release made it, run that command again."
        )
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if (found := int(archive["format"])) > FORMAT:
                raise InputError(f"{path} has the format {found}, from a later release. Upgrade genvsdisc.")
            flat = {name.partition("/")[2]: archive[name] for name in archive.files if name.startswith(f"{part}/")}
        return rebuild(flat | {LAYOUT: flat[LAYOUT].tobytes()})
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error!s:.100}). Run the command that made it again.") from None
