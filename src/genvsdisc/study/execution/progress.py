"""Tell the person at the terminal how far a run has come, in cells."""

import sys
import threading
from pathlib import Path

from genvsdisc.study.cache.recipe import STAGES
from genvsdisc.study.config.project import RESULTS
from genvsdisc.study.execution.run import Run

_SECONDS_BETWEEN_LINES = 10


def show_progress(run: Run, finished: threading.Event) -> None:
    """Print a line now and then. Jobs report through files, so this works on a cluster."""

    def watch() -> None:
        last = ""
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            if (line := progress_line(run)) != last:
                print(last := line, file=sys.stderr)

    threading.Thread(target=watch, daemon=True).start()


def progress_line(run: Run) -> str:
    parts = []
    for stage in STAGES:
        jobs = [job for job in run.jobs if job.stage == stage]
        if total := sum(job.cells for job in jobs):
            parts.append(f"{stage} {sum(_done(run.path(job, 'progress')) for job in jobs):,} of {total:,}")
    return f"Cells done: {', '.join(parts)}" if parts else ""


def _done(path: Path) -> int:
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return 0


def closing_message(run: Run) -> str:
    """What failed and which folders were not brought up to date; or else where to start reading."""
    unfinished = [job for job in run.jobs if not run.path(job, "done").exists()]
    errors = [path.read_text() for job in unfinished if (path := run.path(job, "error")).exists()]
    lines = [f"Error: {text}" for text in dict.fromkeys(errors)]
    for job in unfinished:
        if job.stage == "aggregate":
            folder = run.plan.studies[job.study].study.folder
            earlier = f" {folder} still holds an earlier run's files." * (folder / "metrics.csv").exists()
            lines.append(f"{job.study} was not published; its finished cells are kept.{earlier}")
    if run.index is not None and not unfinished:
        lines.append(f"All studies: {(RESULTS / 'index.html').absolute()}")
    return "".join(f"{line}\n" for line in lines)
