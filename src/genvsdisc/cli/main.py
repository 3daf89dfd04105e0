"""The ``genvsdisc`` command. Each subcommand imports its work when called, so that ``--help`` is quick."""

import argparse
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from genvsdisc.cli.tables import compare, predict, with_flags
from genvsdisc.core.source_code import WORKFLOW
from genvsdisc.settings.errors import InputError, say

if TYPE_CHECKING:
    from genvsdisc.study.config.project import Project

CONFIG = Path("config.yaml")
ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", "--configfiles", help="In place of ./config.yaml; later files override earlier ones."),
]
Directory = Annotated[Path, typer.Option("--directory", "-d", exists=True, file_okay=False, help="The project.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--config", "-C", metavar="KEY=VALUE", help="Settings that override the files.")
]
Studies = Annotated[list[str] | None, typer.Argument(help="Only these studies.", show_default=False)]
Study = Annotated[str | None, typer.Argument(help="Needed where the config has several.")]


class _WithoutTraceback(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, PermissionError, FileExistsError, NotADirectoryError) as error:
            say(f"Error: {error}", file=sys.stderr)
            sys.exit(1)


app = typer.Typer(
    cls=_WithoutTraceback,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(metadata.version("genvsdisc"))
        raise typer.Exit


@app.callback()
def main(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Generative or discriminative? Settle it for a simulated model or for your own table."""


def open_project(configfile: ConfigFiles = None, directory: Directory = Path(), config: Overrides = None) -> "Project":
    """Move into the project's folder, and load its config."""
    from genvsdisc.study.config.document import parse_overrides
    from genvsdisc.study.config.loading import load_project

    files = [file.absolute() for file in configfile or [directory / CONFIG]]
    os.chdir(directory)
    overrides = parse_overrides(config or [])
    overrides.pop("recompute", None)  # an order for one run, and no setting
    return load_project(files, overrides)


@with_flags(signature(open_project).parameters.values())
def open_cell(
    p: Annotated[int | None, typer.Option(help="Needed where p is swept.")] = None,
    s: Annotated[int | None, typer.Option(help="Needed where s is swept.")] = None,
    n: Annotated[int | None, typer.Option("--n", "--train-size", help="Needed where n is swept.")] = None,
    seed: int = 0,
    param: Annotated[list[str] | None, typer.Option(help="NAME=VALUE of a swept setting.")] = None,
    **flags: Any,
) -> tuple["Project", dict[str, str]]:
    """Open the project, and return it with the settings that choose one of its cells."""
    chosen = {name: str(value) for name, value in {"p": p, "s": s, "n": n, "seed": seed}.items() if value is not None}
    return open_project(**flags), chosen | dict(setting.partition("=")[::2] for setting in param or [])


def project_command(opener: Callable[..., Any]) -> Callable[[Any], Any]:
    """Register a command whose ``**flags`` are the parameters of ``opener``."""
    add_flags = with_flags(signature(opener).parameters.values())
    return lambda command: app.command(cls=ProjectCommand)(add_flags(command))


class ProjectCommand(TyperCommand):
    """Takes several values after one flag, as Snakemake does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, one_value_per_flag(args))


def one_value_per_flag(arguments: list[str]) -> list[str]:
    """Write ``--config a=1 b=2 tiny`` as ``--config a=1 --config b=2 tiny``, and the same for ``--configfile``."""
    spread: list[str] = []
    for index, argument in enumerate(arguments):
        if argument == "--":
            return spread + arguments[index:]
        if len(spread) > 1 and _continues(spread[-2], argument):
            spread.append(spread[-2])
        spread.append(argument)
    return spread


def _continues(flag: str, argument: str) -> bool:
    if argument.startswith("-"):
        return False
    if flag in ("--config", "-C"):
        return "=" in argument
    return flag in ("--configfile", "--configfiles") and argument.endswith((".yaml", ".yml", ".json"))


@app.command()
def init(
    every_study: Annotated[bool, typer.Option("--all", help="Every shipped study, not only Figure 2.")] = False,
) -> None:
    """Write a commented config.yaml, a Snakefile for rules of your own, and profiles, into the current folder."""
    if CONFIG.exists():
        raise InputError("there is a config.yaml here already. Move it, or start in another folder.")
    files = {
        "config.yaml": "config.yaml" if every_study else "workflow/starter.yaml",
        "Snakefile": "workflow/starter.smk",
    }
    files |= {(path := f"profiles/{name}/config.yaml"): path for name in ("default", "slurm", "generic")}
    written = [name for name in files if not Path(name).exists()]
    for name in written:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(WORKFLOW / files[name], name)
    print(f"Wrote {', '.join(written)}. Next: genvsdisc run --cores 2")


class RunCommand(TyperCommand):
    """Leaves the arguments as they were typed, ``--`` included."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        super().parse_args(ctx, ["--help"] if "--help" in args else [])
        ctx.args = one_value_per_flag(args)
        return ctx.args


@app.command(cls=RunCommand)
def run(context: typer.Context) -> None:
    """Run ./config.yaml, and any rules in ./Snakefile. It takes study names and snakemake's options, such as -n."""
    from genvsdisc.cli.workflow import run_snakemake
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
    # A Snakefile that never names genvsdisc belongs to some other workflow.
    own = (given.directory / "Snakefile").absolute()
    snakefile = own if own.is_file() and b"genvsdisc" in own.read_bytes() else WORKFLOW / "Snakefile"
    raise typer.Exit(run_snakemake([*others, f"--directory={given.directory}", *context.args[end:]], snakefile))


app.command()(compare)
app.command()(predict)


@project_command(open_project)
def plan(
    studies: Studies = None, as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False, **flags: Any
) -> None:
    """Show, per study and estimator, the fits cached, the fits to compute, and why."""
    from genvsdisc.study.config.document import parse_overrides
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.planning.reasons import plan_rows, plan_text

    recompute = parse_overrides(flags["config"] or []).get("recompute")
    planned = make_plan(open_project(**flags), studies or (), recompute)
    say(json.dumps([asdict(row) for row in plan_rows(planned)], indent=1) if as_json else plan_text(planned))


@app.command()
def explain(file: Annotated[Path, typer.Argument(help="A published table, figure or page.")]) -> None:
    """Say where a published file came from, and whether it is still current."""
    from genvsdisc.study.audit.explanation import explain_file

    text, unaltered = explain_file(file)
    say(text)
    raise typer.Exit(0 if unaltered else 1)


def _one_thread() -> None:
    # As in a job, so that BLAS adds in the same order.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@project_command(open_cell)
def export(
    study: Study = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("export"),
    **flags: Any,
) -> None:
    """Write one cell's data set, truth and fitted parameters."""
    from genvsdisc.study.audit.export import export_cell

    out = out.absolute()
    project, cell = open_cell(**flags)
    export_cell(project, study, cell, out)
    say(f"Wrote {', '.join(sorted(path.name for path in out.iterdir()))} in {out}")


@project_command(open_cell)
def debug(
    study: Study = None,
    estimator: Annotated[str | None, typer.Option(help="Its label. Needed where there are several.")] = None,
    **flags: Any,
) -> None:
    """Make one fit in the foreground, with its traceback. Nothing is stored."""
    _one_thread()
    from genvsdisc.study.audit.verification import debug_fit

    project, cell = open_cell(**flags)
    raise typer.Exit(0 if debug_fit(project, study, estimator, cell) else 1)


@project_command(open_project)
def verify(
    studies: Studies = None,
    cells: Annotated[int, typer.Option(min=1, help="Cells to recompute per study, stage and estimator.")] = 3,
    seed: Annotated[int | None, typer.Option(help="Picks the cells; by default they differ each time.")] = None,
    against: Annotated[Path | None, typer.Option(help="A results folder whose tables and verdicts must agree.")] = None,
    **flags: Any,
) -> None:
    """Check the cached and published files, then recompute a sample of its cells and compare."""
    _one_thread()
    from genvsdisc.study.audit.verification import compare_published, verify_cells
    from genvsdisc.study.planning.plan import make_plan

    others = against and against.absolute()
    plan = make_plan(open_project(**flags), studies or ())
    checked, problems = verify_cells(plan, cells, seed)
    problems += compare_published(plan, others) if others else []
    say(*problems, f"Recomputed {checked} cells: {len(problems) or 'no'} problem{'' if len(problems) == 1 else 's'}.")
    raise typer.Exit(1 if problems else 0)


@project_command(open_project)
def adopt(
    studies: Studies = None,
    cells: Annotated[int, typer.Option(min=1, help="Cells to recompute per scenario, stage and estimator.")] = 5,
    **flags: Any,
) -> None:
    """After an upgrade: keep the cached cells, where a recomputed sample of them agrees."""
    _one_thread()
    from genvsdisc.study.audit import adoption
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.planning.reasons import plan_rows

    project = open_project(**flags)
    kept: Counter[str] = Counter()
    recomputed = refused = 0
    for outcome in adoption.adopt(make_plan(project, studies or ()), cells):
        stage = outcome.task.recipe.stage
        if not outcome.refusal:
            kept[stage] += outcome.cells
            recomputed += outcome.recomputed * (stage == "fit")
        elif stage == "fit":
            refused += outcome.cells
            say(f"Not adopted: {outcome.study}, {outcome.cells:,} {outcome.task}: {outcome.refusal}.")
    if kept:
        others = kept["generate"] + kept["evaluate"]
        say(f"Adopted {kept['fit']:,} fits, of which {recomputed:,} were recomputed and agreed.")
        say(f"Adopted {others:,} cells of data and of errors in the same way.")
    elif not refused:
        say("Nothing to adopt: no cell is due to an upgrade alone. An edit to your code or table is never crossed.")
    due = sum(row.to_compute for row in plan_rows(make_plan(project, studies or ())))
    say(f"{due:,} fits are left to compute.{' Run the workflow to publish.' if kept or due else ''}")
    raise typer.Exit(1 if refused and due else 0)


@project_command(open_project)
def archive(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .zip or .tar.gz file.")],
    studies: Studies = None,
    tables: Annotated[
        bool, typer.Option("--tables", help="Include your data, and results that show single rows.")
    ] = False,
    pieces: Annotated[
        bool, typer.Option("--pieces", help="Include the cache, so that a rerun only samples it.")
    ] = False,
    **flags: Any,
) -> None:
    """Write one file from which a stranger reruns and verifies the studies."""
    from genvsdisc.study.audit.archive import write_archive
    from genvsdisc.study.planning.plan import make_plan

    out = out.absolute()
    plan = make_plan(open_project(**flags), studies or ())
    for place in (left_out := write_archive(plan, out, tables=tables, pieces=pieces)):
        say(f"Left out {place}, which a reader will need.")
    if left_out and not tables:
        say("--tables adds the project's data, and the pages and fits that show single rows. A rerun makes those too.")
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Unpacked, `python reproduce.py` reruns and verifies it.")


@project_command(open_project)
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="List the files, and remove nothing.")] = False,
    others_too: Annotated[bool, typer.Option("--others-too", help="Also what only other configs use.")] = False,
    **flags: Any,
) -> None:
    """Remove the cache files that the config no longer reaches. Published files stay, and what adopt could use."""
    from genvsdisc.study.audit.cleaning import adoptable, other_claims, remove, unreached

    project = open_project(**flags)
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


@app.command()
def schema() -> None:
    """Print the JSON Schema of config.yaml, for editors."""
    from genvsdisc.study.config.schema import ProjectConfig

    print(json.dumps(ProjectConfig.model_json_schema(), indent=1, ensure_ascii=False))
