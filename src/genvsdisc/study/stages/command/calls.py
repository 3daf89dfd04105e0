"""Call a command until every cell has an answer that no other cell has decided."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic

from genvsdisc.settings.errors import InputError
from genvsdisc.study.stages.command.protocol import Answer, Request, read_answer, write_list

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU)
_PR_SET_PDEATHSIG = 1
_LAST_BYTES = 4000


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
        """The failure, if the call did not end well."""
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
                    preexec_fn=_end_with_parent if sys.platform == "linux" else None,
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
        if -code in _FROM_OUTSIDE:
            raise InputError(
                f"{self.words[0]} was killed ({signal.Signals(-code).name}), perhaps for want of memory or at a "
                "wall-time limit. The finished cells are kept: run again."
            )
        ending = f"ended with the exit code {code}" if code >= 0 else f"crashed ({signal.strsignal(-code)})"
        return Answer(None, {}, ending + self._last_words()) if code else None

    def _wait(self, process: "subprocess.Popen[bytes]", batch: list[Request]) -> int | None:
        """The exit code, or None after too long without a new answer."""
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


def _end_with_parent() -> None:
    """A hung command would outlive a killed job."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
