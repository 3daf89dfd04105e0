"""The commands about a project. Each imports its work when called, so that ``--help`` is quick."""

import argparse
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from genvsdisc.cli.project import CONFIG, ConfigFiles, Directory, Overrides, Studies, one_value_per_flag, open_project
from genvsdisc.cli.workflow import run_snakemake, workflow_root
from genvsdisc.settings.errors import InputError, say


def init(
    every_study: Annotated[bool, typer.Option("--all", help="Every shipped study, not only Figure 2.")] = False,
) -> None:
    """Write a commented config.yaml, and cluster profiles, into the current folder."""
    if CONFIG.exists():
        raise InputError("there is a config.yaml here already. Move it, or start in another folder.")
    root = workflow_root()
    shutil.copyfile(root / ("config.yaml" if every_study else "workflow/starter.yaml"), CONFIG)
    for profile in (Path("profiles", name, "config.yaml") for name in ("slurm", "generic")):
        if not profile.exists():
            profile.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / profile, profile)
    print("Wrote config.yaml and profiles/. Next: genvsdisc run --cores 2")


class RunCommand(TyperCommand):
    """Leaves the arguments as they were typed, ``--`` included."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        super().parse_args(ctx, ["--help"] if "--help" in args else [])
        ctx.args = one_value_per_flag(args)
        return ctx.args


def run(context: typer.Context) -> None:
    """Run the workflow on ./config.yaml. Takes study names and any option of snakemake, such as --cores N or -n."""
    from genvsdisc.study.config.document import read_yaml

    end = context.args.index("--") if "--" in context.args else len(context.args)
    parser = argparse.ArgumentParser(prog="genvsdisc run", usage=argparse.SUPPRESS, add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", action="append", type=Path, default=[])
    parser.add_argument("--config", "-C", action="append", default=[])
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    given, others = parser.parse_known_args(context.args[:end])
    # Snakemake would run the shipped studies without a config, and give a traceback for a missing one.
    for file in given.configfile or [given.directory / CONFIG]:
        read_yaml(file)
    # It also keeps only the last of a repeated flag.
    for flag, values in (("--configfile", given.configfile), ("--config", given.config)):
        others += [flag, *map(str, values)] if values else []
    raise typer.Exit(run_snakemake([*others, f"--directory={given.directory}", *context.args[end:]]))


def plan(
    studies: Studies = None,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False,
) -> None:
    """Show, per study and estimator, the fits cached, the fits to compute, and why."""
    from genvsdisc.cli.plan_table import plan_text
    from genvsdisc.study.config.document import parse_overrides
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.planning.reasons import plan_rows

    recompute = parse_overrides(config or []).get("recompute")
    planned = make_plan(open_project(configfile, directory, config), studies or (), recompute)
    say(json.dumps([asdict(row) for row in plan_rows(planned)], indent=1) if as_json else plan_text(planned))


def explain(file: Annotated[Path, typer.Argument(help="A published table, figure or page.")]) -> None:
    """Say where a published file came from, and whether it is still current."""
    from genvsdisc.study.audit.explanation import explain_file

    text, unaltered = explain_file(file)
    say(text)
    raise typer.Exit(0 if unaltered else 1)


def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="List the files, and remove nothing.")] = False,
    others_too: Annotated[bool, typer.Option("--others-too", help="Also what only other configs use.")] = False,
    configfile: ConfigFiles = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Remove the cache files that the config no longer reaches. Published files stay, and what adopt could use."""
    from genvsdisc.study.audit.cleaning import adoptable, other_claims, remove, unreached

    project = open_project(configfile, directory, config)
    claims = {} if others_too else other_claims(project)
    if earlier := adoptable(project):
        say("Keeping the cells that `genvsdisc adopt` could use, until they are adopted or computed again.")
    paths = list(unreached(project, earlier.union(*claims.values())))
    size = sum(path.stat().st_size for path in paths)
    for other in claims:
        say(f"Keeping what {other} uses; --others-too would not.")
    if dry_run:
        say(*map(str, paths))
    else:
        remove(paths)
    print(f"{'Would remove' if dry_run else 'Removed'} {len(paths)} files, {size / 1e6:.1f} MB.")


def schema() -> None:
    """Print the JSON Schema of config.yaml, for editors."""
    from genvsdisc.study.config.schema import ProjectConfig

    print(json.dumps(ProjectConfig.model_json_schema(), indent=1, ensure_ascii=False))
