"""The ``genvsdisc`` command."""

import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from genvsdisc.cli import commands
from genvsdisc.cli.commands import ProjectCommand
from genvsdisc.cli.tables import compare, predict
from genvsdisc.settings.errors import InputError, say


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


app.command()(commands.init)
app.command(cls=commands.RunCommand)(commands.run)
app.command()(compare)
app.command()(predict)
for _command in (
    commands.plan,
    commands.explain,
    commands.export,
    commands.debug,
    commands.verify,
    commands.adopt,
    commands.archive,
    commands.clean,
):
    app.command(cls=ProjectCommand)(_command)
app.command()(commands.schema)
