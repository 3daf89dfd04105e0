"""What Snakemake was asked for, by a command line, a profile, its API or another workflow.

Snakemake documents no way for a Snakefile to learn this, so this module reads it from the ``workflow`` object. It
changes nothing there, no other module looks inside that object, and pyproject.toml allows only the tested releases.
Each docstring names the promise that needs it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.cli import parse_config
from snakemake.workflow import Workflow

from genvsdisc.core.source_code import WORKFLOW
from genvsdisc.settings.errors import InputError
from genvsdisc.study.cache.key import ALL_STAGES, STAGES
from genvsdisc.study.config.document import parse_overrides
from genvsdisc.study.config.loading import load_project
from genvsdisc.study.config.project import Project
from genvsdisc.study.planning.jobs import MANIFESTS


@dataclass(frozen=True)
class Request:
    workflow: Workflow

    @property
    def on_a_node(self) -> bool:
        """A cluster's job parses the Snakefile again, and must not read a config that may have been edited since."""
        return not self.workflow.is_main_process

    @property
    def included(self) -> bool:
        """A Snakefile that includes ours has its own rule ``all``."""
        return len(self.workflow.included_stack) > 1 and self.workflow.modifier.is_main_snakefile()

    @property
    def inspecting(self) -> bool:
        """--summary, --dag, --report and --delete-all-output see every job and file, where a run needs few."""
        return self.workflow.execution_settings is None

    @property
    def runs_jobs(self) -> bool:
        """A dry run writes no results and discards no cells."""
        return not self.inspecting and not self.workflow.dryrun

    @property
    def local_cores(self) -> int:
        """A large fit gets the idle cores of this machine. Those of a cluster's nodes are not known."""
        settings = self.workflow.resource_settings
        return 1 if settings.nodes else settings.cores or 1

    def project(self, config: Mapping[str, Any]) -> tuple[Project, str | None]:
        """Return the project and its ``recompute``. Its files are read again, so that an error can name its line."""
        given = self.workflow.config_settings
        if made_by_host := config != given.overwrite_config:
            files, overrides = [], dict(config)
        elif parse_config(given.config_args) == given.config:
            # On the command line, Snakemake takes the numbers inside a mapping for text.
            files, overrides = given.configfiles, parse_overrides(given.config_args or [])
        else:
            files, overrides = given.configfiles, dict(given.config)
        recompute = overrides.pop("recompute", given.config.get("recompute"))
        if not files and not (made_by_host and "studies" in config):
            files = [own if (own := Path("config.yaml")).exists() else WORKFLOW / own]
        if self.workflow.modifier.path_modifier.replace_prefix("results/") != "results/":
            raise InputError("a module's prefix cannot move these files. Give each study an `output`, and set `store`.")
        if self.workflow.storage_settings.default_storage_provider:
            raise InputError(
                "a default storage provider cannot hold the cache, which jobs read and lock as ordinary files. Use a "
                "shared file system, and copy the results with a rule of your own that calls storage()."
            )
        return load_project(files, overrides), recompute

    def rule_names(self, names: Iterable[str]) -> set[str]:
        """A module's ``use rule`` renames our rules. This gives their new names while that is being parsed."""
        return set(map(self.workflow.modifier.avail_rulename, names)) - {None}

    def is_target(self, names: Iterable[str]) -> bool:
        """Studies that are named together are planned together, and a misspelt name gets a suggestion."""
        return not set(self.workflow.dag_settings.targets).isdisjoint(names)

    def makers(self, file: str) -> set[str]:
        """A user's rule may write a file in a study's folder."""
        return {rule.name for rule in self.workflow.rules if rule.is_producer(file)}

    def forced_stage(self, names: Mapping[str, set[str]], folders: Mapping[str, Path]) -> str | None:
        """--forcerun, --forceall and --force mean the same as ``recompute``. ``folders`` are the studies', by name."""
        settings = self.workflow.dag_settings
        forced = {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}
        stage = next((stage for stage in ALL_STAGES if settings.forceall or names[stage] & forced), None)
        if stage and (named := [name for name in folders if names[name] & set(settings.forcerun)]):
            raise InputError(f"--forcerun takes stages. Put a study ahead of it: {named[0]} --forcerun {stage}.")
        if jobs := {Path(file).parent for file in forced} & {MANIFESTS / stage for stage in STAGES}:
            raise InputError(f"one job would find its cells cached. Name its study, then --forcerun {min(jobs).name}.")
        rules = any(names[name] & forced for name in ("all", "study_file", *folders))
        files = any(
            Path(x).absolute().is_relative_to(y.absolute()) and self.makers(x) <= names["study_file"] and "." in x
            for x in forced
            for y in folders.values()
        )
        return stage or ("aggregate" if rules or files or (settings.forcetargets and not settings.targets) else None)

    def check_run(self, recompute: str | None, stages: set[str]) -> None:
        """Refuse the flags that would lose cells, or run the rules of the ``stages`` out of order."""
        settings = self.workflow.dag_settings
        if self.workflow.touch:
            raise InputError(
                "--touch cannot bring a study up to date, since the cache goes by content. Leave it out; "
                "`genvsdisc plan` says what is to be computed and why."
            )
        if recompute not in (None, "aggregate") and (settings.until or settings.omit_from):
            raise InputError("with --until or --omit-from, forcing would discard cells and not redo them. Omit them.")
        if grouped := stages & set(self.workflow.group_settings.overwrite_groups):
            raise InputError(
                f"--groups cannot take {min(grouped)}: a node does not plan, so it would not know the order of a "
                "group's jobs. For fewer and larger jobs, set seeds_per_job."
            )
