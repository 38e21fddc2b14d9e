"""Generation and training with progress bars, as `generate` and `train` share them."""

from collections.abc import Callable
from pathlib import Path

import typer
from rich.progress import MofNCompleteColumn, Progress

from nextview_models.simulation.meshes import readable_meshes
from nextview_models.training.generation import fill_orders, pending_orders


def progress_bars(disable: bool = False) -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), disable=disable)


def task_adder(bars: Progress) -> Callable[[str, int], Callable[[int], None]]:
    def add(name: str, total: int) -> Callable[[int], None]:
        task = bars.add_task(name, total=total)
        return lambda done: bars.update(task, completed=done)

    return add


def generate(
    folder: Path,
    scenes: int,
    seed: int,
    meshes: Path | None,
    y_up: bool,
    workers: int,
    ray: str | None = None,
) -> None:
    paths = readable_meshes(meshes, lambda why: typer.echo(f"skipped: {why}", err=True)) if meshes else []
    orders = pending_orders(folder, scenes, seed, paths, y_up)
    with progress_bars() as bars:
        task = bars.add_task("scenes", total=scenes, completed=scenes - sum(len(o.numbers) for o in orders))
        for count in fill_orders(folder, orders, workers, ray):
            bars.advance(task, count)
    typer.echo(f"{scenes} scenes are in {folder}")
