"""A world whose up is not the one that its scene was opened with, judged by the floor in its images."""

from collections.abc import Sequence

import numpy as np

from nextview_models.planning.query import Query
from nextview_server.mistakes.misreadings import is_natural, refuse

_PARALLEL_COSINE = 0.95
_FLOOR_SHARE = 0.12  # of the readings
_LEAST_TURN = 0.2  # the deviation of headings that sweep about 40 degrees
_MOST_ROLL = 0.1  # the root mean square of its sine
_FEWEST_CANDIDATES = 16
_CANDIDATES_CONSIDERED = 128


def check_up(poses: np.ndarray, points: Sequence[np.ndarray], query: Query) -> None:
    """`points` are (h, w, 3) in each camera's frame. Refuses if upright cameras see a tilted floor."""
    up, target = query.up, query.target
    surfaces = [_surface(seen) for seen in points]
    frames = np.concatenate([np.full(len(seen), frame) for frame, (seen, _) in enumerate(surfaces)])
    local_points, local = (np.concatenate(part) for part in zip(*surfaces, strict=True))
    normals = np.einsum("nab,nb->na", poses[frames, :3, :3], local)
    # In an upright camera's frame a floor faces up the image and toward the camera, with little to the side.
    floorlike = (np.abs(local[:, 0]) < 0.3) & (local[:, 1] < -0.45) & (local[:, 2] < 0.3)
    if floorlike.sum() < max(30, _FLOOR_SHARE * len(normals)):
        return
    normal = _commonest(normals[floorlike])
    floor = floorlike & (normals @ normal > _PARALLEL_COSINE)
    level = np.abs(normals @ up) > _PARALLEL_COSINE
    tilted = normal @ up < 0.7 and (level.sum() < 0.5 * floor.sum() or normal @ up < -0.9)
    if not tilted or floor.mean() < _FLOOR_SHARE:
        return
    # A wall beside a rolled camera looks the same, so the cameras must also stay level as they turn about it.
    # An upside-down camera under a ceiling does even that, and then only the candidates can tell.
    upside_down = normal @ up < -0.9
    if not (_candidates_stand_on(normal, query) or (_turn_about(normal, poses) and not upside_down)):
        return
    frames, local_points = frames[floor], local_points[floor]
    offsets = (
        np.einsum("nab,nb->na", poses[frames, :3, :3], local_points) + poses[frames, :3, 3] - target.center
    )
    bottom = -0.5 * np.abs(normal @ target.world_from_box) @ target.extents
    supports = (np.abs(offsets @ normal - bottom) < 0.12 * target.diagonal_m).mean() > 0.1
    if supports or np.count_nonzero(np.bincount(frames) > 30) >= 3:
        _refuse_up(up, "the floor in its images faces", normal)


def check_first_camera_world(first_pose: np.ndarray, poses: np.ndarray, up: np.ndarray) -> None:
    """For landmarks too sparse to show a floor: upright cameras turn about the true up."""
    if len(poses) < 3 or not np.allclose(first_pose, np.eye(4), atol=0.02):
        return
    _, spreads, axes = np.linalg.svd(poses[:, :3, 0] / len(poses) ** 0.5)
    axis = axes[2] * np.sign(-poses[:, :3, 1].sum(0) @ axes[2])
    if spreads[1] > _LEAST_TURN and spreads[2] < _MOST_ROLL and axis @ up < 0.7:
        _refuse_up(up, "its first pose is the identity, and its cameras are upright about", axis)


def _turn_about(axis: np.ndarray, poses: np.ndarray) -> bool:
    """Whether the cameras' x axes point in clearly different ways, all at right angles to `axis`."""
    right = poses[:, :3, 0] / len(poses) ** 0.5
    spreads = np.linalg.svd(right, compute_uv=False)
    return bool(len(poses) > 1 and spreads[1] > _LEAST_TURN and np.linalg.norm(right @ axis) < _MOST_ROLL)


def _candidates_stand_on(normal: np.ndarray, query: Query) -> bool:
    """Whether the table was laid out for a floor with this normal: above it, and upright on it."""
    table = query.world_from_candidates
    poses = table[:: len(table) // _CANDIDATES_CONSIDERED + 1]
    poses = poses[(np.abs(poses) < 1e12).all((1, 2))]
    if len(poses) < _FEWEST_CANDIDATES:
        return False
    above = (poses[:, :3, 3] - query.target.center) @ normal > 0
    return bool((above & is_natural(poses, normal)).mean() > 0.8) and _turn_about(normal, poses)


def _refuse_up(up: np.ndarray, evidence: str, found: np.ndarray) -> None:
    refuse(
        f"up: the scene's up is {_rounded(up)}, but {evidence} {_rounded(found)}. Pass that as open_scene's "
        "up. ARKit's world has +Y up, and ORB-SLAM's without an IMU is the frame of its first camera"
    )


def _surface(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) points, and their unit normals on the camera's side."""
    normals = np.cross(points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2])
    lengths, inner = np.linalg.norm(normals, axis=-1), points[1:-1, 1:-1]
    known = (lengths > 0) & np.isfinite(inner[..., 2])
    return inner[known], normals[known] / lengths[known, None]


def _commonest(normals: np.ndarray) -> np.ndarray:
    agreeing = normals @ normals[:: len(normals) // 32 + 1].T > _PARALLEL_COSINE
    total = normals[agreeing[:, agreeing.sum(0).argmax()]].sum(0)
    return total / np.linalg.norm(total)


def _rounded(direction: np.ndarray) -> str:
    return "(" + ", ".join(f"{round(part, 2) + 0.0:g}" for part in direction.tolist()) + ")"
