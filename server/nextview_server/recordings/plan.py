"""The next views of a recorded scan, from a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from nextview_client import Client, Reason, Route, Scene, Scores, Surface, Target
from nextview_client.inputs import DepthFrame
from nextview_client.proposals import propose_candidates
from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import Recording

_CLEARANCE = 0.1  # of the box's diagonal
_MASKING_FLAGS = {
    Reason.BEYOND_STEP: "--max-step",
    Reason.WITHIN_CLEARANCE: "--clearance",
    Reason.PATH_BLOCKED: "--check-paths",
    Reason.UNSEEN: "--avoid-unseen",
}


@dataclass(frozen=True)
class PlanOptions:
    """Each field is a flag of `nextview plan`."""

    candidates: int = 512
    top_k: int = 5
    clearance_m: float | None = None
    check_paths: bool = False
    horizon: int = 1
    max_step_m: float | None = None
    check_conventions: bool = True
    tolerance_m: float | None = None
    coverage_goal: float | None = None
    rank_by: Literal["error", "coverage"] = "error"
    avoid_unseen: bool = False
    route: bool = False
    budget_m: float | None = None
    mesh: bool = False


@dataclass(frozen=True, eq=False)
class Plan:
    target: Target
    up: np.ndarray
    clearance_m: float
    world_from_candidates: np.ndarray  # (N, 4, 4)
    scores: Scores
    rank_by: str
    # For each of scores.top_k, the straight move from the last frame: clear, unseen or blocked.
    moves: list[str]
    route: Route | None
    surface: Surface | None


def plan_views(
    client: Client, recording: Recording, target: Target, up: np.ndarray, options: PlanOptions
) -> Plan:
    poses = propose_candidates(target, options.candidates, up, camera=recording.camera)
    clearance_m = options.clearance_m
    if clearance_m is None:
        clearance_m = _CLEARANCE * float(np.linalg.norm(np.asarray(target.extents)))
    with _scene(client, recording, up, options) as scene:
        ask = partial(scene.evaluate_qh, target, camera=recording.camera, clearance_m=clearance_m)
        scores = ask(
            poses,
            horizon=options.horizon,
            max_step_m=options.max_step_m,
            top_k=options.top_k,
            check_paths=options.check_paths,
            tolerance_m=options.tolerance_m,
            coverage_goal=options.coverage_goal,
            rank_by=options.rank_by,
            avoid_unseen=options.avoid_unseen,
            explain=True,
        )
        if scores.best is None:
            reasons = [_MASKING_FLAGS[reason] for reason in _MASKING_FLAGS if reason in scores.reason]
            raise InvalidInput(f"every candidate is masked ({masked_rows(scores)}) by {' or '.join(reasons)}")
        paths = ask(poses[scores.top_k], horizon=1, check_paths=True)
        route = _route(scene, recording, target, poses, clearance_m, options) if options.route else None
        surface = scene.surface(target) if options.mesh else None
    moves = np.select([~paths.valid, np.asarray(paths.unchecked)], ["blocked", "unseen"], "clear").tolist()
    return Plan(target, up, clearance_m, poses, scores, options.rank_by, moves, route, surface)


def _route(
    scene: Scene,
    recording: Recording,
    target: Target,
    poses: np.ndarray,
    clearance_m: float,
    options: PlanOptions,
) -> Route:
    return scene.plan_route(
        target,
        poses,
        budget_m=options.budget_m,
        max_views=options.top_k if options.budget_m is None else None,
        camera=recording.camera,
        clearance_m=clearance_m,
        avoid_unseen=options.avoid_unseen,
        tolerance_m=options.tolerance_m,
    )


@contextmanager
def _scene(client: Client, recording: Recording, up: np.ndarray, options: PlanOptions) -> Iterator[Scene]:
    if recording.saved_scene:
        if not np.allclose(up, np.array(recording.up)):
            raise InvalidInput(f"--up: a saved scene keeps its own, {recording.up}")
        with client.load_scene(recording.saved_scene) as scene:
            yield scene
        return
    with client.open_scene(up=up, check_conventions=options.check_conventions) as scene:
        for frame in recording.load():
            if isinstance(frame, DepthFrame):
                scene.observe(
                    frame.depth,
                    frame.world_from_camera,
                    frame.camera,
                    depth_unit_m=frame.depth_unit_m,
                    labels=frame.labels,
                )
            else:
                scene.observe_points(frame.points_m, frame.world_from_sensor)
        yield scene


def masked_rows(scores: Scores) -> str:
    counts = zip(*np.unique(scores.reason[~scores.valid], return_counts=True), strict=True)
    return ", ".join(f"{n} {Reason(reason).name.lower().replace('_', ' ')}" for reason, n in counts) or "none"
