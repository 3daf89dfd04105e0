"""The peers, each in its own environment under benchmarks/.peers, and each run as a process that serves requests.

A script in peer_scripts/ defines ``solve(inputs, tolerance)``, which returns named arrays, and hands it to ``serve``
from serving.py or serving.R. Arrays cross as files of float64 in column order, and only ``solve`` is timed.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.solvers.measure import Skipped
from benchmarks.solvers.peer_scripts.serving import read_array, write_array

HOME = Path(__file__).parent.parent / ".peers"
SCRIPTS = Path(__file__).parent / "peer_scripts"
ENVIRONMENTS = {
    "adelie": ("pip", "adelie==1.1.52"),
    "skglm": ("pip", "skglm==0.5"),
    "gglasso": ("pip", "gglasso==0.3.1"),
    "glmnet": ("conda-forge", "r-glmnet"),
    "glassoFast": ("conda-forge", "r-glassofast"),
}


def install(name: str) -> Path:
    """The peer's interpreter, after installing it if need be."""
    source, package = ENVIRONMENTS[name]
    folder = HOME / name.lower()
    interpreter = folder / "bin" / ("python" if source == "pip" else "Rscript")
    record = folder / "installed"
    if record.exists() and record.read_text() == package:
        return interpreter
    if source == "pip":
        commands = [[sys.executable, "-m", "venv", folder], [interpreter, "-m", "pip", "install", "-q", package]]
    elif shutil.which("micromamba"):
        commands = [["micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", package]]
    else:
        raise Skipped("micromamba is not on the PATH")
    print(f"installing {name} in {folder}", file=sys.stderr, flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise Skipped(f"it could not be installed: {last_words(done.stderr)}")
    record.write_text(package)
    return interpreter


def last_words(log: str) -> str:
    return " ".join(log.strip().splitlines()[-2:])


@dataclass
class Job:
    """One input, handed to one peer."""

    process: subprocess.Popen
    folder: Path
    log: Path

    def run(self, tolerance: float) -> float:
        """Solve, and return the peer's CPU seconds."""
        try:
            print(f"{tolerance!r} {self.folder}", file=self.process.stdin, flush=True)
        except BrokenPipeError:
            raise Skipped(f"it had stopped: {last_words(self.log.read_text())}") from None
        return float(reply(self.process, "seconds", self.log))

    def output(self, name: str) -> np.ndarray:
        return read_array(self.folder / "out" / name)


def reply(process: subprocess.Popen, word: str, log: Path) -> str:
    for line in process.stdout:
        if line.startswith(f"{word} "):
            return line.removeprefix(word).strip()
    raise Skipped(f"it stopped: {last_words(log.read_text())}")


class Peers(ExitStack):
    """Starts each script once, and ends them all on exit."""

    def __init__(self, without: Iterable[str] = ()) -> None:
        super().__init__()
        self.unavailable = {name: Skipped("left out") for name in without}
        self.processes: dict[str, subprocess.Popen] = {}
        self.versions: dict[str, str] = {}
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="genvsdisc-bench-")))

    def start(self, name: str, script: str, log: Path) -> subprocess.Popen:
        if name in self.unavailable:
            raise self.unavailable[name]
        if script not in self.processes or self.processes[script].poll() is not None:
            try:
                command, pipe = [install(name), script], subprocess.PIPE
                with log.open("w") as errors:
                    process = subprocess.Popen(command, cwd=SCRIPTS, stdin=pipe, stdout=pipe, stderr=errors, text=True)
                self.processes[script] = self.enter_context(process)
                self.versions[name] = reply(process, "version", log)
            except Skipped as reason:
                self.unavailable[name] = reason
                raise
        return self.processes[script]

    @contextmanager
    def job(self, name: str, script: str, **inputs: ArrayLike) -> Iterator[Job]:
        log = self.scratch / f"{script}.log"
        process = self.start(name, script, log)
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            for part in ("in", "out"):
                Path(folder, part).mkdir()
            for key, values in inputs.items():
                write_array(Path(folder, "in", key), values)
            yield Job(process, Path(folder), log)
