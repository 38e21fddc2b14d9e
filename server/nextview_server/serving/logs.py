"""A structlog logger of the server's own, so that embedding a server configures nothing global."""

import sys

import structlog
from structlog.typing import FilteringBoundLogger

from nextview_server.settings import LogLevel, Settings


def make_logger(settings: Settings) -> FilteringBoundLogger:
    # Plain tracebacks: the pretty ones print local variables, and those include tokens and scene ids.
    console = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    render = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if settings.log_json
        else [console]
    )
    return structlog.wrap_logger(
        structlog.PrintLogger(sys.stderr),
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), *render],  # type: ignore[list-item]
        wrapper_class=structlog.make_filtering_bound_logger(LogLevel(settings.log_level).value),
    )
