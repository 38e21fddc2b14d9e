"""`nextview cull`: which keyframes of a file to keep."""

from pathlib import Path
from typing import Annotated

import typer

from nextview_models.errors import InvalidInput
from nextview_models.storage import write_whole

_TAUS = [step / 40 for step in range(1, 40)]


def command(
    keyframes: Annotated[
        Path,
        typer.Argument(
            help="A .npy matrix or descriptors, a CSV of keyframe,landmark rows, or a COLMAP model."
        ),
    ],
    tau: Annotated[
        float, typer.Option(help="The most that a culled view may be left unexplained, 0 to 1.")
    ] = 0.3,
    keep: Annotated[int | None, typer.Option(help="Cull down to this many, whatever --tau says.")] = None,
    objective: Annotated[
        str, typer.Option(help="Which view goes first: unique, minimax, total-loss, or for tracks landmarks.")
    ] = "unique",
    centered: Annotated[
        bool, typer.Option("--centered", help="Take out what all views have in common.")
    ] = False,
    metric: Annotated[
        str | None, typer.Option(help="A .npy matrix holds distances: cosine, l2 or squared_l2.")
    ] = None,
    descriptors: Annotated[
        bool, typer.Option("--descriptors", help="A square .npy holds descriptors.")
    ] = False,
    min_shared: Annotated[
        int, typer.Option(help="Tracks: never split the graph of views that share this many landmarks.")
    ] = 15,
    min_keyframes: Annotated[int, typer.Option(help="Stop at this many.")] = 10,
    protect_first: Annotated[bool, typer.Option(help="The oldest view stays.")] = True,
    protect_last: Annotated[int, typer.Option(help="This many of the newest views stay.")] = 1,
    max_per_call: Annotated[int | None, typer.Option(help="Cull at most this many.")] = None,
    protected: Annotated[Path | None, typer.Option(help="A file of ids that stay, one a line.")] = None,
    window: Annotated[Path | None, typer.Option(help="A file of the only ids that may go.")] = None,
    history: Annotated[Path | None, typer.Option(help="A file of the ids culled before.")] = None,
    output: Annotated[Path, typer.Option(help="The ids to keep, one a line; - prints them.")] = Path(
        "nextview-keep.txt"
    ),
    picture: Annotated[Path, typer.Option(help="A .png, .pdf or .svg file.")] = Path("nextview-cull.png"),
    draw: Annotated[bool, typer.Option(help="Draw the picture, which takes two more culls.")] = True,
    json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
) -> None:
    """Write the ids of the keyframes to keep, and draw them."""
    from nextview_models.culling import CullOptions, cull, kept_against_tau
    from nextview_server.keyframe_files import summary
    from nextview_server.keyframe_files.formats import read_keyframes

    printed = str(output) == "-"
    if printed and json:
        raise InvalidInput("--json and --output - would both print; choose one")
    if draw and picture.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InvalidInput(f"--picture: {picture} is no .png, .pdf or .svg file")
    for written in [output] * (not printed) + [picture] * draw:
        _check_writable(written, [keyframes, protected, window, history])

    def say(text: str) -> None:
        typer.echo(text, err=json or printed)

    file = read_keyframes(keyframes, metric, descriptors)
    if not file.names:
        raise InvalidInput(f"{keyframes}: no keyframes")
    options = CullOptions(
        tau=tau,
        objective=objective,
        keep=keep,
        min_keyframes=min_keyframes,
        protect_first=protect_first,
        protect_last=protect_last,
        max_per_call=max_per_call,
        min_shared=min_shared,
        protected=file.rows_listed_in(protected) if protected else (),
        window=file.rows_listed_in(window) if window else None,
    )
    culled_before = file.rows_listed_in(history) if history else []
    say(f"Read {len(file.names):,} views ({file.kind}).")
    report = cull(file.views, options, history=culled_before, centered=centered)
    say(summary.as_text(report))
    if json:
        typer.echo(summary.as_json(report, file.names))
    kept = "".join(f"{file.names[row]}\n" for row in report.kept)
    if printed:
        typer.echo(kept, nl=False)
    else:
        write_whole(output, kept.encode())
        say(f"Ids to keep: {output}")
    if draw:
        from nextview_server.keyframe_files.picture import draw_cull

        counts = kept_against_tau(file.views, options, _TAUS, history=culled_before, centered=centered)
        draw_cull(file.views, options, report, dict(zip(_TAUS, counts, strict=True)), picture)
        say(f"Picture: {picture}")


def _check_writable(path: Path, inputs: list[Path | None]) -> None:
    """Before the cull, which may take a minute."""
    if not path.parent.is_dir() or path.is_dir():
        raise InvalidInput(f"{path}: cannot be written: not a file in a folder that exists")
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise InvalidInput(f"{path}: is an input, and would be overwritten; choose another --output")
