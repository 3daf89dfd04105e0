"""Run the packaged workflow, with or without a checkout."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from genvsdisc.core.source_code import PACKAGE

# `python -m snakemake`, without a traceback for a Ctrl-C during its imports.
_SNAKEMAKE = """\
import sys
sys.excepthook = lambda kind, *rest: kind is KeyboardInterrupt or sys.__excepthook__(kind, *rest)
from snakemake.cli import main
main()
"""


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed package, or at the top of a checkout."""
    packaged = PACKAGE / "packaged"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def snakemake_command(arguments: list[str]) -> list[str]:
    # As in profiles/default, which a project's own folder of that name would replace.
    always = ["--snakefile", str(workflow_root() / "Snakefile"), "--nolock", "--rerun-incomplete"]
    # -P keeps the user's folder off the path, where a file such as random.py would hide a module of Python's.
    return [sys.executable, "-P", "-c", _SNAKEMAKE, *always, *arguments]


def run_snakemake(arguments: list[str]) -> int:
    with subprocess.Popen(snakemake_command(arguments)) as process:
        while True:
            # Snakemake has had the same signal, and is saving its jobs' work.
            with suppress(KeyboardInterrupt):
                status = process.wait()
                return status if status >= 0 else 128 - status


def run_comparison(config: Path, cores: int | None, profile: str | None) -> int:
    return run_snakemake(quiet_run(config, config.parent, cores, profile))


def quiet_run(config: Path, directory: Path, cores: int | None, profile: str | None) -> list[str]:
    """No profile applies but ours and the one named, whatever the environment and the current folder hold."""
    where = ["--configfile", str(config), "--directory", str(directory)]
    profiles = ["--workflow-profile", str(workflow_root() / "profiles/default"), "--profile", profile or "none"]
    # The caller has its own closing words. Only a cluster's errors need the hook to reach the terminal.
    quiet = ["--quiet", "all", *([] if profile else ["--no-hooks"])]
    return [*where, *profiles, "--cores", str(cores or "all"), *quiet]
