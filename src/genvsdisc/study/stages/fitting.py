"""Run one method on one sample, and turn its fit into a record and back. Trouble is a status, not an exception."""

import errno
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from time import perf_counter
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit, checked
from genvsdisc.core.lazy import load
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.rules import LinearRule, QuadraticRule

# The fit stage's own stream, beside those of the training and test rows.
_STREAM = 4
# These pass, and must not be cached as the method's failure.
_MACHINE_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.ENOMEM, errno.EMFILE, errno.EAGAIN)
DETAIL = "detail_"


def run_method(
    settings: dict[str, Any],
    sample: Sample,
    stream: list[int],
    finish: Callable[[Fit], dict[str, Any]],
    judge: Callable[[Fit], float] | None = None,
    truth: Floats | None = None,
) -> dict[str, Any]:
    """Return the record of a fit. ``finish`` gives what else is to be stored, and may fail as the fit itself may."""
    method = settings.get("method") or load(settings["path"])
    seed = int(np.random.SeedSequence([*stream, _STREAM]).generate_state(1)[0])
    penalty = Penalty(**settings["penalty"], seed=seed, judge=judge).resolved(sample.p, sample.n, sample.classes)
    options = settings["options"]
    if "adapter" in settings:
        # A user's code may write to what it is given.
        sample, options = deepcopy(sample), {name: _numbered(value) for name, value in deepcopy(options).items()}
    seconds: list[float] = []
    try:
        with _timed(seconds):
            if isinstance(method, type):
                fit = load(settings["adapter"])(method, sample, seed, options)
            else:
                fit = method(sample, penalty, **options)
        fit = checked(fit, sample, truth)
        record = {"status": fit.status, "message": fit.message, "penalty": fit.penalty} | finish(fit)
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) in _MACHINE_TROUBLE:
            raise
        traceback.print_exc(file=sys.stdout)
        record = {"status": "failed", "message": f"{type(error).__name__}: {error}"[:500], "penalty": np.nan}
        # The cause lies outside the cache key, as with a server that is down, so the next run tries again.
        if isinstance(error, OSError) or isinstance(error.__cause__, OSError):
            record["retry"] = 1
    return record | {"fit_seconds": sum(seconds)}


def _numbered(option: Any) -> Any:
    """Keys travel as text, but those of ``class_weight: {0: 1, 1: 5}`` are class codes."""
    if isinstance(option, dict) and all(key.isdecimal() for key in option):
        return {int(key): value for key, value in option.items()}
    return option


@contextmanager
def _timed(seconds: list[float]) -> Iterator[None]:
    """Collect the time taken, and with a minus sign the time that Numba spent loading or compiling kernels."""
    events = sys.modules.get("numba.core.event")
    loading = events.install_timer("numba:compiler_lock", lambda s: seconds.append(-s)) if events else nullcontext()
    start = perf_counter()
    try:
        with loading:
            yield
    finally:
        seconds.append(perf_counter() - start)


def fit_to_record(fit: Fit) -> dict[str, Any]:
    """Return the estimate and the details, with the rule if it is linear or quadratic."""
    numbers: dict[str, Any] = {"difference": fit.difference} | {DETAIL + k: v for k, v in fit.details.items()}
    if isinstance(fit.rule, LinearRule | QuadraticRule):
        numbers |= {f"rule_{name}": value for name, value in vars(fit.rule).items()}
    arrays = {name: np.asarray(value, np.float64) for name, value in numbers.items() if value is not None}
    return {name: array if array.ndim else float(array) for name, array in arrays.items()}


def fit_from_record(record: dict[str, Any]) -> Fit:
    parts = {name.removeprefix("rule_"): value for name, value in record.items() if name.startswith("rule_")}
    rule = (QuadraticRule if "matrix" in parts else LinearRule)(**parts) if parts else None
    details = {name.removeprefix(DETAIL): value for name, value in record.items() if name.startswith(DETAIL)}
    return Fit(rule, record.get("difference"), record["penalty"], record["status"], record["message"], details)


def outcome(record: dict[str, Any]) -> dict[str, Any]:
    details = {name: value for name, value in record.items() if name.startswith(DETAIL) and isinstance(value, float)}
    return {name: record[name] for name in ("status", "penalty", "fit_seconds", "message")} | details
