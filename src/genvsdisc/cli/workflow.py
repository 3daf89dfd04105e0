"""Run the packaged workflow, with or without a checkout."""

import subprocess
import sys
from pathlib import Path

from genvsdisc.core.source_code import PACKAGE


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed package, or at the top of a checkout."""
    packaged = PACKAGE / "packaged"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def run_snakemake(arguments: list[str]) -> int:
    # -P keeps the user's folder off the path, where a file such as random.py would hide a module of Python's.
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(workflow_root() / "Snakefile"), *arguments]
    with subprocess.Popen(command) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            return process.wait()  # Snakemake has had the same signal, and is saving its jobs' work


def run_comparison(config: Path, cores: int | None, profile: str | None) -> int:
    where = [
        "--configfile",
        str(config),
        "--directory",
        str(config.parent),
        *(["--profile", profile] if profile else []),
    ]
    return run_snakemake([*where, "--cores", str(cores or "all"), "--quiet", "all"])
