"""`nextview evaluate`."""

import enum
import os
from pathlib import Path
from typing import Annotated

import typer

_SCENES = 50


class Part(enum.StrEnum):
    SCANS = "scans"
    SCORER = "scorer"
    CALIBRATION = "calibration"
    CANDIDATES = "candidates"
    INVARIANCE = "invariance"
    LOOKAHEAD = "lookahead"
    STRESS = "stress"


def command(
    checkpoint: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, show_default="the packaged one")
    ] = None,
    meshes: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Your own meshes, in place of procedural shapes."),
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="Your meshes have +Y up, not +Z.")] = False,
    scenes: Annotated[
        int | None, typer.Option(min=1, show_default=f"{_SCENES}, or one a mesh if more")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="No seed gives a scene of `nextview generate`.")] = 0,
    part: Annotated[
        list[Part] | None,
        typer.Option(
            case_sensitive=False, help="Measure only this. Repeatable.", show_default="all but stress"
        ),
    ] = None,
    stress: Annotated[
        bool, typer.Option("--stress", help="Also sweep noise, pose error, box, sparsity and history.")
    ] = False,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for report.html and report.json.")
    ] = Path("nextview-evaluation"),
    workers: Annotated[int, typer.Option(min=0, help="Processes; 0 for one on every core.")] = 1,
    device: str = "auto",
) -> None:
    """Measure a checkpoint beside classical planners and the oracle, and write a report."""
    from nextview_models.errors import InvalidInput
    from nextview_models.evaluation.report import Report
    from nextview_models.evaluation.run import measure_cases
    from nextview_models.evaluation.trial import Case
    from nextview_models.planning.planner import Planner
    from nextview_models.simulation.meshes import readable_meshes
    from nextview_models.storage import write_whole
    from nextview_server.evaluation_summary import print_summary
    from nextview_server.training_steps import progress_bars

    planner, skipped = Planner(checkpoint, device), []
    parts = {*(part or set(Part) - {Part.STRESS}), *[Part.STRESS] * stress}
    if parts == {Part.LOOKAHEAD} and planner.info.max_horizon == 1:
        raise InvalidInput(
            f"{planner.info.name} is trained for one step only, so it has no lookahead to measure"
        )

    def skip(why: str) -> None:
        typer.echo(f"skipped: {why}", err=True)
        skipped.append(why)

    paths = readable_meshes(meshes, skip) if meshes else []
    count = scenes or max(_SCENES, len(paths))
    # Fewer scenes than meshes are spread over the folder, not taken from the start of the alphabet.
    cases = [Case(seed, n, paths[n * len(paths) // count] if paths else None, y_up) for n in range(count)]
    out.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with progress_bars() as bars:
        results = measure_cases(planner, checkpoint, parts, cases, workers or os.cpu_count() or 1)
        for result in bars.track(results, count, description="scenes"):
            if isinstance(result, InvalidInput):
                skip(str(result))
            else:
                outcomes.append(result)
    if not outcomes:
        raise InvalidInput(f"no mesh in {meshes} could be scanned")
    report = Report(planner.info, outcomes, skipped)
    write_whole(out / "report.json", report.json().encode())
    write_whole(out / "report.html", report.html().encode(errors="replace"))
    print_summary(report)
    typer.echo(f"Every figure, with its interval, is in {out / 'report.html'} and {out / 'report.json'}")
