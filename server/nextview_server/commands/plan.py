"""`nextview plan`: the best next views of a recorded scan."""

import enum
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextview_models.errors import InvalidInput

if TYPE_CHECKING:
    from nextview_client import Client

_TIMEOUT_S = 60.0  # the first call maps every frame
_FARTHEST_M = 1e9


class Axes(str, enum.Enum):
    OPENCV = "opencv"
    OPENGL = "opengl"
    ROS = "ros"


class Ranking(str, enum.Enum):
    ERROR = "error"
    COVERAGE = "coverage"


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("must be above 0")
    return value


def _flag(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **settings)


def command(
    recording: Annotated[
        Path,
        typer.Argument(help="A folder of depth images and poses, a COLMAP model, a bag or a saved scene."),
    ],
    box: Annotated[
        tuple[float, float, float, float, float, float] | None,
        _flag(
            "Target", "Its low and high corners. Without it, a box is suggested.", metavar="X0 Y0 Z0 X1 Y1 Z1"
        ),
    ] = None,
    box_rotation: Annotated[
        tuple[float, float, float, float] | None,
        _flag("Target", "Turns the box about its centre.", metavar="QX QY QZ QW"),
    ] = None,
    near: Annotated[
        tuple[float, float, float] | None,
        _flag("Target", "A point on it, in place of a box.", metavar="X Y Z"),
    ] = None,
    label: Annotated[
        int | None, _flag("Target", "Only this object of the recording's masks is the target.", min=1)
    ] = None,
    tolerance: Annotated[
        float | None,
        _flag(
            "Target",
            "Surface within these metres of a reading is covered; by default 1% of the box.",
            callback=_positive,
        ),
    ] = None,
    coverage_goal: Annotated[
        float | None, _flag("Target", "The coverage that completes the scan; by default 0.95.", min=0, max=1)
    ] = None,
    up: Annotated[
        str | None, _flag("Target", "The world's up: z, -y, 0,0,1, or auto to estimate it.")
    ] = None,
    top_k: Annotated[int, _flag("Views", "How many views to print.", min=1, max=64)] = 5,
    rank_by: Annotated[
        Ranking, _flag("Views", "By the error removed, or the coverage added.")
    ] = Ranking.ERROR,
    candidates: Annotated[int, _flag("Views", "How many to choose from.", min=1, max=10_000)] = 512,
    clearance: Annotated[
        float | None,
        _flag("Views", "Metres from seen surface; by default a tenth of the box's diagonal.", min=0),
    ] = None,
    check_paths: Annotated[
        bool, _flag("Views", "Only views that a straight move reaches.", "--check-paths")
    ] = False,
    avoid_unseen: Annotated[
        bool, _flag("Views", "Only views in space that was seen to be empty.", "--avoid-unseen")
    ] = False,
    horizon: Annotated[int, _flag("Views", "Value each view as the first of this many moves.", min=1)] = 1,
    max_step: Annotated[
        float | None, _flag("Views", "The longest move, in metres.", callback=_positive)
    ] = None,
    frames: Annotated[str, _flag("Reading", "Which frames, from 0.", metavar="START:STOP:STEP")] = ":",
    max_frames: Annotated[int, _flag("Reading", "More than this many are thinned evenly.", min=1)] = 100,
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        _flag("Reading", "In the depth images' pixels.", metavar="FX FY CX CY"),
    ] = None,
    depth_unit: Annotated[
        float | None, _flag("Reading", "Metres in a unit of depth, such as 0.001.", callback=_positive)
    ] = None,
    min_depth: Annotated[
        float, _flag("Reading", "Drop readings nearer than this many metres, such as a gripper's.", min=0)
    ] = 0.0,
    max_depth: Annotated[
        float | None,
        _flag("Reading", "The sensor's range: farther readings are no surface.", callback=_positive),
    ] = None,
    scale: Annotated[
        float | None,
        _flag("Reading", "Metres in a unit of the poses or the COLMAP model.", callback=_positive),
    ] = None,
    trajectory: Annotated[
        Path | None, _flag("Reading", "For a folder of depth images: the file of poses.")
    ] = None,
    axes: Annotated[
        Axes | None, _flag("Reading", "The camera's axes in its poses; by default the layout's.")
    ] = None,
    invert_poses: Annotated[
        bool, _flag("Reading", "The poses are camera-from-world.", "--invert-poses")
    ] = False,
    max_gap: Annotated[
        float, _flag("Reading", "Interpolate between poses up to this many seconds apart.", min=0)
    ] = 0.2,
    depth_topic: Annotated[str | None, _flag("Reading", "Bags: the depth images or point clouds.")] = None,
    pose_topic: Annotated[str | None, _flag("Reading", "Bags: odometry or poses, in place of tf.")] = None,
    world_frame: Annotated[
        str | None, _flag("Reading", "Bags: the tf frame to plan in; by default the root.")
    ] = None,
    sensor_frame: Annotated[
        str | None, _flag("Reading", "Bags: the sensor's tf frame, for clouds in another.")
    ] = None,
    check_conventions: Annotated[
        bool, _flag("Reading", "Refuse frames, poses or a box that look mistaken.")
    ] = True,
    picture: Annotated[Path, _flag("Output", "A .png, .pdf or .svg file.")] = Path("nextview-plan.png"),
    route: Annotated[Path | None, _flag("Output", "A .json file for a route of up to --top-k views.")] = None,
    budget: Annotated[
        float | None,
        _flag("Output", "Limit the route by these metres, and not by --top-k.", callback=_positive),
    ] = None,
    mesh: Annotated[Path | None, _flag("Output", "A .ply file for what was seen of the target.")] = None,
    json: Annotated[bool, _flag("Output", "Print JSON, not a table.", "--json")] = False,
    address: Annotated[
        str | None, _flag("Server", "A running server. Without it, one is started.", metavar="HOST:PORT")
    ] = None,
    token: Annotated[
        str | None, _flag("Server", "That server's bearer token.", envvar="NEXTVIEW_TOKEN")
    ] = None,
    tls_ca: Annotated[Path | None, _flag("Server", "Use TLS, and trust this PEM authority.")] = None,
    checkpoint: Annotated[Path | None, _flag("Server", "For the server that is started.")] = None,
) -> None:
    """Print and draw the best next views of a recorded scan."""
    import numpy as np

    from nextview_client import InvalidRequest
    from nextview_models.storage import write_whole
    from nextview_server.recordings import advice, checks, flags, report
    from nextview_server.recordings.formats import read_recording
    from nextview_server.recordings.plan import PlanOptions, plan_views
    from nextview_server.recordings.recording import ReadOptions
    from nextview_server.recordings.suggestion import suggest_target
    from nextview_server.recordings.upright import estimate_up

    _check_output("--picture", picture, ".png", ".pdf", ".svg")
    _check_output("--route", route, ".json")
    _check_output("--mesh", mesh, ".ply")
    if budget and not route:
        raise InvalidInput("--budget needs --route")
    if near and (box or label):
        raise InvalidInput("--near finds the target itself, so it goes with neither --box nor --label")
    if near and not all(abs(coordinate) < _FARTHEST_M for coordinate in near):
        raise InvalidInput(f"--near: {near} is no point in metres")
    if address and checkpoint:
        raise InvalidInput("--checkpoint has no effect on a server at --address")
    if rank_by is Ranking.COVERAGE and horizon > 1:
        raise InvalidInput("--rank-by coverage values single views, so it does not go with --horizon")
    if box_rotation and not box:
        raise InvalidInput("--box-rotation needs --box")
    if max_depth is not None and not min_depth < max_depth:
        raise InvalidInput("--min-depth must be below --max-depth")
    target = flags.parse_box(box, box_rotation) if box else None
    given_up = None if up in (None, "auto") else flags.parse_up(up or "")

    def say(text: str) -> None:
        typer.echo(text, err=json)

    scan = read_recording(
        recording,
        ReadOptions(
            frames=flags.parse_frames(frames),
            max_frames=max_frames,
            intrinsics=intrinsics,
            depth_unit_m=depth_unit,
            min_depth_m=min_depth,
            max_depth_m=max_depth or math.inf,
            scale=scale,
            trajectory=trajectory,
            axes=axes.value if axes else None,
            invert_poses=invert_poses,
            max_gap_s=max_gap,
            depth_topic=depth_topic,
            pose_topic=pose_topic,
            world_frame=world_frame,
            sensor_frame=sensor_frame,
            label=label,
        ),
    )
    say("\n  ".join([f"Read {len(scan.frames)} of {scan.total} frames ({scan.kind}).", *scan.notes]))
    if label:
        checks.check_label(scan, label)
    agreement = checks.check_frames(scan) if check_conventions else None
    if given_up is not None or (scan.up and up is None):
        world_up = np.array(scan.up) if given_up is None else given_up
    else:
        world_up = estimate_up(scan.world_from_sensors)
        say("Estimated from the cameras: --up " + ",".join(f"{part:z.3f}" for part in world_up))
    if target is None:
        target = suggest_target(scan, world_up, np.array(near) if near else None, label)
        say(f"Suggested target: {report.box_flags(target)}")
    target = replace(target, label=label or target.label)

    options = PlanOptions(
        candidates=candidates,
        top_k=top_k,
        clearance_m=clearance,
        check_paths=check_paths,
        horizon=horizon,
        max_step_m=max_step,
        check_conventions=check_conventions,
        tolerance_m=tolerance,
        coverage_goal=coverage_goal,
        rank_by=rank_by.value,
        avoid_unseen=avoid_unseen,
        route=bool(route),
        budget_m=budget,
        mesh=bool(mesh),
    )
    with _connect(address, token, tls_ca, checkpoint) as client:
        try:
            plan = plan_views(client, scan, target, world_up, options)
        except InvalidRequest as error:
            raise InvalidInput(advice.in_flags(str(error), scan)) from None
    if agreement:  # after the server's own checks, which can name the cause
        checks.check_target_seen(scan, target, agreement)
    typer.echo(report.as_json(plan, scan) if json else report.as_text(plan))
    if route and plan.route:
        write_whole(route, report.route_as_json(plan.route, plan.world_from_candidates).encode())
        say(f"Route: {route}, {report.route_as_text(plan.route)}")
    if mesh and plan.surface:
        plan.surface.save(mesh)
        faces, voxel_mm = len(plan.surface.faces), 1000 * plan.surface.voxel_m
        say(f"Mesh: {mesh}, {faces:,} faces on a grid of {voxel_mm:.1f} mm")

    from nextview_server.recordings.picture import draw_plan

    draw_plan(plan, scan, picture)
    say(f"Picture: {picture}")


def _check_output(flag: str, path: Path | None, *suffixes: str) -> None:
    if path and (path.suffix.lower() not in suffixes or not path.parent.is_dir()):
        raise InvalidInput(f"{flag}: {path} is no {' or '.join(suffixes)} file in a folder that exists")


@contextmanager
def _connect(
    address: str | None, token: str | None, ca: Path | None, checkpoint: Path | None
) -> Iterator["Client"]:
    from nextview_client import Client, Tls

    if address:
        with Client(address, token=token, tls=Tls(ca) if ca else None, timeout_s=_TIMEOUT_S) as client:
            yield client
        return
    from nextview_server.embedded import local_server  # loads torch, which --address does not need

    with local_server(checkpoint=checkpoint) as own, Client(own, timeout_s=_TIMEOUT_S) as client:
        yield client
