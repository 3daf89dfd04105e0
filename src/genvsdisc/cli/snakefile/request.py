"""What Snakemake was asked for, by a command line, a profile, the API or another workflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.cli import parse_config
from snakemake.workflow import Workflow

from genvsdisc.cli.snakefile.files import further_files
from genvsdisc.cli.workflow import workflow_root
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.recipe import ALL_STAGES, STAGES
from genvsdisc.study.config.document import parse_overrides
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.project import Project, Study
from genvsdisc.study.planning.jobs import MANIFESTS


def requested_project(workflow: Workflow, config: Mapping[str, Any]) -> tuple[Project, str | None]:
    """The project, and its ``recompute``. Files are read again, so that an error can name its line."""
    given = workflow.config_settings
    if made_by_host := config != given.overwrite_config:
        files, overrides = [], dict(config)
    elif parse_config(given.config_args) == given.config:
        # From the command line, where Snakemake takes the numbers inside a mapping for text.
        files, overrides = given.configfiles, parse_overrides(given.config_args or [])
    else:
        files, overrides = given.configfiles, dict(given.config)
    recompute = overrides.pop("recompute", given.config.get("recompute"))
    if not files and not (made_by_host and "studies" in config):
        files = [own if (own := Path("config.yaml")).exists() else workflow_root() / own]
    if workflow.modifier.path_modifier.replace_prefix("results/") != "results/":
        raise InputError("a module's prefix cannot move these files. Give each study an `output`, and set `store`.")
    return load_project(files, overrides), recompute


def forced_stage(workflow: Workflow, names: Mapping[str, set[str]], studies: list[Study]) -> str | None:
    """Snakemake's own ways to force work mean the same as ``recompute``. ``names`` are those of each of our rules."""
    settings, rules = workflow.dag_settings, {rule.name for rule in workflow.dag.forcerules}
    files = {Path(file) for file in {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}}
    stage = next((stage for stage in ALL_STAGES if names[stage] & rules), None)
    if stage and (named := [study.name for study in studies if names[study.name] & set(settings.forcerun)]):
        raise InputError(f"--forcerun takes stages. Put a study ahead of it: {named[0]} --forcerun {stage}.")
    for folder in {file.parent for file in files} & {MANIFESTS / stage for stage in STAGES}:
        raise InputError(f"one job would find its cells cached. Name its study, then --forcerun {folder.name}.")
    publishing = ("all", "aggregate_elsewhere", "study_file", *(study.name for study in studies))
    published = {Path(file).absolute() for study in studies for file in further_files(study)}
    again = any(names[name] & rules for name in publishing) or any(file.absolute() in published for file in files)
    return stage or ("aggregate" if again else None)


def refuse_partial_runs(workflow: Workflow, recompute: str | None) -> None:
    """For a run in which a study is due."""
    if workflow.touch:
        raise InputError(
            "--touch cannot bring a study up to date, since the cache goes by content. Leave it out; "
            "`genvsdisc plan` says what is to be computed and why."
        )
    if recompute not in (None, "aggregate") and (workflow.dag_settings.until or workflow.dag_settings.omit_from):
        raise InputError("with --until or --omit-from, forcing would discard cells and not redo them. Leave them out.")
