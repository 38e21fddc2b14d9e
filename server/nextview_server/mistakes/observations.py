"""A scene's poses, its up direction or its target in the wrong convention, judged by what its cameras saw."""

from collections.abc import Sequence

import numpy as np

from nextview_models.mapping.records import Record
from nextview_models.planning.query import Query
from nextview_server.mistakes.agreement import check_agreement
from nextview_server.mistakes.misreadings import (
    INVERTED,
    MILLIMETRES,
    MISREADINGS,
    cosines_to,
    is_natural,
    is_upright,
    is_varied,
    refuse,
)
from nextview_server.mistakes.up import check_first_camera_world, check_up

_FRAMES = 6
_STRIDE = 4
_FEWEST_HITS = 3
_IN_VIEW_COSINE = 0.88
_LARGEST_SIDE_M = 30.0  # the smallest target, in millimetres


def check_observations(query: Query) -> None:
    agreement = check_agreement(query.records)
    images = [record for record in query.records if _is_camera(record)]
    records = images[:: -(len(images) // (_FRAMES + 1) + 1)]
    if not records:
        return
    poses = np.array([record.world_from_sensor for record in records])
    natural = is_natural(poses, query.up)
    near = np.linalg.norm(poses[:, :3, 3] - query.target.center, axis=1) < 100 * query.target.diagonal_m
    if (natural & near & (cosines_to(query.target.center, poses) > _IN_VIEW_COSINE)).mean() > 0.5:
        return
    points = [_points(record) for record in records]
    if not agreement.confirmed:
        _check_poses(poses, points, query)
    if natural.mean() <= 0.5:
        check_up(poses, points, query)
        check_first_camera_world(images[0].world_from_sensor, poses, query.up)


def check_target(query: Query) -> None:
    if (side := max(query.target.extents.tolist())) >= _LARGEST_SIDE_M:
        distance_m = np.linalg.norm(query.world_from_current[:3, 3] - query.target.center / 1000)
        if distance_m < 20 * query.target.diagonal_m / 1000:
            refuse(f"target: its longest side is {side:g} m, as if the box were in millimetres")


def _is_camera(record: Record) -> bool:
    """A depth image, or a cloud that lies ahead along z, as a visual SLAM's landmarks do."""
    return len(record.views) == 1 and record.views[0].sensor_from_camera[2, 2] == 1


def _check_poses(poses: np.ndarray, points: Sequence[np.ndarray], query: Query) -> None:
    """Refuses if undoing one mistake makes the frames show the target, and chance does not explain that."""
    center = query.target.center
    # A camera close to a large target has readings of it without facing its centre.
    unseen = _reads_target(poses, points, query).mean() <= 1 / 3
    unnatural = is_natural(poses, query.up).mean() <= 0.5
    far = np.linalg.norm(poses[:, :3, 3] - center, axis=1).min() > _LARGEST_SIDE_M
    # Frames from one place could all meet the box by the same chance.
    varied = is_varied(poses)
    for misreading in MISREADINGS if far else MISREADINGS[:-1]:
        undone = misreading.undo(poses)
        shown = _reads_target(undone, points, query) & (cosines_to(center, undone) > 0.5)
        # An inverted camera tends to face the origin, and so may find a target there by chance.
        aimed = cosines_to(center, undone) > (0.93 if misreading is INVERTED and not varied else 0.7)
        upright = unnatural and (shown & aimed & is_upright(undone, query.up)).mean() > 0.5
        signs = sum(map(bool, (unseen, upright, varied and shown.mean() > 0.8, misreading is MILLIMETRES)))
        if shown.mean() > 0.5 and signs >= 2:
            behind = (cosines_to(center, poses) < 0).all()
            symptom = "the target is behind every camera" if behind else "the cameras miss the target"
            refuse(f"world_from_camera: {symptom}, but the images show it if the poses {misreading.cause}")


def _reads_target(poses: np.ndarray, points: Sequence[np.ndarray], query: Query) -> np.ndarray:
    """(frames,) bool: readings fall in the box, clear of what it stands on."""
    box, hits = query.target, []
    floor = -0.35 * np.abs(query.up @ box.world_from_box) @ box.extents
    for pose, seen in zip(poses, points, strict=True):
        offsets = seen.reshape(-1, 3) @ pose[:3, :3].T + (pose[:3, 3] - box.center)
        inside = (np.abs(offsets @ box.world_from_box) < box.extents / 2).all(1)
        hits.append(np.count_nonzero(inside & (offsets @ query.up > floor)))
    return np.array(hits) >= _FEWEST_HITS


def _points(record: Record) -> np.ndarray:
    """(h, w, 3) in the camera's frame, NaN where there is no reading."""
    view = record.views[0]
    stride = _STRIDE if view.spacing_px == 1 else 1
    depth = view.depth_m[::stride, ::stride].astype(np.float64)
    depth[~((depth > 0) & (depth < np.inf))] = np.nan
    return view.camera.rays()[::stride, ::stride] * depth[..., None]
