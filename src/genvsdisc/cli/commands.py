"""The commands about a project. Each imports its work when called, so that ``--help`` is quick."""

import argparse
import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genvsdisc.cli.workflow import run_snakemake, workflow_root
from genvsdisc.settings.errors import InputError

if TYPE_CHECKING:
    from genvsdisc.study.config.project import Project

ConfigFile = Annotated[Path | None, typer.Option("--configfile", help="In place of ./config.yaml.")]
Directory = Annotated[Path, typer.Option("--directory", "-d", exists=True, file_okay=False, help="The project.")]
Overrides = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="As given to the run.")]
Studies = Annotated[list[str] | None, typer.Argument(help="Only these studies.", show_default=False)]
_CONFIG = Path("config.yaml")


def _project(configfile: Path | None, directory: Path, config: list[str] | None) -> "Project":
    import yaml

    from genvsdisc.study.config.loading import load_project

    file = (configfile or directory / _CONFIG).absolute()
    os.chdir(directory)
    settings = (setting.partition("=") for setting in config or [])
    try:
        return load_project([file], {key: yaml.safe_load(value) for key, _, value in settings})
    except yaml.YAMLError:
        raise InputError(f"cannot read --config {config}. Write KEY=VALUE, such as seed=1.") from None


def init(
    every_study: Annotated[bool, typer.Option("--all", help="Every shipped study, not only Figure 2.")] = False,
) -> None:
    """Write a commented config.yaml, and cluster profiles, into the current folder."""
    if _CONFIG.exists():
        raise InputError("there is a config.yaml here already. Move it, or start in another folder.")
    root = workflow_root()
    shutil.copyfile(root / ("config.yaml" if every_study else "workflow/starter.yaml"), _CONFIG)
    for profile in (Path("profiles", name, "config.yaml") for name in ("slurm", "generic")):
        if not profile.exists():
            profile.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / profile, profile)
    print("Wrote config.yaml and profiles/. Next: genvsdisc run --cores 2")


def run(context: typer.Context) -> None:
    """Run the workflow on ./config.yaml. Takes study names and any option of snakemake, such as --cores N or -n."""
    from genvsdisc.study.config.yaml_file import read_yaml

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    given = parser.parse_known_args(context.args)[0]
    # Snakemake would run the shipped studies without a config, and give a traceback for a missing one.
    for file in given.configfile or [given.directory / _CONFIG]:
        read_yaml(file)
    raise typer.Exit(run_snakemake(context.args))


def plan(
    studies: Studies = None,
    configfile: ConfigFile = None,
    directory: Directory = Path(),
    config: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False,
) -> None:
    """Show, per study and estimator, the fits cached, the fits to compute, and why."""
    from genvsdisc.cli.plan_table import plan_text
    from genvsdisc.study.planning.plan import make_plan
    from genvsdisc.study.planning.reasons import plan_rows

    planned = make_plan(_project(configfile, directory, config), studies or ())
    print(json.dumps([asdict(row) for row in plan_rows(planned)], indent=1) if as_json else plan_text(planned))


def explain(file: Annotated[Path, typer.Argument(help="A published table, figure or page.")]) -> None:
    """Say where a published file came from, and whether it is still current."""
    from genvsdisc.study.audit.explanation import explain_file

    text, unaltered = explain_file(file)
    print(text)
    raise typer.Exit(0 if unaltered else 1)


def export(
    study: Annotated[str | None, typer.Argument(help="Needed where the config has several.")] = None,
    p: Annotated[int | None, typer.Option(help="Needed where p is swept.")] = None,
    s: Annotated[int | None, typer.Option(help="Needed where s is swept.")] = None,
    n: Annotated[int | None, typer.Option("--n", "--train-size", help="Needed where n is swept.")] = None,
    seed: int = 0,
    param: Annotated[list[str] | None, typer.Option(help="NAME=VALUE of a swept setting.")] = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("export"),
    configfile: ConfigFile = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Write one cell's data set, truth and fitted parameters."""
    from genvsdisc.study.audit.export import export_cell

    out = out.absolute()
    chosen = {name: str(value) for name, value in {"p": p, "s": s, "n": n}.items() if value is not None}
    chosen |= dict(setting.partition("=")[::2] for setting in param or [])
    export_cell(_project(configfile, directory, config), study, chosen, seed, out)
    print(f"Wrote {', '.join(sorted(path.name for path in out.iterdir()))} in {out}")


def verify(
    studies: Studies = None,
    cells: Annotated[int, typer.Option(min=1, help="Cells to recompute per study, stage and estimator.")] = 3,
    seed: Annotated[int | None, typer.Option(help="Picks the cells; by default they differ each time.")] = None,
    configfile: ConfigFile = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Check the cache's files, then recompute a sample of its cells and compare."""
    # As in a job, so that BLAS adds in the same order.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    from genvsdisc.study.audit.verification import verify_cells
    from genvsdisc.study.planning.plan import make_plan

    checked, problems = verify_cells(make_plan(_project(configfile, directory, config), studies or ()), cells, seed)
    print(
        *problems, f"Recomputed {checked} cells: {len(problems) or 'no'} problem{'s' * (len(problems) != 1)}.", sep="\n"
    )
    raise typer.Exit(1 if problems else 0)


def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="List the files, and remove nothing.")] = False,
    others_too: Annotated[bool, typer.Option("--others-too", help="Also what only other configs use.")] = False,
    configfile: ConfigFile = None,
    directory: Directory = Path(),
    config: Overrides = None,
) -> None:
    """Remove the cache files that the config no longer reaches. Published files stay."""
    from genvsdisc.study.audit.cleaning import other_claims, remove, unreached

    project = _project(configfile, directory, config)
    claims = {} if others_too else other_claims(project)
    paths = list(unreached(project, set().union(*claims.values())))
    size = sum(path.stat().st_size for path in paths)
    for other in claims:
        print(f"Keeping what {other} uses; --others-too would not.")
    if dry_run:
        print("".join(f"{path}\n" for path in paths), end="")
    else:
        remove(paths)
    print(f"{'Would remove' if dry_run else 'Removed'} {len(paths)} files, {size / 1e6:.1f} MB.")


def schema() -> None:
    """Print the JSON Schema of config.yaml, for editors."""
    from genvsdisc.study.config.schema import ProjectConfig

    print(json.dumps(ProjectConfig.model_json_schema(), indent=1, ensure_ascii=False))
