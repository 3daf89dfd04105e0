"""Run the workflow in a process of its own, with a progress bar, and raise its errors."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable

from tqdm import tqdm

from genvsdisc.cli.workflow import snakemake_command
from genvsdisc.settings.errors import InputError
from genvsdisc.study.execution.progress import PROGRESS_SECONDS

_COUNT = re.compile(r"([\d,]+) of ([\d,]+)")
_BAR = "{desc}: {percentage:3.0f}%|{bar:25}| {n:,} of {total:,} cells, {elapsed}"


def run_workflow(arguments: list[str], cores: int | None, progress: bool) -> None:
    """Another process, since this one may hold old versions of the user's modules."""
    if cores is not None and (not isinstance(cores, int) or cores < 1):
        raise InputError(f"cores is {cores!r}. Choose a whole number, 1 or more.")
    with subprocess.Popen(
        snakemake_command(arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {PROGRESS_SECONDS: "0.5", "PYTHONIOENCODING": "utf-8"},
    ) as process:
        assert process.stdout
        try:
            said = _follow(process.stdout, progress)
        except KeyboardInterrupt:
            # Snakemake has had the same signal, and is saving its jobs' work.
            process.communicate()
            raise
    if process.returncode:
        _raise(said, process.returncode)


def _follow(lines: Iterable[str], progress: bool) -> list[str]:
    """What the workflow says, but for its progress."""
    said, bar = [], None
    for line in lines:
        if not line.startswith("Cells done: "):
            said.append(line.rstrip())
        elif progress:
            counts = ([int(number.replace(",", "")) for number in pair] for pair in _COUNT.findall(line))
            done, total = map(sum, zip(*counts, strict=True))
            if bar is None:
                bar = tqdm(total=total, desc="Computing", bar_format=_BAR, file=sys.stdout)
            bar.total, bar.n = total, done
            bar.set_description_str("Computing" if done < total else "Publishing")
    if bar is not None:
        if any(line.startswith("Published ") for line in said) and not any(map(_is_error, said)):
            bar.n, bar.desc = bar.total, "Done"
        bar.close()
    return said


def _is_error(line: str) -> bool:
    return line.startswith("Error: ")


def _raise(said: list[str], status: int) -> None:
    """Our own messages, each once; or else the last words of Snakemake."""
    first = next((index for index, line in enumerate(said) if _is_error(line)), None)
    if first is None:
        raise RuntimeError("\n".join([f"the workflow ended with the status {status}:", *said[-30:]]))
    lines = (line.removeprefix("Error: ") for line in said[first:] if line and not line.startswith("Published "))
    raise InputError("\n".join(dict.fromkeys(lines)))
