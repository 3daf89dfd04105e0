"""The ``genvsdisc`` command."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import metadata
from typing import Annotated, Any

import typer

from genvsdisc.cli import commands
from genvsdisc.cli.commands import ProjectCommand
from genvsdisc.cli.tables import compare, predict
from genvsdisc.settings.errors import InputError, say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(metadata.version("genvsdisc"))
        raise typer.Exit


@app.callback()
def main(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Generative or discriminative? Settle it for a simulated model or for your own table."""


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except (InputError, PermissionError, FileExistsError, NotADirectoryError) as error:
            say(f"Error: {error}", file=sys.stderr)
            sys.exit(1)

    return guarded


app.command()(_without_traceback(commands.init))
app.command(cls=commands.RunCommand)(_without_traceback(commands.run))
app.command()(_without_traceback(compare))
app.command()(_without_traceback(predict))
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
    app.command(cls=ProjectCommand)(_without_traceback(_command))
app.command()(commands.schema)
