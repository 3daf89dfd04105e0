"""Make one fit in the foreground, where its traceback shows and ``breakpoint()`` works. Nothing is stored."""

import faulthandler
import signal
import sys
import traceback

from genvsdisc.core.lazy import load
from genvsdisc.settings.errors import InputError, say, suggest
from genvsdisc.study.audit.one_cell import find_cell
from genvsdisc.study.audit.recomputing import RecomputingReader
from genvsdisc.study.config.project import Project
from genvsdisc.study.execution.guard import Guard


def debug_fit(project: Project, name: str | None, label: str | None, chosen: dict[str, str], seed: int) -> bool:
    """Say how the fit went, and return whether it did not fail."""
    plan, cell, fits = find_cell(project, name, chosen, seed)
    by_label = {task.estimator.label: task for task in fits if task.estimator}
    if label is None and len(by_label) > 1:
        raise InputError(f"choose one with --estimator: {', '.join(by_label)}.")
    if label is not None and label not in by_label:
        raise InputError(f"there is no estimator {label!r}. {suggest(label, by_label)}")
    task = fits[0] if label is None else by_label[label]
    say(f"Making one of the {task}, n = {cell['n']}, seed = {seed}. If it hangs, Ctrl-C shows where.")
    Guard(task.recipe.ancestry()).begin()
    faulthandler.enable(2)
    faulthandler.register(signal.SIGINT, 2, chain=True)
    try:
        ((_, (record,)),) = load(task.recipe.function)(task.recipe, seed, [cell["n"]], RecomputingReader(plan.store))
    except SystemExit:
        traceback.print_exc(file=sys.stdout)
        record = {"status": "failed", "message": "the method called sys.exit"}
    say(*(f"{key}: {value}" for key, value in record.items() if isinstance(value, str | float) and value != ""))
    return record["status"] != "failed"
