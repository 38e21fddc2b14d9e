"""The `nextview` command: every module of `commands` is a subcommand of the same name."""

import importlib
import pkgutil
import sys

import typer

from nextview_models.errors import InvalidInput
from nextview_server import commands
from nextview_server.interrupts import quiet_ctrl_c


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Rank a robot's next camera views, and cull its keyframes.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    return app


@quiet_ctrl_c()
def main() -> None:
    try:
        build_app()()
    except Exception as error:
        # Imported late, so that --help does not wait for gRPC.
        from nextview_client import NextviewError

        if not isinstance(error, InvalidInput | NextviewError | OSError):
            raise
        sys.exit(f"error: {error}")
