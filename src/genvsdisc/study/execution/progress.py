"""Follow a run through the files that its jobs leave beside their logs, which also works on a cluster."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import Event, Thread
from typing import TextIO

from tqdm import tqdm

# These variables name a run's folder of logs: for its jobs, and for Snakemake where its caller has chosen the name.
RUN, WATCHED = "GENVSDISC_RUN", "GENVSDISC_WATCHED"
_BAR = "{percentage:3.0f}%|{bar:30}| {elapsed} so far"
# Before this share is done, the time so far is mostly that of starting up.
_ENOUGH_TO_TELL = 0.05


def run_name() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S-%f}"


class ProgressBar(Thread):
    """Once started, it shows the share of a run's estimated time that is done, by the jobs' ``.seconds`` files."""

    def __init__(self, logs: Path, file: TextIO | None) -> None:
        super().__init__(daemon=True)
        self._logs, self._file, self._finished = logs, file, Event()
        self._bar: tqdm | None = None

    def run(self) -> None:
        while self._file and not self._finished.wait(0.5):
            self.refresh()
        if self._bar is not None:
            self._bar.close()

    def refresh(self) -> None:
        jobs = [(_number(path), _share_done(path)) for path in self._logs.glob("*/*.seconds")]
        if total := sum(seconds for seconds, _ in jobs):
            if self._bar is None:
                self._bar = tqdm(total=total, file=self._file, bar_format=_BAR, leave=False, smoothing=0)
            self._bar.total, self._bar.n = total, sum(seconds * share for seconds, share in jobs)
            self._bar.bar_format = (
                f"{_BAR}, about {{remaining}} left" if self._bar.n > _ENOUGH_TO_TELL * total else _BAR
            )
            self._bar.refresh()

    def close(self) -> None:
        self._finished.set()
        self.join()


def _share_done(job: Path) -> float:
    return 1.0 if job.with_suffix(".done").exists() else _number(job.with_suffix(".progress"))


def _number(path: Path) -> float:
    """Read a file's number. A file that is absent, or is just being written, counts as zero."""
    with suppress(OSError, ValueError):
        return float(path.read_text())
    return 0.0


def reported(logs: Path, kind: str) -> Iterator[str]:
    """Yield the finished jobs' ``notes`` or ``warnings``."""
    for path in sorted(logs.glob("*/*.done")):
        yield from json.loads(path.read_bytes())[kind]


def errors(logs: Path) -> list[str]:
    """Return the message of each job that failed for good."""
    failed = (path for path in sorted(logs.glob("*/*.error")) if not path.with_suffix(".done").exists())
    return list(dict.fromkeys(path.read_text("utf-8") for path in failed))
