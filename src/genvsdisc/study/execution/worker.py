"""The life of one job: read its description, check the code, work, and leave a manifest or a plain message.

The rules run ``python -m genvsdisc.study.execution.worker DESCRIPTION MANIFEST THREADS``, with both of its streams
going to the job's log and the descriptor 3 to the terminal.
"""

import errno
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from genvsdisc.core.garbage import collect_seldom
from genvsdisc.core.lazy import load
from genvsdisc.settings.errors import InputError, say
from genvsdisc.study.cache.recipe import Recipe, recipes_from_json
from genvsdisc.study.cache.store import Store, cells_from_json, cells_to_json
from genvsdisc.study.execution.descriptions import ComputeJob, JobDescription, Outcome
from genvsdisc.study.execution.guard import Guard

COMPUTE = "genvsdisc.study.execution.worker.fill_store"
# Set where the warnings are printed as the run ends, which a module has no hook for.
SUMMED_UP = "GENVSDISC_SUMMED_UP"
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_TERMINAL = 3


def execute(job: JobDescription, progress: Path) -> Outcome:
    sys.path += [folder for folder in job["search"] if folder not in sys.path]
    recipes = recipes_from_json(job["recipes"])
    guard = Guard(recipes.values())
    guard.begin()
    outcome: Outcome = load(job["function"])(job, recipes, guard, progress)
    return outcome


def fill_store(job: ComputeJob, recipes: dict[str, Recipe], guard: Guard, progress: Path) -> Outcome:
    """Compute those of a job's cells that the store lacks. With none, it does not even load NumPy."""
    store = Store(Path(job["store"]))
    wanted = [(recipes[task["lineage"]], cells_from_json(task["cells"])) for task in job["tasks"]]
    lacking, said = [], []
    for task, (recipe, cells) in zip(job["tasks"], wanted, strict=True):
        coverage = store.cover(recipe, cells)
        for piece in coverage.damaged:
            said.append(f"Replacing the damaged cache file {piece.path}")
            piece.path.unlink(missing_ok=True)
        if coverage.missing:
            lacking.append(task | {"cells": cells_to_json(coverage.missing)})
    if lacking:
        from genvsdisc.study.execution.compute import compute

        compute(job | {"tasks": lacking}, recipes, guard, progress)
    return Outcome([piece.path for recipe, cells in wanted for piece in store.cover(recipe, cells).found], said)


def main(description: Path, manifest: Path, threads: str) -> None:
    # Before NumPy loads: a cluster kills a job that takes more cores than it asked for.
    os.environ |= {f"{name}_NUM_THREADS": threads for name in _THREAD_VARIABLES}
    os.environ["VECLIB_MAXIMUM_THREADS"] = threads
    collect_seldom()
    # A wall-time limit, or Ctrl-C: leaving in order saves the finished cells.
    for interruption in (signal.SIGTERM, signal.SIGINT):
        signal.signal(interruption, lambda number, frame: sys.exit(128 + number))
    with open(_TERMINAL, "w") as terminal:
        try:
            outcome = execute(json.loads(description.read_text()), description.with_suffix(".progress"))
            _write_whole(manifest, json.dumps({"files": list(map(str, outcome.files))}, indent=1))
            say(*outcome.lines, *(() if os.environ.get(SUMMED_UP) else outcome.warnings), file=terminal)
            description.with_suffix(".done").write_text("\n".join(outcome.warnings), "utf-8")
        except Exception as error:
            message = _explain(error, description.with_suffix(".log"))
            say(f"Error: {message}", file=terminal)
            with suppress(OSError):
                traceback.print_exc()
                description.with_suffix(".error").write_text(message, "utf-8", "backslashreplace")
            sys.exit(1)


def _write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f".{uuid4().hex}.partial")
    partial.write_text(text)
    partial.replace(path)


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


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
