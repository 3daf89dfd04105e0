"""The files through which a command gets its cells and answers. docs/extending.md describes them."""

import csv
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample

_ANSWERS = ("coefficients.csv", "decisions.csv", "details.csv", "error.txt")


@dataclass(frozen=True)
class Answer:
    """``values`` are the coefficients or the decisions. Without them, ``message`` completes "the command ..."."""

    values: Floats | None
    details: dict[str, float]
    message: str = ""
    timed_out: bool = False


@dataclass
class Request:
    """One cell's folder and its line of cells.csv. ``test_rows`` is 0 unless decisions are wanted."""

    folder: Path
    line: dict[str, Any]
    test_rows: int = 0
    answer: Answer | None = None

    @property
    def expected(self) -> Path:
        return self.folder / ("decisions.csv" if self.test_rows else "coefficients.csv")

    @property
    def is_answered(self) -> bool:
        return self.expected.is_file() or (self.folder / "error.txt").is_file()

    def clear(self) -> None:
        for name in _ANSWERS:
            (self.folder / name).unlink(missing_ok=True)


def write_request(folder: Path, sample: Sample, penalty: Penalty, options: dict[str, Any]) -> Request:
    folder.mkdir()
    write_rows(folder / "x.csv", [sample.X])
    for name, codes in (("y", sample.y), ("groups", sample.groups)):
        if codes is not None:
            np.savetxt(folder / f"{name}.csv", codes, "%d")
    line = {
        "cell": folder.name,
        "classes": sample.classes,
        "penalty": float(penalty.value) if penalty.form == "number" else penalty.form,
        "folds": penalty.folds,
        # R's seeds are signed 32-bit numbers.
        "seed": penalty.seed % 2**31,
    }
    return Request(folder, line | {k: v if isinstance(v, str) else json.dumps(v) for k, v in options.items()})


def write_rows(path: Path, blocks: Sequence[Floats]) -> None:
    with path.open("w") as file:
        for X in blocks:
            np.savetxt(file, X, "%.17g", ",")


def write_list(folder: Path, requests: Sequence[Request]) -> None:
    with (folder / "cells.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(requests[0].line), lineterminator="\n")
        writer.writeheader()
        writer.writerows(request.line for request in requests)


def read_answer(request: Request) -> Answer:
    if (error := request.folder / "error.txt").is_file():
        return Answer(None, {}, f"reported: {' '.join(error.read_text('utf-8', 'replace').split())}")
    path = request.expected
    try:
        with warnings.catch_warnings(action="ignore"):
            values = np.loadtxt(path, delimiter=",", quotechar='"', ndmin=2)
        path = request.folder / "details.csv"
        lines = csv.reader(path.read_text("utf-8").splitlines()) if path.is_file() else ()
        return Answer(values, {name.strip(): float(value) for name, value in filter(None, lines)})
    except (ValueError, csv.Error) as problem:
        return Answer(None, {}, f"wrote a {path.name} that cannot be read ({problem}). Write numbers with no header")
