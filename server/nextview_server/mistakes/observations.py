"""A scene's poses, its up direction or its target in the wrong convention, judged by its depth images."""

from collections.abc import Sequence

import numpy as np
from nextview_models.mapping.box import Box
from nextview_models.mapping.records import Record
from nextview_models.planning.query import Query

from nextview_server.mistakes.misreadings import (
    MILLIMETRES,
    MISREADINGS,
    OPENGL,
    cosines_to,
    is_natural,
    refuse,
)

_FRAMES = 6
_STRIDE = 4
_FEWEST_HITS = 3
_IN_VIEW_COSINE = 0.8
_LARGEST_SIDE_M = 30.0  # the smallest target, in millimetres
_PARALLEL_COSINE = 0.95


def check_observations(query: Query) -> None:
    images = [record for record in query.records if record.camera is not None]
    records = images[:: -(len(images) // (_FRAMES + 1) + 1)]
    if not records:
        return
    poses = np.array([record.world_from_sensor for record in records])
    natural = is_natural(poses, query.up)
    _check_target_unit(query.target, poses)
    near = np.linalg.norm(poses[:, :3, 3] - query.target.center, axis=1) < 100 * query.target.diagonal_m
    if (natural & near & (cosines_to(query.target.center, poses) > _IN_VIEW_COSINE)).mean() > 0.5:
        return
    points = [_points(record) for record in records]
    _check_poses(poses, points, query)
    if natural.mean() <= 0.5:
        _check_up(poses, points, query.up)


def _check_target_unit(target: Box, poses: np.ndarray) -> None:
    if target.extents.max() >= _LARGEST_SIDE_M:
        shrunk = Box(target.center / 1000, target.extents / 1000, target.world_from_box)
        distances = np.linalg.norm(poses[:, :3, 3] - shrunk.center, axis=1)
        if np.median(distances) < 50 * shrunk.diagonal_m:
            refuse(
                f"target: its longest side is {target.extents.max():g} m. Is the box in millimetres, not metres"
            )


def _check_poses(poses: np.ndarray, points: Sequence[np.ndarray], query: Query) -> None:
    """Refuses if few frames show the target as given, and most do once one mistake is undone."""
    if _shows_target(poses, points, query).mean() > 1 / 3:
        return
    unnatural = is_natural(poses, query.up).mean() <= 0.5
    # Frames from one place could all meet the box by the same chance.
    varied = len(np.unique(np.round(poses[:, :3, :3] * 2), axis=0)) >= 3
    for misreading in MISREADINGS:
        undone = misreading.undo(poses)
        more_natural = unnatural and is_natural(undone, query.up).mean() > 0.5
        far = (
            misreading is MILLIMETRES
            and np.abs(poses[:, :3, 3] - query.target.center).max(1).min() > _LARGEST_SIDE_M
        )
        shown = _shows_target(undone, points, query).mean()
        if (shown > 0.5 and (more_natural or far)) or (shown > 0.8 and varied):
            behind = misreading is OPENGL or (cosines_to(query.target.center, poses) < 0).all()
            symptom = "is behind the cameras" if behind else "is not in the depth images"
            refuse(
                f"world_from_camera: the target {symptom}, but they show it if the poses {misreading.cause}"
            )


def _shows_target(poses: np.ndarray, points: Sequence[np.ndarray], query: Query) -> np.ndarray:
    """(frames,) bool: the box's centre is ahead, and readings fall in the box, clear of what it stands on."""
    box, hits = query.target, []
    floor = -0.35 * np.abs(query.up @ box.world_from_box) @ box.extents
    for pose, seen in zip(poses, points, strict=True):
        offsets = seen.reshape(-1, 3) @ pose[:3, :3].T + (pose[:3, 3] - box.center)
        inside = (np.abs(offsets @ box.world_from_box) < box.extents / 2).all(1)
        hits.append(np.count_nonzero(inside & (offsets @ query.up > floor)))
    return (np.array(hits) >= _FEWEST_HITS) & (cosines_to(box.center, poses) > 0.5)


def _check_up(poses: np.ndarray, points: Sequence[np.ndarray], up: np.ndarray) -> None:
    """Refuses if the images show a floor under an upright camera, and it does not face `up`."""
    normals = [_normals(seen) for seen in points]
    # In an upright camera's frame a floor faces up the image and toward the camera, with little to the side.
    floors = [(np.abs(n[:, 0]) < 0.3) & (n[:, 1] < -0.45) & (n[:, 2] < 0.3) for n in normals]
    in_world = np.concatenate([n @ pose[:3, :3].T for n, pose in zip(normals, poses, strict=True)])
    floorlike = in_world[np.concatenate(floors)]
    if len(floorlike) < max(30, 0.1 * len(in_world)):
        return
    trials = floorlike[:: len(floorlike) // 32 + 1]
    agreeing = floorlike @ trials.T > _PARALLEL_COSINE
    floor = floorlike[agreeing[:, agreeing.sum(0).argmax()]]
    normal = floor.mean(0) / np.linalg.norm(floor.mean(0))
    level = np.count_nonzero(np.abs(in_world @ up) > _PARALLEL_COSINE)
    if (
        len(floor) > 0.12 * len(in_world)
        and normal @ up < 0.7
        and (level < 0.5 * len(floor) or normal @ up < -0.9)
    ):
        given, found = (", ".join(f"{round(c, 2) + 0.0:g}" for c in v.tolist()) for v in (up, normal))
        refuse(
            f"up: the scene's up is ({given}), but the floor in its images faces ({found}). Pass that as "
            "open_scene's up. ARKit's world has +Y up, and ORB-SLAM's without an IMU is its first camera's frame"
        )


def _points(record: Record) -> np.ndarray:
    """(h, w, 3) in the camera's frame, NaN where there is no reading."""
    view = record.views[0]
    depth = view.depth_m[::_STRIDE, ::_STRIDE].astype(np.float64)
    depth[~((depth > 0) & (depth < np.inf))] = np.nan
    return view.camera.rays()[::_STRIDE, ::_STRIDE] * depth[..., None]


def _normals(points: np.ndarray) -> np.ndarray:
    """(n, 3) unit vectors in the camera's frame, on the camera's side of each surface."""
    normals = np.cross(points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2]).reshape(
        -1, 3
    )
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return normals[lengths[:, 0] > 0] / lengths[lengths[:, 0] > 0]
