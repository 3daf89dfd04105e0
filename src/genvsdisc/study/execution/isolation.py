"""Run a generator in a child process, which may exit, crash or hang without ending the job."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, cast

from genvsdisc.core.own_code import LoadedFile, LoadedFiles, watching_imports
from genvsdisc.core.processes import end_with_parent, how_it_ended
from genvsdisc.settings.errors import InputError


class ChildEndedError(Exception):
    """The child ended before it answered. The text completes "the method ..."."""

    def __init__(self, text: str, timed_out: bool = False) -> None:
        super().__init__(text)
        self.timed_out = timed_out


class Isolated:
    """One child serves call after call, so that imports are paid once. ``loaded`` are the user's files it used."""

    def __init__(self, function: Callable[..., Iterator[Any]]) -> None:
        self._function = function
        self._child: tuple[BaseProcess, Connection] | None = None
        self.loaded = LoadedFiles()

    def run(self, arguments: tuple[Any, ...], timeout: float | None, name: str) -> Iterator[Any]:
        """Yield what the function yields, each within ``timeout`` seconds. ``name`` stands for it in a message."""
        process, pipe = self._child or self._start()
        try:
            pipe.send((arguments, timeout))
            while (message := _receive(process, pipe)) is not None:
                if isinstance(message, LoadedFile):
                    self.loaded.note(message)
                elif isinstance(message, Exception):
                    raise message
                else:
                    yield message
                    pipe.send(None)
        except (EOFError, ConnectionError):
            process.join(1)
            self.stop()
            if process.exitcode == -signal.SIGALRM and timeout is not None:
                raise ChildEndedError(f"timed out: it ran for longer than timeout_seconds, {timeout:g}", True) from None
            raise ChildEndedError(how_it_ended(process.exitcode or 0, name)) from None

    def stop(self) -> None:
        """End the child, and whatever it started."""
        if self._child is not None:
            (process, pipe), self._child = self._child, None
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(cast(int, process.pid), signal.SIGKILL)
            process.kill()
            process.join()
            pipe.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(self._function, theirs, ours))
        process.start()
        theirs.close()
        self._child = process, ours
        return self._child


def _receive(process: BaseProcess, pipe: Connection) -> Any:
    # A process that the child started may hold the pipe open after the child has ended.
    while not pipe.poll(1):
        if not process.is_alive() and not pipe.poll():
            raise EOFError
    return pipe.recv()


def _serve(function: Callable[..., Iterator[Any]], pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    os.setpgid(0, 0)
    end_with_parent()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    # The job's log then shows the line on which the method crashed or hung.
    faulthandler.enable(1)
    faulthandler.register(signal.SIGALRM, 1, chain=True)
    child = os.getpid()
    with watching_imports(lambda file: pipe.send(file) if os.getpid() == child else None), suppress(EOFError):
        while True:
            arguments, timeout = pipe.recv()
            _answer(function, arguments, timeout, pipe)


def _answer(
    function: Callable[..., Iterator[Any]], arguments: tuple[Any, ...], timeout: float | None, pipe: Connection
) -> None:
    try:
        results = function(*arguments)
        while True:
            with _time_limit(timeout):
                result = next(results, None)
            sys.stdout.flush()
            pipe.send(result)
            if result is None:
                return
            pipe.recv()
    except SystemExit as leaving:
        traceback.print_exc(file=sys.stdout)
        pipe.send(ChildEndedError(f"called sys.exit({leaving.code!r:.200})"))
    except (OSError, MemoryError) as error:
        # The job would take a ConnectionError for the end of this process, and store that as the method's failure.
        pipe.send(OSError(str(error)) if isinstance(error, ConnectionError) else error)
    except Exception as error:
        # Another kind of error might not survive being sent.
        traceback.print_exc(file=sys.stdout)
        pipe.send(InputError(str(error)) if isinstance(error, InputError) else RuntimeError(repr(error)))
    sys.stdout.flush()


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """The alarm ends the process even inside compiled code. The clock stops while Numba compiles."""
    events = sys.modules.get("numba.core.event")
    with ExitStack() as listening:
        if seconds and events:
            left: list[float] = []

            class Stopwatch(events.Listener):  # type: ignore[name-defined]
                def on_start(self, event: object) -> None:
                    left.append(signal.setitimer(signal.ITIMER_REAL, 0)[0])

                def on_end(self, event: object) -> None:
                    signal.setitimer(signal.ITIMER_REAL, left.pop())

            listening.enter_context(events.install_listener("numba:compiler_lock", Stopwatch()))
        listening.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_REAL, min(seconds or 0, 1e8))
        yield
