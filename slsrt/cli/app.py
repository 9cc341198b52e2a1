"""The commands, as one Typer application."""

import importlib
from typing import Annotated

import typer

from slsrt.cli import commands
from slsrt.cli.option_groups import with_option_groups


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"slsrt {version('slsrt')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A local emulator of Simple Log Service data transformation."""


def build_app(invoked: str | None = None) -> typer.Typer:
    """Load only the command that was invoked, if it is one, so that it starts quickly."""
    app = typer.Typer(
        callback=_root, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
    )
    panels = {name: panel for panel, names in commands.PANELS.items() for name in names}
    for name in [invoked] if invoked in panels else panels:
        _add_command(app, name, panels[name])
    return app


def _add_command(app: typer.Typer, name: str, panel: str) -> None:
    command = getattr(importlib.import_module(f"{commands.__name__}.{name}"), name)
    if not isinstance(command, typer.Typer):  # A nameless Typer keeps its place among the groups.
        function, command = command, typer.Typer()
        command.command(rich_help_panel=panel)(with_option_groups(function))
    app.add_typer(command, rich_help_panel=panel)
