"""`nextview serve`: its flags are the fields of Settings."""

import dataclasses
import inspect
from typing import Annotated, Any, get_args

import typer

from nextview_server.settings import Settings


def command(**settings: Any) -> None:
    """Serve the planner and the culler over gRPC, until SIGTERM or Ctrl-C."""
    chosen = Settings(**settings)

    from nextview_server.serving.process import serve

    serve(chosen)


def _parameter(setting: dataclasses.Field) -> inspect.Parameter:
    kind, text = get_args(setting.type)
    option = typer.Option(
        "--" + setting.name.replace("_", "-"), help=text, envvar=f"NEXTVIEW_{setting.name.upper()}"
    )
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=setting.default,
        annotation=Annotated[kind, option],
    )


_PARAMETERS = [_parameter(setting) for setting in dataclasses.fields(Settings)]
command.__signature__ = inspect.Signature(_PARAMETERS)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _PARAMETERS}
