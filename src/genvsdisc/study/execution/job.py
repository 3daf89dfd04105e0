"""The life of one job: read its description, check the code, work, and leave a manifest or a plain message.

A stage's script calls ``main`` with its log and its output. Beside the log, the job finds its description (``.job``),
and reports how far it is (``.progress``) and how it ended (``.done`` or ``.error``).
"""

import errno
import json
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from genvsdisc.core.processes import collect_seldom
from genvsdisc.core.source_code import load_function
from genvsdisc.settings.errors import InputError, say
from genvsdisc.study.cache.key import Recipe
from genvsdisc.study.cache.store import Store
from genvsdisc.study.execution.guard import Guard

# It is set where notes and warnings are printed as the run ends, which a module has no hook for.
SUMMED_UP = "GENVSDISC_SUMMED_UP"
# The threads that Snakemake gave to the job.
CORES = "GENVSDISC_CORES"
# A wall-time limit, and Ctrl-C.
_INTERRUPTIONS = (signal.SIGTERM, signal.SIGINT)


@dataclass(frozen=True)
class Description:
    """All that a job is told, so that it needs neither the config nor the plan.

    Attributes
    ----------
    function : it is called with a ``Worker`` and the ``arguments``, and returns the files for the manifest, if any.
    arguments : a pickled tuple, which is loaded only once the job watches its imports.
    recipes : those whose code, libraries and inputs must be as they were planned.
    search : the folders of the user's modules.
    """

    function: str
    arguments: bytes
    recipes: list[Recipe]
    store: Path
    search: list[str]


@dataclass
class Worker:
    """What a job's function works with. ``tell`` prints at once, while ``notes`` and ``warnings`` wait for the end."""

    store: Store
    guard: Guard
    tell: Callable[[str], None]
    progress: Callable[[float], object]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cores: int = field(default_factory=lambda: int(os.environ.get(CORES, 1)))


def execute(
    description: Description, tell: Callable[[str], None] = say, progress: Callable[[float], object] = float
) -> tuple[list[Path] | None, Worker]:
    sys.path += [folder for folder in description.search if folder not in sys.path]
    worker = Worker(Store(description.store), Guard(description.recipes), tell, progress)
    worker.guard.begin()
    return load_function(description.function)(worker, *pickle.loads(description.arguments)), worker


def main() -> None:
    collect_seldom()
    log, output = map(Path, sys.argv[1:])
    for interruption in _INTERRUPTIONS:
        signal.signal(interruption, _leave)
    with open(os.dup(2), "w") as terminal, log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        try:
            files, worker = execute(
                pickle.loads(log.with_suffix(".job").read_bytes()),
                lambda line: say(line, file=terminal),
                lambda share: log.with_suffix(".progress").write_text(str(share)),
            )
            if files is not None:
                partial = output.with_name(f".{uuid4().hex}.partial")
                partial.write_text(json.dumps({"files": list(map(str, files))}, indent=1))
                partial.replace(output)
            if SUMMED_UP not in os.environ:
                say(*worker.notes, *worker.warnings, file=terminal)
            log.with_suffix(".done").write_text(json.dumps({"notes": worker.notes, "warnings": worker.warnings}))
        except Exception as error:
            say(f"Error: {(message := _explain(error, log))}", file=terminal)
            with suppress(OSError):
                traceback.print_exc()
                log.with_suffix(".error").write_text(message, "utf-8", "backslashreplace")
            sys.exit(1)


def _leave(number: int, frame: object) -> None:
    """Leave in order, which saves the finished cells. A scheduler may send its signal again meanwhile."""
    for interruption in _INTERRUPTIONS:
        signal.signal(interruption, signal.SIG_IGN)
    sys.exit(128 + number)


def _explain(error: Exception, log: Path) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"the disk is full ({error.strerror}). What was stored is safe: free some space, "
            "perhaps with `genvsdisc clean`, and run the same command again."
        )
    if isinstance(error, MemoryError):
        return "the job ran out of memory. Run with fewer --cores, or ask the cluster for more mem_mb."
    return f"{type(error).__name__}: {error}. The traceback is in {log}."
