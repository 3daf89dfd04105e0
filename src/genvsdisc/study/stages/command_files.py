"""The files through which a command gets its cells and answers, and the calls that fill them in.

docs/extending.md describes the files.
"""

import csv
import json
import os
import signal
import subprocess
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.processes import end_with_parent, how_it_ended
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError

_ANSWERS = ("coefficients.csv", "decisions.csv", "details.csv", "error.txt")
_LAST_BYTES = 4000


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


@dataclass(frozen=True)
class Command:
    """It runs in ``home``, is given the batch's ``folder``, and may go ``timeout`` seconds without a new answer."""

    words: list[str]
    home: Path
    folder: Path
    timeout: float

    def answer(self, requests: Sequence[Request]) -> None:
        """An answer counts only from a call that ended well, and a failure only from a call for that cell alone."""
        waiting = [list(requests)]
        while waiting:
            if not (batch := waiting.pop()):
                continue
            start = monotonic()
            trouble = self._call(batch)
            seconds = {"seconds": (monotonic() - start) / len(batch)}
            answered = [request for request in batch if request.is_answered]
            others = [request for request in batch if not request.is_answered]
            if trouble is None:
                for request in answered:
                    answer = read_answer(request)
                    request.answer = replace(answer, details=seconds | answer.details)
            if len(batch) == 1:
                silent = Answer(None, {}, f"wrote no {batch[0].expected.name}{self._last_words()}")
                batch[0].answer = batch[0].answer or replace(trouble or silent, details=seconds)
            elif others:
                # The first cell without an answer is the likeliest cause.
                waiting += [others[1:], others[:1], answered if trouble else []]
            elif trouble:
                waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]

    def _call(self, batch: list[Request]) -> Answer | None:
        """Return the failure, if the call did not end well."""
        for request in batch:
            request.clear()
        write_list(self.folder, batch)
        with (self.folder / "log").open("wb") as log:
            try:
                process = subprocess.Popen(
                    [*self.words, str(self.folder)],
                    cwd=self.home,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=0,
                    preexec_fn=end_with_parent,
                )
            except OSError as error:
                raise InputError(
                    f"cannot start {self.words[0]!r} ({error.strerror}). Install it or give its path; for a script, "
                    "name its interpreter first, as in Rscript fit.R."
                ) from None
            try:
                code = self._wait(process, batch)
            finally:
                # Also whatever it started.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        print(f"Called {self.words} for {len(batch)} cells.", self._log(), sep="\n", flush=True)
        if code is None:
            return Answer(None, {}, f"timed out: it ran for longer than timeout_seconds, {self.timeout:g}", True)
        return Answer(None, {}, how_it_ended(code, self.words[0]) + self._last_words()) if code else None

    def _wait(self, process: "subprocess.Popen[bytes]", batch: list[Request]) -> int | None:
        """Return the exit code, or None after too long without a new answer."""
        answered, since = 0, monotonic()
        while monotonic() - since < self.timeout:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(min(self.timeout / 10, 1))
            if (now := sum(request.is_answered for request in batch)) > answered:
                answered, since = now, monotonic()
        return None

    def _log(self) -> str:
        with (self.folder / "log").open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
            return log.read().decode(errors="replace")

    def _last_words(self) -> str:
        words = " ".join(self._log().replace(str(self.folder), "FOLDER").split())
        return f": {words[-350:]}" if words else ""
