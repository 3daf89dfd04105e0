"""The life of one job: read its description, check the code, work, and leave a receipt or a plain message."""

import errno
import json
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path

from genvsdisc.core.lazy import load
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.recipe import recipes_from_json
from genvsdisc.study.execution.guard import Guard

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")


def run_job(function: str) -> None:
    """Call ``function(job, recipes, guard, progress_file)``. The command line holds the receipt and the threads."""
    receipt, threads = Path(sys.argv[1]), sys.argv[2]
    # Before NumPy loads: a cluster kills a job that takes more cores than it asked for.
    os.environ |= {f"{name}_NUM_THREADS": threads for name in _THREAD_VARIABLES}
    os.environ["VECLIB_MAXIMUM_THREADS"] = threads
    # A wall-time limit, or Ctrl-C: leaving in order saves the finished cells.
    for interruption in (signal.SIGTERM, signal.SIGINT):
        signal.signal(interruption, lambda number, frame: sys.exit(128 + number))
    warnings.showwarning = lambda *warning, **_: print(warnings.formatwarning(*warning[:4]))
    try:
        job = json.loads(receipt.with_suffix(".json").read_text())
        sys.path += job["search"]
        recipes = recipes_from_json(job["recipes"])
        guard = Guard(recipes.values())
        guard.begin()
        load(function)(job, recipes, guard, receipt.with_suffix(".progress"))
        receipt.touch()
    except Exception as error:
        message = _explain(error, receipt)
        print(f"Error: {message}", file=sys.stderr)
        traceback.print_exc(file=sys.stdout)
        receipt.with_suffix(".error").write_text(message)
        sys.exit(1)


def _explain(error: Exception, receipt: Path) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"the disk is full ({error.strerror}). What was stored is safe: free some space, "
            "perhaps with `genvsdisc clean`, and run the same command again."
        )
    if isinstance(error, MemoryError):
        return "the job ran out of memory. Run with fewer --cores, or ask the cluster for more mem_mb."
    return f"{type(error).__name__}: {error}. The traceback is in {receipt.with_suffix('.log')}."
