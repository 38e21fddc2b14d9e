"""`nextview train`."""

import os
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(help="Where the run is kept. Run again to resume it.")],
    data: Annotated[
        list[Path] | None, typer.Option(help="A dataset from `nextview generate`. May be repeated.")
    ] = None,
    meshes: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Generate scenes around these meshes first."),
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="Your meshes have +Y up, not +Z.")] = False,
    scenes: Annotated[
        int, typer.Option(min=2, help="How many to generate, with --meshes or without --data.")
    ] = 1000,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the packaged checkpoint.")
    ] = False,
    start: Annotated[Path | None, typer.Option(help="Start from this checkpoint.")] = None,
    steps: Annotated[int, typer.Option(min=0, help="Of the backbone.")] = 1000,
    batch: Annotated[int, typer.Option(min=1, help="States a step, in each process.")] = 16,
    learning_rate: Annotated[
        float | None, typer.Option(min=0, show_default="0.0025, or 0.0005 from a checkpoint")
    ] = None,
    scans: Annotated[int, typer.Option(min=1, help="Scans of three states that the heads learn from.")] = 500,
    head_steps: Annotated[int, typer.Option(min=1)] = 500,
    rung: Annotated[str, typer.Option(help="Which heads: A0 to A6.")] = "A6",
    ladder: Annotated[
        bool, typer.Option("--ladder", help="Train every rung with three seeds, and compare.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    workers: Annotated[int, typer.Option(min=0, help="Processes that simulate states.")] = (
        os.cpu_count() or 1
    )
    // 4,
) -> None:
    """Train or fine-tune a checkpoint. Also runs under torchrun."""
    from nextview_models.checkpoint import PACKAGED
    from nextview_models.network.config import RUNGS
    from nextview_models.training.ladder import climb
    from nextview_models.training.loop import is_first_process
    from nextview_models.training.processes import first_then_others, process_group
    from nextview_models.training.run import Recipe, Run, claim_run
    from nextview_server.training_steps import generate, progress_bars, task_adder

    if (rung := rung.upper()) not in RUNGS:
        raise typer.BadParameter(f"{rung} is not one of {', '.join(RUNGS)}", param_hint="--rung")
    start, datasets = start or (PACKAGED if fine_tune else None), list(data or ())
    rate = learning_rate if learning_rate is not None else 0.0005 if start else 0.0025
    with process_group(device) as own_device:
        if meshes or not datasets:
            datasets.append(folder / "data")
            # Checked first: once the run's own dataset had grown, the run could not be resumed at all.
            first_then_others(lambda: claim_run(folder, {"scenes": scenes}))
            first_then_others(
                lambda: generate(folder / "data", scenes, seed, meshes, y_up, os.cpu_count() or 1)
            )
        with progress_bars(disable=not is_first_process()) as bars:
            recipe = Recipe(steps, batch, rate, scans, head_steps, seed)
            run = Run(folder, datasets, recipe, start, own_device, task_adder(bars))
            run.fit_backbone(workers)
            if not is_first_process():
                return
            if ladder:
                report = f"{climb(run)}\nThe checkpoints are in {folder / 'ladder'}"
            else:
                figures = run.fit_heads(rung, seed, path := folder / "checkpoint.safetensors")
                shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
                report = f"On validation scenes: {shown}\nServe it with: nextview serve --checkpoint {path}"
    typer.echo(report)
