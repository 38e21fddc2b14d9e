"""`nextview demo`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    seed: Annotated[int, typer.Option(min=0, help="Picks the object, its surroundings and the camera.")] = 10,
    moves: Annotated[int, typer.Option(min=1, max=20, help="Views to choose after the first.")] = 4,
    picture: Annotated[Path, typer.Option(dir_okay=False)] = Path("nextview-demo.png"),
    checkpoint: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, show_default="the packaged one")
    ] = None,
) -> None:
    """Start a server, and scan a simulated object with it beside a ray-cast planner."""
    if picture.suffix.lower() != ".png" or not picture.parent.is_dir():
        raise typer.BadParameter(f"{picture} is not a .png in an existing folder", param_hint="--picture")
    typer.echo("Starting a server. The first run also compiles its kernels, which takes a while.")
    from rich.console import Console
    from rich.table import Column, Table

    from nextview_client import Client
    from nextview_models.evaluation.trial import Case
    from nextview_models.simulation.viewpoints import Family
    from nextview_server.demonstration.picture import draw_race
    from nextview_server.demonstration.race import errors_mm, race
    from nextview_server.embedded import local_server

    trial = Case(seed).trial({Family.SHELL: 96, Family.ASKEW: 32})
    with local_server(checkpoint=checkpoint) as address, Client(address) as client:
        typer.echo(
            f"Scanning an object {trial.scene.size_m:.2f} m across through {address}, "
            f"with {len(trial.scene.poses)} poses to choose from."
        )
        scans = race(client, trial, moves)
    columns = (Column(name, justify="right") for name in ("views", *scans))
    table = Table(
        *columns,
        title="Error left, RMS in mm",
        caption="The oracle knows the true shape, and looks one view ahead.",
    )
    for count, errors in enumerate(
        zip(*(errors_mm(trial, views) for views in scans.values()), strict=True), 1
    ):
        table.add_row(str(count), *(f"{error:.2f}" for error in errors))
    Console().print(table)
    draw_race(trial, scans, picture)
    typer.echo(f"The picture is in {picture}. One object proves little: `nextview evaluate` compares many.")
