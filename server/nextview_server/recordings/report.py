"""A plan in words, and as JSON."""

import json
from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_client import Route, Status, Target
from nextview_server.recordings.plan import Plan, masked_rows
from nextview_server.recordings.recording import Recording

_STATUSES = {
    Status.SCANNING: "more views are worth taking",
    Status.COMPLETE: "coverage meets its goal",
    Status.EMPTY: "the box was seen to hold nothing",
    Status.UNREADABLE: "what is missing returns no depth, so looking again will not help",
    Status.EXHAUSTED: "these candidates have no more to give",
}


def box_flags(target: Target) -> str:
    """The flags that name this box."""
    center, half = np.asarray(target.center), np.asarray(target.extents) / 2
    flags = f"--box {_numbers([*center - half, *center + half])}"
    return (
        flags if target.rotation is None else f"{flags} --box-rotation {_numbers(_xyzw(target.rotation), 4)}"
    )


def as_text(plan: Plan) -> str:
    scores = plan.scores
    table = [
        [
            "view",
            "gain",
            "80% range",
            "Q",
            "coverage",
            "position x y z",
            "orientation qx qy qz qw",
            "place",
            "straight move",
        ]
    ]
    for view in _views(plan):
        table.append(
            [
                str(len(table)),
                f"{view['rri']:.0%}",
                f"{view['rri_low']:.0%} to {view['rri_high']:.0%}",
                f"{view['q']:.0%}",
                f"+{view['coverage_gain']:.1%}",
                _numbers(view["position_m"], width=6),
                _numbers(view["quaternion_xyzw"], 4, width=7),
                view["place"],
                view["straight_move"],
            ]
        )
    columns = list(zip(*table, strict=True))
    if np.array_equal(scores.q, scores.rri, equal_nan=True):
        del columns[3]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join(
        [
            f"Status: {scores.status.name}: {_STATUSES[scores.status]}.",
            f"Coverage: {scores.coverage:.1%}. Out of reach: {scores.out_of_reach:.1%}. "
            f"Unreadable: {scores.unreadable:.1%}.",
            f"Estimated error left: {scores.error_m * 1000:.1f} mm RMS.",
            f"Candidates: {len(scores.valid)}, kept {plan.clearance_m:.3g} m from seen surface. "
            f"Masked: {masked_rows(scores)}.",
            "",
            *("  ".join(row).rstrip() for row in zip(*padded, strict=True)),
            "",
            "Gain is the share of the squared error that a view removes alone. These complement each other.",
            "Poses are world-from-camera with OpenCV axes. Unseen space may hold obstacles.",
        ]
    )


def as_json(plan: Plan, recording: Recording) -> str:
    target = {name: np.asarray(value).tolist() for name, value in vars(plan.target).items()}
    summary = {
        "frames": len(recording.frames),
        "notes": list(recording.notes),
        "up": plan.up.tolist(),
        "target": target,
        "clearance_m": plan.clearance_m,
        "status": plan.scores.status.name,
        "coverage": plan.scores.coverage,
        "out_of_reach": plan.scores.out_of_reach,
        "unreadable": plan.scores.unreadable,
        "error_m": plan.scores.error_m,
        "views": _views(plan),
    }
    return json.dumps(summary, indent=2)


def route_as_text(route: Route) -> str:
    return (
        f"{len(route.rows)} views over {route.length_m:.2f} m, for a coverage of {route.coverage[0]:.1%} "
        f"({route.reason.name})"
    )


def route_as_json(route: Route, world_from_candidates: np.ndarray) -> str:
    summary = {
        "length_m": route.length_m,
        "coverage_now": float(route.coverage_now[0]),
        "coverage": float(route.coverage[0]),
        "reason": route.reason.name,
        "views": [_pose(pose) for pose in world_from_candidates[route.rows]],
    }
    return json.dumps(summary, indent=2)


def _pose(world_from_camera: np.ndarray) -> dict[str, list]:
    return {
        "position_m": world_from_camera[:3, 3].tolist(),
        "quaternion_xyzw": _xyzw(world_from_camera[:3, :3]),
        "world_from_camera": world_from_camera.tolist(),
    }


def _views(plan: Plan) -> list[dict]:
    scores, poses = plan.scores, plan.world_from_candidates
    return [
        {
            **{
                name: float(getattr(scores, name)[row])
                for name in ("rri", "rri_low", "rri_high", "q", "coverage_gain")
            },
            **_pose(poses[row]),
            "place": "unseen" if np.asarray(scores.unchecked)[row] else "clear",
            "straight_move": move,
        }
        for row, move in zip(scores.top_k, plan.moves, strict=True)
    ]


def _xyzw(rotation: object) -> list[float]:
    return Rotation.from_matrix(rotation).as_quat(canonical=True).tolist()


def _numbers(values: Iterable[float], decimals: int = 3, width: int = 1) -> str:
    return " ".join(f"{value:z{width}.{decimals}f}" for value in values)
