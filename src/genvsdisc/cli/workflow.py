"""Run Snakemake on the packaged workflow, with or without a checkout."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TextIO

from genvsdisc.core.source_code import WORKFLOW
from genvsdisc.settings.errors import InputError, say
from genvsdisc.settings.folders import LOGS
from genvsdisc.study.execution.progress import WATCHED, ProgressBar, errors, reported, run_name


def _command(arguments: Sequence[str], snakefile: Path) -> list[str]:
    # As in profiles/default, which a project's own folder of that name would replace.
    always = ["--snakefile", str(snakefile), "--nolock", "--rerun-incomplete"]
    # -P keeps the user's folder off the path, where a file such as random.py would hide a module of Python's.
    return [sys.executable, "-P", "-m", "snakemake", *always, *arguments]


def run_snakemake(arguments: Sequence[str], snakefile: Path = WORKFLOW / "Snakefile") -> int:
    """Run it on this terminal, and return its exit status."""
    with subprocess.Popen(_command(arguments, snakefile)) as process:
        while True:
            # Snakemake has had the same signal, and is saving its jobs' work.
            with suppress(KeyboardInterrupt):
                status = process.wait()
                return status if status >= 0 else 128 - status


def run_quietly(
    config: Path, directory: Path, cores: int | None, profile: str | None, bar_on: TextIO | None, *arguments: str
) -> None:
    """Run a config with a progress bar in place of Snakemake's log, and raise what went wrong.

    No profile applies but ours and the one named, whatever the environment and the current folder hold.
    """
    if cores is not None and (not isinstance(cores, int) or cores < 1):
        raise InputError(f"cores is {cores!r}. Choose a whole number, 1 or more.")
    where = ["--configfile", str(config), "--directory", str(directory), "--no-hooks"]
    profiles = ["--workflow-profile", str(WORKFLOW / "profiles/default"), "--profile", profile or "none"]
    command = _command([*where, *profiles, "--cores", str(cores or "all"), *arguments], WORKFLOW / "Snakefile")
    logs = directory / LOGS / run_name()
    with TemporaryFile("w+", errors="replace") as said:
        environment = os.environ | {WATCHED: logs.name}
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=environment)
        (bar := ProgressBar(logs, bar_on)).start()
        try:
            process.wait()
        finally:
            # After Ctrl-C, Snakemake has had the same signal, and is saving its jobs' work.
            process.wait()
            bar.close()
        say(*reported(logs, "notes"))
        if process.returncode:
            said.seek(0)
            last_words = [f"the workflow ended with the status {process.returncode}:", *said.read().splitlines()[-30:]]
            raise InputError("\n".join(errors(logs) or last_words))
