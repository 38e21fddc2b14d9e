"""`nextview generate`."""

import os
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[
        Path, typer.Argument(help="Where the dataset goes. Run again to resume or to grow it.")
    ],
    scenes: Annotated[int, typer.Option(min=1, help="How many scenes it holds in the end.")] = 1000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    meshes: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Your own meshes, in place of procedural shapes."),
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="Your meshes have +Y up, not +Z.")] = False,
    workers: Annotated[int, typer.Option(min=1, show_default="every core")] = os.cpu_count() or 1,
    ray: Annotated[str | None, typer.Option(help="A Ray cluster's address, 'auto' or 'local'.")] = None,
) -> None:
    """Simulate and label scenes for training."""
    from nextview_server.training_steps import generate

    generate(folder, scenes, seed, meshes, y_up, workers, ray)
