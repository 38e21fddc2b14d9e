"""A whole table of candidates in the wrong convention. One odd row is only a poor view."""

import math

import numpy as np

from nextview_models.planning.query import Query
from nextview_server.mistakes.misreadings import (
    MILLIMETRES,
    MISREADINGS,
    cosines_to,
    is_natural,
    refuse,
)

_FEWEST_ROWS = 4
_SAMPLE = 64
_AIMED_COSINE = 0.85
_FAR_DIAGONALS = 100


def check_candidates(query: Query) -> None:
    table, center = query.world_from_candidates, query.target.center
    if len(table) < _FEWEST_ROWS or (_is_ordinary(table[0], query) and _is_ordinary(table[-1], query)):
        return
    usable = np.arange(len(table)) if query.mask is None else np.flatnonzero(query.mask)
    poses = table[usable[:: len(usable) // _SAMPLE + 1]]
    poses = poses[(np.abs(poses) < 1e12).all((1, 2))]
    if len(poses) < _FEWEST_ROWS:
        return
    if (poses[:, :3, 3] == 0).all() and poses[:, 3, :3].any(1).mean() > 0.5:
        refuse(
            "poses: the rows look transposed (column-major), as the translation belongs in the last column"
        )
    poses = poses[(np.abs(poses[:, 3] - (0, 0, 0, 1)) < 1e-5).all(1)]
    if len(poses) < _FEWEST_ROWS:
        return
    far = _is_far(poses, query).all()
    if not far and (cosines_to(center, poses) > _AIMED_COSINE).mean() > 0.4:
        return
    for misreading in (MILLIMETRES,) if far else MISREADINGS[:-1]:
        undone = misreading.undo(poses)
        aimed = (
            (cosines_to(center, undone) > _AIMED_COSINE)
            & is_natural(undone, query.up)
            & ~_is_far(undone, query)
        )
        if aimed.mean() >= 0.7 and (far or is_natural(poses, query.up).mean() < 0.5):
            refuse(
                f"poses: as given the candidates miss the target, but they face it if they {misreading.cause}"
            )


def _is_ordinary(pose: np.ndarray, query: Query) -> bool:
    """Near the target and facing it. Nearly every call ends here, and plain Python is quicker."""
    (_, _, fx, x), (_, _, fy, y), (_, _, fz, z), last = pose.tolist()
    cx, cy, cz = query.target.center.tolist()
    distance = math.hypot(cx - x, cy - y, cz - z)
    near = distance < _FAR_DIAGONALS * math.hypot(*query.target.extents.tolist())
    return (
        near
        and last == [0, 0, 0, 1]
        and (cx - x) * fx + (cy - y) * fy + (cz - z) * fz > _AIMED_COSINE * distance
    )


def _is_far(poses: np.ndarray, query: Query) -> np.ndarray:
    return (
        np.linalg.norm(poses[:, :3, 3] - query.target.center, axis=1)
        > _FAR_DIAGONALS * query.target.diagonal_m
    )
