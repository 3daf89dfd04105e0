# Loads the config and makes the plan. The rules ask it what each job needs.

import sys
from pathlib import Path

ROOT = Path(workflow.basedir).absolute()
# In a checkout, the code beside the Snakefile runs, whatever copy is installed.
SOURCE = [str(ROOT / "src")] if (ROOT / "src" / "genvsdisc").is_dir() else []
sys.path[:0] = SOURCE

from genvsdisc.cli.snakefile import Invocation, job_needs, job_environment


def command_line():
    # Snakemake does not tell a Snakefile its targets, so its own parser reads them again.
    from snakemake.cli import get_argument_parser

    is_snakemake = "snakemake" in (Path(sys.argv[0]).name, Path(sys.argv[0]).parent.name)
    return get_argument_parser().parse_known_args(sys.argv[1:] if is_snakemake else [])[0]


# A cluster job reads the description that the main process wrote, and does not plan again.
INVOCATION = None
if workflow.is_main_process:
    INVOCATION = Invocation.begin(
        command_line(),
        config_files=list(workflow.config_settings.configfiles),
        overrides=dict(workflow.config_settings.config),
        shipped=ROOT / "config.yaml",
        slots=workflow.resource_settings.nodes or workflow.resource_settings.cores,
    )


def needs(stage, wildcards):
    return job_needs(INVOCATION, stage, wildcards.run, wildcards.job)


def after(stage):
    return lambda wildcards: needs(stage, wildcards)["after"]


def priority_of(stage):
    return lambda wildcards: needs(stage, wildcards)["priority"]


def threads_for(stage):
    return lambda wildcards: needs(stage, wildcards)["threads"]


def mem_mb(stage):
    return lambda wildcards, attempt: int(needs(stage, wildcards)["megabytes"] * 2 ** (attempt - 1))


def runtime(stage):
    # Minutes, with room for a slow node and for compiling the solvers.
    return lambda wildcards, attempt: int((10 + needs(stage, wildcards)["seconds"] / 6) * 2 ** (attempt - 1))


def python(script):
    # -P keeps the scripts off the path, where they would hide a user's own fit.py.
    return [*job_environment(SOURCE), sys.executable, "-P", str(ROOT / "workflow" / "scripts" / script)]


def wanted(study=None):
    return INVOCATION.files(study) if INVOCATION else []


def targets():
    return INVOCATION.targets() if INVOCATION else {}


def figures():
    return INVOCATION.figures() if INVOCATION else {}


def start():
    INVOCATION.start()


def finish():
    INVOCATION.finish()


wildcard_constraints:
    run=r"[^/]+",
    job=r"[^/]+",
