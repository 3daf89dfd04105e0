"""Which files of a Matrix Market folder are read."""

import re
from collections.abc import Collection
from pathlib import Path

from genvsdisc.settings.errors import InputError

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_ROLES = {
    "path": ("matrix.mtx", re.compile(rf"[^.].*(?P<tail>)\.mtx{_PACKED}", re.IGNORECASE)),
    "feature_names": (
        "features.tsv",
        re.compile(rf"(?!\.).*(features|genes)(?P<tail>.*)\.(tsv|csv|txt){_PACKED}", re.IGNORECASE),
    ),
    "sample_names": (
        "barcodes.tsv",
        re.compile(rf"(?!\.).*barcodes(?P<tail>.*)\.(tsv|csv|txt){_PACKED}", re.IGNORECASE),
    ),
}


def matrix_files(folder: Path, named: Collection[str]) -> dict[str, str]:
    """The file's name for each field of ``TableOptions`` that is not ``named`` already."""
    names, found = sorted(path.name for path in folder.iterdir() if path.is_file()), {}
    for role, (usual, pattern) in _ROLES.items():
        if role in named:
            continue
        remedy = "Name the table's own file" if role == "path" else f"Name the file with --{role.replace('_', '-')}"
        matches = list(filter(None, map(pattern.fullmatch, names)))
        # GEO's files have more text after the usual word, but so may a list of genes beside Cell Ranger's own.
        matching = [match[0] for match in matches if not match["tail"]] or [match[0] for match in matches]
        if len(matching) > 1:
            raise InputError(f"the folder {folder} has both {matching[0]} and {matching[1]}. {remedy}, or keep one.")
        if not matching:
            raise InputError(f"{folder} is a folder, and has no file such as {usual}. {remedy}.")
        found[role] = matching[0]
    return found
