"""``--config``, ``--configfile`` and ``--directory``, which every command reads alike."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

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


def open_project(configfile: list[Path] | None, directory: Path, config: list[str] | None) -> "Project":
    """Move into the project's folder, and load its config."""
    from genvsdisc.study.config.document import parse_overrides
    from genvsdisc.study.config.loading import load_project

    files = [file.absolute() for file in configfile or [directory / CONFIG]]
    os.chdir(directory)
    overrides = parse_overrides(config or [])
    overrides.pop("recompute", None)  # an order for one run, and no setting
    return load_project(files, overrides)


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
