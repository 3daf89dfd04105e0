"""Tell the person at the terminal how far a run has come. Jobs report through files, so this works on a cluster."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from genvsdisc.settings.errors import say
from genvsdisc.settings.folders import RESULTS
from genvsdisc.study.cache.recipe import STAGES
from genvsdisc.study.cache.store import count
from genvsdisc.study.planning.plan import Plan

# The variable that holds the seconds between lines. A progress bar wants them sooner than a log does.
PROGRESS_SECONDS = "GENVSDISC_PROGRESS_SECONDS"


def show_progress(line: Callable[[], str], finished: threading.Event) -> None:
    """Print the line now and then, if it has changed."""

    def watch() -> None:
        last = ""
        while not finished.wait(float(os.environ.get(PROGRESS_SECONDS, 10))):
            if (text := line()) != last:
                say(last := text, file=sys.stderr)

    threading.Thread(target=watch, daemon=True).start()


def progress_line(plan: Plan, logs: Path) -> str:
    counts = []
    for stage in STAGES:
        if total := sum(count(cells) for (of, *_), cells in list(plan.promised.items()) if of == stage):
            # Two jobs that share a cell may both count it.
            done = min(total, sum(map(_done, logs.glob(f"{stage}/*.progress"))))
            counts.append(f"{stage} {done:,} of {total:,}")
    return f"Cells done: {', '.join(counts)}" if counts else ""


def _done(path: Path) -> int:
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return 0


def closing_lines(plan: Plan, logs: Path) -> list[str]:
    """What went wrong and which folders were not brought up to date; or else where to start reading."""
    lines = [line for path in sorted(logs.glob("*/*.done")) for line in path.read_text("utf-8").splitlines()]
    errors = (path for path in sorted(logs.glob("*/*.error")) if not path.with_suffix(".done").exists())
    lines += dict.fromkeys(f"Error: {path.read_text('utf-8')}" for path in errors)
    due = [planned.study for planned in plan.studies.values() if not planned.up_to_date]
    unfinished = [study for study in due if not (logs / "aggregate" / f"{study.name}.done").exists()]
    for study in unfinished:
        earlier = f" {study.folder} still holds an earlier run's files." * (study.folder / "metrics.csv").exists()
        lines.append(f"{study.name} was not published; its finished cells are kept.{earlier}")
    if not unfinished and any(study.config.output is None for study in due):
        lines.append(f"All studies: {(RESULTS / 'index.html').absolute()}")
    return lines
