"""`nextview bench`."""

import json
import signal
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from nextview_models.errors import InvalidInput


def _server_flag(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Server", **settings)


def command(
    robots: Annotated[str, typer.Option(help="How many call at once. Each number is a run.")] = "1,4,16",
    candidates: Annotated[str, typer.Option(help="Rows in a call. Each number is a run.")] = "16,256,2048",
    seconds: Annotated[float, typer.Option(help="The length of each run.")] = 2.0,
    horizon: Annotated[int, typer.Option(min=1, help="Above 1, time EvaluateQH.")] = 1,
    observe: Annotated[
        bool, typer.Option("--observe", help="Time whole steps: a new 160x120 frame, then a table.")
    ] = False,
    picture: Annotated[Path, typer.Option(help="A .png, .pdf or .svg file.")] = Path("nextview-bench.png"),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    address: Annotated[
        str | None, _server_flag("A running server. Without it, one is started.", metavar="HOST:PORT")
    ] = None,
    token: Annotated[str | None, _server_flag("Its bearer token.", envvar="NEXTVIEW_TOKEN")] = None,
    tls_ca: Annotated[Path | None, _server_flag("Use TLS, and trust this PEM authority.")] = None,
    tls_certificate: Annotated[Path | None, _server_flag("This client's, for mutual TLS.")] = None,
    tls_key: Annotated[Path | None, _server_flag("Its private key.")] = None,
) -> None:
    """Measure a server's latency, throughput and memory, and plot them."""
    crowds, sizes = _counts("--robots", robots, 256), _counts("--candidates", candidates, 100_000)
    if not 0 < seconds <= 3600:
        raise InvalidInput(f"--seconds: {seconds:g} is not between 0 and 3600")
    if picture.suffix.lower() not in (".png", ".pdf", ".svg") or not picture.parent.is_dir():
        raise InvalidInput(f"--picture: expected a .png, .pdf or .svg file in an existing folder: {picture}")
    secure = tls_ca or tls_certificate or tls_key
    if secure and not address:
        raise InvalidInput("the --tls flags need --address")

    from nextview_client import Tls
    from nextview_server.bench import report
    from nextview_server.bench.load import measure
    from nextview_server.bench.process import server_process
    from nextview_server.bench.robots import Endpoint, Work

    with ExitStack() as stack:
        if not address:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would outlive us
            address = stack.enter_context(server_process()).address
        endpoint = Endpoint(address, token, Tls(tls_ca, tls_certificate, tls_key) if secure else None)
        info = stack.enter_context(endpoint.client()).server_info()
        call = "ScoreCandidates" if horizon == 1 else f"EvaluateQH at horizon {horizon}"
        title = f"{'Observe, then ' * observe}{call}: {info.checkpoint} on {info.device}"
        typer.echo(f"{title}\n{report.HEADING}", err=as_json)
        results = []
        for crowd in crowds:
            for size in sizes:
                results.append(measure(endpoint, crowd, Work(size, horizon, observe), seconds))
                typer.echo(report.as_row(results[-1]), err=as_json)
    if as_json:
        typer.echo(json.dumps({"server": asdict(info), "runs": [asdict(r) for r in results]}, indent=2))
    report.draw(results, title, picture)
    typer.echo(f"Picture: {picture}", err=as_json)


def _counts(flag: str, text: str, most: int) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and 1 <= int(word) <= most for word in words):
        raise InvalidInput(f"{flag}: expected numbers from 1 to {most}, such as 1,4,16, and got {text!r}")
    return list(dict.fromkeys(map(int, words)))
